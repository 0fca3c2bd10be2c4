"""Departure delays in stock Flatland: reading its generator's settings, and making it play our draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.disruptions import delay_draws, drawn_delay
from ..scenario import Breakdown, DepartureDelays, ScenarioError, checked_delays
from . import flatland_compat as flatland

DRAWN_ANEW = (
    "its departure delays were drawn anew, so they and the durations of its breakdowns are not stock Flatland's"
)


class SeededDelays(flatland.EffectsGenerator):
    """Makes a stock `RailEnv` play a scenario's departure delays. Flatland says which trains they can strike."""

    def __init__(self, rate: float, shortest: int, longest: int, seed: int) -> None:
        super().__init__()
        self.delays = DepartureDelays(rate, shortest, longest, seed)
        self._draws = delay_draws(checked_delays(self.delays))

    def striking(self, env: flatland.RailEnv, tick: int) -> list[Breakdown]:
        """The delays that begin on `tick`, given the env as it is just before."""
        exposed = (agent.handle for agent in env.agents if flatland.StopDelays._condition(agent))
        drawn = (Breakdown(tick, handle, drawn_delay(self._draws, handle, tick)) for handle in exposed)
        return [delay for delay in drawn if delay.duration]

    def on_episode_step_start(self, env: flatland.RailEnv, *args: Any, **kwargs: Any) -> flatland.RailEnv:
        for delay in self.striking(env, env._elapsed_steps):
            env.agents[delay.train].malfunction_handler.malfunction_down_counter = delay.duration
        return env

    def __getstate__(self) -> dict[str, Any]:
        return {"cls": self.fullname, "specs": {"kwargs": self.delays._asdict()}}


class RandomDelays:
    """The settings of an `IntermediateStopMalfunctionEffectsGenerator`, whose own draws depend on the actions."""

    def __init__(self, rate: Any, shortest: int, longest: int, earliest: int | None) -> None:
        if earliest is not None and earliest > 1:
            raise ScenarioError(f"departure delays with earliest_malfunction={earliest} are not supported, only 0")
        self.delays = DepartureDelays(max(rate, 0), shortest, longest, 0)


DelaySource = SeededDelays | RandomDelays


def delay_sources(effects: Sequence[flatland.EffectsGenerator]) -> list[DelaySource]:
    return [
        each
        if isinstance(each, SeededDelays)
        else RandomDelays(each._malfunction_rate, each._min_duration, each._max_duration, each._earliest_condition)
        for each in effects
        if is_delay_effect(each)
    ]


def is_delay_effect(effect: flatland.EffectsGenerator) -> bool:
    return type(effect) in (SeededDelays, flatland.StopDelays)


def draw_delays(sources: Sequence[DelaySource], rng: np.random.RandomState) -> DepartureDelays | None:
    if len(sources) > 1:
        raise ScenarioError(f"there are {len(sources)} generators of departure delays; at most one is supported")
    if not sources:
        return None
    if isinstance(sources[0], SeededDelays):
        return sources[0].delays
    return sources[0].delays._replace(seed=int(rng.randint(2**63, dtype=np.int64)))


def delay_notes(sources: Sequence[DelaySource]) -> tuple[str, ...]:
    return (DRAWN_ANEW,) * any(isinstance(source, RandomDelays) for source in sources)
