"""AEC environments that play a list of scenarios on one map."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from switchfl import ASyncSwitchEnv, Scenario
from switchfl.engine.network import network_of
from switchfl.observer import CompiledObserver, StandardObserver
from switchfl.simulation import Simulation, as_scenarios


class TaskSwitchEnv(ASyncSwitchEnv):
    """Each reset draws one of `scenarios`, leaving out those with no decision. The options are the base class's."""

    def __init__(self, scenarios: Scenario | Sequence[Scenario], **options: Any) -> None:
        super().__init__(as_scenarios(scenarios, None)[0], **options)
        self._draws = np.random.default_rng(0)
        self.play(scenarios)

    def play(self, scenarios: Scenario | Sequence[Scenario]) -> None:
        """Take up other scenarios, from the next reset on."""
        scenarios = as_scenarios(scenarios, None)
        if any(network_of(s) is not self.network or len(s.trains) != len(self.scenario.trains) for s in scenarios):
            raise ValueError("the switches are the agents, so all scenarios need one map and one number of trains")
        self.scenarios = list(filter(self._has_decision, scenarios))
        if not self.scenarios:
            raise ValueError("no switch ever has a decision in these scenarios, so there is nothing to step")

    def _has_decision(self, scenario: Scenario) -> bool:
        simulation = Simulation([scenario], self.departures, every_decision=not self.skip_forced)
        simulation.reset()
        return not simulation.over

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._draws = np.random.default_rng(seed)
        drawn = self.scenarios[self._draws.integers(len(self.scenarios))]
        super().reset(options={"scenario": drawn} | (options or {}))


class FourPortObserver(CompiledObserver):
    """The standard observation as vector envs have it: float32, and laid out for four ports."""

    size, low, high = StandardObserver.size, StandardObserver.low, StandardObserver.high
    function = staticmethod(StandardObserver.function)
