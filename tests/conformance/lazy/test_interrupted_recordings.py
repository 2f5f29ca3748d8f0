"""Ctrl-C at every point of a read that has to draw recorded calls first."""

import gc
import itertools

import numpy as np
import pytest

import gpukern
from gpukern import thread
from tests.injection import at_every_point, interrupt

pytestmark = pytest.mark.lengthy

RAMP = np.float32([0, 1, 2, 3])


def shift(a, by):
    return a[thread.x] + by


@pytest.mark.parametrize("calls", ["one", "fused", "over budget"])
def test_recorded_results_keep_their_values(compiled_gpu, calls):
    gpu, numbers, textures = compiled_gpu, map(float, itertools.count()), {}
    kernel, ramp = gpu.kernel(shift), gpu.upload(RAMP)
    gc.collect()
    in_use = gpu.memory().bytes_in_use

    def record():
        textures["by"] = by = next(numbers)
        textures["result"] = kernel(ramp if calls == "one" else kernel(kernel(ramp, 1.0), -1.0), by)
        textures["twin"] = textures["result"].clone()

    @gpukern.combine
    def run():
        record()
        textures["result"].to_array()
        for _ in at_every_point(lambda: textures["result"].to_array(), interrupt, record):
            later = gpu.upload(RAMP + 1000)  # it would get storage that was pooled by mistake
            expected = list(RAMP + textures["by"])
            assert list(textures["twin"]) == expected
            gpu.finish()
            assert list(textures["result"]) == expected and list(later) == list(RAMP + 1000)

    if calls == "over budget":
        run._budget.compiles = 0
    run()
    textures.clear()
    gc.collect()
    assert gpu.memory().bytes_in_use == in_use
