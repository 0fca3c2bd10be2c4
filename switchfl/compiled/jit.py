"""The `kernel` and `inlined` decorators."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.extending import is_jitted

from .cache import keep_on_disk
from .checking import checked, is_shipped
from .indexing import UnsignedIndices
from .numba_internals import Compiler
from .numba_internals.linking import Kernel

__all__ = ["JIT_ENABLED", "Direct", "inlined", "is_jitted", "kernel"]

JIT_ENABLED = not numba.config.DISABLE_JIT
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile `function` on first use, without the interpreter lock. A user's is bounds-checked."""
    # Spelled out, as a function would otherwise take them from whichever caller compiles it first.
    return _compiled(function, forceinline=False, _nrt=True)


def inlined(function: _Function) -> _Function:
    """A kernel for hot loops, merged into its callers. It cannot make arrays, or take a negative index."""
    return _compiled(function, forceinline=True, pipeline=UnsignedIndices, _nrt=False)


def _compiled(function: Any, pipeline: type = Compiler, **options: Any) -> Any:
    if not JIT_ENABLED:
        return function
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    if not is_shipped(function):
        return checked(numba.njit(pipeline_class=pipeline, **options)(function))
    compiled = Kernel(function, {}, options | {"nopython": True, "boundscheck": None}, pipeline)
    if "<" not in function.__qualname__:  # closures and lambdas share their names
        keep_on_disk(compiled)
    return compiled


class Direct:
    """A kernel for fixed argument types. `call` skips numba's search for them, which takes a microsecond."""

    def __init__(self, function: Any, *argument_types: Any) -> None:
        self._function = function
        self._types = tuple(getattr(kind, "_numba_type_", kind) for kind in argument_types)

    @functools.cached_property
    def call(self) -> Callable[..., Any]:
        return self._function.compile(self._types) if JIT_ENABLED else self._function
