"""Kernels that write, from OpenGL 4.3: each way of keeping an account, and the runs that a call takes."""

import math

import numpy as np
import pytest

from gpukern import LoopLimitError, thread

# How many elements and cells lead to each way, and what `explain` then says.
WAYS = {
    "dense": (67, 21, "by atomic operations\n"),
    "copies": (4099, 21, "by atomic operations, in"),
    "private": (70_001, 21, "private copies"),
    "hashed": (67, 2**17 + 1, "in a hash table"),
}


@pytest.fixture
def atomic_gpu(gl_gpu):
    if gl_gpu._engine.backend.dialect.version < 430:
        pytest.skip("atomic operations need OpenGL 4.3")
    return gl_gpu


def add(cells, places, values):
    if places[thread.x] >= 0:
        cells[places[thread.x]] += values[thread.x]


def added(gpu, way, cases, dtype):
    """Each case is a cell's first value, and its addends. Those are scattered among elements that idle."""
    elements, size, remark = WAYS[way]
    if way == "private" and "llvmpipe" not in gpu.info.renderer:
        pytest.skip("only llvmpipe has so few threads")
    cells, spots = np.zeros(size, dtype), np.arange(len(cases)) * (size // len(cases))
    cells[spots] = [case[0] for case in cases]
    writes = [(spot, value) for spot, case in zip(spots, cases, strict=True) for value in case[1:]]
    places, values = np.full(elements, -1, np.int32), np.zeros(elements, dtype)
    busy = np.random.default_rng(0).choice(elements, len(writes), replace=False)
    places[busy], values[busy] = [spot for spot, _ in writes], [value for _, value in writes]
    kernel = gpu.kernel(add)
    assert remark in kernel.explain(cells, places, values)
    kernel(cells, places, values)
    assert not np.delete(cells, spots).any()
    return cells[spots]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_cell_is_its_exact_sum_rounded_once(atomic_gpu, way, dtype):
    info, inf, nan = np.finfo(dtype), math.inf, math.nan
    eps, large, small = float(info.eps), float(info.max) / 8, float(info.tiny) * 2**30
    finite = [
        [1, *[eps / 4] * 8],
        [0, large, large / 3, -large / 7],
        [small, 3 * small, -small / 2],
        [-1, 2**20, 1 + eps, -(2**20)],
        [0.1, -0.3, -0.7, 2**-9],
    ]
    finite = [np.array(case, dtype).tolist() for case in finite]
    others = [
        ([1, inf, -large], inf),
        ([1, -inf, -inf], -inf),
        ([1, inf, -inf], nan),
        ([1, 2, nan], nan),
        ([-inf, inf], nan),
        ([nan, 1], nan),
        ([0, *[7 * large] * 3], inf),
        ([-0.0, -0.0], -0.0),
        ([-0.0, 0.0], 0.0),
        ([-0.0, 1, -1], 0.0),
        ([-0.0], -0.0),
        ([float(info.smallest_subnormal)], float(info.smallest_subnormal)),
    ]
    result = added(atomic_gpu, way, finite + [case for case, _ in others], dtype)
    expected = np.array([*map(math.fsum, finite), *(total for _, total in others)], dtype)
    assert list(map(repr, result.tolist())) == list(map(repr, expected.tolist()))


def test_a_float16_total_is_rounded_once(atomic_gpu):
    cases = [[2048, 1, 2**-14], [2048, 1], [65504, 15], [65504, 16], [0, 2**-24, 2**-24], [-1, -(2**-10)]]
    with np.errstate(over="ignore"):
        expected = np.array(list(map(math.fsum, cases))).astype(np.float16)
    assert added(atomic_gpu, "dense", cases, np.float16).tolist() == expected.tolist()


@pytest.mark.parametrize("way", WAYS)
def test_integer_totals_carry_and_only_the_last_has_to_fit(atomic_gpu, way):
    top = 2**63 - 1
    cases = [[top, top, top, -top, -top], [-1, 2**32 - 1, 2**32 - 1, 3], [0, -1, -(2**32), 1], [-top, -1]]
    assert added(atomic_gpu, way, cases, np.int64).tolist() == list(map(sum, cases))
    with pytest.raises(OverflowError):
        added(atomic_gpu, way, [[2, top, top]], np.int64)  # its low 64 bits are 0


def store_and_lower(last, least, places, values):
    last[places[thread.x]] = -1
    last[places[thread.x]] = values[thread.x]
    least[places[thread.x]] = min(least[places[thread.x]], values[thread.x])


@pytest.mark.parametrize("size", [50, 2**17])
def test_wide_stores_and_minima_take_both_words_from_one_element(atomic_gpu, size):
    rng = np.random.default_rng(1)
    places = rng.choice(rng.integers(0, size, 40), 301).astype(np.int32)
    values = rng.integers(-2, 2, 301) * 2**32 + rng.integers(0, 2**32, 301)
    last, least, expected = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros((2, size), np.int64)
    for place, value in zip(places, values, strict=True):
        expected[:, place] = value, min(value, expected[1, place])
    atomic_gpu.kernel(store_and_lower)(last, least, places, values)
    assert np.array_equal([last, least], expected)


def test_the_survey_leaves_own_parts_as_they_were(atomic_gpu):
    def run(rows, counts, totals):
        counts[thread.x] += 1
        for k in range(1, rows.shape[1]):
            rows[thread.x, k] += rows[thread.x, k - 1]
            totals[k] += rows[thread.x, k]
        return counts[thread.x]

    rows, counts = np.arange(70, dtype=np.float32).reshape(7, 10), np.arange(7, dtype=np.int32)
    sums, totals, kernel = rows.cumsum(1), np.zeros(10, np.float32), atomic_gpu.kernel(run)
    assert "runs twice" in kernel.explain(rows, counts, totals)
    assert kernel(rows, counts, totals).tolist() == counts.tolist() == list(range(1, 8))
    assert np.array_equal(rows, sums) and totals.tolist() == [0, *sums.sum(0)[1:]]


def test_a_long_row_is_finished_or_refused_whole(atomic_gpu):
    def count(rows):
        for k in range(1, rows.shape[1]):
            rows[thread.x, k] = rows[thread.x, k - 1] + 1

    length = 200_000 if atomic_gpu._engine.backend.optimisations.by_four else 60_000
    kernel, rows = atomic_gpu.kernel(count), np.zeros((2, length), np.int32)
    kernel(rows)
    assert (rows == np.arange(length)).all()
    rows = np.zeros((2, 300_000), np.int32)
    try:
        kernel(rows)
    except LoopLimitError:
        assert atomic_gpu._engine.backend.loop_budget is not None and not rows.any()
    else:
        assert (rows == np.arange(300_000)).all()


def test_few_invocations_do_all_the_elements_of_a_kernel_with_a_loop(atomic_gpu):
    def count(bins, n):
        for k in range(n):
            bins[(thread.x + k) % 8] += 1

    bins = np.zeros(8, np.int32)
    atomic_gpu.kernel(count, shape=80_001)(bins, 40)
    assert bins.tolist() == [5 * 80_001] * 8
