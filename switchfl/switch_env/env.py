"""`ASyncSwitchEnv`. Flatland and the pictures are imported only when they are needed, as that takes long."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ..compiled import is_shipped
from ..engine.network import network_of
from ..engine.state import STOP
from ..observer import CompiledObserver, Observer, StandardObserver
from ..rewards import Decision, StandardRewardFunction, own_reward, reward_context
from ..scenario import Scenario
from ..scenario.switches import Switch
from ..simulation import Simulation, masked_action
from ..support.checks import finite
from .turns import MASKS, act_and_describe, describe_pending, read_closed

if TYPE_CHECKING:
    from ..bridge.export import Mirror
    from ..bridge.flatland_compat import RailEnv
    from ..bridge.kept_map import KeptMap
    from ..render import EnvRenderer


class ASyncSwitchEnv(AECEnv):  # type: ignore[type-arg]
    """The switches of a railway, each asked when a train is about to enter it.

    - Agents: `switch_{row}-{column}`, row by row.
    - Actions: one for each (in-port, out-port), then STOP. `infos[agent]["action_mask"]` is always there.
    - Observation: from `observer`, by default `StandardObserver`.
    - Reward: from `reward_func`, paid to the switch that acted when the train reaches its next
      decision, arrives, or runs out of time.
    - Ending: all agents terminate when every train has arrived, and are truncated at the horizon.

    Made from a `Scenario`, it plays that scenario on every reset. Made from a `RailEnv`, it keeps the
    map and draws the timetable and breakdowns from the reset's seed. With `skip_forced`, decisions that
    allow only STOP are taken without asking. `departures` is by default each scenario's own setting.

        env.reset(seed=0)
        for agent in env.agent_iter():
            observation, reward, terminated, truncated, info = env.last()
            env.step(None if terminated or truncated else env.action_space(agent).sample(info["action_mask"]))
    """

    agents: list[str]
    agent_selection: Any
    infos: dict[str, dict[str, Any]]
    _decision: Decision | None
    metadata = {  # noqa: RUF012  # PettingZoo declares it as an instance variable
        "name": "switchfl_v1",
        "render_modes": ["human", "rgb_array"],
        "render_fps": 10,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rail_env: RailEnv | KeptMap | Scenario,
        observer: Observer | None = None,
        reward_func: StandardRewardFunction | None = None,
        departures: str | None = None,
        render_mode: str | None = None,
        skip_forced: bool = False,
    ) -> None:
        if render_mode not in (None, "human", "rgb_array"):
            raise ValueError(f"render_mode must be human, rgb_array or None, not {render_mode!r}")
        self.observer, self.reward_func = observer or StandardObserver(), reward_func or StandardRewardFunction()
        for name, kind in (("observer", Observer), ("reward_func", StandardRewardFunction)):
            if not isinstance(given := getattr(self, name), kind):
                raise TypeError(f"{name} must be an instance of {kind.__name__} or of a subclass, not {given!r}")
        finite("stop_penalty", self.reward_func.stop_penalty)
        self._departures, self.render_mode, self.skip_forced = departures, render_mode, skip_forced
        self._has_own_observer = not is_shipped(type(self.observer))
        self._seeds = np.random.default_rng(getattr(rail_env, "random_seed", None))
        self._source = rail_env if isinstance(rail_env, Scenario) else _keep_map(rail_env)
        self._load(self._draw(None))
        self.network = network_of(self.scenario)
        self.switches = self.network.switches
        self.possible_agents = [switch.name for switch in self.switches]
        self.switch_index = {name: number for number, name in enumerate(self.possible_agents)}
        self.agents, self.infos, self._switch, self._decision = [], {}, -1, None
        self._renderer: EnvRenderer | None = None
        self.reward_func.attach(self)
        self._idle_masks = [MASKS[switch.stop_action, 0, 0] for switch in self.switches]

    def _load(self, scenario: Scenario) -> None:
        # The standard observer has its own layout here, so the engine need not run it as well.
        in_engine = isinstance(self.observer, CompiledObserver) and not isinstance(self.observer, StandardObserver)
        self.scenario = self._whole_scenario = scenario
        self._known_scenario = scenario.until(0)
        self.simulation = Simulation(
            [scenario],
            self._departures,
            self.observer if in_engine else None,  # type: ignore[arg-type]
            every_decision=not self.skip_forced,
            keep_transitions=True,
            keep_train_actions=True,
        )
        self.world, self.departures = self.simulation.world, self.simulation.departures
        self._mirror: Mirror | None = None
        self.active_train: int | None = None
        self.first_action = 0

    def _draw(self, seed: int | None) -> Scenario:
        if isinstance(self._source, Scenario):
            return self._source
        return self._source.scenario(int(self._seeds.integers(2**63)) if seed is None else seed)

    def switch(self, agent: str) -> Switch:
        return self.switches[self.switch_index[agent]]

    @cached_property
    def observation_spaces(self) -> dict[str, spaces.Space[Any]]:  # type: ignore[override]
        return {agent: self._without_future(self.observer.observation_space, agent) for agent in self.possible_agents}

    @cached_property
    def action_spaces(self) -> dict[str, spaces.Space[Any]]:  # type: ignore[override]
        return {switch.name: spaces.Discrete(switch.stop_action + 1) for switch in self.switches}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin an episode. `options={"scenario": s}` plays `s`, which must be on the same map."""
        if seed is not None and not isinstance(self._source, Scenario):
            self._seeds = np.random.default_rng(seed)
        scenario = (options or {}).get("scenario") or self._draw(seed)
        if not isinstance(scenario, Scenario):
            raise TypeError(f"the option scenario must be a Scenario, not {type(scenario).__name__}")
        if network_of(scenario) is not self.network:
            raise ValueError("the scenario is on another map, whose switches are not this env's agents")
        if scenario is not self.scenario:
            self._load(scenario)
        self.simulation.reset()
        self.agents = agents = list(self.possible_agents)
        self.rewards, self._cumulative_rewards = dict.fromkeys(agents, 0.0), dict.fromkeys(agents, 0.0)
        self.terminations, self.truncations = dict.fromkeys(agents, False), dict.fromkeys(agents, False)
        self._arrived, self._arrived_count = np.zeros(len(self.scenario.trains), np.int8), 0
        self.infos = {agent: self._info(mask, -1) for agent, mask in zip(agents, self._idle_masks, strict=True)}
        self._taken: dict[int, tuple[Decision | None, int]] = {}
        self._paid: list[str] = []
        self._mirror = None
        self.closed: list[tuple[Any, Any, int, float]] = []
        self._has_extra = (
            getattr(self.reward_func.extra_reward, "__func__", None) is not StandardRewardFunction.extra_reward
        )
        self._present(*map(int, describe_pending(self.simulation.episode)))

    def step(self, action: Any) -> None:
        if self.active_train is None:
            self._retire(action)
            return
        agent, train, number = self.agent_selection, self.active_train, self._switch
        try:
            action = operator.index(action)
        except TypeError:
            raise masked_action(self.scenario, self.world, repr(action), "an action is a whole number") from None
        stop = len(self._mask) - 1
        if not (0 <= action <= stop and self._mask[action]):
            raise masked_action(self.scenario, self.world, action, self._why_masked(action))
        self._taken[train] = (self.decision if self._has_extra else self._decision, action)
        exit = STOP if action == stop else action - self.first_action
        pending, next_switch, closed_count = act_and_describe.call(self.simulation.episode, exit)
        self._cumulative_rewards[agent] = 0.0
        self._present(*pending)
        if self._switch == number:
            self.infos[agent]["next_switch"] = next_switch
        else:
            self.infos[agent] = self._info(self._idle_masks[number], next_switch)
        self._pay(closed_count)

    def _present(self, switch: int, train: int, first_action: int, open_exits: int, tick: int, arrived: int) -> None:
        """Select the switch of the pending decision, or end the episode."""
        self._switch, self.tick, self.first_action = switch, tick, first_action
        self._decision = None
        if arrived != self._arrived_count:
            self._arrived, self._arrived_count = (self.arrival_times >= 0).astype(np.int8), arrived
        if switch >= 0:
            self.agent_selection, self.active_train = self.possible_agents[switch], train
            self._mask = MASKS[self.switches[switch].stop_action, first_action, open_exits]
            self.infos[self.agent_selection] = self._info(self._mask, -1)
            return
        self.active_train, self.agent_selection = None, self.agents[0] if self.agents else None
        ending = self.terminations if arrived == len(self.scenario.trains) else self.truncations
        ending.update(dict.fromkeys(self.agents, True))
        for info in self.infos.values():
            info["arrived_trains"] = self._arrived

    def _info(self, mask: np.ndarray, next_switch: int) -> dict[str, Any]:
        return {"action_mask": mask.copy(), "next_switch": next_switch, "arrived_trains": self._arrived}

    def _pay(self, closed_count: int) -> None:
        rewards, paid = self.rewards, self._paid
        while paid:
            rewards[paid.pop()] = 0.0
        self.closed = []
        for index in range(closed_count):
            closed = read_closed(self.simulation.episode.closed_transitions, index)
            decision, action = self._taken[closed.train]
            extra = self.reward_func.extra_reward(reward_context(closed, decision, action)) if self._has_extra else 0.0
            reward = own_reward(closed, False, self.reward_func.stop_penalty) + extra
            agent = self.possible_agents[closed.switch]
            rewards[agent] += reward
            self._cumulative_rewards[agent] += reward
            paid.append(agent)
            self.closed.append((closed, decision, action, extra))

    def _retire(self, action: Any) -> None:
        """PettingZoo's step of a finished agent, in constant time. STOP, which its mask allows, counts as None."""
        if not self.agents:
            raise self.simulation.refusal(STOP)
        agent = self.agent_selection
        if action is not None and action != self.switch(agent).stop_action:
            raise ValueError(
                f"{agent} cannot take action {action}: the episode is over; step with None or call reset()"
            )
        self._pay(0)
        del self.agents[0], self.rewards[agent], self._cumulative_rewards[agent]
        del self.terminations[agent], self.truncations[agent], self.infos[agent]
        if self.agents:
            self.agent_selection = self.agents[0]

    def _why_masked(self, action: int) -> str:
        switch = self.switches[self._switch]
        if not 0 <= action <= switch.stop_action:
            return f"its actions are 0 to {switch.stop_action}"
        if switch.routes[action][0] != switch.routes[self.first_action][0]:
            return "it does not start at the port where the train is waiting"
        return self.simulation.why_closed(action - self.first_action)

    def observe(self, agent: str) -> Any:
        observe = self.observer.observe
        observation, info = self._without_future(observe, agent) if self._has_own_observer else observe(self, agent)
        if agent in self.infos:
            self.infos[agent].update(info)
        return observation

    def _without_future(self, look: Callable[[ASyncSwitchEnv, str], Any], agent: str) -> Any:
        """Call a method of the observer, while the scenario holds only the breakdowns that have begun."""
        shown, tick = self.scenario, self.world.tick
        if len(self._known_scenario.breakdowns) != self._whole_scenario.breakdowns_begun(tick):
            self._known_scenario = self._whole_scenario.until(tick)
        self.scenario = self.simulation.scenario = self._known_scenario
        try:
            return look(self, agent)
        finally:
            self.scenario = self.simulation.scenario = shown

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise self.simulation.refusal(STOP)
        return super().last(observe)

    def action_mask(self, agent: str) -> np.ndarray:
        """The actions that the rules allow this switch now. An idle switch allows only STOP."""
        number = self.switch_index[agent]
        return (self._mask if number == self._switch else self._idle_masks[number]).copy()

    def switch_action(self, choice: int) -> int:
        """The selected switch's own action for 0 or 1, the train's exits, or for 2, STOP."""
        return len(self._mask) - 1 if choice == STOP else self.first_action + choice

    @property
    def decision(self) -> Decision | None:
        """The pending decision, or None once the episode is over."""
        if self._decision is None and self.active_train is not None:
            agent = self.agent_selection
            observation, info = self.observe(agent), self.infos[agent]
            fields = (agent, self.active_train, observation, info["action_mask"], self.tick, info)
            self._decision = tuple.__new__(Decision, fields)
        return self._decision

    @property
    def train_actions(self) -> np.ndarray:
        """The Flatland actions sent so far, ticks x trains."""
        return self.simulation.train_actions.copy()

    @property
    def arrival_times(self) -> np.ndarray:
        """The tick on which each train arrived, or -1."""
        return self.world.trains["arrival"].astype(np.int64)

    @property
    def deadlocked_trains(self) -> list[int]:
        """The trains on the map that can never move on, whatever the switches decide."""
        return self.simulation.deadlocked_trains()

    @property
    def rail_env(self) -> RailEnv:
        """The episode in stock Flatland. Reading it replays the ticks since it was last read."""
        from ..bridge.export import Mirror

        self._mirror = self._mirror or Mirror(self._whole_scenario)
        return self._mirror.catch_up(self.simulation.train_actions)

    def render(self) -> np.ndarray | None:
        """A picture of the present state: returned for `rgb_array`, shown in a window for `human`."""
        from ..render import EnvRenderer

        self._renderer = self._renderer or EnvRenderer(self)
        return self._renderer.render()

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
            self._renderer = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_mirror": None, "_renderer": None}


def _keep_map(source: RailEnv | KeptMap) -> KeptMap:
    from ..bridge.kept_map import KeptMap

    return source if isinstance(source, KeptMap) else KeptMap(source)
