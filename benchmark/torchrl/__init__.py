"""Suites as TorchRL environments. It needs the `torch` extra."""

try:
    from ..rewards import Rewards, learning_rewards
    from .batched import GROUP, BatchedSwitchEnv
    from .per_switch import SwitchWrapper
    from .router import PolicyRouter
    from .streams import batched_env, pettingzoo_env, random_policy
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}; this needs `pip install 'switchfl[torch]'`", name=error.name) from None

__all__ = [
    "GROUP",
    "BatchedSwitchEnv",
    "PolicyRouter",
    "Rewards",
    "SwitchWrapper",
    "batched_env",
    "learning_rewards",
    "pettingzoo_env",
    "random_policy",
]
