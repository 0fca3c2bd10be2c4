"""Forced halts, which Flatland's score calls collisions: a running train stands although it was not validly told to.

None of this runs under a score that does not charge for them.
"""

import numpy as np

from ..compiled import choose, inlined
from .motion import claim, halt_queue, stays_or_swaps
from .state import Episode, TrainAction, TrainState, World
from .timing import at_cell_end
from .trains import is_move


@inlined
def stop_blocked_trains(episode: Episode) -> None:
    """Between ticks, tell the running trains to stop that cannot move on, whichever disruptions strike next.

    It is a trial of the motion check, so no train moves differently for it.
    """
    world, claiming = episode.world, 0
    trains, resources = world.trains, world.resources
    for index in range(world.awake_count):
        handle = world.awake[index]
        episode.listed[claiming] = handle
        claiming += _means_to_move(world, trains[handle])
    contested = False
    for index in range(claiming):
        handle = episode.listed[index]
        trains[handle].wanted_resource = trains[handle].next_resource
        contested |= claim(resources[trains[handle].wanted_resource], handle)
    for index in range(claiming * contested):
        handle = episode.listed[index]
        if trains[handle].wanted_resource >= 0 and _is_surely_blocked(world, handle):
            halt_queue(trains, resources, handle)
    for index in range(claiming):
        train = trains[episode.listed[index]]
        if train.wanted_resource < 0 and train.state == TrainState.MOVING:
            train.action = TrainAction.STOP
        resources[train.next_resource].claimant = train.wanted_resource = -1


@inlined
def _means_to_move(world: World, train: np.record) -> bool:
    can_leave = (train.broken_until <= world.tick) & (train.next_node >= 0) & at_cell_end(train)
    return is_move(train.action) & choose(train.node < 0, train.state == TrainState.READY_TO_DEPART, can_leave)


@inlined
def _is_surely_blocked(world: World, handle: int) -> bool:
    train = world.trains[handle]
    wanted = world.resources[train.wanted_resource]
    if wanted.occupant >= 0 and stays_or_swaps(world.trains[wanted.occupant], train):
        return True
    # A rival on the map gives way if it breaks down, but one that is ready to depart keeps its claim.
    return 0 <= wanted.claimant != handle and world.trains[wanted.claimant].node < 0


@inlined
def count_forced_halts(world: World) -> None:
    """Before the trains move: count the last tick's forced halts, and note who must run on this one."""
    for index in range(world.awake_count):
        train = world.trains[world.awake[index]]
        train.forced_halts += was_just_halted(train)
        # STOP is invalid where a switch has no way straight on, so any halt there is a forced one.
        cannot_stop = world.track.nodes[max(train.node, 0)].exit_taken[TrainAction.STOP.value] < 0
        train.must_run = (train.state == TrainState.MOVING) & ((train.action != TrainAction.STOP) | cannot_stop)


@inlined
def was_just_halted(train: np.record) -> bool:
    """Whether the last tick forced it to halt, which `forced_halts` does not count yet."""
    return train.must_run & (train.state == TrainState.STOPPED)
