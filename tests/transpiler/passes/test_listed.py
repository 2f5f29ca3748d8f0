"""A long result may be read from its list at the end only if that would find the same."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import thread


def counted(a):
    counts = np.zeros(70)
    for value in a[thread.x]:
        counts[value] += 1
    return counts


def written_afterwards(a):
    counts = counted(a)
    before = counts * 2
    counts[a[thread.x, 0]] = -1
    return before


@pytest.mark.parametrize(
    ("function", "of_counts"),
    [
        (written_afterwards, lambda c: 2 * c),
        (lambda a: counted(a)[::-1] * 2, lambda c: 2 * c[:, ::-1]),
        (lambda a: counted(a)[1:] + thread.x, lambda c: c[:, 1:] + np.arange(5)[:, None]),
        (lambda a: counted(a) * np.arange(70), lambda c: c * np.arange(70)),
        (lambda a: counted(a) - counted(a)[0], lambda c: c - c[:, :1]),
    ],
)
def test_values(function, of_counts):
    a = np.random.default_rng(0).integers(0, 70, (5, 200))
    with gpukern.GPU("cpu", stage="numpy") as gpu:
        result = gpu.kernel(function, shape=5)(a)
    assert_array_equal(result, of_counts(np.array([np.bincount(row, minlength=70) for row in a])))
