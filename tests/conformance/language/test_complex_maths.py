"""Every function of complex numbers, called from a kernel with its operands as data, against mpmath."""

import numpy as np
import pytest

from tests.complex_cases import BINARY, COMPLEX_CASES, apply_complex, check_specials, complex_trial, specials

# In double, which is slower to compile, those with the most parts stand for the rest.
CASES = [(name, np.complex64) for name in COMPLEX_CASES]
CASES += [(name, np.complex128) for name in ("div", "pow", "log", "tan", "acos")]


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_function_keeps_its_promise(compiled_gpu, name, dtype, request):
    if dtype is np.complex128:
        request.getfixturevalue("doubles")
    sample = complex_trial(name, dtype, 6)
    edges = specials(dtype)
    got = apply_complex(compiled_gpu, name, [np.concatenate([edges, z]) for z in sample.operands])
    sample.check(got[len(edges) :], flushes=compiled_gpu.mode == "gpu")
    if name not in (*BINARY, "rect"):
        check_specials(name, got[: len(edges)])
