"""`ASyncSwitchEnv` through TorchRL's `PettingZooWrapper`, without its cost for every idle switch."""

import warnings
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase
from torchrl.envs import PettingZooWrapper

from switchfl import ASyncSwitchEnv
from switchfl.compiled import kernel
from switchfl.engine.state import World
from switchfl.observer import CompiledObserver, StandardObserver
from switchfl.observer.standard import describe_and_reduce

from .batched import GROUP
from .internals import skipped_step


def groups_by_shape(env: ASyncSwitchEnv) -> dict[str, list[str]]:
    """A `group_map` by switch type, or with the one group `switches` if all have the same spaces."""
    shapes = {(env.action_space(agent).n, env.observation_space(agent).shape) for agent in env.possible_agents}  # type: ignore[attr-defined]
    groups: dict[str, list[str]] = {}
    for switch in env.switches:
        groups.setdefault(GROUP if len(shapes) == 1 else type(switch).__name__.lower(), []).append(switch.name)
    return dict(sorted(groups.items()))


class SwitchWrapper(PettingZooWrapper):
    """Gives the TensorDicts of `PettingZooWrapper(env, use_mask=True, group_map=groups_by_shape(env))`.

    The stock wrapper observes, copies and converts every agent on every step. This one keeps each
    group in arrays, and rewrites the rows of the switch that acted and the switch that is asked next.
    An observer written in Python may change anything, so it gets the stock step.
    """

    _next_seed: int | None = None

    def __init__(self, env: ASyncSwitchEnv, seed: int | None = None, device: torch.device | str = "cpu") -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message="PettingZoo in TorchRL is tested using")
            super().__init__(env, group_map=groups_by_shape(env), use_mask=True, seed=seed, device=device)
        self._switch_env = env
        self._is_compiled = type(env.observer).observe in (StandardObserver.observe, CompiledObserver.observe)
        self._groups: list[_Group] = []
        self._places: dict[str, tuple[_Group, int]] = {}

    def _set_seed(self, seed: int | None) -> None:
        """The stock wrapper resets here, behind the back of a collector that steps on."""
        self.seed = self._next_seed = seed

    def step(self, tensordict: TensorDictBase) -> TensorDictBase:
        """With `_step=False` the episode stays as it is. TorchRL 0.11 raises there."""
        if tensordict.get("_step", torch.tensor(True)).any():
            return super().step(tensordict)
        return tensordict.set("next", skipped_step(self, tensordict.exclude("_step")))

    def _reset(self, tensordict: TensorDictBase | None = None, **kwargs: Any) -> TensorDictBase:
        seed, self._next_seed = self._next_seed, None
        first = super()._reset(tensordict, **{"seed": seed} | kwargs)
        if self._is_compiled:
            self._groups = [
                _Group(self._switch_env, name, agents, first[name]) for name, agents in self.group_map.items()
            ]
            self._places = {agent: (group, row) for group in self._groups for row, agent in enumerate(group.agents)}
        return first

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        env = self._switch_env
        if not self._groups or env.active_train is None:
            return super()._step(tensordict)
        acted = env.agent_selection
        group, row = self._places[acted]
        env.step(tensordict.get((group.name, "action"))[row].item())
        over = env.active_train is None
        for agent in env.possible_agents if over else (acted, env.agent_selection):
            group, row = self._places[agent]
            group.refresh(agent, row)
        terminated = env.terminations[acted]
        endings = {"done": over, "terminated": terminated, "truncated": over and not terminated}
        result = self._wrap({name: np.array([flag]) for name, flag in endings.items()})
        for group in self._groups:
            size = len(group.agents)
            arrays, info = group.arrays()
            rows = self._wrap(arrays | {name: np.full((size, 1), flag) for name, flag in endings.items()}, size)
            result.set(group.name, rows.set("info", self._wrap(info, size)))
            self.full_action_spec[group.name, "action"].update_mask(rows["action_mask"].clone())
        return result

    def _wrap(self, arrays: dict[str, np.ndarray], *size: int) -> TensorDict:
        return TensorDict({name: torch.from_numpy(array) for name, array in arrays.items()}, size, device=self.device)


class _Group:
    """The present values of one group of switches, starting from the TensorDict of a reset."""

    def __init__(self, env: ASyncSwitchEnv, name: str, agents: list[str], first: TensorDictBase) -> None:
        self.env, self.name, self.agents = env, name, agents
        self.numbers = np.array([env.switch_index[agent] for agent in agents])
        self.observations = first["observation"].cpu().numpy().copy()
        self.info = {key: value.cpu().numpy().copy() for key, value in first["info"].items()}
        self.mask_shape = first["action_mask"].shape
        self.is_standard = type(env.observer).observe is StandardObserver.observe

    def refresh(self, agent: str, row: int) -> None:
        if not self.is_standard:
            self.observations[row] = self.env.observe(agent)
        info = self.env.infos[agent]
        for key in self.info.keys() & info.keys():
            self.info[key][row] = info[key]

    def arrays(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """New arrays for the group's entries, and for its infos."""
        env = self.env
        if self.is_standard:
            # Any train's move can change an idle switch's flags, so all are observed, in one compiled call.
            _describe_all(env.world, self.numbers, self.observations, self.info["reduced_obs"])
        selected = self.numbers == env.switch_index[env.agent_selection]
        action_masks = np.ones(self.mask_shape, np.bool_)  # as TorchRL leaves them for idle agents
        if selected.any():
            action_masks[selected] = env.infos[env.agent_selection]["action_mask"]
        rewards = np.fromiter(map(env.rewards.__getitem__, self.agents), np.float32)[:, None]
        entries = {"observation": self.observations.copy(), "action_mask": action_masks, "mask": selected}
        return entries | {"reward": rewards}, {key: values.copy() for key, values in self.info.items()}


@kernel
def _describe_all(world: World, numbers: np.ndarray, observations: np.ndarray, reduced: np.ndarray) -> None:
    for row in range(len(numbers)):
        for column, value in enumerate(describe_and_reduce(world, numbers[row], observations[row])):
            reduced[row, column] = value
