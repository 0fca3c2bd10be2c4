"""From a suite's name to a TorchRL env."""

import os
from collections.abc import Sequence
from typing import Any

import torch
from tensordict import TensorDictBase

from switchfl import Scenario

from ..documents import no_such
from ..suites import Suite, load_suite
from .batched import BatchedSwitchEnv
from .per_switch import SwitchWrapper
from .task_env import TaskSwitchEnv

SuiteSource = Suite | str | os.PathLike[str]
SCENARIOS_PER_TASK = 64


def as_suite(suite: SuiteSource) -> Suite:
    return suite if isinstance(suite, Suite) else load_suite(suite)


def split_scenarios(suite: Suite, tasks: str | Sequence[str] | None, split: str, count: int) -> list[Scenario]:
    """The first `count` scenarios of each task in a split. None stands for all tasks."""
    draw = {
        "training": lambda task: suite.training_scenarios(task, range(count)),
        "validation": lambda task: suite.validation_scenarios(task, range(count)),
        "test": lambda task: suite.test_scenarios(task)[:count],
    }
    if split not in draw:
        raise no_such("split", split, draw)
    names = suite.select([tasks] if isinstance(tasks, str) else tasks).tasks
    return [scenario for task in names for scenario in draw[split](task)]


def scenarios_on_one_map(suite: Suite, task: str | None, split: str, count: int) -> list[Scenario]:
    """Those of a task's scenarios that share the first one's map. None stands for the first task."""
    name = next(iter(suite.tasks)) if task is None else task
    recipe = suite.task(name)
    if recipe.map_seed is None:
        count = min(count, recipe.timetables_per_map if split == "training" else 1)
    return split_scenarios(suite, name, split, count)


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
    suite = as_suite(suite)
    drawn = split_scenarios(suite, task, split, scenarios)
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
