"""Walks the route from an exit, and notes the trains that are on it now and the room that they leave."""

import numpy as np

from ..compiled import choose, inlined, lowest_bit
from ..engine.state import TrainState, World
from .features import Exit
from .intents import Intents, expected_count, is_expected, repair_time
from .lanes import following
from .route import REACH_IN_LINES
from .scales import nearness, squash

_NEAR_MOVES = 30
_MOST_ESCAPE_COST = 40.0


@inlined
def walk_route(world: World, intents: Intents, legs: np.ndarray, count: int, out: np.ndarray) -> None:
    first_holder = intents.first_holder
    held = opposed = 0
    for number in range(count):
        held |= (first_holder[legs[number].line] >= 0) << number
        opposed |= (first_holder[legs[number].reverse] >= 0) << number
    # The mask has ruled out oncoming trains on the first line: any there have passed.
    first_blocked = _note_oncoming(world, intents, legs, opposed & ~1, out)
    first_blocked = min(first_blocked, _note_ahead(world, intents, legs, held, out))
    out[Exit.BLOCKS_SWITCH] = first_blocked < count and not _has_room(legs, first_blocked)
    _find_passing_place(world, intents, legs, count, out)
    traffic, against = intents.lanes.traffic, 0.0
    for number in range(count):
        leg = legs[number]
        if leg.begins >= _NEAR_MOVES:
            break
        against += _length(legs, number) * traffic[leg.reverse] / (traffic[leg.reverse] + traffic[leg.line] + 1)
    out[Exit.AGAINST_TRAFFIC] = squash(against, 8)


@inlined
def _length(legs: np.ndarray, number: int) -> int:
    return legs[number + 1].begins - legs[number].begins


@inlined
def _has_room(legs: np.ndarray, end: int) -> bool:
    """Whether the train could stand clear of the switches on a leg before `end`."""
    number = 0
    while number < end and _length(legs, number) - 1 <= legs[number].trains_ahead:
        number += 1
    return number < end


@inlined
def _find_passing_place(world: World, intents: Intents, legs: np.ndarray, count: int, out: np.ndarray) -> None:
    number = 0
    while number < count:
        opposing, room = expected_count(world, intents, legs[number].reverse), _length(legs, number) - 1
        if (room > 0) & (opposing == 0):
            out[Exit.PASSING_PLACE_FULL] = min(legs[number].trains_ahead / room, 1)
            break
        number += 1
    out[Exit.PASSING_PLACE] = squash(max(legs[number].begins, 0), 10)


@inlined
def _note_oncoming(world: World, intents: Intents, legs: np.ndarray, numbers: int, out: np.ndarray) -> int:
    """Note the trains that come the other way on the legs whose bits are set. Returns the first leg with one."""
    oncoming, first_blocked = 0, lowest_bit(numbers | 1 << REACH_IN_LINES)
    while numbers:
        number = lowest_bit(numbers)
        numbers &= numbers - 1
        handle, near = intents.first_holder[legs[number].reverse], nearness(legs[number].begins)
        while handle >= 0:
            other = intents.expectations[handle]
            if handle != world.train:
                oncoming += 1
                out[Exit.ONCOMING_NEARNESS] = max(out[Exit.ONCOMING_NEARNESS], near)
                out[Exit.DEADLOCK_AHEAD] = max(out[Exit.DEADLOCK_AHEAD], near * other.stuck)
                if not out[Exit.HEAD_ON] and _opposes_all(intents, handle, legs, number):
                    out[Exit.HEAD_ON], out[Exit.HEAD_ON_NEARNESS] = 1, near
                    _describe_head_on(world, intents, handle, legs[0].line, out)
            handle = other.behind
    out[Exit.ONCOMING] = squash(oncoming, 2)
    return first_blocked


@inlined
def _opposes_all(intents: Intents, handle: int, legs: np.ndarray, end: int) -> bool:
    number = 0
    while number < end and is_expected(intents, handle, legs[number].reverse):
        number += 1
    return number == end


@inlined
def _describe_head_on(world: World, intents: Intents, handle: int, first: int, out: np.ndarray) -> None:
    train, held, lines = world.trains[world.train], intents.held[handle], world.track.lines
    destination = intents.lanes.destination[train.route_table]
    its_destination = intents.expectations[handle].destination
    out[Exit.CAN_LET_PASS] = train.line < 0 or not is_expected(intents, handle, lines[train.line].reverse)
    out[Exit.NO_ESCAPE] = not _can_turn_off(world, intents, destination, first, lines[held].reverse)
    out[Exit.NO_ESCAPE_FOR_IT] = not _can_turn_off(world, intents, its_destination, held, lines[first].reverse)


@inlined
def _can_turn_off(world: World, intents: Intents, destination: int, line: int, end: int) -> bool:
    """Whether the usual route from `line`, before it is on `end`, has a free side exit that costs little more."""
    lines, lanes = world.track.lines, intents.lanes
    for _ in range(REACH_IN_LINES):
        usual = following(world.track, lanes, destination, line)
        if line == end or usual < 0:
            break
        side = lines[line].onward[np.int8(lines[line].onward[0] == usual)]
        free = side >= 0 and intents.first_holder[lines[side].reverse] < 0
        if free and lanes.costs[destination, side] < lanes.costs[destination, usual] + _MOST_ESCAPE_COST:
            return True
        line = usual
    return False


@inlined
def _note_ahead(world: World, intents: Intents, legs: np.ndarray, numbers: int, out: np.ndarray) -> int:
    """Note the trains ahead on the legs whose bits are set. Returns the first leg where one stands very near."""
    paces, crowd, first_blocked = intents.lanes.paces, 0, REACH_IN_LINES
    while numbers:
        number = lowest_bit(numbers)
        numbers &= numbers - 1
        leg = legs[number]
        handle = intents.first_holder[leg.line]
        while handle >= 0:
            other = intents.expectations[handle]
            moves = leg.begins + other.moves_in
            if handle != world.train and moves >= 0:
                near, stands = nearness(moves), other.state != TrainState.MOVING
                out[Exit.AHEAD] += near
                out[Exit.SLOWER_AHEAD] = max(out[Exit.SLOWER_AHEAD], near * (1 - paces[world.train] / paces[handle]))
                out[Exit.STANDING_AHEAD] += near * stands
                repair = repair_time(world, intents, handle)
                if repair:
                    out[Exit.BROKEN_AHEAD] = max(out[Exit.BROKEN_AHEAD], near * squash(repair, 10) * stands)
                out[Exit.DEADLOCK_AHEAD] = max(out[Exit.DEADLOCK_AHEAD], near * (stands & other.stuck))
                first_blocked = min(first_blocked, choose(stands & (moves < 4), number, REACH_IN_LINES))
                leg.trains_ahead += 1
            handle = other.behind
        crowd += leg.trains_ahead
    out[Exit.AHEAD], out[Exit.STANDING_AHEAD] = squash(out[Exit.AHEAD], 2), squash(out[Exit.STANDING_AHEAD], 1)
    out[Exit.CROWD] = squash(crowd, 6)
    return first_blocked
