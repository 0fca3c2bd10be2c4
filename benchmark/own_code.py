"""The user's own code: importing a router from it, and telling it from SwitchFL's and the libraries'."""

import importlib
import inspect
import pkgutil
import site
import sys
import sysconfig
from pathlib import Path
from types import ModuleType
from typing import Any

import switchfl

from .cli import UserError
from .documents import no_such, user_path

_NOT_OWN: tuple[Path | str, ...] = (
    Path(switchfl.__file__).parent,
    Path(__file__).parent,
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("platstdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
)


def is_own(source_file: str) -> bool:
    """Frozen modules, generated code and Cython give no absolute path."""
    path = Path(source_file)
    return path.is_absolute() and not any(map(path.is_relative_to, _NOT_OWN))


def locate(target: str) -> tuple[Any, str]:
    """The object that `module.name`, `module:name` or `path/to/file.py:name` names, and the name of its module."""
    if not target:
        raise UserError("the router's config has no _target_")
    if target.endswith(".py"):
        raise UserError(f"name the function or class too, as in router={target}:route")
    source, separator, name = target.rpartition(":" if ":" in target else ".")
    if not source:
        raise UserError(f"{target!r} names no module; write FILE.py:NAME or MODULE.NAME")
    if separator == ":" and source.endswith(".py"):
        imported = _import_file(source)
        module = imported.__name__
    else:
        _import_from(Path.cwd())
        imported, module = pkgutil.resolve_name(source), source
    if not hasattr(imported, name):
        public = [each for each, value in vars(imported).items() if each[0] != "_" and not inspect.ismodule(value)]
        raise no_such(f"router in {module} named", name, public)
    return getattr(imported, name), module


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
