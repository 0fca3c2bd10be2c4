"""From a suite's name to a TorchRL env."""

from collections.abc import Sequence
from typing import Any

import torch
from tensordict import TensorDictBase

from .batched import BatchedSwitchEnv
from .per_switch import SwitchWrapper
from .splits import SCENARIOS_PER_TASK, SuiteSource, as_suite, scenarios_on_one_map, split_scenarios
from .task_env import TaskSwitchEnv


def pettingzoo_env(
    suite: SuiteSource,
    task: str | None = None,
    *,
    split: str = "training",
    scenarios: int = SCENARIOS_PER_TASK,
    seed: int | None = None,
    device: torch.device | str = "cpu",
    **options: Any,
) -> SwitchWrapper:
    """The AEC env of a task, by default the suite's first, with the switches grouped by type.

    The agents belong to a map, so a task with changing maps stays on the first of its split. The
    `options` are those of `ASyncSwitchEnv`.
    """
    suite = as_suite(suite)
    env = TaskSwitchEnv(scenarios_on_one_map(suite, task, split, scenarios), departures=suite.departures, **options)
    return SwitchWrapper(env, seed, device)


def batched_env(
    suite: SuiteSource,
    task: str | Sequence[str] | None = None,
    *,
    num_envs: int,
    split: str = "training",
    scenarios: int = SCENARIOS_PER_TASK,
    seed: int | None = 0,
    **options: Any,
) -> BatchedSwitchEnv:
    """Many worlds on the first `scenarios` of one task, some or all. The `options` are `BatchedSwitchEnv`'s."""
    suite = as_suite(suite, task)
    drawn = {name: split_scenarios(suite.select([name]), split, scenarios) for name in suite.tasks}
    return BatchedSwitchEnv(drawn, num_envs, departures=suite.departures, seed=seed, **options)


def random_policy(tensordict: TensorDictBase) -> TensorDictBase:
    """Draws an allowed action for every slot. Unlike TorchRL's own, it reads the masks in the TensorDict.

    `ParallelEnv` and collectors keep a copy of the action spec, whose masks go stale.
    """
    for group in tensordict.values():
        if isinstance(group, TensorDictBase) and "action_mask" in group:
            mask = group["action_mask"]
            group["action"] = torch.rand(mask.shape, device=mask.device).masked_fill(~mask, -1).argmax(-1)
    return tensordict
