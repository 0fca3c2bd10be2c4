"""What lets the engine be plain, readable numba: `kernel`, `Bundle` and `Hook`."""

from .bundle import Bundle, Shelf, records, table
from .hook import Hook, call
from .jit import JIT_ENABLED, is_jitted, kernel

__all__ = ["JIT_ENABLED", "Bundle", "Hook", "Shelf", "call", "is_jitted", "kernel", "records", "table"]
