"""Each instruction does what its plain body does."""

import numba
import numpy as np
import pytest

from switchfl.compiled import CACHE_LINE, aligned_zeros, choose, nonzero_bits


@pytest.mark.parametrize("kind", [np.bool_, np.int8, np.int16, np.int32, np.int64, np.float32])
def test_choose(kind):
    compiled = numba.njit(lambda condition, values: choose(condition, values[0], values[1]))
    values = np.array([-3, 0]).astype(kind)
    assert [compiled(True, values), compiled(False, values)] == values.tolist()


def test_nonzero_bits():
    compiled = numba.njit(boundscheck=True)(lambda values, first: nonzero_bits(values, first))
    values = np.random.default_rng(0).choice(np.array([0, -0.0, 1e-40, -2, np.nan], np.float32), 200)
    for first in (0, 1, 64, 136):
        expected = [value != 0 for value in values[first : first + 64]]
        for bits in (compiled(values, first), nonzero_bits(values, first)):
            assert [bool(bits >> bit & 1) for bit in range(64)] == expected
        assert nonzero_bits(values, first) >= 0  # or clearing its bits one by one would never end
    with pytest.raises(IndexError):
        compiled(values, 137)


@pytest.mark.parametrize("shape", [1, 7, (3, 64), (1000, 64)])
def test_aligned_zeros(shape):
    array = aligned_zeros(shape, np.float32)
    assert array.ctypes.data % CACHE_LINE == 0
    np.testing.assert_array_equal(array, np.zeros(shape, np.float32), strict=True)
