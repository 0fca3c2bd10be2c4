"""An episode as one self-contained web page. The page itself is in `page/`."""

import base64
import gzip
import os
from typing import Any

import numpy as np

from ..causes import Cause, Fate, LostTrain, find_waits, grouped, lost_trains, seal_of
from ..causes.waits import CAUSE_PHRASES
from ..recording import Recording
from ..simulation import MASK_REASONS
from ..support.files import write_atomically
from . import colours
from .layout import Layout


def save_page(
    recording: Recording, path: str | os.PathLike[str], title: str = "SwitchFL replay", remark: str = ""
) -> None:
    """Write the page, which needs no server and no network. `title` and `remark` are plain text."""
    import jinja2

    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "page"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"sort_keys": True, "default": int}  # a train may hold numpy's integers
    waits = find_waits(recording)
    lost = lost_trains(recording, waits)
    page = templates.get_template("replay.html").render(
        title=title,
        remark=remark,
        recording=recording,
        outcome=recording.outcome,
        fates={fate: sum(each.fate == fate for each in lost) for fate in Fate},
        data=_page_data(recording, waits, lost),
    )
    write_atomically(path, page.encode(errors="replace"))


def _page_data(recording: Recording, waits: np.ndarray, lost: list[LostTrain]) -> dict[str, Any]:
    layout = Layout(recording.scenario)
    nodes = layout.nodes[["row", "column", "heading", "switch", "exits", "ahead"]]
    rail_nodes, rail_exits = layout.rails()
    return {
        "ticks": recording.ticks,
        "bounds": [*layout.corner.tolist(), *layout.size.tolist()],
        "platforms": layout.platforms,
        "targets": layout.targets,
        "trains": [
            {
                "start": train.start[:2],
                "target": min(train.targets)[:2],
                "departure": train.earliest_departure,
                "arrival": train.latest_arrival,
                "speed": f"{float(train.speed):.2g}",
                "stops": [min(stop.platforms)[:2] for stop in train.stops],
            }
            for train in recording.scenario.trains
        ],
        "stuck": {handle: train._asdict() for handle, train in recording.stuck.items()},
        "deadlocks": [each._asdict() | {"seal": seal_of(recording, each)._asdict()} for each in recording.deadlocks],
        "lost": {each.train: {"fate": each.fate, "cause": each.explanation(recording.ticks)} for each in lost},
        "lost_groups": [
            {"title": _group_title(group), "trains": [each.train for each in group]} for group in grouped(lost)
        ],
        "causes": [CAUSE_PHRASES.get(cause) for cause in Cause],
        "reasons": {int(closure): reason for closure, reason in MASK_REASONS.items()},
        "statuses": [
            {
                "key": status.name,
                "name": name,
                "colour": colours.STATUS_COLOURS[status],
                "ink": colours.number_colour(status),
            }
            for status, name in colours.status_names(recording.scenario).items()
        ],
        "colours": {
            name.lower(): value for name, value in vars(colours).items() if name.isupper() and type(value) is str
        },
        "tables": {
            "nodes": _packed({**_columns(nodes), "side": layout.out_sides}),
            "rails": _packed({"node": rail_nodes, "exit": rail_exits}),
            "sightings": _packed(_columns(recording.sightings)),
            "decisions": _packed(_columns(recording.decisions)),
            "waits": _packed(_columns(waits[["train", "tick", "cause", "others"]])),
        },
    }


def _group_title(group: list[LostTrain]) -> str:
    return f"{len(group)} {group[0].fate}: {CAUSE_PHRASES[group[0].cause].format('trains')}"


def _columns(records: np.ndarray) -> dict[str, np.ndarray]:
    return {name: records[name] for name in records.dtype.names or ()}


def _packed(columns: dict[str, np.ndarray]) -> dict[str, list[str]]:
    """Each column as the differences between its rows, gzipped. A pair of values makes two columns."""
    return {name: [_pack(part) for part in np.atleast_2d(column.T)] for name, column in columns.items()}


def _pack(column: np.ndarray) -> str:
    steps = np.diff(column.astype(np.int64), prepend=0).astype("<i4")
    return base64.b64encode(gzip.compress(steps.tobytes(), 6, mtime=0)).decode()
