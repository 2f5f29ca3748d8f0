"""Small arrays and slices on each back end, against NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from gpukern import thread
from tests.array_cases import GRID, M, agrees, aliases, flow, slicing

PAD = {"clamp": "edge", "zero": "constant", "wrap": "wrap", "reflect": "reflect"}


@pytest.mark.parametrize("case", [slicing, aliases, flow])
def test_numpy_agrees(gpu, case):
    agrees(case, gpu.kernel)


def windows(a, r):
    y, x = thread.index
    return (a[y - 1 : y + 2, x - 1 : x + 2] * M).sum(), a[y - r : y + r + 1, x - r : x + r + 1].max()


@pytest.mark.parametrize("rule", PAD)
def test_a_window_keeps_its_length_and_follows_the_rule(gpu, rule):
    kernel = gpu.kernel(windows, bounds=rule)
    for r in (1, 2):
        near, far = (sliding_window_view(np.pad(GRID, n, PAD[rule]), (2 * n + 1,) * 2) for n in (1, r))
        expected = np.stack([(near * M).sum((2, 3)), far.max((2, 3))], -1)
        np.testing.assert_allclose(kernel(GRID, r), expected, atol=1e-6)


def test_a_nan_wins_as_in_numpy(gpu):
    def extremes(a):
        row = a[thread.x]
        return row.min(), row.max(), row.argmin(), row.argmax()

    a = np.float32([[1, np.nan, 0, np.nan, 3], [2, -1, 5, 5, -1], [np.inf] * 5])
    expected = np.stack([a.min(1), a.max(1), a.argmin(1), a.argmax(1)], -1)
    np.testing.assert_array_equal(gpu.kernel(extremes)(a), expected)


def test_lengths_that_differ_are_a_fault(gpu):
    kernel = gpu.kernel(lambda a, b: ((a[thread.x] - b) ** 2).sum())
    for b in (GRID[0], GRID[0, :1]):
        np.testing.assert_allclose(kernel(GRID, b), ((GRID - b) ** 2).sum(1), rtol=1e-5)
    with pytest.raises(ValueError, match="length|broadcast"):
        kernel(GRID, GRID[0, :5])


def test_a_pixel_is_a_small_array(gpu):
    def graded(picture):
        px = picture[thread.y, thread.x]
        return np.uint8(np.abs(M @ px[:3]) * 10 + px.mean() + np.min(px)) + (px > 0.5).sum()

    picture = np.random.default_rng(1).random((2, 3, 4), np.float32)
    level = np.abs(picture[..., :3] @ M.T) * 10 + (picture.mean(-1) + picture.min(-1))[..., None]
    assert np.array_equal(gpu.kernel(graded)(picture), np.uint8(level) + (picture > 0.5).sum(-1)[..., None])


def test_a_row_of_coordinates_is_one_position(gpu):
    p = np.int32([[0, 6], [5, 1], [-1, 2]])
    assert np.array_equal(gpu.kernel(lambda a, p: a[p[thread.x]])(GRID, p), GRID[p[:, 0], p[:, 1]])
