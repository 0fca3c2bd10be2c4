"""The signalling rules: when a switch decides, which exits are open, and reservations.

A train reserves the line that it is on or routed into. The reservation reaches from the train to
the line's end, so a count of holders and the trains' positions describe it fully.
"""

import numpy as np

from ..compiled import inlined, kernel
from .state import UNREACHABLE, Closure, Episode, TrainAction, TrainState, World
from .timing import moves_by_exit, moves_left


@inlined
def deciding_entry(world: World, train: np.record) -> int:
    """The switch node at which this train needs a decision before the next tick, or -1."""
    nodes = world.track.nodes
    if train.node >= 0:
        ahead = nodes[train.node].ahead[train.exit]
        at_signal = train.progress + train.speed >= train.cell_length and nodes[ahead].switch >= 0
        return ahead if at_signal and not is_dwelling(world, train) else -1
    if not (world.tick >= max(train.earliest_departure, 1) or may_depart(world, train)):
        return -1
    start = nodes[train.start]
    return start.next_switch if start.switch >= 0 or world.signalled_departures else -1


@kernel
def is_dwelling(world: World, train: np.record) -> bool:
    return train.must_stop or train.dwell_until > world.tick


@kernel
def is_broken(world: World, train: np.record) -> bool:
    """Whether a breakdown that has begun lasts into the next tick."""
    return train.broken_until > world.tick


@kernel
def may_depart(world: World, train: np.record) -> bool:
    """Whether Flatland would let this train onto the map on the next tick."""
    if train.state == TrainState.MALFUNCTION_OFF_MAP:
        return not is_broken(world, train) and train.earliest_departure <= world.tick + 1
    return train.state == TrainState.READY_TO_DEPART


@kernel
def is_departure(world: World, train: np.record) -> bool:
    """Whether the train's next decision is about leaving a start that lies short of the switch."""
    return train.node < 0 and world.track.nodes[train.start].switch < 0


@inlined
def drive(episode: Episode, handle: int) -> None:
    """Choose the action of a train that needs no decision."""
    world = episode.world
    train = world.trains[handle]
    if train.node >= 0:
        steer = world.track.nodes[train.node].steer[train.exit]
        train.action = TrainAction.STOP.value if is_dwelling(world, train) else steer
        return
    hold(train)
    if may_depart(world, train) and not train.stuck:
        start = world.track.nodes[train.start]
        # Of two trains that leave one cell on one tick, Flatland would pick the first anyway.
        first_in_line = world.resources[start.resource].entering < 0
        if first_in_line and start.ahead[0] >= 0 and not oncoming_on_line(world, train.start, False):
            grant(episode, handle, train.start, 0)


@kernel
def hold(train: np.record) -> None:
    # STOP would put a train that was just repaired on the map.
    train.action = TrainAction.STOP if train.node >= 0 else TrainAction.DO_NOTHING


@inlined
def find_closures(world: World, train: np.record, entry: int) -> None:
    """Fill `world.closures` for a train about to enter a switch by `entry`, or to depart towards it."""
    nodes = world.track.nodes
    departing = is_departure(world, train)
    resource = world.resources[nodes[train.start if departing else entry].resource]
    shared = Closure.OPEN
    if is_broken(world, train):
        shared = Closure.TRAIN_BROKEN
    elif resource.occupant >= 0 or resource.entering >= 0:
        shared = Closure.START_TAKEN if departing else Closure.SWITCH_TAKEN
    elif departing:
        shared = _line_closure(world, train, train.start, 0)
    for exit in range(2):
        closure = shared
        if exit >= nodes[entry].exits:
            closure = Closure.NO_SUCH_EXIT
        elif closure == Closure.OPEN:
            if not leads_to_target(world, train, entry, exit):
                closure = Closure.TARGET_UNREACHABLE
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
def _line_closure(world: World, train: np.record, entry: int, exit: int) -> Closure:
    if oncoming_behind_exit(world, train, entry, exit, False):
        return Closure.ONCOMING_TRAIN
    ahead = world.track.nodes[entry].ahead[exit]
    return Closure.BROKEN_TRAIN_AHEAD if broken_on_line(world, ahead) else Closure.OPEN


@inlined
def oncoming_behind_exit(world: World, train: np.record, entry: int, exit: int, stuck_only: bool) -> bool:
    """Whether a train comes the other way on the line that this one would take from `entry`."""
    node = world.track.nodes[entry]
    if node.junction:
        return oncoming_holders(world, world.track.nodes[node.ahead[exit]].line, stuck_only) > 0
    # At a diamond, a train on the map already holds the line.
    return train.node < 0 and oncoming_on_line(world, entry, stuck_only)


@kernel
def oncoming_holders(world: World, line: int, stuck_only: bool) -> int:
    reservation = world.reservations[world.track.lines[line].reverse]
    return reservation.stuck_holders if stuck_only else reservation.holders


@inlined
def oncoming_on_line(world: World, node: int, stuck_only: bool) -> bool:
    """Whether a train comes the other way anywhere from `node` to the end of its line."""
    line = world.track.nodes[node].line
    return oncoming_holders(world, line, stuck_only) > 0 and oncoming_train(world, node, stuck_only, -1) >= 0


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
            if other.granted_line == line.reverse and (other.wanted_node != node or here.dead_end):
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
def route(episode: Episode, handle: int, entry: int, exit: int) -> None:
    """Carry out a switch's choice of an open exit. For a departure, either exit means "go"."""
    train = episode.world.trains[handle]
    if is_departure(episode.world, train):
        grant(episode, handle, train.start, 0)
    else:
        grant(episode, handle, entry, exit)


@inlined
def grant(episode: Episode, handle: int, entry: int, exit: int) -> None:
    """Send the train into `entry` on the next tick, and reserve the line behind `exit`."""
    world = episode.world
    train, nodes = world.trains[handle], world.track.nodes
    train.action = nodes[train.node].steer[train.exit] if train.node >= 0 else nodes[entry].steer[exit]
    train.wanted_node, train.granted_exit = entry, exit
    world.resources[nodes[entry].resource].entering = handle
    if moves_left(world, train, entry) > 0:
        train.granted_line = nodes[nodes[entry].ahead[exit]].line
        world.reservations[train.granted_line].holders += 1
    episode.granted[episode.granted_count] = handle
    episode.granted_count += 1


@inlined
def settle_reservations(episode: Episode) -> None:
    """After a tick: grants that were used replace old reservations, the rest lapse, and arrivals release."""
    world = episode.world
    trains, reservations = world.trains, world.reservations
    for index in range(episode.mover_count):
        train = trains[episode.movers[index]]
        if train.last_moved == world.tick:
            train.exit = 0
        if train.state == TrainState.DONE and train.line >= 0:
            reservations[train.line].holders -= 1
            train.line = -1
    for index in range(episode.granted_count):
        train = trains[episode.granted[index]]
        world.resources[world.track.nodes[train.wanted_node].resource].entering = -1
        released = train.granted_line
        if train.last_moved == world.tick and train.node >= 0:
            released, train.line, train.exit = train.line, train.granted_line, train.granted_exit
        if released >= 0:
            reservations[released].holders -= 1
        train.granted_line = -1
    episode.granted_count = 0
