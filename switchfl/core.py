"""The semi-MDP interface."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .rewards import (
    Decision,
    RewardContext,
    RewardTerm,
    arrival_bonus,
    counts_arrivals,
    own_reward,
    reward_context,
    team_reward,
    truncation_penalty,
)
from .support.checks import finite
from .switch_env import ASyncSwitchEnv

__all__ = ["Decision", "RewardContext", "SwitchCore", "Transition", "arrival_bonus", "truncation_penalty"]


class Transition(NamedTuple):
    """From a decision at tick `t` to the same train's next one, `tau` ticks later.

    The `next_` fields are None if the train arrived (`terminal`) or the episode ended first (`truncated`).
    """

    switch: str
    train: int
    obs: Any
    mask: np.ndarray
    t: int
    action: int
    reward: float
    team_reward: float
    tau: int
    next_switch: str | None
    next_obs: Any
    next_mask: np.ndarray | None
    terminal: bool
    truncated: bool
    deadlocked: bool


class SwitchCore:
    """Decisions in, closed transitions out.

    `reward` is "delay" or "arrival". `stop_penalty` defaults to that of the env's reward function,
    whose `extra_reward` is added to `Transition.reward` as the `reward_terms` are.

        decision = core.reset(seed=0)
        while decision is not None:
            decision, transitions = core.act(policy(decision.obs, decision.mask))
    """

    def __init__(
        self,
        env: ASyncSwitchEnv,
        reward: str = "delay",
        stop_penalty: float | None = None,
        reward_terms: Iterable[RewardTerm] = (),
    ) -> None:
        self.env, self.reward, self.reward_terms = env, reward, list(reward_terms)
        self.stop_penalty = finite(
            "stop_penalty", env.reward_func.stop_penalty if stop_penalty is None else stop_penalty
        )
        self._arrivals = counts_arrivals(reward, stop_penalty or 0)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Decision | None:
        """Begin an episode. Returns its first decision, or None if it has none."""
        self.env.reset(seed, options)
        return self.env.decision

    def act(self, action: int) -> tuple[Decision | None, list[Transition]]:
        """Answer the pending decision. Returns the next one, or None at the end, and what closed meanwhile."""
        env = self.env
        if env.active_train is None:
            raise env.simulation.refusal(action)
        env.step(action)
        pending, transitions = env.decision, []
        for closed, decision, taken, extra in env.closed:
            reward = own_reward(closed, self._arrivals, self.stop_penalty) + extra
            if self.reward_terms:
                context = reward_context(closed, decision, taken)
                reward += sum(term(context) for term in self.reward_terms)
            switch, train, obs, mask, t, _ = decision
            next_switch, _, next_obs, next_mask, _, _ = pending if pending and closed.next_switch >= 0 else _NO_DECISION
            fields = (
                switch, train, obs, mask, t, taken, reward, team_reward(closed, self._arrivals), closed.tau,
                next_switch, next_obs, next_mask, closed.terminal, closed.truncated, closed.deadlocked,
            )  # fmt: skip
            # A named tuple's own constructor would take a tenth of the whole step.
            transitions.append(tuple.__new__(Transition, fields))
        return pending, transitions


_NO_DECISION: Any = (None,) * len(Decision._fields)
