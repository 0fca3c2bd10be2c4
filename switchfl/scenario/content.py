"""A scenario's content as JSON, which its file holds and its hash covers."""

import hashlib
import json
from typing import Any

import numpy as np

from .parts import (
    DEFAULT_SCORE,
    Content,
    Train,
)

SCORE_KEYS = (
    *("cancellation_factor", "cancellation_time_buffer", "target_not_reached_minimum_penalty"),
    *("intermediate_not_served_penalty", "intermediate_late_arrival_penalty_factor"),
    *("intermediate_early_departure_penalty_factor", "collision_factor"),
)


def content_hash(scenario: Content) -> str:
    return hashlib.sha256(canonical_json(scenario)).hexdigest()


def canonical_json(scenario: Content) -> bytes:
    """The bytes that the content hash covers. They must stay the same in every release."""
    return dumps(content_of(scenario))


def dumps(document: dict[str, Any]) -> bytes:
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


def content_of(scenario: Content) -> dict[str, Any]:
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
        **optional_content(scenario),
    }


def optional_content(scenario: Content) -> dict[str, Any]:
    content: dict[str, Any] = {}
    if delays := scenario.delays:
        content["delays"] = {
            "rate": delays.rate,
            "shortest": delays.shortest,
            "longest": delays.longest,
            "seed": delays.seed,
        }
    if scenario.score != DEFAULT_SCORE:
        content["score"] = {key: getattr(scenario.score, key) for key in SCORE_KEYS}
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
