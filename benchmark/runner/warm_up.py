"""Loads or compiles code on a tiny scenario, before any episode is timed."""

import contextlib
import functools
from fractions import Fraction

import numpy as np

from switchfl import Scenario
from switchfl.baselines import COMPILED_BASELINES
from switchfl.observer import CompiledObserver
from switchfl.recording.replay import replay
from switchfl.scenario import Train
from switchfl.simulation import Simulation

from ..routers.loading import LoadedRouter
from .batch import Batch

_EAST_WEST, _EAST = 0b0000_0100_0000_0001, 1


@functools.cache
def warm_up_engine() -> None:
    """Load or compile the engine, so that no episode is timed or limited on that."""
    simulation = _tiny_simulation(COMPILED_BASELINES["hold"].observer)
    COMPILED_BASELINES["hold"].play(simulation)
    simulation.outcome()
    simulation.reset()
    with contextlib.suppress(RuntimeError):
        simulation.act(0)
    replay(simulation.scenario, "automatic", simulation.choices)


def warm_up_router(router: LoadedRouter) -> None:
    """Compile the router and its observer. A typing error is then one error, not one for each episode."""
    simulation = _tiny_simulation(router.observer)
    if router.is_policy:
        replay(simulation.scenario, "automatic", np.zeros((simulation.scenario.horizon, 1), np.int8)).outcome()
    if hasattr(router.router, "batch"):
        Batch([simulation])
    if compiled := router.compiled():
        compiled.bind(simulation)


def _tiny_simulation(observer: CompiledObserver | None) -> Simulation:
    train = Train((0, 1, _EAST), ((0, 2, _EAST),), 0, 4, Fraction(1))
    return Simulation([Scenario(np.full((1, 4), _EAST_WEST), (train,), 4)], observer=observer, keep_choices=True)
