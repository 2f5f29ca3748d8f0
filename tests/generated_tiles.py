"""Random kernels and sizes that reach what a vectoriser does: stencils, strides, tiles, masks and lists.

Beside `a` and `b`, a kernel has `v`, with a short last axis more; `t`, of bools; and `m`, a matrix that is
nearly always large enough to be indexed by any coordinate.
"""

import numpy as np

from tests.generated_kernels import FLOATS, INTS, Case, Writer, arguments

WIDTHS = (1, 3, 4, 7, 8, 15, 16, 17, 31, 32, 33, 35, 48, 63, 64, 65, 67, 70, 97, 129, 131, 200, 259, 530)
HEIGHTS = (1, 2, 3, 4, 5, 7, 9, 12, 17, 33, 37, 66)


class TileWriter(Writer):
    def __init__(self, random, rank, bounds, components):
        super().__init__(random, rank, bounds)
        self.components = components
        self.own = ", ".join(self.coordinates)
        self.length = random.choice((2, 5, 8, 9, 12, 40, 70))  # of the list `table`
        self.dtype = np.float32

    def kept_inside(self, index, length):
        """Under "raise" nearly always, and under the other rules now and then."""
        if self.random.random() < (0.03 if self.bounds == "raise" else 0.8):
            return index
        return self.choose(
            f"({index}) % {length}",
            f"min(max({index}, 0), {length} - 1)",
            f"({index} if 0 <= {index} < {length} else 0)",
        )

    def neighbour(self, array):
        indexes = []
        for axis, own in enumerate(self.coordinates):
            length, offset = (
                f"{array}.shape[{axis}]",
                self.choose("1", "1", "2", "3", "17", "n", *self.counters),
            )
            moved = [f"«{own} + {offset}»", f"«{own} - {offset}»"] * 3
            moved += [
                f"«{self.choose(2, 3, 4, 5)} * {own} + {self.small()}»",
                f"«{length} - {own} - {offset}»",
            ]
            stays = self.random.random() < (0.2 if own == "x" else 0.5)
            indexes.append(own if stays else self.kept_inside(self.choose(*moved), length))
        if array == "v":
            component = self.random.randrange(self.components)
            indexes.append(self.choose(*[str(component)] * 3, f"{self.int(0)} % {self.components}"))
        return f"⟦{array}; {', '.join(indexes)}⟧"

    def entry(self, row=None, column=None):
        """Of the matrix: along a row, down a column or transposed."""
        names = [*self.coordinates, "x", *self.counters * 2]
        indexes = [row or self.choose(*names), column or self.choose(*names)]
        for axis, index in enumerate(indexes):
            if self.random.random() < 0.25:
                indexes[axis] = self.kept_inside(f"«{index} + {self.small()}»", f"m.shape[{axis}]")
        return f"⟦m; {', '.join(indexes)}⟧"

    def place(self):
        return f"{self.choose(lambda: self.int(1), 'n', 'x', *self.counters)} % {self.length}"

    def float(self, depth):
        if depth <= 0 or self.random.random() < 0.5:
            return super().float(depth)
        return self.choose(
            lambda: self.neighbour("a"),
            lambda: self.neighbour("v"),
            self.entry,
            lambda: f"table[{self.place()}]",
            lambda: f"(0.5, 2.0, -1.0, 4.0, 0.25, 3.0, 7.0, -8.0, 1.5, 6.0)[{self.int(0)} % 10]",
        )

    def bool(self, depth):
        if self.random.random() < 0.7:
            return super().bool(depth)
        own, axis = self.random.choice(list(zip(self.coordinates, range(4), strict=False)))
        return self.choose(
            lambda: f"bool({self.neighbour('t')})",
            f"({own} == 0 or {own} == a.shape[{axis}] - 1)",
            f"(1 < {own} < a.shape[{axis}] - 2)",
            f"({own} % 3 == 1)",
            "(n > 1)",
        )

    def stencil(self):
        array = self.choose("a", "a", "v", "b")
        total = " + ".join(self.neighbour(array) for _ in range(self.random.randint(2, 4)))
        if array == "b":
            return [f"{self.choose(*INTS)} = {self.neighbour('b')} ^ {self.neighbour('b')}"]
        return [f"{self.choose(*FLOATS)} += {total}"]

    def walk(self):
        """A loop of a length that is known only at the call, over rows or columns."""
        self.names += 1
        k, y = f"k{self.names}", self.choose(*self.coordinates[-2:-1], self.coordinates[0])
        span = self.choose(
            "n + 2", "m.shape[1] % 23", "1, len(m) % 19", "len(m) % 13, -1, -1", f"{y} % 7", "37"
        )
        self.counters.append(k)
        term = self.choose(
            lambda: f"{self.entry(y, k)} * {self.entry(k, 'x')}",
            lambda: f"{self.entry(y, k)} * {self.entry('x', k)}",
            lambda: self.entry("x", k),
            lambda: f"{self.entry(k, k)} * g",
            lambda: self.neighbour("v"),
        )
        more = self.block(1, True) if self.random.random() < 0.4 else []
        self.counters.pop()
        return [f"for {k} in range({span}):", f"    f = f * 0.5 + {term}", *more]

    def divergent_loop(self):
        self.names += 1
        k = f"k{self.names}"
        test = self.choose(f"{k} < (i ^ x) & 15", f"{k} < 20 and abs(g) < 90.0", f"{k} < x % 11")
        self.counters.append(k)
        body = self.block(1, True)
        self.counters.pop()
        head = [f"{k} = 0", f"while {test}:", f"    {k} += 1", "    g = g * 1.5 + f"]
        return [*head, *body, f"j ^= {k}"]

    def statement(self, in_loop):
        if self.depth > 2:
            return self.choose(self.stencil, lambda: Writer.statement(self, in_loop))
        parts = ", ".join(f"p{k}" for k in range(self.components))
        return self.choose(
            self.stencil,
            self.walk,
            self.divergent_loop,
            lambda: [
                f"table[{self.place()}] {self.choose('=', '+=')} {self.float(1)}",
                f"g += table[{self.place()}]",
            ],
            lambda: [f"{parts} = v[{self.own}]", f"f += p0 * p{self.components - 1} - p1"],
            lambda: [f"if {self.bool(1)}:", *self.block(1, in_loop)],
            lambda: Writer.statement(self, in_loop),
        )

    def result(self):
        if self.dtype is np.float32:
            return "f + g + np.float32(i ^ j)" if self.returns == 1 else super().result()
        return (
            "f < g"
            if self.dtype is np.bool_
            else ", ".join(["i ^ j", "int(f < g)", "j", "i"][: self.returns])
        )

    def elementwise(self):
        """No position is used, so the output can be taken as one long row."""
        step = self.choose(
            ["f = f * s + g"],
            [f"if t[{self.own}]:", "    f = -f", "    i = «i * n»"],
            ["while i > 0:", "    g += f", "    i >>= 1"],
            ["for k in range(n):", "    g = g * 0.5 + f"],
        )
        return ["    " + line for line in step]

    def kernel(self):
        self.dtype = self.random.choice([np.float32] * 6 + [np.int32, np.bool_])
        self.returns = self.choose(1, 1, 1, 1, 2, 3, 4)
        is_elementwise = self.random.random() < 0.04
        body = self.elementwise() if is_elementwise else self.block(self.choose(1, 1, 2), False)
        return "\n".join(
            [
                "def helper(value, count):",
                "    return -value if count % 3 == 0 else value * 0.5",
                "def generated(a, b, n, s, v, t, m):",
                "" if is_elementwise else self.off_the_host(),
                f"    {self.own}, = thread.index",
                f"    f, g, i, j = ⟦a; {self.own}⟧, s, ⟦b; {self.own}⟧, n",
                "    cells = [i, j, 1]",
                f"    table = [s] * {self.length - 1} + [f]",
                *body,
                f"    return {self.result()}",
            ]
        )


def _shape(random, rank, short):
    """`short` is the length of a short last axis after a long one, or None."""
    if short:
        return (*_shape(random, rank - 1, None)[:-1], random.choice((70, 131, 259, 530, 1100)), short)
    planes = [random.choice((1, 2, 3)) for _ in range(rank - 2)]
    return (*planes, random.choice(HEIGHTS[: 12 if rank == 2 else 8]), random.choice(WIDTHS))[-rank:]


def generate_tiles(random):
    rank, components = random.choice((1, 1, 2, 2, 2, 2, 3, 3, 4)), random.choice((2, 3, 4))
    writer = TileWriter(random, rank, random.choice(("raise", "raise", "clamp", "wrap", "zero")), components)
    marked = writer.kernel()
    rng = np.random.default_rng(random.getrandbits(32))
    short = random.choice((1, 2, 3, 4, 5)) if rank > 1 and random.random() < 0.12 else None
    calls = []
    for _ in range(2):
        shape = _shape(random, rank, short)
        side = (
            max(*shape, 40) + random.choice((8, 9, 13)) if random.random() < 0.96 else random.choice((1, 20))
        )
        v = (rng.integers(-40, 40, (*shape, components)) / 8).astype(np.float32)
        m = np.resize(
            rng.integers(-40, 40, 1009).astype(np.float32) / 8, (side, side + random.choice((0, 5)))
        )
        calls.append((*arguments(random, rng, shape), v, rng.random(shape) < 0.5, m))
    return Case(marked, writer.bounds, calls, writer.dtype)
