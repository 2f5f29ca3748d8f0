"""Corners where a short cut of the array layer could part from NumPy's meaning."""

import warnings

import numpy as np
import pytest

import gpukern
from gpukern import xp

SIDE = 50_000  # a square of it has more elements than an int32 can number


def test_the_diagonal_of_a_vast_broadcast_is_assigned(worker):
    backend = worker._engine.backend
    if not (backend.compiles and backend.optimisations.fusion):
        pytest.skip("without fusion it would be stored")
    p = xp.arange(SIDE)

    def part(key):
        distances = abs(p[:, None] - p)
        xp.fill_diagonal(distances, -1)
        return distances[key, key].copy()

    assert part(np.s_[:: SIDE - 1]).tolist() == [[-1, SIDE - 1], [SIDE - 1, -1]]
    assert part(np.s_[-2:]).tolist() == [[-1, 1], [1, -1]]


def test_a_vast_broadcast_is_not_reshaped_across_its_rows(worker):
    p = xp.arange(SIDE)
    assert (p[:, None] * 2 + p).reshape(SIDE, 50, 1000).shape == (SIDE, 50, 1000)
    with pytest.raises(gpukern.OutOfMemoryError, match="too large for such a view"):
        (p[:, None] * 2 + p).reshape(-1, 1000).max(axis=1)


@pytest.mark.parametrize("key", [np.s_[::42], np.s_[40:-1:40], np.s_[1640:0:-40], np.s_[3:700:84]])
def test_slanting_lines_are_assigned(worker, key):
    def program(np):
        a = np.arange(41 * 41).reshape(41, 41)
        line = a.reshape(-1)[key]
        line[:] = -line[::-1]
        return a

    np.testing.assert_array_equal(np.asarray(program(xp)), program(np))


@pytest.mark.parametrize("axis", [None, 1])
def test_nanmedian_skips_complex_nans(worker, axis):
    nan = complex(1, np.nan)
    values = np.array([[3j, np.nan, 1, 2 + 1j], [nan, 5, 4j, nan], [nan, nan, np.nan, nan]], np.complex64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = np.nanmedian(values, axis)
    np.testing.assert_allclose(np.asarray(xp.nanmedian(xp.asarray(values), axis)), expected)


def test_a_selection_that_is_read_only_stays_as_it_is(worker):
    a = xp.arange(5)
    chosen = a[a > 2]
    chosen.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        chosen += 1
    assert chosen.tolist() == [3, 4]


def test_flat_elements_are_compared(worker):
    flat = xp.arange(4).reshape(2, 2).T.flat
    assert [(flat > 1).tolist(), (flat == 2).tolist()] == [[0, 1, 0, 1], [0, 1, 0, 0]]


def test_a_few_listed_elements_change_only_their_own_array(worker):
    def program(np, pin):
        a = np.arange(2**14 + 2, dtype=np.float32).reshape(2, -1)
        earlier = [a.copy(), pin(a)]
        a[[0, 1, 1], [5, 7, 7]] = [1, 2, 3]
        earlier += [a[:, :9, None] + a[0, :9], a[a == 3], a[1, 7]]
        a[1, [7, 8]] += a[0, [5, 5]]
        a[:, [1, 2]] = a[::-1, 1:3].copy()  # NumPy 1 overlooks the overlap, and ours copies nothing
        np.add.at(a[::-1], (0, [7, 7, -1]), 0.5)
        np.maximum.at(a, (0, [3, 3]), [9, 4])
        return [a, *earlier]

    for found, expected in zip(program(xp, worker.upload), program(np, np.array), strict=True):
        np.testing.assert_array_equal(np.asarray(found), expected)


def test_a_few_listed_elements_are_written_where_they_lie(worker):
    if worker.info.stage != "llvm":
        pytest.skip("elsewhere the places or the array are gone through whole")
    a = xp.asarray(np.zeros(2**18, np.float32))
    for k in range(5):
        a[[k, 9, 70_000]] += 1
    assert (float(a[9]), float(a[4])) == (5, 1) and worker.memory().peak_bytes < 1.1 * a.nbytes
