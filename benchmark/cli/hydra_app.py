"""Runs a job as a Hydra app, once or as a sweep, and hands back what it returned.

`hydra.main` drops those values and reports mistakes with tracebacks, so this drives Hydra itself.
"""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from ..documents import user_path
from ..documents.yaml_files import read_yaml
from ..errors import UserError, no_such, one_line
from .overrides import OWN, key_of, prepared, quoted, swept_keys

_EXTRAS = {"submitit_local": "slurm", "submitit_slurm": "slurm", "ray": "ray", "optuna": "optuna"}
_UNSUPPORTED_FLAGS = ("config_name", "config_path", "experimental_rerun", "shell_completion")
_SWEPT = "SWITCHFL_SWEPT"  # Hydra tells a job only its own values
_ONLY_FOR_SWEEPS = ("launcher", "hydra/launcher", "hydra/sweeper")


def launch(config_name: str, job: Callable[[DictConfig], Any], arguments: list[str]) -> tuple[list[Any], Path | None]:
    """Each job's return value, and the folder of the sweep if it was one.

    There are no values after `--help` or `--cfg`, or if the sweeper keeps them.
    """
    parser = get_args_parser()
    parser.prog = f"switchfl {config_name}"
    options = parser.parse_intermixed_args(arguments)
    for flag in _UNSUPPORTED_FLAGS:
        if getattr(options, flag):
            raise UserError(f"Hydra's --{flag.replace('_', '-')} is not supported; --help lists the options")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    version.setbase("1.3")
    search_path = create_config_search_path("pkg://switchfl_conf")
    if options.config_dir:
        search_path.prepend("command-line", f"file://{Path(options.config_dir).resolve()}", SearchPathQuery("schema"))
    sweeping = options.multirun or any(re.fullmatch(r"\+*hydra\.mode=MULTIRUN", each) for each in options.overrides)
    overrides = options.overrides = prepared(options.overrides, sweeping)
    hydra, job = Hydra.create_main_hydra2(config_name, search_path), functools.partial(_checked_job, job)
    # For help templates: Hydra's own $APP_CONFIG_GROUPS lists the groups of every command.
    OmegaConf.register_new_resolver(
        "choices", lambda group: ", ".join(_without_own(hydra.config_loader.get_group_options(group))), replace=True
    )
    try:
        if options.help:
            hydra.app_help(config_name, parser, options)
        elif options.hydra_help:
            hydra.hydra_help(config_name, parser, options)
        elif options.cfg:
            hydra.show_cfg(config_name, overrides, options.cfg, options.package, options.resolve)
        elif options.info:
            hydra.show_info(options.info, config_name, overrides)
        elif sweeping or (options.config_dir and hydra.get_mode(config_name, overrides) == RunMode.MULTIRUN):
            return _sweep(hydra, config_name, job, overrides)
        else:
            _refuse_sweep_options(hydra, config_name, overrides)
            outcome = hydra.run(config_name, functools.partial(_outcome, job), overrides).return_value
            if isinstance(outcome, Exception):
                raise outcome
            return [outcome], None
        return [], None
    except (HydraException, OmegaConfBaseException) as error:
        raise _explained(error, hydra, config_name, overrides) from None
    finally:
        GlobalHydra.instance().clear()


def optimises() -> bool:
    """Whether the present job is a trial of a sweeper that searches for the best result."""
    hydra = HydraConfig.get()
    return hydra.mode == RunMode.MULTIRUN and not hydra.sweeper._target_.endswith(".BasicSweeper")


def swept_options() -> list[str]:
    """The keys that have several values in the present job's sweep."""
    return list(filter(None, HydraConfig.get().job.env_set.get(_SWEPT, "").split(",")))


def swept_values() -> dict[str, str]:
    """The present job's value for each of `swept_options`, as it was typed."""
    given = {key_of(override): override.partition("=")[2] for override in HydraConfig.get().overrides.task}
    plain = {key: re.sub(r"\\([^\w.])", r"\1", value.strip("'\"")) for key, value in given.items()}  # Hydra escapes `:`
    return {key: plain[key].removeprefix(OWN) for key in swept_options() if key in plain}


def _sweep(
    hydra: Hydra, config_name: str, job: Callable[[DictConfig], Any], overrides: list[str]
) -> tuple[list[Any], Path]:
    config = hydra.compose_config(config_name, overrides, RunMode.MULTIRUN).hydra
    folder, defaults = user_path(config.sweep.dir), []
    if "optuna" in config.sweeper._target_:
        # Left to itself, Optuna would minimise the share delivered, unseeded.
        defaults = ["hydra.sweeper.direction=maximize"] + ["hydra.sweeper.sampler.seed=0"] * (
            "seed" in config.sweeper.sampler
        )
    swept = swept_keys([*overrides, *(f"{key}={value}" for key, value in (config.sweeper.get("params") or {}).items())])
    fixed = [f"hydra.sweep.dir={quoted(str(folder))}", "hydra.mode=MULTIRUN"]
    fixed.append(f"++hydra.job.env_set.{_SWEPT}={quoted(','.join(swept))}")
    batches = hydra.multirun(config_name, job, defaults + overrides + fixed) or []
    if defaults:
        _print_best(folder / "optimization_results.yaml")
    return [returned.return_value for batch in batches for returned in batch], folder


def _print_best(path: Path) -> None:
    found = read_yaml(path)
    options = " ".join(f"{key.lstrip('+')}={value}" for key, value in found["best_params"].items())
    print(f"The best trial delivered {found['best_value']:.1%}, with {options}. That is in {path}")


def _refuse_sweep_options(hydra: Hydra, config_name: str, overrides: list[str]) -> None:
    if unused := [override for override in overrides if key_of(override) in _ONLY_FOR_SWEEPS]:
        hydra.compose_config(config_name, overrides, RunMode.RUN)  # a mistyped name is the first thing to tell
        raise UserError(f"{unused[0]} applies only to a sweep; add -m")


def _checked_job(job: Callable[[DictConfig], Any], config: DictConfig) -> Any:
    """Paths mean what they meant where the command was typed, also if Hydra has changed the folder."""
    hydra = HydraConfig.get()
    for key in map(key_of, hydra.overrides.task):
        field = key.removeprefix("suite.common.").partition(".")[0]
        tasks = config.suite.get("tasks") if key.startswith("suite.common.") else None
        if tasks and all(field in task for task in tasks.values()):
            raise UserError(f"{key} changes nothing, as every task has its own {field}; set suite.tasks.TASK.{field}")
    with contextlib.chdir(hydra.runtime.cwd) if hydra.job.chdir else contextlib.nullcontext():
        return job(config)


def _outcome(job: Callable[[DictConfig], Any], config: DictConfig) -> Any:
    """An error as a value, because Hydra adds a line of its own to any that a job raises."""
    try:
        return job(config)
    except Exception as error:
        return error


def _without_own(choices: Iterable[str]) -> list[str]:
    return [choice for choice in choices if not choice.startswith(OWN)]


def _explained(error: Exception, hydra: Hydra, config_name: str, overrides: list[str]) -> Exception:
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if group.startswith("hydra/") and name in _EXTRAS:
            return UserError(f"{name} needs an extra: pip install 'switchfl[{_EXTRAS[name]}]'")
        return no_such(group, name, _without_own(error.options))
    if isinstance(error, MissingMandatoryValue):
        return UserError(f"{error.full_key} is needed; add {error.full_key}=... to the command")
    if ambiguous := re.search(r"Ambiguous value for argument '(.*)'", str(error)):
        return UserError(f"{ambiguous[1]} has several values; add -m to sweep over them, or quote the value")
    unknown = re.search(r"Could not override '([^']*)'", str(error))
    if unknown and (known := _options_beside(unknown[1], hydra, config_name, overrides)):
        return no_such("option", unknown[1], known)
    return UserError(one_line(error))


def _options_beside(unknown: str, hydra: Hydra, config_name: str, overrides: list[str]) -> list[str]:
    """The keys of the deepest node that the dotted key `unknown` reaches."""
    groups = hydra.compose_config(config_name, [], RunMode.RUN).hydra.runtime.choices.keys()
    choices = [override.split(",")[0] for override in overrides if override.partition("=")[0] in groups]
    node, prefix = hydra.compose_config(config_name, choices, RunMode.RUN), ""
    for key in unknown.split("."):
        if not isinstance(node, DictConfig) or key not in node.keys():  # noqa: SIM118  # `in` hides missing values
            break
        node, prefix = OmegaConf.select(node, key), f"{prefix}{key}."
    return [f"{prefix}{key!s}" for key in node if key != "hydra"] if isinstance(node, DictConfig) else []
