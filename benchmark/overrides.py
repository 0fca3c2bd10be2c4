"""Turns `key=value` as users write it into an override that Hydra takes."""

import os
import re
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from .cli import UserError
from .documents import read_yaml, user_path

OWN = "own-"
"""Starts the names under which the user's own suites and routers join their config groups."""
_GROUPS = ("suite", "router", "learner", "launcher")
_OUTPUTS = ("out", "output")
_QUOTES = "'\""


def prepared(override: str, sweeping: bool) -> str:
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


def quoted(text: str) -> str:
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
    path = user_path(source)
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
