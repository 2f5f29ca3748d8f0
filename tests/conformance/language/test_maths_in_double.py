"""Every function of doubles, called from a kernel with its operands as data, against mpmath."""

import math

import mpmath
import numpy as np
import pytest
from mpmath import mp
from numpy.testing import assert_allclose

from gpukern import thread
from tests.double_cases import (
    DOUBLE_CASES,
    WHOLE_DOUBLES,
    Draws,
    apply_double,
    has_own_maths,
    spelling_of,
    trial,
)
from tests.maths_cases import joined

pytestmark = [pytest.mark.lengthy, pytest.mark.usefixtures("doubles")]


def python_takes(name, row):
    """Dev mode runs the kernel as Python, which raises where compiled code gives NaN or an infinity."""
    if name == "pow":
        return row[1] != 0.5  # NumPy takes that for a square root when it is a scalar
    names = {"math": math, "np": np, **dict(zip("xy", row, strict=False))}
    try:
        with np.errstate(all="ignore"):
            eval(spelling_of(name), names)
    except (ArithmeticError, ValueError):
        return False
    return True


def rows_of(operands):
    return zip(*[x.tolist() for x in operands], strict=True)


@pytest.mark.parametrize("name", DOUBLE_CASES)
def test_function_keeps_its_promise(gpu, name):
    sample = trial(DOUBLE_CASES[name], 40)
    if gpu.mode == "dev":
        sample = sample.only(np.array([python_takes(name, row) for row in rows_of(sample.operands)]))
    wholes = [whole[1:] for whole in WHOLE_DOUBLES if whole[0] == name]
    got = apply_double(gpu, name, joined(sample.operands, *[operands for operands, _ in wholes]))
    got, whole = np.split(got, [len(sample.nearest)])
    if has_own_maths(gpu):
        sample.check(got, flushes=gpu.mode == "gpu")
        assert whole.tolist() == [x for _, result in wholes for x in result]
    else:  # the answer of the platform's own library is right by definition, though it may be further off
        with np.errstate(all="ignore"):
            sample.check(np.where(got == sample.case.rough(*sample.operands), sample.nearest, got))


def test_functions_share_a_kernel_with_branches_loops_and_constants(gpu):
    def mixed(a, step):
        x, total = a[thread.x], 0.0
        for k in range(int(x) % 3 + 1):
            if x > 1000:
                total += math.sin(x) * math.cos(x) + x % 0.7
            else:
                total += math.exp(-k * step) * math.gamma(x % 5 + 1) + x**step
        return total + math.cos(x) + 3

    xs = np.abs(np.concatenate([Draws(40, 0).sizes(1e-3, 1e18), Draws(21, 1).between(0, 9)]))
    expected = []
    with mpmath.workprec(200):
        for x in map(mp.mpf, xs.tolist()):
            terms = [
                mp.sin(x) * mp.cos(x) + x % 0.7
                if x > 1000
                else mp.exp(-k * 0.25) * mp.gamma(float(x) % 5 + 1) + x**0.25
                for k in range(int(x) % 3 + 1)
            ]
            expected.append(float(sum(terms) + mp.cos(x) + 3))
    assert_allclose(gpu.kernel(mixed, precision="double")(xs, 0.25), expected, rtol=3e-15)


@pytest.mark.parametrize("exponents", [(2, 3, 5, 8), (-1, -3, -8, 13), (0.5, -0.5, -1.5, 2.5)], ids=str)
def test_powers_with_a_literal_exponent(gpu, exponents):
    source = f"lambda a: ({', '.join(f'a[thread.x] ** {n}' for n in exponents)})"
    xs = Draws(200, 0).sizes(1e-20, 1e20, signs=False)
    got = gpu.kernel(source, precision="double")(xs)
    for column, n in zip(got.T, exponents, strict=True):
        case = DOUBLE_CASES["pow"].sampled(lambda _: [xs, np.full(len(xs), n)])
        trial(case).check(column, ulps=max(4, abs(n)) if abs(n) <= 8 else 4)


def test_operands_that_neighbours_share(gpu):
    def shared(a, turns):
        x, sines = a[thread.x], 0.0
        for k in range(turns):
            sines += math.sin(k * 1e15) + k * 1e18 % 0.7
        return 1e22 % x, 10.0**x, math.atan2(1.0, x), sines

    xs = Draws(21, 0).between(0.1, 30).tolist()
    sines = float(sum(mp.sin(k * 1e15) + k * 1e18 % 0.7 for k in range(5)))
    expected = [[1e22 % x, 10.0**x, math.atan2(1.0, x), sines] for x in xs]
    assert_allclose(gpu.kernel(shared, precision="double")(np.array(xs), 5), expected, rtol=1e-15)
