import numba
import numpy as np
import pytest

from switchfl.compiled.numba_internals.linking import Kernel


def as_kernel(function):
    return Kernel(function, {}, {"nopython": True})


def test_a_callee_gets_no_machine_code_and_one_version_for_all_whole_numbers():
    @as_kernel
    def double(number):
        return 2 * number

    @as_kernel
    def total(numbers):
        return double(1) + double(number=2) + double(numbers[0]) + double(len(numbers))

    assert total(np.array([2**31 - 1], np.int32)) == 2**32 + 6
    assert double.signatures == [] and double.callee.signatures == [(numba.int64,)]
    (compiled,) = double.callee.overloads.values()
    assert compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name) == 0
    assert double(4) == numba.njit(lambda number: double(number))(4) == 8


def test_a_callee_can_print_raise_and_return_an_array(capsys):
    @as_kernel
    def count_to(number):
        print("counting to", number)
        if number < 0:
            raise ValueError("cannot count to", number)
        return np.arange(number)

    outer = as_kernel(lambda number: count_to(number))
    assert outer(3).tolist() == [0, 1, 2] and capsys.readouterr().out == "counting to 3\n"
    with pytest.raises(ValueError, match="-2"):
        outer(-2)


def test_both_forms_survive_as_bytes():
    def double(number):
        return 2 * number

    first, second = as_kernel(double), as_kernel(double)
    for made, restored in ((first, second), (first.callee, second.callee)):
        made.compile((numba.int64,))
        restored.add_overload(restored.from_bytes(made.to_bytes(made.overloads[numba.int64,])))
        restored.disable_compile()
    assert second(21) == as_kernel(lambda number: second(number))(21) == 42
