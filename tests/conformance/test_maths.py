"""Every built-in, called from a kernel with its operands as data, in each compiled mode."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern import random, thread
from gpukern_transpiler.intrinsics import INTRINSICS
from tests.maths_cases import CASES, WHOLE_RESULTS

OPERATORS = {"div": "/", "floordiv": "//", "mod": "%", "shl": "<<", "shr": ">>", "powi": "**", "ipow": "**"}


def spellings(name, parameters):
    """Each way to write the intrinsic, as a format of its operands."""
    if name in OPERATORS:
        return [f"{{}} {OPERATORS[name]} {{}}"]
    operands = ", ".join(["{}"] * len(parameters))
    functions = INTRINSICS[name, parameters].python
    return [f"{'np' if isinstance(f, np.ufunc) else 'math'}.{f.__name__}({operands})" for f in functions]


def apply(gpu, spelling, operands):
    names = "ab"[: len(operands)]
    source = f"def f({', '.join(names)}):\n    return {spelling.format(*[f'{n}[thread.x]' for n in names])}\n"
    return gpu.kernel(source, overflow="wrap")(*operands)


@pytest.mark.parametrize("case", [case for case in CASES if spellings(case.name, case.parameters)], ids=str)
def test_function_keeps_its_promise(compiled_gpu, case):
    operands = case.operands()
    forms = spellings(case.name, case.parameters)
    for spelling in forms[:1] if compiled_gpu.mode == "gpu" else forms:  # they all make the same shader
        case.check(operands, apply(compiled_gpu, spelling, operands))


def test_whole_results_are_exact(compiled_gpu):
    for name, operands, result in WHOLE_RESULTS:
        case = next(case for case in CASES if case.name == name)
        got = apply(compiled_gpu, spellings(name, case.parameters)[0], [np.float32(x) for x in operands])
        assert_array_equal(got, np.float32(result), err_msg=name)


def test_functions_are_not_cancelled_against_each_other(compiled_gpu):
    def round_trips(a):
        x = a[thread.x]
        return math.exp(math.log(x)), math.sqrt(x) * math.sqrt(x), x / x, 1 / (1 / x) - x

    got = compiled_gpu.kernel(round_trips)(np.float32([-1, 0, np.inf]))
    nan, inf = np.nan, np.inf
    assert_array_equal(got, [[nan, nan, 1, 0], [0, 0, nan, 0], [inf, inf, nan, nan]])


def test_division_by_a_literal_is_still_a_division(compiled_gpu):
    def by_literals(a):
        x = a[thread.x]
        return x / 3, x / 49, x // 0.1, x % 0.1

    xs = np.arange(-2000, 2000, dtype=np.float32)
    tenth = np.float32(0.1)
    expected = np.stack([xs / 3, xs / 49, xs // tenth, xs % tenth], -1)
    assert_array_equal(compiled_gpu.kernel(by_literals)(xs), expected)


def test_random_is_flat(compiled_gpu):
    xs = compiled_gpu.kernel(lambda: random(), shape=100_000, seed=1)()
    shares = np.bincount((xs.astype(np.float64) * 10).astype(int)) / xs.size
    assert shares == pytest.approx([0.1] * 10, abs=0.005)
