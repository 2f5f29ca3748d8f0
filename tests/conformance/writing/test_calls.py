"""What may be written to, and how a call that writes goes with the other ways to call a kernel."""

import asyncio
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

import gpukern
from gpukern import thread
from gpukern.testing import assert_no_leaks
from tests.injection import at_every_point, interrupt


def double(a):
    a[thread.y, thread.x] *= 2


def count(places, bins):
    bins[places[thread.x]] += 1


def shift(source, target):
    target[thread.x] = source[thread.x] + 1


def tally(places, bins, steps):
    steps[thread.x] += 1
    assert steps[thread.x] < 10
    bins[places[thread.x]] += 1


def count_and_move(places, bins):
    bins[places[thread.x]] += 1
    return places[thread.x] + 1


def ints(*shape):
    return np.arange(np.prod(shape), dtype=np.int32).reshape(shape)


VIEWS = {
    "strided": lambda a: a[1::2, ::3],
    "transposed": lambda a: a.T,
    "reversed": lambda a: a[::-1, ::-1],
    "byte-swapped": lambda a: a.view(a.dtype.newbyteorder())[:1, :5],
    "unaligned": lambda a: a.reshape(-1).view(np.uint8)[5:13].view(np.int32).reshape(1, 2),
    "subclass": lambda a: a.view(np.recarray),
    "empty": lambda a: a[:0],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_view_is_written_through(gpu, view):
    whole, expected = ints(6, 9), ints(6, 9)
    view(expected)[...] *= 2
    with assert_no_leaks(gpu):
        assert gpu.kernel(double)(view(whole)) is None
    assert_array_equal(whole, expected)


def test_the_fields_of_records_are_written(gpu):
    @dataclass
    class State:
        x: np.ndarray
        v: np.ndarray

    @gpu.kernel
    def move(p):
        p.x[thread.x] += p.v[thread.x]

    state = State(ints(5), ints(5) * 10)
    table = np.rec.fromarrays([state.x, state.v], names="x,v")
    move(state)
    move(State(table["x"], table["v"]))
    assert state.x.tolist() == table["x"].tolist() == [0, 11, 22, 33, 44]
    assert move.stats.clones == 0  # the columns interleave, but do not overlap


def test_a_written_array_keeps_its_type_and_sets_the_precision(compiled_gpu, doubles):
    gpu = compiled_gpu
    kernel = gpu.kernel(shift)
    for dtype in (np.float32, np.float64, np.float32, np.float64):
        out = np.zeros(2, dtype)
        kernel(np.full(2, 2.0**-30), out)
        assert out.tolist() == [1 + 2.0**-30 if dtype is np.float64 else 1] * 2
    out = np.full(3, 0.1)
    gpu.kernel(shift, precision="single", shape=2)(np.full(2, 2.0**-30), out)
    assert out.tolist() == [1, 1, 0.1]


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda gpu: read_only(ints(2, 5)), "read-only"),
        (lambda gpu: ints(2, 5).tolist(), "np.array"),
        (lambda gpu: gpu.upload(ints(2, 5)), "texture"),
        (lambda gpu: memoryview(ints(2, 5)), "memoryview"),
        (lambda gpu: as_strided(ints(6), (2, 5), (4, 4)), "share memory"),
        (lambda gpu: np.ma.array(ints(2, 5)), "masked"),
    ],
)
def test_what_cannot_be_written_is_refused_even_by_a_warm_kernel(gpu, make, cause):
    kernel = gpu.kernel(double)
    kernel(ints(2, 5))
    with pytest.raises(gpukern.GpuKernError, match=cause):
        kernel(make(gpu))


def test_the_shape_never_comes_from_an_array_that_is_written_anywhere(gpu):
    @gpu.kernel
    def mirrored(places, bins):
        bins[places[len(places) - 1 - thread.x]] += 1

    bins = np.zeros(50, np.int32)
    mirrored(ints(3), bins)
    assert bins.sum() == 3

    def spread(bins):
        bins[thread.x // 2] += 1

    with pytest.raises(gpukern.ArgumentError, match="shape="):
        gpu.kernel(spread)(bins)
    with pytest.raises(gpukern.OutOfMemoryError, match="limit"):
        gpu.kernel(spread, shape=2**31)(bins)


@pytest.mark.parametrize(
    ("read", "written"), [(np.s_[:], np.s_[:]), (np.s_[:-1], np.s_[1:]), (np.s_[::-1], np.s_[:])]
)
def test_a_parameter_that_is_only_read_sees_the_values_from_before_the_call(new_gpu, read, written, caplog):
    gpu, a, expected = new_gpu(), ints(70) ** 2, ints(70) ** 2
    expected[written] = expected[read] + 1
    kernel = gpu.kernel(shift, debug=True)
    with gpukern.profile() as profile:
        kernel(a[read], a[written])
    assert_array_equal(a, expected)
    assert kernel.stats.clones == gpu.memory().clones == profile.total.clones == 1


def test_two_written_parameters_must_not_overlap(gpu):
    kernel, a = gpu.kernel(tally), np.zeros(8, np.int32)
    with pytest.raises(gpukern.ArgumentError, match="both `bins` and `steps`"):
        kernel(ints(4), a[:4], a[3:7])
    assert not a.any()
    kernel(ints(4), a[::2], a[1::2])
    assert (a == 1).all()


@pytest.mark.parametrize("step", [1, 2])
def test_a_fault_leaves_every_array_as_it_was(gpu, step):
    bins, steps = ints(40), np.zeros(40 * step, np.int32)[::step]
    steps[-1] = 9
    with assert_no_leaks(gpu), pytest.raises(gpukern.KernelAssertionError):
        gpu.kernel(tally)(ints(40), bins, steps)
    assert_array_equal(bins, ints(40))
    assert steps.sum() == 9
    gpu.finish()  # it has been reported


def test_the_fault_of_a_texture_that_it_reads_is_raised(gpu):
    spoiled = gpu.kernel(lambda a: 1 // a[thread.x], pipeline=True)(ints(4))
    out = ints(4)
    with pytest.raises(gpukern.KernelZeroDivisionError):
        gpu.kernel(shift)(spoiled, out)
    assert_array_equal(out, ints(4))


@pytest.mark.parametrize("step", [1, 2])
def test_ctrl_c_leaves_all_of_the_writes_or_none(new_gpu, step):
    gpu = new_gpu()
    kernel, places = gpu.kernel(tally), ints(3)
    bins, steps = np.zeros(3, np.int32), np.zeros(3 * step, np.int32)[::step]
    kernel(places, bins, steps)

    def clear():
        bins[:] = steps[:] = 0
        gpu.finish()

    outcomes = set()
    for _ in at_every_point(
        lambda: kernel(places, bins, steps), interrupt, clear, 23 if new_gpu.mode == "gpu" else 5
    ):
        outcomes.add((*bins, *steps))
        assert gpu.memory().bytes_in_use == 0
    assert outcomes == {(0,) * 6, (1,) * 6}
    assert (*bins, *steps) == (1,) * 6


def test_it_may_also_return_a_texture_and_run_inside_combine(gpu):
    bins, piped = np.zeros(8, np.int32), gpu.kernel(count_and_move, pipeline=True)
    with assert_no_leaks(gpu):
        assert piped(piped(ints(3), bins), bins).to_array().tolist() == [2, 3, 4]
    assert bins.tolist() == [1, 2, 2, 1, 0, 0, 0, 0]
    assert gpu.kernel(count, pipeline=True)(ints(3), np.zeros(3, np.int32)) is None

    look, move = gpu.kernel(lambda a: a[thread.x] * 2), gpu.kernel(count_and_move)

    @gpukern.combine
    def steps():
        before = look(bins)
        moved = move(look(ints(3)), bins)
        assert isinstance(moved, gpukern.Texture)
        return before, moved, look(bins)

    before, moved, after = steps()
    assert (before[:5].tolist(), moved.tolist()) == ([2, 4, 4, 2, 0], [1, 3, 5])
    assert after[:5].tolist() == [4, 4, 6, 2, 2]


def test_repeat_makes_the_writes_of_every_step_or_of_none(gpu):
    kernel, bins, steps = gpu.kernel(tally), np.zeros(3, np.int32), np.zeros(3, np.int32)
    assert kernel.repeat(0, ints(3), bins, steps) is kernel.repeat(6, ints(3), bins, steps) is None
    with pytest.raises(gpukern.KernelAssertionError):
        kernel.repeat(6, ints(3), bins, steps)
    assert bins.tolist() == steps.tolist() == [6, 6, 6] and kernel.stats.calls == 6

    moving, bins = gpu.kernel(count_and_move), np.zeros(5, np.int32)
    assert moving.repeat(3, ints(3), bins).tolist() == [3, 4, 5]
    with pytest.raises(gpukern.KernelIndexError):
        moving.repeat(4, ints(3), bins)
    assert bins.tolist() == [1, 2, 3, 2, 1]

    a = np.zeros(5, np.int32)
    gpu.kernel(shift).repeat(3, a[:-1], a[1:])
    assert a.tolist() == [0, 1, 2, 3, 3]


def test_repeat_keeps_the_precision_of_a_texture(gpu, doubles):
    @gpu.kernel
    def creep(a, calls):
        calls[0] += 1
        return a[thread.x] + 2.0**-40

    calls = np.zeros(1, np.int32)
    assert creep.repeat(3, gpu.upload([1.0], dtype=np.float64), calls).tolist() == [1 + 3 * 2.0**-40]
    assert calls[0] == 3


def test_repeat_draws_the_random_numbers_of_single_calls(gpu):
    def walk(a):
        a[thread.x] += gpukern.random()

    (one, a), (other, b) = [(gpu.kernel(walk, seed=1), np.zeros(5, np.float32)) for _ in range(2)]
    one.repeat(3, a)
    one(a)
    for _ in range(4):
        other(b)
    assert_array_equal(a, b)


def test_call_async_writes(gpu):
    bins = np.zeros(3, np.int32)
    assert asyncio.run(gpu.kernel(count).call_async([0, 2, 2], bins)) is None
    assert bins.tolist() == [1, 0, 2]


def test_a_cancelled_call_async_writes_nothing(gpu):
    kernel, bins, lock = gpu.kernel(count), np.zeros(3, np.int32), gpu._engine.lock
    kernel.build([0, 2, 2], bins)

    async def cancel():
        with lock:  # so that the call is still waiting when it is cancelled
            task = asyncio.create_task(kernel.call_async([0, 2, 2], bins))
            await asyncio.sleep(0.01)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task

    asyncio.run(cancel())  # which waits for the other thread
    assert not bins.any()


def test_a_call_over_the_memory_limit_changes_nothing(new_gpu):
    gpu, a = new_gpu(memory_limit=1000), ints(40, 40)
    with pytest.raises(gpukern.OutOfMemoryError):
        gpu.kernel(double)(a)
    assert_array_equal(a, ints(40, 40))
    assert gpu.memory().bytes_in_use == 0


def test_looking_at_a_kernel_writes_nothing_and_profiling_it_writes_once(worker):
    kernel, bins = pickle.loads(pickle.dumps(worker.kernel(count))), np.zeros(3, np.int32)
    assert "added to anywhere" in kernel.build(ints(3), bins).explain(ints(3), bins)
    assert "void main" in kernel.glsl(ints(3), bins)
    with gpukern.profile() as profile:
        kernel(ints(3), bins)
    assert bins.tolist() == [1, 1, 1]
    assert (profile.kernels["count"].calls, profile.kernels["count"].bytes_read) == (1, 12)
