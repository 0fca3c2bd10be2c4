"""SwitchFL's own scenario file, which is one gzipped JSON object. `docs/scenarios.md` describes it."""

import gzip
import json
import os
from fractions import Fraction
from typing import Any

import numpy as np

from ..support.files import write_atomically
from .checks import check_map_size, check_size
from .content import SCORE_KEYS, content_of, dumps, optional_content
from .json_parts import JsonPart
from .model import Scenario
from .parts import (
    DEFAULT_SCORE,
    Breakdown,
    DepartureDelays,
    Place,
    ScenarioError,
    Score,
    Stop,
    Train,
)

FORMAT = "switchfl-scenario"
FORMAT_VERSION = 2
"""Version 2 adds `delays` and `score`. A scenario with neither is written as version 1."""
MAX_UNPACKED_BYTES = 64 * 2**20
MAX_JSON_VALUES = 10_000_000


def to_bytes(scenario: Scenario) -> bytes:
    version = FORMAT_VERSION if optional_content(scenario) else 1
    document = {"format": FORMAT, "version": version, "notes": scenario.notes, **content_of(scenario)}
    if scenario.departures != "automatic":
        document["departures"] = scenario.departures
    return gzip.compress(dumps(document), mtime=0)


def save(scenario: Scenario, path: str | os.PathLike[str]) -> None:
    write_atomically(path, to_bytes(scenario))


def read_json(text: bytes) -> Any:
    if len(text) > MAX_UNPACKED_BYTES:
        raise ScenarioError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes")
    # Parsed, a small value takes twenty times the memory of its text.
    if sum(map(text.count, b"[{,")) > MAX_JSON_VALUES:
        raise ScenarioError(f"it has more than the limit of {MAX_JSON_VALUES:,} JSON values")
    return json.loads(text)


def parse(document: dict[str, Any]) -> Scenario:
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
    return Score(**{key: score[key].number() for key in SCORE_KEYS})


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
