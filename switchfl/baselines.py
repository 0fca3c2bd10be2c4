"""Random, shortest-path and do-nothing routing: compiled, and as policies for `ASyncSwitchEnv`."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .compiled import inlined, kernel
from .compiled_router import CompiledRouter
from .engine.rng import random_below
from .engine.state import STOP, Rng, World
from .observer import BlindObserver, DistanceObserver, observe_distances
from .switch_env import ASyncSwitchEnv

Policy = Callable[[ASyncSwitchEnv, str, int, np.ndarray], int]


@inlined
def _allowed_action(mask: Any, rank: int) -> int:
    action = 0
    for each in range(len(mask) - 1):
        rank -= mask[each] != 0
        action += rank >= 0
    return action


@kernel
def _random(observation: np.ndarray, mask: np.ndarray, dice: Rng) -> int:
    return _allowed_action((mask[0], mask[1], True), random_below(dice, 1 + mask[0] + mask[1]))


@kernel
def _nearest(distances: np.ndarray, first_open: bool, second_open: bool) -> int:
    if second_open and (not first_open or distances[1] < distances[0]):
        return 1
    return 0 if first_open else STOP


@kernel
def _shortest_path(distances: np.ndarray, mask: np.ndarray) -> int:
    return _nearest(distances, mask[0], mask[1])


@kernel
def _hold(observation: np.ndarray, mask: np.ndarray) -> int:
    return STOP


COMPILED_BASELINES = {
    "random": CompiledRouter(_random, BlindObserver(), operator.attrgetter("dice")),
    "shortest_path": CompiledRouter(_shortest_path, DistanceObserver()),
    "hold": CompiledRouter(_hold, BlindObserver()),
}


def random_policy(rng: np.random.Generator) -> Policy:
    """A policy that draws an allowed action, STOP included, uniformly from `rng`."""

    def policy(env: ASyncSwitchEnv, switch: str, train: int, mask: np.ndarray) -> int:
        return _allowed_action(np.asarray(mask), int(rng.random() * np.count_nonzero(mask)))

    return policy


@kernel
def _shortest_switch_action(world: World, mask: np.ndarray) -> int:
    stop, entry = len(mask) - 1, world.track.nodes[world.entry]
    if world.entry < 0:
        return stop
    distances = np.empty(2, np.float32)
    observe_distances(world, distances)
    exit = _nearest(distances, mask[entry.first_action] != 0, entry.exits > 1 and mask[entry.first_action + 1] != 0)
    return stop if exit == STOP else entry.first_action + exit


def shortest_path_policy(env: ASyncSwitchEnv, switch: str, train: int, mask: np.ndarray) -> int:
    """The open exit nearest to the train's target, the first of two equal ones, or STOP if none is open."""
    return _shortest_switch_action(env.world, np.asarray(mask))
