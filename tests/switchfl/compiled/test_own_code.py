"""A mistake in a user's router, observer or bundle is an error that names it."""

import pickle
import types
from typing import Annotated

import numba
import numpy as np
import pytest
from railways import classic

from switchfl import VectorSwitchEnv, rollout
from switchfl.baselines import COMPILED_BASELINES
from switchfl.compiled import Bundle, inlined, kernel, table
from switchfl.compiled_router import CompiledRouter
from switchfl.engine.rng import random_below
from switchfl.engine.state import Rng
from switchfl.lookahead import LookaheadObserver
from switchfl.observer import CompiledObserver, DistanceObserver, observe_distances
from switchfl.simulation import Simulation


class Tolls(Bundle):
    by_exit: Annotated[np.ndarray, table(np.float64)]
    dice: Rng
    paid: int


def observer(name, size, function):
    return type(name, (CompiledObserver,), {"size": size, "function": staticmethod(function), "__module__": "mine"})()


@numba.njit
def write_each_train(world, out):
    for handle in range(world.train_count):
        out[handle] = world.trains[handle].latest_arrival


class Short(LookaheadObserver):
    size = 13


@pytest.mark.parametrize(
    "small", [Short(), observer("PerTrain", 5, write_each_train), observer("Borrowed", 1, observe_distances)]
)
def test_an_observer_that_is_too_small_is_named(small):
    with pytest.raises(IndexError, match=f"the observer {type(small).__name__}"):
        VectorSwitchEnv(classic(), observer=small).reset()


def test_an_observer_need_return_nothing_but_may_not_return_its_observation():
    observations, _ = VectorSwitchEnv(classic()[0], observer=observer("PerTrain", 6, write_each_train)).reset()
    assert observations[0].tolist() == [train.latest_arrival for train in classic()[0].trains]
    with pytest.raises(TypeError, match=r"the observer Returns returns array.*second argument"):
        VectorSwitchEnv(classic(), observer=observer("Returns", 1, numba.njit(lambda world, out: out)))


def test_after_an_observers_error_a_vector_env_must_be_reset():
    def write_at_tick(world, out):
        out[world.tick] = 1

    env = VectorSwitchEnv(classic(), observer=observer("Clock", 60, numba.njit(write_at_tick)), threads=2)
    env.reset()
    with pytest.raises(IndexError, match="the observer Clock: index is out of bounds"):
        for _ in range(1000):
            env.step(np.full(10, 2))
    with pytest.raises(RuntimeError, match="reset"):
        env.step(np.full(10, 2))


helpers = types.ModuleType("helpers")
helpers.peek = numba.njit("int64(float32[::1], int64)")(lambda values, index: values[index])


@numba.njit
def peek_deep(observation, depth):
    return peek_deep(observation, depth - 1) if depth else helpers.peek(observation, 60)


@numba.njit
def reads_too_far(observation, mask):
    return 2 if peek_deep(observation, 2) else 0


@numba.njit
def first_open(observation, mask, exits=2):
    for exit in range(exits):
        if mask[exit]:
            return exit
    return None


@numba.njit
def only_the_second(observation, mask):
    return 1 if mask[1] else None


@numba.njit
def halfway(observation, mask):
    return 0.5


@pytest.mark.parametrize(
    ("router", "error", "message"),
    [
        (reads_too_far, IndexError, "the router reads_too_far: index is out of bounds"),
        (halfway, TypeError, "the router halfway returns float64, but an action is the integer"),
        (only_the_second, TypeError, "the router only_the_second ended without returning an action"),
        (CompiledRouter(halfway, memory=lambda world: Rng()), TypeError, "halfway is called with .* its memory"),
        (CompiledRouter(halfway, memory=lambda world: np.zeros(2)), TypeError, "memory of .*halfway must be a Bundle"),
    ],
)
def test_a_routers_mistake_is_named(router, error, message):
    with pytest.raises(error, match=message):
        rollout(classic(), router)


def test_a_router_may_have_defaults_and_a_path_without_return():
    assert rollout(classic(), first_open).choices.all()


def test_shipped_kernels_are_called_with_nothing_in_between():
    simulation = Simulation(classic(), observer=DistanceObserver())
    router = COMPILED_BASELINES["shortest_path"]
    assert simulation.episode.observer._code in observe_distances.overloads.values()
    assert router.bind(simulation).router._code in router.function.overloads.values()
    assert not router.function.targetoptions["boundscheck"]


@pytest.mark.parametrize("decorator", [kernel, inlined])
def test_a_users_kernel_is_checked_when_python_calls_it(decorator):
    with pytest.raises(IndexError):
        decorator(lambda values, index: values[index])(np.zeros(3), 3)


def test_boundscheck_false_turns_the_check_off():
    beyond = np.array([1.0, 1.0, 2.0])
    router = CompiledRouter(
        numba.njit(boundscheck=False)(lambda world, mask, tolls: int(tolls.by_exit[2])),
        memory=lambda world: Tolls(by_exit=beyond[:2], dice=world.dice),
    )
    assert rollout(classic(), router).unforced_stops.all()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"by_exits": np.zeros(2), "dice": Rng()}, "Tolls has no field 'by_exits'; its fields are by_exit, dice"),
        ({"dice": Rng()}, "Tolls needs a value for by_exit"),
        ({"by_exit": np.zeros(2)}, "Tolls needs a value for dice"),
        ({"by_exit": [0.0, 2.0]}, "Tolls.by_exit must be a C-contiguous array"),
        ({"by_exit": np.zeros(2, np.int8)}, "Tolls.by_exit must be .*float64.*, not .*int8"),
        ({"dice": Tolls(by_exit=np.zeros(2), dice=Rng())}, "Tolls.dice must be a Rng"),
        ({"paid": 0.5}, "Tolls.paid must be an int"),
    ],
)
def test_a_bundle_refuses_unknown_missing_and_unfit_fields(fields, message):
    with pytest.raises(TypeError, match=message):
        Tolls(**fields)


def test_a_bundles_annotations_are_checked_and_its_counters_start_at_zero():
    with pytest.raises(TypeError, match=r"Rates\.rate must be annotated as int"):
        type("Rates", (Bundle,), {"__annotations__": {"rate": float}})
    assert pickle.loads(pickle.dumps(Rng())).state == 0


@numba.njit
def toss(distances, mask, tolls):
    return np.argmax(mask) if random_below(tolls.dice, len(tolls.by_exit)) else 2


def test_a_local_routers_memory_gets_sizes_and_dice():
    def memory(world):
        assert (world.train_count, world.track.height, len(world.track.switches)) == (6, 30, 26)
        return Tolls(by_exit=np.zeros(len(world.trains)), dice=world.dice)

    local, world_wide = (
        rollout(classic(), CompiledRouter(toss, each, memory), threads=1)
        for each in (DistanceObserver(), observer("Mine", 2, observe_distances))
    )
    assert local.tolist() == world_wide.tolist()


@pytest.mark.parametrize(
    "memory",
    [
        lambda world: Tolls(by_exit=world.trains, dice=world.dice),
        lambda world: Tolls(by_exit=world.trains["latest_arrival"], dice=world.dice),
        lambda world: Tolls(by_exit=np.array(world.timetable.distances), dice=world.dice),
        lambda world: world.tick,
        lambda world: world,
    ],
)
def test_a_local_routers_memory_gets_nothing_else(memory):
    with pytest.raises((TypeError, AttributeError), match="gets only the world's sizes and its dice"):
        rollout(classic(), CompiledRouter(toss, DistanceObserver(), memory))
