"""A numba pipeline in which an index never counts from the end of its array.

Numba tests every signed index for that, which is a third of the instructions in a tick. It does not
test unsigned ones, so this pipeline casts each index to unsigned.
"""

from typing import Any

from numba import types

from .numba_internals import (
    CompilerBase,
    DefaultPassBuilder,
    NopythonRewrites,
    compiler_machinery,
    ir,
)


def _unsigned(index: types.Type) -> types.Type:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(part) for part in index])
    return types.uintp if isinstance(index, types.Integer) and not isinstance(index, types.Literal) else index


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _CastIndices(compiler_machinery.FunctionPass):
    _name = "switchfl_cast_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            indexes = isinstance(node, ir.SetItem) or (isinstance(node, ir.Expr) and node.op == "getitem")
            if indexes and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[node]
                state.calltypes[node] = signature.replace(args=(array, _unsigned(index), *value))
        return True


class UnsignedIndices(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_CastIndices, NopythonRewrites)
        pipeline.finalize()
        return [pipeline]
