"""Ctrl-C at every point of a call."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gpukern import StaleTextureError, thread
from tests.gl_objects import assert_driver_agrees, gl_objects
from tests.injection import at_every_point, interrupt

pytestmark = pytest.mark.lengthy

PATIENCE = 60
RAMP, BACKWARDS = np.float32([0, 1, 2, 3]), np.int32([3, 2, 1, 0])


def shift(a, by):
    return a[thread.x] + by


def gather(a, indexes, by):
    return {"a": a[indexes[thread.x]] + by, "b": by}


class Scene:
    """Textures from before the interrupt, and the things that a program might be doing when it comes."""

    def __init__(self, gpu):
        self.gpu, self.numbers = gpu, map(float, itertools.count())
        self.mutable, self.plain = gpu.kernel(shift, pipeline=True), gpu.kernel(shift)
        self.faultable = gpu.kernel(gather)
        self.earlier = gpu.upload(RAMP)

    def set_up(self):
        self.by = next(self.numbers)
        self.queued = self.mutable(self.earlier, self.by + 1).clone()
        self.previous = self.mutable(self.earlier, self.by)
        self.twin = self.earlier.clone()

    def draw_over(self):
        self.mutable(self.earlier, -1.0)

    def self_read(self):
        self.mutable(self.previous, -1.0)

    def upload_draw_and_read(self):
        self.plain(RAMP, -1.0)

    def draw_two_outputs_that_might_fault(self):
        self.faultable(self.earlier, BACKWARDS, -1.0)

    def clone_clear_and_delete(self):
        self.earlier.clone()
        self.twin.clear()
        self.twin.delete()

    def check(self):
        gpu, by = self.gpu, self.by
        assert list(self.queued) == list(RAMP + by + 1)
        # Storage that was pooled by mistake would be drawn on now.
        fresh = [gpu.upload(RAMP + 100 * number) for number in range(3)]
        assert list(self.faultable(fresh[1], BACKWARDS, by)["a"]) == list(RAMP[::-1] + 100 + by)
        assert [texture[0] for texture in fresh] == [0, 100, 200]
        assert list(self.earlier) == list(RAMP)
        if self.previous.deleted:
            with pytest.raises(StaleTextureError):
                self.previous.to_array()
        else:
            assert list(self.previous) == list(RAMP + by)
        assert self.twin.deleted or list(self.twin) in (list(RAMP), [0] * 4)
        for texture in (*fresh, self.queued, self.previous, self.twin):
            texture.delete()
        memory = gpu.memory()
        assert (memory.textures, memory.bytes_in_use, self.earlier.ref_count) == (1, 16, 1)


ACTIONS = [
    Scene.draw_over,
    Scene.self_read,
    Scene.upload_draw_and_read,
    Scene.draw_two_outputs_that_might_fault,
    Scene.clone_clear_and_delete,
]


@pytest.mark.parametrize("action", ACTIONS, ids=lambda action: action.__name__)
@pytest.mark.parametrize("pool_limit", [2**20, pytest.param(0, marks=pytest.mark.slow)])
def test_an_interrupt_anywhere_leaves_everything_consistent(new_gpu, action, pool_limit):
    gpu = new_gpu(pool_limit=pool_limit)
    scene = Scene(gpu)
    scene.set_up()
    action(scene)
    scene.check()
    gpu.trim()
    objects = gl_objects(gpu)
    # The checks run on another thread, which a lock or a context left behind would shut out.
    other = ThreadPoolExecutor(1)
    stride = 5 if gpu.mode == "dev" else 1  # its runtime is cpu mode's
    for _ in at_every_point(lambda: action(scene), interrupt, scene.set_up, stride):
        other.submit(scene.check).result(PATIENCE)
    other.shutdown()
    scene.check()
    assert_driver_agrees(gpu)
    gpu.trim()
    assert gl_objects(gpu) == objects
