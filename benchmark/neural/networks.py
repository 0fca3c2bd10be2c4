"""The torch side of `routers.network`: the same two kinds of policy, and a critic."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from pydantic import PositiveInt

from switchfl.observer import CompiledObserver

from ..documents import Document
from ..routers.checkpoint import Arrays, NetworkKind
from ..routers.network import OUTPUTS, exchanged_exits

_CLOSED = -1e9
_OUTPUT_SCALE = 0.1  # so that a new policy tries all actions alike
_ROWS_IN_CACHE = 2048


class NetworkSettings(Document):
    """A file of `conf/network`."""

    kind: NetworkKind
    cells: list[PositiveInt]


class Perceptron(torch.nn.Module):
    """Linear layers with ReLU between them. Its random weights come from `rng`, not from torch's global state."""

    def __init__(self, widths: Sequence[int], rng: np.random.Generator) -> None:
        super().__init__()
        self.depth = len(widths) - 1
        for number, (inputs, outputs) in enumerate(itertools.pairwise(widths)):
            scale = (2 / inputs) ** 0.5 * (_OUTPUT_SCALE if number == self.depth - 1 else 1)
            weight = torch.from_numpy(rng.normal(0, scale, (outputs, inputs)).astype(np.float32))
            self.register_parameter(f"weight{number}", torch.nn.Parameter(weight))
            self.register_parameter(f"bias{number}", torch.nn.Parameter(torch.zeros(outputs)))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        for number in range(self.depth):
            weight, bias = getattr(self, f"weight{number}"), getattr(self, f"bias{number}")
            values = torch.nn.functional.linear(values.relu_() if number else values, weight, bias)
        return values

    def arrays(self) -> Arrays:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.named_parameters()}


class Policy(torch.nn.Module):
    """Gives the three actions' scores for rows of observations. A masked action's is far below any other."""

    exchanged: torch.Tensor

    def __init__(self, network: NetworkSettings, observer: CompiledObserver, rng: np.random.Generator) -> None:
        super().__init__()
        self.kind = network.kind
        self.layers = Perceptron([observer.size, *network.cells, OUTPUTS[network.kind]], rng)
        if network.kind == "exits":
            self.register_buffer("exchanged", torch.from_numpy(exchanged_exits(observer)), persistent=False)

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        if self.kind == "mlp":
            return self.layers(observations).masked_fill(~masks, _CLOSED)
        # Most choices have one open exit, so only the open ones are scored.
        exits, rows = masks[:, :2].T.nonzero().T
        first, second = rows.tensor_split([int((exits == 0).sum())])
        views = [observations.index_select(0, first), observations.index_select(0, second)]
        views[1] = views[1].gather(1, self.exchanged.expand_as(views[1]))
        return torch.where(masks, 0.0, _CLOSED).index_put((rows, exits), self.layers(torch.cat(views))[:, 0])


@torch.no_grad()
def in_pieces(network: torch.nn.Module, *columns: torch.Tensor) -> torch.Tensor:
    """The network's output for many rows, computed a few at a time, which is quicker than all at once."""
    return torch.cat([network(*piece) for piece in zip(*(each.split(_ROWS_IN_CACHE) for each in columns), strict=True)])
