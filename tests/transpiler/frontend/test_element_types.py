"""What the front end leaves in the IR for narrow elements and for complex numbers."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from gpukern_transpiler import ir, source
from gpukern_transpiler.frontend import lower
from gpukern_transpiler.interface import Options, Request
from gpukern_transpiler.intrinsics import INTRINSICS
from gpukern_transpiler.passes.prune import prune
from gpukern_transpiler.types import U8, U16, ArrayType


def operations(program):
    return Counter(s.name for s in ir.walk(prune(program).body) if type(s) is ir.Op)


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("stored", [U8, U16])
def test_every_level_of_a_picture_reads_as_its_quotient(stored, precision):
    function = source.define("def kernel(a):\n    return a[0][0].r")
    picture = ArrayType(stored, 3, 4, picture=True)
    request = Request(function, (object(),), Options("kernel", 1, precision=precision), lambda *_: picture)
    program = prune(lower(replace(request, array_shape=lambda *_: (1, 1, 4))).program)
    levels = np.arange(stored.limits[1] + 1, dtype=np.int32)

    def evaluated(value):
        if type(value) is ir.Op:
            record = INTRINSICS[value.name, tuple(arg.type for arg in value.args)]
            return record.numpy(*map(evaluated, value.args))
        return levels if type(value) is ir.Load else value.type.dtype.type(value.value)

    real = np.float64 if precision == "double" else np.float32
    assert np.array_equal(evaluated(program.body.yields[0]), levels.astype(real) / real(levels[-1]))
    assert "div" not in operations(program)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_saturate_leaves_no_check(lowered, precision):
    text = "def kernel(a):\n    return saturate(a[0] * 1.5)"
    program = lowered(text, np.zeros(9, np.uint8), rank=1, dtype=U8, precision=precision).program
    assert {s.fault.kind for s in ir.walk(program.body) if type(s) is ir.Check} == {ir.FaultKind.INDEX}


@pytest.mark.parametrize(
    ("expression", "products", "quotients"),
    [("z[0] * z[1]", 4, 0), ("z[0] ** 2", 3, 0), ("x[0] * z[0]", 2, 0), ("z[0] / x[0]", 0, 2)],
)
def test_complex_arithmetic_does_no_needless_work(lowered, expression, products, quotients):
    arrays = np.zeros(9, np.complex64), np.zeros(9, np.float32)
    counts = operations(lowered(f"def kernel(z, x):\n    return {expression}", *arrays, rank=1).program)
    assert (counts["mul"], counts["div"]) == (products, quotients)


def test_a_phase_factor_needs_no_real_exponential(lowered):
    text = "def kernel(x):\n    return cmath.exp(-2j * x[0] * x[1] / 3)"
    assert "exp" not in operations(lowered(text, np.zeros(9, np.float32), rank=1).program)
