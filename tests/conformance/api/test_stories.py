"""The loops that gpukern exists for, at full length except in dev mode, which runs Python per element."""

import logging

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern import DeletedTextureError, StaleTextureError, thread
from tests.gl_objects import assert_driver_agrees, gl_objects

WARM_UP = 4


def increment(v):
    return v[thread.x] + 1


def increment_2d(a):
    return a[thread.y][thread.x] + 1


def one():
    return 1.0


def repeat_in_flat_memory(gpu, step, times):
    for _ in range(WARM_UP):
        step()
    before, objects = gpu.memory(), gl_objects(gpu)
    for _ in range(times - WARM_UP):
        step()
    after = gpu.memory()
    assert (after.allocations, after.peak_bytes) == (before.allocations, before.peak_bytes)
    assert gl_objects(gpu) == objects
    assert_driver_agrees(gpu)


@pytest.mark.parametrize(("immutable", "delete"), [(True, True), (True, False), (False, True)])
def test_a_kernel_fed_its_own_result_runs_on_two_storages(new_gpu, immutable, delete):
    gpu = new_gpu()
    size, times = (8, 50) if gpu.mode == "dev" else (4096, 10_000)
    k = gpu.kernel(increment, output=[size], pipeline=True, immutable=immutable)
    r = gpu.upload(np.arange(size, dtype=np.float32))

    def step():
        nonlocal r
        r = k(last := r)
        if delete:
            last.delete()

    repeat_in_flat_memory(gpu, step, times)
    assert_array_equal(r, np.arange(size) + times)
    assert (gpu.memory().allocations, gpu.memory().textures) == (2, 1)


def test_two_mutable_kernels_feed_each_other_with_no_clone(new_gpu, caplog):
    gpu = new_gpu()
    side, times = (3, 25) if gpu.mode == "dev" else (100, 5000)
    ping, pong = (gpu.kernel(increment_2d, output=[side, side], pipeline=True, debug=True) for _ in range(2))
    t = gpu.upload(np.zeros((side, side), np.float32))

    def step():
        nonlocal t
        t = pong(ping(t))

    repeat_in_flat_memory(gpu, step, times)
    assert_array_equal(t, np.full((side, side), 2 * times))
    assert gpu.memory().clones == ping.stats.clones == pong.stats.clones == 0
    assert [message.split(":")[0] for message in caplog.messages] == ["compile"]


def test_ignored_results_of_a_numpy_argument_stay_flat_and_see_changes(new_gpu):
    gpu = new_gpu()
    k, values = gpu.kernel(increment, pipeline=True), np.arange(8, dtype=np.float32)
    repeat_in_flat_memory(gpu, lambda: k(values), 50 if gpu.mode == "dev" else 10_000)
    assert gpu.memory().bytes_in_use == 0
    values[3] = 100
    result = k(values)
    values[3] = 200  # too late for that call, even if its draw is still queued
    assert_array_equal(result, [1, 2, 3, 101, 5, 6, 7, 8])


@pytest.mark.parametrize("immutable", [False, True])
def test_a_kernel_reads_the_neighbours_in_its_own_output(gpu, immutable):
    @gpu.kernel(pipeline=True, immutable=immutable)
    def rotate_by_one(v):
        return v[thread.x - 1]

    t = a = np.arange(7 if gpu.mode == "dev" else 1001, dtype=np.float32)
    for _ in range(101):
        t = rotate_by_one(t)
    assert_array_equal(t, np.roll(a, 101))


def test_both_arguments_may_be_the_kernels_own_output(gpu):
    add = gpu.kernel(lambda a, b: a[thread.x] + b[-1 - thread.x], pipeline=True)
    t = expected = np.float32([1, 0, 0, 2, 7])
    for _ in range(5):
        t, expected = add(t, t), expected + expected[::-1]
    assert_array_equal(t, expected)


def test_no_size_or_mode_of_one_kernel_affects_the_next(new_gpu):
    gpu = new_gpu()
    assert_array_equal(gpu.kernel(one, output=[2, 2])(), np.ones((2, 2)))
    assert_array_equal(gpu.kernel(one, output=[4, 4], pipeline=True)(), np.ones((4, 4)))
    # A new value each time, so that what an earlier draw left in recycled storage cannot pass.
    shapes = [(2, 2), (4, 4), (1, 9), (9, 1), (5,), (2, 3, 5)]
    kernels = [(s, gpu.kernel(lambda v: v, shape=s, pipeline=p)) for s in shapes for p in (False, True)]
    order = [each for first in kernels for second in kernels for each in (first, second)]
    for value, (shape, k) in enumerate(order):
        assert_array_equal(k(float(value)), np.full(shape, value, np.float32), strict=True)


def test_an_immutable_kernels_earlier_result_keeps_its_value(gpu):
    k = gpu.kernel(lambda v: v, output=[3], pipeline=True, immutable=True)
    a, b = k(1), k(2)
    assert (list(a), list(b)) == ([1] * 3, [2] * 3)


def test_a_mutable_kernels_earlier_result_is_stale(gpu):
    @gpu.kernel(output=[3], pipeline=True)
    def fill(v):
        return v

    a, b = fill(1), fill(2)
    for use in (a.to_array, a.clone, a.clear, lambda: gpu.kernel(increment)(a)):
        with pytest.raises(StaleTextureError, match=r"(?s)kernel fill.*immutable=True.*clone\(\)"):
            use()
    a.delete()
    assert list(b) == [2] * 3


def test_deleting_twice_never_frees_what_someone_else_now_holds(new_gpu):
    gpu = new_gpu()
    first = gpu.upload(np.ones(4))
    first.delete()
    second = gpu.upload(np.full(4, 2.0))
    assert gpu.memory().reuses == 1
    first.delete()
    with pytest.raises(DeletedTextureError):
        first.to_array()
    del first
    third = gpu.upload(np.full(4, 3.0))
    assert (list(second), list(third)) == ([2] * 4, [3] * 4)


def run_the_opening_example(gpu, debug):
    side = 3 if gpu.mode == "dev" else 100
    ones = gpu.kernel(one, output=[side, side], pipeline=True)
    add_one = gpu.kernel(increment_2d, pipeline=True).setDebug(debug)
    twos = add_one(ones())
    threes = add_one(twos)
    twos.delete()
    assert_array_equal(threes, np.full((side, side), 3))


def test_the_opening_example_logs_one_clone(new_gpu, caplog):
    run_the_opening_example(new_gpu(), debug=True)
    (record,) = [record for record in caplog.records if "clone" in record.message.replace(__file__, "")]
    assert (record.name, record.levelno) == ("gpukern", logging.INFO)
    line = run_the_opening_example.__code__.co_firstlineno + 5
    for part in ("increment_2d", "self-read", "float32", "recycled", f"{__file__}:{line}"):
        assert part in record.message


def test_with_debug_off_nothing_is_logged_or_printed(new_gpu, caplog, capsys):
    caplog.set_level(logging.DEBUG, "gpukern")
    run_the_opening_example(new_gpu(), debug=False)
    assert (caplog.messages, *capsys.readouterr()) == ([], "", "")
