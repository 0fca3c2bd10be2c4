"""Bounds-checked twins of jitted functions, for code that SwitchFL's tests do not cover.

Numba's `boundscheck` holds for one function and not for those that it calls, so a twin calls twins.
"""

import functools
from types import ModuleType
from typing import Any

from .cache import is_kernel, keep_on_disk
from .numba_internals import (
    CPUDispatcher,
    InlineInlinables,
    compiler_machinery,
    has_fixed_signatures,
    index_definitions,
    ir,
    ir_utils,
    pipeline_of,
)
from .numba_internals.linking import Kernel

_SHIPPED_PACKAGES = ("switchfl", "switchfl_benchmark")


def is_shipped(function_or_class: Any) -> bool:
    return str(function_or_class.__module__).partition(".")[0] in _SHIPPED_PACKAGES


@functools.cache
def checked(function: Any) -> Any:
    """The function with every index checked, unless it was jitted with `boundscheck=False`."""
    pipeline = function.pipeline if isinstance(function, Kernel) else pipeline_of(function)
    if function.targetoptions.get("boundscheck") is False or issubclass(pipeline, _CallsTwins):
        return function
    options = function.targetoptions | {"boundscheck": True}
    kind = Kernel if isinstance(function, Kernel) else CPUDispatcher
    twin = kind(function.py_func, function.locals, options, _calling_twins(pipeline))
    if is_kernel(function):
        keep_on_disk(twin)
    if has_fixed_signatures(function):
        for signature in function.nopython_signatures:
            twin.compile(signature)
        twin.disable_compile()
    return twin


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _SwapCallees(compiler_machinery.FunctionPass):
    _name = "switchfl_swap_callees"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        index_definitions(code)
        for block in code.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                if isinstance(callee := _global_value(code, assignment.value), CPUDispatcher):
                    assignment.value = ir.Global(callee.__name__, checked(callee), assignment.loc)
        index_definitions(code)
        return True


def _global_value(code: Any, value: Any) -> Any:
    """What `name` or `module.name` stands for, or None."""
    if isinstance(value, ir.Expr) and value.op == "getattr":
        owner = _global_value(code, ir_utils.guard(ir_utils.get_definition, code, value.value))
        return getattr(owner, value.attr, None) if isinstance(owner, ModuleType) else None
    return value.value if isinstance(value, ir.Global | ir.FreeVar) else None


class _CallsTwins:
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()  # type: ignore[misc]  # mixed into a numba pipeline
        pipeline.add_pass_after(_SwapCallees, InlineInlinables)
        pipeline.finalize()
        return [pipeline]


@functools.cache
def _calling_twins(pipeline: type) -> type:
    return type(f"Checked{pipeline.__name__}", (_CallsTwins, pipeline), {})
