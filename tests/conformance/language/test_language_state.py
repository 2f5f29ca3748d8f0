"""What changes between calls, long loops, and random numbers."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern import KernelAssertionError, KernelValueError, LoopLimitError, constants, random, thread

GAIN = 2
ROW = np.int32([1, 2, 3, 4, 5])


def shaped(x):
    return x + 1


def test_a_changed_global_is_seen(gpu, monkeypatch):
    kernel = gpu.kernel(lambda a: a[thread.x] * GAIN)
    for gain in (2, 3, 4, 0.5, True):
        monkeypatch.setitem(globals(), "GAIN", gain)
        assert_array_equal(kernel(ROW), ROW * gain)


def test_a_number_that_keeps_changing_does_not_keep_compiling(compiled_gpu):
    params = SimpleNamespace(dt=0.0, taps=(1.0, 2.0))
    kernel = compiled_gpu.kernel(lambda a: a[thread.x] * params.dt + params.taps[1])
    for k in range(20):
        params.dt, params.taps = k / 4, (0.0, float(k))
        assert_array_equal(kernel(ROW), ROW * k / 4 + k)
    assert kernel.stats.compiles == 1


def test_changed_closure_cells_are_seen(gpu):
    offset, table, taps = 1, [10, 20, 30, 40, 50], (1, 2)
    kernel = gpu.kernel(lambda a: a[thread.x] + offset + table[thread.x] + sum(taps))
    assert kernel(ROW).tolist() == [15, 26, 37, 48, 59]
    offset, table[0], taps = 2, 0, (1, 2, 3)
    assert kernel(ROW).tolist() == [9, 30, 41, 52, 63]


def test_a_changed_helper_and_its_changed_default_are_seen(gpu, monkeypatch):
    def scaled(x, by=10):
        return x * by

    kernel = gpu.kernel(lambda a: shaped(a[thread.x]))
    assert_array_equal(kernel(ROW), ROW + 1)
    monkeypatch.setitem(globals(), "shaped", scaled)
    assert_array_equal(kernel(ROW), ROW * 10)
    scaled.__defaults__ = (7,)
    assert_array_equal(kernel(ROW), ROW * 7)
    monkeypatch.setitem(globals(), "shaped", math.isqrt)
    assert kernel(ROW).tolist() == [1, 1, 1, 2, 2]


def test_a_changed_constant_is_seen(gpu):
    kernel = gpu.kernel(lambda: constants.k * thread.x, shape=3, constants={"k": 2})
    assert kernel().tolist() == [0, 2, 4]
    assert kernel.set_constants({"k": 0.5})().tolist() == [0, 0.5, 1]


def test_a_changed_argument_type_or_size_is_seen_and_an_unused_one_is_fine(gpu):
    kernel = gpu.kernel(lambda a, k, unused: a[thread.x] * k + len(a))
    for a, k in [(ROW, 2), (ROW, 0.5), (ROW[:3], 2), (np.float32([0.5] * 9), 2)]:
        assert_array_equal(kernel(a, k, 10**30), a * k + len(a))


def test_a_number_that_sizes_a_list_is_seen(gpu):
    radius, weights = 1, [1, 2, 3, 4, 5]

    def window():
        taps = [k * k for k in range(-radius, radius + 1)]
        return sum(taps) + len([0] * math.ceil(radius * 1.5)) + sum([2 * w for w in weights])

    kernel = gpu.kernel(window, shape=1)
    assert kernel().tolist() == [2 + 2 + 30]
    radius = 2
    assert kernel().tolist() == [10 + 3 + 30]
    weights.append(6)
    assert kernel().tolist() == [10 + 3 + 42]


def long_while(a):
    steps = 0
    while steps < a[thread.x]:
        steps += 1
    return steps


def nested(a):
    steps = 0
    for i in range(a[thread.x]):
        for j in range(a[thread.x]):
            steps += (i ^ j) >= 0
    return steps


@pytest.mark.parametrize(
    ("function", "size", "steps"), [(long_while, 100_000, 100_000), (nested, 300, 90_000)]
)
def test_a_long_loop_is_right_or_says_that_the_driver_cut_it(gl_gpu, function, size, steps):
    try:
        result = gl_gpu.kernel(function)(np.int32([size, 3]))
    except LoopLimitError as error:
        assert "driver" in str(error)
    else:
        assert result.tolist() == [steps, 3 if function is long_while else 9]


def test_a_while_may_take_exactly_its_limit(gpu):
    kernel = gpu.kernel(long_while, loop_max_iterations=2000)
    assert kernel(np.int32([2000, 0])).tolist() == [2000, 0]
    with pytest.raises(LoopLimitError, match="while steps <"):
        kernel(np.int32([2001, 0]))


def test_a_loop_with_no_way_out_is_a_fault(gpu):
    def endless():
        x = 0.0
        while True:
            x += 1
        return x

    with pytest.raises(LoopLimitError):
        gpu.kernel(endless, shape=3, loop_max_iterations=50)()


def test_an_endless_loop_over_a_million_elements_ends(gl_gpu):
    def endless():
        x = thread.x + thread.y * 0.5
        while x >= 0:
            x = x * 0.5 + 1
        return x

    with pytest.raises(LoopLimitError):
        gl_gpu.kernel(endless, shape=(1024, 1024))()


def test_the_variable_of_a_loop_that_did_not_run_is_a_fault(compiled_gpu):
    def last(n):
        for i in range(n):  # noqa: B007
            pass
        return i

    kernel = compiled_gpu.kernel(last, shape=1)
    assert kernel(4).tolist() == [3]
    with pytest.raises(KernelValueError, match="`i` has not been set"):
        kernel(0)


def test_a_failed_assert_gives_its_message(gpu):
    def checked(a):
        """A docstring is skipped."""
        assert a[thread.x] < 5, "too large"
        return 0

    assert not gpu.kernel(checked)(ROW[:4]).any()
    with pytest.raises(KernelAssertionError, match="too large"):
        gpu.kernel(checked)(ROW)


def test_random_numbers_are_flat_and_uncorrelated(compiled_gpu):
    kernel = compiled_gpu.kernel(lambda: (random(), random()), shape=(250, 400), seed=7)
    first, second = kernel(), kernel()
    draws = first[..., 0]
    assert draws.min() >= 0 and draws.max() < 1
    assert np.abs(np.histogram(draws, 10, (0, 1))[0] / draws.size - 0.1).max() < 0.005
    for other in (np.roll(draws, 1, 0), np.roll(draws, 1, 1), first[..., 1], second[..., 0]):
        assert abs(np.corrcoef(draws.ravel(), other.ravel())[0, 1]) < 0.015  # about 5 standard deviations
    assert_array_equal(kernel.set_seed(7)(), first)


def test_draws_are_counted_through_helpers_loops_and_jumps(gpu):
    def draw_below(limit):
        for _ in range(3):
            if (x := random()) < limit:
                return x
        return -1.0

    def then_one_more(grid):
        return draw_below(0.4), random() + grid[thread.y][thread.x]

    straight = gpu.kernel(lambda: [random() for _ in range(4)], shape=(5, 6), seed=3)()
    result = gpu.kernel(then_one_more, seed=3)(np.zeros((5, 6)))
    for draws, pair in zip(straight.reshape(-1, 4), result.reshape(-1, 2), strict=True):
        k = next((k for k in range(3) if draws[k] < 0.4), None)
        assert pair.tolist() == ([-1, draws[3]] if k is None else [draws[k], draws[k + 1]])
