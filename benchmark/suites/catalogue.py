"""Finds a suite by name, file or Hydra config."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..documents import user_path, validated
from ..documents.configs import CONF_FOLDER, configs_in
from ..documents.yaml_files import read_yaml
from ..errors import UserError, no_such
from .files import FileSuite
from .frozen import SHIPPED_FOLDER
from .suite import Suite

AnySuite = Suite | FileSuite
CONFIG_FOLDER = CONF_FOLDER / "suite"


@functools.cache
def shipped_suites() -> dict[str, Suite]:
    """Every version of every generated suite in the package, by the name of its config."""
    configs = {name: read_yaml(path) for name, path in configs_in(CONFIG_FOLDER).items()}
    suites = {name: validated(Suite, fields, name) for name, fields in configs.items() if "tasks" in fields}
    for suite in suites.values():
        suite._shipped_file = frozen_file(suite)
    return suites


def shipped_suite(name: str, version: int) -> Suite:
    suites = {f"{suite.name} v{suite.version}": suite for suite in shipped_suites().values()}
    if f"{name} v{version}" not in suites:
        raise no_such("shipped suite", f"{name} v{version}", suites)
    return suites[f"{name} v{version}"]


def frozen_file(suite: Suite) -> Path:
    return SHIPPED_FOLDER / f"{suite.name}-v{suite.version}.zip"


def read_suite_file(path: Path) -> dict[str, Any]:
    """A user's suite. It is named after its file by default, and a `path` or `map` in it is relative to it."""
    fields: dict[str, Any] = {"name": path.stem} | read_yaml(path, texts=("name", "description", "path", "hash"))
    if isinstance(fields.get("path"), str):
        fields["path"] = str(path.parent / user_path(fields["path"]))
    tasks = named.values() if isinstance(named := fields.get("tasks"), dict) else ()
    # By identity, as a YAML alias gives several tasks the same mapping.
    for task in {id(task): task for task in (fields.get("common"), *tasks)}.values():
        if isinstance(task, dict) and isinstance(task.get("map"), str):
            task["map"] = str(path.parent / user_path(task["map"]))
    return fields


def load_any_suite(source: str | os.PathLike[str] | Mapping[str, Any]) -> AnySuite:
    if isinstance(source, str) and source in shipped_suites():
        return shipped_suites()[source]
    if isinstance(source, Mapping):
        fields, label = _plain(source), "suite"
    elif Path(source).suffix.lower() in (".yaml", ".yml"):
        fields, label = read_suite_file(user_path(source)), str(source)
    else:
        raise no_such("suite", str(source), [*shipped_suites(), "or give a YAML file"])
    if "path" in fields:
        return validated(FileSuite, fields, label)
    suite = validated(Suite, fields, label)
    # Only a config that is exactly a shipped one may use its frozen scenarios.
    return next((known for known in shipped_suites().values() if known.to_json() == suite.to_json()), suite)


def load_suite(source: str | os.PathLike[str] | Mapping[str, Any]) -> Suite:
    """A generated suite: from a shipped one's name, a YAML file, or the `suite` node of a Hydra config."""
    suite = load_any_suite(source)
    if isinstance(suite, FileSuite):
        raise UserError("a suite of files has no training or validation split; choose a generated suite")
    return suite


def _plain(config: Mapping[str, Any]) -> Any:
    from omegaconf import OmegaConf

    if OmegaConf.is_config(config):
        return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return config
