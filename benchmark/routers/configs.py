"""From what a user writes after `router=` to the router's config."""

import re
from pathlib import Path
from typing import Any

from ..documents import user_path
from ..documents.configs import CONF_FOLDER, configs_in
from ..documents.yaml_files import read_yaml
from ..errors import no_such


def shipped_routers() -> dict[str, Path]:
    """The config file of each, by its name."""
    return configs_in(CONF_FOLDER / "router")


def router_config(source: str) -> dict[str, Any]:
    """`source` is a shipped router's name, a YAML file, `FILE.py:NAME` or `module.name`."""
    if not re.search("[.:]", source):
        if source not in (shipped := shipped_routers()):
            raise no_such("router", source, [*shipped, "or give FILE.py:NAME"])
        return read_yaml(shipped[source])
    if (path := user_path(source)).suffix.lower() in (".yaml", ".yml"):
        return with_target_beside(path, read_yaml(path))
    return {"_target_": source}


def with_target_beside(path: Path, config: dict[str, Any]) -> dict[str, Any]:
    """A target whose module lies beside its config file is found there, from any working folder."""
    target = str(config.get("_target_", ""))
    module, _, name = target.replace(".py:", ".").rpartition(".")
    file = path.parent / f"{module}.py"
    return config | {"_target_": f"{file}:{name}" if file.is_file() else target}
