"""Every stored type through each kind of load and store, with arrays against pages that are not there."""

import math
import struct
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern import saturate, thread, vec3
from gpukern_transpiler.llvm.passes.channels import interleaved_loads
from gpukern_transpiler.llvm.passes.interior import interior_of
from gpukern_transpiler.llvm.passes.short_axes import fold_axes
from gpukern_transpiler.llvm.passes.straighten import straighten
from gpukern_transpiler.llvm.target import Target
from gpukern_transpiler.types import STORED_TYPES
from tests.transpiler.llvm.test_library import INSTRUCTION_SETS
from tests.transpiler.llvm.test_vector_code import CASES, check

SHAPES = [(1, 1), (2, 5), (3, 16), (5, 17), (9, 70)]


def any_bits(shape, dtype):
    size = np.prod(shape, dtype=int) * np.dtype(dtype).itemsize
    return (
        np.random.default_rng(shape)
        .integers(0, 2 if np.dtype(dtype).kind == "b" else 256, size, np.uint8)
        .view(dtype)
        .reshape(shape)
    )


def moved(row, wide, column, pixels, places):
    """Shifted, reversed, spaced, one for a row; transposed, gathered, in a pixel, in a transposed one."""
    y, x = thread.y, thread.x
    if y % 2:
        return row[y, x + 1], row[y, row.shape[1] - 1 - x], wide[y, 3 * x + 2], row[y, 0]
    return column[x, y], row[y, places[x]], pixels[y, x, 2], pixels[x % len(pixels), 0, 1]


def moved_numpy(row, wide, column, pixels, places):
    height, width = row.shape
    odd = np.roll(row, -1, 1), row[:, ::-1], wide[:, 2::3], row[:, :1]
    even = column.T, row[:, places], pixels[..., 2], pixels[np.arange(width) % height, 0, 1]
    result = np.stack(np.broadcast_arrays(*even), -1)
    result[1::2] = np.stack(np.broadcast_arrays(*odd), -1)[1::2]
    return result


def moved_arguments(shape, dtype):
    height, width = shape
    shapes = shape, (height, 3 * width), (width, height), (*shape, 3)
    return [*[any_bits(own, dtype) for own in shapes], np.int32(np.arange(width) * 7 % width)[::-1].copy()]


@pytest.mark.parametrize("dtype", STORED_TYPES, ids=str)
def test_every_bit_is_moved_and_nothing_outside_is_touched(loaded, dtype):
    run = loaded(moved, moved_arguments((9, 70), dtype), (9, 70), bounds="wrap", dtype=dtype.name)
    for shape in SHAPES:
        arguments = moved_arguments(shape, dtype)
        for at_end in (False, True):
            assert run(arguments, shape, at_end).tobytes() == moved_numpy(*arguments).tobytes(), shape


def formulas(a):
    v = a[thread.index]
    return math.sin(v) + math.log(v) + v ** (v % 3) + int(v) // (thread.x + 1)


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "int64", "float64", "complex128"])
def test_no_stored_type_or_formula_calls_the_c_library(built, instruction_set, dtype):
    jit = pytest.importorskip("gpukern.backends.llvm.jit")
    triple, features = INSTRUCTION_SETS[instruction_set]
    arguments = moved_arguments((9, 70), dtype)
    kernel, arguments = (formulas, arguments[:1]) if dtype == "float64" else (moved, arguments)
    options = {"target": Target.for_features(triple, features), "bounds": "wrap", "dtype": dtype}
    text = built(kernel, arguments, (9, 70), **options).module.text
    assert undefined_symbols(jit.object_code(text, jit.Processor(triple, "", features))) == 0


def undefined_symbols(elf):
    """How many symbols of a 64-bit object file are in no section, other than the blank one at the start."""
    (start,), (count,) = struct.unpack_from("<Q", elf, 40), struct.unpack_from("<H", elf, 60)
    sections = struct.iter_unpack("<4xI16xQQ24x", elf[start : start + 64 * count])
    (table,) = [elf[offset : offset + size] for kind, offset, size in sections if kind == 2]
    return list(struct.iter_unpack("<6xH16x", table)).count((0,)) - 1


def same(a):
    return a[thread.x]


def test_every_float16_is_widened_exactly_and_comes_back(loaded):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    assert (
        loaded(same, [halves], halves.shape, dtype="float16")([halves], halves.shape).tobytes()
        == halves.tobytes()
    )
    assert_array_equal(
        loaded(same, [halves], halves.shape)([halves], halves.shape), np.float32(halves), strict=True
    )


def test_an_empty_array_of_bytes_is_never_read(loaded):
    def shifted(a):
        return a[thread.y, thread.x - 3]

    run = loaded(shifted, [np.ones((5, 5, 4), np.uint8)], (3, 70), bounds="zero")
    for shape in ((0, 70, 4), (3, 0, 4)):
        assert not run([np.ones(shape, np.uint8)], (3, 70)).any()


def test_doubles_take_half_as_many_lanes(built):
    def halved(a):
        return a[thread.x] / 2

    for dtype, vector in ((np.float32, "<16 x float>"), (np.float64, "<8 x double>")):
        assert f"load {vector}" in built(halved, [np.ones(99, dtype)], (99,)).module.text


def sheared(a, shifts):
    y, x = thread.y, thread.x
    return a[y, x + shifts[y]] + a[y, min(x + 2, a.shape[1] - 1)] + a[y, (x - 1) % a.shape[1]]


def test_int64_indexes_that_no_proof_narrowed_are_not_gathered(loaded):
    shifts = np.int64([0, 3, -5, 60, 2**31 - 9, 2**31, 2**32, 2**32 + 1, -(2**32), -(2**31), 2**62])
    a = any_bits((len(shifts), 90), np.int16)
    run = loaded(sheared, [a, shifts], a.shape, bounds="clamp")
    y, x = np.indices(a.shape)
    places = (x + shifts[:, None]).clip(0, 89), np.minimum(x + 2, 89), (x - 1) % 90
    assert_array_equal(run([a, shifts], a.shape), sum(a[y, place].astype(int) for place in places))
    assert run.module.declined == ()


@pytest.mark.parametrize("loaded", ["native"], indirect=True)
@pytest.mark.parametrize("name", [name for name in CASES if name != "bools"])
def test_the_vectorisers_cases_are_right_in_double(loaded, name):
    case = replace(CASES[name], dtype=f"{np.dtype(CASES[name].dtype).kind}8")
    check(loaded, case, [(5, 16), (35, 131)])
    check(loaded, case, [(35, 131)], proved=True)


def sharpened(a, table):
    y, x = thread.y, thread.x
    return saturate(2 * a[y, x] - a[y - 1, x + 1], np.uint8)


def looped(a, table):
    y, x, channel = thread.index
    total = 0
    for k in range(len(table) // 100):
        value = a[y, x + k, channel]
        if value > 99:
            total += table[value] * k
    return total


def swapped(a, table):
    pixel = a[thread.y, thread.x]
    return pixel[1], pixel[0], pixel[2]


def tinted(a, table):
    return a[thread.y, thread.x] * vec3(1, 2, 2)


def by_column(a, table):
    return a[thread.y, thread.x] + thread.x


def staggered(a, table):
    y, x = thread.y, thread.x
    return a[y, x, 0], a[y, x + 1, 1], a[y, x, 2]


def only_red_is_checked(a, table):
    assert a[thread.y, thread.x, 0] + table[0] < 999
    return a[thread.y, thread.x]


def crossed(a, table):
    y, x, n = thread.y, thread.x, len(table) // 100
    red = sum(a[y, x + i, 0] * (j + 2 * i) for i in range(n) for j in range(n))
    green = sum(a[y, x + j, 1] * (j + 2 * i) for i in range(n) for j in range(n))
    return red, green, sum(a[y, x + i, 2] * (j + 2 * i) for i in range(n) for j in range(n))


def east(a):
    return np.roll(a, -1, 1)


# Each kernel with its output's rank, whether its channels are alike, and its result.
PIXELS = {
    sharpened: (2, True, lambda a, t: (2 * a - np.roll(east(a), 1, 0)).clip(0, 255)),
    looped: (3, True, lambda a, t: t[east(a)] * (east(a) > 99)),
    swapped: (2, False, lambda a, t: a[..., [1, 0, 2]]),
    tinted: (2, False, lambda a, t: a * [1, 2, 2]),
    by_column: (2, False, lambda a, t: a + np.arange(a.shape[1])[:, None]),
    staggered: (2, False, lambda a, t: np.where([0, 1, 0], east(a), a)),
    only_red_is_checked: (2, False, lambda a, t: a),
    crossed: (2, False, lambda a, t: a * [1, 2, 1] + east(a) * [5, 4, 5]),
}


@pytest.mark.parametrize("kernel", PIXELS, ids=lambda kernel: kernel.__name__)
def test_channels_stay_interleaved_only_if_they_are_treated_alike(loaded, kernel):
    rank, are_alike, expected = PIXELS[kernel]
    a, table = any_bits((7, 75, 3), np.uint8), any_bits((256,), np.int8)
    run = loaded(kernel, [a, table], a.shape[:rank], bounds="wrap")
    assert_array_equal(run([a, table], a.shape[:rank]), expected(a.astype(int), table))
    program = straighten(run.program, unrolls=True)
    program = fold_axes(program, (3,)) if rank == 3 else program
    assert bool(interleaved_loads(interior_of(program))) == are_alike
