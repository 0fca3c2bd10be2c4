"""Q-learning inside the engine: each choice updates the one before it on its train's way."""

from typing import Annotated

import numpy as np

from switchfl.compiled import Bundle, BundleList, inlined, kernel, records, table
from switchfl.engine.episode import act, start
from switchfl.engine.rng import random_below
from switchfl.engine.state import STOP, Episode, Setup
from switchfl.rewards import own_reward

from ..routers.q_routing import Tables, best_allowed, row_number

_SIDES = 2**30
_MOST_COUNTED = 2**30
_VISITS_OF_FIRST_VALUE = 4

SETTINGS = records(
    gamma=np.float64,
    stop_penalty=np.float64,
    most_ticks_lost=np.float64,
    deadlock_penalty=np.float64,
    exploration=np.float64,
    value_rate=np.float64,
    action_rate=np.float64,
    prior_tries=np.float64,
)

OPEN_CHOICE = records(row=np.int64, best=np.int8, as_planned=np.bool_)


class LearningState(Bundle):
    """The settings, each train's open choice, and counts of what has been played."""

    settings: Annotated[np.ndarray, table(SETTINGS)]  # one record
    choices: Annotated[np.ndarray, table(OPEN_CHOICE)]
    updates: int
    trains: int
    delivered: int


@inlined
def _target(transition: np.record, onward: float, settings: np.record) -> float:
    if transition.truncated and transition.deadlocked:
        return -settings.deadlock_penalty
    reward = max(own_reward(transition, False, settings.stop_penalty), -settings.most_ticks_lost)
    return reward if transition.terminal else reward + settings.gamma ** np.int64(transition.tau) * onward


@inlined
def _update(row: np.record, action: int, as_planned: bool, target: float, settings: np.record) -> None:
    """The best exit carries the whole row with it, and the other actions learn, slowly, how they differ from it.

    Actions differ by a few ticks, and targets by a hundred. If each value followed only its own targets,
    the least tried action would lag behind and look best.
    """
    error = target - row.values[action]
    if as_planned:
        row.visits = min(row.visits + 1, _MOST_COUNTED)
        step = max(settings.value_rate, 1 / (_VISITS_OF_FIRST_VALUE + row.visits)) * error
        for each in range(STOP + 1):
            row.values[each] += step
    else:
        row.tries[action] = min(row.tries[action] + 1, _MOST_COUNTED)
        row.values[action] += max(settings.action_rate, 1 / (settings.prior_tries + row.tries[action])) * error


@inlined
def _any_allowed(episode: Episode) -> int:
    while True:
        action = random_below(episode.world.dice, STOP + 1)
        if episode.mask[action]:
            return action


@kernel
def _learn_from_episode(episode: Episode, setup: Setup, tables: Tables, learning: LearningState, seed: int) -> None:
    world, rows, settings = episode.world, tables.rows, learning.settings[0]
    start(episode, setup, seed)
    while True:
        number = 0 if episode.over else row_number(episode.observation, tables)
        for index in range(episode.closed_count):
            transition = episode.closed_transitions[index]
            choice = learning.choices[transition.train]
            if transition.truncated:  # It has no next choice, and the one that it came from stands in.
                onward = rows[choice.row].values[choice.best]
            else:
                onward = rows[number].values[best_allowed(rows[number], episode.mask)]
            target = _target(transition, onward, settings)
            _update(rows[choice.row], transition.action, choice.as_planned, target, settings)
        learning.updates += episode.closed_count
        if episode.over:
            break
        action = best = best_allowed(rows[number], episode.mask)
        if random_below(world.dice, _SIDES) < settings.exploration * _SIDES:
            action = _any_allowed(episode)
        choice = learning.choices[world.train]
        choice.row, choice.best, choice.as_planned = number, best, action == best and best != STOP
        act(episode, action)
    learning.trains += world.train_count
    learning.delivered += world.arrived


@kernel
def learn(
    episode: Episode,
    setups: BundleList[Setup],
    tables: BundleList[Tables],
    learning: LearningState,
    order: np.ndarray,
    seeds: np.ndarray,
) -> None:
    """Play the scenarios that `order` names, each with its own entry of `tables`."""
    for index in range(len(order)):
        _learn_from_episode(episode, setups[order[index]], tables[order[index]], learning, seeds[index])
