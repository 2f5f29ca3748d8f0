"""The short launch of a steady loop's step, against the general one."""

import contextlib
import random
from dataclasses import astuple

import numpy as np
import pytest

from gpukern import GpuKernError, scope, thread
from gpukern.calls import steady
from tests.injection import at_every_point, interrupt

RAMP = np.float32([0, 1, 2, 3])


def shift(a):
    return a[thread.x] + 1


def lookup(a):
    return a[int(a[thread.x]) // 3] + 1  # it faults once the values have grown


def whole(a):
    return int(a[thread.x])


def history(gpu, seed):
    """All that a random program can see of its own calls."""
    rng, seen = random.Random(seed), []
    kernels = [
        gpu.kernel(f, pipeline=True, immutable=n % 3 == 2) for n, f in enumerate([shift] * 3 + [whole])
    ]
    kernels += [gpu.kernel(lookup, pipeline=True), gpu.kernel(shift, pipeline=True, shape=3)]
    held = [gpu.upload(RAMP) for _ in range(3)]
    with contextlib.ExitStack() as scopes:
        for _ in range(60):
            here, there, kernel = rng.randrange(3), rng.randrange(3), rng.choice(kernels)
            try:
                match rng.randrange(12):
                    case 0:
                        held[here] = gpu.upload(RAMP)
                    case 1:
                        held[here] = held[there].clone()
                    case 2:
                        held[here].delete()
                    case 3:
                        scopes.close() if here else scopes.enter_context(scope())
                    case _:
                        for _ in range(rng.randrange(1, 5)):
                            held[here] = kernel(held[there])
            except GpuKernError as error:
                seen.append(str(error))
                held[there] = gpu.upload(RAMP)
            if rng.random() < 0.4:  # not always, since looking empties the queue of dropped results
                seen += [astuple(gpu.memory())[:-1], [(k.stats.calls, k.stats.clones) for k in kernels]]
                seen += map(look_at, held)
    return seen


def look_at(texture):
    try:
        return texture.ref_count, texture.dtype, texture.to_array().tolist()
    except GpuKernError as error:
        return str(error)


# A scope ends its textures in no fixed order, so a pool that had to choose between sizes would vary.
@pytest.mark.parametrize("pool_limit", [2**20, 12])
def test_no_program_can_tell_it_from_the_general_launch(new_gpu, monkeypatch, pool_limit):
    taken, step = [], steady.step

    def counted(*args):
        handle = step(*args)
        taken.append(handle is not None)
        return handle

    histories = []
    for launch in (counted, lambda *args: None):
        monkeypatch.setattr(steady, "step", launch)
        gpu = new_gpu(pool_limit=pool_limit)
        histories.append([history(gpu, seed) for seed in range(12)])
    assert histories[0] == histories[1]
    assert sum(taken) > 100 or new_gpu.mode == "dev"


@pytest.mark.parametrize("feeds_itself", [True, False])
def test_an_interrupt_anywhere_in_a_step_loses_nothing(new_gpu, feeds_itself):
    gpu = new_gpu()
    kernel, start, latest = gpu.kernel(shift, pipeline=True), gpu.upload(RAMP), [None]

    def step():
        return kernel(latest[0] if feeds_itself else start)

    def set_up():
        latest[0] = start
        for _ in range(3):
            latest[0] = step()

    for _ in at_every_point(step, interrupt, set_up, 5 if gpu.mode == "dev" else 1):
        fresh = [gpu.upload(RAMP * 100), gpu.upload(RAMP * 100)]  # these take any storage pooled by mistake
        if feeds_itself or not latest[0].deleted:
            assert list(latest[0]) == list(RAMP + (3 if feeds_itself else 1))
        latest[0] = None
        del fresh
        assert list(start) == list(RAMP)
        assert (gpu.memory().textures, gpu.memory().bytes_in_use) == (1, 16)
