"""`switchfl train`: train a learner on a suite, once or as a sweep."""

from typing import Any

from omegaconf import DictConfig, OmegaConf

from ...documents import validated
from ..hydra_app import launch
from .training_runs import Delivered, report_run, report_sweep


def main(arguments: list[str]) -> int:
    report_sweep(*launch("train", job, arguments))
    return 0


def job(config: DictConfig) -> Delivered:
    from ...learners.job import TrainOptions, run_job

    given: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    given.pop("workers", None)  # a launcher's, which `threads` follows
    options = validated(TrainOptions, given, "train")
    trained = run_job(options)
    return report_run(trained, trained.training.learner, str(options.learner.get("observer", "")))
