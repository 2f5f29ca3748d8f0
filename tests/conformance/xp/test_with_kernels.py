"""Kernels that take, write and return arrays, where the driver matters."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import thread, vec3, xp

RAMP = np.arange(2100, dtype=np.int32) % 97  # too long to be left to NumPy


def difference(a, by):
    return a[thread.x] - by * a[thread.x - 1]


def count(places, bins):
    bins[places[thread.x]] += 1


def test_a_kernel_fuses_with_the_work_around_it(gpu):
    a = xp.asarray(RAMP, device=gpu)
    result = gpu.kernel(difference)(a[::-1], 3) * 2 + a
    assert type(result) is gpukern.Array
    assert_array_equal(result, (RAMP[::-1] - 3 * np.roll(RAMP[::-1], 1)) * 2 + RAMP, strict=True)


def test_vectors_and_records(gpu):
    spread = gpu.kernel(lambda a: {"v": vec3(a[thread.x], 2, len(a)), "odd": a[thread.x] % 2 == 1})
    join = gpu.kernel(lambda v, odd: v[thread.x].x * v[thread.x].y + v[thread.x].z * odd[thread.x])
    parts = spread(xp.asarray(RAMP, device=gpu) + 1)
    assert_array_equal(join(parts["v"], parts["odd"]), (RAMP + 1) * 2 + 2100 * ((RAMP + 1) % 2))
    assert_array_equal(parts["v"][:, 0], RAMP + 1)


def test_writes_go_through_a_view_and_spare_a_copy(gpu):
    grid, places = xp.zeros((2, 97), dtype=xp.int32, device=gpu), xp.asarray(RAMP, device=gpu)
    kernel, bins = gpu.kernel(count), xp.asarray(np.zeros(97, np.int32), device=gpu)
    kernel(places, grid[1, ::-1])
    kernel(places, bins)
    before = bins.copy()
    kernel(places, bins)
    counts = np.bincount(RAMP)
    assert_array_equal(grid, [0 * counts, counts[::-1]])
    assert_array_equal([before, bins], [counts, 2 * counts])


def test_a_fault_names_the_kernels_line_and_the_calling_line(new_gpu):
    gpu = new_gpu()
    a, divide = xp.asarray(RAMP, device=gpu), gpu.kernel(lambda a: 100 // a[thread.x])
    line = inspect.currentframe().f_lineno
    fused = divide(a * 2)[5:9] + 1
    alone = divide(a)
    bins = xp.zeros(96, dtype=xp.int32, device=gpu)
    gpu.kernel(count)(a, bins)
    sound = a + 1
    for array, text, offset in (fused, "100 //", 1), (alone, "100 //", 2), (bins, "+= 1", 4):
        with pytest.raises((ZeroDivisionError, IndexError)) as raised:
            np.asarray(array)
        assert text in str(raised.value) and f"called at {__file__}:{line + offset}." in str(raised.value)
    assert_array_equal(sound, RAMP + 1)
