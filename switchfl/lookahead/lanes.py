"""Usual routes: short ways that keep opposite directions on different tracks where the map allows.

Shortest paths send both directions down the same rail of a double line. So destinations take turns
to choose their routes, each paying extra for track that the others use the other way. The routes
depend on the map and the timetable only, and reserve nothing.
"""

from typing import Annotated

import numpy as np

from ..compiled import Bundle, choose, inlined, kernel, records, table
from ..engine.distances import predecessors
from ..engine.state import UNREACHABLE, Constant, Timetable, Track

_ROUNDS = 4
_OPPOSED_COST = 2.0  # per move, on top of 1, against endless opposing traffic
_HALF_COST_TRAFFIC = 0.02  # opposing trains per tick that cost half as much
_SWITCH_MOVES = 2  # a conflict on a short line still costs the time to clear its switches
_STEP = records(following=np.int32, moves=np.int32, cost=np.float32)
_BUCKETS_PER_MOVE = 2
_SEARCHED_LINE = records(
    cost=np.float64,
    onward=(np.int32, 2),  # the lower number first, which wins a tie; twice the same if there is one
    behind=(np.int32, 2),
    length=np.int32,
    next_in_bucket=np.int32,
)


class Lanes(Constant):
    """The usual routes of one scenario."""

    # By destination and line, two bits each, as a walk waits for them one after another: an index of `onward`.
    exits: Annotated[np.ndarray, table(np.uint8, 2)]
    moves: Annotated[np.ndarray, table(np.int32, 2)]  # by line and destination: from the line's first node
    costs: Annotated[np.ndarray, table(np.float32, 2)]  # by destination and line
    paces: Annotated[np.ndarray, table(np.float32)]  # by train: ticks per move
    destination: Annotated[np.ndarray, table(np.int32)]  # by row of `distances`
    traffic: Annotated[np.ndarray, table(np.float32)]  # by line: how many usual routes take it


class _Search(Bundle):
    lines: Annotated[np.ndarray, table(_SEARCHED_LINE)]
    totals: Annotated[np.ndarray, table(np.float64)]  # by line: its cost to the destination
    first: Annotated[np.ndarray, table(np.int32)]  # by bucket: the first line that waits in it, or -1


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
    lengths, reverse = track.lines["length"].copy(), track.lines["reverse"].copy()
    half_cost, most_added = _HALF_COST_TRAFFIC * timetable.horizon, _most_added_costs(track)
    searches, widest = [], 0
    for row in sorted(tables, key=lambda row: -len(journeys[row][0])):
        origins, platforms = journeys[row]
        distances = timetable.distances[row]
        goals = np.array(platforms, np.int64) if platforms else np.flatnonzero(distances == 0)
        # A line is of use only if the destination can be reached from it, which keeps routes off a
        # train's own target while it has stops left.
        ways = distances[track.lines["first"]]
        goal_lines = np.unique(track.nodes["line"][goals[distances[goals] < UNREACHABLE]])
        goal_lines = goal_lines[ways[goal_lines] < UNREACHABLE]
        searches.append((routes[destination[row]], track.nodes["line"][origins], goal_lines, ways))
        widest = max(widest, int(np.ptp(ways[goal_lines])) if len(goal_lines) else 0)
    search = _empty_search(track, widest)
    for round_number in range(_ROUNDS):
        for steps, origin_lines, goal_lines, ways in searches:
            if round_number:
                _count_traffic(steps, origin_lines, -1.0, traffic)
            opposing = traffic[reverse]
            search.lines["cost"] = lengths + most_added * opposing / (opposing + half_cost)
            _cheapest_routes(search, goal_lines, ways, steps)
            _count_traffic(steps, origin_lines, 1.0, traffic)
    return Lanes(
        exits=_packed_exits(routes["following"], track.lines["onward"][:, 0]),
        moves=routes["moves"].T.copy(),
        costs=routes["cost"].copy(),
        paces=(trains["cell_length"] / trains["speed"]).astype(np.float32),
        destination=destination,
        traffic=traffic,
    )


def _most_added_costs(track: Track) -> np.ndarray:
    return _OPPOSED_COST * (track.lines["length"] + _SWITCH_MOVES)


def _empty_search(track: Track, widest: int) -> _Search:
    """`widest` is the most by which the moves from two goals of one search differ."""
    lines, onward = np.zeros(len(track.lines), _SEARCHED_LINE), track.lines["onward"][:, :2].copy()
    lines["onward"] = np.sort(np.where(onward < 0, onward[:, ::-1], onward), axis=1)
    lines["behind"], lines["length"] = predecessors(onward), track.lines["length"]
    dearest = widest + int((lines["length"] + _most_added_costs(track)).sum()) + 1
    return _Search(lines=lines, totals=np.zeros(len(lines)), first=np.full(_BUCKETS_PER_MOVE * dearest, -1, np.int32))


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


@inlined
def _cheapest_routes(search: _Search, goals: np.ndarray, ways: np.ndarray, steps: np.ndarray) -> None:
    """Dijkstra's search, backwards from the lines that hold the destination, with buckets in place of a heap.

    A line costs at least 1, and a bucket spans half of that. So when the search reaches a line, it knows the totals of
    all the lines that may be the cheapest to follow it, and the order within a bucket plays no part.
    """
    lines, totals, least = search.lines, search.totals, np.inf
    for line in range(len(steps)):
        steps[line].following, steps[line].moves, steps[line].cost = -1, UNREACHABLE, np.inf
        totals[line] = np.inf
    for line in goals:
        totals[line] = ways[line] + lines[line].cost - lines[line].length
        steps[line].moves, steps[line].cost, least = ways[line], totals[line], min(least, totals[line])
    for line in goals:
        _enqueue(search, line, totals[line] - least)
    bucket, waiting = 0, len(goals)
    while waiting:
        line, search.first[bucket] = search.first[bucket], -1
        while line >= 0:
            for side in range(2):
                earlier = lines[line].behind[side]
                if earlier >= 0 and totals[earlier] == np.inf and ways[earlier] < UNREACHABLE:
                    _take_cheaper_exit(search, earlier, steps)
                    _enqueue(search, earlier, totals[earlier] - least)
                    waiting += 1
            line, waiting = lines[line].next_in_bucket, waiting - 1
        bucket += 1


@inlined
def _enqueue(search: _Search, line: int, above_least: float) -> None:
    bucket = int(_BUCKETS_PER_MOVE * above_least)
    search.lines[line].next_in_bucket, search.first[bucket] = search.first[bucket], line


@inlined
def _take_cheaper_exit(search: _Search, line: int, steps: np.ndarray) -> None:
    here, step = search.lines[line], steps[line]
    by_lower, by_higher = search.totals[here.onward[0]] + here.cost, search.totals[here.onward[1]] + here.cost
    step.following = choose(by_higher < by_lower, here.onward[1], here.onward[0])
    step.cost = search.totals[line] = min(by_lower, by_higher)
    step.moves = steps[step.following].moves + here.length


@kernel
def _count_traffic(steps: np.ndarray, origins: np.ndarray, change: float, traffic: np.ndarray) -> None:
    for line in origins:
        while line >= 0:
            traffic[line] += change
            line = steps[line].following
