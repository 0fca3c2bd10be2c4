"""A BenchMARL experiment that is advanced one iteration at a time, to be timed."""

import contextlib
import warnings
from collections.abc import Iterator
from functools import cached_property

import torch
from benchmarl.experiment import Experiment
from benchmarl.utils import local_seed
from tensordict import TensorDict, TensorDictBase
from torchrl import logger as torchrl_logger

from ..torchrl import GROUP
from .delivered import delivered_shares


@contextlib.contextmanager
def isolated(seed: int) -> Iterator[None]:
    """BenchMARL uses the global random states, so they are put back. One thread gives the same sums everywhere."""
    with local_seed(), warnings.catch_warnings(), contextlib.ExitStack() as undo:
        warnings.filterwarnings("ignore", module="torch|benchmarl|tensordict")  # of how they call each other
        undo.callback(torchrl_logger.setLevel, torchrl_logger.level)
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torchrl_logger.setLevel("WARNING")
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        yield


class SteppedExperiment(Experiment):
    """It keeps no folder and no logs."""

    def _setup_name(self) -> None:
        pass

    def _setup_logger(self) -> None:
        pass

    @cached_property
    def _batches(self) -> Iterator[TensorDictBase]:
        return iter(self.collector)

    def iterate(self) -> dict[str, float]:
        """Collect a batch and learn from it, as `run` does. Returns figures for the learning curve."""
        batch, config, buffer = next(self._batches), self.config, self.replay_buffers[GROUP]
        transitions = self.algorithm.process_batch(GROUP, batch.to(config.train_device)).reshape(-1)
        buffer.extend(transitions.to(buffer.storage.device))
        minibatches = -(-config.train_batch_size(self.on_policy) // config.train_minibatch_size(self.on_policy))
        updates = [self._optimizer_loop(GROUP) for _ in range(config.n_optimizer_steps(self.on_policy) * minibatches)]
        self.collector.update_policy_weights_()
        losses = TensorDict.stack(updates).select("loss", "loss_critic", "entropy", "kl_approx", strict=False)
        figures = {name: values.mean().item() for name, values in losses.items()}
        shares = delivered_shares(batch)
        return figures | ({"delivered": shares.mean().item()} if len(shares) else {})
