"""`VectorSwitchEnv` as a natively batched TorchRL env."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase
from torchrl.data import Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from switchfl import Scenario, VectorSwitchEnv
from switchfl.engine.state import ACTIONS, STOP
from switchfl.observer import CompiledObserver, StandardObserver
from switchfl.simulation import as_scenarios

from . import transition_queue
from .rewards import Rewards
from .world_state import SUMMARY, summarise

GROUP = "switches"
_DECISION = ("step", "episode", "switch", "train", "tick")
_ENDINGS = ("done", "terminated", "truncated")
_LINK_FIELDS = transition_queue.LINK.names or ()
_ONLY_STOP = np.arange(ACTIONS) == STOP


class BatchedSwitchEnv(EnvBase):
    """`num_envs` worlds with one choice each a step. The group `switches` has one slot: the deciding switch.

    - `switches`: `observation`, `action_mask`, `action` (0 and 1 for the exits, 2 for STOP), and as
      `reward` the sum over the transitions that closed in the step.
    - `decision`: the `step`, `episode`, `switch`, `train` and `tick` of the pending decision.
    - `transition`: an earlier decision's result; see `transition_queue.LINK`. Each comes exactly once.
    - `delivered`: on an episode's last step, the share of its trains that arrived.
    - `state`, if asked for: the observation, followed by `world_state.SUMMARY`.

    The worlds take the scenarios in turn: in the given order, or shuffled if there is a seed. A reset in
    the middle of an episode moves on to the next scenario, and drops the transitions not yet given out.
    """

    def __init__(
        self,
        scenarios: Scenario | Sequence[Scenario],
        num_envs: int,
        *,
        observer: CompiledObserver | None = None,
        departures: str = "automatic",
        rewards: Rewards | None = None,
        state: bool = False,
        seed: int | None = None,
        threads: int | None = None,
        device: torch.device | str = "cpu",
    ) -> None:
        if num_envs < 1:
            raise ValueError(f"num_envs must be at least 1, not {num_envs}")
        super().__init__(device=device, batch_size=torch.Size([num_envs]))
        self.observer, self.rewards = observer or StandardObserver(), rewards or Rewards()
        self.departures, self.has_state, self.threads = departures, state, threads
        self.group_map = {GROUP: ["deciding_switch"]}
        self._make_specs()
        self._seed = seed
        self.play(scenarios)

    def play(self, scenarios: Scenario | Sequence[Scenario]) -> None:
        """Take up other scenarios, from the next reset on."""
        self.scenarios = as_scenarios(scenarios, self.observer)
        self._worlds: _Worlds | None = None

    def _set_seed(self, seed: int | None) -> None:
        self._seed, self._worlds = seed, None

    def _make_specs(self) -> None:
        (worlds,), size = self.batch_size, self.observer.size

        def columns(dtypes: dict[str, Any]) -> Composite:
            specs = {
                name: flags() if dtype == np.bool_ else Unbounded((worlds,), dtype=getattr(torch, np.dtype(dtype).name))
                for name, dtype in dtypes.items()
            }
            return Composite(specs, shape=(worlds,))

        def flags(*shape: int) -> Categorical:
            return Categorical(2, (worlds, *shape), dtype=torch.bool)

        def slot(**specs: Any) -> Composite:
            return Composite({GROUP: Composite(specs, shape=(worlds, 1))}, shape=(worlds,))

        observed = slot(observation=Unbounded((worlds, 1, size)), action_mask=flags(1, ACTIONS))
        observed["decision"] = columns(dict.fromkeys(_DECISION, np.int64))
        observed["transition"] = columns({name: transition_queue.LINK[name] for name in _LINK_FIELDS})
        observed["delivered"] = Unbounded((worlds,))
        if self.has_state:
            observed["state"] = Unbounded((worlds, size + len(SUMMARY)))
        self.observation_spec = observed
        self.action_spec = slot(action=Categorical(ACTIONS, (worlds, 1)))
        self.reward_spec = slot(reward=Unbounded((worlds, 1, 1)))
        self.done_spec = Composite({name: flags(1) for name in _ENDINGS}, shape=(worlds,))

    def _reset(self, tensordict: TensorDictBase | None = None, **kwargs: Any) -> TensorDictBase:
        if self._worlds is None:
            self._worlds = _Worlds(self, self._seed)
        marked = None if tensordict is None else tensordict.get("_reset", None)
        self._worlds.restart(True if marked is None else marked.reshape(-1).cpu().numpy())
        nothing = np.zeros(len(self._worlds.masks), np.bool_)
        return self._tensordict(self._worlds, nothing, nothing, nothing.astype(np.float32))

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        if self._worlds is None:
            raise RuntimeError("call reset() before step()")
        actions = tensordict.get((GROUP, "action")).reshape(-1).cpu().numpy()
        rewards, terminated, truncated, delivered = self._worlds.step(actions)
        return self._tensordict(self._worlds, terminated, truncated, delivered, reward=rewards[:, None, None])

    def _tensordict(
        self, worlds: "_Worlds", terminated: np.ndarray, truncated: np.ndarray, delivered: np.ndarray, **more: Any
    ) -> TensorDictBase:
        done, info = terminated | truncated, worlds.info
        # The engine has gone on to the next episode, which TorchRL must not see before it resets.
        observations, masks = worlds.observations.copy(), worlds.masks.copy()
        observations[done], masks[done] = 0, _ONLY_STOP
        decision = np.array(
            [np.full(len(done), worlds.steps), *map(info.get, ("episodes_done", "switch", "train", "t"))]
        )
        decision[2:, done] = -1
        endings = dict(
            zip(_ENDINGS, (done[:, None], terminated[:, None].copy(), truncated[:, None].copy()), strict=True)
        )
        result = self._wrap({"delivered": delivered, **endings})
        if self.has_state:
            state = np.concatenate([observations, worlds.summary()], axis=1)
            state[done] = 0
            result.set("state", torch.from_numpy(state))
        group = self._wrap({"observation": observations[:, None], "action_mask": masks[:, None], **more}, 1)
        result.set(GROUP, group)
        result.set("decision", self._wrap(dict(zip(_DECISION, decision, strict=True))))
        result.set("transition", self._wrap({name: worlds.queue.latest[name].copy() for name in _LINK_FIELDS}))
        # Random actions are drawn from the spec, and are meant for the episode that is under way.
        self.full_action_spec[GROUP, "action"].update_mask(torch.from_numpy(worlds.masks[:, None]).to(self.device))
        return result

    def _wrap(self, arrays: dict[str, np.ndarray], *slots: int) -> TensorDict:
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        return TensorDict(tensors, (*self.batch_size, *slots), device=self.device)

    def close(self, *, raise_if_closed: bool = True) -> None:
        if self._worlds:
            self._worlds.env.close()
        super().close(raise_if_closed=raise_if_closed)


class _Worlds:
    """The numpy side: a started `VectorSwitchEnv`, where it stands, and its queue of transitions."""

    def __init__(self, owner: BatchedSwitchEnv, seed: int | None) -> None:
        scenarios, self.rewards = owner.scenarios, owner.rewards
        if seed is not None:
            scenarios = [scenarios[number] for number in np.random.default_rng(seed).permutation(len(scenarios))]
        self.env = VectorSwitchEnv(
            scenarios,
            owner.batch_size[0],
            observer=owner.observer,
            departures=owner.departures,
            reward=self.rewards.kind,
            stop_penalty=self.rewards.stop_penalty,
            threads=owner.threads,
        )
        self.trains, self.horizons = np.array([(len(each.trains), each.horizon) for each in scenarios]).T
        self.queue = transition_queue.empty_queue(self.env.num_envs, self.trains.max())
        self.observations, self.info = self.env.reset(seed=seed or 0)
        self.at_start, self.steps = np.ones(self.env.num_envs, np.bool_), 0

    @property
    def masks(self) -> np.ndarray:
        return self.info["action_mask"]

    def restart(self, marked: np.ndarray | bool) -> None:
        abandoned = marked & ~self.at_start
        if abandoned.any():
            self.observations, self.info = self.env.reset(options={"reset_mask": abandoned})
            transition_queue.forget(self.queue, abandoned)
            self.at_start = self.at_start | abandoned

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Returns each world's reward, whether it terminated, whether it was truncated, and its share delivered."""
        before = self.info
        self.observations, _, terminated, truncated, self.info = self.env.step(actions)
        closed, outcomes = self.info["transitions"], self.info["outcomes"]
        scenarios = before["scenario"][closed.world]
        paid = self.rewards.pay(closed, self.trains[scenarios], self.horizons[scenarios])
        transition_queue.advance(self.queue, self.steps, before["train"], closed.reports, paid)
        self.at_start, self.steps = terminated | truncated, self.steps + 1
        delivered = np.zeros(len(actions), np.float32)
        delivered[self.at_start] = outcomes["delivered"] / outcomes["trains"]
        return np.bincount(closed.world, paid, len(actions)).astype(np.float32), terminated, truncated, delivered

    def summary(self) -> np.ndarray:
        summary = np.zeros((self.env.num_envs, len(SUMMARY)), np.float32)
        summarise(self.env.episodes, summary)
        return summary
