"""The records of the built-ins, and their NumPy forms."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern_transpiler.formulas import is_expanded
from gpukern_transpiler.intrinsics import INTRINSICS
from gpukern_transpiler.intrinsics.maths import MATHS
from gpukern_transpiler.types import BOOL, F32, F64, U32
from tests.double_cases import DOUBLE_CASES
from tests.maths_cases import CASES, WHOLE_RESULTS


@pytest.fixture(autouse=True)
def quiet_floats():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("case", CASES, ids=str)
def test_numpy_form_keeps_its_promise(case):
    operands = case.operands()
    case.check(operands, INTRINSICS[case.name, case.parameters].numpy(*operands))


def test_whole_results_are_exact():
    for name, operands, result in WHOLE_RESULTS:
        got = INTRINSICS[name, (F32,) * len(operands)].numpy(*map(np.float32, operands))
        assert_array_equal(got, np.float32(result), err_msg=name)


def test_numpy_forms_treat_scalars_as_they_treat_broadcast_arrays():
    samples = {F32: [-2.5, 0.0, 3.0, np.nan], F64: [-2.5, 0.0, 3.0, np.nan], BOOL: [0, 1, 1, 0]}
    for key, intrinsic in INTRINSICS.items():
        rows = [np.array(samples.get(t, [-(2**31), -1, 3, 2**31 - 1])).astype(t.dtype) for t in key[1]]
        if intrinsic.name.startswith("to_") and key[1][0].is_float:
            rows = [np.array([0.0, 0.5, 3.0, 1e9], key[1][0].dtype)]  # what does not fit may give any value
        grid = np.meshgrid(*rows, indexing="ij", sparse=True)
        together = intrinsic.numpy(*grid)
        assert together.dtype == intrinsic.result.dtype, key
        for place in np.ndindex(together.shape):
            alone = intrinsic.numpy(*[row[i] for row, i in zip(rows, place, strict=True)])
            assert alone.dtype == intrinsic.result.dtype, key
            assert alone == pytest.approx(
                together[place], rel={F32: 1e-6, F64: 1e-15}.get(intrinsic.result, 0), nan_ok=True
            ), key


def test_every_function_has_a_case():
    """At 64 bits, the exact ones are tested against Python's own numbers, and against their definitions."""
    cases = {(case.name, case.parameters) for case in (*CASES, *DOUBLE_CASES.values())}
    assert {(m.name, m.parameters) for m in MATHS if m.parameters[0].bits == 32 or is_expanded(m)} <= cases


def test_functions_are_reached_through_math_and_numpy():
    reached = {function: intrinsic.name for intrinsic in MATHS for function in intrinsic.python}
    assert reached[math.atan2] == reached[np.arctan2] == "atan2"
    assert reached[math.remainder] == "remainder"
    assert np.remainder not in reached and math.floor not in reached


def test_accuracy_page_lists_each_function_as_it_is_tested():
    page = (Path(__file__).parents[3] / "docs" / "accuracy.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.+?) \| (\w+) \|", page.partition("## Double precision")[0], re.MULTILINE)
    stated = {name: accuracy for names, accuracy in rows for name in re.findall(r"`(\w+)`", names)}
    public = {intrinsic.name for intrinsic in MATHS if intrinsic.python}
    assert stated == {case.name: case.accuracy for case in CASES if case.name in public}


def test_accuracy_page_lists_each_function_of_doubles_as_it_is_tested():
    page = (Path(__file__).parents[3] / "docs" / "accuracy.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.+?) \| (\d) ulp", page, re.MULTILINE)
    stated = {name: int(ulps) for names, ulps in rows for name in re.findall(r"`(\w+)`", names)}
    public = {intrinsic.name for intrinsic in MATHS if intrinsic.python}
    assert stated == {name: case.ulps for name, case in DOUBLE_CASES.items() if name in public and case.ulps}


def draws(key0=1, key1=0, index=0, draw=0):
    numbers = [np.asarray(n).astype(np.uint32)[()] for n in (key0, key1, index, draw)]
    return INTRINSICS["random", (U32,) * 4].numpy(*numbers).astype(np.float64)


COUNT = 1 << 18
COUNTERS = ["key0", "key1", "index", "draw"]


def assert_flat(cells, size):
    """A chi-squared test, at five standard deviations either way."""
    expected = cells.size / size
    statistic = ((np.bincount(cells.astype(int), minlength=size) - expected) ** 2).sum() / expected
    assert abs(statistic - size) < 5 * math.sqrt(2 * size)


@pytest.mark.parametrize("counter", COUNTERS)
def test_random_is_flat_and_unrelated_along_each_counter(counter):
    xs = draws(**{counter: np.arange(COUNT)})
    assert xs.min() >= 0 and xs.max() < 1
    assert_flat(xs * 4096, 4096)
    assert_flat(xs * 2**24 % 4096, 4096)
    for lag in (1, 2, 3, 4, 256, 1024, 65536):
        assert_flat(np.floor(xs[lag:] * 64) * 64 + xs[:-lag] * 64, 4096)


@pytest.mark.parametrize("counter", ["key0", "key1", "draw"])
def test_random_arrays_share_nothing_at_any_shift(counter):
    a, b = (draws(index=np.arange(COUNT), **{counter: n}) for n in (2, 3))
    correlations = np.fft.irfft(np.fft.rfft(a - 0.5) * np.fft.rfft(b - 0.5).conj()) * 12 / COUNT
    assert np.abs(correlations).max() < 6 / math.sqrt(COUNT)
    by_chance = COUNT**2 / 2**24  # far more would mean that one is a permutation of the other
    assert np.intersect1d(a, b).size < 1.1 * by_chance


def test_random_gives_no_two_elements_the_same_stream():
    xs = draws(index=np.arange(1024)[:, None], draw=np.arange(256))
    pairs = xs[:, :-1] + xs[:, 1:] * 2**-24
    assert np.unique(pairs).size == pairs.size
