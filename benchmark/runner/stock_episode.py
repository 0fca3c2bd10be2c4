"""An episode that a Flatland policy plays in stock Flatland."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from flatland.envs.rail_env_action import RailEnvActions

from switchfl import Scenario
from switchfl.bridge.export import Mirror
from switchfl.bridge.referee import Disagreement, compare_trains
from switchfl.engine.state import TrainAction
from switchfl.recording.replay import ActionReplay

from ..errors import UserError

_ACTIONS = range(len(TrainAction))


class StockEpisode:
    """The env that the policy and its builder can reach learns of each disruption only on the tick that it strikes."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._mirror = scenario, Mirror(scenario)
        self._actions, self._ticks = np.zeros((scenario.horizon, len(scenario.trains)), np.int8), 0

    @property
    def train_actions(self) -> np.ndarray:
        """Those so far, ticks x trains."""
        return self._actions[: self._ticks]

    def play(self, policy: Any, builder: Any) -> None:
        """Both are called as Flatland's `PolicyRunner` calls them."""
        env = self._mirror.env
        env.obs_builder = builder
        builder.reset(env)
        observations = builder.get_many(env.get_agent_handles())
        while not env.dones["__all__"]:
            answer = policy.act_many(env.get_agent_handles(), observations=list(observations.values()))
            self._actions[self._ticks] = actions = _action_numbers(answer, len(self._scenario.trains))
            self._ticks += 1
            if self._ticks == self._scenario.horizon:
                return  # Flatland would now search the map for every train's reward, which the replay gives anyway.
            observations = self._mirror.step(dict(enumerate(actions)))[0]

    def outcome(self) -> Any:
        """The engine's figures for the actions played, once it is clear that they give what happened in the env."""
        replay = ActionReplay(self._scenario, self.train_actions)
        replay.play_until(min(self._ticks, self._scenario.horizon - 1))
        try:
            compare_trains(replay.simulation, self._mirror.env)
            replay.play_until(self._scenario.horizon)
            if not replay.simulation.over:
                raise Disagreement(f"Flatland's episode ended at tick {self._ticks}, before the engine's")
        except Disagreement as error:
            raise UserError(f"the policy changed the env, so its actions give another episode: {error}") from None
        return replay.outcome()


def _action_numbers(answer: Any, trains: int) -> list[int]:
    """A train that is left out does nothing, as in Flatland. What Flatland would silently ignore is refused."""
    if not isinstance(answer, Mapping):
        raise UserError(f"act_many() returned a {type(answer).__name__}, not a dict of actions by handle")
    if strays := answer.keys() - range(trains):
        raise UserError(f"act_many() returned an action for {strays.pop()!r:.80}, which is no train's handle")
    return [_action_number(answer.get(handle), handle) for handle in range(trains)]


def _action_number(action: Any, handle: int) -> int:
    if isinstance(action, RailEnvActions):
        return action.value
    try:
        return _ACTIONS.index(0 if action is None else operator.index(action))
    except (TypeError, ValueError):
        raise UserError(
            f"the policy gave train {handle} the action {action!r:.80}, not a RailEnvActions or an integer from 0 to 4"
        ) from None
