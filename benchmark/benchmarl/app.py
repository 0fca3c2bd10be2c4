"""One BenchMARL run, from the options of `conf/benchmarl.yaml` to a checkpoint."""

import importlib.util
from typing import Any

from benchmarl.experiment import ExperimentConfig
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

from switchfl.simulation.holding import LEARNING_HOLD, Hold

from ..documents import validated
from ..errors import UserError, no_such, one_line
from ..learners.job import Trained, train_learner
from ..learners.options import ExperimentOptions, SharedOptions, TrainOptions
from ..rewards import load_rewards
from ..suites import load_suite
from .algorithms import SEMI_MDP_ALGORITHMS, SemiMdpConfig
from .combinations import slot_models
from .learner import ExperimentLearner
from .models import Inputs, load_model
from .router import LEARNER_PREFIX, PolicySpec, SlotPolicy, policy_router
from .stepped import SteppedExperiment, isolated
from .tasks import BatchedTask, PerSwitchTask, PerTrainTask, SwitchTask

_TASKS: dict[str, type[SwitchTask]] = {task.layout: task for task in (PerTrainTask, PerSwitchTask, BatchedTask)}
_FIXED = {
    "evaluation_episodes": (10, "each validation scenario is played once; set validation_scenarios="),
    "evaluation_static": (True, "validation always plays the same scenarios"),
    "render": (False, "`switchfl replay` shows an episode of a result"),
    "parallel_collection": (False, "all worlds are stepped in one compiled call; set workers="),
    "collect_with_grad": (False, "the engine has no gradients"),
    "prefer_continuous_actions": (True, "the actions are discrete"),
    "save_folder": (None, "set out="),
    "restore_file": (None, "the same command resumes a run"),
    "restore_map_location": (None, "the same command resumes a run"),
}
"""BenchMARL's settings that would change nothing here, with their values and what to do instead."""


def register_algorithms() -> None:
    """Give Hydra the schemas of the semi-MDP algorithms, as BenchMARL does for its own."""
    for name, config in SEMI_MDP_ALGORITHMS.items():
        ConfigStore.instance().store(f"{name}_config", config.get_from_yaml(), "algorithm")


def run_experiment(options: ExperimentOptions, config: DictConfig, whole_suite: bool = False) -> Trained:
    """With `whole_suite`, a policy that could not then play all the suite's tasks is refused."""
    algorithm: Any = OmegaConf.to_object(config.algorithm)
    settings = _experiment_settings(OmegaConf.to_object(config.experiment))
    rewards, rewards_record = load_rewards(options.rewards)
    task = _task(options, rewards, "batched" if isinstance(algorithm, SemiMdpConfig) else "per_train")
    models = load_model(options.model), load_model(options.critic_model)
    with isolated(options.seed, options.workers):
        try:
            experiment = SteppedExperiment(task, algorithm, models[0], options.seed, settings, models[1])
        except ValueError as error:  # BenchMARL's word for settings that do not fit together
            raise UserError(one_line(error)) from None
        policy_spec = _policy_spec(options, experiment)
        policy = policy_router(policy_spec, {}, task.observer, Hold())
        if whole_suite and isinstance(policy, SlotPolicy):
            policy.check_suite(load_suite(options.suite))
        record = policy_spec.model_dump(mode="json") | {"rewards": rewards_record, "algorithm": options.algorithm}
        record |= {"experiment": options.experiment, "critic_model": algorithm.has_critic() and options.critic_model}
        name = LEARNER_PREFIX + algorithm.associated_class().__name__.lower().replace("semimdp", "semi_mdp_")
        trained = train_learner(
            _training(options, experiment),
            task.suite,
            name,
            lambda course, **_: ExperimentLearner(course, experiment, policy_spec),
            record,
        )
        if settings.checkpoint_at_end:
            experiment.save()
        experiment.close()
    return trained


def _experiment_settings(settings: Any) -> ExperimentConfig:
    for name, (value, advice) in _FIXED.items():
        if getattr(settings, name) != value:
            raise UserError(f"experiment.{name} cannot be changed: {advice}")
    for logger in set(settings.loggers) - {"csv"}:
        if logger == "tensorboard" and not importlib.util.find_spec(logger):
            raise UserError("logging to TensorBoard needs an extra: pip install 'switchfl[tensorboard]'")
        if not (logger.isidentifier() and importlib.util.find_spec(logger)):
            raise no_such("installed logger", logger, ["csv", "tensorboard"])
    return settings


def _task(options: ExperimentOptions, rewards: Any, usual_layout: str) -> SwitchTask:
    if (layout := options.layout or usual_layout) not in _TASKS:
        raise no_such("layout", layout, _TASKS)
    shared = options.model_dump(include={"observer", "training_scenarios", "validation_scenarios"})
    own = (
        {"threads": options.workers}
        if layout == "batched"
        else options.model_dump(include={"neighbours"}, exclude_none=True)
    )
    hold = options.hold or LEARNING_HOLD
    return _TASKS[layout](load_suite(options.suite), options.tasks, rewards=rewards, hold=hold, **shared, **own)


def _policy_spec(options: ExperimentOptions, experiment: SteppedExperiment) -> PolicySpec:
    task, inputs = experiment.task, Inputs.of(*slot_models(experiment))
    if options.neighbours and not any(inputs):
        raise UserError("neighbours= changes nothing, as this model reads no graph; choose model=gnn or deepsets")
    sampled = not experiment.config.evaluation_deterministic_actions
    if sampled and not experiment.algorithm_config.has_critic():
        raise UserError(
            "experiment.evaluation_deterministic_actions=false needs an actor; action values are no chances"
        )
    is_shared = experiment.config.share_policy_params
    reads_graph = inputs.positions or any(Inputs.of(experiment.model_config))
    return PolicySpec(
        layout=task.layout,
        model=options.model,
        inputs=inputs._replace(sets=Inputs.of(experiment.model_config).sets),
        neighbours=task.config["neighbours"] if reads_graph else 0,
        shares_weights=is_shared,
        sampled=sampled,
        tied_to=None if is_shared or task.layout == "batched" else task.tie,
    )


def _training(options: ExperimentOptions, experiment: SteppedExperiment) -> TrainOptions:
    config, on_policy = experiment.config, experiment.on_policy
    iterations = config.get_max_n_iters(on_policy)
    every = config.evaluation_interval // config.collected_frames_per_batch(on_policy)
    fields = options.model_dump(include=set(SharedOptions.model_fields))
    fields |= {"learner": {}, "hold": experiment.task.config["hold"], "device": config.train_device}
    fields |= {"iterations": iterations, "validate_every": every if config.evaluation else max(iterations, 1)}
    return validated(TrainOptions, fields, "benchmarl")
