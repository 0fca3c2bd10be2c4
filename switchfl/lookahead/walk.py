"""Walks the usual route from an exit, and notes what the deciding train would meet on it.

An *opposed stretch* is a run of lines that another train is expected to take the other way. Two
trains inside the same one end up face to face, unless one of them turns off.
"""

import numpy as np

from ..compiled import inlined, kernel, lowest_bit
from ..engine.state import TrainState, World
from .features import Exit
from .intents import Intents, is_expected, moves_into

REACH_IN_LINES = 32
_NEAR_MOVES = 30
_MOST_ESCAPE_COST = 40.0


@kernel
def squash(amount: float, half: float) -> float:
    """Maps any amount into -1..1, and `half` to 0.5."""
    return amount / (abs(amount) + half)


@kernel
def nearness(moves: float) -> float:
    return 12 / (12 + max(moves, 0.0))


@inlined
def _moves_to(world: World, other: np.record, line: int) -> int:
    """How far a train is from the first node of a line that it is expected on."""
    return other.moves_left - world.timetable.lanes.steps[other.destination, line].moves


@kernel
def walk_route(world: World, intents: Intents, first: int, second: int, out: np.ndarray) -> None:
    """Describe the route over line `first`, then `second` (-1 for the usual one), and on as usual."""
    lines, lanes, train = world.track.lines, world.timetable.lanes, world.trains[world.train]
    steps, uses = lanes.steps[lanes.destination[train.route_table]], intents.uses
    line, opposed, passing_place, crowd, against = first, -1, -1, 0, 0.0
    moves, has_room = -moves_into(world, train, first), False
    for number in range(REACH_IN_LINES):
        reverse, length = lines[line].reverse, lines[line].length
        contested = uses[reverse].expected > 0
        if contested or opposed >= 0:
            _cross_stretch_ends(world, intents, opposed, reverse if contested else -1, number, moves, out)
        # The mask has ruled out oncoming trains on the first line: any there have passed.
        holder = uses[reverse].first_holder if number else -1
        while holder >= 0:
            _note_oncoming(world, intents, holder, first, moves, out)
            out[Exit.BLOCKS_SWITCH] = max(out[Exit.BLOCKS_SWITCH], not has_room)
            holder = intents.expectations[holder].behind
        holder, ahead = uses[line].first_holder, 0
        while holder >= 0:
            ahead += _note_ahead(world, intents, holder, moves, has_room, out)
            holder = intents.expectations[holder].behind
        crowd += ahead
        has_room |= length - 1 > ahead
        if passing_place < 0 and length > 1 and not contested:
            passing_place, out[Exit.PASSING_PLACE_FULL] = max(moves, 0), min(ahead / (length - 1), 1)
        if moves < _NEAR_MOVES:
            against += length * lanes.traffic[reverse] / (lanes.traffic[reverse] + lanes.traffic[line] + 1)
        opposed, moves = reverse if contested else -1, moves + length
        line = second if number == 0 and second >= 0 else steps[line].following
        if line < 0:
            break
    if opposed >= 0:
        _cross_stretch_ends(world, intents, opposed, -1, REACH_IN_LINES, moves, out)
    out[Exit.PASSING_PLACE] = squash(passing_place if passing_place >= 0 else max(moves, 0), 10)
    out[Exit.AGAINST_TRAFFIC], out[Exit.CROWD] = squash(against, 8), squash(crowd, 6)
    out[Exit.ONCOMING], out[Exit.OPPOSED] = squash(out[Exit.ONCOMING], 2), squash(out[Exit.OPPOSED], 2)
    out[Exit.WAIT_CAUSED], out[Exit.WAIT_AHEAD] = squash(out[Exit.WAIT_CAUSED], 30), squash(out[Exit.WAIT_AHEAD], 30)
    out[Exit.AHEAD], out[Exit.STANDING_AHEAD] = squash(out[Exit.AHEAD], 2), squash(out[Exit.STANDING_AHEAD], 1)


@inlined
def _cross_stretch_ends(
    world: World, intents: Intents, before: int, after: int, number: int, moves: int, out: np.ndarray
) -> None:
    """Between two reverse lines (-1 for one that nobody is expected on), open and close opposed stretches."""
    for word in range((world.train_count + 63) >> 6):
        earlier = intents.expected[before, word] if before >= 0 else 0
        later = intents.expected[after, word] if after >= 0 else 0
        changed = earlier ^ later
        while changed:
            bit = lowest_bit(changed)
            changed ^= np.int64(1) << bit
            handle = word * 64 + bit
            if later >> bit & 1:
                intents.expectations[handle].opposed_from = max(moves, 1) if number else 0
            elif handle != world.train:
                _time_meeting(world, intents, handle, before, moves, out)


@inlined
def _time_meeting(world: World, intents: Intents, handle: int, its_first_line: int, end: int, out: np.ndarray) -> None:
    """Compare when each of the two trains would be inside an opposed stretch that ends at move `end`."""
    other, own_pace = intents.expectations[handle], intents.expectations[world.train].pace
    begin = other.opposed_from
    it_enters = _moves_to(world, other, its_first_line) * other.pace + other.repair
    it_leaves = it_enters + (end - begin) * other.pace
    out[Exit.OPPOSED] += begin == 0
    if it_enters < end * own_pace and begin * own_pace < it_leaves:
        out[Exit.MEETING_NEARNESS] = max(out[Exit.MEETING_NEARNESS], nearness(begin))
        if it_enters < begin * own_pace:
            out[Exit.WAIT_AHEAD] = max(out[Exit.WAIT_AHEAD], it_leaves - begin * own_pace)
        else:
            out[Exit.WAIT_CAUSED] += end * own_pace - it_enters


@kernel
def _note_oncoming(world: World, intents: Intents, handle: int, first: int, moves: int, out: np.ndarray) -> None:
    if handle == world.train:
        return
    other, expectation, lines = world.trains[handle], intents.expectations[handle], world.track.lines
    out[Exit.ONCOMING] += 1
    out[Exit.ONCOMING_NEARNESS] = max(out[Exit.ONCOMING_NEARNESS], nearness(moves))
    if other.stuck:
        out[Exit.DEADLOCK_AHEAD] = max(out[Exit.DEADLOCK_AHEAD], nearness(moves))
    if expectation.opposed_from > 0 or out[Exit.HEAD_ON]:
        return
    train = world.trains[world.train]
    destination = world.timetable.lanes.destination[train.route_table]
    out[Exit.HEAD_ON], out[Exit.HEAD_ON_NEARNESS] = 1, nearness(moves)
    out[Exit.CAN_LET_PASS] = train.line < 0 or not is_expected(intents, handle, lines[train.line].reverse)
    out[Exit.NO_ESCAPE] = not _can_turn_off(world, intents, destination, first, lines[expectation.line].reverse)
    out[Exit.NO_ESCAPE_FOR_IT] = not _can_turn_off(
        world, intents, expectation.destination, expectation.line, lines[first].reverse
    )


@kernel
def _can_turn_off(world: World, intents: Intents, destination: int, line: int, end: int) -> bool:
    """Whether the usual route from `line`, before it is on `end`, has a free side exit that costs little more."""
    nodes, lines, steps = world.track.nodes, world.track.lines, world.timetable.lanes.steps[destination]
    for _ in range(REACH_IN_LINES):
        following = steps[line].following
        if line == end or following < 0:
            break
        for exit in range(2):
            ahead = nodes[lines[line].last].ahead[exit]
            side = nodes[ahead].line
            affordable = (
                ahead >= 0 and side != following and steps[side].cost < steps[following].cost + _MOST_ESCAPE_COST
            )
            if affordable and intents.uses[lines[side].reverse].first_holder < 0:
                return True
        line = following
    return False


@inlined
def _note_ahead(world: World, intents: Intents, handle: int, line_begins: int, has_room: bool, out: np.ndarray) -> bool:
    """Note a train that runs the same way on a line of the route. Returns whether it is ahead at all."""
    other, expectation = world.trains[handle], intents.expectations[handle]
    moves = line_begins + expectation.moves_in
    if handle == world.train or moves < 0:
        return False
    near, slower = nearness(moves), 1 - intents.expectations[world.train].pace / expectation.pace
    out[Exit.AHEAD] += near
    out[Exit.SLOWER_AHEAD] = max(out[Exit.SLOWER_AHEAD], near * slower)
    if other.state != TrainState.MOVING:
        out[Exit.STANDING_AHEAD] += near
        out[Exit.BLOCKS_SWITCH] = max(out[Exit.BLOCKS_SWITCH], not has_room and moves < 4)
        out[Exit.BROKEN_AHEAD] = max(out[Exit.BROKEN_AHEAD], near * squash(expectation.repair, 10))
        out[Exit.DEADLOCK_AHEAD] = max(out[Exit.DEADLOCK_AHEAD], near * other.stuck)
    return True


@kernel
def approaching(world: World, intents: Intents, line: int, pace: float) -> float:
    """The other trains expected on a line, weighed by nearness and by how much faster than `pace` they are."""
    total = 0.0
    for word in range((world.train_count + 63) >> 6):
        trains = intents.expected[line, word]
        while trains:
            bit = lowest_bit(trains)
            trains ^= np.int64(1) << bit
            handle = word * 64 + bit
            other = intents.expectations[handle]
            if other.pace < pace and handle != world.train:
                moves = _moves_to(world, other, line)
                total += (1 - other.pace / pace) * nearness(moves) * (moves >= 0)
    return total
