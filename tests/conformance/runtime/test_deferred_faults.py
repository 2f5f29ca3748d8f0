"""A pipelined call's fault, which may surface only later. Each call here reads its index from an array, so
that nothing can be proved wrong before the draw."""

import pytest

from gpukern import KernelIndexError, KernelZeroDivisionError, thread

VALUES, GOOD, BAD = [10, 20, 30], [2, 0], [0, 3]


def pick(values, indexes):
    return values[indexes[thread.x]]


def halve(a):
    return a[thread.x] * 0.5


def add(a, b):
    return a[thread.x] + b[thread.x]


@pytest.fixture
def gpu(new_gpu):
    """The test's own, since faults that it leaves unreported would reach another test's `finish()`."""
    return new_gpu()


def test_the_faulted_texture_and_all_computed_from_it_raise_on_every_read(gpu):
    k, half, both = (gpu.kernel(f, pipeline=True, immutable=True) for f in (pick, halve, add))
    before, bad, after = k(VALUES, GOOD), k(VALUES, BAD), k(VALUES, GOOD)
    spoiled = [bad, bad.clone(), half(half(bad)), both(before, bad), both(half(bad), after)]
    for _ in range(2):
        for texture in spoiled:
            with pytest.raises(KernelIndexError, match="kernel pick"):
                texture.to_array()
        spoiled.append(half(bad))  # now that the fault is known
    with pytest.raises(KernelIndexError, match="kernel pick"):
        gpu.kernel(halve)(bad)
    assert (list(before), list(both(before, after))) == ([30, 10], [60, 20])
    gpu.finish()  # the reads have reported it


def test_a_later_fault_caused_by_a_spoiled_input_is_not_the_one_reported(gpu):
    bad = gpu.kernel(pick, pipeline=True)(VALUES, BAD)
    worse = gpu.kernel(lambda a: 1 // (a[thread.x] - a[thread.x]), pipeline=True)(bad)
    with pytest.raises(KernelIndexError):
        worse.to_array()
    gpu.finish()


def test_finish_raises_the_earliest_unreported_fault_once(gpu):
    gpu.kernel(lambda a: 1 // a[thread.x], pipeline=True)([1, 0])  # and the result is dropped
    bad = gpu.kernel(pick, pipeline=True)(VALUES, BAD)
    with pytest.raises(KernelZeroDivisionError):
        gpu.finish()
    gpu.finish()
    with pytest.raises(KernelIndexError):
        bad.to_array()


def test_finish_finds_the_one_fault_that_no_read_reported(gpu):
    k = gpu.kernel(pick, pipeline=True, immutable=True)
    textures = [k(VALUES, BAD) for _ in range(100)]
    with pytest.raises(KernelIndexError):
        textures[0].to_array()
    for texture in textures[1:-1]:
        with pytest.raises(KernelIndexError):
            texture.to_array()
    with pytest.raises(KernelIndexError):
        gpu.finish()


def test_a_fault_raised_by_a_plain_call_is_not_raised_again(gpu):
    with pytest.raises(KernelIndexError):
        gpu.kernel(pick)(VALUES, BAD)
    gpu.finish()
    assert gpu.memory().bytes_in_use == 0


def test_storage_forgets_a_fault_when_it_is_drawn_over_recycled_or_cleared(gpu):
    k = gpu.kernel(pick, pipeline=True)
    bad = k(VALUES, BAD)
    assert list(k(VALUES, GOOD)) == [30, 10] and bad.deleted
    k(VALUES, BAD).delete()
    assert [list(t) for t in [gpu.upload([1, 2]) for _ in range(3)]] == [[1, 2]] * 3
    bad = k(VALUES, BAD)
    twin = bad.clone()
    bad.clear()
    assert list(bad) == [0, 0]
    with pytest.raises(KernelIndexError):
        twin.to_array()


def test_faults_are_kept_apart_over_thousands_of_launches_with_no_read(gpu):
    k, half = gpu.kernel(pick, pipeline=True, immutable=True), gpu.kernel(halve, pipeline=True)
    values, good, bad = map(gpu.upload, (VALUES, GOOD, BAD))
    faulty, kept = {0, 1023, 1024, 2099}, {}
    for number in range(1100 if gpu.mode == "dev" else 2100):
        result = k(values, bad if number in faulty else good)
        if faulty & {number - 1, number, number + 1}:
            kept[number] = half(result).clone()
    assert len(gpu._engine.verdicts.pending) <= 1024
    for number, texture in kept.items():
        if number in faulty:
            with pytest.raises(KernelIndexError):
                texture.to_array()
        else:
            assert list(texture) == [15, 5]
    gpu.finish()


def test_faults_that_nobody_reads_do_not_pile_up(gpu):
    k, values, bad = gpu.kernel(pick, pipeline=True), gpu.upload(VALUES), gpu.upload(BAD)
    verdicts = gpu._engine.verdicts
    for _ in range(30):
        k(values, bad)
        gpu._engine.perform(gpu._engine.settle)
    assert len(verdicts._unreported) <= 3
    with pytest.raises(KernelIndexError):
        gpu.finish()
