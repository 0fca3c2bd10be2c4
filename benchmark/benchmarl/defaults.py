"""The defaults of `conf/benchmarl.yaml`, for experiments that are set up in Python."""

from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from benchmarl.experiment import ExperimentConfig

from ..yaml_files import read_yaml


def _read_conf(file: str) -> dict[str, Any]:
    return read_yaml(Path(str(files("switchfl_conf") / file)))


def experiment_config(**settings: Any) -> ExperimentConfig:
    """BenchMARL's settings, changed to log to local files only, and sized for a short trial."""
    return replace(ExperimentConfig.get_from_yaml(), **_read_conf("benchmarl.yaml")["experiment"] | settings)
