"""Random kernels that mix the element types, in both precisions, and what Python and NumPy make of them.

They add to those of `generated_kernels.py` unsigned integers, complex numbers, conversions and a `dtype`.
One more mark, ⟨...⟩, is around a literal that adapts to an unsigned operand. Python's ints are the judge of
signed arithmetic, and NumPy's scalars of the rest, with NumPy's own promotion between them.
"""

import operator
import re
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from tests.generated_kernels import SPECIAL, Case, Writer

NARROW = ("int8", "uint8", "int16", "uint16")
# The dtypes that each array may have. Only the last of each has 64-bit numbers.
STORED = {
    "a": ("float16", "float32", "float64"),
    "b": (*NARROW, "int32", "int64"),
    "u": ("uint32", "uint64"),
    "c": ("complex64", "complex128"),
}


class TypedWriter(Writer):
    def __init__(self, random, rank, bounds, double, unsigned_bits, dtype):
        super().__init__(random, rank, bounds)
        self.double, self.unsigned_bits, self.dtype = double, unsigned_bits, dtype
        self.kind = dtype.kind if dtype is not None else random.choice("fffiiucb")
        self.widths = (32, 64) if double else (32,)
        self.to_float = "float" if double else "np.float32"  # which stays off the host

    def int(self, depth):
        if depth <= 0 or self.random.random() < 0.7:
            return super().int(depth)
        narrow = self.choose(*NARROW, "int32")
        makers = [
            lambda: f"np.{narrow}({self.int(depth - 1)} ^ x)",
            lambda: f"np.{narrow}({self.unsigned(depth - 1)})",
            lambda: f"saturate({self.choose(self.float(depth - 1), self.int(depth - 1))}, np.{narrow})",
            lambda: f"«int({self.unsigned(depth - 1)} {self.choose('>> ⟨3⟩', '% ⟨1000⟩', '& ⟨255⟩')})»",
        ]
        if self.double:
            makers += [
                lambda: f"«{self.int(depth - 1)} {self.choose('*', '+', '-')} {self.large()}»",
                lambda: f"«{self.int(depth - 1)} {self.choose('//', '%')} {self.large()}»",
                lambda: f"«{self.int(depth - 1)} {self.choose('<<', '>>')} {self.choose(24, 31, 32, 40)}»",
                lambda: f"saturate({self.float(depth - 1)}, np.int64)",
                lambda: (
                    f"int({self.unsigned(depth - 1, 32)} {self.choose('+', '-', '*', '^')} "
                    f"np.int64(np.int32({self.int(depth - 1)} ^ x)))"
                ),
            ]
        return self.choose(*makers)

    def large(self):
        return str(self.choose(2**24, 2**28, 2**31 - 8, 2**31 - 1, 2**31, -(2**31), 2**32 + 1, -(10**12)))

    def unsigned(self, depth, bits=None):
        bits = bits or self.random.choice(self.widths)
        if depth <= 0:
            return f"h{bits}"

        def operand():
            return self.unsigned(depth - 1 - self.random.randrange(2), bits)

        def other():
            literal = f"⟨{self.choose(1, 7, 2654435761, 2**32 - 1)}⟩"
            wide = [f"np.uint64({0x9E3779B97F4A7C15})"] * (bits == 64)
            return self.choose(operand, literal, lambda: self.unsigned(depth - 1, 32), *wide)

        return self.choose(
            lambda: f"({operand()} {self.choose('+', '-', '*', '*', '^', '&', '|')} {other()})",
            lambda: f"({other()} {self.choose('+', '-', '*', '^')} {operand()})",
            lambda: f"({operand()} {self.choose('//', '%')} ({other()} | ⟨1⟩))",
            lambda: f"({operand()} {self.choose('<<', '>>')} ⟨{self.random.randrange(bits)}⟩)",
            lambda: f"({operand()} {self.choose('<<', '>>')} ({operand()} % ⟨{bits + 3}⟩))",
            lambda: f"{self.choose('min', 'max')}({operand()}, {operand()})",
            lambda: f"({operand()} if {self.bool(depth - 1)} else ~{operand()})",
            lambda: f"np.uint{bits}({self.int(depth - 1)} ^ x)",
            lambda: f"np.uint{bits}({self.unsigned(depth - 1)})",
            lambda: f"saturate({self.float(depth - 1)}, np.uint{bits})",
            lambda: self.read("u", depth) if bits == self.unsigned_bits else operand(),
        )

    def float(self, depth):
        if depth <= 0 or self.random.random() < 0.7:
            return super().float(depth)
        return self.choose(
            lambda: f"np.{self.choose('float16', 'float32')}({self.float(depth - 1)})",
            lambda: f"{self.to_float}({self.choose(self.int(depth - 1), self.unsigned(depth - 1))})",
            lambda: f"{self.complex(depth - 1)}.{self.choose('real', 'imag')}",
        )

    def complex(self, depth):
        if depth <= 0:
            return "p"

        def operand():
            return self.complex(depth - 1 - self.random.randrange(2))

        return self.choose(
            lambda: f"({operand()} {self.choose('+', '-', '*')} {operand()})",
            lambda: f"({operand()} {self.choose('+', '*')} complex(0.5, -1.25))",
            lambda: self.choose(f"(-{operand()})", f"{operand()}.conjugate()"),
            lambda: f"complex({self.float(depth - 1)}, {self.float(depth - 1)})",
            lambda: f"({operand()} if {self.bool(depth - 1)} else {operand()})",
            lambda: f"np.complex64({operand()})",
            lambda: self.read("c", depth),
        )

    def bool(self, depth):
        if self.random.random() < 0.75:
            return super().bool(depth)
        return self.choose(
            lambda: f"({self.unsigned(depth - 1)} {self.choose('<', '>=', '==')} {self.unsigned(depth - 1)})",
            lambda: f"({self.complex(depth - 1)} {self.choose('==', '!=')} {self.complex(depth - 1)})",
            lambda: self.read("m", depth) if depth > 0 else "(h32 > ⟨2147483647⟩)",
        )

    def statement(self, in_loop):
        if self.random.random() < 0.65:
            return super().statement(in_loop)
        bits = self.random.choice(self.widths)
        return [
            self.choose(
                lambda: f"h{bits} {self.choose('=', '^=', '+=')} {self.unsigned(3, bits)}",
                lambda: f"p {self.choose('=', '+=')} {self.complex(3)}",
                lambda: f"i = «i {self.choose('+', '-')} {self.read('b', 1)}»",
                lambda: f"cells[{self.int(0)} % 3] = «cells[{self.int(0)} % 3] + {self.int(1)}»",
            )
        ]

    def result(self):
        widest, to_float = self.widths[-1], self.to_float
        choices = {
            "f": ("f + g", "p.real - p.imag", f"f + {to_float}(i ^ j)", f"{to_float}(h{widest}) * g"),
            "i": ("i ^ j ^ cells[0] ^ cells[2]", "i", "j ^ cells[1]", f"i ^ int(np.int32(h{widest}))"),
            "u": (f"h{widest} ^ h32", f"h{widest}", f"h{widest} + np.uint{widest}(i ^ x)"),
            "c": ("p", "p + complex(f, g)", f"complex({to_float}(i), p.real)"),
            "b": ("f < g", "i > j", "(h32 & ⟨4⟩) != ⟨0⟩"),
        }[self.kind]
        return ", ".join(self.choose(*choices) for _ in range(self.returns))

    def kernel(self):
        own = ", ".join(self.coordinates)
        more = [f"h{width} = np.uint{width}(⟦u; {own}⟧)" for width in self.widths] + [f"p = ⟦c; {own}⟧"]
        text = super().kernel().replace("(a, b, n, s)", "(a, b, n, s, u, c, m)")
        return text.replace("    cells = ", "".join(f"    {line}\n" for line in more) + "    cells = ", 1)


class RangeWriter(TypedWriter):
    """Writes sums, counters and lists that come near the ends of int32, where the compiler has to tell."""

    def near(self):
        return str(
            self.random.choice((-1, 1, 1)) * (2 ** self.random.randint(27, 31) - self.random.randrange(3))
        )

    def int(self, depth):
        if depth <= 0:
            return self.choose("i", "j", "cells[0]", "cells[x % 3]", "x", "n", *self.counters)
        bounded = self.choose("x", "n", "b.shape[-1]", lambda: self.read("b", 0), *self.counters)
        scaled = f"«{bounded} * {2 ** self.random.randint(20, 30)}»"
        return self.choose(
            scaled,
            lambda: self.int(0),
            lambda: f"«{self.int(depth - 1)} {self.choose('+', '-')} {self.choose(self.near, scaled)}»",
            lambda: f"«{scaled} {self.choose('+', '-', '//', '%', '^', '|', '&')} {self.near()}»",
            lambda: f"«{scaled} {self.choose('<<', '>>', '**')} {self.choose('1', '(x & 1)', '(x % 3)')}»",
            lambda: self.choose(f"«-{scaled}»", f"«abs({scaled})»", f"(~{scaled})"),
            lambda: f"{self.choose('min', 'max')}({self.int(depth - 1)}, {self.int(depth - 1)})",
            lambda: f"({self.int(depth - 1)} if {self.bool(depth - 1)} else {self.near()})",
        )

    def bool(self, depth):
        bound = self.choose(self.near, self.small, lambda: self.int(0))
        return f"({self.int(depth - 1)} {self.choose('<', '<=', '>', '>=', '!=')} {bound})"

    def statement(self, in_loop):
        target = self.choose("i", "j", "cells[0]", f"cells[{self.choose('x', *self.counters)} % 3]")
        source = self.choose(target, target, target, lambda: self.int(0))
        simple = [
            lambda: [f"{target} = «{source} {self.choose('+', '-')} {self.choose(self.near, self.int(1))}»"],
            lambda: [f"{target} = «{source} + {self.near()}»"],
            lambda: [f"{target} = {self.choose('min', 'max')}({source}, {self.int(1)})"],
            lambda: [f"{target} = {self.int(2)}"],
        ]
        return (
            self.choose(*simple)
            if self.depth > 3
            else self.choose(
                *simple,
                lambda: [f"if {self.bool(2)}:", *self.block(1, in_loop), *["    break"] * in_loop],
                lambda: [f"if {self.bool(2)}:", *self.block(1, in_loop), "else:", *self.block(1, in_loop)],
                *[lambda: self.loop(in_loop)] * 4,
            )
        )

    def loop(self, in_loop):
        self.names += 1
        name = f"k{self.names}"
        self.counters.append(name)
        body = self.block(self.random.randint(1, 2), True)
        self.counters.pop()
        return [f"for {name} in range({self.choose('n', 'x % 9', '1, n', 'a.shape[-1] % 11')}):", *body]

    def result(self):
        return "i, j, cells[0], cells[1] ^ cells[2]"

    def kernel(self):
        return super().kernel().replace("    cells = ", "    i = i % 8\n    cells = ", 1)


@dataclass(frozen=True)
class Complex:
    """The textbook's arithmetic. Python's own has only one width, and its infinities vary by version."""

    real: np.floating
    imag: np.floating

    def __add__(self, other):
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other):
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other):
        a, b, c, d = self.real, self.imag, other.real, other.imag
        return Complex(a * c - b * d, a * d + b * c)

    def __neg__(self):
        return Complex(-self.real, -self.imag)

    def __eq__(self, other):
        return self.real == other.real and self.imag == other.imag

    def __complex__(self):
        return complex(self.real, self.imag)

    def conjugate(self):
        return Complex(self.real, -self.imag)


def wrapped(number, name):
    return np.array(int(number) % 2**64, np.uint64).astype(name)[()]


def saturate(number, convert):
    limits = np.iinfo(convert.__name__)
    number = number.item() if isinstance(number, np.generic) else number
    return convert(0 if number != number else round(min(max(number, limits.min), limits.max)), plain=True)


def integer_conversion(name):
    def convert(number, plain=False):
        stays = name in ("uint32", "uint64") or (name == "int64" and not plain)
        return wrapped(number, name) if stays else int(wrapped(number, name))

    convert.__name__ = name
    return convert


@dataclass
class TypedCase(Case):
    double: bool = False
    precision: str | None = None
    stored: np.dtype | None = None  # the kernel's `dtype`
    textures: bool = False  # whether the arrays are uploaded first, each in its own dtype

    @property
    def source(self):
        return re.sub("[⟨⟩]", "", super().source)

    @property
    def settings(self):
        return {**super().settings, "precision": self.precision, "dtype": self.stored}

    def given(self, gpu, arguments):
        kept = self.textures and np.ndarray
        return [gpu.upload(a, dtype=a.dtype) if type(a) is kept else a for a in arguments]

    @property
    def float(self):
        return np.float64 if self.double else np.float32

    @property
    def int(self):
        return np.int64 if self.double else np.int32

    def element(self, value):
        if value.dtype.kind == "c":
            return Complex(self.float(value.real), self.float(value.imag))
        if value.dtype.kind == "b":
            return bool(value)
        if value.dtype.name in STORED["u"]:
            return value if self.double else np.uint32(value)
        return super().element(value)

    def names(self):
        real = self.float

        def rounding(narrow):
            return lambda number: real(narrow(real(number)))

        to_float32 = rounding(np.float32)
        numpy = SimpleNamespace(
            **{name: integer_conversion(name) for name in (*STORED["b"], *STORED["u"])},
            float16=rounding(np.float16),
            float32=to_float32,
            complex64=lambda z: Complex(to_float32(z.real), to_float32(z.imag)),
            sqrt=np.sqrt,
            floor=np.floor,
        )
        return {"np": numpy, "float": real, "complex": Complex, "saturate": saturate, "adapted": np.uint32}

    def python_text(self):
        return super().python_text().replace("⟨", "adapted(").replace("⟩", ")")

    def result_of(self, value):
        """Only an int32 `dtype` does not wrap a signed int."""
        parts = value if isinstance(value, tuple) else [value]
        if self.dtype == np.int32 and not all(-(2**31) <= part < 2**31 for part in parts):
            raise OverflowError
        return value

    def array_of(self, values):
        plain = np.array(values, object)
        if self.dtype.kind in "iu":
            return np.vectorize(lambda n: wrapped(n, self.dtype), [self.dtype])(plain)
        convert = {"c": complex, "f": float, "b": operator.truth}[self.dtype.kind]
        return np.vectorize(convert)(plain).astype(self.dtype)


def typed_arguments(random, rng, shape, dtypes, double):
    def floats():
        numbers = rng.integers(-40, 40, shape) / random.choice((1, 8, 7))
        if random.random() < 0.2:
            numbers.flat[rng.integers(numbers.size, size=2)] = rng.choice(SPECIAL, 2)
        return numbers

    def limits(name):
        wide = np.dtype(name).itemsize == 8 and not double
        return np.iinfo(np.int32 if wide else name)

    with np.errstate(over="ignore"):
        a, c = floats().astype(dtypes["a"]), floats().astype(dtypes["c"])
        c.imag = floats()
    ends = limits(dtypes["b"])
    b = rng.integers(max(ends.min, -9), 10, shape).astype(dtypes["b"])
    if random.random() < (0.7 if ends.bits < 32 else 0.2):
        b.flat[rng.integers(b.size, size=2)] = ends.min, ends.max
    u = rng.integers(0, limits(dtypes["u"]).max, shape, dtypes["u"], endpoint=True)
    n, s = random.choice((-2, 0, 1, 2, 3, 6, 9)), random.choice((0.5, -2.0, 1.1))
    return a, b, n, s, u, c, rng.random(shape) < 0.5


def generate_types(random, ranges=False):
    """With `ranges`, it is always one of those by `RangeWriter`."""
    rank = random.choice((1, 1, 2, 2, 2, 3))
    bounds = random.choice(("raise", "raise", "clamp", "wrap", "zero"))
    precision = "double" if ranges else random.choice(("double", "double", "double", "single", None, None))
    textures = random.random() < 0.4
    dtypes = {name: random.choice(choices) for name, choices in STORED.items()}
    is_wide = any(dtypes[name] == choices[-1] for name, choices in STORED.items())
    double = precision == "double" or (precision is None and textures and is_wide)
    if not double:
        dtypes["u"] = "uint32"  # a uint64 would be read as an int32
    results = ["bool", *[name for choices in STORED.values() for name in choices]]
    stored = np.dtype(random.choice(results)) if random.random() < 0.5 else None
    if not double and stored is not None and stored.name in ("float64", "complex128"):
        stored = None  # it would warn

    unsigned_bits = 8 * np.dtype(dtypes["u"]).itemsize
    if ranges or (double and random.random() < 0.3):
        stored = np.dtype(np.int64)
        writer = RangeWriter(
            random, rank, "clamp" if bounds == "raise" else bounds, double, unsigned_bits, stored
        )
    else:
        writer = TypedWriter(random, rank, bounds, double, unsigned_bits, stored)
    marked, size = writer.kernel(), 8 if double else 4
    natural = {"b": "?", "c": f"c{2 * size}"}.get(writer.kind, f"{writer.kind}{size}")
    rng, calls = np.random.default_rng(random.getrandbits(32)), []
    for _ in range(2):
        leading = [random.choice((1, 2, 3, 5)) for _ in range(rank - 1)]
        shape = (*leading, random.choice((1, 2, 3, 4, 5, 7, 8, 13, 16, 18, 23)))
        if rank == 2 and random.random() < 0.2:  # thin enough to be folded, or with an interior
            shape = random.choice(((70, 3), (1, 262), (5, 83)))
        calls.append(typed_arguments(random, rng, shape, dtypes, double))
    dtype = np.dtype(natural) if stored is None else stored
    return TypedCase(marked, writer.bounds, calls, dtype, double, precision, stored, textures)
