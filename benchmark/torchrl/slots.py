"""The layouts of `switchfl.slots` as a natively batched TorchRL env."""

import itertools
from typing import Any

import numpy as np
import torch
from tensordict import TensorDictBase
from torchrl.data import Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from switchfl.engine.state import ACTIONS
from switchfl.observer import CompiledObserver
from switchfl.observer.world_summary import SUMMARY
from switchfl.simulation.holding import LEARNING_HOLD, HoldLike
from switchfl.slots import LAYOUTS, View
from switchfl.vector_env.paying import RewardFunction

from ..errors import no_such
from ..rewards import rewards_for
from ..routers.interface import vector_observer
from .batches import Scenarios, as_tensordict, marked_worlds, number_tasks
from .splits import SCENARIOS_PER_TASK, SuiteSource, as_suite, scenarios_by_task
from .streams import random_policy


def ends_at_horizon(rewards: RewardFunction) -> bool:
    """Whether nothing may be bootstrapped beyond the horizon. A user's function can say so as `Rewards` does."""
    return bool(getattr(rewards, "pays_for_the_horizon", False))


def view_entries(view: View, neighbour_sets: bool) -> dict[str, np.ndarray]:
    """A view under the keys of the env's group."""
    entries = {"observation": view.observations, "action_mask": view.masks}
    if view.neighbours.size:
        entries |= {"position": view.positions, "neighbours": view.neighbours}
    if neighbour_sets:
        worlds = np.arange(len(view.observations))[:, None, None]
        entries["neighbour_observations"] = (
            view.observations[worlds, view.neighbours] * (view.neighbours >= 0)[..., None]
        )
    return entries


class MaskedRandomActions(EnvBase):
    """TorchRL draws random actions from the spec, which does not know the masks."""

    def rand_action(self, tensordict: TensorDictBase | None = None) -> TensorDictBase:
        has_masks = tensordict is not None and all((group, "action_mask") in tensordict for group in self.group_map)
        return random_policy(tensordict) if has_masks else super().rand_action(tensordict)


class SlotEnv(MaskedRandomActions):
    """`num_envs` worlds with a slot for each train, in the group `trains`, or for each switch, in `switches`.

    - The group: `observation`, `action_mask`, `action` and `reward`; `done` and `terminated` on a slot's last step.
      With `neighbours`, also `position` and `neighbours`, and with `neighbour_sets` those slots' observations.
    - The root: `reward`, the sum over all trains; `state`, which is `world_summary.SUMMARY`; `task`, the place in
      `tasks` of the episode's task; and on an episode's last step its `delivered` and `score`.

    The worlds take the scenarios in turn: in the given order, or shuffled if there is a seed.
    """

    def __init__(
        self,
        scenarios: Scenarios,
        num_envs: int,
        *,
        layout: str = "per_train",
        observer: str | CompiledObserver = "lookahead",
        departures: str | None = None,
        rewards: RewardFunction | None = None,
        hold: HoldLike = LEARNING_HOLD,
        neighbours: int = 0,
        neighbour_sets: bool = False,
        slots: int | None = None,
        seed: int | None = None,
        device: torch.device | str = "cpu",
    ) -> None:
        if num_envs < 1:
            raise ValueError(f"num_envs must be at least 1, not {num_envs}")
        if layout not in LAYOUTS:
            raise no_such("layout", layout, LAYOUTS)
        if neighbour_sets and not neighbours:
            raise ValueError("neighbour_sets needs neighbours of at least 1")
        super().__init__(device=device, batch_size=torch.Size([num_envs]))
        self.observer = vector_observer(observer)
        self.rewards = rewards_for(self.observer, rewards)
        self.tasks, self.scenarios, self._task_numbers = number_tasks(scenarios, self.observer)
        self.slots = LAYOUTS[layout].for_learning(
            self.scenarios, num_envs, self.observer, departures, hold, self.rewards, neighbours, slots
        )
        self.group, self._neighbour_sets = self.slots.group, neighbour_sets
        self.group_map = {self.group: [f"{self.group}_{slot}" for slot in range(self.slots.shape[1])]}
        self._playing = np.full(num_envs, -1)
        self._set_seed(seed)
        self._make_specs()

    def _set_seed(self, seed: int | None) -> None:
        """A collector steps on after this, so the episodes under way are left alone."""
        order = np.arange(len(self.scenarios))
        self._order = itertools.cycle(order if seed is None else np.random.default_rng(seed).permutation(order))

    def _make_specs(self) -> None:
        (worlds,), shape = self.batch_size, self.slots.shape

        def flags(*sizes: int) -> Categorical:
            return Categorical(2, sizes, dtype=torch.bool)

        def both(of_slots: dict[str, Any], **of_worlds: Any) -> Composite:
            return Composite({self.group: Composite(of_slots, shape=shape), **of_worlds}, shape=(worlds,))

        seen = {
            name: Unbounded(array.shape, dtype=torch.from_numpy(array).dtype)
            for name, array in view_entries(self.slots.view(), self._neighbour_sets).items()
        }
        # With the slots' endings in the done spec, TorchRL's `break_when_all_done` would fail.
        self.observation_spec = both(
            seen | {"action_mask": flags(*shape, ACTIONS), "done": flags(*shape, 1), "terminated": flags(*shape, 1)},
            state=Unbounded((worlds, len(SUMMARY))),
            task=Unbounded((worlds,), dtype=torch.int64),
            delivered=Unbounded((worlds,)),
            score=Unbounded((worlds,)),
        )
        self.action_spec = both({"action": Categorical(ACTIONS, shape)})
        self.reward_spec = both({"reward": Unbounded((*shape, 1))}, reward=Unbounded((worlds, 1)))
        self.done_spec = Composite(
            {name: flags(worlds, 1) for name in ("done", "terminated", "truncated")}, shape=(worlds,)
        )

    def _reset(self, tensordict: TensorDictBase | None = None, **kwargs: Any) -> TensorDictBase:
        marked = marked_worlds(tensordict, "_reset")
        chosen = np.ones(len(self._playing), np.bool_) if marked is None else marked
        for world in np.flatnonzero(chosen).tolist():
            self._playing[world] = next(self._order)
            self.slots.restart(world, self.scenarios[self._playing[world]])
        return self._tensordict(self.slots.over & ~chosen, np.zeros(self.slots.shape, np.bool_), {}, {})

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        if (self._playing < 0).any():
            raise RuntimeError("call reset() before step()")
        only, before = marked_worlds(tensordict, "_step"), self.slots.finished
        actions = tensordict.get((self.group, "action")).cpu().numpy()
        paid, totals = self.slots.step(actions, only)
        just_finished = self.slots.finished & ~before
        return self._tensordict(
            self.slots.over.copy(), just_finished, {"reward": paid[..., None]}, {"reward": totals[:, None]}
        )

    def _tensordict(
        self, done: np.ndarray, finished: np.ndarray, of_slots: dict[str, np.ndarray], of_worlds: dict[str, np.ndarray]
    ) -> TensorDictBase:
        delivered, score = np.zeros((2, len(done)), np.float32)
        terminated = done & ends_at_horizon(self.rewards)
        for world in np.flatnonzero(done).tolist():
            outcome = self.slots.simulations[world].outcome()
            delivered[world], score[world] = outcome["delivered"] / outcome["trains"], outcome["score"]
            terminated[world] |= outcome["delivered"] + outcome["deadlocked"] == outcome["trains"]
        endings = {"done": done[:, None], "terminated": terminated[:, None]}
        of_slots |= {name: (finished | ending)[..., None] for name, ending in endings.items()}
        of_slots |= view_entries(self.slots.view(), self._neighbour_sets)
        of_worlds |= endings | {"truncated": (done & ~terminated)[:, None], "delivered": delivered, "score": score}
        of_worlds |= {"state": self.slots.state(), "task": self._task_numbers[self._playing]}
        result = as_tensordict(of_worlds, self.batch_size, self.device)
        return result.set(self.group, as_tensordict(of_slots, self.slots.shape, self.device))


def slot_env(
    suite: SuiteSource,
    task: str | list[str] | None = None,
    *,
    num_envs: int,
    split: str = "training",
    scenarios: int = SCENARIOS_PER_TASK,
    seed: int | None = 0,
    **options: Any,
) -> SlotEnv:
    """Many worlds on the first `scenarios` of one task, some or all. The `options` are `SlotEnv`'s."""
    suite = as_suite(suite, task)
    drawn = scenarios_by_task(suite, split, scenarios)
    return SlotEnv(drawn, num_envs, departures=suite.departures, seed=seed, **options)
