"""`VectorSwitchEnv` as a natively batched TorchRL env."""

from typing import Any

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase
from torchrl.data import Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from switchfl import VectorSwitchEnv
from switchfl.engine.state import ACTIONS
from switchfl.observer import CompiledObserver
from switchfl.observer.world_summary import SUMMARY
from switchfl.simulation.holding import LEARNING_HOLD, HoldLike, as_hold
from switchfl.vector_env.info import ONLY_STOP
from switchfl.vector_env.paying import RewardFunction, base_reward

from ..rewards import rewards_for
from ..routers.interface import vector_observer
from . import transition_queue
from .batches import Scenarios, as_tensordict, marked_worlds, number_tasks
from .worlds import Worlds

GROUP = "switches"
_DECISION = ("step", "episode", "switch", "train", "tick")
_NESTED = (GROUP, "decision", "transition")
_ENDINGS = ("done", "terminated", "truncated")
_LINK_FIELDS = transition_queue.LINK.names or ()


class BatchedSwitchEnv(EnvBase):
    """`num_envs` worlds with one choice each a step. The group `switches` has one slot: the deciding switch.

    - `switches`: `observation`, `action_mask`, `action` (0 and 1 for the exits, 2 for STOP), and as
      `reward` the sum over the transitions that closed in the step.
    - `decision`: the `step`, `episode`, `switch`, `train` and `tick` of the pending decision.
    - `transition`: an earlier decision's result; see `transition_queue.LINK`. Each comes exactly once.
    - `task`: the place in `tasks` of the episode's task.
    - `delivered`: on an episode's last step, the share of its trains that arrived.
    - `state`, if asked for: the observation, followed by `world_summary.SUMMARY`.

    The worlds take the scenarios in turn: in the given order, or shuffled if there is a seed. A reset in
    the middle of an episode moves on to the next scenario, and drops the transitions not yet given out.
    """

    def __init__(
        self,
        scenarios: Scenarios,
        num_envs: int,
        *,
        observer: str | CompiledObserver | None = None,
        departures: str | None = None,
        rewards: RewardFunction | None = None,
        hold: HoldLike = LEARNING_HOLD,
        state: bool = False,
        seed: int | None = None,
        threads: int | None = None,
        device: torch.device | str = "cpu",
    ) -> None:
        if num_envs < 1:
            raise ValueError(f"num_envs must be at least 1, not {num_envs}")
        super().__init__(device=device, batch_size=torch.Size([num_envs]))
        self.observer = vector_observer(observer or "standard")
        self.rewards = rewards_for(self.observer, rewards)
        self.hold = as_hold(hold)
        self.departures, self.has_state, self.threads = departures, state, threads
        self.group_map = {GROUP: ["deciding_switch"]}
        self._make_specs()
        self._seed, self._reseeded = seed, False
        self.play(scenarios)

    def play(self, scenarios: Scenarios) -> None:
        """Take up other scenarios, from the next reset on."""
        self.tasks, self.scenarios, self.task_numbers = number_tasks(scenarios, self.observer)
        self._worlds: Worlds | None = None

    def _set_seed(self, seed: int | None) -> None:
        """A collector steps on after this, so the episodes under way last until all worlds are reset."""
        self._seed, self._reseeded = seed, True

    def _new_worlds(self) -> Worlds:
        order = np.arange(len(self.scenarios))
        if self._seed is not None:
            order = np.random.default_rng(self._seed).permutation(order)
        kind, stop_penalty = base_reward(self.rewards)
        env = VectorSwitchEnv(
            [self.scenarios[number] for number in order],
            self.batch_size[0],
            observer=self.observer,
            departures=self.departures,
            reward=kind,
            stop_penalty=stop_penalty,
            hold=self.hold,
            threads=self.threads,
        )
        return Worlds(env, self.task_numbers[order], self.rewards, self._seed or 0)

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
        observed["task"] = Unbounded((worlds,), dtype=torch.int64)
        observed["delivered"] = Unbounded((worlds,))
        if self.has_state:
            observed["state"] = Unbounded((worlds, size + len(SUMMARY)))
        self.observation_spec = observed
        self.action_spec = slot(action=Categorical(ACTIONS, (worlds, 1)))
        self.reward_spec = slot(reward=Unbounded((worlds, 1, 1)))
        self.done_spec = Composite({name: flags(1) for name in _ENDINGS}, shape=(worlds,))

    def _reset(self, tensordict: TensorDictBase | None = None, **kwargs: Any) -> TensorDictBase:
        return self._restart(marked_worlds(tensordict, "_reset"))

    def _restart(self, marked: np.ndarray | None) -> TensorDictBase:
        if self._worlds is None or (self._reseeded and marked is None):
            self._worlds, self._reseeded = self._new_worlds(), False
        self._worlds.restart(True if marked is None else marked)
        return self._tensordict(self._worlds)

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        if self._worlds is None:
            raise RuntimeError("call reset() before step()")
        actions = tensordict.get((GROUP, "action")).reshape(-1).cpu().numpy()
        rewards = self._worlds.step(actions, marked_worlds(tensordict, "_step"))
        return self._tensordict(self._worlds, reward=rewards[:, None, None])

    def step_and_maybe_reset(self, tensordict: TensorDictBase) -> tuple[TensorDictBase, TensorDictBase]:
        """Gives what TorchRL's own does. That merges a reset in entry by entry, though ours shows every world."""
        is_overridden = (type(self)._step, type(self)._reset) != (BatchedSwitchEnv._step, BatchedSwitchEnv._reset)
        if is_overridden or any(tensordict.names) or tensordict.device != self.device:
            return super().step_and_maybe_reset(tensordict)
        tensordict = self.step(tensordict)
        done = tensordict.get(("next", "done"))[:, 0]
        following = self._restart(ended := done.numpy(force=True))
        # TorchRL clears a policy's entries only in a reset of some of the worlds.
        _carry_over(tensordict, following, ~done if ended.any() and not ended.all() else None, ("next", "_reset"))
        return tensordict, following

    def _tensordict(self, worlds: Worlds, **more: Any) -> TensorDictBase:
        terminated, truncated, info = worlds.terminated, worlds.truncated, worlds.info
        done, observations, masks = terminated | truncated, worlds.observations.copy(), worlds.masks.copy()
        decision = np.array([worlds.steps, *map(info.get, ("episodes_done", "switch", "train", "t"))])
        task, ended = worlds.tasks[info["scenario"]], done.nonzero()[0]
        if len(ended):  # The engine has gone on to the next episode, which TorchRL must not see before it resets.
            observations[ended], masks[ended], decision[2:, ended] = 0, ONLY_STOP, -1
            task[ended] = worlds.tasks[worlds.played[ended]]
        entries = {"task": task, "delivered": worlds.delivered.copy()}
        entries |= zip(_ENDINGS, np.array([done, terminated, truncated])[..., None], strict=True)
        if self.has_state:
            entries["state"] = np.concatenate([observations, worlds.summary()], axis=1)
            entries["state"][ended] = 0
        entries[GROUP] = self._wrap({"observation": observations[:, None], "action_mask": masks[:, None], **more}, 1)
        entries["decision"] = self._wrap(dict(zip(_DECISION, decision, strict=True)))
        entries["transition"] = self._wrap({name: worlds.queue.latest[name].copy() for name in _LINK_FIELDS})
        # Random actions are drawn from the spec, and are meant for the episode that is under way.
        self.full_action_spec[GROUP, "action"].update_mask(torch.from_numpy(worlds.masks[:, None]))
        return self._wrap(entries)

    def _wrap(self, entries: dict[str, Any], *slots: int) -> TensorDict:
        return as_tensordict(entries, (*self.batch_size, *slots), self.device)

    def close(self, *, raise_if_closed: bool = True) -> None:
        if self._worlds:
            self._worlds.env.close()
        super().close(raise_if_closed=raise_if_closed)


def _carry_over(
    before: TensorDictBase, after: TensorDictBase, going_on: torch.Tensor | None, dropped: tuple[str, ...] = ()
) -> None:
    """Give `after` the entries that it lacks, such as a policy's. They are zero for a world that is not `going_on`."""
    known = set(after.keys())
    for key in known.intersection(_NESTED, before.keys()):
        _carry_over(before.get(key), after.get(key), going_on, ("reward",) if key == GROUP else ())
    if others := set(before.keys()).difference(known, dropped):
        carried = before.select(*others)
        after.update(carried.copy() if going_on is None else carried.where(going_on, after.empty(), pad=0))
