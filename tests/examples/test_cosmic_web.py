"""The particle-mesh example, against the linear theory of gravitational collapse."""

import math

import numpy as np
import pytest

from gpukern import xp

pytestmark = pytest.mark.slow


def test_a_ripple_grows_as_cosh_and_the_particles_stay_on_the_device(example):
    names, cells = example("cosmic_web"), 48
    start = names["lattice"](cells, cells)
    ripple = 0.1 * xp.sin(start * (math.tau / cells)) * xp.asarray([1.0, 0.0])
    end = names["advance"](start + ripple, cells, 20)
    assert type(end) is xp.Array
    assert float(xp.abs(end - start).max()) / 0.1 == pytest.approx(math.cosh(1), rel=0.01)
    assert np.abs(np.asarray(end - start)[:, 1]).max() < 1e-3
