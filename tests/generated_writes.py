"""Random kernels that write, some with races, and what a plain Python loop over the elements makes of them.

Every number is a small multiple of a quarter, so no order of additions rounds, and results must be equal.
"""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpukern

NARROW = ("bool", "int8", "uint8", "int16", "uint16", "uint32", "float16", "complex64")
USUAL = ("int32", "float32") * 3
WIDE = ("int64", "uint64", "float64", "complex128")
USES = ("own", "own", "store", "store", "add", "add", "min", "max")
SHAPES = [(1,), (3,), (17,), (70,), (301,), (1, 5), (6, 1), (5, 7), (9, 18), (2, 3, 5)]


@dataclass
class Written:
    name: str
    use: str
    dtype: np.dtype
    shape: tuple


class Writer:
    def __init__(self, random, shape, bounds):
        self.random, self.choose, self.bounds = random, random.choice, bounds
        self.coordinates = ["z", "y", "x"][-len(shape) :]
        self.own = ", ".join(self.coordinates)
        self.counters = []

    def int(self, depth=2):
        if not depth or self.random.random() < 0.2:
            return self.choose(["i", "i", "n", f"b[{self.own}]", *self.coordinates, *self.counters * 2])
        left, right, small = self.int(depth - 1), self.int(depth - 1), self.random.randint(2, 7)
        return self.choose(
            [f"({left} {sign} {right})" for sign in "+-^"]
            + [f"({left} {sign} {small})" for sign in ("*", "//", "%")]
        )

    def test(self):
        return self.choose(
            [f"{self.int(1)} % 3 == 0", f"{self.int(1)} < {self.int(1)}", f"a[{self.own}] > 0", "n > 2"]
        )

    def value(self, array, signed=False):
        kind = array.dtype.kind
        whole = f"{self.int()} % 9" + " - 4" * (kind != "u" or signed)
        if kind == "u" and array.dtype.itemsize >= 4:  # these do not mix with signed numbers
            return f"np.{array.dtype}({self.int()} % 9)"
        if kind == "b":
            return f"({self.test()})"
        if kind == "c":
            return f"complex({whole}, a[{self.own}])"
        return f"({self.choose([whole, f'a[{self.own}]', f'0.25 * ({whole})']) if kind == 'f' else whole})"

    def index(self, length):
        """One that is never simply a coordinate."""
        free = f"({self.int(1)} + b[{self.own}] + i)"
        if self.bounds != "raise":
            return f"{free} % {length + 4} - 2"
        slack = self.random.random() < 0.04
        return self.choose([f"{free} % {length + slack}"] * 3 + [f"{free} % {length} - {length}", "0"])

    def anywhere(self, array):
        return f"{array.name}[{', '.join(map(self.index, array.shape))}]"

    def own_part(self, array):
        return (
            f"{array.name}[{', '.join([self.own, *map(self.index, array.shape[len(self.coordinates) :])])}]"
        )

    def write(self, array, use):
        kind = array.dtype.kind
        if use == "own":
            cell, other, value = self.own_part(array), self.own_part(array), self.value(array)
            changed = {"b": f"not {other}", "c": f"{other}.imag + {value}"}.get(
                kind, f"({other} + {value}) % 50"
            )
            read = f"i = (i + int({other}{'.real' * (kind == 'c')})) % 11"
            return self.choose([f"{cell} = {value}", f"{cell} = {changed}", f"{cell} = {changed}; {read}"])
        cell = self.anywhere(array)
        if use == "store":
            return f"{cell} = {self.value(array)}"
        if kind == "b":
            return f"{cell} {'&' if use == 'min' else '|'}= {self.value(array)}"
        if use == "add" or kind == "c":
            return f"{cell} {self.choose('++-')}= {self.value(array, signed=True)}"
        operands = cell, self.value(array)
        return f"{cell} = {use}({', '.join(operands[:: -1 if array.name == 'q' else 1])})"

    def race(self, array):
        """Most of these do race."""
        read = f"i = (i + int({self.anywhere(array)} != 0)) % 11"
        moved = f"{self.anywhere(array)} = {self.anywhere(array)}"
        return self.choose([read, moved, self.write(array, self.choose(USES[2:]))])

    def nested(self, make, depth):
        """The lines of a statement, inside some branches and loops."""
        form = self.choose(["plain", "plain", "if", "else", "for", "while"]) if depth else "plain"
        if form == "plain":
            return [make()]
        counter, test, count = f"k{len(self.counters)}", self.test(), self.choose(["3", "n", "i % 4", "20"])
        self.counters += [counter] * (form in ("for", "while"))
        body = [line for _ in range(self.choose([1, 1, 2])) for line in self.nested(make, depth - 1)]
        if form in ("for", "while"):
            leave = f"if {self.test()}: {self.choose(['break', 'continue'])}"
            body.insert(self.choose([0, len(body)]), self.choose([leave, "pass"]))
            self.counters.pop()
        body = [f"    {line}" for line in body]
        return {
            "if": [f"if {test}:", *body],
            "else": [f"if {test}:", *body, "else:", f"    {make()}"],
            "for": [f"for {counter} in range({count}):", *body],
            "while": [f"{counter} = 0", f"while {counter} < i % 3:", f"    {counter} += 1", *body],
        }[form]


class Cells:
    """An array of Python's own numbers, under a `bounds` rule."""

    def __init__(self, array, bounds):
        self.values, self.bounds = array.astype(object), bounds

    def place(self, index):
        pairs = list(zip(index if type(index) is tuple else (index,), self.values.shape, strict=True))
        if self.bounds == "wrap":
            return tuple(i % n for i, n in pairs)
        if self.bounds == "clamp":
            return tuple(min(max(i, 0), n - 1) for i, n in pairs)
        return index if self.bounds == "raise" or all(0 <= i < n for i, n in pairs) else None

    def __getitem__(self, index):
        return False if (place := self.place(index)) is None else self.values[place]

    def __setitem__(self, index, value):
        if (place := self.place(index)) is not None:
            self.values[place] = value


@dataclass
class Case:
    source: str
    bounds: str
    shape: tuple
    calls: list
    racy: bool

    def in_python(self, a, b, n, *written):
        thread = SimpleNamespace()
        names = {"thread": thread, "np": SimpleNamespace(uint32=int, uint64=int)}
        exec(self.source, names)
        arrays, results = [Cells(array, self.bounds) for array in written], []
        a, b = a.astype(object), b.astype(object)
        for index in np.ndindex(self.shape):
            thread.z, thread.y, thread.x = (0, 0, *index)[-3:]
            results.append(names["generated"](a, b, n, *arrays))
        finals = []
        for cells, array in zip(arrays, written, strict=True):
            if array.dtype.kind in "iu":
                limits = np.iinfo(array.dtype)
                if not limits.min <= cells.values.min() <= cells.values.max() <= limits.max:
                    raise OverflowError
            finals.append(cells.values.astype(array.dtype))
        return finals, None if results[0] is None else np.reshape(results, self.shape)

    def check(self, gpu, place=np.copy):
        """Fails unless the kernel is right. Gives what was compared: "values", "faults" or "refusals"."""
        ((a, b, n, *before),) = self.calls
        precision = "double" if "np.uint64" in self.source else None
        kernel = gpu.kernel(self.source, shape=self.shape, bounds=self.bounds, precision=precision)
        arguments = [place(a.copy()), place(b.copy()), n, *[place(array.copy()) for array in before]]
        try:
            kernel.build(*arguments)
        except gpukern.CompileError:
            if self.racy:
                return "refusals"
            raise
        try:
            (expected, value), compared = self.in_python(a, b, n, *before), "values"
        except (IndexError, OverflowError) as error:
            with pytest.raises(type(error)) as caught:
                kernel(*arguments)
            assert isinstance(caught.value, gpukern.GpuKernError)
            expected, compared = before, "faults"
        else:
            assert_array_equal(kernel(*arguments), value)
        for name, got, wanted in zip("pqr", arguments[3:], expected, strict=False):
            assert_array_equal(got, wanted, name, strict=True)
        return compared


def generate_writes(random, doubles=True):
    shape, bounds = random.choice(SHAPES), random.choice(["raise", "raise", "wrap", "clamp", "zero"])
    writer, arrays = Writer(random, shape, bounds), []
    for name in "pqr"[: random.choice([1, 1, 2, 3])]:
        use, dtype = random.choice(USES), np.dtype(random.choice(NARROW + USUAL + WIDE * doubles))
        if use == "own":
            size = shape + random.choice([(), (), (1,), (3,), (4,), (9,), (2, 3)][: 9 - len(shape)])
        else:
            size = random.choice([(1,), (4,), (13,), (500,), (3, 2), (7, 9), (2, 3, 4)])
        arrays.append(Written(name, use, dtype, size))
    makers = [lambda array=array: writer.write(array, array.use) for array in arrays]
    makers += random.choices([*makers, lambda: f"i = {writer.int()} % 11"], k=random.randint(0, 2))
    if racy := random.random() < 0.25:
        makers.append(lambda: writer.race(arrays[0]))
    random.shuffle(makers)
    statements = [writer.nested(make, 2) for make in makers]
    returned = random.choice(["return", "return", "return i"])
    if random.random() < 0.25:
        statements.insert(random.randrange(len(statements)), [f"if {writer.test()}: {returned}"])
    lines = [f"{name} = thread.{name}" for name in writer.coordinates] + [f"i = b[{writer.own}] % 11"]
    lines += [*(line for statement in statements for line in statement), returned]
    head = f"def generated(a, b, n, {', '.join(array.name for array in arrays)}):"
    rng = np.random.default_rng(random.getrandbits(32))
    a, b = (rng.integers(-8, 9, shape) / 4).astype(np.float32), rng.integers(-20, 60, shape, np.int32)
    initial = [rng.integers(0, 2 if w.dtype.kind == "b" else 40, w.shape).astype(w.dtype) for w in arrays]
    return Case(
        "\n    ".join([head, *lines]) + "\n", bounds, shape, [(a, b, random.randint(0, 5), *initial)], racy
    )
