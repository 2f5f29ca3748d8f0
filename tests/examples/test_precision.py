"""The examples of docs/types.md, at a small size."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytestmark = [pytest.mark.lengthy, pytest.mark.usefixtures("doubles")]


def test_orbits_close_after_each_year_and_keep_their_energy(example, compiled_gpu):
    names, years = example("orbits"), 2 if compiled_gpu.info.stage == "numpy" else 300
    start = names["at_perihelion"](np.linspace(0, 0.5, 4))
    end = names["follow"](start, years)
    assert_allclose(names["energy"](end), -0.5, rtol=1e-10)
    assert_allclose(end, start, rtol=0, atol=1e-8 * years)  # Kepler's third law
    assert abs(names["energy"](names["follow"](start, 1, np.float32)) + 0.5).max() > 1e-7


def test_the_soliton_converges_on_the_published_formula_at_second_order(example):
    names = example("soliton")
    t, dt = np.linspace(-16, 16, 512, endpoint=False, retstep=True)
    start, z = 2 / np.cosh(t), math.pi / 4
    coarse, fine = (names["propagate"](start, dt, z, steps) for steps in (100, 200))
    errors = [abs(end - names["exact"](t, z)).max() for end in (coarse, fine)]
    assert errors[1] < 5e-3 and errors[0] / errors[1] == pytest.approx(4, rel=0.05)
    assert np.sum(abs(fine) ** 2) == pytest.approx(np.sum(start**2), rel=1e-12)
