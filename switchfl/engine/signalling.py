"""The signalling rules: when a switch decides, which exits are open, and reservations.

A train reserves the line that it is on or routed into. The reservation reaches from the train to
the line's end, so a count of holders and the trains' positions describe it fully.
"""

import numpy as np

from ..compiled import choose, inlined, kernel
from .state import STOP, UNREACHABLE, MaskReason, TrainAction, TrainState, World
from .timing import at_cell_end, moves_by_exit, moves_left


@inlined
def deciding_entry(world: World, train: np.record) -> int:
    """The switch node at which this train needs a decision before the next tick, or -1."""
    if train.node >= 0:
        return -1 if is_dwelling(world, train) else choose(at_cell_end(train), train.next_signal, -1)
    if not (world.tick >= max(train.earliest_departure, 1) or may_depart(world, train)):
        return -1
    start = world.track.nodes[train.start]
    return start.next_switch if start.switch >= 0 or world.signalled_departures else -1


@inlined
def is_dwelling(world: World, train: np.record) -> bool:
    return train.must_stop or train.dwell_until > world.tick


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
    halt = TrainAction.STOP.value
    train.action = halt if is_dwelling(world, train) else choose(entry >= 0, halt, train.steer)
    return entry >= 0


@inlined
def depart_if_clear(world: World, handle: int) -> None:
    """An automatic departure."""
    train = world.trains[handle]
    start = world.track.nodes[train.start]
    # Of two trains that leave one cell on one tick, Flatland would pick the first anyway.
    first_in_line = world.resources[start.resource].entering < 0
    if first_in_line and not train.stuck and start.ahead[0] >= 0 and not oncoming_on_line(world, train.start, False):
        _grant(world, handle, 0, True)


@inlined
def find_closures(world: World, train: np.record, entry: int) -> None:
    """Fill `world.closures` for a train about to enter a switch by `entry`, or to depart towards it."""
    # Both branches do the same, but the compiler makes far shorter code where it knows that the case is a plain one.
    if _is_plain(world, train, entry):
        _find_closures(world, train, entry)
    else:
        _find_any_closures(world, train, entry)


@inlined
def _is_plain(world: World, train: np.record, entry: int) -> bool:
    runs_through = train.node >= 0 and train.stop < 0 and world.track.nodes[entry].junction
    return runs_through and moves_left(world, train, entry) > 0 and world.broken_until <= world.tick


@kernel
def _find_any_closures(world: World, train: np.record, entry: int) -> None:
    _find_closures(world, train, entry)


@inlined
def _find_closures(world: World, train: np.record, entry: int) -> None:
    nodes = world.track.nodes
    departing = is_departure(world, train)
    resource = world.resources[nodes[train.start if departing else entry].resource]
    shared = MaskReason.OPEN.value
    if is_broken(world, train):
        shared = MaskReason.TRAIN_BROKEN.value
    elif (resource.occupant & resource.entering) >= 0:  # either of them, in one branch
        shared = MaskReason.START_TAKEN.value if departing else MaskReason.SWITCH_TAKEN.value
    elif departing:
        shared = _line_closure(world, train, train.start, 0)
    first = second = shared
    if shared == MaskReason.OPEN:
        first, second = _exit_closure(world, train, entry, 0), _exit_closure(world, train, entry, 1)
    world.closures[0], world.closures[1] = first, choose(nodes[entry].exits > 1, second, MaskReason.NO_SUCH_EXIT.value)


@inlined
def _exit_closure(world: World, train: np.record, entry: int, exit: int) -> int:
    """Also asked of an exit that does not exist, as that is quicker than to guess whether it does."""
    closure = MaskReason.OPEN.value
    if not is_departure(world, train) and moves_left(world, train, entry) > 0:
        closure = _line_closure(world, train, entry, exit)
    return choose(leads_to_target(world, train, entry, exit), closure, MaskReason.TARGET_UNREACHABLE.value)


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
def _line_closure(world: World, train: np.record, entry: int, exit: int) -> int:
    broken = broken_on_line(world, world.track.nodes[entry].ahead[exit])
    closure = MaskReason.BROKEN_TRAIN_AHEAD.value if broken else MaskReason.OPEN.value
    return choose(oncoming_behind_exit(world, train, entry, exit, False), MaskReason.ONCOMING_TRAIN.value, closure)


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
    if world.broken_until <= world.tick:
        return False
    line = world.track.nodes[max(node, 0)].line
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
def route(world: World, action: int) -> None:
    """Carry out the pending decision's choice of an open exit, or of STOP. For a departure, either exit means "go"."""
    exit = 0 if is_departure(world, world.trains[world.train]) else action & 1
    _grant(world, world.train, exit, action != STOP)


@inlined
def _grant(world: World, handle: int, exit: int, goes: bool) -> None:
    """If the train `goes`, send it into its next node on the next tick, and reserve the line behind that node's `exit`.

    If not, this changes nothing. That is quicker than a branch on a router's action, which is often mispredicted.
    """
    train, nodes = world.trains[handle], world.track.nodes
    node, resource = nodes[train.next_node], world.resources[train.next_resource]
    line, reserves = nodes[max(node.ahead[exit], 0)].line, goes & (moves_left(world, train, train.next_node) > 0)
    train.action = choose(goes, train.steer if train.node >= 0 else node.steer[exit], train.action)
    train.granted, train.granted_exit, train.granted_line = goes, exit, choose(reserves, line, -1)
    resource.entering = choose(goes, handle, resource.entering)
    world.reservations[line].holders += reserves


@inlined
def use_grant(world: World, train: np.record) -> None:
    """For a train that has moved: its grant, if it had one, replaces its reservation."""
    granted, held = train.granted, train.line
    world.reservations[max(held, 0)].holders -= granted & (held >= 0)
    train.line = choose(granted, train.granted_line, held)
    _end_grant(world, train, train.resource)


@inlined
def lapse_grant(world: World, train: np.record) -> None:
    """For a train that has not moved in spite of a grant."""
    if train.granted_line >= 0:
        world.reservations[train.granted_line].holders -= 1
    _end_grant(world, train, train.next_resource)


@inlined
def _end_grant(world: World, train: np.record, resource: int) -> None:
    world.resources[resource].entering = -1
    train.granted, train.granted_line, train.granted_exit = False, -1, 0


@inlined
def release_line(world: World, train: np.record) -> None:
    if train.line >= 0:
        world.reservations[train.line].holders -= 1
    train.line = -1
