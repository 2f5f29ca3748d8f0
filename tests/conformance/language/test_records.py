"""Records as arguments, locals and results, and arrays of them. Plain Python gives the expected values."""

import copy
import dataclasses
from dataclasses import InitVar, dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pytest

from gpukern import ArgumentError, Texture, combine, thread


@dataclass(frozen=True)
class V:
    x: float
    y: float = 0.0

    def __add__(self, other):
        return V(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return V(factor * self.x, factor * self.y)

    @property
    def square(self):
        return self.x * self.x + self.y * self.y


@dataclass
class Body:
    at: V
    speed: V = field(default_factory=lambda: V(1.0))
    hits: int = 0
    phase: complex = field(default=1j, kw_only=True)

    def move(self, dt):
        self.at += dt * self.speed
        if self.at.square > 9:
            self.hits += 1
            return True
        self.phase *= 1j
        return False


class Wide(NamedTuple):
    number: int
    position: object
    alive: bool


GRAVITY = V(0.0, -0.5)
BODIES = [Body(V(k / 2, 1.0), V(0.5, k / 4), 2**24 + k, phase=k + 1j) for k in range(7)]


def advanced(body):
    moved = same = replace(body, speed=body.speed + GRAVITY)
    for _ in range(3):
        if same.move(0.5):
            break
    return moved


def assert_holds(arrays, expected):
    """`arrays` is a record with an array in each field, and `expected` a list of records."""
    assert type(arrays) is type(expected[0])
    for name in (one.name for one in dataclasses.fields(arrays)):
        got, wanted = getattr(arrays, name), [getattr(record, name) for record in expected]
        if dataclasses.is_dataclass(got):
            assert_holds(got, wanted)
        else:
            assert np.asarray(got).dtype.kind == np.asarray(wanted).dtype.kind
            assert np.asarray(got).tolist() == wanted


def steps(count):
    bodies = BODIES
    for _ in range(count):
        bodies = [advanced(body) for body in bodies]
    return bodies


def test_a_list_of_dataclasses_comes_back_as_one_of_arrays_which_can_be_fed_back(gpu):
    step = gpu.kernel(lambda p: advanced(p[thread.x]))
    assert_holds(step(BODIES), steps(1))
    assert_holds(step(BODIES[:3]), steps(1)[:3])
    assert_holds(step(step(BODIES)), steps(2))
    assert_holds(step.repeat(4, BODIES), steps(4))
    assert_holds(combine(lambda p: step(step(p)))(BODIES), steps(2))
    step.set_pipeline(True)
    last = step.repeat(4, gpu.upload(BODIES))
    assert isinstance(last.at.x, Texture)
    assert_holds(last, steps(4))
    with pytest.raises(ArgumentError, match="differ in length"):
        step(replace(last, hits=np.zeros(3, np.int32)))


def test_structured_arrays_have_nested_fields_and_fields_with_axes(gpu):
    dtype = [("id", "i4"), ("name", "U3"), ("at", "f8", 3), ("inner", [("m", "f4"), ("k", "u1", (2, 5))])]
    p = np.zeros(6, dtype).view(np.recarray)
    p.id, p.at = 2**24 + np.arange(6), np.arange(18).reshape(6, 3)
    p.inner.m, p.inner.k = np.arange(6) / 2, np.arange(60).reshape(6, 2, 5)

    def read(p, one, i):
        total = sum(q.inner.m for q in p) + one["inner"]["m"]
        return Wide(p[i]["id"] + p["id"][-1] + len(p), p[i].at * total, p[i].inner.k[1][4] > 20)

    kernel = gpu.kernel(lambda p, one: read(p, one, thread.x))
    result, expected = kernel(p, p[3]), [read(p, p[3], i) for i in range(6)]
    assert isinstance(result, Wide)
    assert [array.tolist() for array in result] == [np.array(f).tolist() for f in zip(*expected, strict=True)]
    again = gpu.kernel(lambda w: w[len(w) - 1 - thread.x]._replace(alive=w[thread.x].alive))
    assert again(result).number.tolist() == result.number.tolist()[::-1]
    assert again.repeat(4, result).position.tolist() == result.position.tolist()


def test_a_grid_of_records_follows_bounds_and_a_dict_of_arrays_is_one(gpu):
    grid = np.zeros((3, 4), [("u", "f4"), ("n", "i4")])
    grid["u"] = np.arange(12).reshape(3, 4)

    @gpu.kernel(bounds="wrap")
    def shift(g):
        cell = {**g[thread.y, thread.x + 1]}
        cell["n"] += len(g)
        return cell

    result = shift.repeat(3, gpu.upload(grid))
    assert result["u"].tolist() == np.roll(grid["u"], -3, 1).tolist()
    assert result["n"].tolist() == [[9] * 4] * 3


@dataclass(order=True)
class Scored:
    score: float = field(init=False)
    index: int
    weight: InitVar[float] = 2.0

    def __post_init__(self, weight):
        self.score = weight * (self.index - 2) ** 2


def best_of(i):
    table = [Scored(k) for k in range(4)]
    table[i % 4] = Scored(i + 1, weight=0.5)
    best = Scored(9)
    for k in range(4):
        if table[k] < best and table[k] != Scored(2):
            best = table[k]
    return [best, copy.copy(table[3 - i % 4])]


def test_records_are_items_of_lists_and_a_list_of_them_adds_an_axis(gpu):
    result = gpu.kernel(lambda: best_of(thread.x), shape=6)()
    assert result.index.tolist() == [[one.index for one in best_of(i)] for i in range(6)]
    assert result.score.tolist() == [[one.score for one in best_of(i)] for i in range(6)]


class Dot(NamedTuple):
    place: float
    bounces: int


def test_a_short_named_tuple_is_one_array_that_answers_to_its_names(gpu):
    step = gpu.kernel(lambda p: Dot(p[thread.x].place + 0.5, p[thread.x].bounces + 1))
    result = step(step([Dot(1.0, 0), Dot(2.0, 5), Dot(3.0, 7)])[1:])
    assert isinstance(result, np.ndarray)
    assert result.tolist() == [[3, 7], [4, 9]]
    assert (result.place.tolist(), result.bounces.tolist(), result.bounces.dtype) == (
        [3, 4],
        [7, 9],
        np.int32,
    )
    assert (type(result * 2), type(result.sum())) == (np.ndarray, np.float32)
    assert gpu.upload([Dot(1.5, 2)]).place.tolist() == [1.5]


def test_wide_results_add_their_axes_and_are_fed_back(gpu):
    f = np.arange(3 * 5 * 9, dtype=np.float32).reshape(3, 5, 9)
    stream = gpu.kernel(lambda f: [f[thread.y, thread.x, 8 - k] + k for k in range(9)])
    expected = f
    for _ in range(3):
        expected = expected[..., ::-1] + np.arange(9)
    assert np.array_equal(stream.repeat(3, f), expected)
    assert np.array_equal(stream(stream(stream(f))), expected)

    @gpu.kernel
    def several(f):
        row = f[thread.x][0]
        return {"row": row, "one": [thread.x], "table": [[row[j] > i for j in range(5)] for i in (2, 50)]}

    result = several(f)
    assert np.array_equal(result["row"], f[:, 0])
    assert result["one"].tolist() == [[0], [1], [2]]
    assert np.array_equal(result["table"], f[:, 0, None, :5] > np.array([[2], [50]]))


@dataclass
class Cell:
    f: np.ndarray
    stress: np.ndarray
    velocity: np.ndarray


def relaxed(cell):
    new = replace(cell, f=cell.f[::-1] + np.arange(9))
    new.velocity = new.velocity + cell.f[:2]
    new.stress = new.stress + np.outer(new.velocity, cell.f[:3])
    return new


def test_small_arrays_are_fields_and_results(gpu):
    expected = cells = [Cell(np.arange(9.0) + k, np.zeros((2, 3)), np.ones(2)) for k in range(5)]
    for _ in range(3):
        expected = [relaxed(cell) for cell in expected]
    result = gpu.kernel(lambda cells: relaxed(cells[thread.x])).repeat(3, cells)
    for name in ("f", "stress", "velocity"):
        assert np.array_equal(getattr(result, name), [getattr(cell, name) for cell in expected])
