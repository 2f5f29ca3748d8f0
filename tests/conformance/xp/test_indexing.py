"""Indexing, assignment and ranges, where the driver matters."""

import os
from fractions import Fraction

import numpy as np
import pytest

import gpukern
from gpukern import xp
from tests.generated_array_programs import check


@pytest.mark.parametrize("disabled", ["interpret", "interpret,fusion"])
def test_random_programs_give_what_numpy_does(new_gpu, monkeypatch, disabled):
    monkeypatch.setenv(
        "GPUKERN_DISABLE", ",".join(filter(None, [os.environ.get("GPUKERN_DISABLE"), disabled]))
    )
    check(new_gpu(), 300 + len(disabled), length=10)


@pytest.mark.parametrize(
    ("dtype", "ufunc"), [("complex64", None), ("uint8", np.add), ("float32", np.maximum)]
)
def test_many_writes_through_a_view(gpu, dtype, ufunc):
    rng = np.random.default_rng(1)
    expected = rng.integers(0, 99, (7, 300)).astype(dtype)
    places, values = rng.integers(-150, 150, 20_000, np.int32), rng.integers(0, 200, 20_000).astype(dtype)
    a, i, v = (xp.asarray(each, device=gpu) for each in (expected, places, values))
    before, kept = a.copy(), expected.copy()
    for array, index, value in ((expected, places, values), (a, i, v)):
        if ufunc is None:
            array.T[::-2, 3][index] = value
        else:
            ufunc.at(array.T[::-2, 3], index, value)
    np.testing.assert_array_equal(np.asarray(a), expected, strict=True)
    np.testing.assert_array_equal(np.asarray(before), kept)


@pytest.mark.parametrize("count", [3, 20_000])
def test_an_index_out_of_range_names_its_line(new_gpu, count):
    gpu = new_gpu()
    a, i = xp.arange(5.0, device=gpu), xp.full(count, 5, device=gpu)
    taken = a[i] + 1
    assert a.tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(IndexError, match=r"out of bounds(?s:.*)taken = a\[i\] \+ 1"):
        taken.tolist()
    with pytest.raises(IndexError, match=r"a\[-2 \* i\] = 1"):
        a[-2 * i] = 1
        a.tolist()


def test_work_under_a_mask_is_one_launch(compiled_gpu):
    host = np.arange(4000, dtype=np.float32).reshape(40, 100) - 2000
    a, b = xp.asarray(host, device=compiled_gpu), xp.asarray(host * 2, device=compiled_gpu)
    with gpukern.profile() as profile:
        a[a < 0] = -a[a < 0]
        mask = b > 100
        a[mask] += xp.abs(b[mask]) * 2
        a[mask] *= 2
        a[~mask] = 3
        del mask
        result = np.asarray(a)
    np.testing.assert_array_equal(result, np.where(host > 50, host * 10, 3))
    if compiled_gpu._engine.backend.optimisations.fusion:
        assert sum(row.calls for row in profile.kernels.values()) <= 1


def test_ranges_are_right_to_their_last_digits(gpu):
    start, stop, count = -1.7, 3.4, 30_001
    line, steps = xp.linspace(start, stop, count, device=gpu), xp.arange(-500, 500, 0.1, device=gpu)
    exact = [
        float(Fraction(start) + (Fraction(stop) - Fraction(start)) * k / (count - 1))
        for k in range(0, count, 5)
    ]
    line, steps = np.asarray(line), np.asarray(steps)
    assert (line.dtype, line[0], line[-1]) == (np.float32, np.float32(start), np.float32(stop))
    np.testing.assert_allclose(line[::5], exact, rtol=2e-7, atol=1e-15)
    np.testing.assert_allclose(steps, np.arange(-5000, 5000) / 10, rtol=2e-7, atol=1e-13)
