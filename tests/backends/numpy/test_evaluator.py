"""The NumPy evaluator, on IR built by hand, against the same IR run one element at a time."""

import random
import time
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern.backends.numpy import evaluate, lanes, loads
from gpukern.backends.numpy.evaluate import prepare
from gpukern_transpiler import ir
from gpukern_transpiler.building.builder import Builder
from gpukern_transpiler.errors import Span
from gpukern_transpiler.intrinsics import INTRINSICS
from gpukern_transpiler.types import BOOL, F32, I32, ArrayType

pytestmark = pytest.mark.lengthy

X, Y, Z = map(ir.coord, range(3))
SPAN = Span("kernel.py", 1, 0, 1, "x", "kernel")
FAULT = ir.Fault(ir.FaultKind.ASSERTION, "failed", SPAN, "kernel")


def i32(n):
    return ir.const(I32, n)


def program(build, *yields, widths=None):
    widths = widths or [1] * len(yields)
    firsts = np.cumsum([0, *widths[:-1]])
    outputs = tuple(
        ir.Output(None, yields[i].type, (width,) * (width > 1))
        for i, width in zip(firsts, widths, strict=True)
    )
    body = build.end(yields)
    read = {s.array: ArrayType(s.type, len(s.indices)) for s in ir.walk(body) if type(s) is ir.Load}
    arrays = tuple(ir.ArrayInput("a", read.get(n, ArrayType(F32, 1))) for n in range(4))
    return ir.Program("kernel", 2, (), arrays, outputs, body)


def run(program, shape, arrays=(), scalars=()):
    """The outputs, or the fault."""
    outputs = [np.empty(shape + o.shape, o.type.dtype) for o in program.outputs]
    return prepare(program)(shape, scalars, arrays, outputs) or outputs


def one_element(program, place, arrays):
    """What the IR's documentation says, with no thought for speed. None if a check fails."""
    known = {ir.coord(axis): np.int32(n) for axis, n in enumerate(reversed(place))}

    def each(values):
        return [known[v] if v in known else v.type.dtype.type(getattr(v, "value", 0)) for v in values]

    def block(body):
        for s in body.statements:
            operands = each(ir.operands_of(s))
            match s:
                case ir.Op():
                    known[s] = INTRINSICS[s.name, tuple(a.type for a in s.args)].numpy(*operands)[()]
                case ir.Load():
                    known[s] = arrays[s.array][tuple(operands)]
                case ir.Table():
                    known[s] = operands
                case ir.Read():
                    known[s] = known[s.table][operands[0]]
                case ir.Store():
                    known[s.table][operands[0]] = operands[1]
                case ir.Check() if not operands[0]:
                    raise StopIteration
                case ir.If():
                    known.update(zip(s.results, block(s.then if operands[0] else s.otherwise), strict=True))
                case ir.Loop():
                    count, *carried = operands
                    for index in range(count):
                        known.update(zip((s.index, *s.carried), (np.int32(index), *carried), strict=True))
                        *carried, stop = block(s.body)
                        if stop:
                            break
                    known.update(zip(s.results, carried, strict=True))
        return each(body.yields)

    try:
        with np.errstate(all="ignore"):
            return block(program.body)
    except StopIteration:
        return None


class Generator:
    """Random integer programs with every kind of statement. Each value made feeds the result."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.build = Builder()

    def below(self, value, n):
        return self.build.op("mod", value, i32(n))

    def test(self, value):
        """Rarely, evenly or mostly true, so that arms run both masked and compacted."""
        return self.build.op("lt", self.below(value, 11), i32(self.rng.choice([1, 5, 10])))

    def block(self, values, tables, depth):
        rng, build = self.rng, self.build
        values, tables = list(values), list(tables)
        total = rng.choice(values)
        for _ in range(rng.randint(1, 6 - depth)):
            a, b = rng.choice(values), rng.choice([*values, total])
            kind = rng.choice(
                ["op", "load", "table", "read", "store", "check", *["if", "loop"] * 2 * (depth < 3)]
            )
            made = []
            if kind == "op":
                made = [build.op(rng.choice(["add", "mul", "xor", "min"]), a, b)]
            elif kind == "load":
                made = [build.load(I32, 0, [self.below(a, 5), self.below(b, 7)])]
            elif kind == "table":
                tables.append(build.table(I32, [a, b, i32(4)], rng.random() < 0.7))
            elif kind == "read":
                made = [build.read(rng.choice(tables), self.below(a, 3))]
            elif kind == "store":
                build.store(rng.choice([t for t in tables if t.written]), self.below(a, 3), b)
            elif kind == "check":
                build.check(build.op("ne", self.below(b, 199), i32(100)), FAULT)
            elif kind == "if":
                condition, arms = self.test(a), []
                for _ in range(2):
                    build.begin()
                    arms.append(build.end([self.block(values, tables, depth + 1), rng.choice(values)]))
                made = build.branch(condition, *arms)
            else:
                count = build.op("sub", self.below(a, 6), ir.ONE)
                index, *carried = (ir.Variable(I32) for _ in range(3))
                build.begin()
                following = self.block([*values, index, *carried], tables, depth + 1)
                stop = rng.choice([ir.FALSE, self.test(following), self.test(index)])
                body = build.end([following, build.op("add", carried[1], ir.ONE), stop])
                made = build.loop(count, index, carried, [a, b], body)
            for value in made:
                values.append(value)
                total = build.op("add", build.op("mul", total, i32(31)), value)
        return total

    def program(self):
        build = self.build
        table = build.table(I32, [i32(1), i32(2), i32(3)], True)
        total = self.block([X, Y, i32(3), build.load(I32, 1, [Y, X])], [table], 0)
        return program(build, total, *[build.read(table, i32(n)) for n in range(3)])


@pytest.mark.parametrize("chunk", [1, 16, 1000])
def test_generated_programs_agree_with_one_element_at_a_time(chunk, monkeypatch):
    monkeypatch.setattr(evaluate, "_LARGEST_CHUNK", chunk)
    monkeypatch.setattr(loads, "_SMALLEST_SLICED", 0)
    monkeypatch.setattr(lanes, "_SMALLEST_BITWISE_CHOICE", 20)
    shape, faults = (5, 9), 0
    arrays = [np.random.default_rng(0).integers(-99, 99, s, np.int32) for s in ((5, 7), shape)]
    for seed in range(chunk, chunk + 100):
        generated = Generator(seed).program()
        expected = [one_element(generated, place, arrays) for place in np.ndindex(shape)]
        got = run(generated, shape, arrays)
        if None in expected:
            faults += 1
            assert got is FAULT, seed
        else:
            assert_array_equal(np.stack(got, -1).reshape(-1, 4), expected, err_msg=f"seed {seed}")
    assert 0 < faults < 50


INDEXES = {
    "plain": lambda op, c, n: c,
    "shifted": lambda op, c, n: op("add", c, 2),
    "before the start": lambda op, c, n: op("add", c, -3),
    "clamped": lambda op, c, n: op("min", op("max", op("add", c, -2), 0), n - 9),
    "wrapped": lambda op, c, n: op("mod", op("add", c, 5), n),
    "reversed": lambda op, c, n: op("sub", n - 1, c),
    "halved": lambda op, c, n: op("shr", c, 1),
    "scattered": lambda op, c, n: op("mod", op("mul", c, 7919), n),
    "constant": lambda op, c, n: op("add", 3, 0),
}


@pytest.mark.parametrize("size", [(40, 50), (900, 700)])
@pytest.mark.parametrize("coordinates", [(Y, X), (X, Y), (X, X)], ids=["straight", "transposed", "diagonal"])
def test_loads_read_what_numpy_indexing_reads(coordinates, size):
    shape = (40, 48)
    array = np.arange(np.prod(size), dtype=np.int32).reshape(size)
    grids = dict(zip((Y, X), np.indices(shape, np.int32), strict=True))

    def on_numpy(name, *args):
        return INTRINSICS[name, (I32, I32)].numpy(*map(np.int32, args))

    def on_ir(name, *args):
        return build.op(name, *[i32(arg) if isinstance(arg, int) else arg for arg in args])

    for names in ((row, column) for row in INDEXES for column in INDEXES):
        build = Builder()
        axes = list(zip(names, coordinates, size, strict=True))
        load = build.load(I32, 0, [INDEXES[name](on_ir, c, n) for name, c, n in axes])
        (got,) = run(program(build, load), shape, [array])
        rows, columns = (np.broadcast_to(INDEXES[name](on_numpy, grids[c], n), shape) for name, c, n in axes)
        inside = (rows >= 0) & (rows < size[0]) & (columns >= 0) & (columns < size[1])
        assert_array_equal(got[inside], array[rows[inside], columns[inside]], err_msg=str(names))


@pytest.mark.parametrize("size", [(0, 4), (4, 0), (2, 2)])
def test_a_load_outside_the_array_does_not_raise(size):
    build = Builder()
    wild = build.op("mul", X, i32(2**30 + 1))
    values = [build.load(F32, 0, pair) for pair in ([Y, X], [wild, wild], [i32(9), i32(-9)], [i32(9), wild])]
    assert run(program(build, *values), (40, 40), [np.ones(size, np.float32)]) is not FAULT


@pytest.mark.parametrize("shape", [(1,), (200_001,), (3, 70_000), (70_000, 3), (2, 300, 1, 301), (5, 6, 7)])
def test_chunks_cover_every_shape(shape):
    build = Builder()
    scale = ir.uniform(I32, ir.Source("scalar", 0))
    outputs = run(
        program(build, X, Y, Z, build.op("mul", ir.extent(0), scale), widths=[3, 1]), shape, (), [2]
    )
    places = [*np.indices(shape)[::-1], *[np.zeros(shape)] * 2]
    assert_array_equal(outputs[0], np.stack(places[:3], -1))
    assert_array_equal(outputs[1], np.full(shape, 2 * shape[-1]))


def test_select_keeps_every_bit_of_a_float():
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 2**32, (2, 5000), np.uint32)
    mask = rng.random(5000) < 0.5
    build = Builder()
    chosen = build.op("select", *[build.load(t, n, [X]) for n, t in enumerate((BOOL, F32, F32))])
    (got,) = run(program(build, chosen), (5000,), [mask, a.view(np.float32), b.view(np.float32)])
    assert_array_equal(got.view(np.uint32), np.where(mask, a, b))


@pytest.mark.parametrize("threshold", [1, 40, 79])
@pytest.mark.parametrize("axis", [X, Y], ids=["columns", "rows"])
def test_select_by_a_test_of_one_coordinate(axis, threshold):
    array = np.arange(6400, dtype=np.int32).reshape(80, 80)
    build = Builder()
    test, element = build.op("lt", axis, i32(threshold)), build.load(I32, 0, [Y, X])
    choices = [build.op("select", test, *pair) for pair in ((element, i32(-1)), (X, element))]
    got = run(program(build, *choices), array.shape, [array])
    rows, columns = np.indices(array.shape)
    mask = (columns if axis is X else rows) < threshold
    assert_array_equal(got, [np.where(mask, array, -1), np.where(mask, columns, array)])


def counting_down(limit):
    """`while n != 0: n -= 1`, from an argument."""
    build = Builder()
    first = build.load(I32, 0, [Y, X])
    index, n, ended = ir.Variable(I32), ir.Variable(I32), ir.Variable(BOOL)
    build.begin()
    stop = build.op("eq", n, ir.ZERO)
    body = build.end([build.op("sub", n, ir.ONE), stop, stop])
    results = build.loop(i32(limit), index, [n, ended], [first, ir.FALSE], body, open_ended=True)
    build.check(results[1], FAULT)
    return program(build, results[0])


@pytest.mark.parametrize("endless", [np.s_[:], np.s_[700, 5]], ids=["all", "one"])
def test_an_endless_loop_faults_within_seconds(endless):
    starts = np.full((1024, 1024), 3, np.int32)
    starts[endless] = -1
    begun = time.process_time()
    assert run(counting_down(1_000_000), starts.shape, [starts]) is FAULT
    assert time.process_time() - begun < 10


def test_a_long_loop_that_ends_is_not_a_fault():
    starts = np.arange(0, 6000, 100, np.int32).reshape(6, 10)
    assert_array_equal(run(counting_down(6000), starts.shape, [starts])[0], -1)


def test_temporaries_stay_bounded_with_a_large_local_list():
    build = Builder()
    table = build.table(I32, [ir.ZERO] * 2000, True)
    index = build.op("mod", X, i32(2000))
    build.store(table, index, X)
    evaluator, output = prepare(program(build, build.read(table, index))), np.empty(50_000, np.int32)
    tracemalloc.start()
    try:
        evaluator(output.shape, [], [], [output])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(output, np.arange(output.size))
    assert peak < 20 << 20  # all the lists together are 400 MB


def test_a_native_twin_is_called_only_for_the_elements_that_reach_it():
    seen = []

    def twin(v, n):
        seen.append(n)
        return v * n

    native = ir.Native("scale", "", ((F32, 2), (I32, 1)), (F32, 2), twin, None)
    build = Builder()
    odd, half = build.op("eq", build.op("and", X, ir.ONE), ir.ONE), ir.const(F32, 0.5)
    build.begin()
    then = build.end(build.call(native, [half, build.op("to_float32", X), X]))
    results = build.branch(odd, then, ir.Block((), (half, half)))
    (got,) = run(program(build, *results, widths=[2]), (4,))
    assert got.tolist() == [[0.5, 0.5], [0.5, 1], [0.5, 0.5], [1.5, 9]]
    assert seen == [1, 3]
