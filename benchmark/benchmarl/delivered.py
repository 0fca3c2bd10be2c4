"""The share of trains delivered, read from BenchMARL's batches and logged."""

import torch
from benchmarl.experiment import Callback
from tensordict import TensorDictBase

from ..torchrl import GROUP


def delivered_shares(batch: TensorDictBase) -> torch.Tensor:
    """The share of trains delivered in each episode that ends within `batch`, in either layout."""
    after, ended = batch["next"], batch["next", "done"].squeeze(-1)
    if "delivered" in after:
        return after["delivered"][ended]
    return after[GROUP, "info", "arrived_trains"][ended].mean((1, 2))


class LogDelivered(Callback):
    """Logs `eval/delivered`, and keeps each value in `shares`. An episode that is cut short counts as 0."""

    def __init__(self) -> None:
        super().__init__()
        self.shares: list[float] = []

    def on_evaluation_end(self, rollouts: list[TensorDictBase]) -> None:
        self.shares.append(torch.stack([delivered_shares(each)[:1].sum() for each in rollouts]).mean().item())
        self.experiment.logger.log({"eval/delivered": self.shares[-1]}, step=self.experiment.n_iters_performed)
