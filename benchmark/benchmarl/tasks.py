"""Any tasks of any suite as a BenchMARL `TaskClass`, in three layouts."""

import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from benchmarl.environments import TaskClass
from benchmarl.experiment import Experiment
from tensordict import TensorDictBase
from torchrl.data import Composite
from torchrl.envs import EnvBase, RewardSum, Transform

from switchfl import Scenario
from switchfl.observer import CompiledObserver
from switchfl.simulation.holding import LEARNING_HOLD, HoldLike, as_hold
from switchfl.slots import LAYOUTS
from switchfl.vector_env.paying import RewardFunction

from ..rewards import Rewards, learning_rewards
from ..routers.interface import vector_observer
from ..torchrl import SlotEnv
from ..torchrl.splits import SCENARIOS_PER_TASK, SuiteSource, as_suite, scenarios_by_task
from .combinations import check_combination, check_tie, slot_models, tie
from .delivered import shares_by_task
from .evaluation import ScoredBatchedEnv, Validation
from .internals import calling_experiment
from .models import Inputs, reads_state

ByTask = dict[str, list[Scenario]]


class SwitchTask(TaskClass):
    """One task, some or all. It trains on the training split, and evaluates on the validation split."""

    layout: ClassVar[str]

    def __init__(
        self,
        suite: SuiteSource,
        task: str | Sequence[str] | None = None,
        *,
        observer: str | CompiledObserver = "lookahead",
        training_scenarios: int = SCENARIOS_PER_TASK,
        validation_scenarios: int = 10,
        rewards: RewardFunction | None = None,
        hold: HoldLike = LEARNING_HOLD,
    ) -> None:
        self.suite, self.observer = as_suite(suite, task), vector_observer(observer)
        self.rewards, self.departures, tasks = (
            rewards or learning_rewards(),
            self.suite.departures,
            list(self.suite.tasks),
        )
        self._drawn: dict[str, ByTask] = {}
        config = {
            "tasks": tasks,
            "layout": self.layout,
            "observer": type(self.observer).__name__,
            "departures": self.departures,
            "training_scenarios": training_scenarios,
            "validation_scenarios": validation_scenarios,
            "rewards": self.rewards.model_dump() if isinstance(self.rewards, Rewards) else "own",
            "hold": list(as_hold(hold)),
        }
        # BenchMARL puts the name into a folder's name.
        super().__init__(_word(f"{self.suite.name[:40]}_{tasks[0][:40] if len(tasks) == 1 else 'mixed'}"), config)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_drawn": {}}

    def by_task(self, split: str) -> ByTask:
        """The scenarios for `training` or for `validation`."""
        if split not in self._drawn:
            self._drawn[split] = scenarios_by_task(self.suite, split, self.config[f"{split}_scenarios"])
        return self._drawn[split]

    def scenarios(self, split: str) -> list[Scenario]:
        return [scenario for scenarios in self.by_task(split).values() for scenario in scenarios]

    @abstractmethod
    def _env(self, scenarios: ByTask, worlds: int, inputs: Inputs, **options: Any) -> EnvBase: ...

    def _options(self, experiment: Experiment | None) -> dict[str, Any]:
        inputs = Inputs.of(*slot_models(experiment)) if experiment else Inputs()
        shared = {"observer": self.observer, "departures": self.departures, "rewards": self.rewards}
        return shared | {"hold": self.config["hold"], "inputs": inputs}

    def get_env_fun(self, num_envs: int, continuous_actions: bool, seed: int, device: Any) -> Callable[[], EnvBase]:
        if experiment := calling_experiment():
            self._check(experiment)
        options = self._options(experiment)
        return lambda: self._env(self.by_task("training"), num_envs, seed=seed, device=device, **options)

    def _check(self, experiment: Experiment) -> None:
        check_combination(experiment, self.layout)

    def validation_env(self, experiment: Experiment) -> EnvBase:
        """With a world for each scenario."""
        worlds, device = len(self.scenarios("validation")), experiment.config.sampling_device
        return self._env(self.by_task("validation"), worlds, device=device, **self._options(experiment))

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        if experiment := calling_experiment():  # it calls this hook once
            Validation.join(experiment)
        return []

    def get_reward_sum_transform(self, env: EnvBase) -> Transform:
        return RewardSum([(*env.group_map, "reward")], reset_keys=["_reset"])

    def max_steps(self, env: EnvBase) -> int:
        """No episode takes longer, as a train has at most one choice a tick."""
        return max(len(each.trains) * each.horizon for each in self.scenarios("validation"))

    def supports_continuous_actions(self) -> bool:
        return False

    def supports_discrete_actions(self) -> bool:
        return True

    def has_render(self, env: EnvBase) -> bool:
        return False

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        return env.group_map

    def observation_spec(self, env: EnvBase) -> Composite:
        return _group_spec(env, *self._options(calling_experiment())["inputs"].keys)

    def action_mask_spec(self, env: EnvBase) -> Composite:
        return _group_spec(env, "action_mask")

    def state_spec(self, env: EnvBase) -> Composite | None:
        """BenchMARL gives a centralised critic the slots only if there is no state."""
        observed, experiment = env.full_observation_spec_unbatched, calling_experiment()
        is_centralised = experiment and experiment.algorithm_config.has_centralized_critic()
        if "state" not in observed or (
            experiment and is_centralised and not reads_state(experiment.critic_model_config)
        ):
            return None
        return Composite(state=observed["state"])

    def info_spec(self, env: EnvBase) -> None:
        return None

    def action_spec(self, env: EnvBase) -> Composite:
        spec = env.full_action_spec_unbatched.clone()
        spec[(*env.group_map, "action")].update_mask(None)
        return spec

    @staticmethod
    def env_name() -> str:
        return "switchfl"

    def log_info(self, batch: TensorDictBase) -> dict[str, float]:
        shares = shares_by_task(batch, [_word(task) for task in self.suite.tasks])
        return {f"collection/{name}": share for name, share in shares.items()}


class BatchedTask(SwitchTask):
    """On the batched env, for the semi-MDP algorithms. MAPPO's critic needs `state`."""

    layout = "batched"

    def __init__(self, *arguments: Any, state: bool = True, threads: int | None = None, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.config |= {"state": state, "threads": threads}

    def _env(self, scenarios: ByTask, worlds: int, inputs: Inputs, **options: Any) -> EnvBase:
        return ScoredBatchedEnv(
            scenarios, worlds, state=self.config["state"], threads=self.config["threads"], **options
        )


class PerTrainTask(SwitchTask):
    """With a slot for each train, for BenchMARL's stock algorithms. Graph and set models see so many `neighbours`."""

    layout = "per_train"

    def __init__(self, *arguments: Any, neighbours: int = 4, **options: Any) -> None:
        if neighbours < 1:
            raise ValueError(f"neighbours must be at least 1, not {neighbours}")
        super().__init__(*arguments, **options)
        self.config["neighbours"] = neighbours

    def _all_scenarios(self) -> list[tuple[str, Scenario]]:
        splits = map(self.by_task, ("training", "validation"))
        return [(task, scenario) for split in splits for task, scenarios in split.items() for scenario in scenarios]

    @property
    def tie(self) -> str:
        return tie(self.layout, self.scenarios("training")[0])

    def _check(self, experiment: Experiment) -> None:
        super()._check(experiment)
        if not experiment.config.share_policy_params:
            check_tie(self.tie, self.layout, self._all_scenarios())

    def _env(self, scenarios: ByTask, worlds: int, inputs: Inputs, **options: Any) -> EnvBase:
        slots = max(LAYOUTS[self.layout].needed(scenario) for _, scenario in self._all_scenarios())
        graph = {"neighbours": self.config["neighbours"] * any(inputs), "neighbour_sets": inputs.sets}
        return SlotEnv(scenarios, worlds, layout=self.layout, slots=slots, **graph, **options)


class PerSwitchTask(PerTrainTask):
    """With a slot for each switch. By default it plays the suite's first task."""

    layout = "per_switch"

    def __init__(self, suite: SuiteSource, task: str | Sequence[str] | None = None, **options: Any) -> None:
        super().__init__(suite, next(iter(as_suite(suite).tasks)) if task is None else task, **options)


def _group_spec(env: EnvBase, *keys: str) -> Composite:
    (name,) = env.group_map
    group = env.full_observation_spec_unbatched[name]
    return Composite({name: Composite({key: group[key] for key in keys}, shape=group.shape)})


def _word(name: str) -> str:
    return re.sub(r"\W", "_", name)
