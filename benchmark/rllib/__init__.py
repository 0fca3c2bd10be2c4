"""Training with RLlib: the environment, and what PPO needs for masks and for decisions of unequal length."""

try:
    from .env import RLlibSwitchEnv
    from .ppo import DiscountByTicks, MaskedActorCritic, ppo_config
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}; RLlib needs `pip install 'switchfl[rllib]'`", name=error.name) from None

__all__ = ["DiscountByTicks", "MaskedActorCritic", "RLlibSwitchEnv", "ppo_config"]
