import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gpukern_transpiler import language as gk

A, B, T = np.array([0.5, -2.25, 3.0]), np.array([1.0, 4.0, 3.5]), np.array([0.75, -3.0, 9.0])
RAMP = np.clip((T - A) / (B - A), 0, 1)


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        (gk.dot, (A, B), A @ B),
        (gk.cross, (A, B), np.cross(A, B)),
        (gk.length, (A,), np.linalg.norm(A)),
        (gk.distance, (A, B), np.linalg.norm(A - B)),
        (gk.normalize, (A,), A / np.linalg.norm(A)),
        (gk.reflect, (A, [0, 1, 0]), A * [1, -1, 1]),
        (gk.mix, (A, B, T), A + (B - A) * T),
        (gk.clamp, (T, A, B), np.clip(T, A, B)),
        (gk.smoothstep, (A, B, T), 3 * RAMP**2 - 2 * RAMP**3),
        (gk.step, (A, T), T >= A),
        (gk.fract, (A,), A - np.floor(A)),
        (gk.sign, (A - 3,), np.sign(A - 3)),
    ],
)
def test_functions_of_vectors(function, arguments, expected):
    assert_allclose(function(*map(gk.vec3, arguments)), expected)


def test_numbers_keep_their_kind():
    results = [
        gk.clamp(7, 0, 5),
        gk.clamp(7.5, 0, 5),
        gk.sign(-4),
        gk.sign(0.5),
        gk.step(1, 1),
        gk.length(-3),
    ]
    assert repr(results) == "[5, 5.0, -1, 1.0, 1.0, 3.0]"


def test_numbers_spread_over_vectors():
    assert gk.mix(0, gk.vec2(2, 4), 0.5) == (1, 2)


def test_edges_give_what_floats_give():
    assert all(map(math.isnan, [*gk.normalize(gk.vec2(0)), gk.sign(math.nan), gk.clamp(math.nan, 0, 1)]))
    assert (gk.smoothstep(1, 1, 0), gk.smoothstep(1, 1, 2)) == (0, 1)
