"""Kernels that write, below OpenGL 4.3: the seams of the lists, and the ways to keep an own part."""

from ctypes import c_ssize_t, c_uint

import numpy as np
import pytest

import gpukern
from gpukern import thread
from gpukern.backends.gl.listing.lister import Lister
from tests.backends.gl.test_other_contexts import Host
from tests.conformance.writing.test_uses import assert_as_the_loop
from tests.gl_objects import count_objects
from tests.injection import at_every_point, interrupt


@pytest.fixture
def old_gpu(gl_gpu):
    if gl_gpu._engine.backend.dialect.storage_buffers:
        pytest.skip("this driver writes to arrays directly")
    return gl_gpu


def numbers(shape, dtype, seed=0):
    values = np.random.default_rng(seed).integers(0, 100, shape)
    return (values + 1j * values[::-1] if np.dtype(dtype).kind == "c" else values).astype(dtype)


def permute(places, values, out):
    out[places[thread.x]] = values[thread.x]


def add_up(places, values, totals):
    totals[places[thread.x]] += values[thread.x]


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float16", "uint64", "float64", "complex128"])
@pytest.mark.parametrize("cells", [7, 30_001])
def test_stores_of_every_width_reach_their_cells(old_gpu, dtype, cells):
    places = np.random.default_rng(1).integers(0, cells, 40).astype(np.int32)
    values, out = numbers(40, dtype), numbers(cells, dtype, 2)
    expected = out.copy()
    for place, value in zip(places, values, strict=True):
        expected[place] = value
    old_gpu.kernel(permute)(places, values, out)
    assert np.array_equal(out, expected)


@pytest.mark.parametrize("shape", [(5, 6, 7), (5, 6, 3), (70, 1, 2), (1, 1, 301)])
def test_places_are_found_in_every_layout(old_gpu, shape):
    def mirror(a, out):
        out[-1 - thread.z, -1 - thread.y, -1 - thread.x] = a[thread.z, thread.y, thread.x]

    a, out = numbers(shape, np.int32), np.zeros(shape, np.int32)
    old_gpu.kernel(mirror, shape=shape)(a, out)
    assert np.array_equal(out, a[::-1, ::-1, ::-1])


def test_sums_carry_on_from_draw_to_draw(old_gpu):
    count = 70_000
    totals = np.array([0, 1e-20], np.float32)
    old_gpu.kernel(add_up)(np.zeros(count, np.int32), np.full(count, 0.1, np.float32), totals)
    assert totals.tolist() == [np.float32(count * float(np.float32(0.1))), np.float32(1e-20)]


def test_only_the_final_total_has_to_fit(old_gpu):
    kernel, totals = old_gpu.kernel(add_up), np.array([100, 5], np.int8)
    kernel(np.array([0, 0, 1], np.int32), np.array([100, -90, 1], np.int8), totals)
    assert totals.tolist() == [110, 6]
    with pytest.raises(gpukern.KernelOverflowError):
        kernel(np.array([1, 0, 1], np.int32), np.array([1, 18, 1], np.int8), totals)
    assert totals.tolist() == [110, 6]


def fan_out(lengths, out, counts):
    for k in range(lengths[thread.x]):
        out[(7 * k + thread.x) % len(out)] = 1000 * thread.x + k
        counts[k % 5] += 1
    return lengths[thread.x] + 1


@pytest.mark.parametrize(
    "lengths",
    [[0, 127, 128, 3, 700, 255, 0, 256, 1], [0] * 700 + [120] * 900],
    ids=["longer than a batch", "suddenly more than the buffer holds"],
)
def test_the_last_store_stays_however_many_each_element_makes(old_gpu, lengths):
    out, counts = np.zeros(901, np.int32), np.zeros(5, np.int32)
    expected, expected_counts = [0] * 901, [0] * 5
    for x, length in enumerate(lengths):
        for k in range(length):
            expected[(7 * k + x) % 901] = 1000 * x + k
            expected_counts[k % 5] += 1
    result = old_gpu.kernel(fan_out)(np.array(lengths, np.int32), out, counts)
    assert (out.tolist(), counts.tolist()) == (expected, expected_counts)
    assert result.tolist() == [length + 1 for length in lengths]


def uneven(lengths, out):
    n = lengths[thread.x]
    out[0] = -1
    for k in range(n):  # most of its writes come last
        if k > n - 400 or k % 97 == 0:
            out[k % 50] = k
    place = 0
    for k in range(n // 3):  # each pass needs the one before
        place = (place * 5 + k) % 60
        out[place] = -k
    for turn in range(n % 4):
        out[turn] = n
        for k in range(n // 2):
            out[(k + turn) % 41] = k + thread.x
    out[1] = thread.x


@pytest.mark.parametrize("lengths", [[3, 1500], [0, 253, 2003, 1, 160], [802]])
def test_a_long_list_of_writes_keeps_its_order_however_it_is_divided(old_gpu, lengths):
    out = np.zeros(60, np.int32)
    assert_as_the_loop(old_gpu, uneven, (len(lengths),), np.array(lengths, np.int32), out)


def test_each_run_of_an_element_makes_only_its_share_of_independent_passes(old_gpu, monkeypatch):
    def tally(counts, n):
        for k in range(n):
            counts[k % 5] += 1

    drawn, record = [], Lister._record
    monkeypatch.setattr(Lister, "_record", lambda self, points: drawn.append(points) or record(self, points))
    counts = np.zeros(5, np.int32)
    old_gpu.kernel(tally, shape=(1,))(counts, 5000)
    assert counts.tolist() == [1000] * 5
    first_steps, end_steps = np.concatenate(drawn[1:])[:, 2:].T
    assert (end_steps - first_steps).sum() == 5001


def test_a_fault_in_a_late_draw_names_its_line_and_changes_nothing(old_gpu):
    places, totals = np.zeros(70_000, np.int32), np.zeros(3, np.int32)
    places[-2] = 3
    with pytest.raises(gpukern.KernelIndexError, match=r"totals\[places\[thread.x\]\] \+="):
        old_gpu.kernel(add_up)(places, places + 1, totals)
    assert not totals.any()


def scan_both_ways(a):
    for k in range(1, a.shape[1]):
        a[thread.x, k] += a[thread.x, k - 1]
    for k in range(a.shape[1] - 2, -1, -1):
        a[thread.x, k] -= a[thread.x, k + 1] // 2
    return a[thread.x, 0]


@pytest.mark.parametrize(("length", "rows"), [(1, 5), (3, 5), (9, 5), (9, 4), (17, 5), (600, 5)])
def test_an_element_reads_back_its_own_row(old_gpu, length, rows):
    a = numbers((5, length), np.int32)
    expected = a.copy()
    expected[:rows] = a[:rows].cumsum(1)
    for k in range(length - 2, -1, -1):
        expected[:rows, k] -= expected[:rows, k + 1] // 2
    firsts = old_gpu.kernel(scan_both_ways, shape=(rows,))(a)
    assert np.array_equal(a, expected)
    assert np.array_equal(firsts, expected[:rows, 0])


def test_a_few_writes_to_a_very_long_row_are_read_back(old_gpu):
    def exchange(places, a):
        place = places[thread.x]
        a[thread.x, 0], a[thread.x, place] = a[thread.x, place], a[thread.x, 0]
        if place > 5:
            a[thread.x, -1] = 7
        a[thread.x, 1] = a[thread.x, 0] + a[thread.x, -1]

    places, a = np.array([0, 1, 9000, 9999], np.int32), numbers((4, 10_000), np.int32)
    expected = a.copy()
    for row, place in zip(expected, places, strict=True):
        row[0], row[place] = row[place], row[0]
        if place > 5:
            row[-1] = 7
        row[1] = row[0] + row[-1]
    old_gpu.kernel(exchange)(places, a)
    assert np.array_equal(a, expected)


def test_a_very_long_row_keeps_only_its_latest_writes(old_gpu):
    def echo(a, delay):
        for k in range(delay, a.shape[1], 4):
            a[thread.x, k] += a[thread.x, k - delay]

    kernel, a = old_gpu.kernel(echo, shape=(2,)), numbers((2, 5000), np.int32)
    expected = a.copy()
    for k in range(200, 5000, 4):
        expected[:, k] += expected[:, k - 200]
    kernel(a, 200)
    assert np.array_equal(a, expected)
    with pytest.raises(gpukern.BackendError, match=r'(?s)too long to keep.*k - delay.*mode="cpu"'):
        kernel(a, 300)
    assert np.array_equal(a, expected)


def test_sweeps_along_a_very_long_row_are_run_in_turn_and_fail_together(old_gpu):
    def sweeps(a, visits, divisor):
        n = a.shape[1]
        for k in range(8, n, 8):
            a[thread.x, k] += a[thread.x, k - 8]
        last = a[thread.x, n - 1]
        visits[0] += 1
        for k in range(n - 9, -1, -8):
            a[thread.x, k] -= (a[thread.x, k + 8] + last) // divisor
        return a[thread.x, 0]

    a, visits = numbers((2, 4201), np.int32), np.zeros(1, np.int32)
    assert_as_the_loop(old_gpu, sweeps, (2,), a, visits, 3)
    kernel, before = old_gpu.kernel(sweeps, shape=(2,)), a.copy()
    assert "2 sweeps" in kernel.explain(a, visits, 3)
    with pytest.raises(ZeroDivisionError):
        kernel(a, visits, 0)
    assert np.array_equal(a, before) and visits[0] == 2


def test_a_sweep_that_needs_a_variable_of_the_one_before_is_not_run_apart(old_gpu):
    def normalise(a):
        total = 0
        for k in range(0, a.shape[1], 32):
            total += a[thread.x, k]
            a[thread.x, k] = 1
        for k in range(a.shape[1] - 3, a.shape[1]):
            a[thread.x, k] = total

    assert_as_the_loop(old_gpu, normalise, (2,), numbers((2, 4201), np.int32))


def test_an_update_in_place_is_an_ordinary_draw_whose_spare_is_given_back(old_gpu):
    def step(position, velocity):
        velocity[thread.x] -= position[thread.x]
        position[thread.x] += velocity[thread.x]

    kernel = old_gpu.kernel(step)
    position, velocity = numbers(11, np.float32), numbers(11, np.float32, 1)
    expected = velocity.copy(), velocity - position
    before = old_gpu.memory().bytes_in_use
    kernel(position, velocity)
    assert np.array_equal((position, velocity), expected)
    assert old_gpu.memory().bytes_in_use <= before
    assert "EmitVertex" not in kernel.glsl(position, velocity)


def test_an_interrupt_anywhere_leaves_the_array_whole_and_the_gpu_usable(old_gpu):
    kernel, places = old_gpu.kernel(add_up), np.array([0, 2, 2], np.int32)
    totals = np.zeros(3, np.int32)
    kernel(places, places + 1, totals)
    for _ in at_every_point(lambda: kernel(places, places + 1, totals), interrupt, lambda: totals.fill(0), 7):
        assert totals.tolist() in ([0, 0, 0], [1, 0, 6])
        totals.fill(0)
        kernel(places, places + 1, totals)
        assert totals.tolist() == [1, 0, 6]


def test_a_host_gets_back_its_state_its_feedback_buffer_and_every_object(old_gpu):
    target, binding, start = 0x8C8E, 0x8C8F, 0x8C84
    host = Host()
    try:
        host.become_hostile()
        buffer = host.gl.buffer(reserve=1024)
        bind = host.function("glBindBufferRange", None, c_uint, c_uint, c_uint, c_ssize_t, c_ssize_t)
        bind(target, 0, buffer.glo, 256, 512)
        state, objects = host.state(), count_objects(host.function)
        places, totals = np.array([0, 2, 2], np.int32), np.zeros(3, np.int32)
        with gpukern.GPU(context=host.gl) as gpu:
            gpu.kernel(add_up)(places, places + 1, totals)
        assert totals.tolist() == [1, 0, 6]
        assert (host.get(binding)[0], host.get(binding, 0)[0], host.get(start, 0)[0]) == (
            *[buffer.glo] * 2,
            256,
        )
        assert (host.state(), count_objects(host.function)) == (state, objects)
    finally:
        host.gl.release()
