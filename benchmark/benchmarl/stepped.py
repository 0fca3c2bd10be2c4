"""A BenchMARL experiment that is advanced one iteration at a time, by a loop that is not BenchMARL's."""

import contextlib
import time
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import torch
from benchmarl.utils import local_seed
from tensordict import TensorDictBase
from torchrl import logger as torchrl_logger
from torchrl.modules import EGreedyModule

from ..neural.threads import torch_threads
from .delivered import keep_earlier_validations
from .internals import OpenExperiment

_LOSSES = ("loss", "loss_critic", "loss_qvalue", "entropy", "kl_approx")


@contextlib.contextmanager
def isolated(seed: int, threads: int = 1) -> Iterator[None]:
    """BenchMARL uses the global random states, so they are put back."""
    with local_seed(), torch_threads(threads), warnings.catch_warnings(), contextlib.ExitStack() as undo:
        warnings.filterwarnings("ignore", module="torch|benchmarl|tensordict")  # of how they call each other
        undo.callback(torchrl_logger.setLevel, torchrl_logger.level)
        torchrl_logger.setLevel("WARNING")
        torch.manual_seed(seed)
        yield


class SteppedExperiment(OpenExperiment):
    """It has one group, and keeps no folder and no logs until `log_to`."""

    def log_to(self, folder: Path) -> None:
        self.start_logs(folder)
        keep_earlier_validations(self)

    @property
    def group(self) -> str:
        return next(iter(self.group_map))

    @cached_property
    def _batches(self) -> Iterator[TensorDictBase]:
        return iter(self.collector)

    def iterate(self) -> tuple[TensorDictBase, dict[str, float]]:
        """Collect a batch and learn from it, as `run` does. Returns the batch, and the mean losses."""
        began, batch, step = time.monotonic(), next(self._batches), self.n_iters_performed
        self.total_frames += batch.numel()
        if self.logger:
            self.mean_return = self.logger.log_collection(batch, self.task, self.total_frames, step)
        collected, losses = time.monotonic(), self._learn(batch)
        self.collector.update_policy_weights_()
        self.n_iters_performed += 1
        self.total_time += time.monotonic() - began
        if self.logger:
            self.logger.log_training(self.group, losses, step)
            timers = {"timers/collection_time": collected - began, "timers/training_time": time.monotonic() - collected}
            self.logger.log(timers | {"counters/total_frames": self.total_frames}, step)
            self.logger.commit()
            if self.config.checkpoint_interval and self.total_frames % self.config.checkpoint_interval == 0:
                self.save()
        return batch, {name: losses[name].mean().item() for name in _LOSSES if name in losses}

    def _learn(self, batch: TensorDictBase) -> TensorDictBase:
        config, buffer = self.config, self.replay_buffers[self.group]
        rows = batch.exclude("info", (self.group, "info"), ("next", self.group, "info")).to(config.train_device)
        rows = self.algorithm.process_batch(self.group, rows)
        buffer.extend((rows if self.algorithm.has_rnn else rows.reshape(-1)).to(buffer.storage.device))
        minibatches = -(-config.train_batch_size(self.on_policy) // config.train_minibatch_size(self.on_policy))
        updates = [self.update(self.group) for _ in range(config.n_optimizer_steps(self.on_policy) * minibatches)]
        for module in self.policy.modules():
            if isinstance(module, EGreedyModule):
                module.step(batch.numel())
        return torch.stack(updates)
