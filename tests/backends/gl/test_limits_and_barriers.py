"""Rules of OpenGL that llvmpipe is too lenient to show by a wrong result."""

import numpy as np
import pytest

import gpukern
from gpukern import BackendError, OutOfMemoryError, thread
from gpukern.backends.gl.context import Context
from gpukern.backends.gl.session import Session
from gpukern.backends.gl.shaders import Program

# Numbers from the OpenGL registry, written out apart from gpukern's own.
COMPUTE_TEXTURES, COMPUTE_UNIFORMS, COMPUTE_IMAGES, IMAGE_UNITS = 0x91BC, 0x8263, 0x91BD, 0x8F38


@pytest.fixture
def has_compute(gl_gpu):
    if gl_gpu._engine.backend.dialect.version < 430:
        pytest.skip("compute shaders need OpenGL 4.3")


@pytest.mark.parametrize(
    ("limit", "value", "function", "message"),
    [
        (COMPUTE_TEXTURES, 2, "lambda a, b, c: a[thread.x] + b[thread.x] + c[thread.x]", "reads 3 arrays"),
        (COMPUTE_UNIFORMS, 64, "lambda a, b, c: a[thread.x] + len(b) * len(c)", "separate numbers"),
    ],
)
def test_compute_shaders_have_limits_of_their_own(has_compute, monkeypatch, limit, value, function, message):
    real = Context.integer
    monkeypatch.setattr(Context, "integer", lambda self, name: value if name == limit else real(self, name))
    with gpukern.GPU("gpu", stage="fragment") as gpu:
        gpu.kernel(function)([1], [2], [3])
    with gpukern.GPU("gpu", stage="compute") as gpu, pytest.raises(BackendError, match=message):
        gpu.kernel(function)([1], [2], [3])


@pytest.mark.parametrize("limit", [COMPUTE_IMAGES, IMAGE_UNITS])
def test_outputs_take_as_many_draws_as_the_images_need(has_compute, monkeypatch, limit):
    real = Context.integer
    monkeypatch.setattr(Context, "integer", lambda self, name: 1 if name == limit else real(self, name))
    with gpukern.GPU("gpu", stage="compute") as gpu:
        both = gpu.kernel("lambda a, b: {'a': a[thread.x], 'b': b[thread.x]}")
        assert {key: value.tolist() for key, value in both([1], [2]).items()} == {"a": [1], "b": [2]}
        assert both.glsl([1], [2]).count("void main()") == 2


def test_one_element_more_than_is_advertised_is_refused_as_too_large(gl_gpu):
    most = gl_gpu.info.limits["elements"]
    with pytest.raises(OutOfMemoryError, match=f"too large.*{most:,} elements"):
        gl_gpu.kernel(lambda: 1.0, shape=most + 1, pipeline=True)()


@pytest.mark.slow
def test_the_largest_array_that_is_advertised_can_be_made(gl_gpu):
    if not gl_gpu.info.software:
        pytest.skip("a card may have less memory than its driver would allow")
    most = gl_gpu.info.limits["elements"]
    with gpukern.GPU("gpu") as gpu:
        whole = gpu.kernel(lambda: thread.x, shape=most, pipeline=True)()
        assert list(gpu.kernel(lambda a: a[thread.x - 2], shape=2)(whole)) == [most - 2, most - 1]


def test_a_barrier_lies_between_each_draw_and_the_next_dispatch(has_compute, monkeypatch):
    import moderngl

    events = []

    def record(owner, name, event):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, **named: (events.append(event), real(*args, **named)))

    with gpukern.GPU("gpu", stage="compute") as gpu:
        record(moderngl.VertexArray, "render", "draw")
        record(Program, "cover", "draw")
        record(Session, "dispatch", "dispatch")
        record(moderngl.Context, "memory_barrier", "barrier")
        record(gpu._engine.backend.session, "_memory_barrier", "barrier")
        double = gpu.kernel(lambda a: 2 * a[thread.x], pipeline=True)
        counts = gpukern.bincount(gpu.upload(np.arange(3000)))
        assert list(double(counts)) == [2] * 3000
        ones = gpu.upload(counts)
        ones.clear()
        assert list(double(ones)) == [0] * 3000
    pairs = set(zip(events, [*events[1:], None], strict=True))
    assert events.count("draw") >= 3 and ("draw", "dispatch") not in pairs
    assert {after for before, after in pairs if before == "dispatch"} == {"barrier"}
