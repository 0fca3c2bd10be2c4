"""BenchMARL experiments from Hydra: `conf/benchmarl.yaml`."""

from benchmarl import hydra_config
from benchmarl.experiment import Experiment
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig
from pydantic import PositiveInt

from ..cli import UserError
from ..documents import Document, Name, no_such, one_line, validated
from ..suites import load_suite
from ..torchrl import Rewards
from .algorithms import SemiMdpConfig, SemiMdpIppoConfig, SemiMdpIqlConfig, SemiMdpMappoConfig
from .delivered import LogDelivered
from .tasks import BatchedTask, PerSwitchTask, SwitchTask

_ALGORITHMS: dict[str, type[SemiMdpConfig]] = {
    "ippo": SemiMdpIppoConfig,
    "mappo": SemiMdpMappoConfig,
    "iql": SemiMdpIqlConfig,
}


class _TaskOptions(Document):
    """`conf/benchmarl.yaml` describes each."""

    tasks: list[Name] | None
    layout: str | None
    observer: str
    training_scenarios: PositiveInt
    validation_scenarios: PositiveInt


def register_algorithms() -> None:
    """Add `semi_mdp_ippo`, `semi_mdp_mappo` and `semi_mdp_iql` to Hydra's group `algorithm`."""
    for name, config in _ALGORITHMS.items():
        ConfigStore.instance().store(f"semi_mdp_{name}", config.get_from_yaml(), "algorithm")


def run_experiment(config: DictConfig) -> float | None:
    """Train, and return the share delivered in the last evaluation."""
    delivered = LogDelivered()
    try:
        algorithm = hydra_config.load_algorithm_config_from_hydra(config.algorithm)
        experiment = Experiment(
            _task(config, "batched" if isinstance(algorithm, SemiMdpConfig) else "per_switch"),
            algorithm,
            hydra_config.load_model_config_from_hydra(config.model),
            config.seed,
            hydra_config.load_experiment_config_from_hydra(config.experiment),
            hydra_config.load_model_config_from_hydra(config.critic_model),
            [delivered],
        )
    except ValueError as error:  # BenchMARL's word for settings that do not fit together
        raise UserError(one_line(error)) from None
    experiment.run()
    if delivered.shares:
        print("Delivered in each evaluation:", ", ".join(f"{share:.1%}" for share in delivered.shares))
    print(f"Logs are in {experiment.folder_name}")
    return delivered.shares[-1] if delivered.shares else None


def _task(config: DictConfig, usual_layout: str) -> SwitchTask:
    chosen = validated(_TaskOptions, {name: config[name] for name in _TaskOptions.model_fields}, "benchmarl")
    layout, suite = chosen.layout or usual_layout, load_suite(config.suite).select(chosen.tasks)
    options = chosen.model_dump(exclude={"tasks", "layout"})
    if layout == "batched":
        return BatchedTask(suite, rewards=validated(Rewards, dict(config.rewards), "rewards"), **options)
    if layout == "per_switch":
        if chosen.tasks and len(chosen.tasks) > 1:
            raise UserError("the per-switch layout plays one task at a time; sweep with -m 'tasks=[a],[b]'")
        return PerSwitchTask(suite, **options)
    raise no_such("layout", layout, ["batched", "per_switch"])
