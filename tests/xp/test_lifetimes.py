"""Arrays in the counts, in scopes, on threads, in pickles, and on a GPU that has gone."""

import asyncio
import copy
import gc
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern
from gpukern import Array, DeletedTextureError, thread, xp
from gpukern.testing import assert_no_leaks
from tests.extras import need
from tests.injection import at_every_point, interrupt

RAMP = np.arange(2048, dtype=np.float32)


def turn(a):
    return a[thread.x - 1]


def bump(a):
    a[thread.x] += 1


def bump_both(a, b):
    a[thread.x] += 1
    b[thread.x] += 1


class Body(NamedTuple):
    mass: float
    speed: float


def counts(gpu):
    memory = gpu.memory()
    return memory.textures, memory.bytes_in_use


def test_arrays_are_counted_and_freed(new_gpu):
    gpu = new_gpu()
    a = xp.asarray(RAMP, device=gpu)
    doubled, view, zeros = a * 2, a[1:], xp.zeros(2048, device=gpu)
    assert counts(gpu) == (3, 2 * RAMP.nbytes)  # a broadcast has no storage until something needs it
    gpu.finish()
    assert counts(gpu) == (3, 3 * RAMP.nbytes)
    del a, zeros
    assert counts(gpu) == (2, 2 * RAMP.nbytes)
    last = view[-2:] + doubled[-2:]
    del view, doubled
    assert counts(gpu)[0] == 1 and counts(gpu)[1] <= 16
    del last
    assert counts(gpu) == (0, 0)


def test_the_leak_check_sees_new_arrays_but_not_new_values(new_gpu):
    gpu = new_gpu()
    a = xp.asarray(RAMP, device=gpu) + 1
    with assert_no_leaks(gpu):
        a += xp.sort(a)
        gpu.kernel(bump)(a)
        assert float(a[0]) == 3
    with pytest.raises(AssertionError, match=r"1 x \(5,\) float32 array"), assert_no_leaks(gpu):
        _kept = a[:5] * 2


def test_running_out_of_memory_spoils_no_array(new_gpu):
    gpu = new_gpu(memory_limit=3 * RAMP.nbytes)
    a = xp.asarray(RAMP, device=gpu)
    turned, large = gpu.kernel(turn)(a), xp.concat([a] * 4) * 2
    with pytest.raises(gpukern.OutOfMemoryError, match="memory_limit"):
        np.asarray(large)
    assert_array_equal(turned, np.roll(RAMP, 1))
    earlier, full = a.copy(), xp.asarray(RAMP, device=gpu)
    with pytest.raises(gpukern.OutOfMemoryError):
        gpu.kernel(bump)(a)
    del large, full, turned
    gpu.kernel(bump)(a)
    assert_array_equal([earlier, a], [RAMP, RAMP + 1])


def test_a_scope_ends_what_kernels_make_in_it(new_gpu):
    gpu = new_gpu()
    outer, turning = xp.asarray(RAMP, device=gpu), gpu.kernel(turn)

    async def in_a_task():
        with gpukern.scope():
            return await turning.call_async(outer)

    with gpukern.scope() as scope:
        made = [turning(outer), turning.repeat(3, outer), gpu.upload(RAMP) + 1]
        gpu.kernel(bump)(outer)
        kept, view = scope.keep(made[0] * 2), outer[:2]
        tidied = gpukern.tidy(lambda: turning(outer + 1))()
        assert float(tidied[1]) == 2
    for array in *made, tidied, asyncio.run(in_a_task()):
        with pytest.raises(DeletedTextureError, match="end of the scope"):
            turning(array)
        assert "was deleted" in repr(array)
    assert view.tolist() == [1, 2]
    assert_array_equal(kept, np.roll(RAMP, 1) * 2)
    gpukern.dispose([kept, view])
    assert counts(gpu) == (0, 0)


def test_threads_share_arrays_and_kernels(new_gpu):
    gpu = new_gpu()
    size = 8 if gpu.mode == "dev" else 2048
    base, total = xp.asarray(RAMP[:size], device=gpu), xp.zeros(size, device=gpu)
    turning, bumping = gpu.kernel(turn), gpu.kernel(bump)

    def work(number):
        a = base
        for _ in range(30):
            a = turning(a) + float(number)
            bumping(total)
        return np.asarray(a)

    with ThreadPoolExecutor(3) as pool:
        for number, result in enumerate(pool.map(work, range(3))):
            assert_array_equal(result, np.roll(RAMP[:size], 30) + 30 * number)
    assert_array_equal(total, 90)
    assert counts(gpu)[0] == 2


@pytest.mark.parametrize(
    ("end", "error"), [("reset", gpukern.ContextLostError), ("destroy", gpukern.BackendError)]
)
def test_arrays_go_with_their_gpu(new_gpu, end, error):
    gpu = new_gpu()
    stored, turning = xp.asarray(RAMP, device=gpu), gpu.kernel(turn)
    np.asarray(stored)
    arrays = [stored, stored + 1, turning(stored), stored[0], xp.zeros(3, device=gpu)]
    getattr(gpu, end)()
    for array in arrays:
        for use in np.asarray, turning, gpu.kernel(bump), pickle.dumps, lambda a: float(a.sum()):
            with pytest.raises(error):
                use(array.reshape(-1))
        assert repr(array).startswith("<Array: ")
    assert counts(gpu) == (0, 0)
    if end == "reset":
        assert turning(xp.arange(3, device=gpu)).tolist() == [2, 0, 1]


def test_an_array_pickled_in_one_mode_loads_in_another(worker):
    with gpukern.GPU("cpu") as sender:
        a = xp.asarray(np.arange(6, dtype=np.int64).reshape(2, 3) << 40, device=sender)
        rows = sender.kernel(lambda a: Body(a[thread.x], 2.0))(xp.arange(3.0, device=sender))
        sent = [a.T + 1, a, a, a[0, 1], a[:0], a > 0, rows]
        expected, pickled = [np.asarray(each) for each in sent], pickle.dumps(sent)
    loaded = pickle.loads(pickled)
    for array, values in zip(loaded, expected, strict=True):
        assert type(array) is Array and array.device is worker
        assert_array_equal(np.asarray(array), values, strict=True)
    assert loaded[1] is loaded[2] and hash(loaded[3]) == hash(2**40)
    assert worker.kernel(lambda b: b[thread.x].mass * b[thread.x].speed)(loaded[-1]).tolist() == [0, 2, 4]


def test_a_pickle_of_a_newer_format_is_refused(worker):
    load, (number, *contents) = xp.zeros(1).__reduce__()
    with pytest.raises(pickle.UnpicklingError, match="this array was pickled in format"):
        load(number + 1, *contents)


def test_a_captured_array_travels_with_its_kernel(worker):
    need("cloudpickle")
    table = xp.arange(3)
    loaded, kernel = pickle.loads(pickle.dumps((table, gpukern.kernel(lambda: table[thread.x], shape=3))))
    loaded += 5
    assert kernel().tolist() == [5, 6, 7] and table.tolist() == [0, 1, 2]


def test_copies_stay_on_their_gpu_and_go_their_own_way(gpu):
    a = xp.arange(4, device=gpu)
    shallow, deep = copy.copy(a[1:]), copy.deepcopy({"a": a, "same": a})
    gpu.kernel(bump)(a)
    assert deep["a"] is deep["same"] and deep["a"].device is shallow.device is gpu
    assert (shallow.tolist(), deep["a"].tolist()) == ([1, 2, 3], [0, 1, 2, 3])


def test_dlpack_goes_both_ways(gpu):
    values = np.arange(6, dtype=np.int16).reshape(2, 3)
    a = xp.from_dlpack(values.T, device=gpu)
    values[...] = 0
    assert_array_equal(np.from_dlpack(a[::-1]), np.int16([[2, 5], [1, 4], [0, 3]]), strict=True)
    assert xp.from_dlpack(gpu.upload([1, 2]), copy=False).device is gpu


class Scene:
    """Arrays from before an interrupt, and what a program might be doing when it comes."""

    def __init__(self, gpu):
        self.gpu, self.numbers = gpu, map(float, itertools.count())
        self.turn, self.bump, self.bump_both = map(gpu.kernel, (turn, bump, bump_both))

    def set_up(self):
        self.values = RAMP + next(self.numbers)
        self.a, self.b = (xp.asarray(self.values, device=self.gpu) for _ in "ab")
        self.later = self.turn(self.turn(self.b * 2)) + self.b

    def read(self):
        np.asarray(self.later)

    def call(self):
        self.turn(self.a)

    def write(self):
        self.bump(self.a)

    def write_a_view_and_another(self):
        self.bump_both(self.b[::-1], self.a)

    def check(self, action):
        fresh = xp.asarray(RAMP * 0, device=self.gpu)  # it would get storage that was pooled by mistake
        assert_array_equal(self.later, np.roll(self.values * 2, 2) + self.values)
        steps = set()
        for array in (self.a, self.b) if action is not Scene.write else (self.a,):
            try:
                steps.update(np.asarray(array) - self.values)
            except DeletedTextureError as error:
                assert "interrupted" in str(error) and action.__name__.startswith("write")
        assert steps in (set(), {0}) or (steps == {1} and action.__name__.startswith("write"))
        del fresh, self.a, self.b, self.later, array
        if counts(self.gpu) != (0, 0):
            gc.collect()
        assert counts(self.gpu) == (0, 0)


@pytest.mark.parametrize("action", [Scene.read, Scene.call, Scene.write, Scene.write_a_view_and_another])
@pytest.mark.parametrize("stride", [67, pytest.param(9, marks=pytest.mark.slow)])
def test_an_interrupt_leaves_each_array_right_or_raising(new_gpu, action, stride):
    if new_gpu.mode == "dev":
        pytest.skip("its runtime is cpu mode's")
    scene = Scene(new_gpu())
    scene.set_up()
    action(scene)
    scene.check(action)
    for _ in at_every_point(lambda: action(scene), interrupt, scene.set_up, stride):
        scene.check(action)
