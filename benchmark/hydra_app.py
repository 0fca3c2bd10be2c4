"""Runs a job as a Hydra app, once or as a sweep, and hands back what it returned.

`hydra.main` drops those values and reports mistakes with tracebacks, so this drives Hydra itself.
"""

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from .cli import UserError
from .documents import no_such, one_line, read_yaml

OWN = "own-"
"""Starts the names under which the user's own suites and routers join their config groups."""
_OUTPUTS = ("out", "output")
_QUOTES = "'\""
_EXTRAS = {"submitit_local": "slurm", "submitit_slurm": "slurm", "ray": "ray", "optuna": "optuna"}


def launch(config_name: str, job: Callable[[DictConfig], Any], arguments: list[str]) -> list[Any]:
    """Each job's return value. The list is empty after `--help` or `--cfg`, or if the sweeper keeps the values."""
    return launch_sweep(config_name, job, arguments)[0]


def launch_sweep(
    config_name: str, job: Callable[[DictConfig], Any], arguments: list[str]
) -> tuple[list[Any], Path | None]:
    """As `launch`, and the folder of the sweep if it was one."""
    parser = get_args_parser()
    parser.prog = f"switchfl {config_name}"
    options = parser.parse_intermixed_args(arguments)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    version.setbase("1.3")
    search_path = create_config_search_path("pkg://switchfl_conf")
    if options.config_dir:
        search_path.prepend("command-line", f"file://{Path(options.config_dir).resolve()}", SearchPathQuery("schema"))
    overrides = [_prepared(override, options.multirun) for override in options.overrides]
    hydra = Hydra.create_main_hydra2(config_name, search_path)
    try:
        if options.help:
            hydra.app_help(config_name, parser, options)
        elif options.cfg:
            hydra.show_cfg(config_name, overrides, options.cfg, options.package, options.resolve)
        elif options.info:
            hydra.show_info(options.info, config_name, overrides)
        elif options.multirun:
            folder = hydra.compose_config(config_name, overrides, RunMode.MULTIRUN).hydra.sweep.dir
            fixed = [f"hydra.sweep.dir={_quoted(str(folder))}", "hydra.mode=MULTIRUN"]
            batches = hydra.multirun(config_name, job, overrides + fixed) or []
            return [returned.return_value for batch in batches for returned in batch], Path(folder)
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


def _prepared(override: str, sweeping: bool) -> str:
    """Let `suite=` and `router=` name the user's own, and let values hold accents and brackets unquoted."""
    key, equals, value = override.partition("=")
    if not equals:
        if not key.startswith("~"):
            raise UserError(f"{override!r} is no option; write key=value")
        return override
    is_path = os.path.exists(re.sub(r"(?<=\.py):\w+$", "", value))  # noqa: PTH110  # pathlib raises on long text
    items = value.split(",") if sweeping and not is_path else [value]
    if key in ("suite", "router") and re.search("[.:]", value):
        return f"{key}={','.join(_group_options(key, [item.strip(_QUOTES) for item in items]))}"
    # A router's settings are checked against its signature, and need not stand in its config.
    key = re.sub(r"^\+*router\.", "++router.", key)
    names_a_folder = key in _OUTPUTS or (key == "suite.path" and is_path)
    if names_a_folder and value != "null" and not re.match(r"['\"]|.*\$\{", value):
        return f"{key}={_quoted(value)}"
    try:
        OverridesParser.create().parse_override(f"{key}={value}")
    except HydraException:
        if value.startswith("[") and value.endswith("]"):
            return f"{key}=[{','.join(_quoted(item.strip()) for item in value[1:-1].split(','))}]"
        return f"{key}={','.join(map(_quoted, items))}"
    return f"{key}={value}"


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _group_options(group: str, sources: list[str]) -> list[str]:
    """Add the user's own suites or routers to Hydra's store, which launchers carry to their jobs."""
    options: list[str] = []
    for source in sources:
        name = source
        if re.search("[.:]", source):
            stem, node = _own_config(group, source)
            name = OWN + re.sub(r"[^\w.-]", "_", stem, flags=re.ASCII)
            name += f"-{len(options) + 1}" * (name in options)
            ConfigStore.instance().store(f"{name}.yaml", node, group)
        options.append(name)
    return options


def _own_config(group: str, source: str) -> tuple[str, dict[str, Any]]:
    path = Path(source).expanduser()
    if group == "suite":
        from .suites import load_any_suite

        return path.stem, load_any_suite(path).model_dump(mode="json")
    if path.suffix.lower() in (".yaml", ".yml"):
        node = read_yaml(path)
        return path.stem, node | {"_target_": _beside(path, str(node.get("_target_", "")))}
    return path.name.replace(".py:", "."), {"_target_": source}


def _beside(config: Path, target: str) -> str:
    """A target whose module lies beside its config file is found there, from any working folder."""
    module, _, name = target.replace(".py:", ".").rpartition(".")
    file = config.parent / f"{module}.py"
    return f"{file}:{name}" if file.is_file() else target


def _explained(error: Exception, hydra: Hydra, config_name: str, overrides: list[str]) -> Exception:
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if group.startswith("hydra/") and name in _EXTRAS:
            return UserError(f"{name} needs an extra: pip install 'switchfl[{_EXTRAS[name]}]'")
        return no_such(group, name, [option for option in error.options if not option.startswith(OWN)])
    if isinstance(error, MissingMandatoryValue):
        return UserError(f"{error.full_key} is needed; add {error.full_key}=... to the command")
    if ambiguous := re.search(r"Ambiguous value for argument '(.*)'", str(error)):
        return UserError(f"{ambiguous[1]} has several values; add -m to sweep over them, or quote the value")
    if unknown := re.search(r"Could not override '([^']*)'", str(error)):
        groups = set(hydra.list_all_config_groups())
        choices = [override.split(",")[0] for override in overrides if override.partition("=")[0] in groups]
        node = hydra.compose_config(config_name, choices, RunMode.RUN)
        known: list[str] = []
        for key in unknown[1].split("."):
            if not isinstance(node, DictConfig) or key not in node.keys():  # noqa: SIM118  # `in` hides missing values
                break
            node, known = OmegaConf.select(node, key), [*known, key]
        if isinstance(node, DictConfig):
            return no_such("option", unknown[1], [".".join([*known, str(key)]) for key in node if key != "hydra"])
    return UserError(one_line(error))
