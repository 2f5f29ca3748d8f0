"""Named tuples mean what they mean in plain Python, however they reach a kernel."""

import copy
import math
import pickle
from collections import namedtuple
from enum import Enum, Flag, IntEnum
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gpukern import (
    ArgumentError,
    CompileError,
    KernelWarning,
    combine,
    constants,
    length,
    normalize,
    thread,
    vec2,
    vec3,
)

Box = namedtuple("Box", "x y w h")
Cell = namedtuple("Cell", "y x")
Point = namedtuple("Point", "x y")
Bgr = namedtuple("Bgr", "b g r")
Odd = namedtuple("Odd", "xy shape size T")
Wide = namedtuple("Wide", "ndim width h x count index")
Pair = namedtuple("Pair", "first second")
Sphere = namedtuple("Sphere", "centre radius")
Step = namedtuple("Step", "n dt on", defaults=[0.25, True])
Item = namedtuple("Item", "mass state")
State = Enum("State", {"SOLID": "s", "GAS": "g"})
Rank = IntEnum("Rank", "LOW HIGH")
Side = Flag("Side", "TOP LEFT")
ITEMS = [Item(1.5, State.GAS), Item(2.0, State.SOLID), Item(4.0, State.GAS)]
WEIGHTS = np.float32([2, 3])


class Size(NamedTuple):
    h: float
    w: float = 9

    @property
    def x(self):
        return self.w * self.h * WEIGHTS[1]

    def scaled(self, by):
        return Size(self.h * by, w=self.w * by)

    @staticmethod
    def twice(x):
        return 2 * x

    def __add__(self, other):
        return Size(self.h + other.h, self.w + other.w)

    def __rmul__(self, by):
        return self.scaled(by)

    def __neg__(self):
        return Size(-self.h)


class Corners(list):
    y, x = property(lambda self: self[0]), property(lambda self: self[1])
    w = property(lambda self: self[3] - self[1] + 0.5)


class Pixels(np.ndarray):
    b, r = property(lambda self: self[..., 0]), property(lambda self: self[..., 2])


class Labelled:
    def __init__(self, **items):
        vars(self).update(items)

    def __array__(self, dtype=None, copy=None):
        return np.array(list(vars(self).values()))


CELLS = [Cell(y=5, x=7), Cell(y=6, x=8), Cell(y=1, x=2)]
SIZES = [Size(1.0, 2.0), Size(3.0, 4.0), Size(5.0, 0.5)]
STEPS = [Step(2, 0.5, True), Step(3, 1.5, False), Step(1, 2.0, True)]


def area(box):
    return box.w * box.h


def summed(cells, i):
    total = 0
    for cell in cells:
        total += cell.x * 10 + cell.y * i
    return total


def carried(cells, i):
    best = Cell(0, 0)
    for cell in cells:
        if cell.y > best.y + i:
            best = cell
    return best.x


def stored(cells, i):
    kept = [cells[0]] * 3
    kept[i] = cells[i]
    return kept[1].x


def unpacked(step, i):
    n, dt, on = step
    return sum(dt for _ in range(n + i)) + on + len(step) + step[1] + step[-1] + sum(step[:2])


def grown(sizes, i):
    total = Size(0.0, 0.0)
    for size in sizes:
        total += size
    return (total + 2 * sizes[i]).x + (-sizes[i]).w


def heaviest_gas(items, i):
    best = Item(0.0, State.SOLID)
    for item in items:
        mass, state = item
        if state is State.GAS and best.mass < mass < 2 + 2 * i:
            best = item
    return best.mass + (best.state is State.GAS)


def matched(cells, i):
    match cells[i]:
        case (5, x):
            return x
    return -1


CASES = {
    "matched": (matched, CELLS),
    "make": (lambda c, i: Cell._make(c[i]).x + 10 * CELLS[0]._make([i, 3]).x, [[1, 2], [3, 4], [5, 6]]),
    "enum field": (lambda c, i: c[i].mass * (c[i].state is State.GAS) + (c[i][1] == State.SOLID), ITEMS),
    "enum field carried": (heaviest_gas, ITEMS),
    "one enum field": (lambda c, i: c.mass + (c.state.name == "GAS"), ITEMS[0]),
    "int enum field": (
        lambda c, i: c[i].mass * (c[i].state is Rank.HIGH) + c[i].state.value,
        [Item(k + 0.5, Rank(1 + k % 2)) for k in range(3)],
    ),
    "flag field": (
        lambda c, i: c[i].mass * (Side.TOP in c[i].state),
        [Item(2.5, Side(k)) for k in (3, 2, 1)],
    ),
    "mixed enum field": (lambda c, i: c[0].state is State.GAS, [Item(1, State.GAS), Item(1, Side.LEFT)]),
    "int for a float": (lambda p, i: p[0].x * p[0].x + p[0][0] * p[0][0], [Point(100000, 2.5)]),
    "large int for a float": (lambda p, i: p[0].x * 1.0, [Point(1700000001, 2.5)]),
    "int in a vector": (lambda p, i: sum(p[0].y for _ in range(p[0].x + i)), [Point(2, 2.5)]),
    "int in a record": (lambda s, i: (s[0][0] * s[0][0] + s[0].n) % 7, [Step(5001, 0.5)]),
    "array of indexes": (lambda p, i: p.first[p.second[i]], Pair(np.arange(50.0) / 2, np.arange(50)[::-1])),
    "array of large ints": (lambda p, i: p.second[i] % 10, Pair(np.ones(50), np.arange(50) + 2**30)),
    "field": (lambda b, i: b.w + i, Box(1, 2, 30, 40)),
    "helper": (lambda b, i: area(b) + i, Box(1, 2, 30, 40)),
    "list": (lambda c, i: c[i].x, CELLS),
    "tuple": (lambda c, i: c[i].x, tuple(CELLS)),
    "long tuple": (lambda c, i: c[i * 40].x, tuple(Cell(k, -k) for k in range(100))),
    "grid": (lambda c, i: c[1][i].x - c[0][i].y, [CELLS, CELLS[::-1]]),
    "colour": (lambda c, i: c[i % 2].r * 10 + c[0].b, [Bgr(1, 2, 3), Bgr(4, 5, 6)]),
    "array names": (lambda o, i: o.xy + 10 * o.shape + 100 * o.size + 1000 * o.T, Odd(4, 3, 2, 1)),
    "wide": (
        lambda w, i: (w[i % 2].ndim + w[0].width, w[1].x, w[1].count, w[0].index),
        [Wide(*range(6)), Wide(*range(7, 13))],
    ),
    "wide merge": (lambda w, i: (w[0] if i else Wide(*range(6))).x, [Wide(*range(7, 13))]),
    "nested": (lambda p, i: p.first.x * 10 + p.second.x, Pair(Cell(1, 2), Point(3, 4))),
    "nested list": (lambda p, i: p[i].first.x * 10 + p[i].second.x, [Pair(c, Point(*c)) for c in CELLS]),
    "ragged": (lambda s, i: s.centre.y * s.radius, Sphere(vec3(1, 2, 3), 4.0)),
    "ragged list": (lambda s, i: s[i].centre.z * s[i].radius, [Sphere(vec3(k), k + 1.0) for k in range(3)]),
    "arrays": (lambda p, i: p.first[i] + p.second[i], Pair(np.arange(40.0), np.arange(40))),
    "iterated": (summed, CELLS),
    "carried": (carried, CELLS),
    "stored": (stored, CELLS),
    "extreme": (lambda c, i: max(c, key=lambda cell: cell.y % (i + 2)).x, CELLS),
    "sorted": (lambda c, i: sorted([c[0], c[1], c[2]], key=lambda cell: cell.x)[i].y, CELLS),
    "merged": (lambda c, i: (c[i] if i else Cell(x=3, y=4)).x, CELLS),
    "merged with another array": (lambda c, i: (c[0] if i else CELLS[1]).x, [Cell(20, 30)]),
    "types": (lambda s, i: sum(s[i].dt for _ in range(s[i].n)) * s[i].on, STEPS),
    "unpacked": (unpacked, STEPS[0]),
    "large int": (lambda s, i: s.n % 10, Step(2**24 + 1, 0.5)),
    "property": (lambda s, i: s.x + s.twice(i), Size(2.0, 5.0)),
    "methods": (lambda s, i: s[i].scaled(2).x + Size(1.0).w, SIZES),
    "operators": (grown, SIZES),
    "replace": (lambda c, i: c[i]._replace(y=3).y + c[i]._replace(y=3).x + c[i]._asdict()["x"], CELLS),
    "defaults": (lambda s, i: Step(i).dt + s.n, STEPS[0]),
    "list with attributes": (lambda c, i: c.x * 10 + c.y + c[i], Corners([1, 2, 3, 4])),
    "rows with attributes": (lambda c, i: c[i].x, [Corners([1, k, 0, 0]) for k in (1, 4, 6)]),
    "array subclass": (lambda p, i: p[i].r * 10 + p[i].b, np.arange(9).reshape(3, 3).view(Pixels)),
    "array-like": (lambda p, i: p.x * 10 + p.w, Labelled(w=1, y=2, x=3)),
    "agreeing classes": (lambda c, i: c[i].x, [Point(1, 2), namedtuple("Other", "x t")(3, 4), Point(5, 6)]),
}


@pytest.mark.parametrize("how", ["argument", "captured", "constant"])
@pytest.mark.parametrize("case", CASES)
def test_as_in_plain_python(gpu, case, how):
    function, data = CASES[case]
    if how == "argument":
        k = gpu.kernel(lambda data: function(data, thread.x), shape=3)
    elif how == "captured":
        k = gpu.kernel(lambda: function(data, thread.x), shape=3)
    else:
        k = gpu.kernel(lambda: function(constants.data, thread.x), shape=3, constants={"data": data})
    for _ in range(2):
        result = k(data) if how == "argument" else k()
        assert_allclose(result, [function(data, i) for i in range(3)], rtol=1e-6)


def test_each_call_sees_its_own_class(gpu):
    one, many = gpu.kernel(lambda p: p.x, shape=1), gpu.kernel(lambda p: p[thread.x].x)
    captured = gpu.kernel(lambda: held[thread.x].x, shape=1)
    for make, expected in [(Cell, 2), (Point, 1), (Cell, 2), (lambda *xy: xy, 1), (Cell, 2)]:
        held = [make(1, 2)]
        assert one(make(1, 2)).tolist() == many(held).tolist() == captured().tolist() == [expected]


def test_names_last_through_upload_and_combine(gpu):
    first, doubled = gpu.kernel(lambda c: c[thread.x].x), gpu.kernel(lambda a, b: a[thread.x] * b.w)
    with gpu.upload(CELLS) as cells:
        assert first(cells).tolist() == [7, 8, 2]
        for twin in (
            gpu.upload(cells),
            pickle.loads(pickle.dumps(cells)),
            copy.deepcopy(cells),
            cells.clone(),
        ):
            with twin, gpu.upload(twin) as here:
                assert first(here).tolist() == [7, 8, 2]
        assert cells.to_array().tolist() == [list(cell) for cell in CELLS]
    assert combine(lambda c, b: doubled(first(c), b))(CELLS, Box(1, 2, 3, 4)).tolist() == [21, 24, 6]


def test_a_kernel_that_captures_them_pickles(gpu):
    k = pickle.loads(pickle.dumps(gpu.kernel(lambda: CELLS[thread.x].x + SIZES[thread.x].x, shape=3)))
    assert k().tolist() == [cell.x + size.x for cell, size in zip(CELLS, SIZES, strict=True)]


def test_a_field_can_be_a_texture(gpu):
    with gpu.upload([1, 2, 3]) as texture:
        assert gpu.kernel(lambda p: p.first[thread.x] * p.second)(Pair(texture, 2)).tolist() == [2, 4, 6]


def test_an_argument_is_still_an_array(gpu):
    assert gpu.kernel(lambda p: p[thread.x] * p.shape[0])(Cell(1, 2)).tolist() == [2, 4]
    assert gpu.kernel(lambda p: p * 2.0, shape=1)(Point(1, 2.5)).tolist() == [[2, 5]]
    assert gpu.kernel(lambda p: p.xy, shape=1)(Cell(y=1, x=2)).tolist() == [[2, 1]]
    assert gpu.kernel(lambda p: p.y, shape=1)(Pair(1, 2)).tolist() == [2]
    assert gpu.kernel(lambda q: q.x, shape=1)(namedtuple("Q", "a b")(1.0, 2.0)).tolist() == [1]
    assert gpu.kernel(lambda b: b.z, shape=1)(Box(1, 2, 3, 4)).tolist() == [3]
    rows = Pair(np.arange(50.0), np.arange(50) * 2)
    assert gpu.kernel(lambda p: p[0, thread.x] + p[thread.x][3], shape=2)(rows).tolist() == [3, 7]
    for shape in [(50,), (5, 6), (5, 6, 7)]:
        fields = Pair(np.ones(shape), np.ones(shape))
        assert gpu.kernel(lambda p: p.first[thread.index] + p.second[thread.index])(fields).shape == shape
    apart = gpu.kernel(lambda p: length(p[thread.x] - p[0]))
    assert_allclose(apart(CELLS), [math.dist(cell, CELLS[0]) for cell in CELLS], rtol=1e-6)


@pytest.mark.parametrize(
    ("function", "data", "message"),
    [
        (lambda b: b.zw, Box(1, 2, 3, 4), "no attribute `zw`"),
        (lambda b: b[0][thread.x], ITEMS, "may be a member of an enum"),
        (lambda c: c[thread.x].x, [Cell(1, 2), Point(1, 2)], "Cell or a Point, which do not agree on `x`"),
        (lambda c: c[thread.x].x, [(1, 2), Cell(1, 2)], "do not agree on `x`"),
        (lambda c: (c if thread.x else Point(1, 2)).x, Cell(1, 2), "do not agree on `x`"),
        (lambda c: (c if thread.x else vec2(1, 2)).x, Cell(1, 2), "do not agree on `x`"),
        (lambda c: (Cell(1, 2) if thread.x else (1, 2)).x, 0, "do not agree on `x`"),
        (lambda s: s[thread.x].n, [Step(2**24 + 1, 0.5)] * 2, "would round"),
        (lambda c: (c[thread.x] - c[0]).x, CELLS, "do not agree on `x`"),
        (lambda c: normalize(c).x, Cell(1, 2), "do not agree on `x`"),
        (lambda c: c.w, Corners([1, 2, 3, 4]), "`w` is not one of them"),
        (lambda c: Cell(1).x, 0, "missing its field `x`"),
        (lambda c: c._replace(z=1).x, Cell(1, 2), "no field `z`"),
    ],
)
def test_what_cannot_be_right_is_refused(gpu, function, data, message):
    with pytest.raises(CompileError, match=message):
        gpu.kernel(function, shape=2)(data)


def lowered(cells):
    cell = cells[thread.x]
    if cell.y > 15:
        return cell._replace(x=cell.x + 100)
    return Cell(y=cell.y + 10, x=cell.x)


def test_a_returned_texture_keeps_the_fields(gpu):
    step, state = gpu.kernel(lowered, pipeline=True), [Cell(y=1, x=2)]
    for expected in ([11, 2], [21, 2], [21, 102]):
        state = step(state)
        assert state.tolist() == [expected]


@pytest.mark.parametrize("settings", [{"pipeline": True}, {}, {"dtype": np.int16}])
@pytest.mark.filterwarnings("ignore:.*does not keep the fields")
def test_repeat_keeps_the_fields(gpu, settings):
    assert gpu.kernel(lowered, **settings).repeat(5, [Cell(y=1, x=2)]).tolist() == [[21, 302]]


def test_combine_keeps_the_fields_and_their_types(gpu):
    make = gpu.kernel(lambda a: {"cell": Cell(y=a[thread.x], x=9), "step": Step(thread.x, a[thread.x])})
    read = gpu.kernel(lambda c, s: c[thread.x].x + sum(s[thread.x].dt for _ in range(s[thread.x].n)))
    assert combine(lambda a: read(*make(a).values()))([1.0, 2, 3]).tolist() == [9, 11, 15]
    one, get_x = gpu.kernel(lambda a: Cell(y=a[thread.x], x=9)), gpu.kernel(lambda c: c[thread.x].x)
    assert combine(lambda a: get_x(one(a)))([1.0, 2, 3]).tolist() == [9, 9, 9]
    doubled = gpu.kernel(lambda c: c[thread.x] * 2)
    with pytest.raises(CompileError, match="do not agree on `x`"):
        combine(lambda c: get_x(doubled(c)))(CELLS)


def test_a_numpy_result_warns_only_if_a_field_would_be_misread(gpu):
    make = gpu.kernel(lambda kind: kind(1, 2), shape=1)
    for kind in (Point, Pair, namedtuple("Q", "a b")):
        assert isinstance(make(kind), np.ndarray)
    for call in (make, combine(make)):
        for kind in (Cell, Size):
            with pytest.warns(KernelWarning, match=f"fields of {kind.__name__}.*`.x`"):
                assert call(kind).tolist() == [[1, 2]]
    make(Size)  # it has been warned of


def test_reshape_keeps_the_fields_of_the_last_axis(gpu):
    with gpu.upload(CELLS) as cells, cells.reshape(1, 3, 2) as grid, cells.reshape(2, 3) as other:
        assert gpu.kernel(lambda c: c[0][thread.x].x, shape=3)(grid).tolist() == [7, 8, 2]
        assert gpu.kernel(lambda c: c[thread.x].x)(other).tolist() == [5, 8]


def test_an_annotation_keeps_the_fields(gpu):
    def halved(c: vec2):
        return c.x / 2 + length(c * 0)

    k = gpu.kernel(lambda c: halved(c) + 10 * halved(Cell(y=1, x=4)), shape=1)
    assert k(Cell(y=5, x=7)).tolist() == [23.5]


def test_records_with_an_enum_field_are_an_array(gpu):
    gas = gpu.kernel(lambda items: items[thread.x].mass * (items[thread.x].state is State.GAS))
    with gpu.upload(ITEMS * 200) as items:
        assert gas(items).tolist() == [1.5, 0, 4] * 200
    assert gas.glsl(ITEMS * 200) == gas.glsl(ITEMS * 201)
    with pytest.raises(CompileError, match="no member of its enum"):
        gpu.kernel(lambda items: items[thread.x].state is State.GAS, shape=4, bounds="zero")(ITEMS)
    with pytest.raises(ArgumentError, match="cannot make one array of this list"):
        gpu.upload([Item(1, State.GAS), Item(1, Side.LEFT)])
