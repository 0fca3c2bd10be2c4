"""Which trains a tick must look at. The others sleep until their departure or a breakdown, or for good."""

import numpy as np

from ..compiled import inlined
from .disruptions import break_down, on_waypoint
from .ledger import count_sleeper
from .signalling import deciding_entry
from .state import Episode, TrainState
from .timing import at_cell_end, delay_terms


@inlined
def fall_asleep(episode: Episode, train: np.record) -> None:
    """The caller takes the train off the `awake` list."""
    train.asleep = True
    episode.world.sleeps += 1
    count_sleeper(episode, train, 1)


@inlined
def apply_events(episode: Episode) -> None:
    """Begin this tick's breakdowns, and wake their trains and those that are due to depart."""
    world, events = episode.world, episode.setup.events
    while episode.next_event < len(events) and events[episode.next_event].tick <= world.tick:
        event = events[episode.next_event]
        episode.next_event += 1
        train = world.trains[event.train]
        if train.state == TrainState.DONE:
            continue
        if event.duration > 0:
            break_down(world, train, event.duration)
        if train.asleep:
            _wake(episode, event.train)


@inlined
def _wake(episode: Episode, handle: int) -> None:
    world = episode.world
    train, awake, place = world.trains[handle], world.awake, world.awake_count
    count_sleeper(episode, train, -1)
    episode.sleepers_at_signals -= train.at_signal
    train.asleep = train.at_signal = False
    while place > 0 and awake[place - 1] > handle:
        awake[place] = awake[place - 1]
        place -= 1
    awake[place] = handle
    world.awake_count += 1


@inlined
def rest_stuck_trains(episode: Episode) -> None:
    """Between ticks, put those stuck trains to sleep in which nothing but the delay changes any more."""
    world, kept = episode.world, 0
    for index in range(world.awake_count):
        handle = world.awake[index]
        train = world.trains[handle]
        if train.stuck and _is_at_rest(episode, train):
            train.at_signal = deciding_entry(world, train) >= 0
            episode.sleepers_at_signals += train.at_signal
            fall_asleep(episode, train)
        else:
            world.awake[kept] = handle
            kept += 1
    if kept < world.awake_count:
        world.awake_count, kept = kept, 0
        for index in range(episode.request_count):
            episode.requests[kept] = episode.requests[index]
            kept += not world.trains[episode.requests[index].train].asleep
        episode.request_count = kept


@inlined
def _is_at_rest(episode: Episode, train: np.record) -> bool:
    world = episode.world
    # Only awake trains have their halts counted, and meet departure delays.
    if train.must_run or (episode.setup.delays.odds and train.node >= 0 and on_waypoint(world, train)):
        return False
    stopped = train.state == TrainState.STOPPED and at_cell_end(train) and train.dwell_until < world.tick
    # `count_sleeper` needs a delay that grows on every tick, which a wait at a later stop can put off.
    growing, least = delay_terms(world, train)
    return (stopped or train.state == TrainState.READY_TO_DEPART) and growing + world.tick >= least
