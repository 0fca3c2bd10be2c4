"""Tasks and algorithms for BenchMARL. It needs the `torch` extra."""

from ..torchrl import Rewards, learning_rewards  # first, as it says what to install
from .algorithms import SemiMdpIppoConfig, SemiMdpIqlConfig, SemiMdpMappoConfig
from .defaults import experiment_config
from .delivered import LogDelivered
from .tasks import BatchedTask, PerSwitchTask

__all__ = [
    "BatchedTask",
    "LogDelivered",
    "PerSwitchTask",
    "Rewards",
    "SemiMdpIppoConfig",
    "SemiMdpIqlConfig",
    "SemiMdpMappoConfig",
    "experiment_config",
    "learning_rewards",
]
