"""Short rows, read at constants and written whole. Each array lies against a page that cannot be read."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern import thread


def streamed(f):
    y, x = thread.y, thread.x
    return f[y, x, 0] + 2 * f[y, x - 1, 1] + 3 * f[y + 1, x + 1, 8] + 4 * f[y, x, 7] + 5 * f[y, x, 8]


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.complex64])
def test_a_lattice(loaded, dtype):
    f = np.random.default_rng(0).integers(0, 200, (3, 67, 9)).astype(dtype)
    run = loaded(streamed, [f], (3, 67), bounds="wrap", proved=True, rows=True)
    g = f.astype(np.result_type(dtype, np.int32))
    moved = 2 * np.roll(g[..., 1], 1, 1) + 3 * np.roll(g[..., 8], (-1, -1), (0, 1))
    assert run.rows == ((0, (9,)),)
    for at_end in (False, True):
        assert_array_equal(run([f], (3, 67), at_end), g[..., 0] + moved + 4 * g[..., 7] + 5 * g[..., 8])
    if dtype is np.float32:
        assert not run.module.declined


def test_the_axes_of_a_matrix_become_one_row(loaded):
    def trace(m):
        return m[thread.x, 0, 0] + 2 * m[thread.x, 1, 1] + 3 * m[thread.x, 2, 2] + m.shape[1] * m.shape[2]

    m = np.random.default_rng(0).integers(0, 200, (64, 3, 3), np.int32)
    run = loaded(trace, [m], (64,), proved=True, rows=True)
    assert run.rows == ((0, (3, 3)),)
    for at_end in (False, True):
        assert_array_equal(run([m], (64,), at_end), m[:, 0, 0] + 2 * m[:, 1, 1] + 3 * m[:, 2, 2] + 9)


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_wide_results_stay_inside_their_array(loaded, dtype):
    def transposed(a):
        return [a[thread.x, thread.y] + k for k in range(7)]

    def alike(f):
        return [f[thread.y, thread.x + 1, k] - f[thread.y, thread.x, k] for k in range(5)]

    f = np.random.default_rng(0).integers(0, 200, (6, 38, 5)).astype(dtype)
    a = f[..., 0].T.copy()
    for off in ((), ("lanes",)):
        run = loaded(transposed, [a], (6, 37), dtype=dtype, off=off, proved=True)
        assert_array_equal(run([a], (6, 37)), a.T[:, :37, None] + np.arange(7))
    run = loaded(alike, [f], (6, 37), dtype=dtype, proved=True, rows=True)
    assert_array_equal(run([f], (6, 37)), np.diff(f, axis=1))
