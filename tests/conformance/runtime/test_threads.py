"""Several threads, and finalisers that run at any moment."""

import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern import thread
from tests.gl_objects import assert_driver_agrees, gl_objects
from tests.injection import at_every_point

PATIENCE = 120


def add(a, b, extra):
    return a[thread.x] + b[thread.x] + extra


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("pool_limit", [0, 2**20])
def test_four_threads_share_kernels_and_textures(new_gpu, frequent_switches, pool_limit):
    gpu = new_gpu(pool_limit=pool_limit)
    steps, ramp = 20 if gpu.mode == "dev" else 150, np.arange(6, dtype=np.float32)
    mutable, plain = gpu.kernel(add, pipeline=True), gpu.kernel(add)
    immutable = gpu.kernel(add, pipeline=True, immutable=True)
    shared, start, swapped = gpu.upload(ramp), threading.Barrier(4), [(gpu.upload(ramp), ramp)]

    def work(number):
        start.wait(PATIENCE)  # so that they also compile together
        t, expected = np.zeros(6, np.float32), np.zeros(6)
        for step in range(steps):
            t = (mutable, immutable)[step % 3 == 0](t, shared, float(number))
            expected = expected + ramp + number
            swapped.append((t.clone(), expected))
            theirs, their_values = swapped.pop(0)  # whose last handle this thread will drop
            if step % 5 == 0:
                assert_array_equal(plain(theirs, t, 0.0), their_values + expected)
        assert_array_equal(t, expected)

    with ThreadPoolExecutor(4) as pool:
        for future in [pool.submit(work, number) for number in range(4)]:
            future.result(PATIENCE)
    swapped.clear()
    assert (gpu.memory().textures, shared.ref_count) == (1, 1)
    assert mutable.stats.calls + immutable.stats.calls == 4 * steps
    assert_driver_agrees(gpu)


@pytest.mark.parametrize("how", ["drop", "delete"])
def test_the_last_handle_may_go_on_another_thread(new_gpu, how):
    gpu = new_gpu(pool_limit=0)
    start, textures = gl_objects(gpu), [gpu.upload([1.0])]
    with ThreadPoolExecutor(1) as pool:
        pool.submit(textures.clear if how == "drop" else textures[0].delete).result(PATIENCE)
    assert gpu.memory().bytes_in_use == 0
    assert gl_objects(gpu) == start


def test_a_gpu_outlives_the_thread_that_made_it(new_gpu):
    with ThreadPoolExecutor(1) as pool:
        gpu = pool.submit(new_gpu).result(PATIENCE)
        t = pool.submit(gpu.upload, [1.0]).result(PATIENCE)
    assert list(gpu.kernel(add)(t, t, 1)) == [3]


class Garbage:
    """A cycle with two textures, of which its finaliser deletes one and drops the other."""

    def __init__(self, gpu):
        self.gpu, self.cycle = gpu, self
        self.deleted, self.dropped = gpu.upload(np.zeros(4)), gpu.upload(np.zeros(4))

    def __del__(self):
        self.deleted.delete()
        self.gpu.memory()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pool_limit", [0, 2**20])
@pytest.mark.parametrize("fails", [False, True])
def test_garbage_may_be_collected_at_any_line_of_a_call(new_gpu, pool_limit, fails):
    gpu = new_gpu(pool_limit=pool_limit)
    k, ramp = gpu.kernel(lambda a, b: a[thread.x] + a[b[thread.x]]), np.arange(4.0)
    t, indexes = gpu.upload(ramp), np.int32([3, 2, 1, 9 if fails else 0])
    k(t, np.int32([0, 0, 0, 0]))

    def call():
        if fails:
            with pytest.raises(IndexError):
                k(t, indexes)
        else:
            assert list(k(t, indexes)) == [3] * 4

    gc.disable()
    try:
        for _ in at_every_point(call, lambda: gc.collect(0), before=lambda: Garbage(gpu), stride=5):
            others = [gpu.upload(ramp + number) for number in range(4)]  # no storage is handed out twice
            assert [other[0] for other in others] == [0, 1, 2, 3]
            del others
            assert (gpu.memory().textures, gpu.memory().bytes_in_use) == (1, 16)
    finally:
        gc.enable()
    gc.collect(0)
    assert_driver_agrees(gpu)
