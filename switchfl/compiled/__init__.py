"""What lets the engine be plain, readable numba: `kernel`, `inlined`, `Bundle` and `Hook`."""

from .arena import aligned_zeros, arena, zeros
from .bundle import Bundle, BundleList, padded, prefetch_fields, records, table
from .checking import is_shipped
from .hook import Hook, call
from .jit import JIT_ENABLED, Direct, inlined, is_jitted, kernel
from .machine import CACHE_LINE, choose, copy_into, count_bits, lowest_bit, nonzero_bits, on_stack, prefetch

__all__ = [
    "CACHE_LINE",
    "JIT_ENABLED",
    "Bundle",
    "BundleList",
    "Direct",
    "Hook",
    "aligned_zeros",
    "arena",
    "call",
    "choose",
    "copy_into",
    "count_bits",
    "inlined",
    "is_jitted",
    "is_shipped",
    "kernel",
    "lowest_bit",
    "nonzero_bits",
    "on_stack",
    "padded",
    "prefetch",
    "prefetch_fields",
    "records",
    "table",
    "zeros",
]
