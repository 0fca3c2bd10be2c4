"""These fail first, and by name, if an upgrade of numba moves what `numba_internals` reaches for."""

import numba

from switchfl.compiled import numba_internals as internals


def double(number):
    return 2 * number


def test_a_dispatcher_asks_the_cache_that_it_is_given():
    class Asked(internals.NullCache):
        def load_overload(self, signature, target_context):
            self.signature = signature

    function, cache = numba.njit(double), Asked()
    assert isinstance(internals.cache_of(function), internals.NullCache)
    internals.set_cache(function, cache)
    assert function(2) == 4 and cache.signature == (numba.int64,)


def test_a_dispatcher_tells_its_pipeline_and_whether_it_takes_new_signatures():
    open_ended, fixed = numba.njit(double), numba.njit("int64(int64)")(double)
    assert issubclass(internals.pipeline_of(open_ended), internals.CompilerBase)
    assert [internals.has_fixed_signatures(each) for each in (open_ended, fixed)] == [False, True]


def test_a_pass_can_follow_the_two_that_ours_follow_and_look_up_definitions():
    found = []

    @internals.compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
    class Looks(internals.compiler_machinery.FunctionPass):
        _name = "switchfl_test_looks"

        def __init__(self):
            super().__init__()

        def run_pass(self, state):
            internals.index_definitions(state.func_ir)
            found.append(type(internals.ir_utils.get_definition(state.func_ir, "number")))
            return False

    class Pipeline(internals.CompilerBase):
        def define_pipelines(self):
            pipeline = internals.DefaultPassBuilder.define_nopython_pipeline(self.state)
            for before in (internals.InlineInlinables, internals.NopythonRewrites):
                pipeline.add_pass_after(Looks, before)
            pipeline.finalize()
            return [pipeline]

    assert numba.njit(double, pipeline_class=Pipeline)(3) == 6 and found == [internals.ir.Arg] * 2
