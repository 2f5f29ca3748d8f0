"""Writing to arrays that stay on the device."""

import numpy as np
import pytest

import gpukern
from gpukern import thread
from gpukern.calls.writing import write_handles
from gpukern.core.sites import caller
from gpukern.testing import assert_no_leaks


def count(places, bins):
    bins[places[thread.x]] += 1
    return places[thread.x]


@pytest.fixture
def write(compiled_gpu):
    engine, like = compiled_gpu._engine, np.zeros(3, np.int32)
    plan = compiled_gpu.kernel(count)._prepare((like, like.copy()), {})

    def write(*handles, unshared=()):
        (changed,), (result,) = engine.perform(write_handles, engine, plan, (), handles, caller(), unshared)
        return changed, result

    write.handle = lambda *values: compiled_gpu.upload(np.int32(values))._handle
    with assert_no_leaks(compiled_gpu):
        yield write


def test_only_storage_that_nothing_else_needs_is_written_in_place(write):
    places, bins = write.handle(0, 2, 2), write.handle(0, 1, 1)
    copied, result = write(places, bins)
    assert (copied.to_array().tolist(), result.to_array().tolist()) == ([1, 1, 3], [0, 2, 2])
    twin = bins.engine.perform(bins.share, caller())
    assert write(places, bins, unshared={1})[0].to_array().tolist() == [1, 1, 3]
    del twin
    assert write(bins, bins, unshared={1})[0].to_array().tolist() == [1, 3, 1]
    assert bins.to_array().tolist() == [0, 1, 1]
    assert write(places, bins, unshared={1})[0] is bins
    assert bins.to_array().tolist() == [1, 1, 3]


@pytest.mark.parametrize("unshared", [(), {1}])
def test_a_fault_is_raised_when_the_array_is_read_even_after_more_writes(write, unshared):
    spoiled, result = write(write.handle(0, 3, 2), write.handle(0, 0, 0), unshared=unshared)
    later, _ = write(write.handle(0, 1, 2), spoiled, unshared=unshared)
    for handle in (spoiled, result, later):
        with pytest.raises(gpukern.KernelIndexError):
            handle.to_array()
