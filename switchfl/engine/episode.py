"""Runs an episode from one decision to the next. Every interface is a view of these kernels."""

import numpy as np

from ..compiled import call, choose, inlined, kernel
from .deadlock import mark_stuck_trains
from .halts import stop_blocked_trains
from .ledger import count_sleeper, end_transition, keeps_transitions, sleepers_delay, turn_transition
from .signalling import depart_if_clear, find_closures, route
from .sleep import rest_stuck_trains
from .state import STOP, Episode, MaskReason, Setup
from .tick import step_trains

_TICKS_BETWEEN_DEADLOCK_CHECKS = 16


@kernel
def load(episode: Episode, setup: Setup, seed: int) -> None:
    """Put the episode at tick 0 of a scenario."""
    world = episode.world
    episode.setup, world.track, world.timetable = setup, setup.track, setup.timetable
    world.prepared = setup.prepared
    world.train_count, world.dice.state = len(setup.trains), seed
    world.episode += 1
    world.tick = world.arrived = world.broken_until = world.awake_count = 0
    world.train = world.switch = world.entry = -1
    episode.over = episode.next_event = episode.cursor = episode.request_count = episode.closed_count = 0
    episode.sleepers_at_signals = episode.sleepers_delay = episode.deadlocked_sleepers = 0
    episode.decisions = episode.choices = episode.unforced_stops = episode.quiet_until = 0
    trains = world.trains
    for handle in range(world.train_count):
        trains[handle] = setup.trains[handle]
        if keeps_transitions(episode):
            episode.open_transitions[handle].switch = -1
            count_sleeper(episode, trains[handle], 1)
    for number in range(len(setup.timetable.platforms)):
        episode.platforms[number] = setup.timetable.platforms[number]
    world.resources[: world.track.resource_count].view(np.int16)[:] = -1
    world.reservations[: len(world.track.lines)].view(np.int16)[:] = 0


@kernel
def start(episode: Episode, setup: Setup, seed: int) -> None:
    """Begin a scenario and run to its first decision."""
    load(episode, setup, seed)
    _advance(episode)


@inlined
def act(episode: Episode, action: int) -> bool:
    """Answer the pending decision and run to the next. An action that is not allowed changes nothing."""
    if not answer(episode, action):
        return False
    _advance(episode)
    return True


@inlined
def answer(episode: Episode, action: int) -> bool:
    """Carry out an action for the pending decision, if it is allowed."""
    if episode.over or not (0 <= action <= STOP and episode.mask[action]):
        return False
    episode.closed_count = 0
    if keeps_transitions(episode):
        episode.open_transitions[episode.world.train].action = action
    if episode.mask[0] | episode.mask[1]:
        _count_choice(episode, action)
        train = episode.world.trains[episode.world.train]
        hold = episode.on_map_hold if train.node >= 0 else episode.departure_hold
        train.held_until = choose(action == STOP, episode.world.tick + hold, train.held_until)
        route(episode.world, action)
    return True


@inlined
def _count_choice(episode: Episode, action: int) -> None:
    if episode.choices < len(episode.choice_log):
        episode.choice_log[episode.choices] = action
    episode.choices += 1
    episode.unforced_stops += action == STOP


@inlined
def _advance(episode: Episode) -> None:
    if run_to_decision(episode):
        present(episode)


@inlined
def run_to_decision(episode: Episode) -> bool:
    """Run as many ticks as `find_decision` needs. False means that the episode has ended instead."""
    while not find_decision(episode):
        finish_tick(episode)
        if episode.over:
            return False
    return True


@inlined
def next_decision(episode: Episode) -> bool:
    """`find_decision`, and then `present` if there is one."""
    found = find_decision(episode)
    if found:
        present(episode)
    return found


@inlined
def present(episode: Episode) -> None:
    """Book and observe the decision that was found."""
    if keeps_transitions(episode):
        turn_transition(episode)
    if episode.observer.code_address:
        call(episode.observer, episode.world, episode.observation)


@inlined
def find_decision(episode: Episode) -> bool:
    """Deal with the remaining requests for the next tick, up to one whose decision goes to the router."""
    world = episode.world
    for index in range(episode.cursor, episode.request_count):
        handle, entry = episode.requests[index].train, episode.requests[index].entry
        if entry < 0:
            depart_if_clear(world, handle)
            continue
        episode.decisions += 1
        find_closures(world, world.trains[handle], entry)
        first_open, second_open = world.closures[0] == MaskReason.OPEN, world.closures[1] == MaskReason.OPEN
        if world.trains[handle].held_until > world.tick:
            if first_open | second_open:
                _count_choice(episode, STOP)
        elif first_open | second_open | (episode.every_decision != 0):
            episode.mask[0], episode.mask[1] = first_open, second_open
            world.train, world.entry, world.switch = handle, entry, world.track.nodes[entry].switch
            episode.cursor = index + 1
            return True
    return False


@inlined
def finish_tick(episode: Episode) -> None:
    """Once the decisions are taken, run the next tick."""
    settle_actions(episode)
    run_tick(episode)


@inlined
def settle_actions(episode: Episode) -> None:
    """Once the decisions are taken, make each train's `action` final. The next tick's disruptions play no part."""
    if episode.setup.charges_halts:
        stop_blocked_trains(episode)


@inlined
def run_tick(episode: Episode) -> None:
    """Move the trains by their actions, and do the books."""
    world = episode.world
    if len(episode.action_log):
        for handle in range(world.train_count):
            episode.action_log[world.tick, handle] = world.trains[handle].action
    episode.decisions += episode.sleepers_at_signals
    step_trains(episode)
    if world.arrived == world.train_count or world.tick == world.timetable.horizon:
        _end(episode)
    elif world.tick % _TICKS_BETWEEN_DEADLOCK_CHECKS == 0:
        _look_for_deadlocks(episode)


@kernel
def _look_for_deadlocks(episode: Episode) -> None:
    """Skips to the horizon once no train can ever move again."""
    world = episode.world
    mark_stuck_trains(episode)
    if episode.every_decision:
        return
    rest_stuck_trains(episode)
    if world.awake_count == 0 and world.tick >= episode.setup.last_departure and len(episode.action_log) == 0:
        episode.decisions += episode.sleepers_at_signals * (world.timetable.horizon - world.tick)
        world.tick = world.timetable.horizon
        episode.team_delay = sleepers_delay(episode)
        _end(episode)


@kernel
def _end(episode: Episode) -> None:
    world = episode.world
    mark_stuck_trains(episode)
    episode.over = True
    episode.mask[0] = episode.mask[1] = False
    world.train = world.switch = world.entry = -1
    for handle in range(world.train_count * keeps_transitions(episode)):
        end_transition(episode, handle)
