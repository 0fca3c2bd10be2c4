"""SwitchFL's scenario format: one gzipped JSON object. `docs/scenarios.md` describes it."""

import gzip
import io
import json
import os
import zlib
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from .scenario import Breakdown, Place, Scenario, ScenarioError, Stop, Train, check_map_size, check_size
from .utils.files import write_atomically

FORMAT = "switchfl-scenario"
FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 64 * 2**20


def canonical_json(scenario: Scenario) -> bytes:
    """The bytes that the content hash covers. They must stay the same in every release."""
    return _dumps(_content(scenario))


def to_bytes(scenario: Scenario) -> bytes:
    document = {"format": FORMAT, "version": FORMAT_VERSION, "notes": scenario.notes, **_content(scenario)}
    return gzip.compress(_dumps(document), mtime=0)


def from_bytes(packed: bytes) -> Scenario:
    try:
        text = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(MAX_UNPACKED_BYTES + 1)
        if len(text) > MAX_UNPACKED_BYTES:
            raise ScenarioError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes")
        return _parse(json.loads(text))
    except ScenarioError:
        raise
    except KeyError as error:
        raise ScenarioError(f"it is no scenario: the field {error} is missing") from None
    except (OSError, EOFError, zlib.error, ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise ScenarioError(f"it is damaged, cut short or no scenario: {error}") from None


def save(scenario: Scenario, path: str | os.PathLike[str]) -> None:
    write_atomically(path, to_bytes(scenario))


def load(path: str | os.PathLike[str]) -> Scenario:
    try:
        return from_bytes(Path(path).read_bytes())
    except ScenarioError as error:
        raise ScenarioError(f"{path}: {error}") from None


def _dumps(document: dict[str, Any]) -> bytes:
    return json.dumps(document, sort_keys=True, separators=(",", ":"), default=int).encode()


def _content(scenario: Scenario) -> dict[str, Any]:
    cells = np.flatnonzero(scenario.grid)
    return {
        "shape": scenario.grid.shape,
        "cell_gaps": np.diff(cells, prepend=0).tolist(),
        "cell_codes": scenario.grid.ravel()[cells].tolist(),
        "level_free": scenario.level_free,
        "horizon": scenario.horizon,
        "breakdowns": scenario.breakdowns,
        "trains": [
            {
                **train._asdict(),
                "targets": sorted(train.targets),
                "speed": (train.speed.numerator, train.speed.denominator),
                "stops": [{**stop._asdict(), "platforms": sorted(stop.platforms)} for stop in train.stops],
            }
            for train in scenario.trains
        ],
    }


def _parse(document: dict[str, Any]) -> Scenario:
    if document["format"] != FORMAT:
        raise ScenarioError("it is no SwitchFL scenario")
    if document["version"] != FORMAT_VERSION:
        raise ScenarioError(f"it has format version {document['version']!r}; this SwitchFL reads {FORMAT_VERSION}")
    height, width = _integers(document["shape"])
    (horizon,) = _integers([document["horizon"]])
    check_map_size(height, width)
    check_size(len(document["trains"]), horizon)
    grid = np.zeros(height * width, np.int64)
    cells, codes = np.cumsum(_integers(document["cell_gaps"]), dtype=np.int64), _integers(document["cell_codes"])
    if len(cells) != len(codes) or ((cells < 0) | (cells >= grid.size)).any():
        raise ScenarioError("its cells do not fit its map")
    grid[cells] = codes
    return Scenario(
        grid=grid.reshape(height, width),
        trains=tuple(_train(train) for train in document["trains"]),
        horizon=horizon,
        level_free=tuple((row, column) for row, column in map(_integers, document["level_free"])),
        breakdowns=tuple(Breakdown(*_integers(breakdown)) for breakdown in document["breakdowns"]),
        notes=tuple(map(str, document["notes"])),
    )


def _train(fields: dict[str, Any]) -> Train:
    numerator, denominator = _integers(fields["speed"])
    stops = (
        Stop(tuple(map(_place, stop["platforms"])), stop["earliest_departure"], stop["latest_arrival"])
        for stop in fields["stops"]
    )
    return Train(
        start=_place(fields["start"]),
        targets=tuple(map(_place, fields["targets"])),
        earliest_departure=fields["earliest_departure"],
        latest_arrival=fields["latest_arrival"],
        speed=Fraction(numerator, denominator),
        stops=tuple(stops),
    )


def _place(values: list[int]) -> Place:
    row, column, heading = _integers(values)
    return row, column, heading


def _integers(values: list[int]) -> list[int]:
    if not isinstance(values, list) or not set(map(type, values)) <= {int}:
        raise TypeError("a list of whole numbers was expected")
    return values
