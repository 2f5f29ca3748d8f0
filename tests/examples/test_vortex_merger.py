"""The spectral solver, against an exact solution of the Navier-Stokes equations and against NumPy."""

import numpy as np
import pytest

from gpukern import xp


def test_the_taylor_green_vortex_decays_at_its_exact_rate(example):
    flow, x = example("vortex_merger")["Flow"](16, viscosity=0.1), np.arange(16, dtype="f4") * (np.pi / 8)
    start = 2 * np.cos(x) * np.cos(x[:, None])
    end = flow.advance(xp.asarray(start), time=0.2, steps=2)
    np.testing.assert_allclose(np.asarray(end), start * np.exp(-0.04), atol=2e-6)
    assert flow.energy(end) == pytest.approx(0.25 * np.exp(-0.08), rel=1e-5)


@pytest.mark.slow
def test_the_same_source_gives_the_same_on_numpy(example, monkeypatch):
    names = example("vortex_merger")

    def run():
        return np.asarray(names["Flow"](64, 5e-4).advance(names["two_vortices"](64), time=2, steps=12))

    result = run()
    monkeypatch.setitem(names["two_vortices"].__globals__, "np", np)
    np.testing.assert_allclose(result, run(), atol=5e-6)
