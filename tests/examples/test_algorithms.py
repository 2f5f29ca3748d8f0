"""The gallery's array programs, at a small size."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def test_jacobi_matches_a_direct_solve(example):
    n = 11
    source = np.random.default_rng(0).normal(size=(n, n))
    line = 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
    matrix = (np.kron(line, np.eye(n)) + np.kron(np.eye(n), line)) * (n + 1) ** 2
    solve = example("jacobi")["solve"]
    u, steps = solve(source, tolerance=1e-5, test_every=10)
    # The inverse of the operator has a norm of at most 1/8.
    assert_allclose(u.ravel(), np.linalg.solve(matrix, source.ravel()), atol=1e-5 * abs(source).max() / 8)
    with pytest.raises(RuntimeError, match="residual"):
        solve(source, tolerance=1e-5, test_every=10, most_steps=steps - 10)


def test_kmeans_matches_lloyds_algorithm_in_numpy(example):
    rng = np.random.default_rng(0)
    points = np.array([[0, 0], [5, 1], [2, 6]])[rng.integers(3, size=2000)] + rng.normal(size=(2000, 2))
    start = np.array([[1.0, 2.0], [2.0, 2.0], [1.0, 3.0]])
    expected = start
    for _ in range(50):
        nearest = ((points[:, None] - expected) ** 2).sum(2).argmin(1)
        expected = np.array([points[nearest == k].mean(0) for k in range(3)])
    centres, labels = example("kmeans")["kmeans"](points, start)
    assert_array_equal(labels, nearest)
    assert_allclose(centres, expected, atol=1e-6)


def test_monte_carlo_matches_the_closed_form(example):
    names, option = example("option_pricing"), (100.0, 100.0, 0.05, 0.2, 1.0)
    exact = names["black_scholes"](*option)
    assert exact == pytest.approx(10.4506, abs=1e-4)
    price, error = names["monte_carlo"](*option, paths=100_000, steps=3)
    assert 0.04 < error < 0.05
    assert abs(price - exact) < 4 * error
