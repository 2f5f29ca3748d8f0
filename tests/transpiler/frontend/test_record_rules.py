"""Records mean what they mean in Python, aliases included, or are refused with a hint."""

import copy
import dataclasses
import pickle
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import ClassVar, NamedTuple

import cloudpickle
import numpy as np
import pytest

import gpukern
from gpukern import ArgumentError, CompileError, thread, vec3


@pytest.fixture(scope="module")
def gpu(cpu):
    return cpu


@dataclass
class P:
    x: float
    n: int = 0
    SCALE: ClassVar[float] = 2.0

    def bump(self):
        self.n += 1
        return self

    def __iadd__(self, other):
        self.x += other
        return self

    def __mul__(self, other):
        return self.x * other.x if isinstance(other, P) else type(self)(self.x * other * self.SCALE)

    def __abs__(self):
        return abs(self.x)

    @classmethod
    def unit(cls):
        return cls(1.0)


@dataclass(frozen=True, slots=True)
class Frozen:
    x: float
    twice: float = field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "twice", 2 * self.x)


@dataclass
class Outer:
    inner: P
    seen: list = field(default_factory=lambda: [0, 0, 0])


@dataclass
class OwnInit:
    low: int
    high: int

    def __init__(self, a, b):
        self.low, self.high = min(a, b), max(a, b)
        if a == b:
            self.high += 1


class Five(NamedTuple):
    a: float
    b: int
    c: bool
    d: complex
    e: object


START = P(1.5, 3)
TABLE = {"gain": 2.0, "steps": 3}


def two_names(i):
    p = P(i)
    q = p
    if i % 2:
        q.x = 0.5
    return p.x


def through_a_helper_in_a_loop(i):
    p = P(0.0)
    for k in range(i):
        if k == 3:
            continue
        p.bump().bump()
    return p.n


def in_place_operator(i):
    p = q = P(1.0)
    p += i
    return q.x


def nested(i):
    p = P(1.0)
    outer = Outer(p)
    outer.inner.x += i
    outer.seen[i % 3] += 1
    return p.x + 10 * outer.seen[0] + 100 * Outer(p).seen[0]


def shallow_copy(i):
    p = P(1.0)
    q = copy.copy(p)
    q.x += i
    return 100 * p.x + q.x


def remade_in_a_loop(i):
    p = replace(START)
    for _ in range(i):
        p.x += 1
        if p.x > 3:
            p = P(0.25, p.n + 1)
    return p.x + 10 * p.n


def made_by_a_helper_that_returns_early(i):
    def make():
        p = P(0.0)
        if i > 2:
            p.x = 5.0
            return p
        return P(1.0)

    p = make()
    p.x *= 2
    return p.x


def items_of_a_list(i):
    ps = [P(k) for k in range(3)]
    for p in ps:
        p.x += i
    ps[1].n = 4
    return sum(p.x * (1 + p.n) for p in ps)


def dicts(i):
    d = dict(TABLE, extra=i)
    e = d
    while e["steps"] < i:
        e["steps"] += 2
    return sum(d.values()) + d.get("none", 100) + ("gain" in d) + (d == {**TABLE, "extra": 1})


def joins_a_captured_one(i):
    p = START
    for _ in range(i):
        p = replace(p, x=p.x * 2)
    return p.x + (p == START)


def written_list(i):
    ps = [START, P(0.0), P(2.0)]
    ps[i % 3] = replace(ps[(i + 1) % 3], n=i)
    return sum(p.x * p.n for p in ps)


def constructors(i):
    own = OwnInit(i, 2)
    return replace(Frozen(1.0), x=i).twice + 10 * own.low + 100 * own.high + P.unit().x


def operators(i):
    return abs(P(-i) * 3) + P(i) * START + min([P(3, 1), P(i, 2)], key=lambda p: p.x).n


def arrays_in_fields(i):
    v = np.arange(6.0).reshape(2, 3)
    d = {"grown": np.zeros(3), "rebound": np.ones((2, 3)), "short": np.ones(2)}
    grown = d["grown"]
    for k in range(i):
        d["grown"] += v[0]
        d["rebound"] = d["rebound"] + v * k
        d["short"] = d["short"] * v[1, :2]
    return grown.sum() + d["rebound"].T[2, 1] + d["short"].max()


def array_through_replace(i):
    p = P(np.zeros(5))
    for k in range(i):
        p = replace(p, x=p.x + np.arange(5) * k)
        p.n += 1
    return p.x.sum() + p.n


def patterns(i):
    match P(i, i % 2):
        case Frozen():
            return -1
        case P(x=0):
            return 100
        case P(x, n=1):
            return x
    return -2


@pytest.mark.parametrize(
    "function",
    [
        *(two_names, through_a_helper_in_a_loop, in_place_operator, nested, shallow_copy, remade_in_a_loop),
        *(made_by_a_helper_that_returns_early, items_of_a_list, dicts, joins_a_captured_one, written_list),
        *(constructors, operators, patterns, arrays_in_fields, array_through_replace),
    ],
)
def test_it_gives_what_python_gives(gpu, function):
    assert gpu.kernel(lambda: function(thread.x), shape=7)().tolist() == [function(i) for i in range(7)]


def an_argument(p, i):
    q = p[i]
    q.x += 1
    return q.x


def a_capture(p, i):
    q = P(0.0) if i else START
    q.x = 1.0
    return q.x


def one_of_two(p, i):
    a, b = P(0.0), P(1.0)
    c = a if i else b
    c.x = 5.0
    return a.x


def any_item(p, i):
    ps = [P(0.0), P(1.0)]
    ps[i % 2].x = 5.0
    return ps[0].x


def after_storing(p, i):
    ps, q = [P(0.0), P(1.0)], P(2.0)
    ps[i % 2] = q
    q.x = 5.0
    return ps[0].x


def kept_from_the_last_pass(p, i):
    q, before = P(0.0), P(0.0)
    for _ in range(i):
        before = q
        q.x += 1
    return before.x


def written_after_it_is_given(p, i):
    q, a = P(np.zeros(5)), np.ones(5)
    q.x = a
    a[0] = 2.0
    return q.x[0]


def written_through_the_field(p, i):
    q = P(np.zeros(5))
    q.x = q.x + 1
    q.x[0] = 2.0
    return q.x[0]


def written_in_the_next_pass(p, i):
    q, a, total = P(np.zeros(5)), np.ones(5), 0.0
    for _ in range(i):
        a[0] += 1
        total += q.x[0]
        q.x = a
    return total


def frozen(p, i):
    q = Frozen(1.0)
    q.x = 2.0
    return q.x


def new_key(p, i):
    d = {"a": 1}
    d["b"] = 2
    return d


def whole_record(p, i):
    p[i] = P(1.0)
    return 0


@pytest.mark.parametrize(
    ("function", "cause", "hint"),
    [
        (an_argument, "read-only", "dataclasses.replace"),
        (a_capture, "read-only", "dataclasses.replace"),
        (one_of_two, "several records", "dataclasses.replace"),
        (any_item, "several records", "dataclasses.replace"),
        (after_storing, "whose fields are assigned", "dataclasses.replace"),
        (kept_from_the_last_pass, "several records", "dataclasses.replace"),
        (written_after_it_is_given, "read-only", "give it a new one"),
        (written_through_the_field, "read-only", "give it a new one"),
        (written_in_the_next_pass, "cannot share", ".copy()"),
        (frozen, "is frozen", "dataclasses.replace"),
        (new_key, "cannot be added", "where it is made"),
        (whole_record, "read-only", "`return` it"),
        (lambda p, i: p[i].nn, "no attribute `nn`", "`n`"),
        (lambda p, i: P(1.0, m=2), "wrong arguments for `P`", "(x, n)"),
        (lambda p, i: p, "cannot return an array of records", "p[thread.x]"),
        (lambda p, i: p[i, i].x, "2 indexes", "drop an index"),
        (lambda p, i: p[i] + p[i], "`+`", "__add__"),
        (lambda p, i: {"a": 1}.a, "no attribute `a`", '["a"]'),
        (lambda p, i: [p[i], 1.0], "not all records", "a record or a dict"),
        (lambda p, i: [], "cannot return a list of 0", "return a number"),
    ],
)
def test_what_is_refused_has_a_hint(gpu, function, cause, hint):
    with pytest.raises(CompileError) as caught:
        gpu.kernel(lambda p: function(p, thread.x))([P(1.0), P(2.0)])
    assert cause in caught.value.cause
    assert hint in caught.value.hint


@dataclass
class Layer:
    apply: object
    size: int
    name: str = "layer"


class Kind(Enum):
    ROCK = "rock"
    ICE = "ice"


def test_a_list_whose_records_are_more_than_numbers_is_still_taken_apart(gpu):
    layers = [Layer(abs, 2), Layer(lambda x: x * x, 3)]
    picks = gpu.kernel(lambda a, layers: layers[thread.x % 2].apply(a[thread.x]))
    assert picks([-2.0, -3.0, -4.0], layers).tolist() == [2, 9, 4]
    sizes = gpu.kernel(lambda layers: [1] * layers[1].size, shape=1)
    assert sizes(layers).tolist() == [[1, 1, 1]]


def test_lists_of_any_length_share_one_program_and_each_field_keeps_its_type(gpu):
    kernel = gpu.kernel(lambda p: p[thread.x]["id"] + (p[thread.x]["kind"] is Kind.ICE) * len(p))
    for count in (2, 5000):
        rows = [{"id": 2**24 + k, "m": 0.5, "kind": list(Kind)[k % 2], "name": "a"} for k in range(count)]
        assert kernel(rows).tolist() == [2**24 + k + k % 2 * count for k in range(count)]
    assert kernel.stats.compiles <= 2
    with pytest.raises(CompileError, match="the field `name` does not hold numbers"):
        gpu.kernel(lambda p: p[thread.x]["name"])(rows)
    with pytest.raises(ArgumentError, match="the field `name`"):
        gpu.upload(rows)


def test_a_dict_that_is_only_read_by_key_keeps_its_length(gpu):
    state = {"u": np.arange(5.0), "v": np.ones(5)}
    assert gpu.kernel(lambda s: s["u"][thread.x] + len(s))(state).tolist() == [2, 3, 4, 5, 6]
    assert gpu.kernel(lambda s: len(s) + s[thread.x]["u"])(state).tolist() == [5, 6, 7, 8, 9]


def test_repeat_feeds_fields_to_their_parameters_or_the_record_to_the_first(gpu):
    by_name = gpu.kernel(lambda n, x: P(x[thread.x] * 2, n[thread.x] + 1))
    result = by_name.repeat(3, np.int32([0, 5]), np.float32([1, 2]))
    assert (result.x.tolist(), result.n.tolist()) == ([8, 16], [3, 8])
    whole = gpu.kernel(lambda p, n: P(p[thread.x].x + n, p[thread.x].n + 1))
    assert whole.repeat(3, result, 2).x.tolist() == [14, 22]
    assert whole.repeat(0, result, 2) is result


@dataclass
class Derived:
    x: object

    @property
    def doubled(self):
        return 2 * self.x


def test_repeat_works_out_a_property_of_the_whole_record_at_each_step(gpu):
    step = gpu.kernel(lambda p: Derived(p.doubled[thread.x]))
    assert step.repeat(4, Derived(np.float32([1, 2]))).x.tolist() == [16, 32]


def five(i):
    return Five(i / 2, i, i > 1, i * 1j, vec3(i))


def test_a_record_of_arrays_can_be_pickled_converted_and_scoped(gpu):
    result = pickle.loads(pickle.dumps(gpu.kernel(lambda: five(thread.x), shape=3)()))
    assert [array.dtype for array in result] == [np.float32, np.int32, bool, np.complex64, np.float32]
    assert gpu.kernel(lambda p: p[thread.x].b + p[thread.x].e.z)(result).tolist() == [0, 2, 4]
    small = gpu.kernel(lambda: P(thread.x * 1.5, 7), shape=2, dtype=np.uint8)()
    assert [(array.dtype, array.tolist()) for array in dataclasses.astuple(small)] == [
        (np.uint8, [0, 1]),
        (np.uint8, [7, 7]),
    ]
    with gpukern.scope() as scope:
        kept = scope.keep(gpu.kernel(lambda p: p[thread.x], pipeline=True)(result))
        dropped = gpu.upload(result)
    assert [texture.deleted for texture in (*kept, *dropped)] == [False] * 5 + [True] * 5


def test_a_shape_function_measures_a_record_of_arrays_as_an_array(gpu):
    def twice(p):
        return p[thread.x // 2]

    for shape in (lambda p: 2 * len(p), lambda p: 2 * p.shape[0]):
        for records in ([P(1.0)] * 3, [five(1)] * 3, np.zeros(3, [("a", "f4", 2), ("b", "i4")])):
            result = gpu.kernel(twice, shape=shape).repeat(2, records)
            fields = vars(result).values() if isinstance(result, P) else getattr(result, "values", list)()
            assert {len(array) for array in fields or result} == {12}


def test_a_field_that_is_no_number_matters_only_if_it_is_read(gpu):
    stars = np.array([("a", 2.0), ("b", 5.0), ("c", 1.0)], [("name", "U1"), ("mass", "f4")])

    @gpu.kernel
    def heaviest_so_far(stars):
        best = stars[thread.x]
        for k in range(thread.x):
            if stars[k]["mass"] > best["mass"]:
                best = stars[k]
        return best["mass"]

    assert heaviest_so_far(stars).tolist() == [2, 5, 5]


def test_bounds_for_each_axis_leave_a_field_its_own_axes(gpu):
    grid = np.zeros((2, 3), [("v", "f4", 2)])
    grid["v"] = np.arange(12).reshape(2, 3, 2)
    kernel = gpu.kernel(lambda g: g[thread.y + 1, thread.x + 1]["v"][-1], bounds=("zero", "wrap"))
    assert kernel(grid).tolist() == [np.roll(grid["v"][1, :, 1], -1).tolist(), [0, 0, 0]]


def test_a_dataclass_that_was_pickled_by_value_is_still_made_as_declared(gpu):
    @dataclass
    class Local:
        x: float
        at: object = field(default_factory=lambda: vec3(2.0))

    twin = pickle.loads(cloudpickle.dumps(gpu.kernel(lambda: Local(thread.x), shape=2)))
    assert twin().at.tolist() == [[2, 2, 2]] * 2


ONE = (1,)


@pytest.mark.parametrize(
    "read", [lambda p: p.x + p.x, lambda p: p.x + ONE, lambda p: 2 * p.x, lambda p: p.x[2:] + ONE]
)
def test_a_tuple_in_a_list_of_records_is_joined_and_repeated_as_in_python(gpu, read):
    records = [P((1, 2, 3)), P((4, 5, 6))]
    kernel = gpu.kernel(lambda p: read(p[thread.x]), shape=2)
    kernel_on_arrays = gpu.kernel(lambda p: p[thread.x].x * 0.5)
    assert kernel(records).tolist() == [list(read(record)) for record in records]
    assert kernel_on_arrays(records).tolist() == [[0.5, 1, 1.5], [2, 2.5, 3]]
