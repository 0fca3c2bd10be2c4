"""Ranked results as text and CSV."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from tabulate import tabulate

from .folder import StoredResult
from .schema import Means, Result, SuiteFacts, Summary

_Row = TypeVar("_Row")
HEADINGS = {
    "delivered": "Delivered %",
    "delivered_iqm": "IQM %",
    "score": "Score",
    "on_time": "On time %",
    "deadlocked": "Deadlocked %",
    "never_departed": "Never departed %",
}
_WITH_INTERVAL = ("delivered", "score")
_SHOWN_ANYWAY = r"suite|seed|router(\..*)?"  # a router's name has its settings
Swept = Mapping[Path | None, Mapping[str, str]]
"""The values that each result's job had in a sweep, by the result's folder."""


def formatted(name: str, value: float, sign: str = "") -> str:
    """A score as it is, and a share in percent."""
    return f"{value:{sign}.3f}" if name.startswith("score") else f"{100 * value:{sign}.1f}"


def cell(summary: Summary, name: str) -> str:
    text = formatted(name, getattr(summary, name))
    if name in _WITH_INTERVAL and name in summary.intervals:
        text += " ({}-{})".format(*(formatted(name, end) for end in summary.intervals[name]))
    return text


def cell_heading(name: str, separator: str = " ") -> str:
    """The heading over a column of `cell`. `separator` stands before its last part."""
    if name in _WITH_INTERVAL:
        return f"{HEADINGS[name]}{separator}(95% interval)"
    return HEADINGS[name].replace(" %", f"{separator}%")


def ranked(rows: Iterable[tuple[Summary, _Row]]) -> list[tuple[int, _Row]]:
    """Best first, by share delivered and then by score. Equal rows share a rank."""
    ranks: dict[tuple[float, float], int] = {}
    ordered = enumerate(sorted(rows, key=lambda row: row[0].rank_key), 1)
    return [(ranks.setdefault(summary.rank_key, place), row) for place, (summary, row) in ordered]


def _suite_label(suite: SuiteFacts) -> str:
    if suite.fresh_seed is not None:
        return f"{suite.name} v{suite.version}, fresh seed {suite.fresh_seed}"
    if suite.split != "test":
        return f"{suite.name} v{suite.version}, {suite.split}"
    return f"{suite.name} v{suite.version}" if suite.shipped else f"{suite.name} ({suite.hash:.8})"


def ranked_by_suite(results: Iterable[StoredResult]) -> list[tuple[int, StoredResult]]:
    """Only results on the very same episodes are ranked against each other."""
    groups = defaultdict(list)
    for stored in results:
        summary = stored.summary
        groups[stored.result.suite.hash, *summary.tasks].append((summary, stored))
    return [row for group in groups.values() for row in ranked(group)]


def text_table(rows: Sequence[Sequence[Any]], headings: Sequence[str], text_columns: int = 1) -> str:
    alignment = ["left"] * text_columns + ["right"] * (len(headings) - text_columns)
    return tabulate(rows, headings, disable_numparse=True, colalign=alignment if rows else None)


def results_table(results: Iterable[StoredResult], swept: Swept | None = None) -> str:
    shown, rows = ("delivered", "delivered_iqm", "score", "on_time", "deadlocked"), []
    ranking = ranked_by_suite(results)
    seeds_differ = len({stored.result.seed for _, stored in ranking}) > 1
    values = {stored.folder: (swept or {}).get(stored.folder, {}) for _, stored in ranking}
    keys = [key for key in next(iter(values.values()), {}) if not re.fullmatch(_SHOWN_ANYWAY, key)]
    for rank, stored in ranking:
        result, summary = stored.result, stored.summary
        name = result.router.name + f" seed={result.seed}" * seeds_differ
        episodes = f"{summary.episodes}" + f" ({summary.failed} failed)" * bool(summary.failed)
        figures = [cell(summary, figure) for figure in shown]
        chosen = [values[stored.folder][key] for key in keys]
        time = f"{summary.time_per_decision * 1e6:.2f}"
        rows.append([_suite_label(result.suite), rank, name, *chosen, result.router.track, *figures, time, episodes])
    headings = [cell_heading(name, "\n") for name in shown]
    texts = ["Suite", "Rank", "Router", *keys, "Track"]
    return text_table(rows, [*texts, *headings, "us per\ndecision", "Episodes"], len(texts))


def tasks_table(summary: Summary) -> str:
    shown = ("delivered", "score", "on_time", "deadlocked", "never_departed")
    rows = [[task, *(formatted(name, getattr(means, name)) for name in shown)] for task, means in summary.tasks.items()]
    return text_table(rows, ["Task", *(HEADINGS[name] for name in shown)])


def csv_row(rank: int, result: Result, summary: Summary) -> dict[str, Any]:
    suite = result.suite
    row: dict[str, Any] = {"suite": suite.name, "suite_version": suite.version, "fresh_seed": suite.fresh_seed}
    row |= {"rank": rank, "router": result.router.name, "track": result.router.track, "seed": result.seed}
    for name in (*Means.model_fields, "delivered_iqm", "score_iqm"):
        low, high = summary.intervals.get(name, (None, None))
        row |= {name: getattr(summary, name), f"{name}_low": low, f"{name}_high": high}
    return row | summary.model_dump(include={"episodes", "failed", "time_per_decision"}) | {"split": suite.split}


def to_csv(rows: Sequence[Mapping[str, Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]) if rows else [], lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue().encode()


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from taking a user's text for a formula."""
    if not isinstance(value, str):
        return value
    value = " ".join(value.split())
    return f"'{value}" if value.startswith(("=", "+", "-", "@")) else value
