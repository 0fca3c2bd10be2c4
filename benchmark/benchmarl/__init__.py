"""Tasks, algorithms and models for BenchMARL. It needs the `torch` extra."""

from ..torchrl import Rewards, learning_rewards  # first, as it says what to install
from .algorithms import SemiMdpIppoConfig, SemiMdpIqlConfig, SemiMdpMappoConfig
from .defaults import algorithm_config, experiment_config, model_config
from .delivered import LogDelivered
from .tasks import BatchedTask, PerSwitchTask, PerTrainTask

__all__ = [
    "BatchedTask",
    "LogDelivered",
    "PerSwitchTask",
    "PerTrainTask",
    "Rewards",
    "SemiMdpIppoConfig",
    "SemiMdpIqlConfig",
    "SemiMdpMappoConfig",
    "algorithm_config",
    "experiment_config",
    "learning_rewards",
    "model_config",
]
