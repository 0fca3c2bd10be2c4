"""The four interfaces against stock `RailEnv.step`, under random routing."""

import functools
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from switchfl import ASyncSwitchEnv, VectorSwitchEnv, rollout
from switchfl.baselines import COMPILED_BASELINES
from switchfl.core import SwitchCore
from switchfl.engine.state import STOP
from switchfl.lookahead import LookaheadObserver
from switchfl.observer import CompiledObserver, StandardObserver
from switchfl.rollouts import episode_seeds
from switchfl.simulation import Simulation
from switchfl.support.cores import thread_count

from .measuring import MAPS, WALL_CLOCK, Case, Row, case, median_seconds, seconds

_WORLDS = 1024
_STOCK_TRAIN_TICKS = 60_000
_ROLLOUT_TRAIN_TICKS = 80_000_000
_LOOP_DECISIONS = 40_000


class _Episode(NamedTuple):
    env: ASyncSwitchEnv
    switch_actions: list[int]
    train_actions: np.ndarray


def measure(seed: int) -> Iterator[Row]:
    for task in MAPS:
        inputs = case(task, seed)
        episodes = _first_episodes(inputs, seed)
        stock = _stock_rate(episodes)
        yield Row("stock RailEnv.step", task, f"{stock:,.0f} ticks/s", 1)
        paths = {"rollout": functools.partial(_rollout_rates, inputs, seed, 1)}
        if MAPS[task] == "networks":
            paths["VectorSwitchEnv"] = functools.partial(_vector_rates, inputs, StandardObserver())
            paths["VectorSwitchEnv, lookahead"] = functools.partial(_vector_rates, inputs, LookaheadObserver())
        paths["ASyncSwitchEnv"] = functools.partial(_loop_rates, episodes, False)
        paths["SwitchCore"] = functools.partial(_loop_rates, episodes, True)
        for path, rates in paths.items():
            ticks, decisions = rates()
            yield Row(path, task, f"{ticks:,.0f} ticks/s, {decisions:,.0f} decisions/s", ticks / stock)
        if thread_count(None, 2) == 2:
            one, two = (_rollout_rates(inputs, seed, threads)[0] for threads in (1, 2))
            yield Row("rollout, two threads", task, f"{two:,.0f} ticks/s, against one thread", two / one)


def _first_episodes(inputs: Case, seed: int) -> list[_Episode]:
    """The episodes that `rollout` plays first, with the actions that the other paths need to repeat them."""
    episodes, train_ticks = [], 0
    router, seeds = COMPILED_BASELINES["random"], episode_seeds(seed, len(inputs.scenarios))
    for scenario, episode_seed in zip(inputs.scenarios, seeds, strict=True):
        simulation = Simulation([scenario], inputs.departures, router.observer, keep_choices=True)
        router.play(simulation, episode_seed)
        env, choices, actions = ASyncSwitchEnv(scenario, departures=inputs.departures), iter(simulation.choices), []
        env.reset()
        while env.active_train is not None:
            choice = next(choices) if env.simulation.mask[:STOP].any() else STOP
            actions.append(env.switch_action(int(choice)))
            env.step(actions[-1])
        episodes.append(_Episode(env, actions, env.train_actions))
        if (train_ticks := train_ticks + episodes[-1].train_actions.size) > _STOCK_TRAIN_TICKS:
            break
    return episodes


def _stock_rate(episodes: list[_Episode]) -> float:
    """With warm caches and no observations. The last tick is left out, as it builds Flatland's distance map."""
    ticks, total = 0, 0.0
    for episode in episodes:
        env, trains = episode.env.scenario.to_rail_env(), episode.train_actions.shape[1]
        actions = [
            dict(enumerate(row)) for row in episode.train_actions[:-1][: 3 * _STOCK_TRAIN_TICKS // trains].tolist()
        ]
        times = []
        for _ in range(2):
            env.reset()
            times.append(seconds(functools.partial(list, map(env.step, actions))))
        ticks, total = ticks + len(actions), total + min(times)
    return ticks / total


def _rollout_rates(inputs: Case, seed: int, threads: int) -> tuple[float, float]:
    first = inputs.scenarios[0]
    count = max(_ROLLOUT_TRAIN_TICKS // (len(first.trains) * first.horizon), 32)
    play = functools.partial(rollout, inputs.scenarios, "random", count, seed, threads, departures=inputs.departures)
    outcomes, taken = play(), median_seconds(play, clock=WALL_CLOCK)
    return outcomes.ticks.sum() / taken, outcomes.choices.sum() / taken


def _vector_rates(inputs: Case, observer: CompiledObserver) -> tuple[float, float]:
    """The quickest of three runs, as for `rollout`."""
    env = VectorSwitchEnv(inputs.scenarios, _WORLDS, observer=observer, departures=inputs.departures, threads=1)
    return max(_step_at_random(env) for _ in range(3))


def _step_at_random(env: VectorSwitchEnv) -> tuple[float, float]:
    """Runs until half the worlds have finished an episode. Only `step` is timed."""
    rng, ticks, steps, taken = np.random.default_rng(0), 0, 0, 0.0
    _, info = env.reset(seed=0)
    ticks -= info["t"].sum()
    while np.median(info["episodes_done"]) < 1 or steps < 1000:
        actions = (rng.random((_WORLDS, 3)) * info["action_mask"]).argmax(axis=1)
        began = time.perf_counter()
        *_, info = env.step(actions)
        taken += time.perf_counter() - began
        ticks, steps = ticks + info["outcomes"]["ticks"].sum(), steps + 1
    return (ticks + info["t"].sum()) / taken, steps * _WORLDS / taken


def _loop_rates(episodes: list[_Episode], through_core: bool) -> tuple[float, float]:
    decisions = sum(len(episode.switch_actions) for episode in episodes)
    laps, play = -(-_LOOP_DECISIONS // decisions), _play_core if through_core else _play_aec
    taken = median_seconds(lambda: [play(episode) for episode in episodes * laps], 3 if laps > 1 else 1) / laps
    return sum(len(episode.train_actions) for episode in episodes) / taken, decisions / taken


def _play_aec(episode: _Episode) -> None:
    env, actions = episode.env, iter(episode.switch_actions)
    env.reset()
    for _ in env.agent_iter():
        _, _, terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else next(actions))


def _play_core(episode: _Episode) -> None:
    core = SwitchCore(episode.env)
    core.reset()
    for action in episode.switch_actions:
        core.act(action)
