"""Whether the deciding train could get off the switches again, if it took an exit.

A train *clears* if it has a way over its next junction to plain track, on which there are only trains that clear
before it. The search begins with the deciding train, and draws in each train that is in the way of one drawn in.
"""

from enum import IntEnum
from typing import Annotated

import numpy as np

from ..compiled import Bundle, inlined, kernel, records, table, zeros
from ..engine.signalling import is_departure
from ..engine.state import STOP, UNREACHABLE, World
from ..engine.timing import moves_by_exit, moves_left
from ..lookahead.intents import Intents


class Way(IntEnum):
    """What counts as a way out."""

    ONTO_JUNCTION = 0
    ANY = 1
    DIRECT = 2  # with no long detour


_INVOLVED = records(search=np.int64, clears=np.bool_)  # `search` numbers the last one that drew this train in
_MOST_TRAINS, _MOST_JUNCTIONS = 16, 12  # beyond these, the search hopes for the best
_LONG_DETOUR = 30  # moves


class Clearance(Bundle):
    trains: Annotated[np.ndarray, table(_INVOLVED)]
    involved: Annotated[np.ndarray, table(np.int32)]
    branches: Annotated[np.ndarray, table(np.int32)]  # nodes that one train's search has yet to try
    count: int
    search: int
    # Where the deciding train would be.
    resource: int
    line: int
    next_node: int


def empty_clearance(world: World) -> Clearance:
    return Clearance(
        trains=zeros(len(world.trains), _INVOLVED),
        involved=zeros(_MOST_TRAINS, np.int32),
        branches=zeros(_MOST_JUNCTIONS + 2, np.int32),
    )


@kernel
def clears(world: World, intents: Intents, clearance: Clearance, exit: int, way: int) -> bool:
    """`exit` is STOP for a train on the map that stays. `clearance.count` tells how many trains were drawn in."""
    train, nodes = world.trains[world.train], world.track.nodes
    departs = is_departure(world, train)
    number = train.node if exit == STOP else train.start if departs else world.entry
    clearance.resource = nodes[number].resource
    clearance.next_node = world.entry if exit == STOP else nodes[number].ahead[0 if departs else exit]
    clearance.search, clearance.count = clearance.search + 1, 0
    if clearance.next_node < 0 or moves_left(world, train, number) == 0:
        return True
    clearance.line, changed = nodes[clearance.next_node].line, True
    while changed and _is_in_the_way(clearance, world.train):
        count, changed = clearance.count, False
        for index in range(count - 1, -1, -1):
            handle = clearance.involved[index]
            if not clearance.trains[handle].clears and _has_way_out(world, intents, clearance, handle, way):
                clearance.trains[handle].clears = changed = True
        changed |= clearance.count > count
    return clearance.trains[world.train].clears


@inlined
def _is_in_the_way(clearance: Clearance, handle: int) -> bool:
    """Draws the train in, and says whether it has yet to clear."""
    train = clearance.trains[handle]
    if train.search != clearance.search:
        if clearance.count == _MOST_TRAINS:
            return False
        train.search, train.clears, clearance.involved[clearance.count] = clearance.search, False, handle
        clearance.count += 1
    return not train.clears


@inlined
def _has_way_out(world: World, intents: Intents, clearance: Clearance, handle: int, way: int) -> bool:
    train, nodes, branches = world.trains[handle], world.track.nodes, clearance.branches
    first = nodes[train.next_node].ahead[train.granted_exit] if train.granted else train.next_node
    branches[0], count, junctions = clearance.next_node if handle == world.train else first, 1, 0
    while count:
        count -= 1
        number = branches[count]
        if number < 0 or _is_taken(world, clearance, handle, nodes[number].resource):
            continue
        node = nodes[number]
        if (junctions and node.switch < 0) or junctions == _MOST_JUNCTIONS or moves_left(world, train, number) == 0:
            return True
        if not node.junction:
            if world.track.lines[node.line].circular:
                return True
            branches[count] = node.ahead[0]
            count += 1
            continue
        junctions += 1
        moves = moves_by_exit(world, train, number, 0), moves_by_exit(world, train, number, 1)
        limit = min(min(moves) + _LONG_DETOUR, UNREACHABLE) if way == Way.DIRECT else UNREACHABLE
        for exit in range(node.exits):
            if moves[exit] < limit and not _has_oncoming(world, intents, clearance, handle, node.opposing[exit]):
                if way == Way.ONTO_JUNCTION:
                    return True
                branches[count] = node.ahead[exit]
                count += 1
    return False


@inlined
def _is_taken(world: World, clearance: Clearance, handle: int, resource: int) -> bool:
    other, occupant = world.resources[resource].entering, world.resources[resource].occupant
    if resource == clearance.resource:
        other = world.train
    elif other < 0 and occupant >= 0 and occupant != world.train and not world.trains[occupant].granted:
        other = occupant
    return other >= 0 and other != handle and _is_in_the_way(clearance, other)


@inlined
def _has_oncoming(world: World, intents: Intents, clearance: Clearance, handle: int, line: int) -> bool:
    if line == clearance.line and handle != world.train:
        return True
    other = intents.first_holder[line]
    while other >= 0:
        if other != handle and other != world.train and _is_in_the_way(clearance, other):
            return True
        other = intents.expectations[other].behind
    return False
