"""The exit scorer as a BenchMARL model, so that what it learns also runs compiled, without torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from benchmarl.models.common import Model, ModelConfig
from tensordict import TensorDictBase
from torchrl.modules import MLP

from switchfl.lookahead import PER_EXIT, SHARED, LookaheadObserver, Shared

from ..routers.exit_scorer import INPUTS


class ExitScorerModel(Model):
    """Gives `scale` times each exit's score, and 0 for STOP, from `LookaheadObserver`'s features.

    With `value_cells`, a network of those layers adds one value to all three. That makes them Q-values
    whose best action is still the scorer's.
    """

    def __init__(self, units: int, scale: float, value_cells: Sequence[int], **common: Any) -> None:
        super().__init__(**common)
        if self.input_leaf_spec.shape[-1] != LookaheadObserver.size or self.is_critic or not self.share_params:
            raise ValueError("the exit scorer is a shared policy for the lookahead observer")
        self.scale = scale
        self.hidden = torch.nn.Parameter(torch.randn(INPUTS, units) / INPUTS**0.5)
        self.output = torch.nn.Parameter(torch.zeros(units))
        self.bypass = torch.nn.Parameter(torch.zeros(2, INPUTS))
        self.value = (
            MLP(LookaheadObserver.size, 1, num_cells=value_cells, activation_class=torch.nn.ReLU)
            if value_cells
            else None
        )
        self.to(self.device)

    def _forward(self, tensordict: TensorDictBase) -> TensorDictBase:
        observation = tensordict.get(self.in_key)
        shared, exits = observation[..., None, :SHARED], observation[..., SHARED:].unflatten(-1, (2, PER_EXIT))
        # One product gives the hidden layer and both bypasses, and the shared features enter it once.
        layer = torch.cat([self.hidden, self.bypass.T], dim=1)
        hidden, running, departing = (shared @ layer[:SHARED] + exits @ layer[SHARED:]).tensor_split([-2, -1], dim=-1)
        bypass = torch.where(shared[..., Shared.DEPARTING, None] > 0, departing, running).squeeze(-1)
        values = torch.nn.functional.pad(self.scale * (hidden.relu() @ self.output + bypass), (0, 1))
        return tensordict.set(self.out_key, values if self.value is None else values + self.value(observation))

    def weights(self) -> dict[str, np.ndarray]:
        """The arrays that `routers.exit_scorer` takes."""
        return {name: array.detach().cpu().numpy().copy() for name, array in self.named_parameters(recurse=False)}

    @torch.no_grad()
    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        for name, array in self.named_parameters(recurse=False):
            array.copy_(torch.tensor(weights[name]))


@dataclass
class ExitScorerConfig(ModelConfig):
    units: int = 16
    scale: float = 1.0
    value_cells: Sequence[int] = ()

    @staticmethod
    def associated_class() -> type[Model]:
        return ExitScorerModel
