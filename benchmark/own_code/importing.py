"""Imports what `MODULE.NAME` or `FILE.py:NAME` names."""

import importlib
import inspect
import pkgutil
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ..documents import user_path
from ..errors import UserError, no_such, one_line
from .sources import place_in_own_code


def is_own_name(name: str) -> bool:
    """Whether a name is for `locate`, and not that of something shipped."""
    return "." in name or ":" in name


def locate(target: str, kind: str = "router") -> tuple[Any, str]:
    """The object that `module.name`, `module:name` or `path/to/file.py:name` names, and the name of its module."""
    if not target:
        raise UserError(f"the {kind}'s config has no _target_")
    if target.endswith(".py"):
        raise UserError(f"name the function or class too, as in {target}:{'route' if kind == 'router' else 'NAME'}")
    source, separator, name = target.rpartition(":" if ":" in target else ".")
    if not source:
        raise UserError(f"{target!r} names no module; write FILE.py:NAME or MODULE.NAME")
    is_file = separator == ":" and source.endswith(".py")
    try:
        imported = _import_file(source) if is_file else _import_holder(source)
    except ImportError as error:
        raise UserError(f"cannot import {target}: {one_line(error)}{place_in_own_code(error)}") from None
    module = imported.__name__ if is_file else source
    if not hasattr(imported, name):
        public = [each for each, value in vars(imported).items() if each[0] != "_" and not inspect.ismodule(value)]
        raise no_such(f"{kind} in {module} named", name, public)
    return getattr(imported, name), module


def _import_holder(name: str) -> Any:
    """A module, or a class in one. `resolve_name` alone would hide that a module needs a missing library."""
    _import_from(Path.cwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
    try:
        return pkgutil.resolve_name(name)
    except (AttributeError, ValueError):
        raise ModuleNotFoundError(f"No module or class named {name!r}") from None


def _import_file(file: str) -> ModuleType:
    path = user_path(file).resolve()
    if not path.is_file():
        raise UserError(f"{file}: there is no such file")
    if "." in path.stem:
        raise UserError(f"{file} has a second dot in its name, so Python cannot import it; rename the file")
    _import_from(path.parent)
    module = importlib.import_module(path.stem)
    if Path(getattr(module, "__file__", None) or "").resolve() != path:
        raise UserError(f"{file} has the name of another module, {path.stem}; rename the file")
    return module


def _import_from(folder: Path) -> None:
    """The folder comes last, so that no file of the user's hides a library."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
        importlib.invalidate_caches()
