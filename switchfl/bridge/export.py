"""From a scenario to a stock `RailEnv`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..scenario import Place, Scenario
from . import flatland_compat as flatland
from .breakdowns import ScheduledBreakdowns
from .delays import SeededDelays
from .scores import rewards_of


def to_rail_env(scenario: Scenario, effects: flatland.EffectsGenerator | None = None) -> flatland.RailEnv:
    """A reset env that plays the scenario again after every further `reset()`. `effects` replace its disruptions."""
    flatland.forget_maps()
    height, width = scenario.grid.shape
    rail = flatland.RailGridTransitionMap(width, height, grid=scenario.grid.copy())
    generators = _Generators(scenario)
    with flatland.global_random_state_kept():
        env = flatland.RailEnv(
            width,
            height,
            rail_generator=flatland.rail_from_grid_transition_map(
                rail, {"level_free_positions": set(scenario.level_free)}
            ),
            line_generator=generators.lines,
            timetable_generator=generators.timetable,
            number_of_agents=len(scenario.trains),
            obs_builder_object=flatland.DummyObservationBuilder(),
            effects_generator=effects or _disruptions(scenario),
            rewards=rewards_of(scenario.score),
            random_seed=0,
        )
        env.reset()
    if effects is None:
        # Nothing in the env draws from it. It is saved with the env, and tells a policy which episode this is.
        env.random_seed = int(scenario.content_hash, 16)
    return env


def _disruptions(scenario: Scenario) -> flatland.EffectsGenerator:
    breakdowns = ScheduledBreakdowns(scenario.breakdowns)
    if scenario.delays is None:
        return breakdowns
    return flatland.MultiEffectsGeneratorWrapped(SeededDelays(*scenario.delays), breakdowns)


class _Generators:
    """Line and timetable generators that give the scenario's trains."""

    def __init__(self, scenario: Scenario) -> None:
        self.trains, self.horizon = scenario.trains, scenario.horizon

    def lines(self, *_: Any) -> flatland.Line:
        waypoints = {
            handle: [
                _waypoints(places) for places in [(train.start,), *(s.platforms for s in train.stops), train.targets]
            ]
            for handle, train in enumerate(self.trains)
        }
        return flatland.Line(waypoints, [train.speed for train in self.trains])

    def timetable(self, agents: list[flatland.EnvAgent], *_: Any) -> flatland.Timetable:
        # A line can name only one target cell, in every heading. This is our next sight of the agents.
        for agent, train in zip(agents, self.trains, strict=True):
            agent.targets = {((row, column), heading) for row, column, heading in train.targets}
        return flatland.Timetable(
            [
                [train.earliest_departure, *(stop.earliest_departure for stop in train.stops), None]
                for train in self.trains
            ],
            [[None, *(stop.latest_arrival for stop in train.stops), train.latest_arrival] for train in self.trains],
            self.horizon,
        )


def _waypoints(places: tuple[Place, ...]) -> list[flatland.Waypoint]:
    return [flatland.Waypoint((row, column), heading) for row, column, heading in places]


class Mirror:
    """A stock `RailEnv` that is told of each disruption only as it strikes, so `env` holds nothing of the future."""

    def __init__(self, scenario: Scenario) -> None:
        self._pending = list(reversed(scenario.breakdowns))
        self._delays = SeededDelays(*scenario.delays) if scenario.delays else None
        self._struck = ScheduledBreakdowns()
        self.env = to_rail_env(scenario, self._struck)

    def step(self, actions: Mapping[int, Any]) -> Any:
        """`env.step`, with this tick's disruptions."""
        tick = self.env._elapsed_steps + 1
        if self._delays:
            self._struck.add(self._delays.striking(self.env, tick))
        while self._pending and self._pending[-1].tick <= tick:
            self._struck.add([self._pending.pop()])
        return self.env.step(actions)

    def catch_up(self, train_actions: np.ndarray) -> flatland.RailEnv:
        """Play the rows of `train_actions` that the env has not played yet."""
        for actions in train_actions[self.env._elapsed_steps :].tolist():
            self.step(dict(enumerate(actions)))
        return self.env
