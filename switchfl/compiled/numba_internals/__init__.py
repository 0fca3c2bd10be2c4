"""All that SwitchFL takes from outside numba's public interface.

This is why numba is pinned to one minor version. `tests/switchfl/compiled` fails if an upgrade moves any of it.
"""

from typing import Any

from numba.core import cgutils, compiler_machinery, ir, ir_utils, serialize
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompilerBase, CompileResult, DefaultPassBuilder, compile_result
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typeconv import Conversion
from numba.core.typed_passes import NopythonRewrites
from numba.core.typing import templates
from numba.core.untyped_passes import InlineInlinables
from numba.np.arrayobj import populate_array

__all__ = [
    "CPUDispatcher",
    "CompileResult",
    "Compiler",
    "CompilerBase",
    "Conversion",
    "DefaultPassBuilder",
    "InlineInlinables",
    "JITCodeLibrary",
    "NopythonRewrites",
    "NullCache",
    "cgutils",
    "compile_result",
    "compiler_machinery",
    "cpu_target",
    "ir",
    "ir_utils",
    "populate_array",
    "serialize",
    "templates",
]


def cache_of(function: Any) -> Any:
    return getattr(function, "_cache", None)


def set_cache(function: Any, cache: Any) -> None:
    function._cache = cache


def pipeline_of(function: Any) -> Any:
    return function._compiler.pipeline_class


def has_fixed_signatures(function: Any) -> bool:
    return not function._can_compile


def index_definitions(code: Any) -> None:
    """Bring a function's table of definitions up to date with its intermediate code."""
    code._definitions = ir_utils.build_definitions(code.blocks)


def array_value(array: Any) -> Any:
    return array._getvalue()
