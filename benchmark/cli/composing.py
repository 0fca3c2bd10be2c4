"""Composes a command's config without running it, and says in one line why one cannot be composed."""

from collections.abc import Iterator
from pathlib import Path

import hydra
from hydra.errors import HydraException, MissingConfigException, SearchPathException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from ..documents.configs import CONF_FOLDER, CONF_MODULE
from ..documents.yaml_files import read_yaml
from ..errors import UserError, no_such, one_line
from .command_line import CommandLine, key_of
from .overrides import OWN, quoted, swept_keys

HYDRA_VERSION = "1.3"
_EXTRAS = {"submitit_local": "slurm", "submitit_slurm": "slurm", "ray": "ray", "optuna": "optuna"}


def compose(line: CommandLine, overrides: list[str]) -> DictConfig:
    """With the node `hydra`. As in Hydra's config of a whole sweep, the swept options keep their defaults."""
    name, fixed = str(line.model.config_name), [each for each in overrides if not swept_keys([each])]
    if "config-dir" in line.flags:
        if not (folder := Path(line.flags["config-dir"]).absolute()).is_dir():
            raise SearchPathException(f"there is no folder of configs {folder}")
        usual = read_yaml(CONF_FOLDER / f"{name}.yaml")["hydra"].get("searchpath", [])
        fixed.append(f"hydra.searchpath=[{','.join(map(quoted, [f'file://{folder}', *usual]))}]")
    with hydra.initialize_config_module(CONF_MODULE, name, HYDRA_VERSION):
        return hydra.compose(name, fixed, return_hydra_config=True)


def explained(error: Exception, line: CommandLine, overrides: list[str]) -> Exception:
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if group.startswith("hydra/") and name in _EXTRAS:
            return UserError(f"{name} needs an extra: pip install 'switchfl[{_EXTRAS[name]}]'")
        return no_such(group, name, [choice for choice in error.options if not choice.startswith(OWN)])
    if isinstance(error, MissingMandatoryValue):
        return UserError(f"{error.full_key} is needed; add {error.full_key}=... to the command")
    try:
        unknown = next(_unknown_options(line, overrides), None)
    except (HydraException, OmegaConfBaseException):  # the configs themselves are at fault, as `error` says
        unknown = None
    return unknown or UserError(one_line(str(error) or error.__cause__))


def _unknown_options(line: CommandLine, overrides: list[str]) -> Iterator[Exception]:
    """An error for each override of a key that the chosen configs lack, which names the keys beside it."""
    defaults = compose(line, []).hydra.runtime.choices
    first_values = [override.split(",")[0] for override in overrides if key_of(override) in defaults]
    config = compose(line, first_values)
    groups = {group.partition("@")[0] for group in config.hydra.runtime.choices}
    added = [key_of(override) for override in overrides if override.startswith("+")]
    for key in map(key_of, overrides):
        if key.partition("@")[0] in groups or any(f"{key}.".startswith(f"{each}.") for each in added):
            continue
        node, prefix = config, ""
        for part in key.split("."):
            if not isinstance(node, DictConfig):
                if prefix == "suite.score.":
                    yield UserError(
                        f"{key} needs a score that is a mapping; write 'suite.score={{{part}:VALUE}}', "
                        "in which the parameters that are left out are those of the default score"
                    )
                break
            if part not in node.keys():  # noqa: SIM118  # `in` hides missing values
                yield no_such("option", key, [f"{prefix}{each!s}" for each in node if each != "hydra"])
                break
            node, prefix = OmegaConf.select(node, part, throw_on_resolution_failure=False), f"{prefix}{part}."
