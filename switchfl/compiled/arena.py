"""Keeps the arrays of many worlds side by side.

Stepping a thousand worlds in turn waits on memory, not on arithmetic. In one block they share
huge pages, and the start of the next world can be fetched ahead.
"""

import contextlib
import contextvars
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

_BLOCK_BYTES = 8 * 2**20
_ALIGNMENT = 16
_free: contextvars.ContextVar[np.ndarray | None] = contextvars.ContextVar("free", default=None)


@contextlib.contextmanager
def arena() -> Iterator[None]:
    """Within this block, `zeros` hands out consecutive memory."""
    token = _free.set(np.zeros(0, np.uint8))
    try:
        yield
    finally:
        _free.reset(token)


def zeros(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    free = _free.get()
    if free is None:
        return np.zeros(shape, dtype)
    size = np.dtype(dtype).itemsize * (math.prod(shape) if isinstance(shape, tuple) else shape)
    if size >= len(free):
        free = np.zeros(max(size, _BLOCK_BYTES), np.uint8)
    _free.set(free[size + -size % _ALIGNMENT :])
    return np.ndarray(shape, dtype, free)
