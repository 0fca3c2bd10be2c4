"""The settings of `switchfl benchmarl`, for experiments that are set up in Python."""

from dataclasses import replace
from typing import Any

from benchmarl.algorithms import algorithm_config_registry
from benchmarl.algorithms.common import AlgorithmConfig
from benchmarl.experiment import ExperimentConfig
from benchmarl.models.common import ModelConfig

from ..documents.configs import CONF_FOLDER, configs_in
from ..documents.yaml_files import read_yaml
from ..errors import no_such
from .algorithms import SEMI_MDP_ALGORITHMS
from .models import load_model


def _option(group: str, name: str) -> dict[str, Any]:
    shipped = configs_in(CONF_FOLDER / group)
    if name not in shipped:
        raise no_such(group, name, shipped)
    return read_yaml(shipped[name])


def experiment_config(algorithm: str | None = None, **settings: Any) -> ExperimentConfig:
    """BenchMARL's settings, changed to log to local files only, and to suit these tasks or one `algorithm`."""
    shared = read_yaml(CONF_FOLDER / "benchmarl.yaml")
    own = _option("algorithm", algorithm).get("experiment", {}) if algorithm else {}
    changes = shared["experiment"] | {"max_n_frames": shared["frames"]} | own | settings
    return replace(ExperimentConfig.get_from_yaml(), **changes)


def algorithm_config(name: str, **settings: Any) -> AlgorithmConfig:
    changes = _option("algorithm", name).get("algorithm", {}) | settings
    return replace((algorithm_config_registry | SEMI_MDP_ALGORITHMS)[name].get_from_yaml(), **changes)


def model_config(name: str, **settings: Any) -> ModelConfig:
    return load_model(_option("model", name) | settings)
