"""Suites as TorchRL environments. It needs the `torch` extra."""

try:
    from ..rewards import Rewards, learning_rewards
    from .batched import GROUP, BatchedSwitchEnv
    from .data_sets import read_transitions
    from .per_switch import SwitchWrapper
    from .router import PolicyRouter
    from .slots import SlotEnv, slot_env
    from .streams import batched_env, pettingzoo_env, random_policy
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}; this needs `pip install 'switchfl[torch]'`", name=error.name) from None

__all__ = [
    "GROUP",
    "BatchedSwitchEnv",
    "PolicyRouter",
    "Rewards",
    "SlotEnv",
    "SwitchWrapper",
    "batched_env",
    "learning_rewards",
    "pettingzoo_env",
    "random_policy",
    "read_transitions",
    "slot_env",
]
