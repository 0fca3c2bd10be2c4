"""Plays whole episodes with a compiled network, and keeps a row for each choice that it was asked."""

import queue
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, NamedTuple

import numpy as np

from switchfl import Scenario
from switchfl.compiled import Bundle, copy_into, kernel, records, table
from switchfl.engine.episode import act
from switchfl.engine.state import ACTIONS, OUTCOME, Episode
from switchfl.observer import CompiledObserver
from switchfl.observer.world_summary import SUMMARY, summarise_world
from switchfl.rewards import counts_arrivals
from switchfl.simulation import Simulation, as_scenarios, largest
from switchfl.vector_env.info import Transitions
from switchfl.vector_env.kernels import REPORT, write_report

from ..learners.learner import TrainingSet
from ..rewards import Rewards
from ..routers.network import Layers, Network, sample

CHOICE = records(
    onward=np.int32,  # how many rows further on the same train's next choice is; 0 if it has none
    chance=np.float32,  # that the action had
    mask=(np.int8, ACTIONS),
)
_FIRST_ROOM = 4096
_PARTS_A_THREAD = 8  # so that the threads finish together


class Experience(NamedTuple):
    """`seen` is the observation, followed by any `SUMMARY` of the world. `outcomes` has a row for each episode."""

    seen: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    chances: np.ndarray
    rewards: np.ndarray
    taus: np.ndarray
    onward: np.ndarray
    outcomes: np.ndarray


class _Rows(Bundle):
    seen: Annotated[np.ndarray, table(np.float32, 2)]
    choices: Annotated[np.ndarray, table(CHOICE)]
    reports: Annotated[np.ndarray, table(REPORT)]
    latest: Annotated[np.ndarray, table(np.int64)]  # by train: the row of its open transition
    summary: Annotated[np.ndarray, table(np.float32)]
    summary_tick: int
    count: int


class Collector:
    """Each episode has a seed of its own, so the experience is the same for any number of threads."""

    def __init__(
        self, training_set: TrainingSet, observer: CompiledObserver, rewards: Rewards, with_summary: bool = False
    ) -> None:
        rewards.check_observer(observer)
        models = largest(as_scenarios(training_set.scenarios, observer))
        summary_size = with_summary * len(SUMMARY)
        self._rewards, self._threads = rewards, training_set.threads
        self._idle: queue.SimpleQueue[tuple[Simulation, _Rows]] = queue.SimpleQueue()
        for _ in range(training_set.threads):
            simulation = Simulation(
                models, training_set.departures, observer, hold=training_set.hold, keep_transitions=True
            )
            rows = _Rows(
                seen=np.zeros((_FIRST_ROOM, observer.size + summary_size), np.float32),
                choices=np.zeros(_FIRST_ROOM, CHOICE),
                reports=np.zeros(_FIRST_ROOM, REPORT),
                latest=np.zeros(len(simulation.world.trains), np.int64),
                summary=np.zeros(summary_size, np.float32),
            )
            self._idle.put((simulation, rows))

    def collect(self, layers: Layers, scenarios: Sequence[Scenario], rng: np.random.Generator) -> Experience:
        episodes = list(zip(scenarios, rng.integers(2**63, size=len(scenarios)).tolist(), strict=True))
        if self._threads == 1:
            return self._play(layers, episodes)
        size = -(-len(episodes) // (self._threads * _PARTS_A_THREAD))
        parts = [episodes[first : first + size] for first in range(0, len(episodes), size)]
        with ThreadPoolExecutor(self._threads) as pool:
            played = list(pool.map(self._play, [layers] * len(parts), parts))
        return Experience(*map(np.concatenate, zip(*played, strict=True)))

    def _play(self, layers: Layers, episodes: list[tuple[Scenario, int]]) -> Experience:
        """A small episode takes less time than a few NumPy calls, so those are made once for all."""
        simulation, rows = self._idle.get()
        try:
            network, rewards = layers.network(simulation.world.dice), self._rewards
            arrivals, outcomes, ends = counts_arrivals(rewards.kind), np.zeros(len(episodes), OUTCOME), [0]
            rows.count = 0
            for number, (scenario, seed) in enumerate(episodes):
                simulation.reset(scenario, seed)
                rows.summary_tick = -1
                while not _play_on(simulation.episode, network, rows, arrivals, rewards.stop_penalty):
                    rows.seen, rows.choices, rows.reports = map(_doubled, (rows.seen, rows.choices, rows.reports))
                outcomes[number] = simulation.outcome()
                ends.append(rows.count)
            sizes = np.array([(len(scenario.trains), scenario.horizon) for scenario, _ in episodes])
            trains, horizons = sizes.T.repeat(np.diff(ends), axis=1)
            choices, seen = rows.choices[: rows.count], rows.seen[: rows.count].copy()
            closed = Transitions(rows.reports[: rows.count], seen, seen[:0], seen[:0])  # `rewards` reads no next one
            return Experience(
                seen,
                choices["mask"].astype(np.bool_),
                closed.action.astype(np.int64),
                choices["chance"].copy(),
                rewards(closed, trains, horizons).astype(np.float32),
                closed.tau.copy(),
                choices["onward"].copy(),
                outcomes,
            )
        finally:
            self._idle.put((simulation, rows))


def _doubled(rows: np.ndarray) -> np.ndarray:
    return np.concatenate([rows, rows], dtype=rows.dtype)


@kernel
def _play_on(episode: Episode, network: Network, rows: _Rows, arrivals: bool, stop_penalty: float) -> bool:
    """Play to the end of the episode, or return False once the rows are full."""
    world, size = episode.world, len(episode.observation)
    while not episode.over:
        row = rows.count
        if row == len(rows.choices):
            return False
        if len(rows.summary) and rows.summary_tick != world.tick:
            rows.summary_tick = world.tick
            summarise_world(world, rows.summary)
        copy_into(rows.seen[row], episode.observation)
        copy_into(rows.seen[row, size:], rows.summary)
        action, choice = sample(episode.observation, episode.mask, network), rows.choices[row]
        choice.chance = network.scores[action]
        for each in range(ACTIONS):
            choice.mask[each] = episode.mask[each]
        rows.latest[world.train], rows.count = row, row + 1
        act(episode, action)
        for index in range(episode.closed_count):
            closed = episode.closed_transitions[index]
            opened = rows.latest[closed.train]
            write_report(closed, arrivals, stop_penalty, rows.reports[opened])
            rows.choices[opened].onward = rows.count - opened if closed.next_switch >= 0 else 0
    return True


@kernel
def lambda_returns(
    rewards: np.ndarray, discounts: np.ndarray, onward: np.ndarray, values: np.ndarray, trace: float
) -> np.ndarray:
    """Each row's lambda-return along its train's choices. A train's last choice is terminal."""
    returns = rewards.copy()
    for row in range(len(returns) - 1, -1, -1):
        if onward[row]:
            later = row + onward[row]
            returns[row] += discounts[row] * ((1 - trace) * values[later] + trace * returns[later])
    return returns
