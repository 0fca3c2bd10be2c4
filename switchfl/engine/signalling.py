"""The signalling rules: when a switch decides, which exits are open, and reservations.

A train reserves the line that it is on or routed into. The reservation reaches from the train to
the line's end, so a count of holders and the trains' positions describe it fully.
"""

import numpy as np

from ..compiled import choose, inlined, kernel
from .state import UNREACHABLE, MaskReason, TrainAction, TrainState, World
from .timing import at_cell_end, moves_by_exit, moves_left


@inlined
def deciding_entry(world: World, train: np.record) -> int:
    """The switch node at which this train needs a decision before the next tick, or -1."""
    if train.node >= 0:
        may_leave = at_cell_end(train) and not is_dwelling(world, train)
        return train.next_signal if may_leave else -1
    if not (world.tick >= max(train.earliest_departure, 1) or may_depart(world, train)):
        return -1
    start = world.track.nodes[train.start]
    return start.next_switch if start.switch >= 0 or world.signalled_departures else -1


@inlined
def is_dwelling(world: World, train: np.record) -> bool:
    return train.must_stop | (train.dwell_until > world.tick)


@inlined
def is_broken(world: World, train: np.record) -> bool:
    """Whether a breakdown that has begun lasts into the next tick."""
    return train.broken_until > world.tick


@inlined
def may_depart(world: World, train: np.record) -> bool:
    """Whether Flatland would let this train onto the map on the next tick."""
    if train.state == TrainState.MALFUNCTION_OFF_MAP:
        return not is_broken(world, train) and train.earliest_departure <= world.tick + 1
    return train.state == TrainState.READY_TO_DEPART


@inlined
def is_departure(world: World, train: np.record) -> bool:
    """Whether the train's next decision is about leaving a start that lies short of the switch."""
    return train.node < 0 and world.track.nodes[train.start].switch < 0


@inlined
def drive(world: World, train: np.record, entry: int) -> bool:
    """Set the train's action for the next tick. True means that it is held unless its request is granted."""
    if train.node < 0:
        train.action = TrainAction.DO_NOTHING  # STOP would put a train that was just repaired on the map.
        return entry >= 0 or may_depart(world, train)
    train.action = choose((entry >= 0) | is_dwelling(world, train), TrainAction.STOP.value, train.steer)
    return entry >= 0


@inlined
def depart_if_clear(world: World, handle: int) -> None:
    """An automatic departure."""
    train = world.trains[handle]
    start = world.track.nodes[train.start]
    # Of two trains that leave one cell on one tick, Flatland would pick the first anyway.
    first_in_line = world.resources[start.resource].entering < 0
    if first_in_line and not train.stuck and start.ahead[0] >= 0 and not oncoming_on_line(world, train.start, False):
        _grant(world, handle, 0)


@inlined
def find_closures(world: World, train: np.record, entry: int) -> None:
    """Fill `world.closures` for a train about to enter a switch by `entry`, or to depart towards it."""
    nodes = world.track.nodes
    departing = is_departure(world, train)
    resource = world.resources[nodes[train.start if departing else entry].resource]
    shared = MaskReason.OPEN
    if is_broken(world, train):
        shared = MaskReason.TRAIN_BROKEN
    elif resource.occupant >= 0 or resource.entering >= 0:
        shared = MaskReason.START_TAKEN if departing else MaskReason.SWITCH_TAKEN
    elif departing:
        shared = _line_closure(world, train, train.start, 0)
    for exit in range(2):
        closure = shared
        if exit >= nodes[entry].exits:
            closure = MaskReason.NO_SUCH_EXIT
        elif closure == MaskReason.OPEN:
            if not leads_to_target(world, train, entry, exit):
                closure = MaskReason.TARGET_UNREACHABLE
            elif not departing and moves_left(world, train, entry) > 0:
                closure = _line_closure(world, train, entry, exit)
        world.closures[exit] = closure


@inlined
def leads_to_target(world: World, train: np.record, entry: int, exit: int) -> bool:
    if train.node < 0 and train.start == entry and world.track.nodes[entry].ahead[exit] < 0:
        return False  # Flatland refuses to depart a train that faces an open track end.
    if is_departure(world, train):
        # Where no exit leads on, the target or the next stop lies short of the switch.
        leads_on = moves_by_exit(world, train, entry, exit) < UNREACHABLE
        other_leads_on = moves_by_exit(world, train, entry, 1 - exit) < UNREACHABLE
        return moves_left(world, train, train.start) < UNREACHABLE and (leads_on or not other_leads_on)
    return moves_by_exit(world, train, entry, exit) < UNREACHABLE


@inlined
def _line_closure(world: World, train: np.record, entry: int, exit: int) -> MaskReason:
    if oncoming_behind_exit(world, train, entry, exit, False):
        return MaskReason.ONCOMING_TRAIN
    ahead = world.track.nodes[entry].ahead[exit]
    return MaskReason.BROKEN_TRAIN_AHEAD if broken_on_line(world, ahead) else MaskReason.OPEN


@inlined
def oncoming_behind_exit(world: World, train: np.record, entry: int, exit: int, stuck_only: bool) -> bool:
    """Whether a train comes the other way on the line that this one would take from `entry`."""
    node = world.track.nodes[entry]
    if node.junction:
        return holders(world, node.opposing[exit], stuck_only) > 0
    # At a diamond, a train on the map already holds the line.
    return train.node < 0 and oncoming_on_line(world, entry, stuck_only)


@inlined
def holders(world: World, line: int, stuck_only: bool) -> int:
    reservation = world.reservations[line]
    return reservation.stuck_holders if stuck_only else reservation.holders


@inlined
def oncoming_on_line(world: World, node: int, stuck_only: bool) -> bool:
    """Whether a train comes the other way anywhere from `node` to the end of its line."""
    reverse = world.track.lines[world.track.nodes[node].line].reverse
    return holders(world, reverse, stuck_only) > 0 and oncoming_train(world, node, stuck_only, -1) >= 0


@kernel
def oncoming_train(world: World, node: int, stuck_only: bool, ignored: int) -> int:
    """The nearest train that comes the other way between `node` and the end of its line, or -1."""
    nodes = world.track.nodes
    line = world.track.lines[nodes[node].line]
    for _ in range(line.length):
        here = nodes[node]
        resource = world.resources[here.resource]
        if resource.occupant >= 0 and resource.occupant != ignored:
            other = world.trains[resource.occupant]
            if other.line == line.reverse and (other.node != node or here.dead_end) and other.stuck >= stuck_only:
                return resource.occupant
        if resource.entering >= 0 and not stuck_only:
            other = world.trains[resource.entering]
            if other.granted_line == line.reverse and (other.next_node != node or here.dead_end):
                return resource.entering
        node = here.ahead[0]
        if here.junction or node < 0:
            break
    return -1


@inlined
def broken_on_line(world: World, node: int) -> bool:
    """Whether a broken-down train holds the track between `node` and the end of its line."""
    if world.broken_until <= world.tick or node < 0:
        return False
    line = world.track.nodes[node].line
    return world.reservations[line].broken_until > world.tick and _broken_ahead(world, line, node)


@kernel
def _broken_ahead(world: World, line: int, node: int) -> bool:
    nodes = world.track.nodes
    for _ in range(world.track.lines[line].length):
        if node < 0 or nodes[node].junction:
            break
        occupant = world.resources[nodes[node].resource].occupant
        if occupant >= 0 and world.trains[occupant].line == line and is_broken(world, world.trains[occupant]):
            return True
        node = nodes[node].ahead[0]
    return False


@inlined
def route(world: World, exit: int) -> None:
    """Carry out the pending decision's choice of an open exit. For a departure, either exit means "go"."""
    _grant(world, world.train, 0 if is_departure(world, world.trains[world.train]) else exit)


@inlined
def _grant(world: World, handle: int, exit: int) -> None:
    """Send the train into its next node on the next tick, and reserve the line behind that node's `exit`."""
    train, nodes = world.trains[handle], world.track.nodes
    node = nodes[train.next_node]
    train.action = train.steer if train.node >= 0 else node.steer[exit]
    train.granted, train.granted_exit = True, exit
    world.resources[train.next_resource].entering = handle
    if moves_left(world, train, train.next_node) > 0:
        train.granted_line = nodes[node.ahead[exit]].line
        world.reservations[train.granted_line].holders += 1


@inlined
def settle_grant(world: World, train: np.record, moved: bool) -> None:
    """After a tick: a grant that was used replaces the train's reservation, and one that was not lapses."""
    if moved:
        released = choose(train.granted, train.line, -1)
        train.line = choose(train.granted, train.granted_line, train.line)
        world.resources[train.resource].entering = -1
    elif train.granted:
        released = train.granted_line
        world.resources[train.next_resource].entering = -1
    else:
        return
    world.reservations[max(released, 0)].holders -= released >= 0
    train.granted, train.granted_line, train.granted_exit = False, -1, 0


@inlined
def release_line(world: World, train: np.record) -> None:
    if train.line >= 0:
        world.reservations[train.line].holders -= 1
    train.line = -1
