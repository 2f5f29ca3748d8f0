"""Indexes, sizes that follow the arguments, vectors, and what a kernel can return."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpukern
from gpukern import (
    ArgumentError,
    KernelIndexError,
    KernelValueError,
    KernelWarning,
    clamp,
    color,
    cross,
    distance,
    dot,
    fract,
    length,
    mat2,
    mat3,
    mix,
    normalize,
    reflect,
    sign,
    smoothstep,
    step,
    thread,
    vec2,
    vec3,
    vec4,
)

ROW = np.float32([3, -1, 4, 1, -5, 9, 2])
GRID = np.arange(35, dtype=np.int32).reshape(5, 7)
POINTS = np.float32([[1, 2, 2], [0, -3, 4], [0.5, 0.25, -1], [6, 0, 8], [-1, -1, 3]])


def test_a_negative_index_counts_from_the_end(gpu):
    assert_array_equal(gpu.kernel(lambda a: a[-1] + a[-1 - thread.x])(ROW), ROW[-1] + ROW[::-1])


@pytest.mark.parametrize(
    ("function", "place"),
    [
        (lambda a, m: a[len(a)], "axis 0 of `a`"),
        (lambda a, m: a[-len(a) - 1], "axis 0 of `a`"),
        (lambda a, m: m[0, m.shape[1]], "axis 1 of `m`"),
        (lambda a, m: m[int(a[thread.x])][0], "axis 0 of `m`"),
        (lambda a, m: a[np.uint32(thread.x) - 1], "axis 0 of `a`"),
        (lambda a, m: [1, 2, 3][thread.x], ""),
        (lambda a, m: vec2(1, 2)[thread.x], ""),
    ],
)
def test_an_index_out_of_range_is_a_fault(gpu, function, place):
    with pytest.raises(KernelIndexError, match=place or None):
        gpu.kernel(function, shape=7)(ROW, GRID)


def test_a_guarded_index_is_no_fault(gpu):
    def next_is_positive(a):
        i = thread.x
        return i + 1 < len(a) and a[i + 1] > 0

    assert gpu.kernel(next_is_positive)(ROW).tolist() == [*(ROW[1:] > 0), False]


@pytest.mark.parametrize(("bounds", "padding"), [("clamp", "edge"), ("wrap", "wrap"), ("zero", "constant")])
def test_whole_vectors_are_padded_as_numpy_pads(gpu, bounds, padding):
    def shifted(p):
        total = 0
        for offset in (-7, -1):
            total += p[thread.x + offset]
        return total

    padded = np.pad(POINTS, [(7, 20), (0, 0)], padding)
    assert_array_equal(gpu.kernel(shifted, shape=16, bounds=bounds)(POINTS), padded[:16] + padded[6:22])


@pytest.mark.parametrize("bounds", ["clamp", "wrap"])
def test_nothing_pads_an_empty_array(gpu, bounds):
    with pytest.raises(KernelIndexError):
        gpu.kernel(lambda a: a[thread.x], shape=2, bounds=bounds)(ROW[:0])


def test_lists_and_tuples_ignore_bounds(gpu):
    long = tuple(range(100))
    kernel = gpu.kernel(lambda i: [1, 2, 3][i] + long[30 * i], shape=1, bounds="zero")
    assert kernel(-1).tolist() == [73]
    with pytest.raises(KernelIndexError):
        kernel(3)


def test_the_rows_of_a_long_tuple_are_tuples(gpu):
    palette = tuple((k, k * k, -k) for k in range(50))
    kernel = gpu.kernel(lambda: palette[thread.x][1:] + palette[-1][:2], shape=50)
    assert kernel().tolist() == [[*row[1:], 49, 2401] for row in palette]


def test_iterating_over_arrays(gpu):
    def weighted(m, w):
        total = 0
        for k, row in enumerate(m):
            for x, weight in zip(row, reversed(w), strict=True):
                total += x * weight * (k + thread.x)
        return total + max(w) + min(m[thread.x])

    kernel = gpu.kernel(weighted, shape=2)
    sums = GRID @ ROW[::-1]
    assert kernel(GRID, ROW).tolist() == [sums @ (np.arange(5) + x) + 9 + 7 * x for x in (0, 1)]
    with pytest.raises(KernelValueError):
        kernel(GRID, ROW[:6])


def test_a_row_can_be_chosen_and_carried(gpu):
    def largest_row(m):
        best = m[0]
        for row in m:
            if row[thread.x] % 11 > best[thread.x] % 11:
                best = row
        a, _, _, _, _, _, g = best
        return a + g

    chosen = GRID[(GRID % 11).argmax(0)]
    assert_array_equal(gpu.kernel(largest_row, shape=7)(GRID), chosen[:, 0] + chosen[:, 6])


def cell(m, y, x):
    return m[y][x]


def unpacked(a):
    n, z, y, x = thread.index
    return a[n, z, y, x] + thread.shape[0]


BATCH = np.arange(2 * 3 * 5 * 6, dtype=np.int32).reshape(2, 3, 5, 6)


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        (lambda m: cell(m, thread.x, thread.y), [GRID], GRID.T),
        (lambda m: sum(m[thread.x]), [GRID], GRID.sum(1)),
        (lambda a, b: sum(a[thread.y][k] * b[k][thread.x] for k in range(7)), [GRID, GRID.T], GRID @ GRID.T),
        (lambda a: a[thread.index] * 2, [BATCH], BATCH * 2),
        (lambda a, b: a[thread.index] + b[0, 0, 0, 1], [GRID, BATCH], GRID + 1),
        (lambda a: a[1, thread.z, thread.y, thread.x], [BATCH], BATCH[1]),
        (unpacked, [BATCH], BATCH + 2),
        (lambda: GRID[thread.index], [], GRID),
    ],
)
def test_the_size_follows_the_arguments(gpu, function, arguments, expected):
    result = gpu.kernel(function)(*arguments)
    assert result.shape == expected.shape
    assert_array_equal(result, expected)


def test_the_size_follows_an_argument_that_is_not_read(gpu):
    with pytest.warns(KernelWarning, match="never reads `thread`"):
        result = gpu.kernel(lambda m: 1)(GRID)
    assert result.shape == GRID.shape
    assert_array_equal(result, np.ones_like(GRID))


def test_with_nothing_to_follow_a_shape_is_asked_for(gpu):
    with pytest.raises(ArgumentError, match="shape"):
        gpu.kernel(lambda n: n)(1)


def test_a_coordinate_beyond_the_rank_is_zero(gpu):
    assert gpu.kernel(lambda: thread.x + thread.y + thread.z, shape=3)().tolist() == [0, 1, 2]


def geometry(p):
    q = vec3(p.zx, 1) * 2 - (1, 0, 0.5)
    x, _, z = cross(p, q)
    return {
        "products": (dot(p, q), p @ q, x, z),
        "lengths": (length(p), distance(p, q), length(p.x)),
        "directions": reflect(q, normalize(p)),
        "curves": vec4(smoothstep(-1, 3, p).rg, step(1, p[2]), mix(p, q, 0.25).b),
        "parts": clamp(p, -1, 1.5) + fract(p * 0.375) + sign(p) + abs(-p) ** 2 // 3,
    }


def test_vector_functions(gpu):
    p = POINTS.astype(float)
    q = np.stack([p[:, 2] * 2 - 1, p[:, 0] * 2, np.full(5, 1.5)], -1)
    norm, inner, t = np.linalg.norm(p, axis=1), (p * q).sum(1), np.clip((p + 1) / 4, 0, 1)
    expected = {
        "products": np.c_[inner, inner, np.cross(p, q)[:, ::2]],
        "lengths": np.c_[norm, np.linalg.norm(p - q, axis=1), abs(p[:, 0])],
        "directions": q - 2 * (inner / norm**2)[:, None] * p,
        "curves": np.c_[(t * t * (3 - 2 * t))[:, :2], p[:, 2] >= 1, 0.75 * p[:, 2] + 0.25 * q[:, 2]],
        "parts": np.clip(p, -1, 1.5) + p * 0.375 % 1 + np.sign(p) + p**2 // 3,
    }
    result = gpu.kernel(lambda points: geometry(points[thread.x]))(POINTS)
    assert list(result) == list(expected)
    for key, value in expected.items():
        assert_allclose(result[key], value, rtol=1e-5, atol=1e-6)


def test_matrices_are_built_from_rows(gpu):
    rows = [[1, 2, 3], [0, -1, 4], [5, 0, 2]]
    captured, shift = mat3(rows), vec3(1, 2, 3)

    def transform(p, given):
        v, m = p[thread.x], mat3(given)
        turned = mat2(0, -1, 1, 0) @ v.xy
        return m @ v + v @ (captured @ m.T * 2) + shift + m[thread.x % 3] + m[0, 1] + vec3(turned, 0)

    m = np.float32(rows)
    turned = np.c_[-POINTS[:, 1], POINTS[:, 0], np.zeros(5)]
    expected = POINTS @ m.T + POINTS @ (m @ m.T * 2) + [1, 2, 3] + m[np.arange(5) % 3] + 2 + turned
    assert_array_equal(gpu.kernel(transform)(POINTS, m), expected)


def test_each_output_has_its_own_type(gpu):
    def split(a):
        x = a[thread.x]
        if x < 0:
            return {"sign": False, "pair": [0, 1], "value": 0}
        return {"value": x / 2, "sign": True, "pair": (int(x), thread.x)}

    result = gpu.kernel(split)(ROW)
    assert_array_equal(result["sign"], ROW >= 0, strict=True)
    assert_array_equal(result["value"], np.maximum(ROW, 0) / 2, strict=True)
    pairs = np.where(ROW[:, None] < 0, [0, 1], np.c_[ROW, np.arange(7)]).astype(np.int32)
    assert_array_equal(result["pair"], pairs, strict=True)


def test_dtype_converts_each_return_on_its_own(gpu):
    def either(a):
        if a[thread.x] < 0:
            return 16777217
        return a[thread.x] * 0.9

    expected = np.where(ROW < 0, 16777217, (ROW * 0.9).astype(np.int32))
    assert_array_equal(gpu.kernel(either, dtype=np.int32)(ROW), expected)


def test_a_colour_may_be_set_by_a_helper_or_returned(gpu):
    def paint(level):
        for _ in range(level):
            color(vec3(0.2), 0.4)

    def draw():
        color(1, 0, 0)
        if thread.x == 2:
            return 0, 1, 0
        paint(thread.x)

    pixels = gpu.kernel(draw, output=[3, 1], graphical=True)().get_pixels()
    assert pixels.tolist() == [[[255, 0, 0, 255], [51, 51, 51, 102], [0, 255, 0, 255]]]


def test_a_kernel_map_follows_loops_and_returns(gpu):
    def square(x):
        return x * x

    def first_large(a):
        square(0)
        for i in range(thread.x):
            if square(a[i]) > 10:
                return i
        return -1

    result = gpu.create_kernel_map({"last": square}, first_large, shape=5)(ROW)
    assert result["result"].tolist() == [-1, -1, -1, 2, 2]
    assert result["last"].tolist() == [0, 9, 1, 16, 16]


def test_annotations_convert_and_check(gpu):
    def half(n: "float") -> "np.int32":
        return n / 2

    def annotated(a: np.ndarray, count: int, scale: float, tint: gpukern.vec3) -> vec3:
        return tint * half(count) * scale + a[thread.x]

    kernel = gpu.kernel(annotated)
    assert_array_equal(kernel(ROW, 5, 3, (1, 2, 3)), ROW[:, None] + np.float32([6, 12, 18]), strict=True)
    with pytest.raises(ArgumentError, match="`count`"):
        kernel(ROW, 2.5, 3, (1, 2, 3))
    with pytest.raises(ArgumentError, match="`tint`"):
        kernel(ROW, 5, 3, (1, 2))


@pytest.mark.parametrize("width", [0, 3, 7])
def test_products_and_distances_of_rows(gpu, width):
    def measures(m, v):
        row = m[thread.x]
        return row @ v, np.dot(v, row), np.linalg.norm(row), math.dist(row, v)

    m, v = np.arange(5.0 * width).reshape(5, width), np.arange(width) - 2
    expected = [[row @ v, row @ v, np.linalg.norm(row), math.dist(row, v)] for row in m]
    kernel = gpu.kernel(measures)
    assert_allclose(kernel(m, v), expected, rtol=1e-5)
    if width > 4:
        with pytest.raises(ValueError, match="row @ v"):
            kernel(m, v[1:])


def test_numpy_takes_a_row_or_a_list_whole(gpu):
    def turned(p):
        row = p[thread.x]
        return np.cross(row, p[0]) + np.dot([row[0], 1, 2, 3, 4], (1, 2, 3, 4, 5)) + math.dist([row[1]], [0])

    p = np.float32([[1, 2, 3], [4, -5, 6]])
    assert gpu.kernel(turned)(p).tolist() == (np.cross(p, p[0]) + p[:, :1] + 40 + abs(p[:, 1:2])).tolist()
    with pytest.raises(KernelValueError):
        gpu.kernel(lambda: math.dist((thread.x, 1), ()), shape=1)()
