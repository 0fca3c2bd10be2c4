"""The disk cache of compiled kernels.

Numba's own cache looks at one source file only, so it serves stale code when a callee in another
file changes. It also trusts damaged files, and processes can race on its index. Ours keeps one
checksummed file per signature, named by the sources of its module and of all that this imports from.

Only shipped kernels are kept. A user's may have frozen any value into its code, such as weights from
a file, so no source tells whether that code is stale.
"""

import contextlib
import functools
import hashlib
import importlib.util
import logging
import re
import sys
from pathlib import Path
from typing import Any

import numba

from ..support.files import cache_dir, write_atomically
from .numba_internals import NullCache, cache_of, set_cache
from .numba_internals.linking import Callee, Kernel

_CHECKSUM_BYTES = 32
_IMPORT = re.compile(r"^from ((?:\.|switchfl)\S*) import (\([^)]*|.*)", re.MULTILINE)


def keep_on_disk(function: Kernel) -> None:
    for form in (function, function.callee):
        set_cache(form, _KernelCache(form))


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
    def __init__(self, form: Kernel | Callee) -> None:
        self._form = form
        # Read now, on import: by the time of compiling, the files may hold other code than was loaded.
        self._sources = _source_digest(form.__module__)

    def _path(self, signature: Any, target_context: Any) -> Path:
        form = self._form
        machine = (sys.version, numba.__version__, numba.config.BOUNDSCHECK, target_context.codegen().magic_tuple())
        variant = (type(form).__name__, form.targetoptions["boundscheck"])
        key = repr((form.__module__, variant, signature, machine)).encode() + self._sources
        return cache_dir() / "kernels" / f"{form.__qualname__}-{hashlib.sha256(key).hexdigest()[:24]}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        with contextlib.suppress(OSError):
            stored = self._path(sig, target_context).read_bytes()
            checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(code).digest() == checksum:
                return self._form.from_bytes(code)
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            return
        code = self._form.to_bytes(cres)
        # A read-only or full cache costs time, nothing else.
        with contextlib.suppress(OSError):
            write_atomically(self._path(sig, cres.target_context), hashlib.sha256(code).digest() + code)
