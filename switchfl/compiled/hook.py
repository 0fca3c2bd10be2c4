"""Calls from the engine to a jitted function chosen at run time.

The function is called by address, so the engine is compiled and cached once for all routers and
observers, and an exception in one of them still reaches Python.
"""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from .bundle import Bundle
from .cache import is_kernel
from .checking import checked, is_shipped
from .guard import guarded
from .jit import JIT_ENABLED, is_jitted
from .numba_internals import (
    cgutils,
)


class Hook(Bundle):
    """A jitted `function(first, second)`, or `function(first, second, memory)`.

    `argument_types` are the compiled types of `first` and `second`. `call` must be given exactly those.
    Unless it is a shipped kernel that is `trusted` with these arguments, it runs bounds-checked, and
    errors call it `name`.
    """

    code_address: int
    memory_address: int
    _code: Any  # keeps the machine code alive

    def __init__(
        self,
        function: Callable[..., Any] | None = None,
        argument_types: tuple[types.Type, ...] = (),
        memory: Bundle | None = None,
        name: str = "the function",
        returns_action: bool = True,
        trusted: bool = True,
    ) -> None:
        super().__init__()
        self._function, self._memory = function, memory
        self._arguments = (argument_types, memory, name, returns_action, trusted)
        if memory is not None:
            if not isinstance(memory, Bundle):
                raise TypeError(f"the memory of {name} must be a Bundle, not {memory!r:.200}")
            self.memory_address = memory._address
            argument_types = (*argument_types, memory._numba_type_)
        if function is not None and JIT_ENABLED:
            self.code_address, self._code = _compile(function, argument_types, name, returns_action, trusted)
        elif function is not None:
            self.code_address = -1

    def __reduce__(self) -> tuple[Any, ...]:
        function: Any = self._function
        # By name, so that another process finds the cached code.
        reference = f"{function.__module__}:{function.__qualname__}" if is_kernel(function) else function
        return _restore, (reference, *self._arguments)


def _restore(reference: Any, *arguments: Any) -> Hook:
    return Hook(pkgutil.resolve_name(reference) if isinstance(reference, str) else reference, *arguments)


@functools.lru_cache(maxsize=64)
def _compile(
    function: Any, argument_types: tuple[types.Type, ...], name: str, returns_action: bool, trusted: bool
) -> tuple[int, Any]:
    if not is_jitted(function):
        raise TypeError(f"{name} cannot run inside the engine; decorate its function with numba.njit")
    as_it_is = trusted and is_shipped(function)
    result = _compiled(function, argument_types) if as_it_is else None
    # Numba returns None through a word too, which `call` reads as a number of no meaning.
    words = (types.int64,) if returns_action else (types.int64, types.none)
    if result is None or types.unliteral(result.signature.return_type) not in words:
        function = function if as_it_is else checked(function)
        result = _compiled(guarded(function, argument_types, name, returns_action), argument_types)
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name), result


def _compiled(function: Any, argument_types: tuple[types.Type, ...]) -> Any:
    function.compile(argument_types)
    return function.overloads[argument_types]


def call(hook: Hook, first: Any, second: Any) -> int:
    """Run the hook's function. This body serves `NUMBA_DISABLE_JIT=1`; kernels get the overload."""
    assert hook._function is not None
    return hook._function(first, second) if hook._memory is None else hook._function(first, second, hook._memory)


@intrinsic
def _call_address(typing_context: Any, address: types.Type, arguments: types.BaseTuple) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, kinds = context.call_conv, tuple(arguments)
        callee = builder.inttoptr(values[0], ir.PointerType(convention.get_function_type(types.int64, kinds)))
        unpacked = cgutils.unpack_tuple(builder, values[1], len(kinds))
        status, result = convention.call_function(builder, callee, types.int64, kinds, unpacked)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(address, arguments), generate


@overload(call, jit_options={"forceinline": True})
def _compiled_call(hook, first, second):  # type: ignore[no-untyped-def]  # numba compares the two signatures
    def implementation(hook, first, second):  # type: ignore[no-untyped-def]
        if hook.memory_address:
            return _call_address(hook.code_address, (first, second, hook.memory_address))
        return _call_address(hook.code_address, (first, second))

    return implementation
