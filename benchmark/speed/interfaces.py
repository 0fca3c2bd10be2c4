"""The four interfaces against stock `RailEnv.step`, under random routing."""

import functools
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from switchfl import VectorSwitchEnv, rollout
from switchfl.core import SwitchCore
from switchfl.engine.state import ACTIONS
from switchfl.support.cores import thread_count

from .measuring import SUITES, WALL_CLOCK, Case, Clock, Row, case, seconds
from .stock_step import Episode, StockReplay, first_episodes

WORLDS = 1024
_ROUNDS = 3
_ROLLOUT_TRAIN_TICKS = 60_000_000
_LOOP_DECISIONS = 40_000
_FEWEST_STEPS = 1000


class Timing(NamedTuple):
    ticks: int
    decisions: int
    seconds: float

    @property
    def ticks_a_second(self) -> float:
        return self.ticks / self.seconds


def measure(seed: int) -> Iterator[Row]:
    for task, suite in SUITES.items():
        inputs = case(task, seed, new_map=True)
        episodes, play = first_episodes(inputs, seed), functools.partial(_time_rollout, inputs, seed)
        paths: dict[str, Callable[[], Timing]] = {"rollout": play}
        if suite == "networks":
            env = VectorSwitchEnv(inputs.scenarios, WORLDS, departures=inputs.departures, threads=1)
            paths["VectorSwitchEnv"] = functools.partial(time_vector_env, env)
        if suite != "mainline":
            paths["ASyncSwitchEnv"] = functools.partial(_time_loop, episodes, _play_aec)
            paths["SwitchCore"] = functools.partial(_time_loop, episodes, _play_core)
        yield from against_stock(task, StockReplay(episodes), paths)
        if thread_count(None, 2) == 2:
            gains = [play(1, WALL_CLOCK).seconds / play(2, WALL_CLOCK).seconds for _ in range(_ROUNDS)]
            yield Row("rollout, two threads", task, "against one thread", statistics.median(gains))


def against_stock(task: str, stock: StockReplay, paths: Mapping[str, Callable[[], Timing]]) -> Iterator[Row]:
    """Each round times stock Flatland and then every path, so that a machine's slow minute slows both."""
    rounds = [(stock.ticks_a_second(), {path: run() for path, run in paths.items()}) for _ in range(_ROUNDS)]
    yield Row("stock RailEnv.step", task, f"{statistics.median(rate for rate, _ in rounds):,.0f} ticks/s", 1)
    for path in paths:
        ratio, timing = statistics.median_low((ours[path].ticks_a_second / rate, ours[path]) for rate, ours in rounds)
        figure = f"{timing.ticks_a_second:,.0f} ticks/s, {timing.decisions / timing.seconds:,.0f} decisions/s"
        yield Row(path, task, figure, ratio)


def _time_rollout(inputs: Case, seed: int, threads: int = 1, clock: Clock = time.process_time) -> Timing:
    first = inputs.scenarios[0]
    count, began = max(_ROLLOUT_TRAIN_TICKS // (len(first.trains) * first.horizon), 32), clock()
    outcomes = rollout(inputs.scenarios, "random", count, seed, threads, departures=inputs.departures)
    return Timing(outcomes.ticks.sum(), outcomes.choices.sum(), clock() - began)


def random_actions(rng: np.random.Generator, masks: np.ndarray) -> np.ndarray:
    return (rng.random((len(masks), ACTIONS)) * masks).argmax(axis=1)


def time_vector_env(env: VectorSwitchEnv) -> Timing:
    """Runs until half the worlds have finished an episode. Every `step` is timed, and nothing else."""
    rng, steps, taken = np.random.default_rng(0), 0, 0.0
    _, info = env.reset(seed=0)
    ticks = -info["t"].sum()
    while steps < _FEWEST_STEPS or 2 * np.count_nonzero(info["episodes_done"]) < env.num_envs:
        actions = random_actions(rng, info["action_mask"])
        began = time.process_time()
        *_, info = env.step(actions)
        taken += time.process_time() - began
        ticks, steps = ticks + info["outcomes"]["ticks"].sum(), steps + 1
    return Timing(ticks + info["t"].sum(), steps * env.num_envs, taken)


def _time_loop(episodes: list[Episode], play: Callable[[Episode], None]) -> Timing:
    played = episodes * -(-_LOOP_DECISIONS // sum(len(episode.switch_actions) for episode in episodes))
    return Timing(
        sum(len(episode.train_actions) for episode in played),
        sum(len(episode.switch_actions) for episode in played),
        seconds(lambda: list(map(play, played))),
    )


def _play_aec(episode: Episode) -> None:
    env, actions = episode.env, iter(episode.switch_actions)
    env.reset()
    for _ in env.agent_iter():
        _, _, terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else next(actions))


def _play_core(episode: Episode) -> None:
    core = SwitchCore(episode.env)
    core.reset()
    for action in episode.switch_actions:
        core.act(action)
