"""The values that vector code gives at awkward sizes. Floats are whole numbers, so every result is exact."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern import thread, vec3
from gpukern_transpiler import ir
from gpukern_transpiler.llvm.module import STOPPED
from gpukern_transpiler.llvm.writer import Register, Writer, literal

SHAPES = [
    (1, 1),
    (3, 5),
    (5, 16),
    (4, 17),
    (2, 63),
    (7, 64),
    (9, 97),
    (35, 131),
    (67, 200),
    (2, 600),
    (261, 70),
]
OPTIMISATIONS = "unroll", "edges", "by_four", "lanes", "windows", "interior", "tiles", "hoist"


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


@dataclass
class Case:
    kernel: object
    numpy: object
    shapes: object = lambda h, w: [(h, w)]  # of the arguments, for an output of h x w
    bounds: str = "raise"
    dtype: object = np.float32

    def arguments(self, shape):
        return [numbers(*own, dtype=self.dtype) for own in self.shapes(*shape)]


def stencil(a):
    y, x = thread.y, thread.x
    return a[y, x - 2] + 3 * a[y, x + 1] + 5 * a[y - 1, x] + 7 * a[y + 1, x + 19]


def stencil_numpy(mode):
    def expected(a):
        p = np.pad(a, 20, mode)
        return p[20:-20, 18:-22] + 3 * p[20:-20, 21:-19] + 5 * p[19:-21, 20:-20] + 7 * p[21:-19, 39:-1]

    return expected


def guarded(a):
    y, x = thread.y, thread.x
    if x == 0 or x >= a.shape[1] - 2 or y < 1:
        return a[y, x]
    return a[y - 1, x - 1] - a[y, x + 2]


def guarded_numpy(a):
    result = a.copy()
    result[1:, 1:-2] = a[:-1, :-3] - a[1:, 3:]
    return result


def sliding(a, weights):
    total = 0.0
    for k in range(len(weights)):
        total += a[thread.y, thread.x + k - 3] * weights[k]
    return total


def sliding_numpy(a, weights):
    return np.lib.stride_tricks.sliding_window_view(np.pad(a, ((0, 0), (3, 3)), "edge"), 7, 1) @ weights


def product(a, b):
    return sum(a[thread.y, k] * b[k, thread.x] for k in range(len(b)))


def product_of_rows(a, b):
    return sum(a[thread.y, k] * b[thread.x, k] for k in range(b.shape[1]))


def triangular(a, b):
    """The rows of a tile make different numbers of passes, and an idle one's index would be negative."""
    return sum(a[thread.y - k, 0] * b[k, thread.x] for k in range(thread.y + 1))


def triangular_numpy(a, b):
    return np.stack([a[y::-1, 0] @ b[: y + 1] for y in range(len(a))])


def causal(a):
    """The same for the lanes of a vector."""
    return sum(a[thread.y, thread.x - k] for k in range(thread.x + 1))


def stops_by_row(a, b):
    """In the interior, only the row decides when to stop."""
    total = 0.0
    for k in range(len(b)):
        total += a[thread.y, k] * b[k, thread.x]
        if thread.x < 2 or k == thread.y:
            break
    return total


def stops_by_row_numpy(a, b):
    return np.where(np.arange(b.shape[1]) < 2, a[:, :1] * b[:1], np.tril(a) @ b)


def halvings(a):
    n, steps = abs(a[thread.y, thread.x]) * 100, 0
    while n > 1:
        if n % 2:
            n -= 1
            continue
        n //= 2
        steps += 1
    return steps


def histogram(a):
    short, long = [0] * 3, [0] * 40
    for k in range(6):
        value = a[thread.y, thread.x, k]
        if value != 4:
            short[value % 3] += 1
            long[value + 20] += k
    return short[thread.x % 3] * 100 + long[thread.x % 19 + 11]


def histogram_numpy(a):
    x, counted = np.arange(a.shape[1])[:, None], a != 4
    return 100 * (counted & (a % 3 == x % 3)).sum(2) + (counted & (a == x % 19 - 9)) @ np.arange(6)


def pixels(a):
    return a[thread.y, thread.x + 1] - vec3(a[thread.y, thread.x, 2])


def looked_up(a, table):
    return table[a[thread.y, thread.x], thread.x]


def strided(a):
    y, x = thread.y, thread.x
    return a[y, 2 * x + 1] + 3 * a[y, 3 * x] + 5 * a[y, 4 * x + 3] + 7 * a[y, -1 - x]


def strided_numpy(a):
    w = a.shape[1] // 4
    return a[:, 1::2][:, :w] + 3 * a[:, ::3][:, :w] + 5 * a[:, 3::4] + 7 * a[:, ::-1][:, :w]


def transposed(a):
    return a[thread.x, thread.y]


def transposed_pixels(a):
    return a[thread.x, thread.y]


def is_not(a):
    return not a[thread.y, thread.x]


def joined(a, b):
    """The guess that both indexes are in range is wrong everywhere."""
    x = thread.x - a.shape[1]
    return a[thread.y, thread.x] if x < 0 else b[thread.y, x]


CASES = {
    "clamp": Case(stencil, stencil_numpy("edge"), bounds="clamp"),
    "wrap": Case(stencil, stencil_numpy("wrap"), bounds="wrap"),
    "zero": Case(stencil, stencil_numpy("constant"), bounds="zero"),
    "guarded": Case(guarded, guarded_numpy),
    "sliding": Case(sliding, sliding_numpy, lambda h, w: [(h, w), (7,)], "clamp"),
    "product": Case(product, np.matmul, lambda h, w: [(h, 11), (11, w)]),
    "product-of-rows": Case(product_of_rows, lambda a, b: a @ b.T, lambda h, w: [(h, 11), (w, 11)]),
    "triangular": Case(triangular, triangular_numpy, lambda h, w: [(h, 1), (h, w)]),
    "causal": Case(causal, lambda a: a.cumsum(1)),
    "stops-by-row": Case(stops_by_row, stops_by_row_numpy, lambda h, w: [(h, 9), (9, w)]),
    "halvings": Case(halvings, lambda a: np.log2(np.maximum(abs(a) * 100, 1)).astype(int), dtype=np.int32),
    "histogram": Case(histogram, histogram_numpy, lambda h, w: [(h, w, 6)], dtype=np.int32),
    "pixels": Case(pixels, lambda a: np.roll(a, -1, 1) - a[..., 2:], lambda h, w: [(h, w, 3)], "wrap"),
    "looked-up": Case(
        looked_up, lambda a, t: t[a, np.arange(a.shape[1])], lambda h, w: [(h, w), (10, w)], dtype=np.int32
    ),
    "strided": Case(strided, strided_numpy, lambda h, w: [(h, 4 * w)]),
    "transposed": Case(transposed, np.transpose, lambda h, w: [(w, h)]),
    "transposed-pixels": Case(transposed_pixels, lambda a: a.swapaxes(0, 1), lambda h, w: [(w, h, 3)]),
    "bools": Case(is_not, np.logical_not, dtype=bool),
    "joined": Case(joined, lambda *parts: np.hstack(parts), lambda h, w: [(h, w // 2), (h, w - w // 2)]),
}


def check(loaded, case, shapes, **options):
    modules = {}
    for number, shape in enumerate(shapes):
        arguments = case.arguments(shape)
        # A module serves the arrays whose last axes are short alike.
        key = number if options.get("proved") else tuple(a.shape[-1] * (a.shape[-1] < 5) for a in arguments)
        if key not in modules:
            modules[key] = loaded(case.kernel, arguments, shape, bounds=case.bounds, **options)
        run = modules[key]
        assert_array_equal(run(arguments, shape), case.numpy(*arguments), str(shape))
        whole = run(arguments, shape, at_end=False, items=(0, run.module.items(shape)))
        assert_array_equal(whole, case.numpy(*arguments), str(shape))


@pytest.mark.parametrize("name", CASES)
def test_values_are_right_and_nothing_outside_is_touched(loaded, name):
    check(loaded, CASES[name], SHAPES)
    check(loaded, CASES[name], [(35, 131)], proved=True)


@pytest.mark.parametrize("loaded", ["native"], indirect=True)
@pytest.mark.parametrize("off", OPTIMISATIONS)
def test_each_optimisation_can_be_switched_off(loaded, off):
    for name in ("clamp", "product-of-rows", "histogram", "transposed-pixels"):
        check(loaded, CASES[name], [(9, 97)], off=[off])


def test_empty_arrays_are_never_read(loaded):
    run = loaded(stencil, [numbers(5, 5)], (3, 70), bounds="zero")
    for shape in ((0, 70), (3, 0), (0, 0)):
        assert not run([numbers(*shape)], (3, 70)).any()
    run = loaded(pixels, [numbers(5, 5, 3)], (3, 70), bounds="zero")
    assert not run([numbers(0, 90, 3)], (3, 70)).any()
    assert run.module.items((0, 70)) == run.module.items((3, 0)) == 0


def shifted(a, by):
    return a[thread.x + by] + a[by - thread.x] + a[2 * thread.x + by]


@pytest.mark.parametrize("by", [2**31 - 200, -(2**31) + 200, 10**6, -(10**6)])
def test_far_indexes_stay_inside(loaded, by):
    a = numbers(90)
    assert not loaded(shifted, [a, by], (90,), bounds="zero")([a, by], (90,)).any()


def add(a, b):
    return a[thread.index] + b[thread.index]


@pytest.mark.parametrize("larger", [(0, 0, 0), (0, 0, 1), (0, 2, 0), (1, 0, 0)])
def test_axes_are_merged_only_if_the_shapes_are_alike(loaded, larger):
    shape = 3, 9, 21
    a, b = numbers(*shape), numbers(*np.add(shape, larger))
    assert_array_equal(loaded(add, [a, b], shape, proved=True)([a, b], shape), a + b[:3, :9, :21])


def slope(a):
    return a[thread.index] * thread.shape[-1] + thread.x - 10 * thread.y


@pytest.mark.parametrize("shape", [(700, 3), (1100, 1), (5, 70, 4), (300, 2, 3), (2, 3, 2, 3, 5, 18)])
def test_short_last_axes_and_high_ranks(loaded, shape):
    a, (*_, y, x) = numbers(*shape), np.indices(shape)
    assert_array_equal(loaded(slope, [a], shape)([a], shape), a * shape[-1] + x - 10 * y)


def reciprocal(a):
    value = a[thread.x]
    if value > -5:
        return 100 // value
    return 100 // (value + 4)


@pytest.mark.parametrize("place", [0, 15, 16, 49, 50])
def test_only_an_active_lane_fails_a_check(loaded, place):
    """Each arm would divide by zero in lanes that take the other, and the zero at 50 is past the end."""
    a = np.resize(np.int32([-4, -7, 3]), 51)
    a[place] = 0
    run = loaded(reciprocal, [a], (50,))
    if place < 50:
        fault = run.module.faults[run([a], (50,)) - 1]
        assert fault.kind is ir.FaultKind.ZERO_DIVISION
        assert fault.span.line == reciprocal.__code__.co_firstlineno + 3
    else:
        assert_array_equal(run([a], (50,)), np.resize([-25, -34, 33], 50))


def two_faults(a):
    total = a[thread.x - 1]
    for k in range(len(a) // 100):
        assert a[thread.x] != 1
        total += k // (a[thread.x] - 2)
    return total


@pytest.mark.parametrize("place", range(16, 144, 16))
def test_the_fault_does_not_depend_on_how_items_are_shared_out(loaded, place):
    a = np.zeros(400, np.int32)
    a[place - 1], a[place] = 2, 1
    run = loaded(two_faults, [a], a.shape)
    items = run.module.items(a.shape)

    def first_fault(*ranges):
        codes = [run([a], a.shape, items=own) for own in ranges]
        return next(code for code in codes if isinstance(code, int))

    assert len({first_fault((0, cut), (cut, items)) for cut in range(items)}) == 1


def test_the_stop_flag_ends_a_call(loaded):
    a = numbers(3, 70, dtype=np.int32)
    assert loaded(halvings, [a], a.shape)([a], a.shape, stop=1) == STOPPED


def long_lists(a):
    first, second = [0] * 4000, [1] * 4000
    for k in range(4000):
        first[k] = k + a[thread.x]
        second[3999 - k] += first[k // 2]
    return second[thread.x]


def test_long_lists_take_fewer_lanes(loaded):
    a = numbers(21, dtype=np.int32)
    assert_array_equal(loaded(long_lists, [a], a.shape)([a], a.shape), 1 + (3999 - np.arange(21)) // 2 + a)


def one_long_list(a):
    items = [0] * 4096
    items[thread.z + 20] = a[thread.index]
    return items[thread.y + 20]


def test_a_long_list_is_not_copied_for_each_item_of_short_axes(loaded):
    a = numbers(70, 4, 4, dtype=np.int32)
    z, y, _ = np.indices(a.shape)
    assert_array_equal(loaded(one_long_list, [a], a.shape)([a], a.shape), a * (z == y))


def batched_product(a, b):
    """It walks up the columns, and its planes start at different addresses."""
    z, y, x = thread.index
    return sum(a[y, k] * b[z, len(b[z]) - 1 - k, x] for k in range(len(b[z])))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_columns_whose_rows_are_a_power_of_two_apart_are_copied_to_a_panel(loaded, dtype):
    run = loaded(batched_product, [numbers(9, 9, dtype=dtype), numbers(2, 9, 9, dtype=dtype)], (2, 9, 9))
    assert "alloca [65536 x i8]" in run.module.text
    # The passes fill the panel for each width of tile, and then pass its end.
    for height, passes, width in [
        (70, 130, 512),
        (18, 256, 99),
        (17, 1024, 35),
        (17, 2048, 35),
        (17, 2049, 9),
    ]:
        a, b = numbers(height, passes, dtype=dtype), numbers(2, passes, 512, dtype=dtype)
        shape = 2, height, width
        assert_array_equal(run([a, b], shape, items=(0, run.module.items(shape))), a @ b[:, ::-1, :width])


def test_scalars_go_ahead_of_the_loops_that_do_not_change_them_unless_they_can_trap():
    out, size = Writer(), Register("i64", 1, "%size")
    with out.count(literal("i64", 0), size) as row, out.count(literal("i64", 0), size) as column:
        last = out.binary("sub", size, 1)
        start = out.binary("mul", out.binary("umin", row, last), size)
        place, share = out.binary("add", start, column), out.binary("udiv", last, size)
    text = out.function("define i32 @f(i64 %size)")
    in_order = [text.index(f"{value.text} = ") for value in (last, row, start, column, place, share)]
    assert in_order == sorted(in_order)
