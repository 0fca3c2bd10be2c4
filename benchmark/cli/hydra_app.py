"""Runs a command's job through `hydra.main`, once or as a sweep, and hands back what it returned."""

import contextlib
import functools
import os
import pickle
import re
import shutil
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import env_override
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from switchfl.support.files import write_atomically

from ..documents import user_path
from ..documents.configs import CONF_MODULE
from ..documents.yaml_files import read_yaml
from ..errors import UserError
from .command_line import CommandLine, Options, key_of
from .composing import HYDRA_VERSION, compose, explained
from .overrides import prepared, quoted, swept_keys, with_first_choices
from .present_job import SWEPT_VARIABLE, has_basic_sweeper, optimises

Outcome = TypeVar("Outcome")
_Task = Callable[[DictConfig], Any]
_ONLY_FOR_SWEEPS = ("launcher", "hydra/launcher", "hydra/sweeper")
_SHOWING = {"cfg", "info", "hydra-help"}


def launch(
    line: CommandLine[Options], job: Callable[[Options, DictConfig], Outcome]
) -> tuple[list[Outcome], Path | None]:
    """Each job's return value, and the folder of the sweep if it was one.

    There are no values after `--cfg`, or from a sweeper that optimises.
    """
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    sweeping = "multirun" in line.flags or any(
        re.fullmatch(r"\+*hydra\.mode=MULTIRUN", each) for each in line.overrides
    )
    overrides, task = prepared(line.overrides, sweeping), functools.partial(_task, line.model, job)
    try:
        if line.flags.keys() & _SHOWING:
            _show(line, task, overrides)
            return [], None
        if sweeping or ("config-dir" in line.flags and compose(line, overrides).hydra.mode == RunMode.MULTIRUN):
            return _sweep(line, task, overrides)
        return [_run_once(line, task, overrides)], None
    except (HydraException, OmegaConfBaseException) as error:
        raise explained(error, line, overrides) from None


def _hydra_main(line: CommandLine, task: _Task, arguments: list[str]) -> None:
    """`hydra.main` reads `sys.argv`, and without the variable it would print an error and exit."""
    folder = [f"--config-dir={line.flags['config-dir']}"] if "config-dir" in line.flags else []
    typed, sys.argv = sys.argv, [*sys.argv[:1], *arguments, *folder]
    try:
        with env_override({"HYDRA_FULL_ERROR": "1"}):
            hydra.main(f"pkg://{CONF_MODULE}", line.model.config_name, HYDRA_VERSION)(task)()
    finally:
        sys.argv = typed


def _show(line: CommandLine, task: _Task, overrides: list[str]) -> None:
    shown = line.flags.keys() & _SHOWING
    if len(shown) > 1:
        raise UserError(f"choose one of {' and '.join(sorted(f'--{flag}' for flag in shown))}")
    if swept := swept_keys(overrides):
        raise UserError(f"{swept[0]} has several values, but --{min(shown)} shows one job; give it one value")
    passed = line.flags.keys() & {"cfg", "package", "resolve"} if "cfg" in shown else shown
    flags = [f"--{flag}={line.flags[flag]}".removesuffix("=") for flag in passed]
    with contextlib.suppress(SystemExit) if "hydra-help" in shown else contextlib.nullcontext():
        _hydra_main(line, task, overrides + flags)


def _run_once(line: CommandLine, task: _Task, overrides: list[str]) -> Any:
    if swept := swept_keys(overrides):
        raise UserError(f"{swept[0]} has several values; add -m to sweep over them, or put them in brackets or quotes")
    if unused := [override for override in overrides if key_of(override) in _ONLY_FOR_SWEEPS]:
        compose(line, overrides)  # a mistyped name is the first thing to tell
        raise UserError(f"{unused[0]} applies only to a sweep; add -m")
    outcomes = []

    def keep_outcome(config: DictConfig) -> None:
        try:
            outcomes.append(task(config))
        except Exception as error:  # Hydra would add a line of its own to it
            outcomes.append(error)

    _hydra_main(line, keep_outcome, overrides)
    if isinstance(outcomes[0], Exception):
        raise outcomes[0]
    return outcomes[0]


def _sweep(line: CommandLine, task: _Task, overrides: list[str]) -> tuple[list[Any], Path]:
    spelled = with_first_choices(overrides, line.model.groups)
    config = compose(line, spelled).hydra
    folder, is_optuna = user_path(config.sweep.dir), "optuna" in config.sweeper._target_
    # Left to itself, Optuna would minimise the share delivered, unseeded.
    defaults = ["hydra.sweeper.direction=maximize"] * is_optuna
    defaults += ["hydra.sweeper.sampler.seed=0"] * (is_optuna and "seed" in config.sweeper.sampler)
    swept = swept_keys([*overrides, *(f"{key}={value}" for key, value in (config.sweeper.get("params") or {}).items())])
    fixed = [f"hydra.sweep.dir={quoted(str(folder))}", "hydra.mode=MULTIRUN"]
    fixed.append(f"++hydra.job.env_set.{SWEPT_VARIABLE}={quoted(','.join(swept))}")
    overrides = spelled if has_basic_sweeper(config) else overrides
    returned = folder.absolute() / f".returned-{uuid.uuid4().hex}"
    try:
        _hydra_main(line, functools.partial(_task_in_sweep, task, returned), [*defaults, *overrides, *fixed])
        in_order = sorted(returned.glob("*.pickle"), key=lambda path: int(path.stem))
        outcomes = [pickle.loads(path.read_bytes()) for path in in_order]
    finally:
        shutil.rmtree(returned, ignore_errors=True)
    if is_optuna:
        _print_best(folder / "optimization_results.yaml")
    return outcomes, folder


def _task_in_sweep(task: _Task, returned: Path, config: DictConfig) -> Any:
    """`hydra.main` drops a job's value, and the job may run on another machine, so it leaves the value in a file."""
    outcome = task(config)
    if not optimises():
        write_atomically(returned / f"{HydraConfig.get().job.num}.pickle", pickle.dumps(outcome))
    return outcome


def _print_best(path: Path) -> None:
    found = read_yaml(path)
    options = " ".join(f"{key.lstrip('+')}={value}" for key, value in found["best_params"].items())
    print(f"The best trial delivered {found['best_value']:.1%}, with {options}. That is in {path}")


def _task(model: type[Options], job: Callable[[Options, DictConfig], Any], config: DictConfig) -> Any:
    """Paths mean what they meant where the command was typed, also if Hydra has changed the folder."""
    settings = HydraConfig.get()
    for key in map(key_of, settings.overrides.task):
        field = key.removeprefix("suite.common.").partition(".")[0]
        tasks = config.suite.get("tasks") if key.startswith("suite.common.") else None
        if tasks and all(field in task for task in tasks.values()):
            raise UserError(f"{key} changes nothing, as every task has its own {field}; set suite.tasks.TASK.{field}")
    given = {str(key): _plain(config[key]) for key in config if not OmegaConf.is_missing(config, key)}
    with contextlib.chdir(settings.runtime.cwd) if settings.job.chdir else contextlib.nullcontext():
        return job(model.checked(given), config)


def _plain(node: Any) -> Any:
    return OmegaConf.to_container(node, resolve=True, throw_on_missing=True) if OmegaConf.is_config(node) else node
