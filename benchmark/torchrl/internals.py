"""All use of TorchRL's private parts, apart from the hooks that it tells subclasses to override."""

import torch
from tensordict import TensorDictBase
from torchrl.envs import EnvBase
from torchrl.modules import MultiAgentMLP


def run_shared_network(mlp: MultiAgentMLP, rows: torch.Tensor) -> torch.Tensor:
    """The network that all agents share, on any rows. Calling `mlp` itself needs a row for every agent."""
    with mlp.params.to_module(mlp._empty_net):
        return mlp._empty_net(rows)


def skipped_step(env: EnvBase, tensordict: TensorDictBase) -> TensorDictBase:
    """The `next` entry of an env that does not step: what it showed before, and no reward."""
    return env._skip_tensordict(tensordict)
