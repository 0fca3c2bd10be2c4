"""`switchfl study`: train several methods and seeds, evaluate them, and write a report."""

import dataclasses
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig
from pydantic import Field

from ...documents import MAX_NAME, Cores, Tasks, UserPath, validated
from ...errors import UserError
from ...routers.configs import router_config, shipped_routers
from ...runner.run import RunSettings, run
from ...study.methods import Trial, by_method
from ..command_line import CommandLine, CommandOptions, key_of
from ..hydra_app import launch
from ..overrides import in_brackets, quoted
from ..present_job import optimises, swept_options, swept_values
from ..training_runs import Delivered
from . import benchmarl, train


class Options(CommandOptions):
    """usage: switchfl study algorithm=A,B|learner=A,B suite=SUITE out=FOLDER [OPTION=VALUE ...]

    Train every method with every seed on the same budget, evaluate each checkpoint on the whole test suite,
    and write a report. The same command resumes a study.

    Other options, such as frames= or minutes=, go to the command that trains; its --help lists them.
    A study needs no -m: each further option with several values makes further methods.
    """

    config_name = "train"  # or benchmarl, for a study of algorithms
    groups = ("algorithm", "learner", "suite")

    algorithm: str | None = Field(None, examples=["A,B"], description="algorithms of `switchfl benchmarl`")
    learner: str | None = Field(None, examples=["A,B"], description="or else learners of `switchfl train`")
    suite: str = Field("classic", examples=["SUITE"], description="one suite, to train and test on")
    tasks: Tasks = Field(None, description="train only on these of the suite's tasks")
    seed: str = Field("0,1,2", description="the training seeds")
    out: UserPath | None = Field(None, examples=["FOLDER"], description="gets training/, results/ and report/")
    workers: Cores = Field(None, description="how many cores each job uses, to train and to evaluate")


def main(line: CommandLine[Options]) -> int:
    options = line.options()
    if (options.algorithm is None) == (options.learner is None):
        raise UserError("a study needs either algorithm= or learner=; --help explains the command")
    if not (out := options.out):
        raise UserError("a study needs out=FOLDER; its training goes into that folder")
    overrides = [_passed_on(override, line) for override in line.overrides if key_of(override) != "out"]
    overrides += [f"seed={options.seed}"] * ("seed" not in options.model_fields_set)
    overrides += [f"out={quoted(str(out / 'training'))}", f"hydra.sweep.dir={quoted(str(out / 'jobs'))}"]
    model: Any = train.Options
    trains: Callable[..., Delivered] = train.job
    if options.algorithm is not None:
        benchmarl.prepare()
        model, trains = benchmarl.Options, functools.partial(benchmarl.job, whole_suite=True)
    sweep = dataclasses.replace(line, model=model, overrides=overrides, flags=line.flags | {"multirun": ""})
    trials, _ = launch(sweep, functools.partial(_job, trains, out))
    return _report(trials, out / "report") if trials else 0


def _passed_on(override: str, line: CommandLine) -> str:
    """As in any command, `tasks=a,b` is a list unless -m was typed."""
    key, _, value = override.partition("=")
    return f"tasks={in_brackets(value)}" if key == "tasks" and "multirun" not in line.flags else override


def _job(trains: Callable[..., Delivered], out: Path, options: Any, config: DictConfig) -> Trial:
    if optimises():
        raise UserError("a sweeper that optimises would tune on the test scenarios; tune with `benchmarl` or `train`")
    if any(key.partition(".")[0] == "suite" for key in swept_options()):
        raise UserError("a study compares methods on one suite; give each suite a study of its own")
    if "algorithm" in config:
        router, algorithm = "benchmarl", HydraConfig.get().runtime.choices["algorithm"]
        name = f"BenchMARL {algorithm.upper().replace('SEMI_MDP_', 'semi-MDP ')}"
    else:
        router = name = str(config.learner.get("name"))
    if router not in shipped_routers():
        raise UserError(
            f"no shipped router plays the checkpoints of {router!r}; use `switchfl train` and `switchfl run`"
        )
    swept = {key: value for key, value in swept_values().items() if key != "seed"}
    # A name may become public, so it has a file without its folder.
    changes = (
        f"{key}={Path(value).name if '.py:' in value else value}"
        for key, value in swept.items()
        if key not in ("algorithm", "learner")
    )
    if len(name := " ".join([name, *changes])) > MAX_NAME:
        raise UserError(f"the swept values give a name of more than {MAX_NAME} letters: {name}")
    trained = trains(options, config)
    fields = {"suite": options.suite, "router": router_config(router) | trained.settings}
    fields |= {"out": out / "results" / trained.folder.name, "workers": config.workers}
    result, _ = run(validated(RunSettings, fields, "the study"), name, trained.folder.name)
    return Trial(name, swept, trained.folder, result)


def _report(trials: list[Trial], folder: Path) -> int:
    from ...study.report import submit_commands, table, write_report  # matplotlib would slow --help down

    write_report(methods := by_method(trials), folder)
    print(f"\n{table(methods)}\n\nThe report is {folder / 'README.md'}")
    if commands := submit_commands(methods):
        print("To submit:", *commands, sep="\n  ")
    failed = [run for method in methods for run in method.runs if run.summary.failed]
    for stored in failed:
        print(f"switchfl: {stored.folder}: {stored.summary.failed} episodes failed", file=sys.stderr)
    return int(bool(failed))
