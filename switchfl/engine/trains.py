"""One train's part in a tick of Flatland 4.3.0: it follows its `action`."""

import numpy as np

from ..compiled import choose, inlined
from .state import TrainAction, TrainState, World
from .timing import at_cell_end


@inlined
def wish(train: np.record, nodes: np.ndarray, tick: int) -> bool:
    """Set the state that a train has if it cannot change cell. True means that it has a `wanted_resource`."""
    wants = _run(train, tick) if train.node >= 0 else _get_ready(train, nodes, tick)
    train.wanted_resource = train.next_resource if wants else -1
    return wants


@inlined
def aim(train: np.record, nodes: np.ndarray, exit: int) -> None:
    """Point a train on the map at an exit of its cell."""
    node = nodes[train.node]
    train.exit, train.next_node, train.next_resource = exit, node.ahead[exit], node.resource_ahead[exit]
    train.steer, train.next_signal = node.steer[exit], node.ahead[exit] | node.plain_ahead[exit]


@inlined
def is_move(action: int) -> bool:
    return TrainAction.LEFT <= action <= TrainAction.RIGHT


@inlined
def _run(train: np.record, tick: int) -> bool:
    if train.broken_until >= tick:
        train.state = TrainState.MALFUNCTION
        return False
    rolls = is_move(train.action) or (train.action == TrainAction.DO_NOTHING and train.state == TrainState.MOVING)
    train.state = TrainState.STOPPED
    if not rolls or train.next_node < 0:
        return False
    if at_cell_end(train):
        return True
    train.progress += train.speed
    train.state = TrainState.MOVING
    return False


@inlined
def _get_ready(train: np.record, nodes: np.ndarray, tick: int) -> bool:
    broken, due = train.broken_until >= tick, train.earliest_departure <= tick
    # Flatland's oddities: a ready train claims its start even on the tick it breaks down, and one
    # that was just repaired skips READY_TO_DEPART and is put on the map by STOP too.
    if train.state == TrainState.READY_TO_DEPART:
        enters = is_move(train.action)
    else:
        repaired = train.state == TrainState.MALFUNCTION_OFF_MAP and not broken
        enters = repaired and due and train.action != TrainAction.DO_NOTHING
    if broken:
        train.state = TrainState.MALFUNCTION_OFF_MAP
    else:
        train.state = TrainState.READY_TO_DEPART if due else TrainState.WAITING
    return enters and nodes[train.start].exit_taken[train.action] >= 0


@inlined
def move(world: World, handle: int) -> bool:
    """After the motion check: change cell if the train may, and return whether it did."""
    train, resources = world.trains[handle], world.resources
    wanted = train.wanted_resource
    if wanted < 0:
        return False
    resources[wanted].claimant = train.wanted_resource = -1
    if train.broken_until >= world.tick:
        return False
    if train.node >= 0:
        train.progress += train.speed - train.cell_length
        left = resources[train.resource]
        left.occupant = choose(left.occupant == handle, -1, left.occupant)
    train.node, train.resource, train.last_moved = train.next_node, wanted, world.tick
    resources[wanted].occupant = handle
    train.state = TrainState.STOPPED if train.action == TrainAction.STOP else TrainState.MOVING
    aim(train, world.track.nodes, train.granted_exit)
    train.on_target = False
    if (train.node - train.first_target) | (train.last_target - train.node) >= 0:  # between them, in one branch
        train.on_target = world.timetable.distances[train.target_table, train.node] == 0
    if train.end_platform > train.first_platform:
        train.near_platform |= world.timetable.is_platform[train.node]
    return True


@inlined
def arrive(world: World, train: np.record) -> bool:
    """Take a train off the map if it has arrived. One that STOP placed on its own target arrives once it moves."""
    if not (train.on_target and train.state == TrainState.MOVING):
        return False
    world.resources[train.resource].occupant = train.node = train.resource = -1
    train.state, train.arrival, train.action, train.exit = TrainState.DONE, world.tick, TrainAction.DO_NOTHING, 0
    world.arrived += 1
    return True
