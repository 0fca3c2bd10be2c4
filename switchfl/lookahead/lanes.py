"""Usual routes: short ways that keep opposite directions on different tracks where the map allows.

Shortest paths send both directions down the same rail of a double line. So destinations take turns
to choose their routes, each paying extra for track that the others use the other way. The routes
depend on the map and the timetable only, and reserve nothing.
"""

import heapq
from typing import Annotated, Any

import numpy as np

from ..compiled import inlined, kernel, records, table
from ..engine.distances import predecessors
from ..engine.state import UNREACHABLE, Constant, Timetable, Track

_ROUNDS = 4
_OPPOSED_COST = 2.0  # per move, on top of 1, against endless opposing traffic
_HALF_COST_TRAFFIC = 0.02  # opposing trains per tick that cost half as much
_SWITCH_MOVES = 2  # a conflict on a short line still costs the time to clear its switches
_STEP = records(following=np.int32, moves=np.int32, cost=np.float32)


class Lanes(Constant):
    """The usual routes of one scenario."""

    # By destination and line, two bits each, as a walk waits for them one after another: an index of `onward`.
    exits: Annotated[np.ndarray, table(np.uint8, 2)]
    moves: Annotated[np.ndarray, table(np.int32, 2)]  # by line and destination: from the line's first node
    costs: Annotated[np.ndarray, table(np.float32, 2)]  # by destination and line
    paces: Annotated[np.ndarray, table(np.float32)]  # by train: ticks per move
    destination: Annotated[np.ndarray, table(np.int32)]  # by row of `distances`
    traffic: Annotated[np.ndarray, table(np.float32)]  # by line: how many usual routes take it


@inlined
def following(track: Track, lanes: Lanes, destination: int, line: int) -> int:
    """The line that comes after this one on the usual route, or -1."""
    return track.lines[line].onward[lanes.exits[destination, line >> 2] >> 2 * (line & 3) & 3]


def plan_lanes(track: Track, timetable: Timetable, trains: np.ndarray) -> Lanes:
    journeys = _journeys(timetable, trains)
    tables = list(journeys)
    destination = np.full(len(timetable.distances), -1, np.int32)
    destination[tables] = np.arange(len(tables))
    routes, traffic = np.zeros((len(tables), len(track.lines)), _STEP), np.zeros(len(track.lines), np.float32)
    behind = predecessors(track.lines["onward"][:, :2].copy())
    lengths, reverse = track.lines["length"].copy(), track.lines["reverse"].copy()
    half_cost = _HALF_COST_TRAFFIC * timetable.horizon
    searches = []
    for row in sorted(tables, key=lambda row: -len(journeys[row][0])):
        origins, platforms = journeys[row]
        distances = timetable.distances[row]
        goals = np.array(platforms, np.int64) if platforms else np.flatnonzero(distances == 0)
        # A line is of use only if the destination can be reached from it, which keeps routes off a
        # train's own target while it has stops left.
        ways = distances[track.lines["first"]]
        goal_lines = np.unique(track.nodes["line"][goals[distances[goals] < UNREACHABLE]])
        searches.append((routes[destination[row]], track.nodes["line"][origins], goal_lines, ways))
    for round_number in range(_ROUNDS):
        for steps, origin_lines, goal_lines, ways in searches:
            if round_number:
                _count_traffic(steps, origin_lines, -1.0, traffic)
            opposing = traffic[reverse]
            costs = lengths + _OPPOSED_COST * (lengths + _SWITCH_MOVES) * opposing / (opposing + half_cost)
            _cheapest_routes(behind, lengths, costs, goal_lines, ways, steps)
            _count_traffic(steps, origin_lines, 1.0, traffic)
    return Lanes(
        exits=_packed_exits(routes["following"], track.lines["onward"][:, 0]),
        moves=routes["moves"].T.copy(),
        costs=routes["cost"].copy(),
        paces=(trains["cell_length"] / trains["speed"]).astype(np.float32),
        destination=destination,
        traffic=traffic,
    )


def _packed_exits(later: np.ndarray, first_onward: np.ndarray) -> np.ndarray:
    ends = later < 0
    bits = np.stack([~ends & (later != first_onward), ends], axis=-1)
    return np.packbits(bits.reshape(len(bits), -1), axis=1, bitorder="little")


def _journeys(timetable: Timetable, trains: np.ndarray) -> dict[int, tuple[list[int], list[int]]]:
    """For each row of the distance tables in use: the nodes that trains start it from, and its platforms.

    The rows' numbers depend on what else has run on this map, so they come in an order of their own:
    the targets by train, then each train's stops from its last.
    """
    stops, platforms = timetable.stops, timetable.platforms
    journeys: dict[int, tuple[list[int], list[int]]] = {row: ([], []) for row in trains["target_table"].tolist()}
    for train in trains:
        origin, stop, legs = int(train.start), train.stop, []
        own = platforms[train.first_platform : train.end_platform]
        while stop >= 0:
            nodes = [node for node in own["node"][own["stop"] == stop].tolist() if node >= 0]
            legs.append((int(stops[stop].route_table), origin, nodes))
            origin, stop = nodes[0], stops[stop].following
        journeys[int(train.target_table)][0].append(origin)
        for row, origin, nodes in reversed(legs):
            journeys.setdefault(row, ([], nodes))[0].append(origin)
    return journeys


@kernel
def _cheapest_routes(
    behind: np.ndarray, lengths: np.ndarray, costs: np.ndarray, goals: np.ndarray, ways: np.ndarray, steps: np.ndarray
) -> None:
    """Dijkstra's search, backwards from the lines that hold the destination."""
    for line in range(len(steps)):
        steps[line].following, steps[line].moves, steps[line].cost = -1, UNREACHABLE, np.inf
    queue: list[Any] = [
        (np.float64(ways[line] + costs[line] - lengths[line]), np.int64(line), np.int64(-1)) for line in goals
    ]
    heapq.heapify(queue)
    while queue:
        cost, line, later = heapq.heappop(queue)
        step = steps[line]
        if step.moves < UNREACHABLE or ways[line] == UNREACHABLE or (later >= 0 and line in goals):
            continue
        step.following, step.cost = later, cost
        step.moves = ways[line] if later < 0 else steps[later].moves + lengths[line]
        for side in range(2):
            earlier = behind[line, side]
            if earlier >= 0 and steps[earlier].moves == UNREACHABLE:
                heapq.heappush(queue, (cost + costs[earlier], np.int64(earlier), line))


@kernel
def _count_traffic(steps: np.ndarray, origins: np.ndarray, change: float, traffic: np.ndarray) -> None:
    for line in origins:
        while line >= 0:
            traffic[line] += change
            line = steps[line].following
