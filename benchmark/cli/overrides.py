"""Turns `key=value` as users write it into an override that Hydra takes."""

import os
import re
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from ..documents import user_path
from ..documents.yaml_files import read_yaml
from ..routers.configs import with_target_beside
from ..suites.catalogue import load_any_suite, read_suite_file
from .command_line import key_of

OWN = "own-"
"""Starts the names under which the user's own suites and routers join their config groups."""
_GROUPS = ("suite", "router", "learner", "launcher")
_NAMES = ("tasks", "suite.name", "suite.description")
_QUOTES = "'\""
_NO_TEXT = r"(?i)(?<![^\[,])\s*(?:[-+.\d][\w.+-]*|true|false|inf|nan)\s*(?![^\],])"
"""An item that Hydra would read as a number or a boolean, so that the task 1.10 became 1.1."""


def prepared(overrides: list[str], sweeping: bool) -> list[str]:
    """Let `suite=`, `router=` and `rewards=` name the user's own, and let values hold accents and brackets unquoted."""
    keys = [key_of(override) for override in overrides]
    return [_prepared(override, sweeping, keys) for override in overrides]


def swept_keys(overrides: list[str]) -> list[str]:
    """The keys of those prepared overrides that have several values."""
    return [
        each.key_or_group for each in OverridesParser.create().parse_overrides(overrides) if each.is_sweep_override()
    ]


def with_first_choices(overrides: list[str], groups: tuple[str, ...]) -> list[str]:
    """Puts `group=a` before each `group=a,b`, which then replaces it in every job of Hydra's basic sweeper.

    Hydra would otherwise try the other overrides on the group's default, which has other settings.
    """
    spelled = []
    for override in overrides:
        if key_of(override) in groups and (first := re.match(r"([\w=.-]+),", override)):
            spelled.append(first[1])
        spelled.append(override)
    return spelled


def _prepared(override: str, sweeping: bool, keys: list[str]) -> str:
    key, equals, value = override.partition("=")
    if not equals:
        return override
    is_path = os.path.exists(re.sub(r"(?<=\.py):\w+$", "", value))  # noqa: PTH110  # pathlib raises on long text
    items = value.split(",") if sweeping and not is_path else [value]
    if key in ("suite", "router", "rewards") and re.search("[.:]", value):
        return f"{key}={','.join(_group_options(key, [item.strip(_QUOTES) for item in items], keys))}"
    # These are checked against a signature or a model, and need not stand in the config.
    key = re.sub(r"^\+*(?=router\.|rewards\.|suite\.(common|tasks)\.)", "++", key)
    if key.lstrip("+").startswith("suite.score."):
        key = key.lstrip("+")  # Hydra would put a mapping in the place of a named score, whose parameters were lost
    if key == "tasks" and not sweeping:
        value = in_brackets(value)
    if key in _NAMES and not set(_QUOTES) & set(value):
        value = re.sub(_NO_TEXT, lambda found: quoted(found[0].strip()), value)
    names_a_folder = key == "out" or (key == "suite.path" and is_path)
    if names_a_folder and value != "null" and not re.match(r"['\"]|.*\$\{", value):
        return f"{key}={quoted(value)}"
    try:
        parsed = OverridesParser.create().parse_override(f"{key}={value}")
    except HydraException:
        if value.startswith("[") and value.endswith("]"):
            return f"{key}=[{','.join(quoted(item.strip()) for item in value[1:-1].split(','))}]"
        return f"{key}={','.join(map(quoted, items))}"
    # Hydra would take `suite=2024` or `launcher=null` for no name, and raise a bare ValueError.
    if key in _GROUPS and isinstance(parsed.value(), int | float | None):
        value = quoted(value)
    return f"{key}={value}"


def in_brackets(items: str) -> str:
    """Hydra would take `a,b` for a sweep."""
    return items if items == "null" or items.startswith(("[", "${")) else f"[{items}]"


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _group_options(group: str, sources: list[str], keys: list[str]) -> list[str]:
    """Add the user's own suites, routers or rewards to Hydra's store, which launchers carry to their jobs."""
    options: list[str] = []
    for source in sources:
        name = source
        if re.search("[.:]", source):
            stem, node = _own_config(group, source, keys)
            name = OWN + re.sub(r"[^\w.-]", "_", stem, flags=re.ASCII)
            name += f"-{len(options) + 1}" * (name in options)
            ConfigStore.instance().store(f"{name}.yaml", node, group)
        options.append(name)
    return options


def _own_config(group: str, source: str, keys: list[str]) -> tuple[str, dict[str, Any]]:
    path = user_path(source)
    if group == "suite":
        return path.stem, _suite_config(path, keys)
    if path.suffix.lower() in (".yaml", ".yml"):
        node = read_yaml(path)
        if group == "rewards" and "_target_" not in node:
            return path.stem, node
        return path.stem, with_target_beside(path, node)
    return path.name.replace(".py:", "."), {"_target_": source}


def _suite_config(path: Path, keys: list[str]) -> dict[str, Any]:
    """With `common` still apart from the tasks, so that the command line can change it."""
    config, written = load_any_suite(path).model_dump(mode="json"), read_suite_file(path)
    if "tasks" in config:
        config |= {"common": (common := written.get("common", {})), "tasks": {}}
        for name, task in written["tasks"].items():
            # To change a part of one task's breakdowns, that task needs the other parts too.
            opened = [field for field in common if any(key.startswith(f"suite.tasks.{name}.{field}.") for key in keys)]
            config["tasks"][name] = {field: common[field] for field in opened} | (task or {})
    return config
