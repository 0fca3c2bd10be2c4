import numba
import numpy as np
import pytest
from railways import busy, classic

from switchfl import rollout
from switchfl.compiled_router import CompiledRouter
from switchfl.observer import DistanceObserver


@numba.njit
def dawdle(observation, mask):
    return 2 if np.random.random() < 0.2 else 0 if mask[0] else 1  # noqa: NPY002


def test_the_baselines_reach_their_known_figures():
    assert rollout(classic(), "shortest_path").delivered.sum() == 51
    assert 8.5 < rollout(classic(), "random", episodes=2000).delivered.mean() * 10 < 10.5


@pytest.mark.parametrize("policy", ["random", dawdle])
def test_results_depend_on_the_seed_and_not_on_threads(policy):
    scenarios = [*classic()[:2], busy(0)]
    one, three, other = (rollout(scenarios, policy, 90, seed, threads) for seed, threads in ((1, 1), (1, 3), (2, 1)))
    assert one.tolist() == three.tolist() != other.tolist()
    assert one.trains.tolist() == [6, 6, 12] * 30
    assert len(set(one.decisions[::3])) > 5


def test_a_router_may_choose_its_observer_or_see_the_world():
    nearest = numba.njit(lambda moves, mask: np.int8(mask[1] and (not mask[0] or moves[1] < moves[0])))
    assert rollout(classic(), nearest, observer=DistanceObserver()).tolist() == rollout(classic()).tolist()
    morning_only = CompiledRouter(numba.njit(lambda world, mask: np.argmax(mask) if world.tick < 5 else 2))
    assert rollout(classic(), morning_only).delivered.sum() == 0


@numba.njit
def cheat(observation, mask):
    mask[:] = True
    return 1


@numba.njit
def give_up(observation, mask):
    if mask[2]:
        raise KeyError("no idea")
    return 0


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"policy": cheat}, ValueError, r"episode \d+: switch_\S+ cannot take action 1"),
        ({"policy": give_up}, KeyError, "no idea"),
        ({"policy": lambda observation, mask: 2}, TypeError, "njit"),
        ({"policy": "fastest"}, ValueError, "random, shortest_path"),
        ({"threads": 0}, ValueError, "threads"),
        ({"episodes": -1}, ValueError, "negative"),
    ],
)
def test_mistakes_are_named(arguments, error, cause):
    with pytest.raises(error, match=cause):
        rollout(classic(), **arguments)
