"""Scenario files: telling the formats apart, and SwitchFL's own, which is one gzipped JSON object.

`docs/scenarios.md` describes them. Flatland's formats are read in `bridge/saved_env.py`.
"""

import gzip
import io
import json
import operator
import os
import re
import zlib
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from .json_parts import JsonPart
from .scenario import (
    DEFAULT_SCORE,
    Breakdown,
    DepartureDelays,
    Place,
    Scenario,
    ScenarioError,
    Score,
    Stop,
    Train,
    check_map_size,
    check_size,
)
from .utils.files import write_atomically

FORMAT = "switchfl-scenario"
FORMAT_VERSION = 2
"""Version 2 adds `delays` and `score`. A scenario with neither is written as version 1."""
MAX_FILE_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 64 * 2**20
MAX_JSON_VALUES = 10_000_000

_GZIP, _PICKLE, _NUMPY = b"\x1f\x8b", b"\x80", b"\x93NUMPY"
_MSGPACK_MAPS = tuple(bytes([first]) for first in (*range(0x81, 0x90), 0xDE))
_FLATLAND_BINARY = (_PICKLE, *_MSGPACK_MAPS)
_JSON_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
_SCORE_KEYS = (
    *("cancellation_factor", "cancellation_time_buffer", "target_not_reached_minimum_penalty"),
    *("intermediate_not_served_penalty", "intermediate_late_arrival_penalty_factor"),
    *("intermediate_early_departure_penalty_factor", "collision_factor"),
)
_SIGNS_OF_DAMAGE = (
    *(OSError, EOFError, zlib.error, RecursionError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


def canonical_json(scenario: Scenario) -> bytes:
    """The bytes that the content hash covers. They must stay the same in every release."""
    return _dumps(_content(scenario))


def to_bytes(scenario: Scenario) -> bytes:
    version = FORMAT_VERSION if _optional_content(scenario) else 1
    document = {"format": FORMAT, "version": version, "notes": scenario.notes, **_content(scenario)}
    if scenario.departures != "automatic":
        document["departures"] = scenario.departures
    return gzip.compress(_dumps(document), mtime=0)


def from_bytes(content: bytes, seed: int = 0) -> Scenario:
    """Read any format. The first bytes tell which, as Flatland's extensions do not."""
    if operator.index(seed) < 0:
        raise ValueError(f"a seed must not be negative, but it is {seed}")
    try:
        document = _unpack(content)
        if isinstance(document, dict) and "format" in document and not content.startswith(_FLATLAND_BINARY):
            return _parse(document)
        from .bridge.saved_env import scenario_of

        return scenario_of(document, seed)
    except ScenarioError:
        raise
    except KeyError as error:
        raise ScenarioError(f"it is damaged or no scenario: the field {error} is missing") from None
    except _SIGNS_OF_DAMAGE as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise ScenarioError(f"it is damaged, cut short or no scenario: {cause}") from None


def save(scenario: Scenario, path: str | os.PathLike[str]) -> None:
    write_atomically(path, to_bytes(scenario))


def load(path: str | os.PathLike[str], seed: int = 0) -> Scenario:
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise ScenarioError(f"it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        if not Path(path).is_file():
            raise ScenarioError("it is not a file")
        return from_bytes(Path(path).read_bytes(), seed)
    except ScenarioError as error:
        raise ScenarioError(f"{path}: {error}") from None


def _unpack(content: bytes) -> Any:
    if content.startswith(_GZIP):
        return _read_json(gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_UNPACKED_BYTES + 1))
    if _JSON_OBJECT.match(content):
        return _read_json(content)
    if content.startswith(_FLATLAND_BINARY):
        from .bridge.inert import read_msgpack, read_pickle

        return read_pickle(content) if content.startswith(_PICKLE) else read_msgpack(content)
    if content.startswith(_NUMPY):
        raise ScenarioError("it is no scenario: a NumPy array is a bare grid, with no trains")
    raise ScenarioError(f"it is no scenario: it is {'in no format of SwitchFL or Flatland' if content else 'empty'}")


def _read_json(text: bytes) -> Any:
    if len(text) > MAX_UNPACKED_BYTES:
        raise ScenarioError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes")
    # Parsed, a small value takes twenty times the memory of its text.
    if sum(map(text.count, b"[{,")) > MAX_JSON_VALUES:
        raise ScenarioError(f"it has more than the limit of {MAX_JSON_VALUES:,} JSON values")
    return json.loads(text)


def _dumps(document: dict[str, Any]) -> bytes:
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


def _content(scenario: Scenario) -> dict[str, Any]:
    """Spelled out key by key. A key that is added later must be left out while empty, or old hashes change."""
    cells = np.flatnonzero(scenario.grid)
    return {
        "shape": scenario.grid.shape,
        "cell_gaps": np.diff(cells, prepend=0).tolist(),
        "cell_codes": scenario.grid.ravel()[cells].tolist(),
        "level_free": scenario.level_free,
        "horizon": scenario.horizon,
        "breakdowns": [(each.tick, each.train, each.duration) for each in scenario.breakdowns],
        "trains": [_train_content(train) for train in scenario.trains],
        **_optional_content(scenario),
    }


def _optional_content(scenario: Scenario) -> dict[str, Any]:
    content: dict[str, Any] = {}
    if delays := scenario.delays:
        content["delays"] = {
            "rate": delays.rate,
            "shortest": delays.shortest,
            "longest": delays.longest,
            "seed": delays.seed,
        }
    if scenario.score != DEFAULT_SCORE:
        content["score"] = {key: getattr(scenario.score, key) for key in _SCORE_KEYS}
    return content


def _train_content(train: Train) -> dict[str, Any]:
    return {
        "start": train.start,
        "targets": sorted(train.targets),
        "earliest_departure": train.earliest_departure,
        "latest_arrival": train.latest_arrival,
        "speed": (int(train.speed.numerator), int(train.speed.denominator)),
        "stops": [
            {
                "platforms": sorted(stop.platforms),
                "earliest_departure": stop.earliest_departure,
                "latest_arrival": stop.latest_arrival,
            }
            for stop in train.stops
        ],
    }


def _parse(document: dict[str, Any]) -> Scenario:
    if document["format"] != FORMAT:
        raise ScenarioError("it is no SwitchFL scenario")
    if document["version"] not in range(1, FORMAT_VERSION + 1):
        raise ScenarioError(
            f"it has format version {document['version']!r:.20}; this SwitchFL reads 1 to {FORMAT_VERSION}"
        )
    root = JsonPart(document)
    (height, width), horizon = root["shape"].integers(2), root["horizon"].integer()
    check_map_size(height, width)
    check_size(len(root["trains"]), horizon)
    grid = np.zeros(height * width, np.int64)
    gaps, codes = (np.array(root[key].integers(), np.int64) for key in ("cell_gaps", "cell_codes"))
    cells = np.cumsum(gaps)
    if len(cells) != len(codes) or ((cells < 0) | (cells >= grid.size)).any():
        raise ScenarioError("its cell_gaps do not fit its cell_codes or its shape")
    grid[cells] = codes
    breakdowns = (breakdown.integers(3) for breakdown in root["breakdowns"])
    return Scenario(
        grid=grid.reshape(height, width),
        trains=tuple(map(_train, root["trains"])),
        horizon=horizon,
        level_free=tuple((row, column) for row, column in (cell.integers(2) for cell in root["level_free"])),
        breakdowns=tuple(Breakdown(tick=tick, train=train, duration=ticks) for tick, train, ticks in breakdowns),
        notes=tuple(str(note.value) for note in root["notes"]),
        departures=document.get("departures", "automatic"),
        delays=_delays(root["delays"]) if "delays" in document else None,
        score=_score(root["score"]) if "score" in document else DEFAULT_SCORE,
    )


def _delays(delays: JsonPart) -> DepartureDelays:
    return DepartureDelays(
        rate=delays["rate"].number(),
        shortest=delays["shortest"].integer(),
        longest=delays["longest"].integer(),
        seed=delays["seed"].integer(),
    )


def _score(score: JsonPart) -> Score:
    return Score(**{key: score[key].number() for key in _SCORE_KEYS})


def _train(train: JsonPart) -> Train:
    numerator, denominator = train["speed"].integers(2)
    if denominator == 0:
        raise train["speed"].misfit("a numerator and a denominator above 0")
    return Train(
        start=_place(train["start"]),
        targets=tuple(map(_place, train["targets"])),
        earliest_departure=train["earliest_departure"].integer(),
        latest_arrival=train["latest_arrival"].integer(),
        speed=Fraction(numerator, denominator),
        stops=tuple(map(_stop, train["stops"])),
    )


def _stop(stop: JsonPart) -> Stop:
    return Stop(
        platforms=tuple(map(_place, stop["platforms"])),
        earliest_departure=stop["earliest_departure"].integer(),
        latest_arrival=stop["latest_arrival"].integer(),
    )


def _place(place: JsonPart) -> Place:
    row, column, heading = place.integers(3)
    return row, column, heading
