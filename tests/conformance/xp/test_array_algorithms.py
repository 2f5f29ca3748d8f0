"""A little of each algorithm of the array namespace, on every driver."""

import numpy as np

from gpukern import xp
from tests.algorithm_cases import agree, check_matmul, check_search, check_sort, check_unique, sample


def test_sorts_are_stable_with_nan_last(gpu):
    check_sort(gpu, sample(2503, "f4", special=True))


def test_sorting_down_another_axis(gpu):
    values = sample((13, 6), "i1", special=True)
    expected = np.argsort(-values.astype(int), 0, kind="stable")
    agree(gpu, lambda m, a: m.argsort(a, axis=0, descending=True), values, expected=expected, indexes=True)


def test_searching(gpu):
    check_search(gpu, "f4")


def test_nonzero_and_unique(gpu):
    values = sample((7, 11), "f4", special=True)
    agree(gpu, lambda m, a: m.nonzero(a), values, indexes=True)
    check_unique(gpu, values, equal_nan=False)


def test_running_products_wrap(gpu):
    agree(gpu, lambda m, a: m.cumprod(a, 0, dtype="i2"), sample((23, 5), "i2") | 1)


def test_running_sums_of_floats_are_accurate(gpu):
    values = np.full(60_000, 0.1, "f4")
    expected = np.cumsum(values, dtype="f8").astype("f4")
    agree(gpu, lambda m, a: m.cumulative_sum(a), values, expected=expected, rtol=2**-23)


def test_matmul(gpu):
    check_matmul(gpu, (2, 1, 7, 301), (3, 301, 10), "f4")


def test_what_lies_past_the_edge_of_a_matrix_is_left_out_of_a_product(gpu):
    a = np.full((12, 16), np.nan, "f4")
    a[:9, :14] = sample((9, 14), "f4")
    agree(gpu, lambda m, x: m.matmul(x[:9, :14], x[:9, :14].T), a)


def test_a_histogram_of_float32_needs_no_doubles(gpu):
    edges = np.array([-0.7, -0.1, 0.0])
    near = edges.astype("f4")
    values = np.concatenate(
        [near, np.nextafter(near[:2], 1), np.nextafter(near[:2], -1), [np.nan]], dtype="f4"
    )
    counts, _ = xp.histogram(xp.asarray(values, device=gpu), edges)
    assert np.asarray(counts).tolist() == np.histogram(values.astype("f8"), edges)[0].tolist()
