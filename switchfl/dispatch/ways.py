"""The cheapest way on from an exit, given the trains that are about: a short search around the usual route."""

from typing import Annotated

import numpy as np

from ..compiled import Bundle, inlined, lowest_bit, records, table, zeros
from ..engine.state import World
from ..lookahead.intents import Intents, repair_time, words_in_use
from ..lookahead.lanes import following
from .waits import JAM_TICKS, Waits

BRANCH = records(cost=np.float32, line=np.int32, moves=np.int32)
NO_WAY = 400.0
LONGEST_JAM = 100  # ticks; an older one counts no more
_MOST_LINES = 96  # that one search looks at
_JAM_REACH, _TRAFFIC_REACH = 120, 30  # in moves
_MEETING_COST = 15.0


class Search(Bundle):
    branches: Annotated[np.ndarray, table(BRANCH)]
    visited: Annotated[np.ndarray, table(np.int64)]  # by line: the number of the last search that reached it
    number: int


def empty_search(world: World) -> Search:
    return Search(branches=zeros(2 * _MOST_LINES + 1, BRANCH), visited=zeros(len(world.reservations), np.int64))


@inlined
def cheapest_way(
    world: World, intents: Intents, waits: Waits, search: Search, line: int, moves: int, minds_traffic: bool
) -> float:
    """What the best way over `line`, which begins after `moves`, costs more than the usual one on empty track.

    Jams always cost. With `minds_traffic` so do expected meetings, and the search looks less far.
    """
    lines, lanes = world.track.lines, intents.lanes
    destination = lanes.destination[world.trains[world.train].route_table]
    reach = _TRAFFIC_REACH if minds_traffic else _JAM_REACH
    search.number += 1
    count, cost = 0, _line_cost(world, intents, waits, line, moves, minds_traffic)
    for _ in range(_MOST_LINES):
        usual = following(world.track, lanes, destination, line)
        search.visited[line], moves = search.number, moves + lines[line].length
        if usual < 0 or moves > reach:
            return min(cost, NO_WAY)
        side, goes_on = lines[line].onward[np.int8(lines[line].onward[0] == usual)], False
        if side >= 0 and lanes.costs[destination, side] < lanes.costs[destination, usual] + NO_WAY:
            branch = search.branches[count]
            # A side line's own trains are looked at only if the search comes to it, which a negative line marks.
            branch.cost = cost + lanes.costs[destination, side] - lanes.costs[destination, usual]
            branch.line, branch.moves = -1 - side, moves
            count += 1
        if search.visited[usual] != search.number:
            extra = _line_cost(world, intents, waits, usual, moves, minds_traffic)
            line, goes_on = usual, extra == 0
            branch = search.branches[count]
            branch.cost, branch.line, branch.moves = cost + extra, usual, moves
            count += not goes_on
        while not goes_on:
            if count == 0:
                return NO_WAY
            branch = search.branches[_cheapest(search, count)]
            if branch.line < 0:
                branch.line = -1 - branch.line
                branch.cost += _line_cost(world, intents, waits, branch.line, branch.moves, minds_traffic)
                continue
            cost, line, moves, count = branch.cost, branch.line, branch.moves, count - 1
            last = search.branches[count]
            branch.cost, branch.line, branch.moves = last.cost, last.line, last.moves
            goes_on = search.visited[line] != search.number
    return min(cost, NO_WAY)


@inlined
def _cheapest(search: Search, count: int) -> int:
    best = 0
    for index in range(1, count):
        if search.branches[index].cost < search.branches[best].cost:
            best = index
    return best


@inlined
def _line_cost(world: World, intents: Intents, waits: Waits, line: int, moves: int, minds_traffic: bool) -> float:
    reverse = world.track.lines[line].reverse
    cost = 2 * jam_on(world, intents, waits, reverse) + (jam_on(world, intents, waits, line) if moves >= 0 else 0)
    return float(cost) + (_meeting_cost(world, intents, line, moves) if minds_traffic else 0.0)


@inlined
def jam_on(world: World, intents: Intents, waits: Waits, line: int) -> int:
    """The longest that another train has stood on a line, if that makes it a jam."""
    handle, longest = intents.first_holder[line], 0
    while handle >= 0:
        longest = max(longest, waits.trains[handle].stood * (handle != world.train))
        handle = intents.expectations[handle].behind
    return min(longest, LONGEST_JAM) * (longest >= JAM_TICKS)


@inlined
def _meeting_cost(world: World, intents: Intents, line: int, moves: int) -> float:
    """A price for a line that an oncoming train is expected to be on when the deciding one would be."""
    lanes, reverse, length = intents.lanes, world.track.lines[line].reverse, world.track.lines[line].length
    enters, leaves = (moves - 1) * lanes.paces[world.train], (moves + length + 1) * lanes.paces[world.train]
    for word in range(words_in_use(world)):
        trains = intents.expected[reverse, word]
        while trains:
            handle = word * 64 + lowest_bit(trains)
            trains &= trains - 1
            other, pace = intents.expectations[handle], lanes.paces[handle]
            it_enters = (other.moves_left - lanes.moves[reverse, other.destination]) * pace
            it_leaves = it_enters + (length + 1) * pace + repair_time(world, intents, handle)
            if it_enters < leaves and enters < it_leaves and handle != world.train:
                return _MEETING_COST
    return 0.0
