"""Replayed calls, against the general launch and against plain arithmetic."""

import collections
import contextlib
import gc
import random
import threading
import weakref
from dataclasses import astuple

import numpy as np
import pytest

import gpukern
from gpukern import GPU, GpuKernError, KernelIndexError, StaleTextureError, thread, xp
from gpukern.calls import replay, steady
from gpukern.runtime.replays import WARM_UP
from tests.injection import at_every_point, interrupt

RAMP = np.float32([0, 1, 2, 3, 4])
WARM = WARM_UP + 8
gain = 1.0


def shift(a):
    return a[thread.x] + 1


def mix(a, b, weight):
    return a[thread.x] * 0.5 + b[thread.x] * weight


def lookup(a):
    return a[thread.x] + 1 + 0 * a[int(a[thread.x]) // 12]  # it faults from 60 on


def grow(a):
    return a[thread.x] + gain


@pytest.fixture
def replayed(new_gpu, monkeypatch):
    """Whether each call that was offered for replay was replayed."""
    monkeypatch.delenv("GPUKERN_DISABLE", raising=False)  # on OpenGL, an unproved check rules out replay
    if new_gpu.mode == "dev" or new_gpu().info.stage == "numpy":
        pytest.skip("Python runs the kernel itself, so there is nothing to gain")
    outcomes, original = [], replay.Replayer.replay
    frame_of = replay._getframe
    monkeypatch.setattr(replay, "_getframe", lambda depth: frame_of(depth + 2))

    def counted(self, arguments):
        handle = original(self, arguments)
        outcomes.append(handle is not None)
        return handle

    monkeypatch.setattr(replay.Replayer, "replay", counted)
    return outcomes


def history(gpu, seed):
    """All that a random loop, which is disturbed now and then, can see of its own calls."""
    rng, seen = random.Random(seed), []
    functions = rng.choices([shift, mix, lookup], [5, 4, 1], k=3)
    kernels = [gpu.kernel(f, pipeline=True, immutable=rng.random() < 0.4) for f in functions]
    held = [gpu.upload(RAMP * n) for n in range(3)]
    body = [[rng.randrange(3) for _ in range(4)] for _ in range(rng.randrange(1, 4))]
    aside = []
    with contextlib.ExitStack() as scopes:
        for turn in range(150):
            for which, here, there, other in body:
                try:
                    more = (held[other], turn % 3 / 8) if functions[which] is mix else ()
                    held[here] = kernels[which](held[there], *more)
                except GpuKernError as error:
                    seen.append(str(error))
                    held = [gpu.upload(RAMP * n) for n in range(3)]
            here = rng.randrange(3)
            with contextlib.suppress(GpuKernError):
                match rng.randrange(150):
                    case 0:
                        aside = [held[here]]
                    case 1:
                        aside = [held[here].clone()]
                    case 2:
                        aside = [xp.asarray(held[here])]
                    case 3:
                        gpukern.keep(held[here])
                    case 4:
                        held[here].delete()
                    case 5:
                        held[here] = held[here - 1]
                    case 6:
                        scopes.close() if here else scopes.enter_context(gpukern.scope())
                    case 7:
                        body[0][rng.randrange(4)] = here
                    case 8:
                        seen.append([(k.stats.calls, k.stats.clones) for k in kernels])
                    case 9:
                        seen += [astuple(gpu.memory())[:-1], *map(look_at, held + aside)]
        seen += [[(k.stats.calls, k.stats.clones) for k in kernels], astuple(gpu.memory())[:-1]]
        return [*seen, *map(look_at, held + aside)]


def look_at(values):
    try:
        return getattr(values, "ref_count", None), np.asarray(values).tobytes()
    except GpuKernError as error:
        return str(error)


def test_no_program_can_tell_it_from_the_general_launch(new_gpu, replayed, monkeypatch):
    histories = []
    for launch in (steady.step, lambda *args: None):
        monkeypatch.setattr(steady, "step", launch)
        gpu = new_gpu()
        histories.append([history(gpu, seed) for seed in range(60)])
    assert histories[0] == histories[1]
    assert sum(replayed) > 2000


def test_a_loop_of_several_kernels_is_replayed_throughout(new_gpu, replayed):
    gpu = new_gpu()
    first, second, third = (gpu.kernel(f, pipeline=True) for f in (shift, mix, shift))
    state, expected = gpu.upload(RAMP), RAMP
    for _ in range(100):
        shifted = first(state)
        mixed = second(state, shifted, 0.5)
        state = third(mixed)
        expected = expected * 0.5 + (expected + 1) * 0.5 + 1
    assert all(replayed[-200:]) and len(replayed) > 200
    assert list(state) == list(expected)


def run(kernel, texture, between, steps=2 * WARM):
    """`between` happens half way, once the calls are being replayed."""
    box = [texture]
    del texture
    for step in range(steps):
        box[0] = kernel(box[0])
        if step == WARM - 1:
            between()
    return box[0]


def test_a_change_to_a_captured_number_or_its_type_is_seen(new_gpu, replayed, monkeypatch):
    gpu = new_gpu()
    for value in (3.0, 5):
        monkeypatch.setitem(globals(), "gain", 1.0)
        result = run(
            gpu.kernel(grow, pipeline=True), gpu.upload(RAMP), lambda v=value: globals().update(gain=v)
        )
        assert list(result) == list(RAMP + WARM * (1 + value))
    assert any(replayed)


@pytest.mark.parametrize("owner", ["kernel", "gpu"])
def test_a_function_that_is_added_again_is_seen(new_gpu, replayed, owner):
    gpu = new_gpu()
    kernel = gpu.kernel("lambda a: a[thread.x] + size()", pipeline=True)
    add = (kernel if owner == "kernel" else gpu).add_function
    add("def size():\n    return 1.0")
    result = run(kernel, gpu.upload(RAMP), lambda: add("def size():\n    return 4.0"))
    assert list(result) == list(RAMP + WARM * 5)
    assert any(replayed)


def test_new_settings_and_a_profile_are_seen(new_gpu, replayed):
    gpu = new_gpu()
    kernel = gpu.kernel(shift, pipeline=True)
    assert run(kernel, gpu.upload(RAMP), lambda: kernel.set_shape(3)).shape == (3,)
    with contextlib.ExitStack() as stack:
        profiles = []
        run(kernel, gpu.upload(RAMP), lambda: profiles.append(stack.enter_context(gpukern.profile())))
    assert profiles[0].kernels["shift"].calls == WARM
    assert any(replayed)


def test_a_new_default_gpu_is_seen(new_gpu, replayed, worker):
    kernel = gpukern.kernel(shift, pipeline=True)
    other = new_gpu()
    with pytest.raises(gpukern.ArgumentError, match="another GPU"):
        run(kernel, worker.upload(RAMP), lambda: gpukern.set_default_gpu(other))
    assert any(replayed)


def test_a_fault_is_raised_by_the_read(new_gpu, replayed):
    gpu = new_gpu()
    kernel = gpu.kernel(lookup, pipeline=True)
    assert list(run(kernel, gpu.upload(RAMP), bool, 56)) == list(RAMP + 56)
    with pytest.raises(KernelIndexError, match="lookup"):
        run(kernel, gpu.upload(RAMP), bool, 70).to_array()
    assert any(replayed) or gpu.mode == "gpu"  # a draw's faults are known only later


def test_another_thread_does_not_draw_over_this_ones_result(new_gpu, replayed):
    gpu = new_gpu()
    kernel, start, results = gpu.kernel(shift, pipeline=True), gpu.upload(RAMP), {}

    def work(name, times):
        for _ in range(times):
            earlier, results[name] = results.get(name), kernel(start)
            if earlier is not None and not earlier.deleted:
                results["not drawn over"] = name
            del earlier

    for name in range(3):  # a new thread usually gets the identifier of the one that has ended
        (other := threading.Thread(target=work, args=(name, WARM))).start()
        other.join()
    assert any(replayed)
    assert {name: list(result) for name, result in results.items()} == {n: list(RAMP + 1) for n in range(3)}


def test_a_result_that_was_drawn_over_says_where(new_gpu, replayed):
    gpu = new_gpu()
    kernel, start, latest = gpu.kernel(shift, pipeline=True), gpu.upload(RAMP), None
    for step in range(WARM + 1):
        earlier = latest if step == WARM else None
        latest = kernel(start)
    assert replayed[-1]
    with pytest.raises(
        StaleTextureError, match=r"made at .*test_replay.py.* kernel shift, at .*test_replay.py"
    ):
        earlier.to_array()


def test_results_that_were_dropped_unseen_keep_to_the_pools_limit(new_gpu, replayed):
    gpu = new_gpu(pool_limit=4 * 1024)
    kernel, state = gpu.kernel(shift, pipeline=True, immutable=True), gpu.upload(np.zeros(256))
    frames = collections.deque(maxlen=10)
    for step in range(120):
        state = kernel(state)
        frames.append(state) if step < 80 else frames.clear()
    assert len(gpu._engine.pool.storages) <= 2 + 4  # asking `memory()` would free the others
    assert list(state) == [120] * 256


def test_nothing_waits_for_the_garbage_collector(new_gpu, replayed):
    gpu = GPU(new_gpu.mode)
    kernel = gpu.kernel(shift, pipeline=True).build(RAMP)
    gc.collect()
    gc.disable()
    try:
        result = run(kernel, gpu.upload(RAMP), bool)
        alive = weakref.ref(result), weakref.ref(gpu._engine)
        del result
        assert replayed[-1] and alive[0]() is None
        del kernel, gpu
        assert alive[1]() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("feeds_itself", [True, False])
@pytest.mark.parametrize("calls", [WARM_UP + 2, WARM], ids=["recorded", "replayed"])
def test_an_interrupt_anywhere_loses_nothing(new_gpu, feeds_itself, calls):
    gpu = new_gpu()
    kernel, start, latest = gpu.kernel(shift, pipeline=True), gpu.upload(RAMP), [None]

    def step():
        return kernel(latest[0] if feeds_itself else start)

    def set_up():
        gpu.memory()
        gpu._engine.replays.warm_up = WARM_UP
        latest[0] = start
        for _ in range(calls):
            latest[0] = step()

    for _ in at_every_point(step, interrupt, set_up, 50 if gpu.mode == "dev" else 1):
        assert not gpu._engine.lock._is_owned()
        fresh = [gpu.upload(RAMP * 100), gpu.upload(RAMP * 100)]  # these take any storage pooled by mistake
        if feeds_itself or not latest[0].deleted:
            assert list(latest[0]) == list(RAMP + (calls if feeds_itself else 1))
        latest[0] = None
        del fresh
        assert list(start) == list(RAMP)
        assert gpu.memory().textures == 1
