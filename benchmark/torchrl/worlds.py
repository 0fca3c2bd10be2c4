"""The numpy side of the batched env."""

import numpy as np

from switchfl import VectorSwitchEnv
from switchfl.observer.world_summary import SUMMARY, summarise
from switchfl.vector_env.paying import RewardFunction, pay

from . import transition_queue


class Worlds:
    """A started `VectorSwitchEnv`, where it stands, and its queue of transitions. `tasks` is by scenario.

    `terminated`, `truncated`, `delivered` and `played` tell of a world's last step, until it steps again or restarts.
    """

    def __init__(self, env: VectorSwitchEnv, tasks: np.ndarray, rewards: RewardFunction, seed: int) -> None:
        self.env, self.tasks, self.rewards = env, tasks, rewards
        self.trains, self.horizons = np.array([(len(each.trains), each.horizon) for each in env.scenarios]).T
        self.queue = transition_queue.empty_queue(env.num_envs, self.trains.max())
        self.observations, self.info = env.reset(seed=seed)
        self.at_start, self._all = np.ones((2, env.num_envs), np.bool_)
        self.terminated, self.truncated = np.zeros((2, env.num_envs), np.bool_)
        self.steps, self.played = np.zeros((2, env.num_envs), np.int64)
        self.delivered = np.zeros(env.num_envs, np.float32)

    @property
    def masks(self) -> np.ndarray:
        return self.info["action_mask"]

    def restart(self, marked: np.ndarray | bool) -> None:
        abandoned = marked & ~self.at_start
        if abandoned.any():
            self.observations, self.info = self.env.reset(options={"reset_mask": abandoned})
            transition_queue.forget(self.queue, abandoned)
            self.at_start = self.at_start | abandoned
        self.terminated[marked] = self.truncated[marked] = self.delivered[marked] = 0

    def step(self, actions: np.ndarray, only: np.ndarray | None) -> np.ndarray:
        """Step all worlds or `only` some, and return each one's reward."""
        before, stepped = self.info, self._all if only is None else only
        self.observations, _, terminated, truncated, self.info = self.env.step(actions, only=only)
        closed, outcomes, ended = self.info["transitions"], self.info["outcomes"], terminated | truncated
        scenarios = before["scenario"][closed.world]
        paid = pay(self.rewards, closed, self.trains[scenarios], self.horizons[scenarios])
        transition_queue.advance(self.queue, self.steps, stepped, before["train"], closed.reports, paid)
        self.steps += stepped
        np.copyto(self.terminated, terminated, where=stepped)
        np.copyto(self.truncated, truncated, where=stepped)
        np.copyto(self.at_start, ended, where=stepped)
        np.copyto(self.played, before["scenario"], where=stepped)
        self.delivered[stepped], self.delivered[ended] = 0, outcomes["delivered"] / outcomes["trains"]
        return np.bincount(closed.world, paid, len(actions)).astype(np.float32)

    def summary(self) -> np.ndarray:
        summary = np.zeros((self.env.num_envs, len(SUMMARY)), np.float32)
        summarise(self.env.episodes, summary)
        return summary
