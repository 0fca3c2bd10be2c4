"""One train's part in a tick of Flatland 4.3.0: it follows its `action`."""

import numpy as np

from ..compiled import choose, inlined
from .state import TrainAction, TrainState, World
from .timing import at_cell_end


@inlined
def wish(train: np.record, nodes: np.ndarray, tick: int, may_be_slow: bool) -> bool:
    """Set the state that a train has if it cannot change cell. True means that it has a `wanted_resource`.

    Unless it `may_be_slow`, the train is known to cross a cell in one tick.
    """
    wants = _run(train, tick, may_be_slow) if train.node >= 0 else _get_ready(train, nodes, tick)
    train.wanted_resource = choose(wants, train.next_resource, -1)
    return wants


@inlined
def aim(train: np.record, nodes: np.ndarray, exit: int) -> None:
    """Point a train on the map at an exit of its cell."""
    node = nodes[train.node]
    ahead = node.ahead[exit]
    train.next_node, train.next_resource, train.next_signal = (
        ahead,
        node.resource_ahead[exit],
        ahead | node.plain_ahead[exit],
    )
    train.exit, train.steer = exit, node.steer[exit]


@inlined
def is_move(action: int) -> bool:
    return (action >= TrainAction.LEFT) & (action <= TrainAction.RIGHT)


@inlined
def _run(train: np.record, tick: int, may_be_slow: bool) -> bool:
    if train.broken_until >= tick:
        train.state = TrainState.MALFUNCTION
        return False
    if (train.action == TrainAction.DO_NOTHING and train.state != TrainState.MOVING) or train.next_node < 0:
        train.state = TrainState.STOPPED
        return False
    rolls, train.state = train.action != TrainAction.STOP, TrainState.STOPPED
    if not may_be_slow:
        return rolls
    creeps = rolls > at_cell_end(train)
    train.progress += choose(creeps, train.speed, 0)
    train.state = choose(creeps, TrainState.MOVING.value, TrainState.STOPPED.value)
    return rolls > creeps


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
    tick, node, exit = world.tick, train.next_node, train.granted_exit
    if train.node >= 0:
        train.progress += train.speed - train.cell_length
        left = resources[train.resource]
        left.occupant = choose(left.occupant == handle, -1, left.occupant)
        train.state = TrainState.MOVING
    elif train.broken_until >= tick:  # it claimed its start all the same
        return False
    else:
        train.state = TrainState.STOPPED if train.action == TrainAction.STOP else TrainState.MOVING
    resources[wanted].occupant = handle
    train.node, train.resource, train.last_moved, train.on_target = node, wanted, tick, False
    aim(train, world.track.nodes, exit)
    if (node - train.first_target) | (train.last_target - node) >= 0:  # between them, in one branch
        train.on_target = world.timetable.distances[train.target_table, node] == 0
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
