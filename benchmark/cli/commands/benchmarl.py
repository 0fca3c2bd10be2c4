"""`switchfl benchmarl`: any BenchMARL algorithm and model on a suite, once or as a sweep."""

from omegaconf import DictConfig

from ...errors import UserError
from ..hydra_app import launch
from .training_runs import Delivered, report_run, report_sweep


def main(arguments: list[str]) -> int:
    prepare()
    report_sweep(*launch("benchmarl", job, arguments))
    return 0


def prepare() -> None:
    try:
        from ...benchmarl.app import register_algorithms
    except ModuleNotFoundError as error:
        raise UserError(str(error)) from None
    register_algorithms()


def job(config: DictConfig, whole_suite: bool = False) -> Delivered:
    from ...benchmarl.app import run_experiment

    return report_run(run_experiment(config, whole_suite), "benchmarl", config.observer)
