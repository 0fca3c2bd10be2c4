"""What the timings compare with: a team game of switches through TorchRL's stock `PettingZooWrapper`."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from tensordict import TensorDictBase
from torchrl.envs import EnvBase, PettingZooWrapper, Transform

from switchfl import Scenario
from switchfl.engine.state import ACTIONS, STOP
from switchfl.engine.timing import total_delay
from switchfl.observer import CompiledObserver, StandardObserver

from ..benchmarl import PerSwitchTask
from ..torchrl import GROUP
from ..torchrl.per_switch import groups_by_shape
from ..torchrl.task_env import FourPortObserver, TaskSwitchEnv


def stock_wrapper(env: TaskSwitchEnv) -> EnvBase:
    return PettingZooWrapper(env, group_map=groups_by_shape(env), use_mask=True)


class StockTask(PerSwitchTask):
    def get_env_fun(self, num_envs: int, continuous_actions: bool, seed: int, device: Any) -> Callable[[], EnvBase]:
        return lambda: stock_wrapper(TeamSwitchEnv(self.scenarios("training"), StandardObserver(), self.departures))

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        return [_IdleSwitchesStop()]


class _IdleSwitchesStop(Transform):
    """TorchRL allows an idle agent every action, and BenchMARL would learn from those that it draws."""

    def _call(self, tensordict: TensorDictBase) -> TensorDictBase:
        group = tensordict[GROUP]
        only_stop = torch.arange(ACTIONS, device=group.device) == STOP
        group["action_mask"] = torch.where(group["mask"][..., None], group["action_mask"], only_stop)
        return tensordict

    def _reset(self, tensordict: TensorDictBase, tensordict_reset: TensorDictBase) -> TensorDictBase:
        return self._call(tensordict_reset)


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
