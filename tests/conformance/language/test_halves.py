"""Rounding to float16 in a kernel, where a driver's own conversion would differ from NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.double_cases import around_every_half, elementwise


@pytest.mark.parametrize(("dtype", "precision"), [(np.float32, "single"), (np.float64, "double")])
def test_rounding_is_numpys_at_every_tie(compiled_gpu, dtype, precision):
    x, want = around_every_half(dtype)
    got = elementwise(compiled_gpu, "np.float16(x)", [x], precision=precision)
    assert_array_equal(got, want)
    assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))
