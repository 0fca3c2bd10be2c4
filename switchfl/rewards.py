"""Rewards, and the terms that can be added to them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from .support.checks import finite

REWARDS = ("delay", "arrival")
DEFAULT_STOP_PENALTY = 1300.0


class Decision(NamedTuple):
    """A switch is asked about a train, after `t` ticks."""

    switch: str
    train: int
    obs: Any
    mask: np.ndarray
    t: int
    info: dict[str, Any]


class RewardContext(NamedTuple):
    """A closed transition, as a reward term sees it. `deadlocked` says that the train can never move on."""

    train: int
    decision: Decision
    action: int
    stopped_while_free: bool
    tau: int
    terminal: bool
    truncated: bool
    delay_before: int
    delay_after: int
    deadlocked: bool = False


RewardTerm = Callable[[RewardContext], float]


def reward_context(closed: Any, decision: Any, action: int) -> RewardContext:
    return RewardContext(
        closed.train,
        decision,
        action,
        closed.stopped_while_free,
        closed.tau,
        closed.terminal,
        closed.truncated,
        closed.delay_before,
        closed.delay_after,
        closed.deadlocked,
    )


def counts_arrivals(reward: str, stop_penalty: float = 0.0) -> bool:
    if reward not in REWARDS:
        raise ValueError(f"reward must be one of {', '.join(REWARDS)}, not {reward!r}")
    if reward == "arrival" and stop_penalty not in (0, DEFAULT_STOP_PENALTY):
        raise ValueError("stop_penalty is in ticks of delay, and the arrival reward has none; leave it out")
    return reward == "arrival"


@register_jitable
def own_reward(transition: Any, arrivals: int, stop_penalty: float) -> float:
    """The acting switch's reward for one of the engine's transitions. Kernels can call it too."""
    if arrivals:
        return 1.0 * transition.terminal
    return transition.delay_before - transition.delay_after - stop_penalty * transition.stopped_while_free


@register_jitable
def team_reward(transition: Any, arrivals: int) -> float:
    return 1.0 * (transition.team_arrivals if arrivals else transition.team_delay_gain)


def ending_reward(
    closed: Any, arrival_bonus: float = 0.0, truncation_penalty: float = 0.0, deadlock_penalty: float = 0.0
) -> Any:
    """What a train's ending adds to one transition, or to arrays of them. A deadlocked train pays both penalties."""
    return arrival_bonus * closed.terminal - closed.truncated * (
        truncation_penalty + deadlock_penalty * closed.deadlocked
    )


class StandardRewardFunction:
    """By how much the train's delay fell, minus `stop_penalty` for a STOP while an exit was open.

    Once an `ASyncSwitchEnv` uses it, `self.env` is that env and `self.rail_env` follows its episode.
    """

    env: Any = None

    def __init__(self, rail_env: Any = None, stop_penalty: float = DEFAULT_STOP_PENALTY) -> None:
        self._rail_env, self.stop_penalty = rail_env, finite("stop_penalty", stop_penalty)

    @property
    def rail_env(self) -> Any:
        """The episode as a stock `RailEnv`, up to date."""
        return self._rail_env if self.env is None else self.env.rail_env

    def attach(self, env: Any) -> None:
        self.env, self._rail_env = env, None

    def extra_reward(self, ctx: RewardContext) -> float:
        """Override this to add bonuses or penalties."""
        return 0.0


@dataclass(frozen=True)
class _ArrivalBonus:
    bonus: float
    on_time_only: bool

    def __call__(self, ctx: RewardContext) -> float:
        return 0.0 if self.on_time_only and ctx.delay_after > 0 else ending_reward(ctx, arrival_bonus=self.bonus)


@dataclass(frozen=True)
class _TruncationPenalty:
    penalty: float

    def __call__(self, ctx: RewardContext) -> float:
        return ending_reward(ctx, truncation_penalty=self.penalty)


def arrival_bonus(bonus: float, on_time_only: bool = False) -> RewardTerm:
    """Pays when the train reaches its target; with `on_time_only`, no later than its latest arrival."""
    return _ArrivalBonus(finite("bonus", bonus), on_time_only)


def truncation_penalty(penalty: float) -> RewardTerm:
    """Charges when the episode ends before the train has arrived."""
    return _TruncationPenalty(finite("penalty", penalty))
