"""Draws an episode's breakdowns beforehand, exactly as Flatland would while playing it."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..scenario import MAX_BREAKDOWNS, Breakdown, ScenarioError
from . import flatland_compat as flatland
from .delays import is_delay_effect

_STOCK_GENERATORS = (flatland.ParamMalfunctionGen, flatland.NoMalfunctionGen, flatland.FileMalfunctionGen)


class ScheduledBreakdowns(flatland.EffectsGenerator):
    """Makes a stock `RailEnv` play a given list of breakdowns."""

    def __init__(self, breakdowns: Iterable[Sequence[int]] = ()) -> None:
        super().__init__()
        self._by_tick: dict[int, list[Breakdown]] = defaultdict(list)
        self.add(breakdowns)

    def add(self, breakdowns: Iterable[Sequence[int]]) -> None:
        for breakdown in breakdowns:
            self._by_tick[breakdown[0]].append(Breakdown(*breakdown))

    @property
    def breakdowns(self) -> list[Breakdown]:
        return sorted(itertools.chain.from_iterable(self._by_tick.values()))

    def on_episode_step_start(self, env: flatland.RailEnv, *args: Any, **kwargs: Any) -> flatland.RailEnv:
        for breakdown in self._by_tick.get(env._elapsed_steps, ()):
            env.agents[breakdown.train].malfunction_handler.malfunction_down_counter = breakdown.duration
        return env

    def __getstate__(self) -> dict[str, Any]:
        return {"cls": self.fullname, "specs": {"kwargs": {"breakdowns": [list(each) for each in self.breakdowns]}}}


class RandomBreakdowns(NamedTuple):
    """A `ParamMalfunctionGen`: its settings, and its million draws if it has made them."""

    rate: float
    min_duration: int
    max_duration: int
    draws: np.ndarray | None = None
    draws_used: int = 0


BreakdownSource = RandomBreakdowns | ScheduledBreakdowns


def effects_of(effects: flatland.EffectsGenerator) -> list[flatland.EffectsGenerator]:
    """The single generators that have any effect on the trains, in the order that Flatland asks."""
    kind = type(effects)
    if kind is flatland.MultiEffectsGeneratorWrapped:
        return [effect for inner in effects.effects_generators for effect in effects_of(inner)]
    is_idle = kind is flatland.EffectsGenerator and not any(vars(effects).values())
    return [] if is_idle or kind is flatland.RecordStepsEffectsGenerator else [effects]


def breakdown_sources(effects: Sequence[flatland.EffectsGenerator]) -> list[BreakdownSource]:
    """What breaks trains down. Any other effect but departure delays is refused."""
    return [_breakdown_source(effect) for effect in effects if not is_delay_effect(effect)]


def _breakdown_source(effects: flatland.EffectsGenerator) -> BreakdownSource:
    kind = type(effects)
    if kind is ScheduledBreakdowns:
        return effects
    culprit = effects.malfunction_generator if kind is flatland.MalfunctionEffectsGenerator else effects
    if type(culprit) not in _STOCK_GENERATORS:
        name = getattr(culprit, "__qualname__", type(culprit).__name__)
        raise ScenarioError(
            f"{name} may depend on the state of the episode, so it cannot be drawn beforehand; "
            "use ParamMalfunctionGen for breakdowns, and IntermediateStopMalfunctionEffectsGenerator for delays"
        )
    rate, min_duration, max_duration = culprit.MFP
    return RandomBreakdowns(rate, min_duration, max_duration, culprit._cached_rand, culprit._rand_idx)


def draw_breakdowns(
    sources: Sequence[BreakdownSource], rng: np.random.RandomState, trains: int, horizon: int
) -> tuple[Breakdown, ...]:
    """The breakdowns that take effect, given the env's generator as it is before the first tick."""
    if all(isinstance(source, RandomBreakdowns) and source.rate <= 0 for source in sources):
        return ()
    breakdowns, working_from = [], [1] * trains

    def strike(tick: int, source: int, train: int, duration: int | None) -> None:
        # A duration is drawn even for a train that is broken already, or has arrived.
        if isinstance(settings := sources[source], RandomBreakdowns):
            duration = int(rng.randint(settings.min_duration, settings.max_duration + 1)) + 1
        if duration and duration > 0 and tick >= working_from[train]:
            breakdowns.append(Breakdown(tick, train, duration))
            working_from[train] = tick + duration

    # Each source makes its million draws on the first tick, after the sources before it have struck.
    later = []
    for number, source in enumerate(sources):
        for tick, train, duration in _hits(source, rng, trains, horizon):
            if tick == 1:
                strike(tick, number, train, duration)
            else:
                later.append((tick, number, train, duration))
    for hit in sorted(later, key=lambda hit: hit[:3]):
        strike(*hit)
    return tuple(breakdowns)


def _hits(
    source: BreakdownSource, rng: np.random.RandomState, trains: int, horizon: int
) -> Sequence[tuple[int, int, int | None]]:
    if isinstance(source, ScheduledBreakdowns):
        return [breakdown for breakdown in source.breakdowns if breakdown.tick <= horizon and breakdown.train < trains]
    period, asked = flatland.BREAKDOWN_DRAWS, trains * horizon
    draws = rng.rand(period) if source.draws is None else np.asarray(source.draws)
    first_lap = np.sort((np.flatnonzero(draws < 1 - np.exp(-source.rate)) - source.draws_used - 1) % period)
    if len(first_lap) * asked // period > MAX_BREAKDOWNS:
        raise ScenarioError(f"a breakdown rate of {source.rate} gives more than the limit of {MAX_BREAKDOWNS:,}")
    hits = (np.arange(0, asked, period)[:, None] + first_lap).ravel()
    return [(hit // trains + 1, hit % trains, None) for hit in hits[hits < asked].tolist()]
