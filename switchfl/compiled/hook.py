"""Calls from the engine to a jitted function chosen at run time.

The function is called by address, so the engine is compiled and cached once for all routers and
observers, and an exception in one of them still reaches Python.
"""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload

from .bundle import Bundle
from .jit import JIT_ENABLED, is_kernel


class Hook(Bundle):
    """A jitted `function(first, second)`, or `function(first, second, memory)`, that returns an int.

    `argument_types` are the compiled types of `first` and `second`. `call` must be given exactly those.
    """

    code_address: int
    memory_address: int
    _code: Any  # keeps the machine code alive

    def __init__(
        self,
        function: Callable[..., Any] | None = None,
        argument_types: tuple[types.Type, ...] = (),
        memory: Bundle | None = None,
    ) -> None:
        super().__init__()
        self.function, self.argument_types, self.memory = function, argument_types, memory
        if memory is not None:
            self.memory_address = memory._address
            argument_types = (*argument_types, memory._numba_type_)
        if function is not None:
            self.code_address, self._code = _compile(function, argument_types) if JIT_ENABLED else (-1, None)

    def __reduce__(self) -> tuple[Any, ...]:
        function: Any = self.function
        # By name, so that another process finds the cached code.
        reference = f"{function.__module__}:{function.__qualname__}" if is_kernel(function) else function
        return _restore, (reference, self.argument_types, self.memory)


def _restore(reference: Any, argument_types: tuple[types.Type, ...], memory: Bundle | None) -> Hook:
    return Hook(pkgutil.resolve_name(reference) if isinstance(reference, str) else reference, argument_types, memory)


@functools.lru_cache(maxsize=64)
def _compile(function: Any, argument_types: tuple[types.Type, ...]) -> tuple[int, Any]:
    result = _compiled(function, argument_types) if is_kernel(function) else None
    if result is None or result.signature.return_type != types.int64:
        # `| 0` makes a float or a missing return a typing error, not a truncated action.
        widened = numba.njit(lambda *arguments: numba.int64(function(*arguments) | 0))
        with_memory = numba.njit(lambda first, second, memory: widened(first, second, memory))
        without_memory = numba.njit(lambda first, second: widened(first, second))
        result = _compiled(without_memory if len(argument_types) == 2 else with_memory, argument_types)
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name), result


def _compiled(function: Any, argument_types: tuple[types.Type, ...]) -> Any:
    function.compile(argument_types)
    return function.overloads[argument_types]


def call(hook: Hook, first: Any, second: Any) -> int:
    """Run the hook's function. This body serves `NUMBA_DISABLE_JIT=1`; kernels get the overload."""
    assert hook.function is not None
    return hook.function(first, second) if hook.memory is None else hook.function(first, second, hook.memory)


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
