"""The compiled side of `VectorSwitchEnv`: steps a run of worlds and gathers what they report."""

from typing import Annotated

import numpy as np

from .compiled import Bundle, Shelf, inlined, kernel, records, table
from .engine.episode import act, start
from .engine.scoring import write_outcome
from .engine.state import OUTCOME, STOP, Episode, Setup
from .rewards import own_reward, team_reward
from .vector_prefetch import STAGES, fetch_ahead

STATUS = records(scenario=np.int64, episodes_done=np.int64, switch=np.int32, train=np.int32, t=np.int32)
"""Where a world stands: its scenario, how many episodes it has finished, and its pending decision."""

REPORT = records(
    reward=np.float64,
    team_reward=np.float64,
    episode=np.int64,
    world=np.int32,
    train=np.int32,
    switch=np.int32,
    next_switch=np.int32,
    t=np.int32,
    tau=np.int32,
    action=np.int8,
    allowed=(np.uint8, 3),  # the mask; numba has no booleans nested in records
    terminal=np.bool_,
    truncated=np.bool_,
    deadlocked=np.bool_,
)


class Fleet(Bundle):
    """What all worlds share, with a row for each world."""

    addresses: Annotated[np.ndarray, table(np.int64)]  # of the episodes; only ever prefetched
    status: Annotated[np.ndarray, table(STATUS)]
    observations: Annotated[np.ndarray, table(np.float32, 2)]
    masks: Annotated[np.ndarray, table(np.bool_, 2)]
    rewards: Annotated[np.ndarray, table(np.float64)]
    terminated: Annotated[np.ndarray, table(np.bool_)]
    truncated: Annotated[np.ndarray, table(np.bool_)]
    outcomes: Annotated[np.ndarray, table(OUTCOME)]
    open_observations: Annotated[np.ndarray, table(np.float32, 3)]  # by world and train
    open_masks: Annotated[np.ndarray, table(np.bool_, 3)]
    playable: Annotated[np.ndarray, table(np.int64)]  # the scenarios that have a choice in them
    # A thread writes its reports from its first world's row times the number of trains.
    reports: Annotated[np.ndarray, table(REPORT)]
    report_observations: Annotated[np.ndarray, table(np.float32, 2)]
    stop_penalty: Annotated[np.ndarray, table(np.float64)]
    counts_arrivals: int
    seed: int


@kernel
def reset_worlds(episodes: Shelf[Episode], setups: Shelf[Setup], fleet: Fleet, chosen: np.ndarray) -> None:
    for number in range(len(episodes)):
        if chosen[number]:
            _begin_next(episodes[number], setups, fleet, number)
            _publish(episodes[number], fleet, number)


@kernel
def first_masked(fleet: Fleet, actions: np.ndarray) -> int:
    for number in range(len(actions)):
        if not (0 <= actions[number] <= STOP and fleet.masks[number, actions[number]]):
            return number
    return -1


@kernel
def step_worlds(
    episodes: Shelf[Episode], setups: Shelf[Setup], fleet: Fleet, actions: np.ndarray, first: int, end: int
) -> int:
    """Step the worlds from `first` up to `end`. Returns the row after the last report written."""
    row = first * fleet.open_masks.shape[1]
    for number in range(first, end):
        if number + STAGES < end:
            fetch_ahead(episodes, fleet.addresses, fleet.open_observations, number)
        episode = episodes[number]
        world = episode.world
        _copy(episode.observation, fleet.open_observations[number, world.train])
        _copy(episode.mask, fleet.open_masks[number, world.train])
        act(episode, actions[number])
        fleet.rewards[number] = 0
        for index in range(episode.closed_count):
            _report(fleet, number, episode.closed_transitions[index], row)
            row += 1
        fleet.terminated[number] = world.arrived == world.train_count
        fleet.truncated[number] = episode.over and world.arrived < world.train_count
        if episode.over:
            write_outcome(episode, fleet.outcomes, number)
            _begin_next(episode, setups, fleet, number)
        _publish(episode, fleet, number)
    return row


@inlined
def _copy(source: np.ndarray, destination: np.ndarray) -> None:
    for index in range(len(source)):
        destination[index] = source[index]


@kernel
def _begin_next(episode: Episode, setups: Shelf[Setup], fleet: Fleet, number: int) -> None:
    status = fleet.status[number]
    status.episodes_done += 1
    turn = status.episodes_done * len(fleet.status) + number
    status.scenario = fleet.playable[turn % len(fleet.playable)]
    start(episode, setups[status.scenario], fleet.seed ^ turn)


@inlined
def _publish(episode: Episode, fleet: Fleet, number: int) -> None:
    status, world = fleet.status[number], episode.world
    status.switch, status.train, status.t = world.switch, world.train, world.tick
    _copy(episode.observation, fleet.observations[number])
    _copy(episode.mask, fleet.masks[number])


@inlined
def _report(fleet: Fleet, number: int, closed: np.record, row: int) -> None:
    report = fleet.reports[row]
    report.reward = own_reward(closed, fleet.counts_arrivals, fleet.stop_penalty[0])
    report.team_reward = team_reward(closed, fleet.counts_arrivals)
    report.episode, report.world, report.train = fleet.status[number].episodes_done, number, closed.train
    report.switch, report.next_switch = closed.switch, closed.next_switch
    report.t, report.tau, report.action = closed.tick, closed.tau, closed.action
    report.terminal, report.truncated, report.deadlocked = closed.terminal, closed.truncated, closed.deadlocked
    _copy(fleet.open_masks[number, closed.train], report.allowed)
    _copy(fleet.open_observations[number, closed.train], fleet.report_observations[row])
    fleet.rewards[number] += report.reward
