"""A watchdog drops a long draw and sets no error. Here moderngl's draw calls are made to do nothing."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import ContextLostError, thread
from tests.injection import at_every_point, interrupt

DROPPED = r"(?s)dropped a draw.*watchdog.*reset\(\)"


def looping(a, n):
    total = 0.0
    for _ in range(n):
        total += a[thread.x]
    return total


def large(a, n):
    return a[thread.x] * n


def costly(a, n):
    x = a[thread.x]
    x = math.atan(math.exp(math.sin(x))) + math.tan(x) ** x + math.asin(math.tanh(x))
    return a[thread.x] * n if x < 1e9 else 0.0


def two_outputs(a, n):
    return {"first": looping(a, n), "second": a[thread.x]}


def open_ended(a, n):
    total = 0.0
    while total < a[thread.x] * n:
        total += 1
    return total


def repeated(a, n):
    total = 0.0
    for _ in range(n):
        total = max(total, a[thread.x])
    return total


def checked(a, n):
    return looping(a, n) + 0 * a[int(a[thread.x])]


KERNELS = [(large, 2**18), (costly, 2**17), (open_ended, 300), (looping, 8), (two_outputs, 8), (checked, 8)]
LONG = 5000  # passes of a loop


@pytest.fixture
def gpu(gl_gpu):
    with gpukern.GPU("gpu", stage=gl_gpu.info.stage) as own:
        yield own


@pytest.fixture
def drop(monkeypatch):
    """`drop(2)` drops the third draw from now, and `drop()` all of them. It gives the draws' counter."""
    import moderngl

    def start(only=None):
        numbers = itertools.count()
        for owner, name in (moderngl.VertexArray, "render"), (moderngl.ComputeShader, "run"):
            real = getattr(owner, name)

            def draw(*args, real=real, **kwargs):
                if only not in (None, next(numbers)):
                    real(*args, **kwargs)

            monkeypatch.setattr(owner, name, draw)
        return numbers

    return start


def first(result):
    return np.asarray(result["first"] if isinstance(result, dict) else result)


@pytest.mark.parametrize("pipeline", [False, True])
@pytest.mark.parametrize("only", [None, 0])
@pytest.mark.parametrize(("function", "size"), KERNELS)
def test_a_dropped_draw_raises_until_reset(gpu, drop, monkeypatch, function, size, only, pipeline):
    k, a = gpu.kernel(function, pipeline=pipeline), np.ones(size, np.float32)
    assert_array_equal(first(k(a, LONG)), LONG * a)
    drop(only)
    for _ in range(2):
        with pytest.raises(ContextLostError, match=DROPPED):
            first(k(a, LONG + 1))
    monkeypatch.undo()
    gpu.reset()
    assert_array_equal(first(k(a, LONG + 1)), (LONG + 1) * a)


@pytest.mark.parametrize("only", [0, 255, 256, 299])
@pytest.mark.parametrize("noticed_by", ["read", "finish"])
def test_one_dropped_among_many_pipelined_draws(gpu, drop, only, noticed_by):
    step, small = gpu.kernel(repeated, pipeline=True), gpu.kernel(large, pipeline=True)
    t = gpu.upload(np.ones(8, np.float32))
    for _ in range(300):
        t = step(t, LONG)
    assert list(small(t, 2)) == [2] * 8
    drop(only)
    with pytest.raises(ContextLostError, match="kernel repeated"):
        for _ in range(300):
            t = step(t, LONG)
        small(t, 2).to_array() if noticed_by == "read" else gpu.finish()


@pytest.mark.parametrize("function", [large, looping])
def test_a_draw_that_stops_part_way(gpu, monkeypatch, function):
    import moderngl

    k, a = gpu.kernel(function), np.ones(2**21, np.float32)
    k(a, 3)
    render, run = moderngl.VertexArray.render, moderngl.ComputeShader.run
    monkeypatch.setattr(moderngl.VertexArray, "render", lambda array, mode, *_: render(array, mode, 3))
    monkeypatch.setattr(moderngl.ComputeShader, "run", lambda shader, x, y, z: run(shader, x, y - 1, z))
    with pytest.raises(ContextLostError, match=DROPPED):
        k(a, 5)


def test_a_loop_in_a_native_function_may_be_long(gpu, drop):
    add_up = gpukern.native("float up(int n) { float s = 0.0; while (s < float(n)) s++; return s; }")
    k = gpu.kernel(lambda n: add_up(n), shape=1)
    assert list(k(3)) == [3]
    drop()
    with pytest.raises(ContextLostError, match=DROPPED):
        k(4)


def test_short_draws_pay_nothing_for_the_watch(gpu, monkeypatch):
    monkeypatch.setattr("gpukern.backends.gl.watch.QueryWatch.draw", None)
    monkeypatch.setattr("gpukern.backends.gl.watch.ComputeWatch.dispatch", None)
    for function in large, looping:
        assert list(gpu.kernel(function)(np.ones(64), 50)) == [50] * 64


def test_ctrl_c_at_any_point_of_a_watched_draw_is_not_taken_for_a_dropped_one(gpu):
    k, a = gpu.kernel(looping), np.ones(8, np.float32)
    k(a, LONG)
    for _ in at_every_point(lambda: k(a, LONG), interrupt):
        assert list(k(2 * a, LONG)) == [2 * LONG] * 8


def test_a_draw_that_ctrl_c_left_running_is_not_counted_with_the_next(gpu, monkeypatch):
    if gpu._engine.backend.dialect.storage_buffers:
        pytest.skip("only below OpenGL 4.3 are faults found by counting fragments")

    @gpu.kernel
    def window(a, starts):
        total = 0.0
        for k in range(200):
            total += a[starts[thread.y, thread.x] + k]
        return total

    def interrupted_wait():
        monkeypatch.undo()
        interrupt()

    side = 8 if "softpipe" in gpu.info.renderer else 200  # which has no threads, and is slow
    a, starts = np.ones(200, np.float32), np.zeros((side, side), np.int32)
    monkeypatch.setattr(gpu._engine.backend.session.reports, "_wait", interrupted_wait)
    with pytest.raises(KeyboardInterrupt):
        window(a, starts)
    assert (window(a, starts) == 200).all()


def test_small_draws_of_a_watched_shader_do_not_stand_in_for_a_dropped_one(gpu, drop):
    k = gpu.kernel(large, pipeline=True)
    small, big = gpu.upload(np.ones(2**17, np.float32)), gpu.upload(np.ones(2**18, np.float32))
    assert k(big, 2).to_array().min() == k(small, 2).to_array().min() == 2
    drop(0)
    with pytest.raises(ContextLostError, match=DROPPED):
        k(big, 3)
        for _ in range(4):
            k(small, 3)
        gpu.finish()


def test_each_draw_of_bincount(gpu, drop, monkeypatch):
    if gpu._engine.backend.lists_writes:
        pytest.skip("lists of writes are not drawn through moderngl")
    values = np.arange(5000) % 3000

    def count():
        return np.asarray(gpukern.bincount(gpu.upload(values), gpu.upload(np.ones(5000, np.float32))))

    count()
    numbers = drop(-1)
    assert_array_equal(count(), np.bincount(values))
    draws = next(numbers)
    assert draws >= 2
    for only in range(draws):
        monkeypatch.undo()
        gpu.reset()
        count()
        drop(only)
        with pytest.raises(ContextLostError, match=DROPPED):
            count()


def test_a_dropped_clear(gpu, drop):
    t = gpu.upload(np.ones(100))
    drop()
    with pytest.raises(ContextLostError, match=DROPPED):
        t.clear()
        t.to_array()


def test_a_dropped_draw_of_a_wide_result(gl_gpu, drop):
    with gpukern.GPU("gpu") as gpu:  # with the stage left open, which may take a compute shader for it
        run, a = gpu.kernel(lambda a, n: [looping(a, n)] * 9), np.ones(8, np.float32)
        assert_array_equal(run(a, LONG), np.full((8, 9), LONG))
        drop()
        with pytest.raises(ContextLostError, match=DROPPED):
            run(a, LONG)
