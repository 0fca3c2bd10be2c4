"""What lets the engine be plain, readable numba: `kernel`, `Bundle` and `Hook`."""

from .arena import arena, zeros
from .bundle import Bundle, Shelf, records, table
from .hook import Hook, call
from .jit import JIT_ENABLED, Direct, inlined, is_jitted, kernel
from .machine import lowest_bit, prefetch

__all__ = [
    "JIT_ENABLED",
    "Bundle",
    "Direct",
    "Hook",
    "Shelf",
    "arena",
    "call",
    "inlined",
    "is_jitted",
    "kernel",
    "lowest_bit",
    "prefetch",
    "records",
    "table",
    "zeros",
]
