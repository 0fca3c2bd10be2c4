"""The same spaces for every switch, for frameworks that demand them, such as Tianshou."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo.utils import BaseWrapper

from .observer import MOST_PORTS, CompiledObserver, StandardObserver, describe_switch
from .switch_env import ASyncSwitchEnv

PADDED_STOP = 8
"""A double slip has eight rail actions, and no switch has more."""
_COMPILED_SPACES = (CompiledObserver.observation_space, StandardObserver.observation_space)


def padded_observation_space(env: ASyncSwitchEnv) -> spaces.Box:
    """The vector of a compiled observer, or else room for the longest flattened observation."""
    # A subclass that declares a space of its own need not fit the compiled vector.
    if isinstance(env.observer, CompiledObserver) and type(env.observer).observation_space in _COMPILED_SPACES:
        return env.observer.space()
    size = max(map(spaces.flatdim, env.observation_spaces.values()), default=0)
    return spaces.Box(-np.inf, np.inf, (size,), np.float32)


def pad_observation(env: ASyncSwitchEnv, agent: str, observation: Any, size: int) -> np.ndarray:
    """What `env.observe(agent)` gives now, as `size` numbers."""
    padded = np.zeros(size, np.float32)
    if type(env.observer) is StandardObserver:
        # Zeros at the end would put a feature at different places for three ports and for four.
        describe_switch(env.world, env.switch_index[agent], MOST_PORTS, padded)
    else:
        flat = spaces.flatten(env.observation_space(agent), observation)
        padded[: len(flat)] = flat
    return padded


class PaddedSwitchEnv(BaseWrapper):  # type: ignore[type-arg]
    """Wraps an `ASyncSwitchEnv`.

    - Actions: nine for every switch. Rail actions keep their numbers, STOP is 8, and the rest are masked.
    - Observation: a dict of `observation`, one float32 vector, and `action_mask`.
    """

    env: ASyncSwitchEnv

    def __init__(self, env: ASyncSwitchEnv) -> None:
        super().__init__(env)
        vector, mask = padded_observation_space(env), spaces.Box(0, 1, (PADDED_STOP + 1,), np.int8)
        self._size = vector.shape[0]
        both = spaces.Dict(observation=vector, action_mask=mask)
        self.observation_spaces = dict.fromkeys(env.possible_agents, both)
        self.action_spaces: dict[str, spaces.Space[Any]] = {
            agent: spaces.Discrete(PADDED_STOP + 1) for agent in env.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        vector = pad_observation(self.env, agent, self.env.observe(agent), self._size)
        return {"observation": vector, "action_mask": self._mask(agent)}

    @property
    def infos(self) -> dict[str, dict[str, Any]]:  # type: ignore[override]
        """The env's infos without their masks, whose lengths differ. The observation holds the padded one."""
        return {agent: _without_mask(info) for agent, info in self.env.infos.items()}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        _, reward, terminated, truncated, info = self.env.last(False)
        observation = self.observe(self.env.agent_selection) if observe else None
        return observation, reward, terminated, truncated, _without_mask(info)

    def step(self, action: Any) -> None:
        if action is not None and self.env.agents:
            agent = self.env.agent_selection
            stop = self.env.switch(agent).stop_action
            if action not in range(stop) and action != PADDED_STOP:
                raise ValueError(
                    f"{agent} cannot take action {action}: it has 0 to {stop - 1}, and {PADDED_STOP} (STOP)"
                )
            action = min(action, stop)
        self.env.step(action)

    def _mask(self, agent: str) -> np.ndarray:
        mask, own = np.zeros(PADDED_STOP + 1, np.int8), self.env.action_mask(agent)
        mask[: len(own) - 1], mask[PADDED_STOP] = own[:-1], own[-1]
        return mask


def _without_mask(info: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in info.items() if name != "action_mask"}
