"""`SwitchCore` as an RLlib `MultiAgentEnv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from ray.rllib.env import MultiAgentEnv

from switchfl.core import Decision, SwitchCore, Transition
from switchfl.engine.state import ACTIONS, STOP
from switchfl.padded_env import pad_observation, padded_observation_space

_TRIES_TO_FIND_A_DECISION = 100


class RLlibSwitchEnv(MultiAgentEnv):
    """RLlib bootstraps from the same agent's next observation, so its agents here are the chains of decisions.

    - Agents: `train_N` stands for whichever switch decides about train N. One acts at each step.
    - Actions: 0 and 1 for the train's exits, 2 for STOP. A masked action raises.
    - Observation: a dict of `observation`, one float32 vector, and `action_mask`.
    - Reward: that of the core's transition, paid with the train's next observation. Its info holds
      `tau`, `team_reward`, `deadlocked`, and the `switch` that acted.
    - Ending: a chain terminates when its train arrives, or is found deadlocked at the horizon. Any other
      is truncated there and repeats its last observation, for want of a next one.

    Each episode is played by one of `cores`, drawn at random. Their maps may differ.
    """

    def __init__(self, cores: SwitchCore | Sequence[SwitchCore]) -> None:
        super().__init__()
        self.cores = [cores] if isinstance(cores, SwitchCore) else list(cores)
        vectors = [padded_observation_space(core.env) for core in self.cores]
        if not vectors or any(vector != vectors[0] for vector in vectors):
            raise ValueError("at least one SwitchCore is needed, and all must have the same kind of observer")
        self._size = vectors[0].shape[0]
        both = spaces.Dict(observation=vectors[0], action_mask=spaces.Box(0, 1, (ACTIONS,), np.float32))
        trains = max(len(core.env.scenario.trains) for core in self.cores)
        self.possible_agents = [f"train_{train}" for train in range(trains)]
        self.agents = list(self.possible_agents)
        self.observation_spaces = dict.fromkeys(self.possible_agents, both)
        self.action_spaces = dict.fromkeys(self.possible_agents, spaces.Discrete(ACTIONS))
        self.core = self.cores[0]
        self._decision: Decision | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        super().reset(seed=seed)
        self.agents = list(self.possible_agents)
        self._latest: dict[Any, dict[str, np.ndarray]] = {}
        self._unreported: list[Transition] = []
        for _ in range(_TRIES_TO_FIND_A_DECISION):
            self.core = self.cores[self.np_random.integers(len(self.cores))]
            self._decision = self.core.reset(int(self.np_random.integers(2**31)), options)
            if self._decision:
                return self._observe(self._decision), {}
        raise ValueError(f"no switch had anything to decide in {_TRIES_TO_FIND_A_DECISION} episodes")

    def step(self, action_dict: dict[Any, Any]) -> tuple[Any, Any, Any, Any, Any]:
        env = self.core.env
        if self._decision is None:
            raise env.simulation.refusal(STOP)
        action = action_dict[self.possible_agents[self._decision.train]]
        if action not in range(ACTIONS) or not env.simulation.mask[action]:
            raise env.simulation.refusal(action)
        decision, closed = self.core.act(env.switch_action(action))
        self._decision, closed = decision, self._unreported + closed
        # RLlib ends an episode once every agent that it has met is done, so arrivals wait while a new one appears.
        newcomer = decision is not None and self.possible_agents[decision.train] not in self._latest
        self._unreported, closed = (closed, []) if newcomer else ([], closed)
        observations = self._observe(decision) if decision else {}
        rewards, terminated, infos = {}, {}, {}
        for transition in closed:
            agent = self.possible_agents[transition.train]
            observations[agent], rewards[agent] = self._latest[agent], float(transition.reward)
            terminated[agent] = transition.terminal or (transition.truncated and transition.deadlocked)
            infos[agent] = {name: getattr(transition, name) for name in ("tau", "team_reward", "deadlocked", "switch")}
        # Only `__all__` is truncated: told so of each agent, RLlib would terminate them if any train has arrived.
        terminated["__all__"] = decision is None and all(terminated.values())
        return observations, rewards, terminated, {"__all__": decision is None and not terminated["__all__"]}, infos

    def _observe(self, decision: Decision) -> dict[Any, dict[str, np.ndarray]]:
        agent, env = self.possible_agents[decision.train], self.core.env
        self._latest[agent] = {
            "observation": pad_observation(env, decision.switch, decision.obs, self._size),
            "action_mask": env.simulation.mask.astype(np.float32),
        }
        return {agent: self._latest[agent]}
