"""A driver that loses its context or refuses memory, and Ctrl-C inside a driver's slow calls."""

from itertools import count

import numpy as np
import pytest

import gpukern
from gpukern import ContextLostError, OutOfMemoryError, thread
from tests.gl_objects import assert_driver_agrees, gl_objects
from tests.injection import at_every_point, interrupt

OUT_OF_MEMORY, CONTEXT_LOST = 0x0505, 0x0507


def increment(v):
    return v[thread.x] + 1


@pytest.fixture
def gpu(gl_gpu):
    with gpukern.GPU("gpu", stage=gl_gpu.info.stage) as own:
        yield own


@pytest.mark.parametrize("noticed_by", ["read", "call", "upload", "finish"])
def test_a_lost_context_raises_until_reset(gpu, monkeypatch, noticed_by):
    k, plain = gpu.kernel(increment, pipeline=True), gpu.kernel(increment)
    old = k([1.0])
    # No driver loses a context on request, so this stands in for its report.
    monkeypatch.setattr(gpu._engine.backend.context, "get_error", lambda: CONTEXT_LOST)
    uses = {
        "read": old.to_array,
        "call": lambda: plain(old),
        "upload": lambda: gpu.upload(np.zeros(999)),
        "finish": gpu.finish,
    }
    for use in (uses[noticed_by], lambda: k(old), *uses.values()):
        with pytest.raises(ContextLostError, match=r"(?s)context was lost.*reset\(\)"):
            use()
    gpu.reset()
    with pytest.raises(ContextLostError):
        k(old)
    assert list(plain(k([5.0]))) == [7]
    assert_driver_agrees(gpu)


def test_an_error_reported_only_once_still_never_gives_old_values(gpu, monkeypatch):
    t = gpu.kernel(increment, pipeline=True)([1.0])
    reports = [OUT_OF_MEMORY]
    monkeypatch.setattr(gpu._engine.backend.context, "get_error", lambda: reports.pop() if reports else 0)
    for _ in range(2):
        with pytest.raises(ContextLostError, match="out of memory"):
            t.to_array()


def test_a_refused_allocation_is_tried_again_with_the_pool_empty(gpu, monkeypatch):
    import moderngl

    gpu.upload(np.zeros(64)).delete()
    make, refusals = moderngl.Context.texture, [1]

    def texture(gl, size, *args, **kwargs):
        """As with a real refusal, moderngl returns a texture and only the error flag tells."""
        return make(gl, (10**6, 1) if refusals and refusals.pop() else size, *args, **kwargs)

    monkeypatch.setattr(moderngl.Context, "texture", texture)
    kept = gpu.upload([1.0])
    assert gpu.memory().bytes_pooled == 0
    refusals += [1, 1]
    with pytest.raises(OutOfMemoryError, match="refused"):
        gpu.upload([2.0])
    assert (list(kept), list(gpu.upload([3.0])), gl_objects(gpu)["Texture"]) == ([1], [3], 3)


def test_an_interrupt_inside_moderngls_allocation_leaks_no_texture(gpu, monkeypatch):
    import moderngl

    kept, make = gpu.upload([1.0]), moderngl.Context.texture
    objects = gl_objects(gpu)
    monkeypatch.setattr(
        moderngl.Context, "texture", lambda *args, **kwargs: (make(*args, **kwargs), interrupt())
    )
    with pytest.raises(KeyboardInterrupt):
        gpu.upload(np.zeros(1000))
    assert gl_objects(gpu) == objects and list(kept) == [1]


@pytest.mark.parametrize("plane", [0, 3])
@pytest.mark.parametrize("error", [KeyboardInterrupt, OutOfMemoryError])
def test_a_failure_at_one_plane_leaks_none_of_the_others(gpu, monkeypatch, error, plane):
    import moderngl

    kept, make, calls = gpu.upload([1.0]), moderngl.Context.texture, count()
    objects = gl_objects(gpu)

    def texture(gl, size, *args, **kwargs):
        fails = next(calls) % 4 == plane
        made = make(gl, (10**6, 1) if fails and error is OutOfMemoryError else size, *args, **kwargs)
        return interrupt() if fails and error is KeyboardInterrupt else made

    monkeypatch.setattr(moderngl.Context, "texture", texture)
    with pytest.raises(error):
        gpu.upload(np.zeros(1000), dtype=np.complex128)
    assert gl_objects(gpu) == objects and list(kept) == [1]


def test_a_second_interrupt_while_the_first_is_cleaned_up_is_survived(gpu, monkeypatch):
    t, backend = gpu.upload([1.0]), gpu._engine.backend
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(backend, "write", lambda *args: interrupt())
        patch.setattr(gpu._engine.pool, "repair", interrupt)
        gpu.upload([2.0])
    assert (gpu.memory().bytes_in_use, list(t)) == (16, [1])


@pytest.mark.slow
def test_an_interrupt_while_programs_are_put_out_and_compiled_again(gpu, monkeypatch):
    monkeypatch.setattr(gpukern.backends.programs, "MOST_PROGRAMS", 1)
    first, second = gpu.kernel(increment), gpu.kernel(lambda v: v[thread.x] * 3)
    t = gpu.upload([2.0])
    first(t)
    for _ in at_every_point(lambda: first(t), interrupt, before=lambda: second(t)):
        assert (list(second(t)), list(first(t))) == ([6], [3])


@pytest.mark.slow
def test_an_interrupt_while_a_shared_program_is_released(gpu):
    twin, doomed, t = gpu.kernel(increment), [], gpu.upload([2.0])
    twin(t)

    def make():
        doomed.append(gpu.kernel(increment).build(t))

    for _ in at_every_point(lambda: doomed.pop().destroy(), interrupt, before=make):
        assert list(twin(t)) == [3]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["gpu", "cpu"])
def test_a_real_refusal_under_an_address_space_cap(gl_gpu, linux, python, mode):
    if mode == "gpu" and not gl_gpu.info.software:
        pytest.skip("a card's memory is outside the process's address space")
    script = """
        import resource

        gpu = gpukern.default_gpu()
        fill = gpu.kernel(lambda v: v, shape=(2048, 2048), pipeline=True, immutable=True)
        small = gpu.kernel(increment)
        earlier = gpu.upload([1.0, 2.0])
        small(earlier), fill(0.0).to_array()  # a driver that compiles with no memory left crashes
        with open("/proc/self/statm") as figures:
            size = int(figures.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + 200 * 2**20, resource.RLIM_INFINITY))
        held = []
        try:
            fill.set_shape((4096, 8192))
            while len(held) < 4:
                held.append(fill(1.0))
        except gpukern.OutOfMemoryError as error:
            print(error)
        assert list(small(earlier)) == [2, 3]
        held.clear()
        assert (fill.set_shape((2048, 2048))(2.0).to_array() == 2).all()
    """
    message = python(script, GPUKERN_MODE=mode).stdout
    for part in ("cannot allocate 128.0 MiB", "refused it", "largest holders", "128.0 MiB: 1 x (4096, 8192)"):
        assert part in message
