"""All that SwitchFL takes from outside numba's public interface, which is why numba is pinned to one minor version.

`tests/switchfl/compiled/test_numba_internals.py` fails if an upgrade moves any of it.
"""

from typing import Any

from numba.core import cgutils, compiler_machinery, ir, ir_utils, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompilerBase, CompileResult, DefaultPassBuilder
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typeconv import Conversion
from numba.core.typed_passes import NopythonRewrites
from numba.core.typing import templates
from numba.core.untyped_passes import InlineInlinables
from numba.np.arrayobj import populate_array

__all__ = [
    "CPUDispatcher",
    "CompilerBase",
    "Conversion",
    "DefaultPassBuilder",
    "InlineInlinables",
    "NopythonRewrites",
    "NullCache",
    "cgutils",
    "compiler_machinery",
    "cpu_target",
    "ir",
    "ir_utils",
    "populate_array",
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


def code_to_bytes(compiled: Any) -> bytes:
    return serialize.dumps(compiled._reduce())


def code_from_state(target_context: Any, state: tuple[Any, ...]) -> Any:
    """From what unpickling `code_to_bytes` gives."""
    return CompileResult._rebuild(target_context, *state)


def index_definitions(code: Any) -> None:
    """Bring a function's table of definitions up to date with its intermediate code."""
    code._definitions = ir_utils.build_definitions(code.blocks)


def array_value(array: Any) -> Any:
    return array._getvalue()
