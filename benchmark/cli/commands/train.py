"""`switchfl train`: train a learner on a suite, once or as a sweep."""

from omegaconf import DictConfig

from ...learners.job import run_job
from ...learners.options import TrainOptions
from ..command_line import CommandLine, CommandOptions
from ..hydra_app import launch
from ..training_runs import Delivered, report_run, report_sweep


class Options(TrainOptions, CommandOptions):
    """usage: switchfl train [-m] learner=LEARNER suite=SUITE [OPTION=VALUE ...]

    Train on a suite's training split, and keep the weights that do best on its validation split.
    The same command resumes a run. learner.KEY=VALUE changes a setting of the learner, and network=NETWORK
    the network of a neural one. A learner may change the defaults below; --cfg job shows them all.
    """

    config_name = "train"
    groups = ("learner", "network", "suite")


def main(line: CommandLine[Options]) -> int:
    report_sweep(*launch(line, job))
    return 0


def job(options: Options, config: DictConfig) -> Delivered:
    trained = run_job(options)
    return report_run(trained, trained.training.learner, str(options.learner.get("observer", "")))
