"""Large NumPy results, whose memory is used again."""

import gc
import sys

import numpy as np
import pytest

import gpukern

SIZE = 2**21
ONES = np.ones(SIZE, np.float32)


def allocator_of(array):
    return np.promote_types.__self__.get_handler_name(array)  # its module has two names


def test_only_the_memory_of_a_dropped_result_is_used_again(new_cpu):
    kernel = new_cpu().kernel("lambda a, n: a[thread.x] * n")
    first = kernel(ONES, 2.0)
    address, part = first.ctypes.data, first[-5:]
    del first
    second = kernel(ONES, 3.0)
    assert list(part) == [2] * 5
    del part
    others = np.full(SIZE, 7, np.float32)  # NumPy would take it, had it been freed
    third = kernel(ONES, 4.0)
    assert third.ctypes.data == address
    assert (second == 3).all() and (third == 4).all() and (others == 7).all()


def test_a_result_is_an_ordinary_array(new_cpu):
    gpu = new_cpu()
    result = gpu.kernel("lambda a: a[thread.x]")(ONES)
    assert result.flags.owndata and result.flags.writeable and result.base is None
    assert allocator_of(result) == "gpukern" and allocator_of(result + 1) == "default_allocator"
    result.resize(SIZE + 3, refcheck=False)
    assert list(result[-4:]) == [1, 0, 0, 0]
    result.resize(1, refcheck=False)
    assert (gpu.kernel("lambda a: a[thread.x] + 1")(ONES) == 2).all()


def test_the_pool_limit_applies():
    gpu = gpukern.GPU("cpu", stage="llvm", pool_limit=ONES.nbytes - 1)
    assert allocator_of(gpu.kernel("lambda a: a[thread.x]")(ONES)) == "default_allocator"
    gpu.destroy()


def resident_mib():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) / 256


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("ending", ["trim", "destroy", "drop"])
@pytest.mark.parametrize("outlives", [False, True])
def test_nothing_is_kept_afterwards(ending, outlives):
    gpu = gpukern.GPU("cpu", stage="llvm")
    kernel = gpu.kernel("lambda: 1.0", shape=2**25)
    results = [kernel(), kernel()]
    before = resident_mib()
    if not outlives:
        results.clear()
    if ending == "drop":
        del gpu, kernel
        gc.collect()
    else:
        getattr(gpu, ending)()
    results.clear()
    assert before - resident_mib() > 250
