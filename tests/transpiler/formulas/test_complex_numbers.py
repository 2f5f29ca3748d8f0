"""The formulas for complex numbers, with NumPy standing in for each kind of target."""

import cmath
import math

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpukern_transpiler.formulas.complex_numbers import FUNCTIONS
from tests.complex_cases import BINARY, BOUNDS, COMPLEX_CASES, check_specials, complex_trial, paired, specials
from tests.double_cases import Draws
from tests.formula_machines import FLUSHING, FUSED, PLAIN
from tests.maths_cases import every_pair

widths = pytest.mark.parametrize("dtype", BOUNDS)


def apply(name, *operands, machine=PLAIN):
    results = machine.run(FUNCTIONS[name], [part.copy() for z in operands for part in (z.real, z.imag)])
    return paired(*results, operands[0].dtype) if len(results) == 2 else results[0]


def test_every_function_has_a_case():
    assert set(FUNCTIONS) == set(COMPLEX_CASES)


@widths
@pytest.mark.parametrize("name", COMPLEX_CASES)
def test_function_keeps_its_promise(name, dtype):
    sample = complex_trial(name, dtype)
    for machine in (PLAIN, FUSED, FLUSHING):
        sample.check(apply(name, *sample.operands, machine=machine), machine.flushes)


@widths
@pytest.mark.parametrize("name", [name for name in COMPLEX_CASES if name not in (*BINARY, "rect")])
def test_cuts_zeros_and_infinities_are_cmaths(name, dtype):
    check_specials(name, apply(name, specials(dtype)))


@widths
def test_poles_and_overflows_are_infinite_where_cmath_raises(dtype):
    inf = math.inf
    for name, z, want in [
        ("log", 0j, complex(-inf, 0)),
        ("log10", 0j, complex(-inf, 0)),
        ("atanh", -1 + 0j, complex(-inf, 0)),
        ("atan", 1j, complex(0, inf)),
        ("exp", 1000 + 0j, complex(inf, 0)),
        ("exp", 1e30 - 2j, complex(-inf, -inf)),
        ("cosh", -1e30 + 0j, complex(inf, 0)),
        ("sin", 1e30j, complex(0, inf)),
    ]:
        assert apply(name, np.array([z], dtype)) == want, name


@widths
def test_rect_is_cmaths_for_every_radius(dtype):
    z = specials(dtype)
    z = z[np.isfinite(z.imag)]
    assert_allclose(
        apply("rect", z).view(z.real.dtype),
        np.array([cmath.rect(x.real, x.imag) for x in z.tolist()]).view(float),
        rtol=1e-6,
    )


@widths
def test_division_is_numpys_at_zeros_and_infinities(dtype):
    z, w = every_pair(specials(dtype), specials(dtype))
    with np.errstate(all="ignore"):
        want = np.divide(z, w)
    assert_allclose(apply("div", z, w).view(z.real.dtype), want.view(z.real.dtype), rtol=1e-6, atol=1e-37)


def test_products_squares_and_division_by_a_real_have_pythons_bits():
    rng = np.random.default_rng(0)
    z, w = rng.normal(size=(2, 300)) + 1j * rng.normal(size=(2, 300))
    a, b, c, d = z.real, z.imag, w.real, w.imag
    assert_array_equal(apply("mul", z, w), paired(a * c - b * d, a * d + b * c, complex))
    assert_array_equal(apply("div", z, c + 0j), paired(a / c, b / c, complex))
    assert_array_equal(apply("pow", z, np.full(300, 2 + 0j)), apply("mul", z, z))


@widths
def test_whole_powers_of_whole_numbers_are_exact(dtype):
    z, n = every_pair(np.array([1j, -1j, 1 + 1j, -2, 0.5j], dtype), np.arange(-100, 101).astype(dtype))
    assert_array_equal(apply("pow", z, n), [x ** int(k.real) for x, k in zip(z.tolist(), n, strict=True)])
    assert_array_equal(apply("pow", np.array([3 + 2j], dtype), dtype(5)), [-597 + 122j])


@widths
def test_powers_of_zero_are_numpys(dtype):
    got = apply("pow", np.zeros(6, dtype), np.array([0, 2, 0.5, 1 + 1j, -1, 1j], dtype))
    assert got[:4].tolist() == [1, 0, 0, 0] and np.isnan(got[4:]).all()


@widths
def test_a_logarithm_near_the_unit_circle_has_an_accurate_real_part(dtype):
    z = np.exp(1j * Draws(300, 0).between(-3, 3)).astype(dtype)
    with mpmath.workprec(300):
        want = [float(mpmath.log(abs(mpmath.mpc(x)))) for x in z.tolist()]
    assert_allclose(apply("log", z).real, want, rtol=4 * np.finfo(dtype).eps)
