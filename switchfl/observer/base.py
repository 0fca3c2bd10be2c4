"""What an observer must provide."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from ..compiled import Bundle, Hook, is_shipped
from ..engine.setup import setup_of
from ..engine.state import OBSERVATION_TYPE, Setup, Timetable, Track, World
from ..scenario import Scenario

Env = Any
"""An `ASyncSwitchEnv`, which is built on observers and so cannot be named here."""


class Observer(ABC):
    """Subclass this for your own observation in `ASyncSwitchEnv`.

    `env.world` is the engine's present state, and `env.rail_env` the same as a stock `RailEnv`.
    While an observer runs, `env.scenario` holds only the breakdowns that have begun.
    """

    @abstractmethod
    def observation_space(self, env: Env, switch: str) -> spaces.Space[Any]: ...

    @abstractmethod
    def observe(self, env: Env, switch: str) -> tuple[Any, dict[str, Any]]:
        """The observation, and entries for the switch's info. The env adds the action mask itself."""


class CompiledObserver(Observer):
    """An observer that every interface can use: a jitted function that fills a float32 vector.

    The function is `function(world, out)`, or `function(world, out, memory)` if `memory` returns a
    bundle. It describes the pending decision, and need return nothing. An idle switch sees zeros.
    """

    size: int
    low: float = -np.inf
    high: float = np.inf
    function: Callable[..., int | None]
    prepare: Callable[[Track, Timetable, np.ndarray], Bundle] | None = None
    """Works out, once for each scenario, something from its map, timetable and trains. It is a `staticmethod`."""
    prepared_type: type[Bundle] = Bundle
    """What `prepare` returns. The function assigns `world.prepared` to a field of this class in its memory."""

    def setup(self, scenario: Scenario) -> Setup:
        """The scenario's arrays, with what this observer prepares for them."""
        setup = scenario.derived(_prepared_setup, self.prepare) if self.prepare else setup_of(scenario)
        if not isinstance(setup.prepared, self.prepared_type):
            raise TypeError(f"{type(self).__name__}.prepare must return a {self.prepared_type.__name__}")
        return setup

    def memory(self, world: World) -> Bundle | None:
        """Scratch space for one world. It can be sized by the lengths of that world's arrays."""
        return None

    def hook(self, world: World) -> Hook:
        """The function as the engine calls it. A shipped one is bounds-checked too if what it is given may differ."""
        kind = type(self)
        name, shipped = f"the observer {kind.__name__}", next(base for base in kind.__mro__ if is_shipped(base))
        if not hasattr(self, "function") or inspect.ismethod(self.function):
            raise TypeError(f"{name} needs `function = staticmethod(a jitted function)`")
        same_function = self.function is getattr(shipped, "function", None)
        full_size = getattr(shipped, "size", self.size)
        if same_function and self.size < full_size:
            raise IndexError(f"{name} has size {self.size}, but its function writes {full_size} values")
        trusted = same_function and all(getattr(kind, each) is getattr(shipped, each) for each in ("prepare", "memory"))
        types = (World._numba_type_, OBSERVATION_TYPE)
        return Hook(self.function, types, self.memory(world), name, returns_action=False, trusted=trusted)

    def space(self) -> spaces.Box:
        return spaces.Box(self.low, self.high, (self.size,), np.float32)

    def observation_space(self, env: Env, switch: str) -> spaces.Space[Any]:
        return self.space()

    def observe(self, env: Env, switch: str) -> tuple[Any, dict[str, Any]]:
        deciding = env.switch_index[switch] == env.world.switch
        return env.simulation.observation.copy() if deciding else np.zeros(self.size, np.float32), {}


def _prepared_setup(scenario: Scenario, prepare: Callable[[Track, Timetable, np.ndarray], Bundle]) -> Setup:
    setup = setup_of(scenario)
    return Setup(**setup.__getstate__() | {"prepared": prepare(setup.track, setup.timetable, setup.trains)})
