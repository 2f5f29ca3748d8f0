"""The breadth of the array namespace's algorithms: on the host, and more slowly as OpenGL's passes."""

import numpy as np
import pytest

import gpukern
from gpukern import xp
from tests.algorithm_cases import DTYPES, agree, check_matmul, check_search, check_sort, check_unique, sample

METHODS = (
    "linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf interpolated_inverted_cdf "
    "hazen weibull median_unbiased normal_unbiased"
).split()


@pytest.fixture(scope="module")
def host():
    gpu = gpukern.GPU("cpu")
    yield gpu
    gpu.destroy()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type(host, dtype):
    values = sample((3, 600), dtype, special=True)
    for axis, descending in ((1, False), (1, True), (0, False)):
        check_sort(host, values, axis, descending)
    check_search(host, dtype)
    check_unique(host, values[:, :30])
    check_matmul(host, (3, 4), (4, 5), dtype)
    check_matmul(host, (11,), (2, 11, 3), dtype)
    small = sample((4, 3), dtype)
    agree(host, lambda m, a: [m.cumsum(a), m.cumsum(a, 1), m.cumprod(a, -1), m.trace(a, -1)], small)
    agree(host, lambda m, a: [m.nonzero(a), m.argwhere(a), m.flatnonzero(a)], small, indexes=True)
    agree(host, lambda m, a, b: [m.isin(a, b), m.isin(a, b[0, :3], invert=True)], small, values[:, :4])


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0), (1,), (1, 1)])
def test_empty_and_single(gpu, shape):
    def calls(m, a):
        orders = [m.sort(a), m.argsort(a, 0), m.nonzero(a), m.argwhere(a), m.searchsorted(a.ravel(), a)]
        return [*orders, m.cumsum(a, 0), m.unique(a, True, False, True), m.isin(a, a), m.matmul(a, a.T)]

    agree(gpu, calls, np.ones(shape, "f4"), indexes=True)


def test_an_initial_value(host):
    a = xp.asarray([[2, 3], [4, 5]], device=host)
    assert xp.cumulative_sum(a, axis=1, include_initial=True).tolist() == [[0, 2, 5], [0, 4, 9]]
    assert xp.cumulative_prod(a, axis=0, include_initial=True).tolist() == [[1, 1], [2, 3], [8, 15]]
    assert xp.cumulative_prod(a[0, :0], include_initial=True).tolist() == [1]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        *[((5,), (5,)), ((3, 5), (5,)), ((5,), (2, 5, 3)), ((1, 5), (5, 1)), ((2, 1, 1, 5), (3, 5, 4))],
        *[((2, 3, 5), (4, 1, 5, 1)), ((3, 0), (0, 2)), ((20, 30), (30, 10)), ((2, 40, 30), (30,))],
    ],
)
def test_shapes_of_matmul(host, left, right):
    check_matmul(host, left, right, "f4")


def test_matmul_of_integers_wraps_as_machine_code(host):
    a, b = sample((9, 203), "i2", special=True), sample((203, 14), "i2", 1, special=True)
    agree(host, lambda m, x, y: m.matmul(x, y), a, b)


def test_the_other_products(host):
    a, b = sample((2, 3, 4), "c8"), sample((4, 4, 3), "f4")

    def calls(m, a, b):
        dots = [
            m.dot(a, b),
            m.dot(a, b[0]),
            m.dot(a[0, 0], b),
            m.dot(a, np.float32(2)),
            m.vdot(a, b[:2]),
            m.inner(a, a),
        ]
        pairs = [m.tensordot(a, b, axes) for axes in (0, 1, ([1, 2], [2, 0]), (2, 1))]
        crosses = [m.cross(a, b[:2], axisa=1, axisc=0), m.cross(b, b[0, 0]), m.cross(a, a[::-1], axis=1)]
        return [
            *dots,
            *pairs,
            *crosses,
            m.outer(a, b[0]),
            m.kron(a, b[0]),
            m.trace(a, 1, 2, 1),
            m.trace(a, 9),
        ]

    agree(host, calls, a, b)
    for axis, other in ((-1, a[0]), (1, a[:1]), (0, b[0, 0, :2])):
        expected = (np.moveaxis(a, axis, -1).conj() * np.moveaxis(other, axis, -1)).sum(-1)
        agree(host, lambda m, x, y: m.vecdot(x, y, axis=axis), a, other, expected=expected)


def test_lists_and_numbers_are_not_rounded_or_wrapped_on_the_way(host):
    agree(
        host, lambda m, a: [m.isin(a, [0.1, 0.3]), m.isin(0.1, a), m.dot(a, [0.1, 0])], np.array([0.1, 0.2])
    )
    calls = lambda m, a: [m.isin(a, 300), m.searchsorted(a, [-1, 300]), m.dot(a, [2, 2])]
    agree(host, calls, np.array([44, 200], "u1"), indexes=True)


def test_orders(host):
    a, b = sample((4, 9), "i2"), sample((4, 9), "f4", 1) // 4
    agree(host, lambda m, a, b: [m.lexsort((a, b)), m.lexsort((a, b), 0), m.lexsort(b)], a, b, indexes=True)
    agree(host, lambda m, a, s: m.searchsorted(a[0], a, sorter=s), a, np.argsort(a[0]), indexes=True)
    agree(host, lambda m, a: [m.sort(a, None), m.partition(a, [2, -1])[:, 2]], a)
    agree(host, lambda m, a: m.take_along_axis(a, m.argpartition(a, 1, 0), 0)[1], a)
    for edges in ([-3, 0, 0, 4], [4, 0, -3], []):
        agree(host, lambda m, a: [m.digitize(a, edges), m.digitize(a, edges, True)], a, indexes=True)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_unique_slices(host, axis):
    values = sample((6, 2, 7), "?") * np.int8(-1)
    values[4], values[..., 5] = values[1], values[..., 0]
    found = np.unique(values, True, True, True, axis)
    expected = [found[0], *[each.ravel() for each in found[1:]]]
    agree(host, lambda m, a: m.unique(a, True, True, True, axis), values, expected=expected, indexes=True)


@pytest.mark.parametrize("method", METHODS)
def test_quantiles(host, method):
    values, q = sample((4, 3, 5), "f8"), np.linspace(0, 1, 21)
    values[1, 1, 1] = np.nan
    for axis in (1, (0, 2)):
        call = lambda m, a: m.quantile(a + 20, q, axis, method=method, keepdims=axis == 1)
        agree(host, call, values, rtol=1e-14)
    agree(host, lambda m, a: m.percentile(a, 35, method=method), sample(9, "i2") + 20, rtol=1e-14)


def test_the_closest_observation_of_two_is_the_even_one(host):
    a = xp.asarray([10, 20, 30, 40], device=host)
    assert xp.quantile(a, [0, 0.375, 0.625, 0.7], method="closest_observation").tolist() == [10, 20, 20, 30]


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f2", "f4", "c8"])
def test_medians(host, dtype):
    calls = lambda m, a: [m.median(a), m.median(a, 0), m.median(a, (0, -1), keepdims=True), m.median(a, 1)]
    agree(host, calls, sample((4, 3, 5), dtype))
    agree(host, calls, sample((4, 3, 5), "f4", special=True))


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "f8"])
def test_histograms(host, dtype):
    a, w = (np.arange(200) * 37 % 101 * (0.1 if dtype[0] == "f" else 2)).astype(dtype), sample(200, "f8") + 10
    edges = [-np.inf, -3, 0.1, 0.3, 0.3, 7, 300, np.inf]
    for bins, limits in [
        (10, None),
        (100, None),
        (7, (0.3, 8)),
        (3, (-9, -2)),
        (3, (300, 400)),
        (edges, None),
    ]:
        agree(host, lambda m, a: m.histogram(a, bins, limits), a, indexes=True)
        agree(host, lambda m, a, w: m.histogram(a, bins, limits, weights=w), a, w)
    agree(
        host, lambda m, a: [m.histogram(a, "auto"), m.histogram(a[:0]), m.histogram(a[:1])], a, indexes=True
    )
    agree(host, lambda m, a, w: m.histogram(a, 5, density=True, weights=w), a, w, rtol=1e-14)
    for bins in (4, (3, 5), [[0, 1, 9], 2], [0, 2, 3, 15]):
        agree(host, lambda m, a, w: m.histogram2d(a, w, bins), a, w)
    agree(host, lambda m, a, w: m.histogram2d(w, a, 3, [[2, 15], [1, 8]], True, w), a, w, rtol=1e-14)
    agree(host, lambda m, a: m.histogramdd(a.reshape(50, 4), 2)[0], a, dtype="f4" if dtype == "f4" else "f8")


def test_bincount(host):
    a, w = sample(50, "u1"), sample(50, "i4") * 2**26 + 1
    agree(host, lambda m, a, w: [m.bincount(a), m.bincount(a, w, 12), m.bincount(a[:0])], a, w, indexes=True)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda a: xp.matmul(a, a)),
        (ValueError, lambda a: xp.matmul(a, 2)),
        (ValueError, lambda a: xp.tensordot(a, a, 1)),
        (ValueError, lambda a: xp.vecdot(a, a[:, :1])),
        (ValueError, lambda a: xp.cross(a[:, :1], a)),
        (ValueError, lambda a: xp.cumulative_sum(a)),
        (ValueError, lambda a: xp.nonzero(a[0, 0])),
        (np.exceptions.AxisError, lambda a: xp.sort(a, axis=2)),
        (ValueError, lambda a: xp.sort(a, kind="bubble")),
        (ValueError, lambda a: xp.partition(a, 3)),
        (ValueError, lambda a: xp.searchsorted(a, 1)),
        (ValueError, lambda a: xp.searchsorted(a[0], 1, side="up")),
        (ValueError, lambda a: xp.digitize(a, [1, 3, 2])),
        (ValueError, lambda a: xp.quantile(a, 1.5)),
        (ValueError, lambda a: xp.quantile(a, 0.5, method="best")),
        (ValueError, lambda a: xp.median(a, (0, 0))),
        (ValueError, lambda a: xp.bincount(a[0] - 1)),
        (TypeError, lambda a: xp.bincount(a[0] / 2)),
        (ValueError, lambda a: xp.histogram(a, [2, 1])),
        (ValueError, lambda a: xp.histogram(a / 0)),
        (ValueError, lambda a: xp.histogram2d(a[0], a[:, 0])),
    ],
)
def test_refusals(host, error, call):
    with pytest.raises(error):
        call(xp.asarray([[0, 1, 2], [3, 4, 5]], device=host))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["?", "u1", "u4", "i8", "f2", "f8", "c8"])
def test_types_on_opengl(gl_gpu, doubles, dtype):
    check_sort(gl_gpu, sample((2, 21), dtype, special=True), descending=dtype in ("u4", "c8"))
    check_search(gl_gpu, dtype)
    check_matmul(gl_gpu, (9, 23), (23, 6), dtype)
    agree(gl_gpu, lambda m, a: [m.cumsum(a, 1), m.cumprod(a[:3], 0)], sample((5, 7), dtype))


@pytest.mark.slow
def test_the_rest_on_opengl(gl_gpu):
    a, w = sample((5, 30), "f4", special=True), sample((5, 30), "f4", 1)
    check_unique(gl_gpu, a)
    agree(gl_gpu, lambda m, a, w: [m.isin(w, a[0]), m.median(a, 0), m.percentile(w, 25, 1)], a, w)
    agree(gl_gpu, lambda m, a, w: m.histogram(w, 7, weights=w), a, w)
    agree(gl_gpu, lambda m, a: m.unique(a, axis=1), sample((2, 30), "?"))


@pytest.mark.slow
def test_new_sizes_soon_compile_nothing(gl_gpu):
    def compiled(lengths):
        before = gl_gpu._engine.backend.programs.compiles
        for length in lengths:
            values = np.random.default_rng(length).random(length, "f4")
            agree(gl_gpu, lambda m, a: [m.sort(a), m.flatnonzero(a > 0.5)], values, indexes=True)
        return gl_gpu._engine.backend.programs.compiles - before

    compiled([5001, 8192, 9002])
    assert compiled([5555, 6006, 7777, 9999, 12_345]) == 0


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(2**16 + 3,), (301, 223), (3, 2**15), (9, 85, 87)])
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "i8"])
def test_long_scans_in_cpu_mode(shape, dtype):
    values = np.random.default_rng(0).integers(-9, 9, shape).astype(dtype) * (1 + 2j if dtype == "c8" else 1)
    with gpukern.GPU("cpu") as gpu:
        a = xp.asarray(values.astype(dtype), device=gpu)
        for axis in range(len(shape)):
            assert np.array_equal(np.asarray(xp.cumsum(a, axis)), values.cumsum(axis))
        assert np.array_equal(np.asarray(xp.maximum.accumulate(a.real)), np.maximum.accumulate(values.real))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_long_running_totals_neither_drift_nor_lose_an_infinity(dtype):
    values = np.full(2**17, 0.1, dtype)
    values[-2] = np.inf
    with gpukern.GPU("cpu") as gpu:
        totals = np.asarray(xp.cumsum(xp.asarray(values, device=gpu)))
    assert np.array_equal(totals[:-2], (np.arange(1, 2**17 - 1) * float(values[0])).astype(dtype))
    assert totals[-2:].tolist() == [np.inf, np.inf]


@pytest.mark.parametrize("shape", [(2**18 + 5,), (1, 2**18), (300, 601)])
def test_threads_share_a_long_sort_and_keep_it_stable(monkeypatch, shape):
    monkeypatch.setenv("GPUKERN_THREADS", "3")
    values = np.random.default_rng(0).choice(np.array([-0.0, 0.0, np.nan, *range(-50, 50)], "f4"), shape)
    with gpukern.GPU("cpu") as gpu:
        a = xp.asarray(values, device=gpu)
        assert np.asarray(xp.sort(a)).tobytes() == np.sort(values, kind="stable").tobytes()
        assert np.array_equal(np.asarray(xp.argsort(a)), np.argsort(values, kind="stable"))
