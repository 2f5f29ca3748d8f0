"""The functions of doubles that NumPy lacks, or has less exactly than the other back ends."""

import math

import mpmath
import numpy as np
import pytest

import gpukern
from gpukern import thread


@pytest.fixture
def double():
    with gpukern.GPU("cpu", stage="numpy") as gpu:
        yield lambda function: gpu.kernel(function, precision="double")


def test_gamma_and_its_logarithm_are_within_4_ulp(double):
    xs = np.concatenate(
        [np.linspace(0.01, 170, 200), 1 + 10.0 ** -np.arange(1, 16), 2 - 10.0 ** -np.arange(1, 15)]
    )
    got = double(lambda a: (math.gamma(a[thread.x]), math.lgamma(a[thread.x])))(xs)
    with mpmath.workprec(200):
        true = np.array([(float(mpmath.gamma(x)), float(mpmath.loggamma(x))) for x in xs.tolist()])
    np.testing.assert_array_max_ulp(got, true, 4)


def test_the_root_of_a_whole_cube_is_exact_on_the_host_too(double):
    roots = np.arange(-300.0, 300.0)
    got = double(lambda a, x: (np.cbrt(a[thread.x]), np.cbrt(x)))(roots * roots * roots, 27.0)
    assert got.tolist() == [[root, 3] for root in roots]
