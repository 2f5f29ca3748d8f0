"""Random kernels of small arrays, slices and records, and what plain NumPy makes of the same source.

Every number is a small whole one, or a few halves, so any order of additions is exact at either precision.
Only the functions that round, such as `mean`, are compared within a tolerance, and only a result holds them.
"""

import copy
import dataclasses
import linecache
import math
import re
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from numpy.testing import assert_allclose

import gpukern

PADS = {"clamp": "edge", "wrap": "wrap", "zero": "constant", "reflect": "reflect", "symmetric": "symmetric"}
MARGIN = 128  # no slice reaches further outside its array
OUTPUT = (3, 6)
# What the manual says is refused: a copy that a kernel could tell from a view, and a length that may vary.
REFUSALS = "on some paths this array|is made in a branch or a loop|shape is known when|one of several records"
LARGEST = 2**18
SHAPES = (
    (2,),
    (3,),
    (3,),
    (4,),
    (5,),
    (9,),
    (1, 3),
    (2, 2),
    (2, 3),
    (3, 3),
    (3, 1),
    (2, 2, 3),
    (70,),
    (9, 9),
)


class Pair(NamedTuple):
    u: float
    v: float

    def swapped(self):
        return Pair(self.v, self.u)


@dataclasses.dataclass
class Body:
    pair: Pair
    place: np.ndarray
    count: int = 0

    @property
    def total(self):
        return self.pair.u + self.place.sum() + self.count


def bumped(array, amount):
    array[-1] += amount
    return array


class ArrayWriter:
    """The arguments are `a` (floats), `b` (ints), `p` (pixels), `rows` (long ones), `bodies` and `n`."""

    def __init__(self, random, has_rule, has_records):
        self.random, self.has_rule, self.has_records = random, has_rule, has_records
        self.variables = {}  # the shape of each, all of floats
        self.counters, self.depth = [], 0

    def choose(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def int(self):
        return self.choose("x", "y", "n", "b[y, x]", "int(s)", "(x + y)", *self.counters)

    def position(self, length):
        fixed = str(self.random.randrange(-length, length))
        return self.choose(fixed, fixed, f"{self.int()} % {length}")

    def number(self, depth):
        if depth <= 0:
            fields = ["r.pair.u", "r.pair[1]", "r.total", "d['w']", "q.v"] * self.has_records
            return self.choose("s", "s", "a[y, x]", "x", "n", "2", "0.5", "-1.0", *fields)
        shape = self.random.choice(SHAPES)
        name = self.choose("sum", "min", "max", "argmin", "argmax")
        return self.choose(
            lambda: self.number(0),
            lambda: self.call(name, self.array(shape, depth - 1)),
            lambda: self.call(name, self.array(shape, depth - 1)),
            lambda: f"{self.array(shape, depth - 1)}[{', '.join(map(self.position, shape))}]",
            lambda: f"({self.array(shape[:1], depth - 1)} @ {self.array(shape[:1], 0)})",
            lambda: f"{self.mask(shape, depth - 1)}.sum()",
            lambda: f"{self.choose('sum', 'max')}({self.array(shape[:1], depth - 1)})",
            lambda: f"np.median({self.array(self.choose((3,), (4,), (3, 3)), depth - 1)})",
            self.open_ended,
        )

    def open_ended(self):
        """A reduction whose length is known only as it runs."""
        start, stop = (self.choose("", "x", "n", "b[y, x] % 7", "x + 2", "5") for _ in range(2))
        step = self.choose("", "", ":2", ":-1", ":-3")
        if not self.has_rule:
            start, stop = (self.choose(end, end, "-2", "b[y, x]", "x - 3") for end in (start, stop))
        cut = f"rows[y, {start}:{stop}{step}]"
        return self.choose(
            f"{cut}.sum()",
            f"({cut} * rows[0, {start}:{stop}{step}]).sum()",
            f"len({cut})",
            f"np.count_nonzero({cut} > s)",
            f"sum(t for t in {cut})",
            f"rows[:, {start}:{stop}{step}].sum(axis=1).max()",
            "a[y - 1 : y + 2, x - n : x + n + 1].sum()",
            "a[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].max()",
            "abs(rows[y] - rows[0]).max()",
            "a[:, x].argmin()",
        )

    def call(self, name, array, *options):
        if self.random.random() < 0.5:
            return f"{array}.{name}({', '.join(options)})"
        return f"np.{name}({', '.join((array, *options))})"

    def mask(self, shape, depth):
        first = f"({self.array(shape, depth)} {self.choose('<', '>=', '>')} {self.operand(shape, 0)})"
        second = f"({self.array(shape, 0)} <= {self.number(0)})"
        return self.choose(first, first, f"(~{first})", f"({first} {self.choose('&', '|', '^')} {second})")

    def bool(self):
        return self.choose(
            lambda: f"{self.int()} % 2",
            lambda: f"{self.number(1)} > {self.number(0)}",
            lambda: self.call(self.choose("any", "all"), self.mask(self.random.choice(SHAPES), 0)),
        )

    def window(self, centre, length):
        step = self.choose(1, 1, 1, 2, -1) if length < 5 else 1
        low = self.random.randint(-3, 1) if self.has_rule else self.random.randint(1, 2)
        high = low + abs(step) * (length - 1)
        centre = centre if self.has_rule else f"{centre} % 2"
        ends = (low, high + 1) if step > 0 else (high, low - 1)
        return ":".join([*[f"{centre} + {end}" for end in ends], str(step)][: 2 + (step != 1)])

    def leaf(self, shape):
        size = math.prod(shape)
        choices = [name for name, own in self.variables.items() if own == shape] * 6
        choices += [
            lambda: self.choose(f"np.ones({shape})", f"np.full({shape}, 1.0 * {self.number(0)})"),
            f"rows[y, 1 : {size + 1}]" + f".reshape{shape}" * (len(shape) > 1),
            f"np.arange({size}.0).reshape{shape}",
        ]
        if size <= 12:
            choices += [lambda: f"np.array({self.nested(shape)})"] * 2
        if len(shape) == 1 and size <= 9:
            choices += [lambda: f"a[y, {self.window('x', size)}]", lambda: f"a[{self.window('y', size)}, x]"]
        if len(shape) == 1 and size <= 4:
            choices += [f"(p[y, x][:{size}] * 0.5)", f"p[y, x, -{size}:].astype(float)"][: 2 - self.has_rule]
        if len(shape) == 2:
            choices += [lambda: f"a[{self.window('y', shape[0])}, {self.window('x', shape[1])}]"] * 3
        if shape == (4,):
            choices += ["(p[y, x] - 2.0)", "np.float32(p[y, x])"]
        if shape == (3,) and self.has_records:
            choices += ["r.place", "d['place']", "bodies[x % 3]['place']"]
        return self.choose(*choices)

    def nested(self, shape):
        if not shape:
            return f"1.0 * {self.number(0)}"
        return f"[{', '.join(self.nested(shape[1:]) for _ in range(shape[0]))}]"

    def operand(self, shape, depth):
        """Something that broadcasts to the shape."""
        smaller = tuple(self.choose(n, n, 1) for n in shape[self.random.randrange(len(shape)) :])
        return self.choose(
            lambda: self.array(shape, depth), lambda: self.array(smaller, depth), lambda: self.number(depth)
        )

    def array(self, shape, depth):
        if depth <= 0:
            return self.leaf(shape)

        def same():
            return self.array(shape, depth - 1)

        def other():
            return self.operand(shape, depth - 1 - self.random.randrange(2))

        def reduction():
            axis = self.random.randrange(len(shape) + 1)
            larger = self.array((*shape[:axis], self.choose(2, 3), *shape[axis:]), depth - 1)
            name = self.choose("sum", "min", "max", "argmax")
            return f"({self.call(name, larger, f'axis={axis - self.choose(0, len(shape) + 1)}')} * 1.0)"

        def part():
            cut = self.choose("1:", ":-1", "-2::-1")
            return f"{self.array((*shape[:-1], shape[-1] + 1), depth - 1)}[..., {cut}]"

        choices = [
            same,
            lambda: f"({same()} {self.choose('+', '-', '+', '*')} {other()})",
            lambda: f"({other()} {self.choose('+', '-')} {same()})",
            lambda: self.choose(f"(-{same()})", f"abs({same()})", f"np.floor({same()})", f"({same()} % 4)"),
            lambda: f"np.{self.choose('minimum', 'maximum')}({same()}, {other()})",
            lambda: f"np.where({self.mask(shape, depth - 1)}, {same()}, {other()})",
            lambda: self.call("clip", same(), "-3", "5.5"),
            lambda: f"({same()}.astype(np.{self.choose('int32', 'int8', 'bool_')}) * 1.0)",
            lambda: f"({same()} if {self.bool()} else {same()})",
            lambda: f"{same()}[::-1]",
            lambda: f"{self.array(shape[::-1], depth - 1)}.T",
            lambda: f"{self.array((math.prod(shape),), depth - 1)}.reshape{shape}",
            part,
        ]
        if len(shape) < 3 and math.prod(shape) < 20:
            choices += [
                reduction,
                reduction,
                lambda: f"{self.array((2, *shape), depth - 1)}[{self.position(2)}]",
                lambda: f"({self.array((shape[0], 2), depth - 1)} @ {self.array((2, *shape[1:]), 0)})",
                lambda: f"np.sort({same()})",
                lambda: f"{same()}[np.array({[self.random.randrange(shape[0]) for _ in range(shape[0])]})]",
            ]
        if len(shape) == 2:
            choices += [
                lambda: f"np.outer({self.array(shape[:1], 0)}, {self.array(shape[1:], 0)})",
                lambda: f"({self.array(shape[:1], depth - 1)}[:, None] + {self.array(shape[1:], 0)})",
            ]
        return self.choose(*choices)

    def write(self):
        name, shape = self.random.choice(list(self.variables.items()))
        change = self.choose("=", "=", "+=", "-=")
        choices = [
            lambda: f"{name}[{', '.join(map(self.position, shape))}] {change} {self.number(1)}",
            lambda: f"{name}[:] {change} {self.operand(shape, 2)}",
            lambda: f"{name} {self.choose('+=', '-=')} {self.operand(shape, 1)}",
            lambda: f"{name} = {self.array(shape, 2)} {self.choose('+ 1', '* 0.5', '- s')}",
            lambda: f"{name}[{self.mask(shape, 0)}] = {self.number(0)}",
            f"{name}[::-1] {change} {name}",
            lambda: f"s = bumped({name}{self.choose('', '.T', '[::-1]')}, {self.number(0)}).max() % 8",
        ]
        if shape[0] > 1:
            choices += [f"{name}[1:] {change} {name}[:-1]"]
        if len(shape) > 1:
            choices += [lambda: f"{name}[{self.position(shape[0])}] {change} {self.operand(shape[1:], 1)}"]
        return [self.choose(*choices)]

    def record(self):
        return [
            self.choose(
                lambda: f"r = replace(r, place={self.array((3,), 1)} + 1, count=r.count + 1)",
                lambda: f"r = Body(q.swapped(), {self.array((3,), 1)} * 1.0)",
                lambda: f"r = r if {self.bool()} else Body(Pair(s, 2.0), np.zeros(3), {self.int()})",
                lambda: f"q = q._replace(u=1.0 * {self.number(1)})",
                lambda: f"q = [q, r.pair][{self.int()} % 2]",
                lambda: f"d = {{'w': {self.number(1)}, 'place': r.place - 1}}",
                lambda: self.choose(f"r.count += {self.int()}", "r.pair = q", "d['w'] -= 1"),
                lambda: f"s += bodies[{self.int()} % 3]['mass']",
            )
        ]

    def statement(self, in_loop):
        simple = [self.write] * 4 + [self.record] * 3 * self.has_records
        simple += [lambda: [f"s = {self.number(2)} % 16"]]
        if self.depth > 1:
            return self.choose(*simple)
        return self.choose(
            *simple,
            lambda: [f"if {self.bool()}:", *self.block(in_loop), *["    break"] * self.choose(0, in_loop)],
            lambda: [f"if {self.bool()}:", *self.block(in_loop), "else:", *self.block(in_loop)],
            self.loop,
            self.loop,
        )

    def block(self, in_loop):
        self.depth += 1
        lines = [line for _ in range(self.random.randint(1, 2)) for line in self.statement(in_loop)]
        self.depth -= 1
        return [f"    {line}" for line in lines]

    def loop(self):
        name = f"k{len(self.counters)}"
        self.counters.append(name)
        body = self.block(True)
        self.counters.pop()
        return [f"for {name} in range({self.choose('2', 'n', 'x % 3')}):", *body]

    def declaration(self, name):
        """A new array, or another way to the elements of an old one."""
        shape = self.random.choice(SHAPES)
        text = self.choose(
            f"np.zeros({shape})", f"{self.array(shape, 1)}.copy()", f"{self.array(shape, 2)} + 1"
        )
        if self.variables and self.random.random() < 0.4:
            old, shape = self.random.choice(list(self.variables.items()))
            views = [(old, shape), (f"{old}.T", shape[::-1]), (f"{old}[::-1]", shape), (f"{old} * 2", shape)]
            views += [(f"{old}[1:]", (shape[0] - 1, *shape[1:]))] * (shape[0] > 1)
            views += [(f"{old}[{self.position(shape[0])}]", shape[1:])] * (len(shape) > 1)
            text, shape = self.random.choice(views)
        self.variables[name] = shape
        return f"{name} = {text}"

    def result(self):
        shape = self.random.choice(list(self.variables.values()))
        parts = {name: name for name in self.variables} | {"s": "s", "e": self.array(shape, 2)}
        rounding = self.choose("mean", "std", "var")
        parts["m"] = self.call(rounding, self.array(shape, 1), *self.choose((), ("axis=0",), ("axis=-1",)))
        if self.has_records:
            parts |= {"r": "r", "q": "q", "d": "d"}
        return "{" + ", ".join(f"'{key}': {part}" for key, part in parts.items()) + "}"

    def kernel(self):
        lines = ["y, x = thread.index", "s = a[y, x]"]
        if self.has_records:
            lines += [
                "q = Pair(s, a[0, x])",
                "r = Body(q, bodies[y % 3]['place'] * 1.0, n)",
                "d = {'w': 1.5, 'place': np.ones(3)}",
            ]
        lines += [self.declaration(name) for name in "uvw"[: self.random.randint(1, 3)]]
        lines += [line for _ in range(self.random.randint(1, 3)) for line in self.statement(False)]
        lines.append(f"return {self.result()}")
        return "\n    ".join(["def generated(a, b, p, rows, bodies, n):", *lines]) + "\n"


class Padded:
    """An array under a rule of `bounds`, by way of `np.pad`."""

    def __init__(self, array, rule):
        self.array, self.padded = array, np.pad(array, MARGIN, PADS[rule])

    def __getitem__(self, index):
        parts = [*index] if isinstance(index, tuple) else [index]
        parts += [slice(None)] * (self.array.ndim - len(parts))
        return self.padded[tuple(map(self.moved, parts, self.array.shape))]

    def moved(self, part, length):
        if not isinstance(part, slice):
            return part + MARGIN
        step = part.step or 1
        ends = (0, length) if step > 0 else (length - 1, -1)
        given = [own if end is None else end for end, own in zip((part.start, part.stop), ends, strict=True)]
        return slice(*[end + MARGIN for end in given], step)


def flattened(result, path=""):
    """The numbers and arrays in nested records, by their names."""
    if dataclasses.is_dataclass(result):
        result = vars(result)
    if not isinstance(result, dict):
        return {path: np.array(result, float)}
    return {k: v for key, part in result.items() for k, v in flattened(part, f"{path}.{key}").items()}


@dataclasses.dataclass
class ArrayCase:
    source: str
    bounds: str
    precision: str
    calls: list

    def function(self, thread):
        """It is defined as a notebook's cell would be, since it needs the classes of its records."""
        name = f"<generated {hash(self.source)}>"
        linecache.cache[name] = len(self.source), None, self.source.splitlines(keepends=True), name
        names = {"np": np, "thread": thread, "Pair": Pair, "Body": Body, "replace": dataclasses.replace}
        names["bumped"] = bumped
        exec(compile(self.source, name, "exec"), names)
        return names["generated"]

    def in_numpy(self, a, b, p, rows, bodies, n):
        """Each field of the result, or None if float32 may not hold the numbers on the way."""
        thread = SimpleNamespace()
        function = self.function(thread)
        grids = [a, rows] if self.bounds == "raise" else [Padded(x, self.bounds) for x in (a, rows)]
        results = [
            flattened(function(grids[0], b, p, grids[1], bodies, n)) for thread.index in np.ndindex(OUTPUT)
        ]
        fields = {key: np.array([result[key] for result in results]) for key in results[0]}
        if any(abs(field).max() > LARGEST for key, field in fields.items() if key != ".m"):
            return None
        return {key: field.reshape(OUTPUT + field.shape[1:]) for key, field in fields.items()}

    def check(self, gpu, placed=lambda argument: argument):
        """Fails unless the kernel is right. False if it is rightly refused, or its numbers grow too large."""
        rules = {"a": self.bounds, "rows": self.bounds}
        kernel = gpu.kernel(
            self.function(gpukern.thread), shape=OUTPUT, bounds=rules, precision=self.precision
        )
        (arguments,) = self.calls
        if (expected := self.in_numpy(*copy.deepcopy(arguments))) is None:
            return False
        try:
            got = flattened(columns(kernel(*map(placed, arguments))))
        except gpukern.CompileError as error:
            if not re.search(REFUSALS, str(error)):
                raise
            return False
        assert got.keys() == expected.keys()
        for key, field in expected.items():
            tolerance = 1e-4 * (key == ".m")
            assert got[key].shape == field.shape, key
            assert_allclose(got[key], field, rtol=tolerance, atol=tolerance, err_msg=key)
        return True


def columns(result):
    """A named tuple of arrays as one array, with its fields along the last axis."""
    if dataclasses.is_dataclass(result):
        result = vars(result)
    if isinstance(result, dict):
        return {key: columns(part) for key, part in result.items()}
    return np.stack(result, -1) if isinstance(result, tuple) else result


def generate_arrays(random, precision=None):
    bounds = random.choice(("raise", "raise", *PADS))
    source = ArrayWriter(random, bounds != "raise", random.random() < 0.3).kernel()
    rng = np.random.default_rng(random.getrandbits(32))
    shape = (14, 13) if bounds == "raise" else OUTPUT
    bodies = np.zeros(3, [("mass", np.int16), ("place", np.float64, 3)])
    bodies["mass"], bodies["place"] = rng.integers(9, size=3), rng.integers(-4, 5, (3, 3))
    arguments = (
        rng.integers(-8, 9, shape) / 2,
        rng.integers(-5, 9, shape),
        rng.integers(256, size=(*shape, 4), dtype=np.uint8),
        rng.integers(-4, 5, (OUTPUT[0], 110)).astype(float),
        bodies,
        random.randint(0, 3),
    )
    return ArrayCase(source, bounds, precision or random.choice(("single", "single", "double")), [arguments])
