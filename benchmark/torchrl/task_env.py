"""AEC environments that play a list of scenarios on one map."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from switchfl import ASyncSwitchEnv, Scenario
from switchfl.engine.state import ACTIONS, STOP
from switchfl.engine.timing import total_delay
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
        if any(s.network is not self.network or len(s.trains) != len(self.scenario.trains) for s in scenarios):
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


class TeamSwitchEnv(TaskSwitchEnv):
    """A fully cooperative game in which all switches have the same spaces, as value factorisation needs.

    - Actions: 0 and 1 for the train's exits, 2 for STOP. Only choices are asked.
    - Reward: for every switch on every step, the fall of the mean delay, in horizons. The last step
      covers all ticks up to the horizon, so a deadlock is paid for.
    """

    def __init__(self, scenarios: Scenario | Sequence[Scenario], observer: CompiledObserver, departures: str) -> None:
        observer = FourPortObserver() if isinstance(observer, StandardObserver) else observer
        super().__init__(scenarios, observer=observer, departures=departures, skip_forced=True)

    @cached_property
    def action_spaces(self) -> dict[str, spaces.Space[Any]]:  # type: ignore[override]
        return {agent: spaces.Discrete(ACTIONS) for agent in self.possible_agents}

    def action_mask(self, agent: str) -> np.ndarray:
        return self._three_actions(super().action_mask(agent))

    def _info(self, mask: np.ndarray, next_switch: int) -> dict[str, Any]:
        return super()._info(self._three_actions(mask), next_switch)

    def _three_actions(self, own_mask: np.ndarray) -> np.ndarray:
        return (self.simulation.mask if own_mask[:-1].any() else np.arange(ACTIONS) == STOP).astype(np.int8)

    def step(self, action: Any) -> None:
        if self.active_train is None:
            self.rewards.update(dict.fromkeys(self.agents, 0.0))
            super().step(None if action == STOP else action)
            return
        if action not in range(ACTIONS) or not self.simulation.mask[action]:
            raise self.simulation.refusal(action)
        agent, before, owed = self.agent_selection, total_delay(self.world), dict(self._cumulative_rewards)
        super().step(self.switch_action(action))
        reward = (before - total_delay(self.world)) / len(self.scenario.trains) / self.scenario.horizon
        self.rewards.update(dict.fromkeys(self.agents, reward))
        self._cumulative_rewards = owed | {agent: 0.0}
        self._accumulate_rewards()
