"""One tick of Flatland 4.3.0: every awake train follows its `action`."""

import numpy as np

from ..compiled import inlined, kernel
from .motion import resolve_conflicts
from .state import Episode, TrainAction, TrainState, World


@kernel
def step_trains(episode: Episode) -> None:
    """Advance the clock and the trains. `episode.movers` then lists those that tried to change cell."""
    world = episode.world
    world.tick += 1
    _apply_events(episode)
    trains, nodes, awake, movers = world.trains, world.track.nodes, world.awake, episode.movers
    tick, count, kept = world.tick, 0, 0
    for index in range(world.awake_count):
        handle = awake[index]
        train = trains[handle]
        if train.asleep:
            continue
        awake[kept] = handle
        kept += 1
        wanted = _run(train, nodes, tick) if train.node >= 0 else _get_ready(train, nodes, tick)
        if wanted >= 0:
            train.wanted_node = wanted
            if wanted != train.node:
                train.wanted_resource = nodes[wanted].resource
            movers[count] = handle
            count += 1
    world.awake_count, episode.mover_count = kept, count
    resolve_conflicts(trains, world.resources, movers, count)
    for index in range(count):
        _move(world, movers[index])


@inlined
def _apply_events(episode: Episode) -> None:
    world, events = episode.world, episode.setup.events
    while episode.next_event < len(events) and events[episode.next_event].tick <= world.tick:
        event = events[episode.next_event]
        episode.next_event += 1
        train = world.trains[event.train]
        if train.state == TrainState.DONE:
            continue
        if event.duration > 0:
            train.broken_until = world.tick + event.duration - 1
            world.broken_until = max(world.broken_until, train.broken_until)
            if train.line >= 0:
                reservation = world.reservations[train.line]
                reservation.broken_until = max(reservation.broken_until, train.broken_until)
        if train.asleep:
            episode.sleepers_at_signals -= train.at_signal
            train.at_signal = False
            _wake(world, event.train)


@kernel
def _wake(world: World, handle: int) -> None:
    world.trains[handle].asleep = False
    awake, place = world.awake, world.awake_count
    while place > 0 and awake[place - 1] > handle:
        place -= 1
    # A train that has only just fallen asleep is still listed.
    if place == 0 or awake[place - 1] != handle:
        for index in range(world.awake_count, place, -1):
            awake[index] = awake[index - 1]
        awake[place] = handle
        world.awake_count += 1


@kernel
def _is_move(action: int) -> bool:
    return TrainAction.LEFT <= action <= TrainAction.RIGHT


@inlined
def _run(train: np.record, nodes: np.ndarray, tick: int) -> int:
    """Set the state that a train on the map has if it cannot change cell; return the node it wants."""
    if train.broken_until >= tick:
        train.state = TrainState.MALFUNCTION
        return -1
    ahead = nodes[train.node].move[train.action]
    rolls_on = train.state == TrainState.MOVING and train.action == TrainAction.DO_NOTHING
    train.state = TrainState.STOPPED
    if ahead < 0 or not (rolls_on or _is_move(train.action)):
        return -1
    if train.progress + train.speed >= train.cell_length:
        return ahead
    train.progress += train.speed
    train.state = TrainState.MOVING
    # A train that STOP placed on its own target arrives once it moves.
    return train.node if train.on_target else -1


@inlined
def _get_ready(train: np.record, nodes: np.ndarray, tick: int) -> int:
    """Set the state that a train off the map has if it stays off; return its start if it wants to enter."""
    broken, due = train.broken_until >= tick, train.earliest_departure <= tick
    # Flatland's oddities: a ready train claims its start even on the tick it breaks down, and one
    # that was just repaired skips READY_TO_DEPART and is put on the map by STOP too.
    if train.state == TrainState.READY_TO_DEPART:
        enters = _is_move(train.action)
    else:
        repaired = train.state == TrainState.MALFUNCTION_OFF_MAP and not broken
        enters = repaired and due and train.action != TrainAction.DO_NOTHING
    if broken:
        train.state = TrainState.MALFUNCTION_OFF_MAP
    elif due:
        train.state = TrainState.READY_TO_DEPART
    else:
        train.state, train.asleep = TrainState.WAITING, True
    return train.start if enters and nodes[train.start].move[train.action] >= 0 else -1


@inlined
def _move(world: World, handle: int) -> None:
    train, resources = world.trains[handle], world.resources
    if train.wanted_resource >= 0 and train.broken_until < world.tick:
        if train.node >= 0:
            train.progress += train.speed - train.cell_length
            if resources[train.resource].occupant == handle:
                resources[train.resource].occupant = -1
        train.node, train.resource, train.last_moved = train.wanted_node, train.wanted_resource, world.tick
        resources[train.resource].occupant = handle
        train.state = TrainState.STOPPED if train.action == TrainAction.STOP else TrainState.MOVING
        train.on_target = world.timetable.distances[train.target_table, train.node] == 0
    train.wanted_resource = -1
    if train.on_target and train.state == TrainState.MOVING:
        resources[train.resource].occupant = train.node = train.resource = -1
        train.state, train.arrival, train.asleep = TrainState.DONE, world.tick, True
        train.action = TrainAction.DO_NOTHING
        world.arrived += 1
