"""Routers that run inside the engine."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np

from .compiled import JIT_ENABLED, Bundle, Hook, call, inlined, is_jitted, is_shipped, kernel, table, zeros
from .engine.episode import act, start
from .engine.rng import random_below
from .engine.state import MASK_TYPE, OBSERVATION_TYPE, Episode, Setup, World
from .observer import CompiledObserver
from .simulation import Simulation
from .simulation.holding import NO_HOLD, HoldLike, as_hold
from .simulation.sizes import Sizes


@dataclass(frozen=True)
class CompiledRouter:
    """A jitted function that returns 0 or 1 for an exit, or 2 for STOP.

    With an `observer` it is called as `function(observation, mask)`, and without as
    `function(world, mask)`. If `memory` is given, the bundle that it makes for a world is a third
    argument. With a shipped observer the router is local, and `memory` gets only the world's `Sizes`.
    `uses_np_random` seeds numba's `np.random` for each episode, at some microseconds each.
    `hold` says how many ticks its STOP lasts; see `Hold`.
    """

    function: Callable[..., int]
    observer: CompiledObserver | None = None
    memory: Callable[[Any], Bundle] | None = None
    uses_np_random: bool = False
    hold: HoldLike = field(default=NO_HOLD, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "hold", as_hold(self.hold))
        if JIT_ENABLED and not is_jitted(self.function):
            raise TypeError(f"{self.function!r} cannot run inside the engine; decorate it with numba.njit")
        if not (self.observer is None or isinstance(self.observer, CompiledObserver)):
            raise TypeError(f"a compiled router needs an instance of a CompiledObserver, not {self.observer!r}")

    def bind(self, simulation: Simulation) -> "BoundRouter":
        """Bind the router to a simulation, which must have been made with the router's observer."""
        simulation.set_hold(self.hold)
        view_type = OBSERVATION_TYPE if self.observer else World._numba_type_
        is_local = self.observer is not None and is_shipped(type(self.observer))
        memory = self.memory(Sizes(simulation.world) if is_local else simulation.world) if self.memory else None
        return BoundRouter(
            router=Hook(self.function, (view_type, MASK_TYPE), memory, f"the router {self.function.__name__}"),
            mask=zeros(len(simulation.mask), np.bool_),
            sees_world=self.observer is None,
            uses_np_random=self.uses_np_random,
        )

    def play(self, simulation: Simulation, seed: int = 0) -> None:
        """Play the simulation's scenario from start to end. A masked action raises a `ValueError`."""
        bound = self.bind(simulation)
        if not play_episode(simulation.episode, simulation.episode.setup, bound, seed):
            raise simulation.refusal(bound.last_action)


class BoundRouter(Bundle):
    """A router at the controls of one world."""

    router: Hook
    mask: Annotated[np.ndarray, table(np.bool_)]  # the router's own copy, so that it cannot open an exit
    sees_world: int
    uses_np_random: int
    last_action: int


@kernel
def play_episode(episode: Episode, setup: Setup, bound: BoundRouter, seed: int) -> bool:
    """Play one episode. False means that it stands at a decision where `bound.last_action` is masked."""
    start(episode, setup, seed)
    seed_np_random(episode, bound)
    while not episode.over:
        if not act(episode, ask(episode, bound)):
            return False
    return True


@kernel
def seed_np_random(episode: Episode, bound: BoundRouter) -> None:
    if bound.uses_np_random:
        np.random.seed(random_below(episode.world.dice, 2**31))  # noqa: NPY002  # numba's own, and one for each thread


@inlined
def ask(episode: Episode, bound: BoundRouter) -> int:
    """The router's action for the pending decision."""
    bound.mask[0], bound.mask[1], bound.mask[2] = episode.mask[0], episode.mask[1], True
    if bound.sees_world:
        bound.last_action = call(bound.router, episode.world, bound.mask)
    else:
        bound.last_action = call(bound.router, episode.observation, bound.mask)
    return bound.last_action
