"""What the interfaces do with the list of scenarios that they are given."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine.setup import setup_of
from ..engine.state import Setup
from ..observer import CompiledObserver
from ..scenario import Scenario, checked_departures


class Capacity(NamedTuple):
    """The room that a world needs."""

    trains: int
    resources: int
    lines: int
    platforms: int
    ticks: int

    @classmethod
    def of(cls, scenario: Scenario) -> "Capacity":
        setup = setup_of(scenario)
        track, platforms = setup.track, setup.timetable.platforms
        return cls(len(setup.trains), track.resource_count, len(track.lines), len(platforms), scenario.horizon)


def setup_for(scenario: Scenario, observer: CompiledObserver | None) -> Setup:
    """What a kernel must load to play `scenario` with this observer, or with none."""
    return observer.setup(scenario) if observer else setup_of(scenario)


def largest(scenarios: Sequence[Scenario]) -> list[Scenario]:
    """A few scenarios that stand for all in sizing a `Simulation`."""
    sizes = np.array([Capacity.of(scenario) for scenario in scenarios])
    return [scenarios[index] for index in sorted(set(sizes.argmax(axis=0).tolist()))]


def as_scenarios(scenarios: Scenario | Sequence[Scenario], observer: CompiledObserver | None) -> list[Scenario]:
    """A checked list of scenarios, each with what the observer prepares for it."""
    scenarios = [scenarios] if isinstance(scenarios, Scenario) else list(scenarios)
    if not scenarios:
        raise ValueError("at least one scenario is needed")
    for scenario in scenarios:
        if not isinstance(scenario, Scenario):
            raise TypeError(f"expected a Scenario, not {type(scenario).__name__}; see Scenario.from_rail_env")
        if observer:
            observer.setup(scenario)
    return scenarios


def shared_departures(scenarios: Sequence[Scenario], departures: str | None) -> str:
    """`departures`, or else the setting that all the scenarios carry."""
    if departures is None and len({scenario.departures for scenario in scenarios}) > 1:
        raise ValueError("some of these scenarios have automatic departures and some signalled; choose by departures=")
    return scenarios[0].departures if departures is None else checked_departures(departures)
