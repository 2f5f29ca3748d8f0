"""Where sizes or ranges allow it, a kernel in double precision has the integer code of one in single."""

import re

import numpy as np
import pytest

import gpukern
from gpukern import thread
from gpukern.backends.numpy import backend
from gpukern_transpiler import ir
from gpukern_transpiler.types import I64
from tests.transpiler.glsl.test_passes import cross, guarded

GRID, BYTES = np.zeros((16, 32)), np.zeros((16, 32), np.uint8)


@pytest.fixture
def compiled(monkeypatch):
    """The statements that a back end is given for a call, once the facts are applied."""
    programs, prepare = [], backend.prepare
    monkeypatch.delenv("GPUKERN_DISABLE", raising=False)
    monkeypatch.setattr(backend, "prepare", lambda program: programs.append(program) or prepare(program))

    def compiled(function, *args, **settings):
        with gpukern.GPU("cpu", stage="numpy") as gpu:
            gpu.kernel(function, shape=GRID.shape, **settings)(*args)
        return list(ir.walk(programs[-1].body))

    return compiled


def outline(statements):
    """Each statement with its operands, leaving out the width of floats."""
    numbers = {}

    def name(value):
        if type(value) is ir.Uniform:
            return value.source, value.type.is_float or value.type
        if type(value) is ir.Const:
            return value.exact, value.type.is_float or value.type
        return numbers.setdefault(value, len(numbers)), value.type.is_float or value.type

    def kind(statement):
        return re.sub(r"float\d+", "float", getattr(statement, "name", type(statement).__name__))

    return [(kind(s), *map(name, ir.operands_of(s))) for s in statements]


def by_hand(u):
    y, x = thread.y, thread.x
    return u[y][min(x + 1, u.shape[1] - 1)] + u[y][max(0, x - 1)] + u[y][(x + 1) % u.shape[1]]


def window(u, radius):
    total = 0.0
    for i in range(thread.y - radius, thread.y + radius + 1):
        for j in range(-radius, radius + 1, 2):
            total += u[i][thread.x + j] * (j * j)
    return total


def product(a, b):
    return sum(a[thread.y][k] * b[k][thread.x] for k in range(len(b)))


def unflattened(u, width):
    flat = thread.y * 32 + thread.x
    return u[flat // width % 16][flat % width] + flat / 8


def escape(u):
    z, n = u[thread.index] + 1, 0
    while z < 100:
        z, n = z * z + 1, n + 1
    return float(n)


def nearest(u):
    best, least = 0, 1e9
    for k in range(u.shape[1]):
        if u[thread.y][k] < least:
            best, least = k, u[thread.y][k]
    return u[thread.y][best]


@pytest.mark.parametrize(
    ("function", "args", "bounds"),
    [
        *[(cross, [GRID], bounds) for bounds in ("clamp", "wrap", "zero")],
        (window, [GRID, 3], "clamp"),
        (product, [GRID, np.zeros((32, 32))], "raise"),
        (unflattened, [GRID, 7], "raise"),
        *[(function, [GRID], "raise") for function in (guarded, by_hand, escape, nearest)],
    ],
)
def test_index_arithmetic_is_that_of_single_precision(compiled, function, args, bounds):
    single, double = (compiled(function, *args, bounds=bounds, precision=p) for p in ("single", "double"))
    assert outline(double) == outline(single)


def row_sums(a):
    total = 0
    for i in range(len(a)):
        for value in a[i]:
            total += value * (thread.x - 3)
    return total / 2


def median(a):
    seen = [a[thread.y][thread.x + k] for k in range(40)]
    for i in range(40):
        for j in range(39 - i):
            seen[j], seen[j + 1] = min(seen[j], seen[j + 1]), max(seen[j], seen[j + 1])
    return seen[20] / 2


def commonest(a):
    counts = [0] * 256
    for value in a[thread.y]:
        counts[value] += 1
    return max(counts) / 2


def edit_distance(a):
    row = list(range(33))
    for i in range(32):
        corner, row[0] = row[0], i + 1
        for j in range(a.shape[1]):
            change = corner + (a[thread.y][i] != a[0][j])
            corner = row[j + 1]
            row[j + 1] = min(change, corner + 1, row[j] + 1)
    return row[32] / 2


@pytest.mark.parametrize("function", [row_sums, median, commonest, edit_distance])
def test_arithmetic_on_bytes_needs_no_int64_and_no_check(compiled, function):
    statements = compiled(function, BYTES, bounds="clamp", precision="double")
    assert not [s for s in statements if I64 in [value.type for value in ir.operands_of(s)]]
    assert not [s for s in statements if type(s) is ir.Check and s.fault.kind is ir.FaultKind.OVERFLOW]


def test_an_int_that_the_host_works_out_from_a_float_is_narrowed(compiled):
    def blur(u, sigma):
        radius = int(3 * sigma)
        return sum(u[thread.y][thread.x + k] for k in range(-radius, radius + 1))

    statements = compiled(blur, GRID, 0.8, bounds="clamp", precision="double")
    assert not [s for s in statements if I64 in [value.type for value in ir.operands_of(s)]]


def test_a_sum_of_bytes_needs_no_check_in_single_precision(compiled):
    assert not [s for s in compiled(row_sums, BYTES) if type(s) is ir.Check]


def growing(a, n):
    """Each of these passes int32 only through one of the things that bound it."""
    total, last, cells = 0, 0, [0, 0]
    for i in range(n):
        for j in range(n):
            total += a[thread.x] * 2**16
            cells[j % 2] = cells[(j + 1) % 2] - 2**24
            last = max(last, i * j * 2**24)
    return total, last, min(cells), (thread.x + n) * 2**27


def test_a_kernel_is_widened_again_when_its_sizes_grow():
    a = np.uint8([255, 3])
    with gpukern.GPU("cpu", stage="numpy") as gpu:
        kernel = gpu.kernel(growing, precision="double")
        for n in (2, 10, 12, 14, 16, 2):
            expected = [
                [n * n * int(a[x]) * 2**16, (n - 1) ** 2 * 2**24, -n * n * 2**24, (x + n) * 2**27]
                for x in (0, 1)
            ]
            assert kernel(a, n).tolist() == expected


@pytest.mark.parametrize(("function", "bounds"), [(cross, "clamp"), (cross, "wrap"), (by_hand, "raise")])
def test_neighbours_share_as_many_texels_as_in_single(monkeypatch, function, bounds):
    monkeypatch.delenv("GPUKERN_DISABLE", raising=False)
    with gpukern.GPU("cpu", stage="numpy") as gpu:
        kernels = [gpu.kernel(function, bounds=bounds, precision=p) for p in ("single", "double")]
        single, double = (kernel.glsl(np.float32(GRID)).count("texelFetch(") for kernel in kernels)
    assert double == single > 0
