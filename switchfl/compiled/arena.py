"""Keeps the arrays of many worlds side by side.

Stepping a thousand worlds in turn waits on memory, not on arithmetic. In one block they share huge
pages. Small arrays, which every step touches, get a block of their own that is then read front to back.
"""

import contextlib
import contextvars
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .machine import CACHE_LINE

_BLOCK_BYTES = 8 * 2**20
_SMALL_BYTES = 320
_SMALL_ALIGNMENT = 8
_free: contextvars.ContextVar[dict[int, np.ndarray] | None] = contextvars.ContextVar("free", default=None)


@contextlib.contextmanager
def arena() -> Iterator[None]:
    """Within this block, `zeros` hands out consecutive memory."""
    token = _free.set({})
    try:
        yield
    finally:
        _free.reset(token)


def zeros(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    blocks = _free.get()
    if blocks is None:
        return np.zeros(shape, dtype)
    size = _bytes(shape, dtype)
    alignment = _SMALL_ALIGNMENT if size <= _SMALL_BYTES else CACHE_LINE
    free = blocks.get(alignment)
    if free is None or size >= len(free):
        free = _aligned_block(max(size, _BLOCK_BYTES))
    blocks[alignment] = free[size + -size % alignment :]
    free[:size] = 0
    return np.ndarray(shape, dtype, free)


def aligned_zeros(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array of its own that begins on a cache line."""
    block = _aligned_block(_bytes(shape, dtype))
    block[:] = 0
    return np.ndarray(shape, dtype, block)


def _bytes(shape: int | tuple[int, ...], dtype: Any) -> int:
    return np.dtype(dtype).itemsize * (math.prod(shape) if isinstance(shape, tuple) else shape)


def _aligned_block(size: int) -> np.ndarray:
    block = np.empty(size + CACHE_LINE, np.uint8)  # numpy 1 asks for no huge pages in `zeros`
    return block[-block.ctypes.data % CACHE_LINE :]
