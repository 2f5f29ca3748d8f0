"""The pool, the program cache, and their limits."""

import gc
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpukern
from gpukern import BackendError, ContextLostError, OutOfMemoryError, thread
from gpukern.backends import programs
from tests.gl_objects import assert_driver_agrees, gl_objects

MIB = 2**20


def increment(v):
    return v[thread.x] + 1


def test_memory_is_a_frozen_record_of_what_happened(new_gpu):
    gpu = new_gpu()
    k = gpu.kernel(increment, pipeline=True)
    t = k(k(np.zeros(4, np.float32)))
    twin = t.clone()
    memory = gpu.memory()
    assert (memory.textures, memory.bytes_in_use, memory.bytes_pooled, memory.peak_bytes) == (2, 16, 16, 32)
    assert (memory.allocations, memory.reuses, memory.clones, memory.programs) == (2, 1, 1, 1)
    with pytest.raises(AttributeError):
        memory.textures = 0
    assert list(twin) == [2] * 4


@pytest.mark.parametrize("given_as", ["function", "text"])
def test_a_frame_loop_that_defines_its_kernel_anew_compiles_once(new_gpu, given_as):
    gpu = new_gpu()
    frames = 20 if gpu.mode == "dev" else 2000 if given_as == "function" else 200
    compiles = 0
    for frame in range(frames):

        def brighten(image):
            return image[thread.y][thread.x] + 1

        text = "lambda image: image[thread.y][thread.x] + 1"
        k = gpu.kernel(brighten if given_as == "function" else text, pipeline=True)
        result = k(gpu.upload(np.full((4, 4), frame, np.float32)))
        compiles += k.stats.compiles
        if frame == 3:
            warm, objects = gpu.memory(), gl_objects(gpu)
    assert_array_equal(result, np.full((4, 4), frames))
    assert (compiles, gpu.memory().programs, gpu.memory().allocations) == (1, 1, warm.allocations)
    assert gl_objects(gpu) == objects


def run_different_kernels(gpu, count, bound):
    first = gpu.kernel("lambda: -1.0", output=[1], pipeline=True)
    queued = first()
    for number in range(count):
        k = gpu.kernel(f"lambda: {number}.5", output=[1]).build()
        if number % 50 == 0:  # a driver is slow to draw with a new program
            assert k()[0] == number + 0.5
        assert gpu.memory().programs <= bound
    assert (list(queued), list(first())) == ([-1], [-1])  # long since put out, and compiled again
    assert gpu.memory().programs == bound
    objects = gl_objects(gpu)
    assert objects["Program"] <= bound + 1  # GL puts off deleting the one that is in use
    assert objects["VertexArray"] <= bound and objects["Shader"] <= 2 * objects["Program"]


def test_the_program_cache_puts_out_the_least_recently_used(new_gpu, monkeypatch):
    monkeypatch.setattr(programs, "MOST_PROGRAMS", 4)
    run_different_kernels(new_gpu(), 12, 4)


@pytest.mark.slow
def test_2000_different_kernels_stay_within_the_program_caches_bound(new_gpu):
    gpu = new_gpu()
    run_different_kernels(gpu, 300 if gpu.mode == "dev" else 2000, 256)


def test_500_shapes_never_exceed_the_pool_limit_and_trim_empties_it(new_gpu):
    gpu = new_gpu(pool_limit=8 * MIB)
    start, fullest = gl_objects(gpu), 0
    for rows in range(1, 501):
        gpu.upload(np.zeros((rows, 64), np.float32))
        fullest = max(fullest, gpu.memory().bytes_pooled)
    assert 7 * MIB < fullest <= 8 * MIB
    assert_driver_agrees(gpu)
    assert gpu.trim() == gpu.memory().bytes_pooled == 0
    assert gl_objects(gpu) == start


def test_the_least_recently_used_storage_leaves_the_pool_first(new_gpu):
    gpu = new_gpu(pool_limit=6 * 4096)

    def is_pooled(pages):
        before = gpu.memory().reuses
        gpu.upload(np.zeros((16 * pages, 64), np.float32)).delete()
        return gpu.memory().reuses > before

    assert [is_pooled(pages) for pages in (1, 2, 3, 1)] == [False, False, False, True]
    assert [is_pooled(pages) for pages in (4, 1, 4, 3)] == [False, True, True, False]


def test_a_pool_limit_of_zero_holds_nothing(new_gpu):
    gpu = new_gpu(pool_limit=0)
    k = gpu.kernel(lambda v: {"a": v[thread.x] + 1, "b": 0}, pipeline=True)
    k([0.0])["a"].to_array()
    start, t = gl_objects(gpu), [0.0]
    for _ in range(20):
        t = k(t)["a"]
        assert gpu.memory().bytes_pooled == 0
    assert list(t) == [20]
    t.delete()
    assert gl_objects(gpu) == start


def test_peak_bytes_shows_a_spike_inside_one_call(new_gpu):
    gpu = new_gpu()
    assert gpu.kernel(lambda a: a[0][0], output=[1])(np.ones((512, 512), np.float32))[0] == 1
    assert gpu.memory().bytes_in_use == 0
    assert MIB < gpu.memory().peak_bytes <= MIB + 16


def convolve(batch, weights):
    n, y, x, c = thread.index
    total = 0.0
    for i in range(3):
        for j in range(3):
            total += batch[n, y + i, x + j, c] * weights[i, j]
    return total


def test_a_batch_over_the_memory_limit_is_refused_and_a_smaller_one_runs(new_gpu):
    gpu = new_gpu(memory_limit=30 * MIB)
    k = gpu.kernel(convolve, shape=lambda batch: (len(batch), batch.shape[1] - 2, batch.shape[2] - 2, 3))
    random = np.random.default_rng(0)
    weights, earlier_values = random.random((3, 3), np.float32), random.random((512, 512), np.float32)
    earlier = gpu.upload(earlier_values)
    line = test_a_batch_over_the_memory_limit_is_refused_and_a_smaller_one_runs.__code__.co_firstlineno + 5
    batch = random.random((32, 160, 320, 3), np.float32)

    with pytest.raises(OutOfMemoryError) as refusal:
        k(batch, weights)
    assert isinstance(refusal.value, MemoryError)
    for part in (
        "MiB for a (32, 158, 318, 3) float32",
        "memory_limit is 30.0 MiB",
        "1 x (32, 160, 320, 3) float32, needed by this call",
        f"1.0 MiB: 1 x (512, 512) float32, made at {__file__}:{line}",
    ):
        assert part in str(refusal.value)
    assert gpu.memory().bytes_in_use == MIB

    small = batch[:1, :5, :6] if gpu.mode == "dev" else batch[:2]
    windows = np.lib.stride_tricks.sliding_window_view(small, (3, 3), axis=(1, 2))
    assert_allclose(k(small, weights), (windows * weights).sum((-2, -1)), rtol=1e-5)
    assert_array_equal(earlier, earlier_values)
    assert_driver_agrees(gpu)


@pytest.fixture
def no_automatic_collection():
    gc.disable()
    yield
    gc.enable()


def in_a_cycle(value):
    cycle = [value]
    cycle.append(cycle)


def test_the_pool_is_emptied_and_garbage_collected_before_a_refusal(new_gpu, no_automatic_collection):
    gpu = new_gpu(memory_limit=64)
    in_a_cycle(gpu.upload(np.zeros(8)))
    gpu.upload(np.zeros(4)).delete()
    assert list(gpu.upload(np.ones(16))) == [1] * 16
    assert_driver_agrees(gpu)


def test_making_room_for_one_output_does_not_free_another(new_gpu, no_automatic_collection):
    gpu = new_gpu(memory_limit=48)
    k = gpu.kernel(lambda v: {"a": v, "b": -v}, output=[4], pipeline=True)
    first = k(1.0)
    held = first["b"].clone()
    in_a_cycle([first, gpu.upload(np.zeros(4))])
    del first
    second = k(2.0)
    assert (list(second["a"]), list(second["b"]), list(held)) == ([2] * 4, [-2] * 4, [-1] * 4)


def test_an_impossible_shape_is_refused_before_any_allocation(new_gpu):
    gpu = new_gpu()
    with pytest.raises(OutOfMemoryError, match=r"\(1000000, 1000000\).*the limit is"):
        gpu.kernel(lambda v: v[0], shape=(10**6, 10**6))([1.0])
    assert gpu.memory().allocations == 0


def test_too_many_arrays_are_refused_with_the_limit(gl_gpu):
    arrays = gl_gpu.info.limits["arrays per kernel"]

    def total(count):
        names = [f"a{n}" for n in range(count)]
        text = f"lambda {', '.join(names)}: {' + '.join(f'{name}[0]' for name in names)}"
        return gl_gpu.kernel(text, output=[1])(*[[float(n)] for n in range(count)])

    def several(count):
        return gl_gpu.kernel(f"lambda: { ({str(n): n for n in range(count)}) }", output=[1])()

    before = gl_gpu.memory().allocations
    with pytest.raises(BackendError, match=f"reads {arrays + 1} arrays.* limit .* is {arrays}"):
        total(arrays + 1)
    assert gl_gpu.memory().allocations == before
    assert total(arrays)[0] == sum(range(arrays))
    assert [value[0] for value in several(19).values()] == list(range(19))


def test_after_a_reset_kernels_recompile_and_old_textures_raise(new_gpu):
    gpu = new_gpu()
    k = gpu.kernel(increment, pipeline=True)
    old = k([1.0])
    gpu.reset()
    new = k([2.0])
    for use in (old.to_array, old.clone, old.clear, lambda: k(old)):
        with pytest.raises(ContextLostError, match="reset"):
            use()
    old.delete()
    assert (list(k(new)), k.stats.compiles, gpu.memory().textures) == ([4], 2, 1)


def test_a_destroyed_gpu_holds_nothing_and_says_so(new_gpu):
    with new_gpu() as gpu:
        k = gpu.kernel(increment, pipeline=True)
        t = k([1.0])
    memory = gpu.memory()
    assert (memory.textures, memory.bytes_in_use, memory.bytes_pooled, memory.programs) == (0, 0, 0, 0)
    for use in (t.to_array, lambda: k([1.0]), lambda: gpu.upload([1.0]), gpu.finish, gpu.trim, gpu.reset):
        with pytest.raises(BackendError, match="destroyed"):
            use()
    t.delete()
    gpu.destroy()


def test_a_destroyed_kernel_frees_its_program_and_not_its_results(new_gpu):
    gpu = new_gpu()
    k, twin = (gpu.kernel(increment, pipeline=True) for _ in range(2))
    t, _ = k([1.0]), twin([1.0])
    k.destroy()
    assert gpu.memory().programs == 0
    with pytest.raises(gpukern.GpuKernError, match="destroyed"):
        k([1.0])
    assert list(twin(t)) == [3]


def test_the_count_of_gl_objects_sees_a_leak(gl_gpu, monkeypatch):
    with gpukern.GPU("gpu", pool_limit=0, stage=gl_gpu.info.stage) as gpu:
        start = gl_objects(gpu)
        monkeypatch.setattr(gpu._engine.backend, "free", lambda buffer: None)
        gpu.upload(np.zeros(8)).delete()
        assert gpu.memory().bytes_in_use == gpu.memory().bytes_pooled == 0  # its own figures show nothing
        leaked = gl_objects(gpu) - start
        assert (leaked["Texture"], leaked["bytes"]) == (1, 32)
        with pytest.raises(AssertionError):
            assert_driver_agrees(gpu)


def test_more_live_kernels_than_the_cache_holds_compile_once_and_then_make_room(new_gpu, monkeypatch):
    monkeypatch.setattr(programs, "MOST_PROGRAMS", 4)
    monkeypatch.setattr(programs, "_VARIANTS_PER_STEP", 2)
    monkeypatch.setattr(gpukern.calls.resolve, "_MOST_FAMILIES", 4)
    gpu = new_gpu()
    kernels = [gpu.kernel(f"lambda a: a[thread.x] + {number}") for number in range(7)]
    counts = []
    for _ in range(2):
        for values in (np.float32([1]), np.int32([1])):
            assert [k(values)[0] for k in kernels] == list(range(1, 8))
        counts.append(gpu._engine.backend.programs.compiles)
    assert counts[0] == counts[1]
    del kernels
    gc.collect()
    gpu.trim()
    assert gpu.memory().programs == 4


def test_a_caught_fault_does_not_visit_the_live_textures(new_gpu):
    gpu = new_gpu()
    ahead = gpu.kernel("lambda a: a[thread.x + 1]")
    piped = gpu.kernel("lambda a: a[thread.x + 1]", pipeline=True, immutable=True)
    gone = gpu.upload([1.0])
    gone.delete()

    def events_in_faults():
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            for fail in (lambda: ahead([1.0]), lambda: piped([1.0]).to_array(), lambda: piped(gone)):
                with pytest.raises((gpukern.KernelIndexError, gpukern.DeletedTextureError)):
                    fail()
        finally:
            sys.setprofile(None)
        return len(events)

    few = min(events_in_faults(), events_in_faults())
    live = [gpu.upload([1.0]) for _ in range(1000)]
    before = gpu.memory().bytes_in_use
    assert events_in_faults() < few + len(live)
    gc.collect()
    assert gpu.memory().bytes_in_use <= before
