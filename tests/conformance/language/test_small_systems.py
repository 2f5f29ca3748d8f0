"""Linear algebra, sorting and searching inside a kernel, against NumPy."""

import numpy as np
import pytest

from gpukern import KernelValueError, thread

RNG = np.random.default_rng(0)


def test_solve_inv_and_det_pivot(gpu):
    def linear(matrices, sides):
        a = matrices[thread.x]
        numbers = np.linalg.det(a), np.linalg.det(a[:3, :3]), np.trace(a), np.linalg.norm(a)
        return {"x": np.linalg.solve(a, sides[thread.x]), "inverse": np.linalg.inv(a), "numbers": numbers}

    a = (RNG.random((6, 4, 4)) + 2 * np.eye(4)[::-1]).astype(np.float32)
    a[:, 0, 0], a[::2] = 0, a[::2, [0, 2, 1, 3]]
    b, kernel = RNG.random((6, 4), np.float32), gpu.kernel(linear)
    got = kernel(a, b)
    np.testing.assert_allclose(got["x"], np.linalg.solve(a, b[..., None])[..., 0], atol=1e-5)
    np.testing.assert_allclose(got["inverse"], np.linalg.inv(a), atol=1e-5)
    numbers = np.linalg.det(a), np.linalg.det(a[:, :3, :3]), a.trace(0, 1, 2), np.linalg.norm(a, axis=(1, 2))
    np.testing.assert_allclose(got["numbers"].T, numbers, rtol=1e-5, atol=1e-5)
    a[3, :, 2] = 0
    with pytest.raises(KernelValueError, match="[Ss]ingular"):
        kernel(a, b)


def test_median_and_sort_of_windows(gpu):
    def ranks(a):
        y, x = thread.index
        window = a[y - 1 : y + 2, x - 1 : x + 2]
        return np.median(window), np.sort(window, axis=None)[-2], np.median(a[y - 4 : y + 4, x - 4 : x + 4])

    a = RNG.integers(0, 50, (12, 9)).astype(np.float32)
    a[0, 0], a[11, 8] = np.nan, np.inf
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(a, 4, "reflect"), (9, 9))
    small = windows[..., 3:6, 3:6].reshape(12, 9, 9)
    expected = np.median(small, -1), np.sort(small)[..., -2], np.median(windows[..., :8, :8], (2, 3))
    np.testing.assert_array_equal(gpu.kernel(ranks, bounds="reflect")(a), np.stack(expected, -1))


def test_a_long_row_is_sorted_and_a_clipped_window_has_a_median(gpu):
    def long(a):
        row = a[thread.x]
        return np.sort(row)[3 * thread.x], np.median(row[max(thread.x - 2, 0) : thread.x + 3])

    a = RNG.integers(-99, 99, (12, 37), np.int32)
    expected = [(np.sort(row)[3 * k], np.median(row[max(k - 2, 0) : k + 3])) for k, row in enumerate(a)]
    assert np.array_equal(gpu.kernel(long)(a), expected)


def test_searches(gpu):
    def search(keys, xp, fp):
        x = keys[thread.x]
        sides = np.searchsorted(xp, x), np.searchsorted(xp, x, side="right")
        return *sides, np.interp(x, xp, fp), np.interp(x, [0, 10, 20], (1.0, 3.0, 2.0), left=-1, right=9)

    kernel = gpu.kernel(search)
    keys = np.float32([*np.arange(-2, 23, 0.5), np.inf, np.nan])
    for length in (5, 1000):
        xp, fp = np.sort(RNG.integers(0, 21, length)).astype(np.float32), RNG.random(length, np.float32)
        sides = np.searchsorted(xp, keys), np.searchsorted(xp, keys, "right")
        expected = *sides, np.interp(keys, xp, fp), np.interp(keys, [0, 10, 20], [1, 3, 2], -1, 9)
        np.testing.assert_allclose(kernel(keys, xp, fp).T, expected, atol=1e-6)
