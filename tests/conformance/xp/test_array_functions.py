"""A few element-wise functions, reductions and random draws of `xp`, on every driver."""

import numpy as np
import pytest

import gpukern
from gpukern import xp
from tests.reduction_cases import check_reductions, sample
from tests.ufunc_cases import check_ufuncs


@pytest.mark.parametrize(
    ("dtype", "names"),
    [
        ("f4", ["floor_divide", "power", "logaddexp", "nextafter", "sign", "maximum", "frexp"]),
        ("f2", ["multiply", "sqrt", "nextafter"]),
        ("i1", ["multiply", "floor_divide", "fmod", "left_shift", "right_shift", "absolute"]),
        ("c8", ["divide", "less", "sign"]),
    ],
)
def test_ufuncs(gpu, dtype, names):
    check_ufuncs(gpu, names, np.dtype(dtype), copies=5)


def test_integers_round_to_the_nearest_float16(gpu):
    values = np.arange(-(2**15), 2**15, 31).astype("i2")
    got = xp.asarray(values, device=gpu).astype("f2")
    np.testing.assert_array_equal(np.asarray(got), values.astype("f2"), strict=True)


def test_signed_and_unsigned_compare_exactly(gpu):
    check_ufuncs(gpu, ["less", "equal"], np.dtype("i8"), np.dtype("u8"), copies=5)


@pytest.mark.parametrize(
    ("dtype", "axis", "names"), [("f4", 1, ["nanmean", "argmin", "max"]), ("?", 0, ["sum", "argmax"])]
)
def test_reductions(gpu, dtype, axis, names):
    check_reductions(gpu, names, sample((40, 50), np.dtype(dtype)), axis)


def test_a_long_sum_of_float32_is_accurate(gpu):
    tenths = xp.broadcast_to(xp.asarray(0.1, device=gpu), (3 * 10**6,))
    assert float(xp.sum(tenths)) == pytest.approx(3e5, 2e-6)


def test_a_seed_gives_the_same_draws_in_every_mode(gpu):
    def draw(device):
        rng = xp.random.default_rng(3, device=device)
        size = 30, 50
        draws = rng.random(size), rng.uniform(-3, 0.7, size), rng.integers(-5, 10**9, size)
        draws += rng.binomial(2, 0.3, size), rng.normal(size=size)
        return [np.asarray(each) for each in draws]

    with gpukern.GPU("cpu", stage="numpy") as host:
        (*exact, normal), (*wanted, wanted_normal) = draw(gpu), draw(host)
    np.testing.assert_array_equal(exact, wanted)
    np.testing.assert_allclose(normal, wanted_normal, atol=2e-5)
