"""A context outlives the thread that asked for it, and leaves no thread behind."""

import threading
from concurrent.futures import ThreadPoolExecutor

import gpukern
from gpukern import thread


def increment(v):
    return v[thread.x] + 1


def on_a_passing_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result(60)


def test_a_gpu_works_after_the_thread_that_made_it_has_ended(gl_gpu):
    threads = set(threading.enumerate())
    gpu = on_a_passing_thread(lambda: gpukern.GPU("gpu"))
    step = gpu.kernel(increment, pipeline=True)
    t = on_a_passing_thread(lambda: step([1, 2]))
    assert list(step(t)) == [3, 4]
    on_a_passing_thread(gpu.reset)
    assert list(step([5])) == on_a_passing_thread(lambda: list(step([5]))) == [6]
    on_a_passing_thread(gpu.destroy)
    assert set(threading.enumerate()) <= threads
