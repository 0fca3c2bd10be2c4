"""Turns a scenario into the engine's arrays."""

import functools
import math
from collections.abc import Callable, Iterable
from fractions import Fraction

import numpy as np

from ..scenario import MAX_TIME, Place, Scenario, Train
from .disruptions import delay_draws
from .distances import DistanceTables, Nodes
from .network import network_of
from .state import EVENT, NOTHING_PREPARED, PLATFORM, SCORE, TRAIN, TRAIN_STOP, UNREACHABLE, Setup, Timetable

_MAX_CELL_LENGTH = 10**9
_UNSET = ("node", "resource", "wanted_resource", "line", "granted_line", "stop", "arrival")


def setup_of(scenario: Scenario) -> Setup:
    """The scenario as the engine's arrays, with nothing prepared for an observer."""
    return scenario.derived(_build_setup)


def _build_setup(scenario: Scenario) -> Setup:
    network, journeys = network_of(scenario), scenario.trains
    tables = network.distance_tables()
    node_at = network.nodes_at(place for train in journeys for place in _places(train))

    @functools.cache
    def nodes_of(places: tuple[Place, ...]) -> Nodes:
        return tuple(sorted({node_at[place] for place in places} - {-1}))

    trains = np.zeros(len(journeys), TRAIN)
    for field in _UNSET:
        trains[field] = -1
    trains["asleep"] = True
    trains["start"] = np.array([node_at[train.start] for train in journeys]) % len(network.track.nodes)
    trains["next_node"], trains["next_resource"] = trains["start"], network.track.nodes["resource"][trains["start"]]
    trains["speed"], trains["cell_length"] = np.array([_whole_speed(train.speed) for train in journeys]).T
    trains["earliest_departure"] = [train.earliest_departure for train in journeys]
    trains["latest_arrival"] = [train.latest_arrival for train in journeys]
    trains["target_row"], trains["target_column"] = np.array([min(train.targets)[:2] for train in journeys]).T
    targets = [nodes_of(train.targets) for train in journeys]
    trains["route_table"] = trains["target_table"] = [tables.to_targets(nodes) for nodes in targets]
    trains["first_target"] = [min(nodes, default=-1) for nodes in targets]
    trains["last_target"] = [max(nodes, default=-1) for nodes in targets]

    stops = np.zeros(sum(len(train.stops) for train in journeys), TRAIN_STOP)
    platforms: list[tuple[float, int, int, int, bool]] = []
    first_stop = 0
    for handle, train in enumerate(journeys):
        if train.stops:
            _plan_stops(train, trains[handle], stops, first_stop, tables, nodes_of)
            trains[handle].first_platform = len(platforms)
            for number, stop in enumerate(train.stops, first_stop):
                platforms += [(math.inf, node_at[place], number, -1, False) for place in sorted(set(stop.platforms))]
            trains[handle].end_platform = len(platforms)
            first_stop += len(train.stops)

    is_platform = np.zeros(len(network.track.nodes) if platforms else 0, np.bool_)
    is_platform[[node for _, node, *_ in platforms]] = True
    departures = [(max(train.earliest_departure, 1), handle, 0) for handle, train in enumerate(journeys)]
    return Setup(
        track=network.track,
        timetable=Timetable(
            distances=tables.rows,
            stops=stops,
            platforms=np.array(platforms, PLATFORM),
            is_platform=is_platform,
            score=np.array([tuple(scenario.score)], SCORE),
            horizon=scenario.horizon,
        ),
        prepared=NOTHING_PREPARED,
        trains=trains,
        events=np.array(sorted([*departures, *map(tuple, scenario.breakdowns)]), EVENT),
        delays=delay_draws(scenario.delays),
        last_departure=max(departures)[0],
        has_slow_trains=any(train.speed < 1 for train in journeys),
        charges_halts=scenario.score.collision_factor > 0,
    )


def _places(train: Train) -> Iterable[Place]:
    return (train.start, *train.targets, *(place for stop in train.stops for place in stop.platforms))


def _plan_stops(
    train: Train,
    record: np.record,
    stops: np.ndarray,
    first_stop: int,
    tables: DistanceTables,
    nodes_of: Callable[[tuple[Place, ...]], Nodes],
) -> None:
    """Chain the stops back from the target, leaving out any that no route from the start can serve."""
    earliest_finish = 0
    for number, stop in reversed(list(enumerate(train.stops, first_stop))):
        planned, platforms = stops[number], nodes_of(stop.platforms)
        planned.earliest_departure, planned.latest_arrival = stop.earliest_departure, stop.latest_arrival
        planned.row, planned.column, _ = min(stop.platforms)
        planned.route_table, planned.following = -1, record.stop
        route_table = tables.via(platforms, int(record.route_table), nodes_of(train.targets))
        if tables.rows[route_table, record.start] < UNREACHABLE:
            moves_after = int(tables.rows[route_table, list(platforms)].min())
            earliest_finish = max(earliest_finish, stop.earliest_departure - 1 + math.ceil(moves_after / train.speed))
            planned.earliest_finish = min(earliest_finish, MAX_TIME)
            planned.route_table = record.route_table = route_table
            record.stop = number


@functools.lru_cache(maxsize=256)
def _whole_speed(speed: Fraction) -> tuple[int, int]:
    """Progress per tick and cell length.

    A float like 2/3 reaches us with a huge denominator. The largest smaller fraction with a
    denominator of at most 10^9 leaves its cells on exactly the same ticks, for 10^9 ticks.
    """
    near = Fraction(speed).limit_denominator(_MAX_CELL_LENGTH)
    if near <= speed:
        return (near.numerator, near.denominator) if near else (1, _MAX_CELL_LENGTH)
    length = pow(near.numerator, -1, near.denominator)
    length += (_MAX_CELL_LENGTH - length) // near.denominator * near.denominator
    return max((near.numerator * length - 1) // near.denominator, 1), length
