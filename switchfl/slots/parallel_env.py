"""The PettingZoo parallel environment."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from ..engine.state import ACTIONS, STOP
from ..lookahead import LookaheadObserver
from ..observer import CompiledObserver
from ..observer.world_summary import SUMMARY
from ..scenario import Scenario
from ..simulation import as_scenarios
from ..simulation.holding import LEARNING_HOLD, HoldLike
from ..vector_env.info import Transitions
from ..vector_env.paying import RewardFunction
from . import TrainSlots


def arrival_less_toll(closed: Transitions, trains: np.ndarray, horizons: np.ndarray) -> np.ndarray:
    """1 on arrival, less the time on the map as a share of the horizon."""
    return closed.terminal - closed.ticks_on_map / horizons


class ParallelSwitchEnv(ParallelEnv):  # type: ignore[type-arg]
    """A slot for each train, which shows the switch that its train is at. All slots act at once.

    - Agents: `train_{handle}`. A step runs to the next tick on which any train has a choice.
    - Actions: 0 and 1 for the exits, 2 for STOP. They take effect in handle order, and an exit that is
      closed by then gives STOP. A slot with no choice allows only STOP.
    - Observation: a dict of `observation` and `action_mask`. The first is the observer's vector at the
      train's latest choice, and then `TrainSlots.features`. With `neighbours`, also `position` and `neighbours`.
    - Reward: from `rewards`, for the train's own transition over the step.
    - Ending: an agent terminates when its train arrives or is deadlocked, and is truncated at the horizon.

    Each reset draws one of `scenarios`, unless `options={"scenario": s}` gives one that is no larger.

        observations, infos = env.reset(seed=0)
        while env.agents:
            actions = {agent: observations[agent]["action_mask"].argmax() for agent in env.agents}
            observations, rewards, terminations, truncations, infos = env.step(actions)
    """

    agents: list[str]
    metadata = {"name": "switchfl_parallel_v1", "render_modes": []}  # noqa: RUF012  # as PettingZoo declares it
    render_mode = None

    def __init__(
        self,
        scenarios: Scenario | Sequence[Scenario],
        *,
        observer: CompiledObserver | None = None,
        departures: str | None = None,
        rewards: RewardFunction = arrival_less_toll,
        hold: HoldLike = LEARNING_HOLD,
        neighbours: int = 0,
    ) -> None:
        self.observer = observer or LookaheadObserver()
        if not isinstance(self.observer, CompiledObserver):
            raise TypeError(f"a parallel env needs a CompiledObserver, not {type(self.observer).__name__}")
        self.scenarios = as_scenarios(scenarios, self.observer)
        self._slots = TrainSlots.for_learning(self.scenarios, 1, self.observer, departures, hold, rewards, neighbours)
        self._handles = {f"train_{handle}": handle for handle in range(self._slots.shape[1])}
        self.possible_agents, self.agents, self._rng = list(self._handles), [], np.random.default_rng()
        self.observation_spaces = dict.fromkeys(self._handles, self._observation_space())
        self.action_spaces: dict[str, spaces.Space[Any]] = {agent: spaces.Discrete(ACTIONS) for agent in self._handles}
        self.state_space = spaces.Box(0, np.inf, (len(SUMMARY),), np.float32)

    def _observation_space(self) -> spaces.Dict:
        observer, neighbours = self.observer, self._slots.neighbours
        size = observer.size + len(TrainSlots.features)
        parts: dict[str, spaces.Space[Any]] = {
            "observation": spaces.Box(min(observer.low, -1), max(observer.high, 1), (size,), np.float32),
            "action_mask": spaces.Box(0, 1, (ACTIONS,), np.int8),
        }
        if neighbours:
            parts["position"] = spaces.Box(0, 1, (2,), np.float32)
            parts["neighbours"] = spaces.Box(-1, len(self._handles) - 1, (neighbours,), np.int64)
        return spaces.Dict(parts)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict, dict]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        scenario = (options or {}).get("scenario") or self.scenarios[self._rng.integers(len(self.scenarios))]
        self._slots.restart(0, as_scenarios([scenario], self.observer)[0])
        self._drop_finished(self.possible_agents)
        return self._observe(self.agents), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, int]) -> tuple[dict, dict, dict, dict, dict]:
        """An agent that is left out stops."""
        if not (acting := self.agents):
            raise RuntimeError("the episode is over, or has not begun; call reset()")
        if unknown := actions.keys() - self._handles.keys():
            raise ValueError(f"there is no agent {unknown.pop()!r}; they are train_0 to {self.possible_agents[-1]}")
        (paid,), _ = self._slots.step([[actions.get(agent, STOP) for agent in self._handles]])
        finished, over = self._slots.finished[0].tolist(), bool(self._slots.over[0])
        rewards = {agent: float(paid[self._handles[agent]]) for agent in acting}
        terminations = {agent: finished[self._handles[agent]] for agent in acting}
        truncations = {agent: over and not terminations[agent] for agent in acting}
        self._drop_finished(acting)
        return self._observe(acting), rewards, terminations, truncations, {agent: {} for agent in acting}

    def _drop_finished(self, agents: list[str]) -> None:
        gone = self._slots.finished[0] | self._slots.over[0]
        self.agents = [agent for agent in agents if not gone[self._handles[agent]]]

    def _observe(self, agents: list[str]) -> dict[str, dict[str, np.ndarray]]:
        view = self._slots.view()
        parts = {"observation": view.observations[0], "action_mask": view.masks[0].astype(np.int8)}
        if self._slots.neighbours:
            parts |= {"position": view.positions[0], "neighbours": view.neighbours[0]}
        return {agent: {name: part[self._handles[agent]] for name, part in parts.items()} for agent in agents}

    def state(self) -> np.ndarray:
        """The numbers that `world_summary.SUMMARY` names."""
        return self._slots.state()[0]

    @property
    def scenario(self) -> Scenario:
        return self._slots.simulations[0].scenario

    def outcome(self) -> Any:
        """The episode's figures so far, as one of `rollout`'s records."""
        return self._slots.simulations[0].outcome()
