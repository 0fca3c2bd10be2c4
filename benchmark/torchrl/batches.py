"""What the natively batched envs share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase

from switchfl import Scenario
from switchfl.observer import CompiledObserver
from switchfl.simulation import as_scenarios

from .internals import unchecked_tensordict

Scenarios = Scenario | Sequence[Scenario] | Mapping[str, Sequence[Scenario]]
"""A mapping gives each task's."""


def number_tasks(scenarios: Scenarios, observer: CompiledObserver) -> tuple[list[str], list[Scenario], np.ndarray]:
    """The tasks' names, all their scenarios, and the number of each scenario's task."""
    by_task = scenarios if isinstance(scenarios, Mapping) else {"all": scenarios}
    checked = [as_scenarios(each, observer) for each in by_task.values()]
    numbers = np.repeat(np.arange(len(checked)), list(map(len, checked)))
    return list(by_task), [scenario for each in checked for scenario in each], numbers


def marked_worlds(tensordict: TensorDictBase | None, key: str) -> np.ndarray | None:
    """The worlds that TorchRL's `_reset` or `_step` picks out, or None for all."""
    marked = None if tensordict is None else tensordict.get(key, None)
    return None if marked is None else marked.reshape(-1).cpu().numpy()


def as_tensordict(entries: Mapping[str, Any], shape: Any, device: torch.device | None = None) -> TensorDict:
    """Each entry is an array that begins with `shape`, or such a TensorDict."""
    tensors = {name: torch.from_numpy(each) if isinstance(each, np.ndarray) else each for name, each in entries.items()}
    if device is None or device.type == "cpu":
        return unchecked_tensordict(tensors, torch.Size(shape), device)
    return TensorDict(tensors, shape, device=device)
