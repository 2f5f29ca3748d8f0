"""On llvmpipe, small draws run on the calling thread, while larger ones are in the hands of its threads."""

import math
import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import thread


def is_inline(kernel, *args):
    return "run inline" in kernel.explain(*args)


@pytest.fixture
def auto(gl_gpu, monkeypatch):
    if "llvmpipe" not in gl_gpu.info.renderer or gl_gpu._engine.backend.dialect.version < 430:
        pytest.skip("only llvmpipe draws inline, from OpenGL 4.3")
    monkeypatch.setenv("LP_NUM_THREADS", "2")
    monkeypatch.delenv("GPUKERN_DISABLE", raising=False)
    with gpukern.GPU("gpu") as gpu:
        yield gpu


def double(a):
    return 2 * a[thread.x]


def dear(a):
    v = a[thread.x]
    for _ in range(12):
        v = math.sin(v)
    return v


def total(a):
    return sum(a[k] for k in range(thread.x))


@pytest.mark.parametrize(
    ("function", "size", "inline"),
    [
        (double, 16384, True),
        (double, 16385, False),
        (dear, 64, True),
        (dear, 16384, False),
        (total, 8, False),
    ],
)
def test_only_little_work_is_done_inline(auto, function, size, inline):
    assert is_inline(auto.kernel(function), np.ones(size, np.float32)) == inline


def test_a_native_function_is_not_run_inline_since_it_may_loop(auto):
    more = gpukern.native("float more(float x) { return x + 0.5; }")
    kernel = auto.kernel(lambda a: more(a[thread.x]))
    assert kernel([2.0]).tolist() == [2.5]
    assert not is_inline(kernel, [2.0])


@pytest.mark.parametrize(
    ("variable", "value", "stage"),
    [
        ("LP_NUM_THREADS", "0", "auto"),
        ("GPUKERN_DISABLE", "inline", "auto"),
        ("LP_NUM_THREADS", "2", "fragment"),
    ],
)
def test_it_can_be_ruled_out(auto, monkeypatch, variable, value, stage):
    monkeypatch.setenv(variable, value)
    with gpukern.GPU("gpu", stage=stage) as gpu:
        assert not is_inline(gpu.kernel(double), [1.0])


@pytest.mark.parametrize("cores", [1, 2])
def test_one_core_has_no_threads_to_avoid(auto, monkeypatch, cores):
    monkeypatch.delenv("LP_NUM_THREADS")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)), raising=False)
    with gpukern.GPU("gpu") as gpu:
        assert is_inline(gpu.kernel(double), [1.0]) == (cores > 1)


def test_the_glsl_shown_is_still_a_fragment_shader(auto):
    kernel = auto.kernel(double)
    assert is_inline(kernel, [1.0])
    assert auto.info.stage == "fragment"
    assert "gl_FragCoord" in kernel.glsl([1.0])


def test_every_vertex_finds_its_texel_at_every_width(auto):
    copy = auto.kernel(lambda a: a[thread.y][thread.x])
    for width in range(1, 1025):
        grid = np.arange(4096 // width * 4 * width, dtype=np.int32).reshape(-1, 4 * width)
        assert is_inline(copy, grid)
        assert_array_equal(copy(grid), grid)


def slow_sum(a):
    found = 0.0
    for k in range(len(a)):
        found += a[(k + thread.x) % len(a)]
    return found


def test_storage_is_not_drawn_over_while_the_threads_read_it(auto):
    fill = auto.kernel(lambda value: value, shape=256, pipeline=True)
    reader = auto.kernel(slow_sum, shape=2**16, pipeline=True, immutable=True)
    assert is_inline(fill, 0.0)
    sums = [reader(fill(float(value))) for value in range(6)]  # each `fill` recycles the last one's storage
    assert auto.memory().allocations == 7
    for value, found in enumerate(sums):
        assert_array_equal(found, np.full(2**16, 256 * value))


def test_what_the_threads_draw_is_complete_before_it_is_read_inline(auto):
    writer = auto.kernel(slow_sum, shape=2**16, pipeline=True)
    sample = auto.kernel(lambda a: a[256 * thread.x + 255], shape=256, pipeline=True, immutable=True)
    samples = [sample(writer(np.full(256, value, np.float32))) for value in range(6)]
    assert is_inline(sample, np.zeros(2**16, np.float32))
    for value, found in enumerate(samples):
        assert_array_equal(found, np.full(256, 256 * value))
