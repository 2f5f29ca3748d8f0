"""Reductions and statistics, against NumPy."""

import math

import numpy as np
import pytest

import gpukern
from gpukern import xp
from tests.reduction_cases import NAMES, check_reductions, sample
from tests.ufunc_cases import DTYPES


@pytest.fixture(scope="module")
def host():
    with gpukern.GPU("cpu") as gpu:
        yield gpu


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_reduction(host, dtype):
    for axis, keepdims in ((None, False), (-1, True), ((2, 0), False)):
        check_reductions(host, NAMES, sample((3, 4, 5), dtype), axis, keepdims)
    check_reductions(host, NAMES, sample((), dtype), None)
    check_reductions(host, NAMES, sample((3,), dtype), ())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dtype", "shape", "axis"),
    [
        ("?", (9, 130), 1),
        ("i1", (130, 9), 0),
        ("u8", (9, 130), None),
        ("f2", (130, 9), 1),
        ("f4", (5, 3, 70), (0, 2)),
        ("f8", (1100,), 0),
        ("c8", (40, 30), 1),
    ],
)
def test_every_reduction_as_machine_code(host, dtype, shape, axis):
    check_reductions(host, NAMES, sample(shape, np.dtype(dtype)), axis)


@pytest.mark.parametrize(("shape", "axis"), [((0,), None), ((0, 3), 0), ((0, 3), 1)])
def test_empty_arrays(host, shape, axis):
    check_reductions(host, NAMES, np.zeros(shape, "f4"), axis)


def test_keywords(host):
    values = sample((4, 6), np.dtype("f8"))
    mask, weights = np.arange(6) % 3 > 0, np.arange(1.0, 5)
    cases = [
        lambda m, a: m.sum(a, 1, initial=3, where=mask),
        lambda m, a: m.prod(a[2:], dtype="f4", initial=2),
        lambda m, a: m.sum((a > 0) * 100, dtype="i1"),
        lambda m, a: m.max(a, 0, initial=-9, where=mask),
        lambda m, a: m.min(a[:0], initial=np.float64(4)),
        lambda m, a: m.all(a > 0, 1, where=mask),
        lambda m, a: m.mean(a, 1, where=mask),
        lambda m, a: m.mean(a > 0, dtype="f4"),
        lambda m, a: m.var(a, 1, ddof=1, where=mask),
        lambda m, a: m.nanstd(a, 0, ddof=1),
        lambda m, a: m.sum(a, 0, out=a[0] * 0),
        lambda m, a: m.average(a, 0, weights, keepdims=True),
        lambda m, a: m.average(a, 0, weights, returned=True)[1],
        lambda m, a: m.average(a[2:], weights=a[2:] ** 2),
    ]
    for case in cases:
        got, want = np.asarray(case(xp, xp.asarray(values, device=host))), case(np, values)
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        np.testing.assert_allclose(got, want, 1e-6)
    array = xp.asarray([1.0, 2, 4], device=host)
    assert float(xp.var(array, correction=1)) == pytest.approx(7 / 3)
    assert math.isnan(xp.std(array, correction=3))


@pytest.mark.parametrize("stage", ["auto", "numpy"])
def test_sums_of_float32_are_accurate(stage):
    with gpukern.GPU("cpu", stage=stage) as gpu:
        tenths = xp.broadcast_to(xp.asarray([0.1, 0.1], device=gpu), (2 * 10**6, 2))
        np.testing.assert_allclose(xp.sum(tenths, axis=0), 2e5, 2e-6)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (np.exceptions.AxisError, "axis 2 is out of bounds", lambda a: xp.sum(a, 2)),
        (ValueError, "repeated", lambda a: xp.sum(a, (0, -2))),
        (TypeError, "integer", lambda a: xp.argmin(a, (0, 1))),
        (ValueError, "needs `initial`", lambda a: xp.max(a, where=a > 0)),
        (ValueError, "does not broadcast", lambda a: xp.sum(a[0], where=a > 0)),
        (ValueError, "`out` has shape", lambda a: xp.sum(a, out=a)),
        (ValueError, "only one", lambda a: xp.var(a, ddof=1, correction=1)),
        (ValueError, "all the elements of a slice are NaN", lambda a: xp.nanargmax(a * math.nan, 0)),
        (ZeroDivisionError, "add up to zero", lambda a: xp.average(a, 0, [1, -1])),
        (ValueError, "do not match", lambda a: xp.average(a, 1, [1, -1])),
    ],
)
def test_refusals(host, error, message, call):
    with pytest.raises(error, match=message):
        np.asarray(call(xp.asarray(np.ones((2, 3), "f4"), device=host)))
