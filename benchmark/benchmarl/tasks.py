"""Any task of any suite as a BenchMARL `TaskClass`, in two layouts."""

import itertools
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import torch
from benchmarl.environments import TaskClass
from tensordict import TensorDictBase
from torchrl.data import Composite
from torchrl.envs import EnvBase, Transform

from switchfl import Scenario
from switchfl.engine.state import ACTIONS, STOP
from switchfl.observer import CompiledObserver

from ..cli import UserError
from ..routers.interface import named_observer
from ..torchrl import GROUP, BatchedSwitchEnv, Rewards, SwitchWrapper, learning_rewards
from ..torchrl.splits import SCENARIOS_PER_TASK, SuiteSource, as_suite, scenarios_on_one_map, split_scenarios
from ..torchrl.task_env import TeamSwitchEnv
from .delivered import delivered_shares

MAX_EVALUATION_STEPS = 20_000


class SwitchTask(TaskClass):
    """Trains on the training split, and evaluates on scenarios that it does not train on."""

    def __init__(self, name: str, departures: str, observer: str | CompiledObserver, **config: Any) -> None:
        chosen = observer if isinstance(observer, CompiledObserver) else named_observer(observer)
        if chosen is None:
            raise UserError("a network needs an observer; it cannot read the world itself")
        self.observer, self.departures = chosen, departures
        super().__init__(name, {"observer": type(chosen).__name__, "departures": departures, **config})

    @abstractmethod
    def scenarios(self, split: str) -> list[Scenario]:
        """Those for `training` or for `validation`."""

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        # BenchMARL makes its training and evaluation envs by the same call. Only this hook is given the latter alone.
        env.play(self.scenarios("validation"))
        return []

    def max_steps(self, env: EnvBase) -> int:
        return min(max(len(each.trains) * each.horizon for each in env.scenarios), MAX_EVALUATION_STEPS)

    def supports_continuous_actions(self) -> bool:
        return False

    def supports_discrete_actions(self) -> bool:
        return True

    def has_render(self, env: EnvBase) -> bool:
        return False

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        return env.group_map

    def observation_spec(self, env: EnvBase) -> Composite:
        return _group_spec(env, "observation")

    def action_mask_spec(self, env: EnvBase) -> Composite:
        return _group_spec(env, "action_mask")

    def state_spec(self, env: EnvBase) -> Composite | None:
        observed = env.full_observation_spec_unbatched
        return Composite(state=observed["state"]) if "state" in observed else None

    def info_spec(self, env: EnvBase) -> None:
        return None

    def action_spec(self, env: EnvBase) -> Composite:
        spec = env.full_action_spec_unbatched.clone()
        spec[GROUP, "action"].update_mask(None)
        return spec

    @staticmethod
    def env_name() -> str:
        return "switchfl"

    @staticmethod
    def log_info(batch: TensorDictBase) -> dict[str, float]:
        shares = delivered_shares(batch)
        return {"collection/delivered": shares.mean().item()} if len(shares) else {}


def _group_spec(env: EnvBase, key: str) -> Composite:
    group = env.full_observation_spec_unbatched[GROUP]
    return Composite({GROUP: Composite({key: group[key]}, shape=group.shape)})


class BatchedLayout(SwitchTask):
    """Plays on the batched env, with the `rewards`, `state` and, if it is there, `threads` of its config."""

    def get_env_fun(self, num_envs: int, continuous_actions: bool, seed: int, device: Any) -> Callable[[], EnvBase]:
        return lambda: BatchedSwitchEnv(
            self.scenarios("training"),
            num_envs,
            observer=self.observer,
            departures=self.departures,
            rewards=Rewards(**self.config["rewards"]),
            state=self.config["state"],
            threads=self.config.get("threads"),
            seed=seed,
            device=device,
        )


class BatchedTask(BatchedLayout):
    """One task, some or all on the batched env, for the semi-MDP algorithms. MAPPO's critic needs `state`."""

    def __init__(
        self,
        suite: SuiteSource,
        task: str | Sequence[str] | None = None,
        *,
        observer: str | CompiledObserver = "lookahead",
        training_scenarios: int = SCENARIOS_PER_TASK,
        validation_scenarios: int = 10,
        rewards: Rewards | None = None,
        state: bool = True,
    ) -> None:
        self.suite = as_suite(suite, task)
        name = _name(self.suite.name, next(iter(self.suite.tasks)) if len(self.suite.tasks) == 1 else "mixed")
        super().__init__(
            name,
            self.suite.departures,
            observer,
            tasks=list(self.suite.tasks),
            training_scenarios=training_scenarios,
            validation_scenarios=validation_scenarios,
            rewards=(rewards or learning_rewards()).model_dump(),
            state=state,
        )

    def scenarios(self, split: str) -> list[Scenario]:
        return split_scenarios(self.suite, split, self.config[f"{split}_scenarios"])


class PerSwitchTask(SwitchTask):
    """One task as `TeamSwitchEnv`, with a slot for each switch, for BenchMARL's stock algorithms.

    A task with changing maps stays on its first training map, and holds back a quarter of that map's timetables.
    """

    def __init__(
        self,
        suite: SuiteSource,
        task: str | None = None,
        *,
        observer: str | CompiledObserver = "lookahead",
        training_scenarios: int = SCENARIOS_PER_TASK,
        validation_scenarios: int = 10,
    ) -> None:
        self.suite = as_suite(suite)
        self.task = task or next(iter(self.suite.tasks))
        self.has_one_map = self.suite.task(self.task).map_seed is not None
        super().__init__(
            _name(self.suite.name, self.task),
            self.suite.departures,
            observer,
            training_scenarios=training_scenarios,
            validation_scenarios=validation_scenarios,
        )

    def scenarios(self, split: str) -> list[Scenario]:
        drawn_from = split if self.has_one_map else "training"
        scenarios = scenarios_on_one_map(self.suite, self.task, drawn_from, self.config[f"{drawn_from}_scenarios"])
        if self.has_one_map:
            return scenarios
        if len(scenarios) < 2:
            raise UserError(f"{self.task} needs at least 2 timetables for each map, to hold one back for evaluation")
        kept = len(scenarios) * 3 // 4
        return scenarios[:kept] if split == "training" else scenarios[kept:]

    def get_env_fun(self, num_envs: int, continuous_actions: bool, seed: int, device: Any) -> Callable[[], EnvBase]:
        scenarios, seeds = self.scenarios("training"), itertools.count(seed * num_envs)
        return lambda: SwitchWrapper(TeamSwitchEnv(scenarios, self.observer, self.departures), next(seeds), device)

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        return [*super().get_env_transforms(env), _IdleSwitchesStop()]


class _IdleSwitchesStop(Transform):
    """TorchRL allows an idle agent every action, and BenchMARL would learn from those that it draws."""

    def _call(self, tensordict: TensorDictBase) -> TensorDictBase:
        group = tensordict[GROUP]
        only_stop = torch.arange(ACTIONS, device=group.device) == STOP
        group["action_mask"] = torch.where(group["mask"][..., None], group["action_mask"], only_stop)
        return tensordict

    def _reset(self, tensordict: TensorDictBase, tensordict_reset: TensorDictBase) -> TensorDictBase:
        return self._call(tensordict_reset)


def _name(suite: str, task: str) -> str:
    """BenchMARL puts the name into a folder's name."""
    return re.sub(r"\W", "_", f"{suite[:40]}_{task[:40]}")
