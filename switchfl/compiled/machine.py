"""Two processor instructions that numba has no name for. The plain bodies serve `NUMBA_DISABLE_JIT=1`."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable


def lowest_bit(bits: int) -> int:
    """The position of the lowest set bit of a non-zero int64."""
    return (int(bits) & -int(bits)).bit_length() - 1


def prefetch(address: int) -> None:
    """Start loading the memory at `address` into the cache."""


@type_callable(lowest_bit)
def _type_lowest_bit(context: Any) -> Any:
    return lambda bits: types.int64 if isinstance(bits, types.Integer) else None


@lower_builtin(lowest_bit, types.int64)
def _lower_lowest_bit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.cttz(args[0], cgutils.true_bit)


@type_callable(prefetch)
def _type_prefetch(context: Any) -> Any:
    return lambda address: types.none


@lower_builtin(prefetch, types.Integer)
def _lower_prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    word = cgutils.int32_t
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.inttoptr(args[0], cgutils.voidptr_t), word(0), word(3), word(1)])
    return context.get_dummy_value()
