"""Finds the trains that can never move on, whatever the switches decide."""

import numpy as np

from ..compiled import inlined
from .signalling import is_departure, leads_to_target, oncoming_behind_exit, oncoming_on_line
from .state import Episode, MaskReason, TrainState, World
from .timing import moves_left


@inlined
def mark_stuck_trains(episode: Episode) -> None:
    """Between ticks, set `stuck` on the largest group of trains that wait only for each other.

    Every standing train is suspected at first. One that does not wait for a suspect is cleared,
    until none can be.
    """
    world, suspects, count = episode.world, episode.listed, 0
    for index in range(world.awake_count):
        handle = suspects[count] = world.awake[index]
        count += (world.trains[handle].state != TrainState.MOVING) > world.trains[handle].stuck
    for index in range(count):
        _set_stuck(world, world.trains[suspects[index]], True)
    before = count + 1
    while 0 < count < before:
        before, count = count, 0
        for index in range(before):
            train, exit = world.trains[suspects[index]], 0
            while exit < 2 and lasting_closure(world, train, exit) != MaskReason.OPEN:
                exit += 1
            if exit == 2:
                suspects[count] = suspects[index]
                count += 1
            else:
                _set_stuck(world, train, False)


@inlined
def _set_stuck(world: World, train: np.record, stuck: bool) -> None:
    train.stuck = stuck
    if train.line >= 0:
        world.reservations[train.line].stuck_holders += 1 if stuck else -1


@inlined
def lasting_closure(world: World, train: np.record, exit: int) -> MaskReason:
    """What keeps a train from this exit of its next node for as long as the trains marked `stuck` stand."""
    entry = train.next_node
    if entry < 0:
        return MaskReason.NO_SUCH_EXIT
    node = world.track.nodes[entry]
    occupant = world.resources[node.resource].occupant
    if occupant >= 0 and world.trains[occupant].stuck:
        # A full loop with no switch on it turns as a whole.
        turns = world.track.lines[node.line].circular and node.next_switch < 0
        return MaskReason.OPEN if turns else MaskReason.SWITCH_TAKEN  # also for a cell of plain track
    if is_departure(world, train):
        if node.ahead[0] < 0:
            return MaskReason.NO_SUCH_EXIT
        return MaskReason.ONCOMING_TRAIN if oncoming_on_line(world, entry, True) else MaskReason.OPEN
    if node.switch < 0 or moves_left(world, train, entry) == 0:
        return MaskReason.OPEN
    if exit >= node.exits:
        return MaskReason.NO_SUCH_EXIT
    if not leads_to_target(world, train, entry, exit):
        return MaskReason.TARGET_UNREACHABLE
    return MaskReason.ONCOMING_TRAIN if oncoming_behind_exit(world, train, entry, exit, True) else MaskReason.OPEN
