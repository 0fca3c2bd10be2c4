"""All use of the private parts of TorchRL and TensorDict, apart from the hooks that it tells subclasses to override."""

from typing import Any

import torch
from tensordict import TensorDict, TensorDictBase
from torchrl.envs import EnvBase
from torchrl.modules import MultiAgentMLP


def run_shared_network(mlp: MultiAgentMLP, rows: torch.Tensor) -> torch.Tensor:
    """The network that all agents share, on any rows. Calling `mlp` itself needs a row for every agent."""
    with mlp.params.to_module(mlp._empty_net):
        return mlp._empty_net(rows)


def unchecked_tensordict(entries: dict[str, Any], shape: torch.Size, device: torch.device | None) -> TensorDict:
    """Of entries that are known to fit the shape and to lie on the device. Checking that takes five times as long."""
    return TensorDict._new_unsafe(entries, shape, device, nested=False)


def skipped_step(env: EnvBase, tensordict: TensorDictBase) -> TensorDictBase:
    """The `next` entry of an env that does not step: what it showed before, and no reward."""
    return env._skip_tensordict(tensordict)
