"""The user's own code: importing a router from it, telling it from the libraries', and noticing an edit."""

import ast
import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import pkgutil
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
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


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def joint_digest(digests: Iterable[str]) -> str:
    """The same in any order, and wherever the files lie."""
    return hashlib.sha256("".join(sorted(set(digests))).encode()).hexdigest()


def own_code_digest(*modules: str) -> str:
    """A hash that changes with any edit to `own_sources`."""
    return joint_digest(map(file_digest, own_sources(*modules)))


def own_sources(*modules: str) -> set[Path]:
    """The files of these modules, and of the user's own that they import, however indirectly or late."""
    sources, seen, waiting = set(), set(modules), list(modules)
    while waiting:
        spec = _spec(name := waiting.pop())
        if not (spec and spec.origin and spec.has_location and (name in modules or is_own(spec.origin))):
            continue
        sources.add(path := Path(spec.origin))
        if path.suffix == ".py":
            imported = {name.rpartition(".")[0], *_imports(path, spec.parent or "")} - seen - {""}
            seen |= imported
            waiting += imported
    return sources


def _spec(module: str) -> importlib.machinery.ModuleSpec | None:
    """Found without importing anything."""
    if module in sys.modules:
        return getattr(sys.modules[module], "__spec__", None)
    package, _, _ = module.rpartition(".")
    if not package:
        return importlib.util.find_spec(module)
    folders = getattr(_spec(package), "submodule_search_locations", None) or []
    # By its last name alone, as Python would look a namespace package's parent up among the imported.
    spec = importlib.machinery.PathFinder.find_spec(module.rpartition(".")[2], list(folders))
    if spec:
        spec.name = module
    return spec


def _imports(source: Path, package: str) -> Iterator[str]:
    """Every name in an import statement that may be a module's."""
    try:
        tree = ast.parse(source.read_bytes())
    except SyntaxError:  # Python says so if the file is ever imported
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package.rsplit(".", node.level - 1)[:1] if node.level else []
            base = ".".join(filter(None, [*parents, node.module]))
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names if base))


def is_own_name(name: str) -> bool:
    """Whether a name is for `locate`, and not that of something shipped."""
    return "." in name or ":" in name


def locate(target: str, kind: str = "router") -> tuple[Any, str]:
    """The object that `module.name`, `module:name` or `path/to/file.py:name` names, and the name of its module."""
    if not target:
        raise UserError("the router's config has no _target_")
    if target.endswith(".py"):
        raise UserError(
            f"name the function or class too, as in {kind}={target}:{'route' if kind == 'router' else 'NAME'}"
        )
    source, separator, name = target.rpartition(":" if ":" in target else ".")
    if not source:
        raise UserError(f"{target!r} names no module; write FILE.py:NAME or MODULE.NAME")
    if separator == ":" and source.endswith(".py"):
        imported = _import_file(source)
        module = imported.__name__
    else:
        _import_from(Path.cwd())
        imported, module = _import_holder(source), source
    if not hasattr(imported, name):
        public = [each for each, value in vars(imported).items() if each[0] != "_" and not inspect.ismodule(value)]
        raise no_such(f"{kind} in {module} named", name, public)
    return getattr(imported, name), module


def _import_holder(name: str) -> Any:
    """A module, or a class in one. `resolve_name` alone would hide that a module needs a missing library."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
    return pkgutil.resolve_name(name)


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
