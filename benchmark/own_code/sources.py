"""Tells the user's source files from the libraries', and notices an edit to them."""

import ast
import hashlib
import importlib.machinery
import importlib.util
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path

import switchfl

_NOT_OWN: tuple[Path | str, ...] = (
    Path(switchfl.__file__).parent,
    Path(__file__).parents[1],
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("platstdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
)


def is_own(source_file: str) -> bool:
    """Frozen modules, generated code and Cython give no absolute path."""
    path = Path(source_file)
    return path.is_absolute() and not any(map(path.is_relative_to, _NOT_OWN))


def place_in_own_code(error: BaseException) -> str:
    """The last line of the user's that the error passed, in brackets to end a message with, or else no text."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_own(frame.filename)]
    return f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""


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
