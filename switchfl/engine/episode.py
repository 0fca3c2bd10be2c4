"""Runs an episode from one decision to the next. Every interface is a view of these kernels."""

from ..compiled import call, inlined, kernel
from .deadlock import mark_stuck_trains
from .ledger import close_transition, note_delay, open_transition
from .signalling import deciding_entry, drive, find_closures, hold, route, settle_reservations
from .state import STOP, Closure, Episode, Setup, TrainState
from .stops import note_platforms
from .trains import step_trains

_TICKS_BETWEEN_DEADLOCK_CHECKS = 16


@kernel
def load(episode: Episode, setup: Setup, seed: int) -> None:
    """Put the episode at tick 0 of a scenario."""
    world = episode.world
    episode.setup, world.track, world.timetable = setup, setup.track, setup.timetable
    world.train_count, world.dice.state = len(setup.trains), seed
    world.episode += 1
    world.tick = world.arrived = world.broken_until = world.awake_count = 0
    world.train = world.switch = world.entry = episode.team_delay_tick = -1
    episode.over = episode.next_event = episode.cursor = episode.granted_count = episode.closed_count = 0
    episode.sleepers_at_signals = episode.decisions = episode.choices = episode.unforced_stops = 0
    for handle in range(world.train_count):
        world.trains[handle] = setup.trains[handle]
        world.trains[handle].asleep = True
    for handle in range(min(world.train_count, len(episode.open_transitions))):
        episode.open_transitions[handle].train = -1
        note_delay(episode, handle)
    for number in range(len(setup.timetable.platforms)):
        episode.platforms[number] = setup.timetable.platforms[number]
    for number in range(world.track.resource_count):
        resource = world.resources[number]
        resource.occupant = resource.entering = resource.claimant = -1
    for line in range(len(world.track.lines)):
        reservation = world.reservations[line]
        reservation.holders = reservation.stuck_holders = reservation.broken_until = 0


@kernel
def start(episode: Episode, setup: Setup, seed: int) -> None:
    """Begin a scenario and run to its first decision."""
    load(episode, setup, seed)
    advance(episode)


@kernel
def act(episode: Episode, action: int) -> bool:
    """Answer the pending decision and run to the next. An action that is not allowed changes nothing."""
    if episode.over or not (0 <= action <= STOP and episode.mask[action]):
        return False
    world = episode.world
    episode.closed_count = 0
    if len(episode.open_transitions):
        open_transition(episode, action)
    if episode.mask[0] or episode.mask[1]:
        if episode.choices < len(episode.choice_log):
            episode.choice_log[episode.choices] = action
        episode.choices += 1
        episode.unforced_stops += action == STOP
    if action != STOP:
        route(episode, world.train, world.entry, action)
    advance(episode)
    return True


@kernel
def advance(episode: Episode) -> None:
    world = episode.world
    while not find_decision(episode):
        finish_tick(episode)
        if episode.over:
            return
    if len(episode.open_transitions):
        close_transition(episode, world.train, world.switch)
    if episode.observer.code_address:
        call(episode.observer, world, episode.observation)


@inlined
def find_decision(episode: Episode) -> bool:
    """Signal the remaining trains for the next tick, up to one whose decision goes to the router."""
    world = episode.world
    trains, closures = world.trains, world.closures
    for index in range(episode.cursor, world.awake_count):
        handle = world.awake[index]
        train = trains[handle]
        if train.asleep:
            continue
        entry = deciding_entry(world, train)
        if entry < 0:
            drive(episode, handle)
            continue
        episode.decisions += 1
        hold(train)
        find_closures(world, train, entry)
        if closures[0] == Closure.OPEN or closures[1] == Closure.OPEN or episode.every_decision:
            episode.mask[0], episode.mask[1] = closures[0] == Closure.OPEN, closures[1] == Closure.OPEN
            world.train, world.entry, world.switch = handle, entry, world.track.nodes[entry].switch
            episode.cursor = index + 1
            return True
    return False


@kernel
def finish_tick(episode: Episode) -> None:
    """Move the trains by the actions chosen for them, and do the books."""
    world = episode.world
    if len(episode.action_log):
        for handle in range(world.train_count):
            episode.action_log[world.tick, handle] = world.trains[handle].action
    episode.decisions += episode.sleepers_at_signals
    episode.cursor, arrived = 0, world.arrived
    step_trains(episode)
    settle_reservations(episode)
    if len(world.timetable.platforms):
        note_platforms(episode)
    if len(episode.open_transitions):
        for index in range(world.awake_count):
            note_delay(episode, world.awake[index])
    if world.arrived > arrived:
        for index in range(episode.mover_count):
            if world.trains[episode.movers[index]].state == TrainState.DONE:
                close_transition(episode, episode.movers[index], -1)
    if world.arrived == world.train_count or world.tick == world.timetable.horizon:
        _end(episode)
    elif world.tick % _TICKS_BETWEEN_DEADLOCK_CHECKS == 0:
        mark_stuck_trains(episode)
        if not episode.every_decision:
            _rest_stuck_trains(episode)


@kernel
def _rest_stuck_trains(episode: Episode) -> None:
    """Stop looking at trains whose state is final, and skip to the horizon if that is all of them."""
    world, busy = episode.world, 0
    for index in range(world.awake_count):
        train = world.trains[world.awake[index]]
        if train.asleep:
            continue
        at_cell_end = train.progress + train.speed >= train.cell_length
        stopped = train.state == TrainState.STOPPED and at_cell_end and train.dwell_until < world.tick
        if train.stuck and (stopped or train.state == TrainState.READY_TO_DEPART):
            train.asleep, train.at_signal = True, deciding_entry(world, train) >= 0
            episode.sleepers_at_signals += train.at_signal
            if train.at_signal or train.node < 0:
                hold(train)
        else:
            busy += 1
    if busy == 0 and world.tick >= episode.setup.last_departure and len(episode.action_log) == 0:
        episode.decisions += episode.sleepers_at_signals * (world.timetable.horizon - world.tick)
        world.tick = world.timetable.horizon
        _end(episode)


@kernel
def _end(episode: Episode) -> None:
    world = episode.world
    mark_stuck_trains(episode)
    episode.over = True
    episode.mask[0] = episode.mask[1] = False
    world.train = world.switch = world.entry = -1
    for handle in range(world.train_count):
        close_transition(episode, handle, -1)
