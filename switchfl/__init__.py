"""SwitchFL: railway routing in which the switches are the agents."""

from .engine import RULES_VERSION
from .rollouts import rollout
from .scenario import Scenario, ScenarioError
from .simulation.holding import Hold
from .slots.parallel_env import ParallelSwitchEnv
from .switch_env import ASyncSwitchEnv
from .vector_env import VectorSwitchEnv
from .vector_env.registration import GYMNASIUM_ID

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
