"""Makes machine code only for the kernels that Python or a hook calls.

Numba optimises every function together with all that it calls, and makes machine code for the lot. A function ten
calls deep is thus compiled ten times, which was most of the wait on a first run. Here a kernel that another one calls
is kept as LLVM code, and is optimised only as a part of the outermost.

These classes override private methods of numba's.
"""

import pickle
from typing import Any

from llvmlite import binding as llvm
from numba import types

from . import Compiler, CompileResult, CPUDispatcher, JITCodeLibrary, compile_result, serialize

_NUMBA_PREFIX = "_ZN"  # of the functions that numba has compiled; the others belong to its runtime


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Numba also sets up its passes for each function that is only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _CalleeLibrary(_Library):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _OutermostLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """Nothing else calls these copies of the callees, so LLVM may change their arguments, or drop them."""
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr and function.name.startswith(_NUMBA_PREFIX):
                function.linkage = llvm.Linkage.internal
        super()._optimize_final_module()


def _with_library(pipeline: type, library: type[_Library], **flags: bool) -> Any:
    def make(*arguments: Any) -> Any:
        compiler = pipeline(*arguments)
        define_pipelines, state = compiler.define_pipelines, compiler.state

        def define_with_library() -> Any:
            # Only now, as numba hands the earlier flags on to `min` and the like, and compiles those for each set.
            for name, value in flags.items():
                setattr(state.flags, name, value)
            state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
            state.library.enable_object_caching()
            return define_pipelines()

        compiler.define_pipelines = define_with_library
        return compiler

    return make


class Callee(CPUDispatcher):
    """A kernel as other kernels call it."""

    def get_call_template(self, args: Any, kws: dict[str, Any]) -> Any:
        return super().get_call_template(tuple(map(_plain, args)), {name: _plain(kind) for name, kind in kws.items()})

    def add_overload(self, cres: CompileResult) -> None:
        """Numba finds a callee's code by its entry point, for which the library stands in."""
        self.targetctx.insert_user_function(cres.library, cres.fndesc, [cres.library])
        self.overloads[tuple(cres.signature.args)] = cres._replace(entry_point=cres.library)

    @staticmethod
    def to_bytes(compiled: CompileResult) -> bytes:
        code = compiled.library._final_module.as_bitcode()
        compiled.fndesc.typemap = compiled.fndesc.calltypes = None  # large, and of no further use
        return serialize.dumps((code, compiled.fndesc, compiled.signature, compiled._find_referenced_environments()))

    def from_bytes(self, stored: bytes) -> CompileResult:
        code, description, signature, environments = pickle.loads(stored)
        library = _CalleeLibrary(self.targetctx.codegen(), description.qualname)
        library._final_module = llvm.parse_bitcode(code)
        library._finalize_final_module()
        return compile_result(
            library=library, entry_point=library, fndesc=description, signature=signature, referenced_envs=environments
        )


def _plain(kind: types.Type) -> types.Type:
    """Numba would compile anew for each constant, and for int32, which it widens in all arithmetic anyway."""
    kind = types.unliteral(kind) if isinstance(kind, types.IntegerLiteral | types.BooleanLiteral) else kind
    return types.int64 if kind == types.int32 else kind


class Kernel(CPUDispatcher):
    """A jitted function, whose `callee` takes its place in compiled code."""

    def __init__(self, py_func: Any, locals: Any, targetoptions: dict[str, Any], pipeline: type = Compiler) -> None:
        self.pipeline = pipeline
        as_callee = _with_library(pipeline, _CalleeLibrary, no_compile=True, no_cpython_wrapper=True)
        self.callee = Callee(py_func, locals, targetoptions, as_callee)
        super().__init__(py_func, locals, targetoptions, _with_library(pipeline, _OutermostLibrary, forceinline=False))

    @property
    def _numba_type_(self) -> types.Type:
        return self.callee._numba_type_

    def add_overload(self, cres: CompileResult) -> None:
        """A callee needs its environment to print, or to raise an error with values in it."""
        for environment in cres._find_referenced_environments():
            cres.library.codegen.set_env(environment.env_name, environment)
        super().add_overload(cres)

    @staticmethod
    def to_bytes(compiled: CompileResult) -> bytes:
        return serialize.dumps(compiled._replace(type_annotation=None)._reduce())

    def from_bytes(self, stored: bytes) -> CompileResult:
        return CompileResult._rebuild(self.targetctx, *pickle.loads(stored))
