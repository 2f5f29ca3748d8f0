"""Enums mean what they mean in plain Python, however their members reach a kernel."""

import pickle
from enum import Enum, Flag, IntEnum, IntFlag, auto

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gpukern import CompileError, KernelIndexError, KernelValueError, combine, thread


class Color(Enum):
    RED = 5
    GREEN = 2
    BLUE = 9
    CRIMSON = RED

    @property
    def is_warm(self):
        return self is Color.RED

    def scaled(self, by):
        return self.value * by


class Level(IntEnum):
    LOW = 0
    MID = 2
    HIGH = 1

    def doubled(self):
        return 2 * self


class Side(Flag):
    TOP = auto()
    LEFT = auto()
    BACK = auto()


class Mode(IntFlag):
    READ = 4
    WRITE = 2
    RUN = 1


class Step(Enum):
    UP = (0, -1)
    LEFT = (-1, 0)
    STAY = (0, 0.5)

    def __init__(self, dx, dy):
        self.dx, self.dy = dx, dy

    def __lt__(self, other):
        return self.dy < other.dy


class Edge(str, Enum):
    WRAP = "wrap"
    CLAMP = "clamp"
    ZERO = "zero"


class Gain(Enum):
    SOFT = 0.5
    LOUD = 2.5
    OFF = 0.0


MEMBERS = {
    Color: list(Color),
    Level: list(Level),
    Side: [Side.TOP, Side.TOP | Side.BACK, Side(0)],
    Mode: [Mode.READ, Mode.READ | Mode.RUN, Mode(0)],
    Step: list(Step),
    Edge: list(Edge),
    Gain: list(Gain),
}
COSTS = {Color.RED: 1.5, Color.GREEN: 4, Color.BLUE: 8}
ACTIONS = {Edge.WRAP: abs, Edge.CLAMP: lambda x: x + 1, Edge.ZERO: lambda x: 0}


def matched(c):
    match c:
        case Color.RED | Color.BLUE:
            return 1
        case Color.GREEN:
            return 2
    return 3


def cycled(c):
    for _ in range(c.value):
        c = Color.GREEN if c is Color.RED else Color.BLUE if c == Color.GREEN else Color.RED
    return c.value


def stored(first, rest):
    def run(member):
        kept = [first] * 3
        for k in range(3):
            kept[k] = member if k == 1 else rest
        return sum((k + 1) * (kept[k] is first) for k in range(3))

    return run


def gathered(side):
    seen = Side(0)
    for k in range(side.value):
        seen ^= Side.LEFT if k % 2 else side
    return seen.value


CASES = {
    "value": (Color, lambda c: c.value + Color.BLUE.value),
    "equal": (Color, lambda c: (c == Color.CRIMSON) + 2 * (c != Color.GREEN) + 4 * (c is not Color.BLUE)),
    "unlike": (Color, lambda c: (c == 5) + (c == Level.MID) + (c is None) + (c is Gain.SOFT) + 2 * (c != 2)),
    "in": (Color, lambda c: c in (Color.RED, Color.BLUE)),
    "match": (Color, matched),
    "carried": (Color, cycled),
    "members' own": (Color, lambda c: c.scaled(3) + c.is_warm + bool(c)),
    "by value": (Color, lambda c: Color(9 if c.value > 2 else 5).scaled(1) + Color["GREEN"].value),
    "iterated": (Color, lambda c: sum(other.value for other in Color if other is not c) + len(Color)),
    "dict": (Color, lambda c: COSTS[c] + COSTS[Color.BLUE]),
    "stored": (Color, stored(Color.RED, Color.BLUE)),
    "int": (Level, lambda n: n * 10 + n.value + (n > Level.HIGH) + (n == 2) + (10, 20, 30)[n]),
    "int identity": (Level, lambda n: (n is Level.MID) + 2 * (n is Mode.WRITE) + 4 * n.doubled()),
    "int merged": (Level, lambda n: (n if n else Level.MID).value + Level(2 - n).doubled()),
    "int extremes": (Level, lambda n: max(n, Level.HIGH).value + 10 * (min(n, Level.MID) is n)),
    "int stored": (Level, stored(Level.LOW, Level.MID)),
    "flags": (Side, lambda s: (s | Side.LEFT).value + 10 * (~s).value + 100 * (Side.BACK in s)),
    "flag truth": (Side, lambda s: 1 if s & Side.TOP else 2 + (s == Side(0))),
    "flags carried": (Side, gathered),
    "int flags": (Mode, lambda m: ~m + 10 * (m | 2).value + 100 * (Mode.RUN in m) + 1000 * ~m.value),
    "int flags cleared": (Mode, lambda m: (~(m & ~Mode.RUN)).value + Mode(m.value ^ 1)),
    "tuple values": (Step, lambda s: s.value[0] * 10 + s.dy),
    "ordered": (Step, lambda s: (s < Step.LEFT) + 2 * (s > Step.LEFT)),
    "strings": (Edge, lambda e: (e == "wrap") + 2 * (e is Edge.ZERO) + 4 * (e == Edge("clamp"))),
    "strings stored": (Edge, stored(Edge.WRAP, Edge.ZERO)),
    "functions": (Edge, lambda e: ACTIONS[e](-3)),
    "floats": (Gain, lambda g: g.value + (Gain(g.value) is Gain.LOUD) + bool(g)),
}


@pytest.mark.parametrize("how", ["argument", "captured", "list", "tuple"])
@pytest.mark.parametrize("case", CASES)
def test_as_in_plain_python(gpu, case, how):
    kind, function = CASES[case]
    members = tuple(MEMBERS[kind])
    if how == "argument":
        k = gpu.kernel(lambda member: function(member), shape=1)
        result = [k(member)[0] for member in members]
    elif how == "captured":
        k, result = gpu.kernel(lambda: function(held), shape=1), []
        for member in members:
            held = member
            result.append(k()[0])
    elif how == "list":
        result = gpu.kernel(lambda given: function(given[thread.x]))(list(members))
    else:
        result = gpu.kernel(lambda: function(members[thread.x]), shape=3)()
    assert_allclose(np.float64(result), [function(member) for member in members])


def test_a_single_member_has_a_name_and_chooses_what_is_compiled(gpu):
    named = gpu.kernel(lambda m: m.name in ("RED", "MID", "WRAP"), shape=1)
    for member in (*Color, *Level, *Edge):
        assert named(member).tolist() == [member.name in ("RED", "MID", "WRAP")]
    either = gpu.kernel(lambda c, a: a[0] if c is Color.RED else a, shape=1)
    assert (either(Color.RED, [7]).tolist(), either(Color.BLUE, 3).tolist()) == ([7], [3])


def test_a_grid_of_members_through_combine_and_pickling(gpu):
    grid = [[Color.RED, Color.BLUE], [Color.GREEN, Color.RED]]
    row_costs = pickle.loads(pickle.dumps(gpu.kernel(lambda g: sum(COSTS[c] for c in g[thread.x]), shape=2)))
    assert combine(lambda g: row_costs(g))(grid).tolist() == [9.5, 5.5]


def test_a_value_or_key_that_is_missing_is_a_fault(gpu):
    some = {Color.RED: 1, Color.BLUE: 2}
    lookup = gpu.kernel(lambda c: some[c[thread.x]])
    assert lookup([Color.BLUE, Color.RED]).tolist() == [2, 1]
    with pytest.raises(KernelIndexError):
        lookup([Color.GREEN])
    for kind in (Color, Level, Side):
        with pytest.raises(KernelValueError):
            gpu.kernel(lambda a, kind: kind(a[thread.x]).value)([2, 64], kind)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda c: c[thread.x] + 1, "`.value`"),
        (lambda c: c[thread.x], "cannot return a member of Color"),
        (lambda c: c[thread.x] < Color.RED, "cannot compare"),
        (lambda c: c.x, "no attribute `x`"),
        (lambda c: Color.PINK.value, "no attribute `PINK`"),
        (lambda c: (c[0] if thread.x else Gain.OFF).value, "a member of Gain on another"),
        (lambda c: (Level.MID if thread.x else 2) is Level.MID, "`is` can only compare"),
    ],
)
def test_mistakes_are_refused(gpu, function, message):
    with pytest.raises(CompileError, match=message):
        gpu.kernel(function, shape=2)([Color.RED, Color.BLUE])


def test_in_and_get_follow_the_keys_of_a_dict(gpu):
    Light = Enum("Light", "RED AMBER GREEN")
    table, lights = {Light.RED: 1.5, "other": 7.0}, list(Light)

    def look_up(light):
        return table.get(light, -1.0), light in table, "other" not in table, table.get("other", 0)

    k = gpu.kernel(lambda lights: look_up(lights[thread.x]))
    for gone, new in [(Light.RED, Light.GREEN), ("other", Light.AMBER), (None, Light.RED), (None, None)]:
        assert k(lights).tolist() == [list(look_up(light)) for light in lights]
        table.pop(gone, None)
        table[new] = 2.5
