"""The yardstick: stock `RailEnv.step`, on the episodes that `rollout` plays first under random routing."""

import functools
from typing import NamedTuple

import numpy as np

from switchfl import ASyncSwitchEnv
from switchfl.baselines import COMPILED_BASELINES
from switchfl.engine.state import STOP
from switchfl.rollouts import episode_seeds
from switchfl.simulation import Simulation

from .measuring import Case, seconds

_TRAIN_TICKS = 60_000
_MOST_TRAIN_TICKS_OF_AN_EPISODE = 180_000


class Episode(NamedTuple):
    env: ASyncSwitchEnv
    switch_actions: list[int]
    train_actions: np.ndarray


def first_episodes(inputs: Case, seed: int) -> list[Episode]:
    """With the actions that the other paths need to repeat them."""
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
        episodes.append(Episode(env, actions, env.train_actions))
        if (train_ticks := train_ticks + episodes[-1].train_actions.size) > _TRAIN_TICKS:
            break
    return episodes


class StockReplay:
    """With warm caches and no observations. The last tick is left out, as it builds Flatland's distance map."""

    def __init__(self, episodes: list[Episode]) -> None:
        self._replays = []
        for episode in episodes:
            ticks = _MOST_TRAIN_TICKS_OF_AN_EPISODE // episode.train_actions.shape[1]
            actions = [dict(enumerate(row)) for row in episode.train_actions[:-1][:ticks].tolist()]
            self._replays.append((episode.env.scenario.to_rail_env(), actions))
        self.ticks_a_second()

    def ticks_a_second(self) -> float:
        taken = 0.0
        for env, actions in self._replays:
            env.reset()
            taken += seconds(functools.partial(list, map(env.step, actions)))
        return sum(len(actions) for _, actions in self._replays) / taken
