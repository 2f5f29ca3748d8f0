"""Every function of doubles, called from a kernel with its operands as data, against mpmath."""

import math

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern import thread
from gpukern_transpiler.intrinsics import INTRINSICS
from tests.double_cases import DOUBLE_CASES, WHOLE_DOUBLES, Draws, trial

pytestmark = pytest.mark.usefixtures("doubles")

SPELLINGS = {
    "floordiv": "x // y",
    "mod": "x % y",
    "powi": "x**y",
    "pow": "np.power(x, y)",
    "rsqrt": "1 / np.sqrt(x)",
    "ldexp": "np.ldexp(x, y)",
}
PYTHONS_OWN = ("erf", "erfc", "gamma", "lgamma")  # NumPy lacks these, so the NumPy back end has `math`'s


def apply(gpu, name, operands):
    names = "xy"[: len(operands)]
    spelling = SPELLINGS.get(name)
    if not spelling:
        function = INTRINSICS[name, DOUBLE_CASES[name].parameters].python[-1]
        module = "np" if isinstance(function, np.ufunc) else "math"
        spelling = f"{module}.{function.__name__}({', '.join(names)})"
    reads = "".join(f"    {n} = {n}s[thread.x]\n" for n in names)
    source = f"def f({', '.join(f'{n}s' for n in names)}):\n{reads}    return {spelling}\n"
    return gpu.kernel(source, precision="double")(*operands)


def uses_formulas(gpu):
    return type(gpu._engine.backend).__module__.split(".")[2] in ("gl", "llvm")


@pytest.mark.parametrize("name", DOUBLE_CASES)
def test_function_keeps_its_promise(gpu, name):
    sample = trial(DOUBLE_CASES[name], 40)
    got = apply(gpu, name, sample.operands)
    if name in PYTHONS_OWN and not uses_formulas(gpu):
        assert_array_equal(got, sample.case.rough(*sample.operands))
    else:
        sample.check(got, flushes=gpu.mode == "gpu")
    for operands, result in [whole[1:] for whole in WHOLE_DOUBLES if whole[0] == name]:
        assert_array_equal(apply(gpu, name, list(map(np.array, operands))), result)
