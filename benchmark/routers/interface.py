"""What a router is. `docs/routers.md` has examples.

A router answers a decision with 0 or 1 for an exit, or 2 for STOP. It is one of:

- a function or callable object, `router(observation, mask)` or `router(world, mask)`;
- the same, jitted with numba, or a `CompiledRouter`: these run inside the engine;
- an object with `batch(observations, masks)`, which answers for many worlds at once.
  If that has an argument `rngs`, it also gets the `Briefing.rng` of each row's episode;
- an object with `all_slots(view)`, which answers for all slots of many worlds at once; see `switchfl.slots`.
  Its `layout` is `per_train` unless it says `per_switch`, and with `neighbours` above 0 it also sees the graph.

A Flatland `RailEnvPolicy` may stand in for a router. It answers no decisions, but drives the trains of a stock
`RailEnv` itself, and sees what its `obs_builder` makes.

Hydra's `_target_` names the router, or a class or function that makes it from the config's other keys.
A router may also have:

- `observer`: a name from `OBSERVERS`, `FILE.py:NAME`, a `CompiledObserver`, or None for the world itself;
- `hold`: a `switchfl.Hold`, which makes its STOP last several ticks;
- `begin(briefing)`: called before each episode. If it returns a router, that one plays the episode.
  A Python router without `begin` is made anew instead, so that no episode depends on an earlier one;
- `check_suite(suite)`: raises a `UserError` if the router cannot run on that suite;
- `training_record`: a mapping with `budget` (text), `seeds` and anything else, or `checkpoint`: a `Checkpoint`.
"""

import inspect
import pkgutil
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from switchfl.engine.network import RailNetwork
from switchfl.observer import CompiledObserver, Observer
from switchfl.simulation import Simulation
from switchfl.slots.layouts import LAYOUTS, Slots

from ..errors import UserError, no_such
from ..own_code import is_own_name, locate

LeaderboardTrack = Literal["local", "own", "global", "direct"]
"""What a router may see and do. Routers are ranked only within one."""
OBSERVERS = {
    "none": "switchfl.observer:BlindObserver",
    "standard": "switchfl.observer:StandardObserver",
    "distance": "switchfl.observer:DistanceObserver",
    "lookahead": "switchfl.lookahead:LookaheadObserver",
    "dispatch": "switchfl.dispatch:DispatchObserver",
    "clearance": "switchfl.dispatch:ClearanceObserver",
    "located_lookahead": "switchfl.lookahead.located:LocatedLookaheadObserver",
}


@dataclass(frozen=True)
class Briefing:
    """What a router is told before an episode. `seed` is for its own random numbers, and did not draw the scenario."""

    task: str
    network: RailNetwork
    departures: str
    seed: int

    @cached_property
    def rng(self) -> np.random.Generator:
        """The episode's one stream of random numbers."""
        return np.random.default_rng(self.seed)


def takes_batches(router: Any) -> bool:
    return hasattr(router, "batch") or hasattr(router, "all_slots")


def sees_graph(router: Any) -> bool:
    return hasattr(router, "all_slots") and bool(getattr(router, "neighbours", 0))


def slots_for(router: Any, simulations: list[Simulation]) -> Slots:
    """The worlds in the layout that a router with `all_slots` asks for."""
    name = getattr(router, "layout", "per_train")
    if name not in LAYOUTS:
        raise no_such("layout", name, LAYOUTS)
    count = max(1, *(LAYOUTS[name].needed(simulation.scenario) for simulation in simulations))
    return LAYOUTS[name](simulations, count, getattr(router, "neighbours", 0))


def observer_of(router: Any) -> CompiledObserver | None:
    """Without an `observer`, a router sees the world if its first argument says so, and else the standard one."""
    if not hasattr(router, "observer"):
        decide = getattr(router, "batch", router)
        arguments = inspect.signature(decide).parameters if callable(decide) else ()  # it may have only `begin`
        return None if next(iter(arguments), "") in ("world", "worlds") else named_observer("standard")
    if router.observer is None or isinstance(router.observer, CompiledObserver):
        return router.observer
    return named_observer(router.observer)


def named_observer(name: object) -> CompiledObserver | None:
    if name == "world":
        return None
    if isinstance(name, str) and is_own_name(name):
        return _own_observer(name)
    if not isinstance(name, str) or name not in OBSERVERS:
        raise no_such("observer", name, [*OBSERVERS, "world", "FILE.py:NAME", "or give a CompiledObserver"])
    return pkgutil.resolve_name(OBSERVERS[name])()


def _own_observer(target: str) -> CompiledObserver:
    """`target` names an observer, its class, or a function that makes it."""
    found, _ = locate(target, "observer")
    if callable(found) and not inspect.isabstract(found):
        try:
            inspect.signature(found).bind()
        except TypeError as error:
            raise UserError(f"{target} cannot be called to make an observer: {error}") from None
        found = found()
    if not isinstance(found, CompiledObserver):
        raise UserError(f"{target} gives a {type(found).__name__}, but a named observer must be a CompiledObserver")
    return found


def vector_observer(observer: str | CompiledObserver) -> CompiledObserver:
    """An observer, or the one of that name, for a network to read."""
    if isinstance(observer, Observer) and not isinstance(observer, CompiledObserver):
        raise UserError(f"{type(observer).__name__} is written in Python, and many worlds need a CompiledObserver")
    chosen = observer if isinstance(observer, CompiledObserver) else named_observer(observer)
    if chosen is None or not chosen.size:
        raise UserError(f"a network needs an observer that gives a vector, which {observer!r} does not")
    return chosen


def track_and_observer(observer: CompiledObserver | None) -> tuple[LeaderboardTrack, str]:
    """Only the shipped observers, unchanged, are local: any other can read the whole world."""
    if observer is None:
        return "global", "world"
    kind = type(observer)
    if kind.__module__.startswith("switchfl.") and not vars(observer):
        for name, reference in OBSERVERS.items():
            if reference.endswith(f":{kind.__name__}"):
                return "local", name
    return "own", f"own ({kind.__name__})"


def builder_label(builder: Any) -> str:
    """What a result has as the observer of a Flatland policy."""
    return f"flatland ({type(builder).__name__})"


def track_of(observer: str) -> LeaderboardTrack:
    """The track of a result that names this observer."""
    if observer in OBSERVERS:
        return "local"
    if observer == "world":
        return "global"
    return "direct" if observer.startswith("flatland (") else "own"
