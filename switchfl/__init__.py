"""SwitchFL: railway routing in which the switches are the agents."""

from .engine import RULES_VERSION
from .holding import Hold
from .parallel_env import ParallelSwitchEnv
from .registration import GYMNASIUM_ID
from .rollouts import rollout
from .scenario import Scenario, ScenarioError
from .switch_env import ASyncSwitchEnv
from .vector_env import VectorSwitchEnv

__all__ = [
    "GYMNASIUM_ID",
    "RULES_VERSION",
    "ASyncSwitchEnv",
    "Hold",
    "ParallelSwitchEnv",
    "Scenario",
    "ScenarioError",
    "VectorSwitchEnv",
    "rollout",
]
