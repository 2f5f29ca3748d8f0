"""The particle-in-cell example, against the linear theory of a cold plasma."""

import numpy as np
import pytest


def test_a_plasma_at_rest_rings_at_the_plasma_frequency(example):
    names = example("two_stream")
    field = names["advance"](*names["beams"](1024, speed=0, ripple=0.1), 100)[:, names["CELLS"] // 4]
    # Any sampled sinusoid has f[n - 1] + f[n + 1] = 2 cos(frequency * dt) f[n].
    cosine = (field[:-2] + field[2:]) @ field[1:-1] / (2 * field[1:-1] @ field[1:-1])
    assert np.arccos(cosine) / names["DT"] == pytest.approx(1, rel=0.01)


def test_two_streams_grow_at_the_theoretical_rate_and_keep_their_momentum(example):
    names = example("two_stream")
    position, velocity = names["beams"](4096)
    assert names["growth_rate"](names["advance"](position, velocity, 320)) == pytest.approx(8**-0.5, rel=0.03)
    assert abs(velocity.mean()) < 1e-4
