"""Whole episodes inside compiled code."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .baselines import COMPILED_BASELINES
from .compiled import BundleList, arena, kernel
from .compiled_router import BoundRouter, CompiledRouter, play_episode
from .engine.scoring import write_outcome
from .engine.state import OUTCOME, Episode, Setup
from .observer import CompiledObserver, StandardObserver
from .scenario import Scenario
from .simulation import Simulation, as_scenarios, largest, shared_departures
from .simulation.holding import HoldLike
from .simulation.scenarios import setup_for
from .support.cores import thread_count

# Short enough batches that Ctrl-C is heard and threads finish together.
_TRAIN_TICKS_PER_BATCH = 2_000_000
_BATCHES_PER_THREAD = 8


def rollout(
    scenarios: Scenario | Sequence[Scenario],
    policy: str | Callable[..., int] | CompiledRouter = "shortest_path",
    episodes: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    *,
    departures: str | None = None,
    observer: CompiledObserver | None = None,
    hold: HoldLike | None = None,
) -> np.recarray:
    """Play `episodes` episodes, one per scenario by default; episode `i` plays `scenarios[i % len(scenarios)]`.

    `policy` is "random", "shortest_path", "hold", a `CompiledRouter`, or a jitted
    `policy(observation, mask)` that returns 0 or 1 for an exit or 2 for STOP. That function sees
    `observer` (by default the standard one) and may use `np.random`. It is asked only where an exit is open.
    `hold` makes a STOP last several ticks (see `Hold`), in place of a `CompiledRouter`'s own.
    `departures` is by default the scenarios' own setting.

    Returns a record for each episode, the same for any number of `threads` (by default all cores).
    `delivered`, `on_time`, `deadlocked`, `never_departed` and `unreachable` count trains.
    """
    router = _as_router(policy, observer)
    router = router if hold is None else dataclasses.replace(router, hold=hold)
    scenarios = as_scenarios(scenarios, router.observer)
    departures = shared_departures(scenarios, departures)
    episodes = len(scenarios) if episodes is None else episodes
    if episodes < 0:
        raise ValueError(f"episodes must not be negative, but it is {episodes}")
    threads = thread_count(threads, episodes)
    setups, models = BundleList(setup_for(each, router.observer) for each in scenarios), largest(scenarios)
    seeds, outcomes = episode_seeds(seed, episodes), np.zeros(episodes, OUTCOME)
    work = max(len(model.trains) * model.horizon for model in models)
    batch = max(min(_TRAIN_TICKS_PER_BATCH // work, episodes // (threads * _BATCHES_PER_THREAD)), 1)
    batch_starts, abandoned = iter(range(0, episodes, batch)), threading.Event()

    def play_batches() -> None:
        # Without an arena each, the threads' small arrays would share cache lines.
        with arena() if threads > 1 else contextlib.nullcontext():
            simulation = Simulation(models, departures, router.observer)
            bound = router.bind(simulation)
        for first in batch_starts:
            if abandoned.is_set():
                return
            failed = _play(simulation.episode, setups, bound, seeds, outcomes, first, min(first + batch, episodes))
            if failed >= 0:
                simulation.scenario = scenarios[failed % len(scenarios)]
                raise ValueError(f"episode {failed}: {simulation.refusal(bound.last_action)}")

    # A thread of its own also keeps a policy's `np.random` apart from the caller's.
    if threads == 1 and not router.uses_np_random:
        play_batches()
    else:
        with ThreadPoolExecutor(threads) as pool:
            try:
                for job in [pool.submit(play_batches) for _ in range(threads)]:
                    job.result()
            finally:
                abandoned.set()
    return outcomes.view(np.recarray)


def episode_seeds(seed: int, episodes: int) -> np.ndarray:
    """The seed of each episode's dice. More episodes only add to the list."""
    return np.random.default_rng(seed).integers(2**63, size=episodes)


def _as_router(policy: str | Callable[..., int] | CompiledRouter, observer: CompiledObserver | None) -> CompiledRouter:
    if not isinstance(policy, str | CompiledRouter):
        return CompiledRouter(policy, observer or StandardObserver(), uses_np_random=True)
    if observer is not None:
        raise ValueError("observer= is for a jitted function; this policy has its own")
    if isinstance(policy, str) and policy not in COMPILED_BASELINES:
        raise ValueError(f"policy must be one of {', '.join(COMPILED_BASELINES)} or a jitted function, not {policy!r}")
    return COMPILED_BASELINES[policy] if isinstance(policy, str) else policy


@kernel
def _play(
    episode: Episode,
    setups: BundleList[Setup],
    bound: BoundRouter,
    seeds: np.ndarray,
    outcomes: np.ndarray,
    first: int,
    end: int,
) -> int:
    """Returns the episode in which the router chose a masked action, or -1."""
    for number in range(first, end):
        if not play_episode(episode, setups[number % len(setups)], bound, seeds[number]):
            return number
        write_outcome(episode, outcomes, number)
    return -1
