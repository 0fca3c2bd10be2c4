"""All use of BenchMARL's private parts, apart from the hook `_forward` of its models."""

import inspect
from pathlib import Path
from typing import Any

from benchmarl.experiment import Experiment
from benchmarl.utils import _add_rnn_transforms
from tensordict import TensorDictBase
from torchrl.envs import EnvBase


def calling_experiment() -> Experiment | None:
    """The experiment that is setting a task up. BenchMARL passes it to no task, and `Benchmark` takes no callbacks."""
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), Experiment):
        frame = frame.f_back
    return frame.f_locals["self"] if frame else None


def with_recurrent_state(env: EnvBase, experiment: Experiment) -> EnvBase:
    """With the entries that the experiment's recurrent policy reads."""
    return _add_rnn_transforms(lambda: env, experiment.group_map, experiment.model_config)()


class OpenExperiment(Experiment):
    """An experiment whose steps can be taken from outside. It keeps no folder and no logs until `start_logs`."""

    logger: Any = None
    callbacks: list[Any]

    def _setup_name(self) -> None:
        pass

    def _setup_logger(self) -> None:
        pass

    def start_logs(self, folder: Path) -> None:
        # BenchMARL names an experiment at random, unless it is restored from a checkpoint.
        self.config.restore_file, self.callbacks = str(folder / "checkpoints" / "none"), []
        super()._setup_name()
        self.config.restore_file = None
        super()._setup_logger()

    def update(self, group: str) -> TensorDictBase:
        """Take one step of the optimisers on a minibatch from the replay buffer, and return the losses."""
        return self._optimizer_loop(group)

    def save(self) -> None:
        """Write BenchMARL's own checkpoint."""
        self._save_experiment()
