"""Random well-typed kernels, and what plain Python makes of them.

A kernel is written once, with marks: «...» around each integer result, and ⟦array; indexes⟧ for each read.
The kernel's text drops the marks. Python's has a range check and the `bounds` rule in their place, and runs
on Python integers and NumPy float32 scalars.
"""

import re
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

FLOATS, INTS = ("f", "g"), ("i", "j")
SPECIAL = (np.nan, np.inf, -np.inf, 0.0, -0.0, 1e30)


class Writer:
    def __init__(self, random, rank, bounds):
        self.random, self.rank, self.bounds = random, rank, bounds
        self.coordinates = ["w", "z", "y", "x"][-rank:]
        self.counters = []  # the loop variables in scope
        self.names = 0
        self.depth = 0
        self.returns = 1

    def choose(self, *makers):
        made = self.random.choice(makers)
        return made() if callable(made) else made

    def small(self):
        return str(self.random.choice((-3, -2, -1, 1, 1, 2, 3, 4, 5, 7)))

    def index(self, array, axis, depth):
        own, length = self.coordinates[axis], f"{array}.shape[{axis}]"
        offset = self.choose(self.small, self.small, "n", *self.counters)
        near = self.choose(f"«{own} + {offset}»", f"«{own} - {offset}»")
        wild = self.choose(
            near, near, near, f"«{length} - 1 - {own}»", f"{own} // 2", lambda: self.int(depth - 1)
        )
        if self.random.random() < (0.5 if axis < self.rank - 1 else 0.2):
            return self.choose(own, own, own, *self.counters[-1:] * (self.bounds != "raise"))
        if self.bounds != "raise" or self.random.random() < 0.12:
            return f"({wild}) + 0 * x" if re.fullmatch(r"[-\d«»() +*/%&|^<>~]+", wild) else wild
        return self.choose(
            f"({wild}) % {length}",
            f"min(max({wild}, 0), {length} - 1)",
            f"max(0, min({length} - 1, {wild}))",
            f"«{own} - 1»",
        )

    def read(self, array, depth):
        return f"⟦{array}; {', '.join(self.index(array, axis, depth) for axis in range(self.rank))}⟧"

    def guarded_read(self):
        axis = self.random.choice((self.rank - 1, self.random.randrange(self.rank)))
        own, length, step = self.coordinates[axis], f"a.shape[{axis}]", self.random.choice((1, 2, 3))
        slack = self.choose(0, 0, 0, 0, 0, 0, 1)  # now and then, a guard that is wrong by one
        moved, test = self.choose(
            (f"{own} + {step}", f"{own} + {step - slack} < {length}"),
            (f"{own} + {step}", f"not {own} >= {length} - {step - slack}"),
            (f"{own} - {step}", f"{step - slack} <= {own}"),
            (f"{own} + 1", f"{own} != {length} - {1 - slack}"),
        )
        indexes = [moved if number == axis else name for number, name in enumerate(self.coordinates)]
        return f"(⟦a; {', '.join(indexes)}⟧ if {test} else {self.choose(*FLOATS)})"

    def int(self, depth):
        if depth <= 0:
            return self.choose(*INTS, *self.coordinates, *self.counters, "n", "x")

        def operand():
            return self.int(depth - 1 - self.random.randrange(2))

        def other():
            return self.choose(operand, self.small)

        return self.choose(
            lambda: f"«{operand()} {self.choose('+', '-', '+', '-', '*')} {other()}»",
            lambda: f"«{other()} - {operand()}»",
            lambda: f"«{operand()} {self.choose('//', '%')} {self.choose(self.small, f'({operand()} | 1)')}»",
            lambda: f"({operand()} {self.choose('&', '|', '^')} {other()})",
            lambda: f"«{operand()} {self.choose('<<', '>>')} ({other()} & 7)»",
            lambda: f"{self.choose('min', 'max')}({operand()}, {other()})",
            lambda: self.choose(f"«-{operand()}»", f"«abs({operand()})»", f"(~{operand()})"),
            lambda: f"({operand()} if {self.bool(depth - 1)} else {other()})",
            lambda: f"int({self.bool(depth - 1)})",
            lambda: self.read("b", depth),
            lambda: self.read("b", depth),
            lambda: f"cells[{operand()} % 3]",
        )

    def float(self, depth):
        if depth <= 0:
            return self.choose(*FLOATS, "s")

        def operand():
            return self.float(depth - 1 - self.random.randrange(2))

        def other():
            return self.choose(operand, operand, "0.5", "-1.25", "3.0", "0.0", "0.1")

        return self.choose(
            lambda: f"({operand()} {self.choose('+', '-', '*')} {other()})",
            lambda: f"({other()} {self.choose('+', '-', '*', '/')} {operand()})",
            lambda: f"({operand()} {self.choose('/', '%')} {other()})",
            lambda: f"{self.choose('-', 'abs', 'np.sqrt', 'np.floor')}({operand()})",
            lambda: f"{self.choose('min', 'max')}({operand()}, {operand()})",
            lambda: f"({operand()} if {self.bool(depth - 1)} else {operand()})",
            lambda: f"np.float32({self.int(depth - 1)})",
            lambda: f"helper({operand()}, {self.int(depth - 1)})",
            lambda: self.read("a", depth),
            lambda: self.read("a", depth),
            self.guarded_read,
        )

    def bool(self, depth):
        def compare(make):
            return f"({make(depth - 1)} {self.choose('<', '<=', '>', '>=', '==', '!=')} {make(depth - 1)})"

        simple = lambda: compare(self.int), lambda: compare(self.float), lambda: f"(x > {self.small()})"
        if depth <= 0:
            return self.choose(*simple)
        return self.choose(
            *simple,
            lambda: f"({self.bool(depth - 1)} {self.choose('and', 'or')} {self.bool(depth - 1)})",
            lambda: f"(not {self.bool(depth - 1)})",
            lambda: f"(0 <= {self.int(depth - 1)} < {self.int(depth - 1)})",
        )

    def result(self):
        parts = ["f", "np.float32(i)", "g", "np.float32(j ^ cells[1])"]
        self.random.shuffle(parts)
        if self.returns == 1:
            return self.choose("f + g", "f - np.float32(i)", "np.float32(i ^ j ^ cells[0] ^ cells[2])", "g")
        return ", ".join(parts[: self.returns])

    def block(self, size, in_loop):
        self.depth += 1
        lines = [line for _ in range(size) for line in self.statement(in_loop)]
        self.depth -= 1
        return ["    " + line for line in lines]

    def statement(self, in_loop):
        simple = [
            lambda: [f"{self.choose(*FLOATS)} {self.choose('=', '+=', '+=')} {self.float(3)}"],
            lambda: [f"{self.choose(*FLOATS)} += {self.read('a', 1)}"],
            lambda: [f"{self.choose(*INTS)} = {self.int(3)}"],
            lambda: [self.choose("i, j = j, i", "f, g = g, f", "i = «i + 1»", "j = «j - 2»")],
            lambda: [f"cells[{self.int(1)} % 3] = {self.int(2)}"],
        ]
        if self.depth > 3:
            return self.choose(*simple)
        exits = [f"return {self.result()}", *["break", "break", "continue"] * in_loop]
        return self.choose(
            *simple,
            lambda: [f"if {self.bool(2)}:", *self.block(1, in_loop), "else:", *self.block(2, in_loop)],
            lambda: [
                f"if {self.bool(2)}:",
                *self.block(self.random.randrange(2), in_loop),
                f"    {self.choose(*exits)}",
            ],
            lambda: self.loop(in_loop),
        )

    def loop(self, in_loop):
        self.names += 1
        name = f"k{self.names}"
        head = self.choose(
            [f"for {name} in range({self.choose('3', '-1, 2', 'n', '5, 0, -2', 'a.shape[-1] % 11')}):"],
            [f"for {name} in range({self.int(1)} % 6):"],
            [f"for {name} in range(x, x + {self.small()}):"],
            [f"for {name} in (2, -1):"],
            [f"{name} = 0", f"while {name} < 5 and {self.bool(1)}:", f"    {name} += 1"],
        )
        self.counters.append(name)
        body = self.block(self.random.randint(1, 2), True)
        self.counters.pop()
        return [*head, *body, *(["else:", *self.block(1, in_loop)] if self.random.random() < 0.15 else [])]

    def off_the_host(self):
        """Makes `s` depend on data, since arithmetic on scalar arguments alone is done in float64."""
        first = ", ".join("0" * self.rank)
        return f"    s = s if b[{first}] != 77 else a[{first}]"

    def kernel(self):
        self.returns = self.choose(1, 1, 1, 1, 1, 2, 3, 4)
        own = ", ".join(self.coordinates)
        return "\n".join(
            [
                "def helper(value, count):",
                "    if count % 3 == 0:",
                "        return -value",
                "    return value * 0.5",
                "def generated(a, b, n, s):",
                self.off_the_host(),
                f"    {own} = {', '.join(f'thread.{name}' for name in self.coordinates)}",
                f"    f, g, i, j = ⟦a; {own}⟧, s, ⟦b; {own}⟧, n",
                "    cells = [i, j, 1]",
                *self.block(self.random.randint(1, 4), False),
                f"    return {self.result()}",
            ]
        )


@dataclass
class Case:
    marked: str
    bounds: str
    calls: list  # the arguments of each
    dtype: type = np.float32  # of the result

    float, int = np.float32, np.int32  # in which it computes

    @property
    def source(self):
        return re.sub(r"⟦(\w); ", r"\1[", self.marked).translate(str.maketrans("«»⟧", "()]"))

    @property
    def settings(self):
        return {"shape": lambda a: a.shape, "bounds": self.bounds}

    def given(self, gpu, arguments):
        """A call's arguments, as the kernel gets them."""
        return arguments

    def element(self, value):
        return self.float(value) if value.dtype.kind == "f" else int(value)

    def names(self):
        return {"np": np}

    def python_text(self):
        text = re.sub(r"⟦(\w); ", r"read(\1, ", self.marked)
        text = text.replace("«", "fits(").replace("»", ")").replace("⟧", ")")
        return re.sub(r"\d+\.\d+", r"literal(\g<0>)", text)  # or NumPy 1 would compute in float64

    def result_of(self, value):
        return value

    def array_of(self, values):
        return np.array(values, self.dtype)

    def in_python(self, a, b, n, s, *others, denormals="raise"):
        """The result, and the classes of the errors that any element raised."""
        limit = int(np.iinfo(self.int).max)

        def fits(number):
            if not -limit - 1 <= number <= limit:
                raise OverflowError
            return number

        def read(array, *indexes):
            if self.bounds == "zero" and not all(
                0 <= i < n for i, n in zip(indexes, array.shape, strict=True)
            ):
                value = array.dtype.type(0)
            elif self.bounds in ("clamp", "wrap"):
                pairs = zip(indexes, array.shape, strict=True)
                value = array[
                    tuple(i % n if self.bounds == "wrap" else min(max(i, 0), n - 1) for i, n in pairs)
                ]
            else:
                value = array[indexes]
            return self.element(value)

        thread = SimpleNamespace()
        names = {**self.names(), "thread": thread, "fits": fits, "read": read, "literal": self.float}
        exec(self.python_text(), names)
        values, errors = [], set()
        for index in np.ndindex(a.shape):
            vars(thread).update(zip("xyz", reversed(index), strict=False), index=index)
            try:
                with np.errstate(all="ignore", under=denormals):  # drivers flush denormals
                    values.append(self.result_of(names["generated"](a, b, n, self.float(s), *others)))
            except (IndexError, OverflowError, ZeroDivisionError) as error:
                errors.add(type(error))
        if errors:
            return None, tuple(errors)
        with np.errstate(all="ignore", under=denormals):
            result = self.array_of(values)
        return result.reshape(a.shape + result.shape[1:]), ()


def arguments(random, rng, shape):
    a = (rng.integers(-40, 40, shape) / random.choice((1, 8, 7))).astype(np.float32)
    b = rng.integers(-9, 10, shape, np.int32)
    if random.random() < 0.25:
        a.flat[rng.integers(a.size, size=2)] = rng.choice(SPECIAL, 2)
    if random.random() < 0.1:
        b.flat[rng.integers(b.size)] = rng.choice((2**31 - 1, -(2**31), 50_000))
    return a, b, random.choice((-2, 0, 1, 2, 3, 6, 9)), random.choice((0.5, -2.0, 1.1))


def generate(random):
    rank, bounds = (
        random.choice((1, 1, 2, 2, 2, 3)),
        random.choice(("raise", "raise", "clamp", "wrap", "zero")),
    )
    marked = Writer(random, rank, bounds).kernel()
    rng = np.random.default_rng(random.getrandbits(32))
    calls = []
    for _ in range(2):
        leading = [random.choice((1, 2, 3, 5, 6)) for _ in range(rank - 1)]
        shape = (*leading, random.choice((1, 2, 3, 4, 5, 7, 8, 13, 16, 18, 23)))
        if rank == 2 and random.random() < 0.15:  # thin enough to be folded
            shape = random.choice(((70, 3), (67, 6), (1, 262)))
        calls.append(arguments(random, rng, shape))
    return Case(marked, bounds, calls)
