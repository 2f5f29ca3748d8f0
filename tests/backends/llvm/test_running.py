"""Arguments, threads, faults and repetitions."""

import math
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import KernelIndexError, KernelZeroDivisionError, random, thread


def increment(v):
    return v[thread.x] + 1


def collatz(start):
    n, steps = start[thread.x], 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def collatz_in_numpy(start):
    n, steps = start.astype(np.int64), np.zeros(len(start), int)
    while (going := n != 1).any():
        n = np.where(going, np.where(n % 2, 3 * n + 1, n // 2), 1)
        steps += going
    return steps


@pytest.mark.parametrize("threads", [1, 2, 3, 7, 22])
def test_any_number_of_threads_computes_every_element(new_cpu, threads):
    gpu = new_cpu(THREADS=threads)
    assert gpu.info.limits["threads"] == threads
    light, uneven = gpu.kernel(increment), gpu.kernel(collatz)
    for size in (1, 17, 4097, 100_003, 1_000_001):
        for offset in range(5):  # later calls are shared out by the times of earlier ones
            values = np.arange(offset, offset + size, dtype=np.int32)
            assert_array_equal(light(values), values + 1)
    start = np.arange(1, 20_001, dtype=np.int32)
    expected = collatz_in_numpy(start)
    for _ in range(5):
        assert_array_equal(uneven(start), expected)


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_steps_that_go_forwards_and_backwards_in_turn_compute_every_element(new_cpu, threads):
    shift = new_cpu(THREADS=threads).kernel(lambda a: a[thread.y - 1, thread.x] + 1)
    grid = np.arange(1021 * 523, dtype=np.float32).reshape(1021, 523)
    for times in (1, 1, 4, 5):
        assert_array_equal(shift.repeat(times, grid), np.roll(grid, times, 0) + times)
        grid += 10  # so that no recycled memory holds the answer


def test_each_kind_of_number_reaches_the_code(new_cpu):
    def all_kinds(unread, flag, whole, bits, real):
        return {"flag": flag, "whole": whole, "bits": bits, "real": real, "length": len(unread)}

    k = new_cpu().kernel(all_kinds, shape=1)
    for given in [
        (True, -(2**31), np.uint32(2**32 - 1), -0.1),
        (np.False_, np.int8(-3), np.uint32(0), np.float16(0.1)),
        (np.True_, np.int64(2**31 - 1), np.uint32(2**31), math.inf),
    ]:
        results = [value[0] for value in k(np.zeros(7), *given).values()]
        assert results == [*given[:3], np.float32(given[3]), 7]


def test_the_fault_of_the_first_element_to_fail_is_raised_however_the_threads_race(new_cpu):
    def two_faults(a, divisors, indexes):
        share = 100 // divisors[thread.x]
        return share + a[indexes[thread.x]]

    gpu, size = new_cpu(THREADS=4), 400_000
    k = gpu.kernel(two_faults, shape=size)
    ones, zeros = np.ones(size, np.int32), np.zeros(size, np.int32)
    late = np.arange(size) >= size // 4  # these fail at once, in every other thread's range
    early = np.arange(size) == size // 5
    for _ in range(20):
        with pytest.raises(KernelIndexError):
            k([0], np.where(late, zeros, ones), np.where(early, ones, zeros))
        with pytest.raises(KernelZeroDivisionError):
            k([0], np.where(early, zeros, ones), np.where(late, ones, zeros))
    assert_array_equal(k([1], ones, zeros), 101)


def test_threads_with_gpus_of_their_own_share_the_workers(new_cpu):
    def work(gpu, size):
        k, values = gpu.kernel(increment), np.arange(size, dtype=np.int32)
        for times in range(1, 40):
            assert_array_equal(k(values), values + 1)
            assert_array_equal(k.repeat(times, values), values + times)

    with ThreadPoolExecutor(3) as pool:
        others = [pool.submit(work, new_cpu(THREADS=n), 100_000 * n + 1) for n in (2, 3, 4)]
        work(new_cpu(THREADS=3), 250_000)
        for other in others:
            other.result()


@pytest.mark.parametrize("size", [3, 200_000])
@pytest.mark.parametrize("times", [1, 2, 3, 66])
def test_a_repetition_draws_the_same_random_numbers_as_calls_on_numpy(new_cpu, size, times):
    def walk(a, b, step):
        return {"a": b[thread.x] + step, "b": a[thread.x] + int(100 * random())}

    state = {"a": np.zeros(size, np.int32), "b": np.ones(size, np.int32)}
    repeated = new_cpu(THREADS=3).kernel(walk, seed=5).repeat(times, **state, step=2)
    with gpukern.GPU("cpu", stage="numpy") as reference:
        k = reference.kernel(walk, seed=5)
        for _ in range(times):
            state = k(**state, step=2)
    for key in "ab":
        assert_array_equal(repeated[key], state[key])


def test_a_repetition_that_outlasts_the_main_threads_turn_loses_no_step(new_cpu):
    k = new_cpu(THREADS=2).kernel(increment)
    assert_array_equal(k.repeat(30_000_001, np.int32([0, 1])), [30_000_001, 30_000_002])


def test_a_call_that_is_far_longer_than_the_last_is_still_right(new_cpu):
    def count(passes):
        total = np.uint32(1)
        for _ in range(passes[thread.x]):
            total = total * np.uint32(3) ^ total >> np.uint32(31) >> np.uint32(1)
        return total

    k = new_cpu(THREADS=2).kernel(count, overflow="wrap")
    for _ in range(30):
        assert list(k(np.int32([1, 2]))) == [3, 9]
    assert list(k(np.int32([10**8, 2]))) == [pow(3, 10**8, 2**32), 9]


def test_arguments_and_results_are_not_copied(new_cpu):
    gpu, values = new_cpu(), np.ones(2**20, np.float32)
    k = gpu.kernel(increment)
    texture = gpu.upload(values)
    k(values)
    new_cpu().upload(values[:9]).max()  # importing the algorithms takes memory too
    untouched = [storage.buffer for storage in gpu._engine.pool.storages if not storage.references]
    for buffer in untouched:
        assert buffer.ctypes.data % 64 == 0
        buffer.fill(7)
    tracemalloc.start()
    try:
        assert texture.max() == 1 and tracemalloc.get_traced_memory()[1] < values.nbytes / 4
        result = k(values)
    finally:
        tracemalloc.stop()
    assert len(untouched) == 2 and all((buffer == 7).all() for buffer in untouched)
    assert result.flags.owndata and (result == 2).all() and (values == 1).all()


def test_arrays_that_are_unaligned_read_only_or_hold_odd_bools_are_read_rightly(new_cpu):
    gpu = new_cpu()
    unaligned = np.frombuffer(b"\0" + np.arange(99, dtype=np.float32).tobytes(), np.float32, offset=1)
    assert_array_equal(gpu.kernel(increment)(unaligned), np.arange(1, 100))
    flags = np.frombuffer(bytes([0, 1, 2, 128, 255] * 9), bool)
    assert_array_equal(gpu.kernel(increment)(flags), [1, 2, 2, 2, 2] * 9)


def test_explain_shows_the_vectors_the_checks_and_a_python_twin(new_cpu):
    gpu = new_cpu(THREADS=3)
    k = gpu.kernel(lambda a, i: a[i[thread.x]])
    text = k.explain(np.zeros(5), np.zeros(10**6, np.int32))
    assert f"on up to 3 threads, vectorised with {gpu.info.limits['lanes']} lanes" in text
    assert "checked in the machine code" in text and "out of range" in text
    assert "on one thread" in k.explain(np.zeros(5), np.zeros(9, np.int32))

    twice = gpukern.native("float twice(float x) { return 2.0 * x; }", python=lambda x: 2 * x)
    k = gpu.kernel(lambda a: twice(a[thread.x]))
    assert list(k([1.0, 2.0])) == [2, 4]
    assert "not vectorised" in k.explain([1.0]) and "runs on NumPy" in k.explain([1.0])
