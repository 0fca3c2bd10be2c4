"""Reward functions for many transitions at once, as the batched envs and the layouts with slots call them."""

from collections.abc import Callable

import numpy as np

from .info import Transitions

RewardFunction = Callable[[Transitions, np.ndarray, np.ndarray], np.ndarray]
"""Gives a reward for each transition, from the transitions and the trains and horizon of each one's scenario.

Its attributes `kind` and `stop_penalty`, if it has them, say what `Transitions.reward` holds.
"""


def check_callable(rewards: object) -> None:
    if not callable(rewards):
        raise TypeError(f"rewards must be a function of the transitions, trains and horizons, not {rewards!r:.80}")


def base_reward(rewards: RewardFunction | None) -> tuple[str, float]:
    """The `kind` and the `stop_penalty` of the reward that the function finds in its transitions."""
    return getattr(rewards, "kind", "delay"), float(getattr(rewards, "stop_penalty", 0))


def pay(rewards: RewardFunction, closed: Transitions, trains: np.ndarray, horizons: np.ndarray) -> np.ndarray:
    """What the function gives, checked to be one finite number for each transition."""
    paid = np.asarray(rewards(closed, trains, horizons), np.float64)
    if paid.shape != (len(closed),) or not np.isfinite(paid).all():
        raise ValueError(f"the reward function must give {len(closed)} finite numbers here, not {paid!r:.200}")
    return paid
