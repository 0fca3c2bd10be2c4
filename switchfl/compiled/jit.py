"""The `kernel` decorator and its disk cache.

Numba's own cache looks at one source file only, so it serves stale code when a callee in another
file changes. It also trusts damaged files, and processes can race on its index. Ours keeps one
checksummed file per signature, named by the sources of its module and of all that this imports from.

Only shipped kernels are kept. A user's may have frozen any value into its code, such as weights from
a file, so no source tells whether that code is stale.
"""

import contextlib
import copy
import functools
import hashlib
import importlib.util
import logging
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import is_jitted

from ..support.files import cache_dir, write_atomically
from .checking import checked, is_shipped
from .indexing import UnsignedIndices
from .numba_internals import (
    NullCache,
    cache_of,
    code_from_state,
    code_to_bytes,
    set_cache,
)

__all__ = ["JIT_ENABLED", "Direct", "inlined", "is_jitted", "is_kernel", "kernel"]

JIT_ENABLED = not numba.config.DISABLE_JIT
_Function = TypeVar("_Function", bound=Callable[..., Any])
_CHECKSUM_BYTES = 32
_IMPORT = re.compile(r"^from ((?:\.|switchfl)\S*) import (\([^)]*|.*)", re.MULTILINE)


def kernel(function: _Function) -> _Function:
    """Compile `function` on first use, without the interpreter lock. A user's is bounds-checked."""
    # Spelled out, as a function would otherwise take them from whichever caller compiles it first.
    return _compiled(function, forceinline=False, _nrt=True)


def inlined(function: _Function) -> _Function:
    """A kernel for hot loops, merged into its callers. It cannot make arrays, or take a negative index."""
    return _compiled(function, forceinline=True, pipeline_class=UnsignedIndices, _nrt=False)


def _compiled(function: _Function, **options: Any) -> _Function:
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    if JIT_ENABLED and not is_shipped(function):
        return checked(compiled)
    if JIT_ENABLED and "<" not in function.__qualname__:  # closures and lambdas share their names
        set_cache(compiled, _KernelCache(function))
    return compiled


class Direct:
    """A kernel for fixed argument types. `call` skips numba's search for them, which takes a microsecond."""

    def __init__(self, function: Any, *argument_types: Any) -> None:
        self._function = function
        self._types = tuple(getattr(kind, "_numba_type_", kind) for kind in argument_types)

    @functools.cached_property
    def call(self) -> Callable[..., Any]:
        return self._function.compile(self._types) if JIT_ENABLED else self._function


def is_kernel(function: Any) -> bool:
    return isinstance(cache_of(function), _KernelCache)


@functools.cache
def _source_digest(module_name: str) -> bytes:
    sources, pending = {}, [module_name]
    while pending:
        spec: Any = importlib.util.find_spec(pending.pop())
        sources[spec.name] = source = Path(spec.origin).read_bytes()
        pending += _imported_modules(source, spec.parent) - sources.keys()
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).digest()


@functools.cache
def _imported_modules(source: bytes, package: str) -> frozenset[str]:
    modules = set()
    for origin, names in _IMPORT.findall(source.decode()):
        spec: Any = importlib.util.find_spec(origin, package)
        modules.add(spec.name)
        for folder in spec.submodule_search_locations or ():
            submodules = {file.stem for file in Path(folder).glob("*.py")}.intersection(re.findall(r"\w+", names))
            modules |= {f"{spec.name}.{name}" for name in submodules}
    return frozenset(modules)


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("switchfl").warning("Compiling with numba; the code is cached for later runs.")


class _KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._module, self._name = function.__module__, function.__qualname__
        # Read now, on import: by the time of compiling, the files may hold other code than was loaded.
        self._sources = _source_digest(self._module)

    @property
    def for_checked_twin(self) -> "_KernelCache":
        twin = copy.copy(self)
        twin._name = f"{self._name}-checked"
        return twin

    def _path(self, signature: Any, target_context: Any) -> Path:
        machine = (sys.version, numba.__version__, numba.config.BOUNDSCHECK, target_context.codegen().magic_tuple())
        key = repr((self._module, signature, machine)).encode() + self._sources
        return cache_dir() / "kernels" / f"{self._name}-{hashlib.sha256(key).hexdigest()[:24]}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        with contextlib.suppress(OSError):
            stored = self._path(sig, target_context).read_bytes()
            checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(code).digest() == checksum:
                return code_from_state(target_context, pickle.loads(code))
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            return
        code = code_to_bytes(cres)
        # A read-only or full cache costs time, nothing else.
        with contextlib.suppress(OSError):
            write_atomically(self._path(sig, cres.target_context), hashlib.sha256(code).digest() + code)
