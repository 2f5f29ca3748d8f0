"""Kernels that write give what a Python loop over plain NumPy arrays gives, or are refused as races."""

import inspect
import math
import re
from itertools import product
from types import FunctionType, SimpleNamespace

import numpy as np
import pytest

from gpukern import GPU, CompileError, random, thread, vec2, vec3

N = 6
VALUES = np.array([3, -1, 4, 1, -5, 9], np.float32)
KEYS = np.array([2, 0, 2, 4, 0, 2], np.int32)
ROWS = np.arange(N * 5, dtype=np.float32).reshape(N, 5) % 7
LONG = np.arange(N * 70, dtype=np.float32).reshape(N, 70) % 11
POINTS = np.arange(N * 3, dtype=np.float32).reshape(N, 3)
CAPTURED = np.zeros(N, np.float32)


@pytest.fixture(scope="module", params=["numpy", "dev"])
def host(request):
    with GPU("dev") if request.param == "dev" else GPU("cpu", stage="numpy") as gpu:
        yield gpu


def looped(function, shape, *arrays):
    place = SimpleNamespace()
    plain = FunctionType(function.__code__, {**function.__globals__, "thread": place})
    results = []
    for place.index in product(*map(range, shape)):
        place.x, place.y = place.index[-1], (0, *place.index)[-2]
        results.append(np.copy(plain(*arrays)))
    return results


def fresh(function):
    """Its parameters' names say which arrays it gets."""
    arrays = {
        "v": VALUES,
        "key": KEYS,
        "out": VALUES[::-1],
        "counts": np.arange(N, dtype=np.int32),
        "small": np.full(N, 100, np.uint8),
        "flags": VALUES > 0,
        "z": (VALUES + 1j).astype(np.complex64),
        "wide": VALUES.astype(np.float64) / 3,
        "rows": ROWS,
        "long": LONG,
        "points": POINTS,
        "squares": np.arange(N * 81, dtype=np.float32).reshape(N, 9, 9) % 5,
        "p": np.array([(k, (k, 1), -k) for k in range(N)], [("m", "f4"), ("at", "f4", 2), ("id", "i2")]),
    }
    return [arrays[name].copy() for name in inspect.signature(function).parameters]


def put(array, place, value):
    array[place] += value
    return value


USES = {}


def uses(**expected):
    def register(function):
        USES[function] = expected
        return function

    return register


@uses(rows="own")
def recurrence(rows, v):
    for k in range(1, rows.shape[1]):
        rows[thread.x, k] += rows[thread.x][k - 1] * v[thread.x]


@uses(rows="own")
def through_a_row(rows):
    (i,) = thread.index
    row = rows[i]
    for k in range(len(row)):
        if row[k] == 3:
            continue
        if row[k] == 6:
            break
        row[k] = row[k - 1] + 1
    if row[0] > 3:
        return
    put(row, -1, 2.0)


@uses(rows="own")
def slices(rows):
    i = thread.x
    rows[i, 1:] = rows[i, :-1]
    before = rows[i] * 2
    tail = rows[i, 2:]
    rows[i, 2] = 50
    tail *= 2
    rows[i] += before
    rows[i][rows[i] > 100] = -1
    rows[i].sort()
    np.flip(rows[i])[0] = 7


@uses(long="own")
def long_slices(long):
    row = long[thread.x]
    before = row + 1
    row *= 2
    row[1:] += row[:-1]
    row[:] = row[::-1] - before
    row.reshape(7, 10)[2].fill(0.5)


@uses(long="own")
def slices_whose_length_varies(long):
    k, matrix = thread.x, long[thread.x].reshape(7, 10)
    matrix[k + 1, k:] -= 2 * matrix[k, k:]
    long[k, k + 1 :] = long[k, k:-1]


@uses(squares="own")
def eliminates(squares):
    m = squares[thread.x]
    for k in range(len(m)):
        m[k, k:] += 1
        for r in range(k + 1, len(m)):
            m[r, k:] -= m[r, k] % 2 * m[k, k:]
    m[:] = m.T
    m[[0, 1]] = m[[1, 0]]


@uses(points="own")
def sees_its_writes_as_it_goes(points):
    for k, x in enumerate(points[thread.x]):
        points[thread.x, (k + 1) % 3] += x


@uses(points="own", out="own")
def vectors_and_a_result(points, out):
    view = points[thread.x]
    total = view
    for _ in range(thread.x):
        total = total + view
    points[thread.x] = total
    points[thread.x] -= (1.0, 2.0, 3.0)
    out[thread.x], view[0] = view[0], out[thread.x]
    return view[0] + out[thread.x]


@uses(counts="add", out="add", small="add", z="add", wide="add")
def totals(v, key, counts, out, small, z, wide):
    k, x = key[thread.x], v[thread.x]
    counts[k] += 1
    counts[k - 1] = 2 * k - 7 + counts[k - 1] - k
    out[k] -= x
    out[thread.x] = out[thread.x] + x - 1
    small[k] += 20
    small[0] -= 9
    z[k] -= x * (2 + 1j)
    wide[k] += x


@uses(points="add", long="add")
def rows_of_totals(v, key, points, long):
    k = key[thread.x]
    points[k] += (v[thread.x], 1.0, 2.0)
    points[0] = points[0] - 1
    long[k, 3:] += v[thread.x]
    row = long[-1]
    row -= 1


@uses(out="min", counts="max", rows="max", points="minimum", flags="max", small="min")
def extremes(v, key, out, counts, rows, points, flags, small):
    k, x = key[thread.x], v[thread.x]
    out[k] = min(out[k], x, 2.0)
    counts[k] = max(int(x), counts[k])
    if rows[k, 0] < x:
        rows[k, 0] = x
    points[k] = np.minimum(x, points[k])
    flags[k] |= x < -2
    small[k] = min(small[k], abs(x) * 40)


@uses(out="store", rows="store", counts="store")
def the_last_stays(v, key, out, rows, counts):
    for step in (0, 1):
        out[key[thread.x] + step] = v[thread.x] + step
    rows[key[thread.x], 1:3] = thread.x
    counts[-1] = counts[0] = v[thread.x] * 1.5


@uses(out="add")
def in_helpers(v, key, out):
    total = 0
    for k in range(thread.x):  # `total` widens, so the loop is lowered twice
        total = total + put(out, k, v[k])
    found = any(put(out, k, 1.0) > v[k] for k in range(thread.x))
    return total + (found and put(out, key[thread.x], 8.0))


@uses(m="own", at="own")
def fields(p):
    mine = p[thread.x]
    p["m"][thread.x] += 1
    mine["at"] *= mine["m"]
    mine["m"] = mine["at"][0]
    return mine["m"] + p[thread.x]["id"]


@uses(out="fmin", wide="fmax")
def the_cell_comes_second(key, v, out, wide):
    i = key[thread.x]
    out[i] = min(v[thread.x], out[i])
    wide[i] = np.fmax(wide[i], v[thread.x])


@uses(rows="own")
def real_parts_of_real_numbers(rows):
    row = rows[thread.x]
    same, also = np.real(row), row.conj()
    same[1] = 9
    row.real[2] += also[1]
    row[3] = same[2]
    row.real += 1
    np.expand_dims(row, 0)[0, 4] = 7


@uses(rows="own")
def real_part_of_a_local_array(rows):
    copy = rows[thread.x].copy()
    copy.real[1] = 9
    np.real(copy)[2] = 8
    rows[thread.x] = copy


@uses(m="add", id="max")
def totals_in_fields(p, key):
    p[key[thread.x]]["m"] += 2
    p[0]["id"] = max(p[0]["id"], thread.x)


@uses(m="store", at="store", id="store")
def whole_records(p, key, v):
    p[key[thread.x]] = (v[thread.x], (1.0, v[thread.x]), thread.x)


@pytest.mark.parametrize("function", USES, ids=lambda function: function.__name__)
def test_the_result_is_that_of_the_loop(host, function):
    arrays, expected = fresh(function), fresh(function)
    result, results = host.kernel(function, shape=(N,))(*arrays), looped(function, (N,), *expected)
    assert result is None if results[0] == None else result.tolist() == np.array(results).tolist()  # noqa: E711
    for array, want in zip(arrays, expected, strict=True):
        if array.dtype == np.float64:
            np.testing.assert_allclose(array, want, rtol=1e-15)
        else:
            np.testing.assert_array_equal(array, want)


@pytest.mark.parametrize("function", [f for f in USES if "m" not in USES[f]], ids=lambda f: f.__name__)
def test_the_use_is_found(lowered, function):
    program = lowered(function, *fresh(function)).program
    assert {array.name: array.use for array in program.arrays if array.use} == USES[function]


RACES = []


def race(hint):
    """The two lines are marked."""

    def register(function):
        RACES.append(pytest.param(function, hint, id=function.__name__))
        return function

    return register


@race("second parameter")
def reads_a_neighbour(out):
    left = out[thread.x - 1]  # here
    out[thread.x] = left  # here


@race("later call")
def reads_a_total(key, counts):
    counts[key[thread.x]] += 1  # here
    return counts[thread.x]  # here


@race("separate")
def adds_and_keeps_a_minimum(key, out):
    out[key[thread.x]] += 1  # here
    out[0] = min(out[0], 1.0)  # here


@race("before the call")
def clears_and_adds(key, out):
    out[thread.x] = 0  # here
    out[key[thread.x]] += 1  # here


@race("separate")
def two_kinds_of_minimum(v, out):
    out[0] = min(out[0], v[thread.x])  # here
    out[1] = np.minimum(out[1], v[thread.x])  # here


@race("a[i] += v")
def multiplies(key, out):
    out[key[thread.x]] *= 2  # here


@race("a[i] += v")
def subtracts_the_cell(v, out):
    out[0] = v[thread.x] - out[0]  # here


@race("a[i] += v")
def through_a_variable(key, counts):
    old = counts[key[thread.x]]  # here
    counts[key[thread.x]] = old + 1  # here


@race("`.T` or `np.moveaxis")
def down_the_columns(rows):
    for k in range(1, len(rows)):
        rows[k, thread.x] = rows[k - 1, thread.x]  # here


@race("second parameter")
def shares_a_row(rows):
    rows[thread.y, 0] = rows[thread.y, 0] * thread.x  # here


@race("in variables")
def two_draws(out):
    out[int(random() * 6)] = out[int(random() * 6)] + 1  # here


@race("in variables")
def stores_another_draw(out):
    if random() < out[0]:
        out[0] = random()  # here


@race("statement of its own")
def writes_in_between(out):
    out[0] += put(out, 0, 1.0)  # here


@race("int(v)")
def truncates_each_sum(v, counts):
    counts[0] += v[thread.x]  # here


@race("|=")
def counts_in_bools(key, flags):
    flags[key[thread.x]] += 1  # here


@pytest.mark.parametrize(("function", "hint"), RACES)
def test_a_race_names_its_lines_and_the_way_out(host, function, hint):
    source, first = inspect.getsourcelines(function)
    marked = [first + k for k, line in enumerate(source) if line.endswith("# here\n")]
    with pytest.raises(CompileError, match="this is a race") as caught:
        host.kernel(function)(*fresh(function))
    assert [int(n) for n in re.findall(r"line (\d+)", caught.value.cause)[:2]] == [marked[0], marked[-1]]
    assert hint in caught.value.hint


def to_a_captured_array(v):
    CAPTURED[thread.x] = v[thread.x]


def row_or_vector(points, out):
    position = points[thread.x]
    position += vec3(1.0)
    out[thread.x] = position.x


def only_a_short_row(points):
    position = points[thread.x]
    position += 1


def stale_vector(points):
    chosen = points[thread.x] if thread.x else vec3(0.0)
    points[thread.x, 0] = 5
    return chosen.x


def stale_record(p):
    chosen = p[thread.x]
    if thread.x:
        chosen = p[thread.x]
    p[thread.x]["m"] = 5
    return chosen["m"]


def row_in_a_list(points):
    kept = [vec3(0.0)] * 2
    kept[thread.x % 2] = points[thread.x]
    points[thread.x] = kept[0]


def one_of_two_arrays(rows, v):
    row = rows[thread.x] if thread.x else v[:5] * 2
    row[0] = 1


def to_a_real_part(z, out):
    out[thread.x] = 0
    z.real[thread.x] = 1


def to_an_imaginary_part(z):
    np.imag(z[1:])[thread.x] = 1
    return 0


def to_a_conversion_that_numpy_skips(rows):
    rows[thread.x, 0] = 1
    np.float32(rows[thread.x])[1] = 2


def stale_part(out):
    z = np.zeros(3, np.complex64)
    part = z.imag
    z[thread.x % 3] = 1j
    out[thread.x] = part[0]


def complex_into_real(out):
    out[thread.x] = 1j


def misfit(points):
    points[thread.x] = vec2(1.0)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (to_a_captured_array, "pass the array as an argument"),
        (row_or_vector, "or only the variable"),
        (only_a_short_row, "or only the variable"),
        (stale_vector, "on some paths this array is the one that line"),
        (stale_record, "in an array that is written"),
        (row_in_a_list, "cannot hold a part of an array that is written"),
        (one_of_two_arrays, "read-only"),
        (to_a_real_part, "read-only"),
        (to_an_imaginary_part, "read-only"),
        (to_a_conversion_that_numpy_skips, "read-only"),
        (stale_part, "copy"),
        (complex_into_real, "no imaginary part"),
        (misfit, "does not fit the shape"),
    ],
)
def test_other_refusals(cpu, function, message):
    with pytest.raises(CompileError, match=message):
        cpu.kernel(function)(*fresh(function))


def test_a_wide_field_in_single_precision_is_read_only_where_the_kernel_reads_it(host):
    @host.kernel(precision="single")
    def gather(key, p):
        other = p[key[thread.x]]
        other["m"] += 0.5
        p[thread.x]["n"] += int(other["at"])

    p = np.array([(k, k, 10 * k) for k in range(N)], [("m", "f8"), ("n", "i8"), ("at", "f4")])
    gather(KEYS, p)
    assert p["m"].tolist() == (np.arange(N) + np.bincount(KEYS, minlength=N) / 2).tolist()
    assert p["n"].tolist() == (np.arange(N) + 10 * KEYS).tolist()


def add(out, v):
    out[0] += v[thread.x]


def subtract(out, v):
    out[0] -= v[thread.x]


def store(out, v):
    out[0] = v[thread.x]


def keep_least(out, v):
    out[0] = min(out[0], v[thread.x])


def keep_least_or_nan(out, v):
    out[0] = np.minimum(out[0], v[thread.x])


@pytest.mark.parametrize(
    ("function", "start", "values", "expected"),
    [
        (add, np.uint8(250), np.int32([100, -200]), 150),
        (add, np.uint8(250), np.int32([3, 3]), OverflowError),
        (add, np.uint32(1), np.uint32([2**32 - 3, 1]), 2**32 - 1),
        (add, np.uint32(2), np.uint32([2**32 - 3, 1]), OverflowError),
        (subtract, np.uint32(2**32 - 1), np.uint32([2**31, 2**31 - 1]), 0),
        (subtract, np.uint32(1), np.uint32([1, 1]), OverflowError),
        (add, np.uint64(1), np.uint64([2**64 - 3, 1]), 2**64 - 1),
        (subtract, np.int64(0), np.int64([2**62, 2**62]), -(2**63)),
        (add, np.float32(2**24), np.ones(100, np.float32), 2**24 + 100),
        (add, np.float16(2048), np.full(16, 0.25, np.float32), 2052),
        (add, np.float64(2**53), np.ones(100), 2**53 + 100),
        (store, np.int8(0), np.float32([1, -128.9]), -128),
        (store, np.int8(0), np.float32([128, 1]), OverflowError),
        (store, np.int8(0), np.float32([math.nan]), OverflowError),
        (store, np.uint16(0), np.int32([-1]), OverflowError),
        (store, np.bool_(False), np.float32([0.5]), True),
        (store, np.float16(0), np.float32([2049]), 2048),
        (keep_least, np.uint8(9), np.int32([256 + 1, 7]), 7),
        (keep_least, np.uint8(9), np.int32([-1]), OverflowError),
        (keep_least, np.int32(9), np.float32([math.inf, math.nan, 2.5]), 2),
        (keep_least, np.float32(9), np.float32([4, math.nan, 5]), 4),
        (keep_least, np.float32(math.nan), np.float32([4]), math.nan),
        (keep_least_or_nan, np.float32(9), np.float32([4, math.nan, 3]), math.nan),
    ],
)
def test_types_and_their_limits(host, function, start, values, expected):
    out = np.array([start])
    if expected is OverflowError:
        with pytest.raises(OverflowError, match="does not fit"):
            host.kernel(function)(out, values)
    else:
        host.kernel(function)(out, values)
    np.testing.assert_equal(out.item(), start.item() if expected is OverflowError else expected)


@pytest.mark.parametrize(("function", "expected"), [(add, 94), (subtract, 150), (store, 56)])
def test_integers_wrap_on_request(host, function, expected):
    out = np.uint8([250])
    host.kernel(function, overflow="wrap")(out, np.int32([300, -200]))
    assert out.item() == expected


@pytest.mark.parametrize(
    ("rule", "mode"), [("zero", None), ("clamp", "edge"), ("wrap", "wrap"), ("reflect", "reflect")]
)
def test_writes_follow_bounds(host, rule, mode):
    def spread(v, out):
        out[thread.x - 2] += v[thread.x]
        out[thread.x - 1 : thread.x + 2] += 1

    cells = np.arange(N)
    places = np.pad(cells, 2, mode) if mode else np.pad(cells, 2, constant_values=N)
    out, expected = np.zeros(N, np.float32), np.zeros(N + 1)
    for x in range(N):
        expected[places[x]] += VALUES[x]
        np.add.at(expected, places[x + 1 : x + 4], 1)
    host.kernel(spread, bounds=rule)(VALUES, out)
    assert out.tolist() == expected[:N].tolist()


def test_a_minimum_of_vectors_is_that_of_each_component(host):
    def corner(points, box):
        box[0] = min(box[0], points[thread.x])

    box, points = np.full((1, 3), 9, np.float32), ROWS[:, :3] + 1
    host.kernel(corner)(points, box)
    assert box.tolist() == [points.min(axis=0).tolist()]


def test_the_arrays_in_a_record_are_written(host):
    def tally(state, key):
        state["counts"][key[thread.x]] += 1
        state["total"] += 2

    state = {"counts": np.zeros(N, np.int32), "total": np.zeros(2)}
    host.kernel(tally)(state, KEYS)
    assert state["counts"].tolist() == np.bincount(KEYS, minlength=N).tolist()
    assert state["total"].tolist() == [2 * N] * 2


def test_bounds_may_not_fold_own_parts_together(host):
    def double(out):
        out[thread.x] *= 2

    out = VALUES.copy()
    with pytest.raises(IndexError, match="this is a race"):
        host.kernel(double, bounds="wrap", shape=(N + 1,))(out)
    host.kernel(double, bounds="wrap")(out)
    host.kernel(double, bounds="zero", shape=(N + 1,))(out)
    assert out.tolist() == (VALUES * 4).tolist()


def test_an_update_in_place_may_not_reach_one_cell_twice(host):
    def brighten(rows):
        rows[thread.x, 3:7] += 1

    with pytest.raises(IndexError, match="twice"):
        host.kernel(brighten, bounds="clamp")(ROWS.copy())


def test_every_axis_of_the_output_is_in_the_own_part(host):
    def ramp(rows):
        rows[thread.index] *= thread.y
        rows[thread.y][thread.x] += thread.x

    rows = ROWS.copy()
    host.kernel(ramp)(rows)
    assert rows.tolist() == (ROWS * np.arange(N)[:, None] + np.arange(5)).tolist()
