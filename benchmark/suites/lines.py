"""Draws lines on a map with stations. Here a line is what passengers call one: a start, some stops and a terminus."""

import itertools
from typing import NamedTuple

import numpy as np

from switchfl import ScenarioError
from switchfl.engine.distances import Nodes
from switchfl.engine.state import UNREACHABLE
from switchfl.scenario import Place
from switchfl.scenario.cells import COLUMN_STEP, ROW_STEP

from .station_map import StationMap

_MOST_ATTEMPTS = 1_000


class Line(NamedTuple):
    """`legs` counts the moves to each of the `stops`, and then to the terminus."""

    start: Place
    stops: list[tuple[Place, ...]]
    targets: tuple[Place, ...]
    legs: list[int]


def draw_line(railway: StationMap, min_stops: int, max_stops: int, rng: np.random.RandomState) -> Line:
    """A shortest route between two random stations, which calls at some on the way. The counts include both ends."""
    for _ in range(_MOST_ATTEMPTS):
        origin, terminus = rng.choice(len(railway.stations), 2, replace=False).tolist()
        start = _on_the_right(railway, railway.platforms[origin][rng.randint(len(railway.platforms[origin]))], rng)
        passed = _stations_passed(railway, start, terminus)
        if len(passed) < min_stops:
            continue
        between = rng.randint(min_stops, min(max_stops, len(passed)) + 1) - 2
        calls = sorted(1 + rng.choice(len(passed) - 2, between, replace=False)) if between else []
        stops = [_alongside(railway, passed[call]) for call in calls]
        if line := _line(railway, start, stops, _on_the_right(railway, passed[-1], rng)):
            return line
    raise ScenarioError(f"no route was found that passes {min_stops} stations on this map; lower min_stops")


def _stations_passed(railway: StationMap, start: int, terminus: int) -> list[int]:
    """The first platform node of each station on a shortest route, or none if there is no route."""
    tables, ahead = railway.network.distance_tables(), railway.network.track.nodes["ahead"]
    row = tables.to_targets(tuple(sorted(railway.platforms[terminus])))
    moves = tables.rows[row]
    if moves[start] >= UNREACHABLE:
        return []
    node, passed = start, {railway.station_at[start]: start}
    for left in range(moves[start] - 1, -1, -1):
        first, second = ahead[node].tolist()
        node = first if first >= 0 and moves[first] == left else second
        if node in railway.station_at:
            passed.setdefault(railway.station_at[node], node)
    return list(passed.values())


def _alongside(railway: StationMap, node: int) -> Nodes:
    """The platforms of a node's station that are entered with the same heading."""
    headings = railway.network.track.nodes["heading"]
    return tuple(
        sorted(other for other in railway.platforms[railway.station_at[node]] if headings[other] == headings[node])
    )


def _on_the_right(railway: StationMap, node: int, rng: np.random.RandomState) -> int:
    """A random platform in the right-hand half of those alongside a node."""

    def leftwards(platform: int) -> int:
        row, column, heading = railway.network.place_of(platform)
        return row * ROW_STEP[heading - 1] + column * COLUMN_STEP[heading - 1]

    platforms = sorted(_alongside(railway, node), key=leftwards)
    return platforms[rng.randint((len(platforms) + 1) // 2)]


def _line(railway: StationMap, start: int, stops: list[Nodes], end: int) -> Line | None:
    """None if no route serves the stops in order. As in Flatland, the target is one cell, in any heading."""
    tables, place_of = railway.network.distance_tables(), railway.network.place_of
    at_terminus = railway.platforms[railway.station_at[end]]
    targets = tuple(sorted(node for node in at_terminus if place_of(node)[:2] == place_of(end)[:2]))
    row, moves_left = tables.to_targets(targets), [0]
    for platforms in reversed(stops):
        moves_left.append(int(tables.rows[row, list(platforms)].min()))
        row = tables.via(platforms, row, targets)
    moves_left.append(int(tables.rows[row, start]))
    if moves_left[-1] >= UNREACHABLE:
        return None
    return Line(
        start=place_of(start),
        stops=[tuple(map(place_of, platforms)) for platforms in stops],
        targets=tuple(map(place_of, targets)),
        legs=[before - after for before, after in itertools.pairwise(reversed(moves_left))],
    )
