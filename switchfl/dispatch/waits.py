"""Who waits for whom on the map, whether by force or by choice."""

from typing import Annotated

import numpy as np

from ..compiled import Bundle, inlined, records, table, zeros
from ..engine.state import TrainState, World
from ..lookahead.intents import Intents
from ..lookahead.lanes import following

WAIT = records(
    stood=np.int32,  # ticks lost in its present cell
    longest_behind=np.int32,  # the most that a train has stood which waits for this one
    blocker=np.int16,
    behind=np.int16,  # the trains that wait for this one, directly or through others
    counted_for=np.int16,
)
JAM_TICKS = 12
_LINES_WATCHED = 12
_LONGEST_CHAIN = 32


class Waits(Bundle):
    trains: Annotated[np.ndarray, table(WAIT)]
    standing: Annotated[np.ndarray, table(np.int32)]
    jammed: int  # how many trains have stood for `JAM_TICKS`


def empty_waits(world: World) -> Waits:
    return Waits(trains=zeros(len(world.trains), WAIT), standing=zeros(len(world.trains), np.int32))


@inlined
def update_waits(world: World, intents: Intents, waits: Waits) -> None:
    count = waits.jammed = 0
    for handle in range(world.train_count):
        wait = waits.trains[handle]
        wait.blocker, wait.counted_for, wait.behind, wait.longest_behind, wait.stood = -1, -1, 0, 0, 0
        train = world.trains[handle]
        if intents.held[handle] >= 0 and train.node >= 0 and train.state != TrainState.MOVING:
            wait.stood = max(world.tick - train.last_moved - int(intents.lanes.paces[handle]) + 1, 0)
            waits.jammed += wait.stood >= JAM_TICKS
            waits.standing[count] = handle
            count += wait.stood > 0
    for index in range(count):
        waits.trains[waits.standing[index]].blocker = _blocker(world, intents, waits.standing[index])
    for index in range(count):
        _count_along_chain(waits, waits.standing[index])


@inlined
def _blocker(world: World, intents: Intents, handle: int) -> int:
    """The train in the next cell, or else the first that comes the other way on the usual route."""
    train, lanes = world.trains[handle], intents.lanes
    if train.broken_until > world.tick or train.next_node < 0 or train.granted:
        return -1
    occupant = world.resources[train.next_resource].occupant
    if occupant >= 0:
        return occupant
    line = intents.held[handle]
    for _ in range(_LINES_WATCHED):
        line = following(world.track, lanes, intents.expectations[handle].destination, line)
        if line < 0:
            break
        oncoming = intents.first_holder[world.track.lines[line].reverse]
        if oncoming >= 0 and oncoming != handle:
            return oncoming
    return -1


@inlined
def _count_along_chain(waits: Waits, handle: int) -> None:
    own = waits.trains[handle]
    own.counted_for, other = handle, own.blocker
    for _ in range(_LONGEST_CHAIN):
        if other < 0 or waits.trains[other].counted_for == handle:
            break
        wait = waits.trains[other]
        wait.counted_for, wait.longest_behind, other = handle, max(wait.longest_behind, own.stood), wait.blocker
        wait.behind += 1


@inlined
def chose_to_wait(world: World, handle: int) -> bool:
    return world.trains[handle].held_until >= world.tick


@inlined
def waits_for_deciding_train(world: World, waits: Waits, handle: int) -> tuple[bool, bool]:
    """Whether a train does so, through any others, and whether one of those could go on instead."""
    has_choice = False
    for _ in range(_LONGEST_CHAIN):
        if handle < 0 or handle == world.train:
            break
        has_choice |= chose_to_wait(world, handle)
        handle = waits.trains[handle].blocker
    return handle == world.train, has_choice & (handle == world.train)
