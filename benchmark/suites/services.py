"""Draws the scenario of a `LineTask`: its lines, their trains at regular intervals, and the disruptions."""

import functools
import math
from fractions import Fraction
from pathlib import Path

import numpy as np

from switchfl import Scenario
from switchfl.scenario import Breakdown, DepartureDelays, Stop, Train, check_size

from .double_track import double_track_map
from .lines import Line, draw_line
from .station_map import StationMap, Stations, read_station_map
from .task import Breakdowns, Delays, LineTask, Seeds

# A test scenario's map and timetable have the same seed, so each takes a stream of its own.
_MAP_STREAM, _TIMETABLE_STREAM = range(2)


def draw_services(task: LineTask, seeds: Seeds) -> Scenario:
    # NumPy promises that a RandomState draws the same numbers in every release.
    railway, rng = _map_of(task, seeds.map), np.random.RandomState([seeds.timetable, _TIMETABLE_STREAM])
    first_trains = []
    for _ in range(task.lines):
        line = draw_line(railway, task.min_stops, task.max_stops, rng)
        speed, departure = task.speeds[rng.randint(len(task.speeds))], int(rng.randint(max(task.service_interval, 1)))
        first_trains.append(_first_train(task, line, speed, departure))
    trains = [
        _later(first_trains[handle % task.lines], handle // task.lines * task.service_interval)
        for handle in range(task.trains)
    ]
    horizon = 2 * max(train.latest_arrival for train in trains)
    check_size(len(trains), horizon)
    return Scenario(
        grid=railway.network.grid,
        trains=tuple(trains),
        horizon=horizon,
        level_free=railway.network.level_free,
        delays=_delays(task.delays, rng) if task.delays else None,
        breakdowns=_breakdowns(task.breakdowns, len(trains), horizon, rng) if task.breakdowns else (),
    )


def _first_train(task: LineTask, line: Line, speed: Fraction, departure: int) -> Train:
    ticks_per_move = Fraction(str(task.travel_factor)) / speed
    stops, leaves = [], departure
    for platforms, moves in zip(line.stops, line.legs, strict=False):
        arrives = leaves + math.ceil(moves * ticks_per_move)
        leaves = arrives + task.dwell
        stops.append(Stop(platforms, earliest_departure=leaves, latest_arrival=arrives))
    arrives = leaves + math.ceil(line.legs[-1] * ticks_per_move)
    return Train(line.start, line.targets, departure, arrives, speed, tuple(stops))


def _later(train: Train, ticks: int) -> Train:
    return train._replace(
        earliest_departure=train.earliest_departure + ticks,
        latest_arrival=train.latest_arrival + ticks,
        stops=tuple(Stop(platforms, leaves + ticks, arrives + ticks) for platforms, leaves, arrives in train.stops),
    )


def _delays(rule: Delays, rng: np.random.RandomState) -> DepartureDelays:
    seed = int(rng.randint(2**63, dtype=np.uint64))
    return DepartureDelays(1 / rule.interval, rule.min_duration, rule.max_duration, seed)


def _breakdowns(rule: Breakdowns, trains: int, horizon: int, rng: np.random.RandomState) -> tuple[Breakdown, ...]:
    from switchfl.bridge.breakdowns import RandomBreakdowns, draw_breakdowns

    source = RandomBreakdowns(1 / rule.interval, rule.min_duration, rule.max_duration)
    return draw_breakdowns([source], rng, trains, horizon)


def _map_of(task: LineTask, seed: int) -> StationMap:
    if task.map is None:
        return _generated_map(task.height, task.width, task.station_spacing, task.crossover_share, seed)
    return _users_map(task.map.absolute(), task.stations, task.map.stat().st_mtime_ns if task.map.is_file() else 0)


@functools.lru_cache(maxsize=8)
def _generated_map(height: int, width: int, spacing: int, crossover_share: float, seed: int) -> StationMap:
    return double_track_map(height, width, spacing, crossover_share, np.random.RandomState([seed, _MAP_STREAM]))


@functools.lru_cache(maxsize=8)
def _users_map(path: Path, stations: Stations | None, modified: int) -> StationMap:
    """`modified` only makes the cache notice a changed file."""
    return read_station_map(path, stations)
