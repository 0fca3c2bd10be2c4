"""usage: switchfl study algorithm=A,B|learner=A,B suite=SUITE out=FOLDER [OPTION=VALUE ...]

Train every method with every seed on the same budget, evaluate each checkpoint on the whole test suite,
and write a report. The same command resumes a study.

  algorithm=A,B      algorithms of `switchfl benchmarl`
  learner=A,B        or else learners of `switchfl train`
  suite=SUITE        one suite, to train and test on
  tasks=[A,B]        the tasks to train on; all by default
  seed=0,1,2         the training seeds
  out=FOLDER         gets training/, results/ and report/
  workers=N          processes for each evaluation; all cores by default
  launcher=LAUNCHER  where the jobs run, as for `switchfl run`

Other options, such as frames= or minutes=, go to the command that trains; its --help lists them.
Each further option with several values makes further methods.
"""

import functools
import re
import sys
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omegaconf import DictConfig, OmegaConf

from ...documents import MAX_NAME, user_path, validated
from ...documents.yaml_files import read_yaml
from ...errors import UserError
from ...runner.run import RunSettings, run
from ..hydra_app import launch, optimises, swept_options, swept_values
from ..overrides import key_of, quoted
from . import benchmarl, train
from .training_runs import Delivered

if TYPE_CHECKING:
    from ...study.methods import Trial


def main(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(__doc__, end="")
        return 0
    given = {key_of(argument): argument.partition("=")[2] for argument in arguments}
    if ("algorithm" in given) == ("learner" in given):
        raise UserError("a study needs either algorithm= or learner=; --help explains the command")
    if not given.get("out") or "output" in given:
        raise UserError("a study needs out=FOLDER, and no output=; its training goes into that folder")
    if not re.fullmatch(r"[1-9]\d*", given.get("workers", "1")):
        raise UserError(f"workers must be a whole number of at least 1, not {given['workers']!r}")
    out = user_path(given["out"])
    options = [argument for argument in arguments if key_of(argument) not in ("out", "workers")]
    options += ["seed=0,1,2"] * ("seed" not in given)
    options += ["-m", f"output={quoted(str(out / 'training'))}", f"hydra.sweep.dir={quoted(str(out / 'jobs'))}"]
    command, trains = "train", train.job
    if "algorithm" in given:
        benchmarl.prepare()
        command, trains = "benchmarl", functools.partial(benchmarl.job, whole_suite=True)
    trials, _ = launch(command, functools.partial(_job, trains, out, given.get("workers")), options)
    return _report(trials, out / "report") if trials else 0


def _job(trains: Callable[[DictConfig], Delivered], out: Path, workers: str | None, config: DictConfig) -> "Trial":
    from hydra.core.hydra_config import HydraConfig

    from ...study.methods import Trial

    if optimises():
        raise UserError("a sweeper that optimises would tune on the test scenarios; tune with `benchmarl` or `train`")
    if any(key.partition(".")[0] == "suite" for key in swept_options()):
        raise UserError("a study compares methods on one suite; give each suite a study of its own")
    if "algorithm" in config:
        router, algorithm = "benchmarl", HydraConfig.get().runtime.choices["algorithm"]
        name = f"BenchMARL {algorithm.upper().replace('SEMI_MDP_', 'semi-MDP ')}"
    else:
        router = name = str(config.learner.get("name"))
    router_config = _router_config(router)
    swept = {key: value for key, value in swept_values().items() if key != "seed"}
    # A name may become public, so it has a file without its folder.
    changes = (
        f"{key}={Path(value).name if '.py:' in value else value}"
        for key, value in swept.items()
        if key not in ("algorithm", "learner")
    )
    if len(name := " ".join([name, *changes])) > MAX_NAME:
        raise UserError(f"the swept values give a name of more than {MAX_NAME} letters: {name}")
    trained = trains(config)
    fields = {"suite": OmegaConf.to_container(config.suite, resolve=True), "router": router_config | trained.settings}
    fields |= {"out": out / "results" / trained.folder.name, "workers": workers or config.get("workers")}
    result, _ = run(validated(RunSettings, fields, "the study"), name, trained.folder.name)
    return Trial(name, swept, trained.folder, result)


def _router_config(name: str) -> dict[str, Any]:
    path = Path(str(files("switchfl_conf") / "router" / f"{name}.yaml"))
    if not path.is_file():
        raise UserError(f"no shipped router plays the checkpoints of {name!r}; use `switchfl train` and `switchfl run`")
    return read_yaml(path)


def _report(trials: "list[Trial]", folder: Path) -> int:
    from ...study.methods import by_method
    from ...study.report import submit_commands, table, write_report

    write_report(methods := by_method(trials), folder)
    print(f"\n{table(methods)}\n\nThe report is {folder / 'README.md'}")
    if commands := submit_commands(methods):
        print("To submit:", *commands, sep="\n  ")
    failed = [run for method in methods for run in method.runs if run.summary.failed]
    for stored in failed:
        print(f"switchfl: {stored.folder}: {stored.summary.failed} episodes failed", file=sys.stderr)
    return int(bool(failed))
