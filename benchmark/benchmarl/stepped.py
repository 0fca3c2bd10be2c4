"""A BenchMARL experiment that `switchfl train` can advance one iteration at a time."""

import contextlib
import warnings
from collections.abc import Iterator
from functools import cached_property

import torch
from benchmarl.experiment import Experiment
from benchmarl.utils import local_seed
from tensordict import TensorDict, TensorDictBase
from torchrl import logger as torchrl_logger

from switchfl import Scenario

from ..learners.checkpoint import Arrays
from ..learners.learner import Course
from ..torchrl import GROUP, Rewards
from .delivered import delivered_shares
from .tasks import BatchedLayout

_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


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


class CourseTask(BatchedLayout):
    """A course's scenarios, in place of a suite's. The training loop does the validation itself."""

    def __init__(self, course: Course, rewards: Rewards, state: bool) -> None:
        super().__init__(
            "course", course.departures, "lookahead", rewards=rewards.model_dump(), state=state, threads=course.threads
        )
        self.course = course

    def scenarios(self, split: str) -> list[Scenario]:
        return self.course.scenarios


class SteppedExperiment(Experiment):
    """It keeps no folder and no logs: the training loop has its own, with no pickles in them."""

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

    def arrays(self) -> Arrays:
        """Every parameter, and Adam's state for it."""
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self._tensors().items()}

    @torch.no_grad()
    def load_arrays(self, arrays: Arrays) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(arrays[name]))
        self.collector.update_policy_weights_()

    def _tensors(self) -> dict[str, torch.Tensor]:
        entries = self.losses[GROUP].state_dict(keep_vars=True)
        tensors = {name: value for name, value in entries.items() if torch.is_tensor(value)}
        for loss, optimizer in self.optimizers[GROUP].items():
            for number, parameter in enumerate(optimizer.param_groups[0]["params"]):
                # Adam makes its state on its first step, with these values.
                zeros = torch.zeros(()), torch.zeros_like(parameter), torch.zeros_like(parameter)
                for name, zero in zip(_ADAM_STATE, zeros, strict=True):
                    tensors[f"{loss}.{number}.{name}"] = optimizer.state[parameter].setdefault(name, zero)
        return tensors
