"""Behaviour that dev mode has to arrange by hand, pinned in every mode."""

from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpukern
from gpukern import color, constants, random, thread, vec2, vec3

GRID = np.arange(30, dtype=np.int32).reshape(5, 6) + 1
TABLE = np.float32([10, 20, 30, 40, 50])


def test_every_way_to_read_an_array(gpu):
    def read(a):
        row = a[thread.y]
        sizes = len(a) + a.shape[1] + a.ndim + a.size + len(row)
        return a[thread.index] + a[thread.y, -1] + row[0] + sum(x for x in row) + sizes

    expected = GRID + GRID[:, -1:] + GRID[:, :1] + GRID.sum(1, keepdims=True) + 5 + 6 + 2 + 30 + 6
    assert_array_equal(gpu.kernel(read, shape=GRID.shape)(GRID), expected)


@pytest.mark.parametrize(("bounds", "padding"), [("clamp", "edge"), ("wrap", "wrap"), ("zero", "constant")])
@pytest.mark.parametrize("width", [3, 6])
def test_bounds_pad_as_numpy_does(gpu, bounds, padding, width):
    a = GRID[:, :width]
    expected = np.pad(a, 2, padding)
    read = lambda a: a[thread.y - 2][thread.x - 2] + a[thread.y - 2, thread.x - 2]
    assert_array_equal(gpu.kernel(read, shape=expected.shape, bounds=bounds)(a), 2 * expected)


def from_table(i, extra=TABLE, *, more=TABLE):
    return TABLE[i] + extra[i] + more[i]


@dataclass(frozen=True, slots=True)
class Model:
    weights: object

    def at(self, i):
        return self.weights[i]


def test_captured_arrays_follow_bounds_wherever_they_are(gpu):
    texture = gpu.upload(TABLE)
    model, box = Model(texture), SimpleNamespace(inner=SimpleNamespace(data=TABLE))
    pair, by_name = namedtuple("Pair", "first second")(TABLE, 2), {"data": TABLE}

    def read():
        i = thread.x + 3
        first, _ = pair
        held = box.inner.data[i] + pair.first[i] + first[i] + by_name["data"][i]
        return texture[i] + from_table(i) + model.at(i) + constants.data[i] + held

    kernel = gpu.kernel(read, shape=4, bounds="wrap", constants={"data": texture})
    assert_array_equal(kernel(), 10 * TABLE[[3, 4, 0, 1]])
    assert model.weights is texture and box.inner.data is from_table.__globals__["TABLE"] is TABLE


def test_a_method_is_a_kernel(gpu):
    class Scaled:
        table = TABLE

        def __init__(self):
            self.__factor = np.float32(2)

        def run(self, *, offset):
            return self.table[thread.x + offset] * self.__factor

    assert_array_equal(
        gpu.kernel(Scaled().run, shape=5, bounds="clamp")(offset=1), 2 * TABLE[[1, 2, 3, 4, 4]]
    )


def test_a_short_last_axis_is_a_vector(gpu):
    points = GRID[:, :3]
    result = gpu.kernel(lambda p: (p[thread.x] * 2 + p[0].zyx) // 3, shape=5)(points)
    assert_array_equal(result, (points * 2 + points[0, ::-1]) // 3, strict=True)


def test_functions_of_numbers_take_vectors(gpu):
    def each(p):
        v = p[thread.x] / 4
        return np.sin(v) + np.sqrt(v) + np.minimum(v, 2.0) + np.clip(v, 1.0, 3.0) + abs(-v) + np.floor(v)

    v = GRID[:, :2] / 4
    expected = np.sin(v) + np.sqrt(v) + np.minimum(v, 2) + np.clip(v, 1, 3) + v + np.floor(v)
    assert_allclose(gpu.kernel(each, shape=5)(GRID[:, :2]), expected, rtol=1e-5)


def test_uint32_wraps(gpu):
    def scramble(a, salt):
        h = a[thread.x] * 2654435761 + salt
        h ^= h << 13
        h = ~h - np.uint32(thread.x - 2) ** 5
        return np.maximum(-h >> 3, 7) * 1000

    a, salt = np.uint32([0, 1, 2**31, 2**32 - 1, 12345]), np.uint32(4_000_000_000)
    h = a * np.uint32(2654435761) + salt
    h ^= h << np.uint32(13)
    h = ~h - (np.arange(5) - 2).astype(np.uint32) ** np.uint32(5)
    expected = np.maximum(-h >> np.uint32(3), np.uint32(7)) * np.uint32(1000)
    assert_array_equal(gpu.kernel(scramble)(a, salt), expected, strict=True)


def test_small_integers_compute_as_int32(gpu):
    captured = np.uint8(100)
    assert_array_equal(
        gpu.kernel(lambda a, b: a[thread.x] + b + captured)(np.uint8([200]), np.uint8(200)), [500]
    )


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.bool_, np.float32])
@pytest.mark.parametrize("values", [np.float32([2.75, 0, 7]), np.int32([-1, 0, 7]), np.uint32([2**31, 0, 7])])
def test_dtype_converts_as_astype(gpu, values, dtype):
    result = gpu.kernel(lambda a: a[thread.x], dtype=dtype)(values)
    assert_array_equal(result, values.astype(dtype), strict=True)


def test_a_dict_of_results(gpu):
    result = gpu.kernel(lambda: {"odd": thread.x % 2 == 1, "pair": (thread.x, 0.5)}, shape=2)()
    assert_array_equal(result["odd"], [False, True], strict=True)
    assert_array_equal(result["pair"], np.float32([[0, 0.5], [1, 0.5]]), strict=True)


def test_the_last_colour_wins(gpu):
    def paint():
        color(1, 0, 0)
        if thread.x:
            color(vec3(0, 1, 0))

    assert_array_equal(
        gpu.kernel(paint, output=[2, 1], graphical=True)(), [[[255, 0, 0, 255], [0, 255, 0, 255]]]
    )
    returned = gpu.kernel(lambda: vec3(0, 0, 1), output=[1, 1], graphical=True)
    assert_array_equal(returned(), [[[0, 0, 255, 255]]])


def test_annotations_convert(gpu):
    def whole(x: float) -> "int":
        return x * 1.5

    def convert(a, scale: float) -> vec2:
        def second(v: vec2) -> float:
            return v.y

        pair: vec2 = (0, whole(a[thread.x]))
        return pair.y * scale, second((pair.x, pair.y))

    assert_array_equal(gpu.kernel(convert)(np.int32([1, 3]), 2), np.float32([[2, 1], [8, 4]]), strict=True)


def test_random_is_the_same_in_every_mode(gpu):
    def draws():
        total = 0.0
        for _ in range(thread.x * 35):
            total = random()
        return random(), total

    with gpukern.GPU("cpu") as other:
        kernels = [each.kernel(draws, shape=(2, 3), seed=5) for each in (gpu, other)]
        for _ in range(2):
            assert_array_equal(kernels[0](), kernels[1]())


def test_a_native_functions_twin_gets_the_declared_types(gpu):
    source = "vec2 shift(ivec2 p, float by) { return vec2(p >> 1) + by; }"
    shift = gpukern.native(source, python=lambda p, by: ((p.x >> 1) + by, (p.y >> 1) + by))
    assert_array_equal(
        gpu.kernel(lambda p: shift(p[thread.x], 1).yx, shape=5)(GRID[:, :2]), (GRID[:, 1::-1] >> 1) + 1
    )


def test_a_kernel_map_keeps_each_functions_last_value(gpu):
    def double(x):
        return 2 * TABLE[x]

    kernel = gpu.create_kernel_map({"twice": double}, "lambda: twice(0) + twice(thread.x)", shape=5)
    result = kernel()
    assert_array_equal(result["twice"], 2 * TABLE)
    assert_array_equal(result["result"], 2 * TABLE[0] + 2 * TABLE)


def test_a_registered_function_hides_a_global(gpu):
    def helper(i):
        return from_table(i)

    kernel = gpu.kernel(lambda: helper(thread.x), shape=2)
    kernel.add_function(lambda i: -i, name="from_table")
    assert_array_equal(kernel(), [0, -1])


def faulty(a, n, which):
    def inner(i):
        return a[i]

    if which == 0:
        return sum(inner(i + n) for i in range(3))
    if which == 1:
        assert n < 0, "not negative"
    if which == 2:
        return 1 // (n - 5)
    if which == 3:
        return n * 1_000_000_000
    if which == 4:
        return 1 << -n
    if which == 5:
        return [1, 2][n]
    while n > 0:
        n += 1
    return 0


@pytest.mark.parametrize(
    ("which", "kind", "line"),
    [
        (0, gpukern.KernelIndexError, "return a[i]"),
        (1, gpukern.KernelAssertionError, 'assert n < 0, "not negative"'),
        (2, gpukern.KernelZeroDivisionError, "return 1 // (n - 5)"),
        (3, gpukern.KernelOverflowError, "return n * 1_000_000_000"),
        (4, gpukern.KernelValueError, "return 1 << -n"),
        (5, gpukern.KernelIndexError, "return [1, 2][n]"),
        (6, gpukern.LoopLimitError, "while n > 0:"),
    ],
)
def test_faults_name_the_line(gpu, which, kind, line):
    with pytest.raises(kind) as error:
        gpu.kernel(faulty, shape=1, loop_max_iterations=50)(GRID[0], 5, which)
    assert line in str(error.value)


def test_the_loop_limit_counts_the_steps_of_each_run_of_a_loop(gpu):
    def count(n):
        total = 0
        for _ in range(3):
            i = 0
            while i < n:
                i += 1
            else:
                total += i
        return total

    kernel = gpu.kernel(count, shape=2, loop_max_iterations=10)
    assert_array_equal(kernel(10), [30, 30])
    with pytest.raises(gpukern.LoopLimitError):
        kernel(11)


def test_overflow_may_wrap(gpu):
    a = np.int32([50_000, -70_000])
    assert_array_equal(gpu.kernel(lambda a: a[thread.x] * a[thread.x], overflow="wrap")(a), a * a)
