"""The three ways to write give what a Python loop over the elements gives, on every back end."""

import math
from types import FunctionType, SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpukern
from gpukern import thread, vec2
from gpukern_transpiler.types import STORED_TYPES


def rng():
    return np.random.default_rng(0)


def assert_as_the_loop(gpu, function, shape, *arguments, **settings):
    """The function itself runs on copies of the arrays, once for each element."""
    copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
    place = SimpleNamespace()
    plain = FunctionType(function.__code__, {**globals(), "thread": place}, closure=function.__closure__)
    results = []
    for index in np.ndindex(shape):
        place.z, place.y, place.x = (0, 0, *index)[-3:]
        results.append(plain(*copies))
    result = gpu.kernel(function, shape=shape, **settings)(*arguments)
    assert_array_equal(result, None if results[0] is None else np.reshape(results, shape))
    for got, expected in zip(arguments, copies, strict=True):
        assert_array_equal(got, expected, strict=True)


def scatter(places, values, out):
    out[places[thread.x]] = values[thread.x]


def add(places, values, out):
    out[places[thread.x]] += values[thread.x]


def subtract(places, values, out):
    out[places[thread.x]] -= values[thread.x]


def extremes(places, values, low, high):
    i, v = places[thread.x], values[thread.x]
    low[i] = min(low[i], v)
    high[i] = max(high[i], v)


# An element's own part


@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (37, 50)])
def test_a_recurrence_along_each_row(gpu, shape):
    def running(rows):
        for k in range(1, rows.shape[1]):
            rows[thread.x, k] += rows[thread.x, k - 1] // 2

    assert_as_the_loop(gpu, running, shape[:1], rng().integers(-99, 99, shape, np.int32))


def test_a_sweep_may_start_anywhere_in_a_texel_and_have_any_length(gpu):
    def sweeps(rows, n):
        total = 0
        for k in range(2, n):
            total += k
            rows[thread.x, k] = rows[thread.x, k - 2] + total
        for k in range(3, n):
            rows[thread.x, k] -= rows[thread.x, k - 1] // 2

    for n in (0, 3, 4, 5, 8, 9, 14, 19):
        assert_as_the_loop(gpu, sweeps, (3,), rng().integers(-99, 99, (3, 19), np.int32), n)


def test_some_elements_change_their_own_cell_and_return_its_old_value(gpu):
    def swap(a, b):
        old = a[thread.y, thread.x]
        if old > 0:
            a[thread.y, thread.x] = b[thread.y, thread.x]
            b[thread.y, thread.x] = old
        return old + a[thread.y, thread.x]

    assert_as_the_loop(gpu, swap, (7, 19), *rng().normal(size=(2, 7, 19)).astype(np.float32))


def test_each_row_is_sorted_where_it_lies(gpu):
    @gpu.kernel
    def insertion_sort(rows):
        for n in range(1, rows.shape[1]):
            item, k = rows[thread.x, n], n
            while k > 0 and rows[thread.x, k - 1] > item:
                rows[thread.x, k] = rows[thread.x, k - 1]
                k -= 1
            rows[thread.x, k] = item

    rows = rng().integers(0, 256, (21, 13), np.uint8)
    expected = np.sort(rows)
    assert insertion_sort(rows) is None
    assert_array_equal(rows, expected, strict=True)


def test_a_long_while_loop_writes_once_for_each_pass(gpu):
    def count_down(left, passes):
        while left[thread.x] != 0:
            assert left[thread.x] > 0
            left[thread.x] -= 2
            passes[0] += 1

    assert_as_the_loop(gpu, count_down, (3,), np.int32([600, 8, 700]), np.zeros(1, np.int32))


def test_cells_beyond_the_shape_are_left_alone(gpu):
    def mark(a):
        a[thread.y, thread.x] = -1

    assert_as_the_loop(gpu, mark, (3, 5), np.arange(6 * 21, dtype=np.int16).reshape(6, 21))


# Accumulating


def test_a_deposit_through_a_helper(gpu):
    def share(grid, i, j, weight):
        grid[i % 9, j % 7] += weight

    def deposit(position, grid):
        i, j = int(position[thread.x, 0]), int(position[thread.x, 1])
        part = position[thread.x, 0] - i
        share(grid, i, j, 1 - part)
        share(grid, i + 1, j, part)

    position = (rng().integers(0, 72, (203, 2)) / 8).astype(np.float32)
    assert_as_the_loop(gpu, deposit, (203,), position, np.ones((9, 7), np.float32))


def test_vectors_are_added_to_rows(gpu):
    @gpu.kernel
    def push(places, forces):
        forces[places[thread.x]] += vec2(1, thread.x)

    places, forces = rng().integers(0, 5, 41), np.zeros((5, 2), np.float32)
    push(places, forces)
    assert_array_equal(forces.T, [np.bincount(places), np.bincount(places, np.arange(41))])


def test_min_and_max_treat_nan_as_pythons_do(gpu):
    values = np.float32([3, np.nan, -0.5, -np.inf, 7, np.nan, 2, np.inf, -4])
    low = np.float32([1, np.nan, -1, 5, 0])
    assert_as_the_loop(gpu, extremes, (9,), np.int32([0, 0, 0, 1, 1, 2, 3, 3, 4]), values, low, low.copy())


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_fmin_and_a_swapped_max_fill_cells_that_are_nan(gpu, dtype, request):
    def fill(places, values, low, high):
        i, v = places[thread.x], values[thread.x]
        low[i] = np.fmin(low[i], v)
        high[i] = max(v if v == v or i == 3 else -1.0, high[i])

    if dtype == "float64":
        request.getfixturevalue("doubles")
    values, low = np.array([3, np.nan, -2, np.nan, np.inf, 7, -np.inf], dtype), np.full(6, np.nan, dtype)
    places, low[3] = np.int32([0, 0, 0, 1, 2, 3, 4]), 5
    assert_as_the_loop(gpu, fill, (7,), places, values, low, low.copy())
    places[3] = 3
    with pytest.raises(gpukern.KernelValueError, match="only if it came last"):
        gpu.kernel(fill, shape=(7,))(places, values, low, low.copy())


def test_millions_of_additions_to_one_cell_do_not_drift(compiled_gpu):
    @compiled_gpu.kernel(shape=10_000)
    def many(total, step):
        for _ in range(count):
            total[thread.x // 10_000] += step

    # On OpenGL they are costly, and a plain counter is a hundredth off after a million.
    count, total = 100 if compiled_gpu.info.mode == "gpu" else 1000, np.zeros(1, np.float32)
    many(total, 0.1)
    assert_allclose(total, 10_000 * count * float(np.float32(0.1)), rtol=2e-7)


def test_small_additions_to_a_large_float_are_not_lost(gpu):
    total = np.float32([2**24])
    gpu.kernel(add)(np.zeros(1000, np.int32), np.ones(1000, np.float32), total)
    assert total[0] == 2**24 + 1000


def test_sums_of_doubles_do_not_drift(compiled_gpu, doubles):
    values, total = np.full(100_000, 0.1), np.zeros(1)
    compiled_gpu.kernel(add)(np.zeros(len(values), np.int32), values, total)
    assert_allclose(total, math.fsum(values), rtol=2e-14)  # a plain sum is 2e-12 off


def test_infinities_and_nan_reach_only_their_own_cells(gpu):
    values, out = np.float32([np.inf, 1, np.inf, -np.inf, np.nan, 1, 1e-30, 3e38]), np.zeros(6, np.float32)
    gpu.kernel(add)(np.int32([0, 0, 1, 1, 2, 2, 3, 4]), values, out)
    assert_array_equal(out, np.float32([np.inf, np.nan, np.nan, 1e-30, 3e38, 0]))


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint32", "int64", "uint64"])
def test_only_the_final_total_has_to_fit(gpu, dtype):
    @gpu.kernel
    def checked(gains, losses, out):
        out[0] += gains[thread.x]
        out[0] -= losses[thread.x]

    most = np.iinfo(dtype).max
    out = np.array([most - 1, 5], dtype)
    checked(*np.array([[100, 100, 0, 0], [0, 0, 100, 99]], dtype), out)
    assert out.tolist() == [most, 5]
    with pytest.raises(gpukern.KernelOverflowError):
        checked(*np.array([[0, 1, 0, 0], [0, 0, 0, 0]], dtype), out)
    assert out.tolist() == [most, 5]


def test_unsigned_totals_raise_or_wrap_below_zero(gpu):
    out, arguments = np.uint8([3, 3]), (np.int32([0, 0, 1]), np.int32([2, 2, 3]))
    with pytest.raises(gpukern.KernelOverflowError):
        gpu.kernel(subtract)(*arguments, out)
    gpu.kernel(subtract, overflow="wrap")(*arguments, out)
    assert out.tolist() == [255, 0]


# Storing anywhere


def test_the_last_store_stays_by_element_and_then_by_line(gpu):
    def stamp(places, out):
        for k in range(3):
            if (thread.x + k) % 4:
                out[places[thread.y, thread.x, k]] = thread.y * 1000 + thread.x * 10 + k
        out[places[thread.y, thread.x, 0]] = -thread.x

    assert_as_the_loop(gpu, stamp, (6, 35), rng().integers(0, 90, (6, 35, 3)), np.zeros(99, np.int32))


def test_many_elements_keep_their_order_and_their_counts(compiled_gpu):
    @compiled_gpu.kernel
    def visit(places, last, count):
        last[places[thread.x]] = thread.x
        count[places[thread.x]] += 1

    places = rng().integers(0, 50_000, 300_001, np.int32)
    last, count, expected = np.full(50_000, -1, np.int32), np.zeros(50_000, np.int32), np.full(50_000, -1)
    visit(places, last, count)
    np.maximum.at(expected, places, np.arange(len(places)))
    assert_array_equal(last, expected)
    assert_array_equal(count, np.bincount(places, minlength=50_000))


# Types and bounds


@pytest.mark.parametrize("dtype", STORED_TYPES, ids=str)
def test_every_stored_type_is_written_at_its_own_width(gpu, dtype, request):
    def three_ways(places, values, own, stored, total):
        own[thread.x, 1] = own[thread.x, 0]
        stored[places[thread.x]] = values[thread.x]
        total[places[thread.x]] += 1

    if dtype.kind in "fc" and STORED_TYPES[dtype].is_wide:
        request.getfixturevalue("doubles")
    if dtype.kind in "iu":
        values = rng().integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (3, 19), dtype, endpoint=True)
    else:
        parts = rng().normal(size=(2, 3, 19))
        values = {"b": parts[0] > 0, "f": parts[0], "c": parts[0] + 1j * parts[1]}[dtype.kind].astype(dtype)
    total = np.arange(7).astype(np.int8 if dtype.kind == "b" else dtype)
    arrays = values[0], values.T.copy(), values[2, :7].copy(), total
    assert_as_the_loop(gpu, three_ways, (19,), rng().integers(0, 6, 19), *arrays)


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64", "float16"])
def test_min_and_max_of_other_types(gpu, dtype):
    values = rng().integers(-(2**62), 2**62, 30).astype(dtype if dtype != "float16" else "int8").astype(dtype)
    assert_as_the_loop(
        gpu, extremes, (20,), rng().integers(0, 5, 20), values[:20], *values[20:].reshape(2, 5)
    )


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ("zero", [4, 0, 8]),
        ("clamp", [7, 0, 24]),
        ("wrap", [20, 1, 10]),
        ("reflect", [4, 18, 9]),
        ("symmetric", [6, 1, 24]),
    ],
)
def test_writes_follow_bounds(gpu, bounds, expected):
    out = np.zeros(3, np.int32)
    gpu.kernel(add, bounds=bounds)(np.int32([-2, -1, 0, 2, 3]), np.int32([1, 2, 4, 8, 16]), out)
    assert out.tolist() == expected


@pytest.mark.parametrize("function", [add, scatter])
@pytest.mark.parametrize("stray", [5, -6, 2**31 - 1, -(2**31)])
def test_a_write_outside_raises_and_changes_nothing(gpu, function, stray):
    places, memory = np.arange(40, dtype=np.int32) % 5, np.ones(15, np.float32)
    places[33] = stray
    with pytest.raises(gpukern.KernelIndexError, match="out"):
        gpu.kernel(function)(places, np.full(40, 7, np.float32), memory[5:10])
    assert (memory == 1).all()
