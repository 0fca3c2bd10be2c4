"""The compiled side of `VectorSwitchEnv`: steps a run of worlds and gathers what they report."""

from typing import Annotated

import numpy as np

from ..compiled import Bundle, BundleList, copy_into, inlined, kernel, records, table
from ..engine.episode import answer, present, run_to_decision, start
from ..engine.scoring import write_outcome
from ..engine.state import OUTCOME, STOP, Episode, Setup
from ..rewards import own_reward, team_reward
from .prefetch import REACH, fetch_ahead, fetch_for_report

NO_ACTION = -1  # the engine refuses it, so its world stays as it is
_OBSERVING_LAG, _REPORTING_LAG = 2, 3  # in worlds, behind the one that moves
WORLDS_UNDER_WAY = _REPORTING_LAG + 1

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
    ticks_on_map=np.int32,
    ticks_in_cell=np.int32,
    lateness=np.int32,
    action=np.int8,
    open_exits=np.int8,
    terminal=np.bool_,
    truncated=np.bool_,
    stranded=np.bool_,
    deadlocked=np.bool_,
)


class Fleet(Bundle):
    """What all worlds share, with a row for each world."""

    scenario: Annotated[np.ndarray, table(np.int64)]
    episodes_done: Annotated[np.ndarray, table(np.int64)]
    switch: Annotated[np.ndarray, table(np.int32)]  # these four are of the pending decision
    train: Annotated[np.ndarray, table(np.int32)]
    t: Annotated[np.ndarray, table(np.int32)]
    masks: Annotated[np.ndarray, table(np.bool_, 2)]
    rewards: Annotated[np.ndarray, table(np.float64)]
    terminated: Annotated[np.ndarray, table(np.bool_)]
    truncated: Annotated[np.ndarray, table(np.bool_)]
    outcomes: Annotated[np.ndarray, table(OUTCOME)]
    open_observations: Annotated[np.ndarray, table(np.float32, 3)]  # by world and train: at its latest decision
    playable: Annotated[np.ndarray, table(np.int64)]  # the scenarios that have a choice in them
    stop_penalty: Annotated[np.ndarray, table(np.float64)]
    counts_arrivals: int
    fetches_ahead: int
    seed: int


@kernel
def reset_worlds(episodes: BundleList[Episode], setups: BundleList[Setup], fleet: Fleet, chosen: np.ndarray) -> None:
    for number in range(len(episodes)):
        if chosen[number]:
            _begin_next(episodes[number], setups, fleet, number)
            _publish(episodes[number], fleet, number)


@inlined
def first_masked(fleet: Fleet, actions: np.ndarray) -> int:
    for number in range(len(actions)):
        if not (0 <= actions[number] <= STOP and fleet.masks[number, actions[number]]):
            return number
    return -1


@inlined
def step_worlds(
    episodes: BundleList[Episode],
    setups: BundleList[Setup],
    fleet: Fleet,
    actions: np.ndarray,
    observations: np.ndarray,
    reports: np.ndarray,
    report_observations: np.ndarray,
    first: int,
    end: int,
) -> tuple[int, int]:
    """Step the worlds from `first` up to `end`, or until their reports might not fit.

    Returns the first world that it did not step, and the number of reports. A world is moved, observed and reported
    in turn with the worlds around it, so that what each part needs has time to reach the cache.
    """
    row, lead = 0, first
    while lead < end + _REPORTING_LAG:
        if row + WORLDS_UNDER_WAY * fleet.open_observations.shape[1] > len(reports):
            end = min(lead, end)
        if lead < end:
            _move(episodes, fleet, lead, end, actions[lead])
        number = lead - _OBSERVING_LAG
        if first <= number < end and actions[number] != NO_ACTION and not episodes[number].over:
            present(episodes[number])
        number = lead - _REPORTING_LAG
        if first <= number:
            episode = episodes[number]
            closed = episode.closed_count * (actions[number] != NO_ACTION)
            _report(episode, fleet, number, row, closed, reports, report_observations)
            _begin_next_if_over(episode, setups, fleet, number)
            _publish(episode, fleet, number)
            copy_into(observations[number], episode.observation)
            row += closed
        lead += 1
    return end, row


@inlined
def _move(episodes: BundleList[Episode], fleet: Fleet, number: int, end: int, action: int) -> None:
    episode = episodes[number]
    if fleet.fetches_ahead and number + REACH < end:
        fetch_ahead(episodes, number)
    if answer(episode, action):
        run_to_decision(episode)
    if fleet.fetches_ahead:
        fetch_for_report(episode, fleet.open_observations[number])


@inlined
def _report(
    episode: Episode, fleet: Fleet, number: int, row: int, count: int, reports: np.ndarray, observations: np.ndarray
) -> None:
    """Write `count` closed transitions from `row` on, and the world's reward."""
    reward = 0.0
    for index in range(count):
        closed, report = episode.closed_transitions[index], reports[row + index]
        write_report(closed, fleet.counts_arrivals, fleet.stop_penalty[0], report)
        report.episode, report.world = fleet.episodes_done[number], number
        copy_into(observations[row + index], fleet.open_observations[number, closed.train])
        reward += report.reward
    fleet.rewards[number] = reward


@inlined
def _begin_next_if_over(episode: Episode, setups: BundleList[Setup], fleet: Fleet, number: int) -> None:
    world = episode.world
    fleet.terminated[number] = fleet.truncated[number] = False
    if episode.over:
        fleet.terminated[number] = world.arrived == world.train_count
        fleet.truncated[number] = world.arrived < world.train_count
        write_outcome(episode, fleet.outcomes, number)
        _begin_next(episode, setups, fleet, number)


@kernel
def _begin_next(episode: Episode, setups: BundleList[Setup], fleet: Fleet, number: int) -> None:
    fleet.episodes_done[number] += 1
    turn = fleet.episodes_done[number] * len(fleet.scenario) + number
    fleet.scenario[number] = fleet.playable[turn % len(fleet.playable)]
    start(episode, setups[fleet.scenario[number]], fleet.seed ^ turn)


@inlined
def _publish(episode: Episode, fleet: Fleet, number: int) -> None:
    world = episode.world
    fleet.switch[number], fleet.train[number], fleet.t[number] = world.switch, world.train, world.tick
    fleet.masks[number, 0], fleet.masks[number, 1], fleet.masks[number, STOP] = episode.mask[0], episode.mask[1], True
    copy_into(fleet.open_observations[number, world.train], episode.observation)


@inlined
def write_report(closed: np.record, counts_arrivals: int, stop_penalty: float, report: np.record) -> None:
    """Fill all but `episode` and `world`."""
    report.reward = own_reward(closed, counts_arrivals, stop_penalty)
    report.team_reward = team_reward(closed, counts_arrivals)
    report.train, report.switch, report.next_switch = closed.train, closed.switch, closed.next_switch
    report.t, report.tau, report.action, report.open_exits = closed.tick, closed.tau, closed.action, closed.open_exits
    report.terminal, report.truncated, report.deadlocked = closed.terminal, closed.truncated, closed.deadlocked
    report.ticks_on_map, report.stranded = closed.ticks_on_map, closed.stranded
    report.ticks_in_cell, report.lateness = closed.ticks_in_cell, max(closed.delay_after, 0) * closed.terminal
