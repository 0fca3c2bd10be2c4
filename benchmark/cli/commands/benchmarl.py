"""`switchfl benchmarl`: any BenchMARL algorithm and model on a suite, once or as a sweep."""

from types import ModuleType

from omegaconf import DictConfig

from ...errors import UserError
from ...learners.options import ExperimentOptions
from ..command_line import CommandLine, CommandOptions
from ..hydra_app import launch
from ..training_runs import Delivered, report_run, report_sweep


class Options(ExperimentOptions, CommandOptions):
    """usage: switchfl benchmarl [-m] algorithm=ALGORITHM suite=SUITE [OPTION=VALUE ...]

    Train with BenchMARL on a suite's training split, and keep the weights that do best on its validation split.
    The same command resumes a run. algorithm.KEY=, model.KEY=, critic_model.KEY=, experiment.KEY= and rewards.KEY=
    change a setting; --cfg job shows them all.
    """

    config_name = "benchmarl"
    groups = ("algorithm", "model", "rewards", "suite")


def main(line: CommandLine[Options]) -> int:
    prepare()
    report_sweep(*launch(line, job))
    return 0


def prepare() -> None:
    _app().register_algorithms()


def job(options: Options, config: DictConfig, whole_suite: bool = False) -> Delivered:
    return report_run(_app().run_experiment(options, config, whole_suite), "benchmarl", options.observer)


def _app() -> ModuleType:
    try:
        from ...benchmarl import app  # it needs the torch extra
    except ModuleNotFoundError as error:
        raise UserError(str(error)) from None
    return app
