"""Processor instructions that numba has no name for. The plain bodies serve `NUMBA_DISABLE_JIT=1`."""

import functools
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from .numba_internals import (
    array_value,
    cgutils,
)

CACHE_LINE = 64
_Number = TypeVar("_Number")


def choose(condition: bool, if_true: _Number, if_false: _Number) -> _Number:
    """A conditional with no jump, for conditions that the processor would often guess wrong."""
    return if_true if condition else if_false


def copy_into(destination: np.ndarray, source: np.ndarray) -> None:
    """Copy one contiguous vector over the start of another. Numba's slice assignment divides for each item."""
    destination[: len(source)] = source


def count_bits(bits: int) -> int:
    """How many bits of an int64 are set."""
    return (int(bits) % 2**64).bit_count()


def lowest_bit(bits: int) -> int:
    """The position of the lowest set bit of a non-zero int64."""
    return (int(bits) & -int(bits)).bit_length() - 1


def nonzero_bits(values: np.ndarray, first: int) -> int:
    """An int64 with a bit for each of 64 float32 values from `first` on, set unless the value is zero."""
    return int(np.packbits(values[first : first + 64] != 0, bitorder="little").view("<u8")[0])


def on_stack(like: np.ndarray) -> np.ndarray:
    """`np.empty_like` for a small constant, at no cost. The array must not outlive the calling function."""
    return np.empty_like(like)


def prefetch(rows: np.ndarray, index: int) -> None:
    """Start loading a row into the cache. Any index is harmless."""


@type_callable(choose)
def _type_choose(context: Any) -> Any:
    return lambda condition, if_true, if_false: context.unify_types(*map(types.unliteral, (if_true, if_false)))


@lower_builtin(choose, types.Boolean, types.Any, types.Any)
def _lower_choose(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    values = (context.cast(builder, args[at], signature.args[at], signature.return_type) for at in (1, 2))
    chosen = builder.select(args[0], *map(functools.partial(_opaque, builder), values))
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return _opaque(builder, chosen)


def _opaque(builder: Any, value: Any) -> Any:
    """An integer whose origin LLVM cannot see, at no cost. Otherwise it turns many a choice back into a jump."""
    if not isinstance(value.type, ir.IntType) or value.type.width == 1:
        return value
    nothing = ir.InlineAsm(ir.FunctionType(value.type, [value.type]), "", "=r,0")
    return builder.call(nothing, [value], attrs=("readnone", "nounwind"))


@type_callable(copy_into)
def _type_copy_into(context: Any) -> Any:
    return lambda destination, source: types.none if destination == source == source.copy(ndim=1, layout="C") else None


@lower_builtin(copy_into, types.Array, types.Array)
def _lower_copy_into(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    destination, source = (context.make_array(signature.args[0])(context, builder, value) for value in args)
    if context.enable_boundscheck:
        with cgutils.if_unlikely(builder, builder.icmp_signed(">", source.nitems, destination.nitems)):
            context.call_conv.return_user_exc(builder, IndexError, ("the source is longer than the destination",))
    cgutils.raw_memcpy(builder, destination.data, source.data, source.nitems, source.itemsize)
    return context.get_dummy_value()


@type_callable(count_bits)
@type_callable(lowest_bit)
def _type_bits(context: Any) -> Any:
    return lambda bits: types.int64 if isinstance(bits, types.Integer) else None


@lower_builtin(count_bits, types.int64)
def _lower_count_bits(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.ctpop(args[0])


@lower_builtin(lowest_bit, types.int64)
def _lower_lowest_bit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.cttz(args[0], cgutils.true_bit)


@type_callable(nonzero_bits)
def _type_nonzero_bits(context: Any) -> Any:
    return lambda values, first: types.int64 if values == types.float32[::1] else None


@lower_builtin(nonzero_bits, types.Array, types.Integer)
def _lower_nonzero_bits(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    values = context.make_array(signature.args[0])(context, builder, args[0])
    first, vector = context.cast(builder, args[1], signature.args[1], types.intp), ir.VectorType(ir.FloatType(), 64)
    if context.enable_boundscheck:
        for index in (first, builder.add(first, first.type(63))):
            cgutils.do_boundscheck(context, builder, index, values.nitems)
    loaded = builder.load(builder.bitcast(builder.gep(values.data, [first]), vector.as_pointer()), align=4)
    return builder.bitcast(builder.fcmp_unordered("!=", loaded, vector(None)), ir.IntType(64))


@type_callable(on_stack)
def _type_on_stack(context: Any) -> Any:
    return lambda like: like.copy(readonly=False)


@lower_builtin(on_stack, types.Array)
def _lower_on_stack(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.return_type)(context, builder, args[0])
    memory = builder.alloca(array.data.type.pointee, array.nitems)
    memory.align = CACHE_LINE
    array.data = memory
    return array_value(array)


@type_callable(prefetch)
def _type_prefetch(context: Any) -> Any:
    return lambda rows, index: types.none


@lower_builtin(prefetch, types.Array, types.Integer)
def _lower_prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    rows = context.make_array(signature.args[0])(context, builder, args[0])
    size, index = builder.extract_value(rows.strides, 0), context.cast(builder, args[1], signature.args[1], types.intp)
    row = cgutils.pointer_add(builder, rows.data, builder.mul(size, index))
    with cgutils.for_range_slice(builder, size.type(0), size, size.type(CACHE_LINE)) as (offset, _):
        emit_prefetch(builder, cgutils.pointer_add(builder, row, offset, cgutils.voidptr_t))
    return context.get_dummy_value()


def emit_prefetch(builder: Any, address: Any) -> None:
    word = cgutils.int32_t
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, word(0), word(3), word(1)])
