"""Runs a job as a Hydra app, once or as a sweep, and hands back what it returned.

`hydra.main` drops those values and reports mistakes with tracebacks, so this drives Hydra itself.
"""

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
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from .cli import UserError
from .documents import no_such, one_line, user_path
from .overrides import OWN, prepared, quoted

_EXTRAS = {"submitit_local": "slurm", "submitit_slurm": "slurm", "ray": "ray", "optuna": "optuna"}
_UNSUPPORTED_FLAGS = ("config_name", "config_path", "experimental_rerun", "shell_completion")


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
    overrides = options.overrides = [prepared(override, options.multirun) for override in options.overrides]
    hydra = Hydra.create_main_hydra2(config_name, search_path)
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
        elif options.multirun:
            folder = user_path(hydra.compose_config(config_name, overrides, RunMode.MULTIRUN).hydra.sweep.dir)
            fixed = [f"hydra.sweep.dir={quoted(str(folder))}", "hydra.mode=MULTIRUN"]
            batches = hydra.multirun(config_name, job, overrides + fixed) or []
            return [returned.return_value for batch in batches for returned in batch], folder
        else:
            outcome = hydra.run(config_name, functools.partial(_outcome, job), overrides).return_value
            if isinstance(outcome, Exception):
                raise outcome
            return [outcome], None
        return [], None
    except (HydraException, OmegaConfBaseException) as error:
        raise _explained(error, hydra, config_name, overrides) from None
    finally:
        GlobalHydra.instance().clear()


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
