"""Wraps a jitted router or observer, so that its mistakes are errors that name it."""

import inspect
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .numba_internals import (
    cgutils,
    cpu_target,
)

_WHOLE = (types.Integer, types.Boolean, types.IntEnumMember)


def guarded(function: Any, argument_types: tuple[types.Type, ...], name: str, returns_action: bool) -> Any:
    """A function of the same arguments that returns an int64."""
    no_action = f"{name} ended without returning an action"
    _check_signature(function, argument_types, name, returns_action)

    def act(arguments: Any) -> int:
        action = function(*arguments)
        if action is None:
            raise TypeError(no_action)
        return numba.int64(action | 0)

    def observe(arguments: Any) -> int:
        function(*arguments)
        return 0

    run = _naming_index_errors(numba.njit(act if returns_action else observe), name)
    if len(argument_types) == 2:
        return numba.njit(lambda first, second: run((first, second)))
    return numba.njit(lambda first, second, memory: run((first, second, memory)))


def _check_signature(function: Any, argument_types: tuple[types.Type, ...], name: str, returns_action: bool) -> None:
    try:
        inspect.signature(function.py_func).bind(*argument_types)
    except TypeError as error:
        given = "two arguments, as it has no memory" if len(argument_types) == 2 else "two arguments and its memory"
        raise TypeError(f"{name} is called with {given}: {error}") from None
    cpu_target.typing_context.refresh()
    signature = types.Dispatcher(function).get_call_type(cpu_target.typing_context, argument_types, {})
    if signature is None:
        raise TypeError(f"{name} has no signature for the arguments {argument_types}")
    returned = signature.return_type
    if isinstance(returned.type if isinstance(returned, types.Optional) else returned, _WHOLE):
        return
    if returns_action:
        raise TypeError(f"{name} returns {returned}, but an action is the integer 0, 1 or 2")
    if returned != types.none:
        raise TypeError(f"{name} returns {returned}, but it must write the observation into its second argument")


def _naming_index_errors(function: Any, name: str) -> Any:
    """Compiled code cannot look into an exception, so this hands it to Python and rewrites it there."""

    @intrinsic
    def run(typing_context: Any, arguments: types.BaseTuple) -> Any:
        function.compile((arguments,))
        compiled = function.overloads[arguments,]

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([compiled.library])
            status, result = context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, values)
            with cgutils.if_unlikely(builder, status.is_error):
                python = context.get_python_api(builder)
                lock = python.gil_ensure()
                context.call_conv.raise_error(builder, python, status)
                _prefix_index_error(context, builder, python, name)
                python.gil_release(lock)
                context.call_conv.return_exc(builder)
            return result

        return types.int64(arguments), generate

    return run


def _prefix_index_error(context: Any, builder: Any, python: Any, name: str) -> None:
    index_error = python.get_c_object("PyExc_IndexError")
    with builder.if_then(builder.icmp_unsigned("==", python.err_occurred(), index_error)):
        parts = [cgutils.alloca_once(builder, python.pyobj) for _ in ("type", "value", "traceback")]
        kind = ir.FunctionType(ir.VoidType(), [part.type for part in parts])
        for step in ("PyErr_Fetch", "PyErr_NormalizeException"):
            builder.call(cgutils.get_or_insert_function(builder.module, kind, step), parts)
        label = context.insert_const_string(builder.module, name)
        python.err_format(index_error, "%s: %S", label, builder.load(parts[1]))
        for part in parts:
            python.decref(builder.load(part))
