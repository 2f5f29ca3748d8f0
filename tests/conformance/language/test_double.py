"""In double precision a kernel has Python's own numbers, so most results here are compared exactly."""

import math
from collections import namedtuple
from enum import IntEnum
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpukern import (
    CompileError,
    KernelIndexError,
    KernelOverflowError,
    cross,
    dot,
    fract,
    length,
    mat2,
    mix,
    native,
    normalize,
    random,
    smoothstep,
    thread,
    vec2,
    vec3,
)

LOW, HIGH = -(2**63), 2**63 - 1
FLOATS = [0.1, -2.675, 1e-3 / 3, 123456789.123, 0.285, 2.5]
INTS = [3, -7, 2**31, -(2**40) - 1, 10**15 + 37, 0]


@pytest.fixture
def wide(gpu):
    """Makes kernels in double precision. Those that compute only with ints run on any driver."""
    return partial(gpu.kernel, precision="double")


def check(wide, function, *columns, rtol=0.0, **settings):
    """`function` of each row is what Python makes of it. It may give a dict."""
    kernels = {1: lambda a: function(a[thread.x]), 2: lambda a, b: function(a[thread.x], b[thread.x])}
    results = wide(kernels[len(columns)], **settings)(*map(np.array, columns))
    wanted = [function(*row) for row in zip(*columns, strict=True)]
    if not isinstance(results, dict):
        results, wanted = {"": results}, [{"": one} for one in wanted]
    for key, result in results.items():
        expected = np.array([one[key] for one in wanted])
        assert result.dtype == expected.dtype, key
        (partial(assert_allclose, rtol=rtol) if rtol else assert_array_equal)(result, expected, err_msg=key)


def test_arithmetic_on_floats(wide, doubles):
    def arithmetic(x, n):
        return {
            "operators": (x * 0.1 + 1e-12, x / 3, n / 7, x * 1e290),
            "floors": (x // 0.3, x % 0.3, math.fmod(x, 0.7), math.sqrt(abs(x))),
            "whole": (int(x * 1e9), math.floor(x * 1e9), math.ceil(-x), round(x)),
            "digits": (round(x, 2), round(x, 12), round(x * 1e12, -3)),
            "parts": (*math.modf(x), *math.frexp(x * 1e200)),
            "order": (n > 2147483647.5, x == 0.1, n + 1 == n + 1.0, math.isclose(x, x * (1 + 1e-8))),
            "choices": (max(x, n), x if n else 1e100, math.ldexp(x, n % 900), math.ldexp(x, -abs(n))),
        }

    check(wide, arithmetic, FLOATS, INTS)


def test_round_takes_the_exact_value_of_a_float(wide, doubles):
    check(wide, lambda x: (round(x, 2), np.round(x, 2)), [k / 1000 for k in range(-995, 1000, 10)])


def test_functions_of_floats(wide, doubles):
    def functions(x, n):
        size = abs(x)
        return {
            "powers": (size**0.3, size**-1.5, x**3, x ** (n % 5)),
            "others": (math.log(size, 3), math.hypot(x, 1e-3, n), math.sin(n), math.fsum([x, 1e-9, 0.3])),
        }

    check(wide, functions, FLOATS, INTS, rtol=1e-15)


def test_arithmetic_on_ints(wide):
    def arithmetic(n, k):
        return {
            "operators": (n * 1000 + k, n // k, n % k, -n),
            "bits": (n << k, n >> k, n & 0xFFFF_FFFF_FF, ~n ^ (1 << 50)),
            "powers": (k**k, 3 ** (4 * k), abs(n), (n > 0) + (k > 0)),
            "math": (math.gcd(n, 2**35), math.lcm(n, k), math.isqrt(abs(n)), np.sign(n)),
            "counting": (math.factorial(k + 11), math.comb(57 + k, 30), math.perm(100, k)),
        }

    check(wide, arithmetic, INTS, [1, 2, 5, 7, 9, 3])


@pytest.mark.parametrize(
    ("function", "n", "wrapped"),
    [
        (lambda n: n + 1, HIGH, LOW),
        (lambda n: n * n, 2**32 + 1, 2**33 + 1),
        (lambda n: -n, LOW, LOW),
        (lambda n: n << 40, 2**23, LOW),
    ],
)
def test_an_int64_is_checked_unless_it_may_wrap(wide, function, n, wrapped):
    def apply(a):
        return function(a[thread.x])

    with pytest.raises(KernelOverflowError, match="does not fit in int64") as caught:
        wide(apply)([n])
    assert "precision" not in str(caught.value)
    assert wide(apply, overflow="wrap")([n]).tolist() == [wrapped]


def test_an_int32_result_overflows_as_it_would_in_single(wide):
    def doubled(a):
        return 2 * a[thread.x]

    assert wide(doubled, dtype=np.int32)([-(2**30)]).tolist() == [-(2**31)]
    assert wide(doubled, dtype=np.int32, overflow="wrap")([2**30]).tolist() == [-(2**31)]
    with pytest.raises(KernelOverflowError, match="int32"):
        wide(doubled, dtype=np.int32)([2**30])


def test_coordinates_and_lengths_are_wide(wide):
    def scaled(a):
        y, x = thread.index
        return x << 40, y * 10**12, len(a) * 2**31 * thread.shape[1], sum(k << 33 for k, _ in enumerate(a))

    assert wide(scaled, shape=(2, 3))([1, 2])[1, 2].tolist() == [2 << 40, 10**12, 6 * 2**31, 1 << 33]


def test_ranges_past_int32(wide):
    def walk(n):
        first = 0
        for d in range(2, n):  # far longer than a loop can be, but left early
            if n % d == 0:
                first = d
                break
        steps = range(n, -n, -(n // 3))
        return first, sum(steps), sum(k * d for k, d in enumerate(reversed(range(n, n + 3)))), len(range(n))

    check(wide, walk, [101 * (10**10 + 19), 2**41])


@pytest.mark.parametrize("index", [2**32, -(2**32), 2**32 + 1])
def test_an_index_is_not_cut_to_32_bits(wide, index):
    def read(a, k):
        return a[k[thread.x]]

    a = [10, 20, 30]
    with pytest.raises(KernelIndexError):
        wide(read)(a, [index])
    assert wide(read, bounds="clamp")(a, [index]).tolist() == [30 if index > 0 else 10]
    assert wide(read, bounds="wrap")(a, [index]).tolist() == [a[index % 3]]
    assert wide(read, bounds="zero")(a, [index]).tolist() == [0]


def test_arguments_captures_and_lists(wide, doubles):
    Body = namedtuple("Body", "mass number")
    Size = IntEnum("Size", {"HUGE": 2**40})
    gain, table, bodies = 0.1, tuple(k / 7 for k in range(50)), [Body(0.1, 2**40 + 1)]

    def value(x, n, single):
        held = [0] * 3
        held[thread.x] = x * gain
        body = bodies[thread.x]
        return {
            "floats": (held[0], table[thread.x + 1], body.mass, single * 3.0),
            "ints": (n + 1, body.number, Size.HUGE + thread.x),
        }

    result = wide(value, shape=1)(1e100 / 3, 2**60, np.float32(0.1))
    assert result["floats"].tolist() == [[1e100 / 3 * 0.1, 1 / 7, 0.1, float(np.float32(0.1)) * 3]]
    assert result["ints"].tolist() == [[2**60 + 1, 2**40 + 1, 2**40]]


def test_vectors_and_matrices(wide, doubles):
    def geometry(x):
        v = vec3(x, 0.1, 1 / 3)
        return {
            "vector": tuple(cross(v, vec3(0.7, x, 2)) * 0.3),
            "matrix": tuple(mat2((x, 0.1), (0.2, 0.3)) @ vec2(0.7, x)),
            "numbers": (dot(v, v), mix(x, 0.1, 0.3), smoothstep(-3, 3.1, x), fract(x)),
            "lengths": (length(v), length(v * 1e200), length(v * 1e-200), normalize(v).y),
        }

    check(wide, geometry, FLOATS, rtol=1e-15)


def test_numpy_types_round_or_wrap_and_then_carry_on(wide, doubles):
    def converted(x, n):
        return {
            "floats": (np.float32(x[thread.x]) * 0.1, np.float16(x[thread.x]) * 0.1, np.float32(0.1) / 3),
            "ints": (np.int32(n[thread.x]) << 20, np.uint8(n[thread.x]) * 2**40, np.int16(n[thread.x]) - 1),
        }

    x, n = np.array([0.1, 1 + 2**-11 + 2**-40, -2.675]), np.array([2**31, -(2**40) - 1, 10**15 + 37])
    result = wide(converted)(x, n)
    floats = [x.astype(t).astype(float) * 0.1 for t in (np.float32, np.float16)]
    assert_array_equal(result["floats"].T, [*floats, [float(np.float32(0.1)) / 3] * 3])
    ints = [n.astype(t).astype(np.int64) for t in (np.int32, np.uint8, np.int16)]
    assert_array_equal(result["ints"].T, [ints[0] << 20, ints[1] * 2**40, ints[2] - 1])


def test_an_argument_is_rounded_too(wide, doubles):
    assert wide(lambda x: np.float32(x) * 3.0, shape=1)(0.1).tolist() == [float(np.float32(0.1)) * 3]


def test_annotations(wide, doubles):
    def declared(a, x: float, n: int, single: np.float32):
        short: np.int32 = a[thread.x]
        return x / 3, n, single, short

    run = wide(declared)
    assert run([5], 1, 2**40 + 1, 0.1).tolist() == [[1 / 3, 2**40 + 1, float(np.float32(0.1)), 5]]
    with pytest.raises(KernelOverflowError):
        run([2**31], 1, 1, 0.1)


def test_a_32_bit_hash_is_the_same_at_both_precisions(gpu, wide):
    def hashed(seed):
        h = np.uint32(thread.x + seed) * 2654435761
        for _ in range(2):
            h = (h ^ (h >> 16)) * 0x85EBCA6B + seed
        return h

    single, double = gpu.kernel(hashed, shape=5)(7), wide(hashed, shape=5)(7)
    assert double.dtype == np.uint32
    assert_array_equal(double, single)


def test_a_64_bit_hash(wide):
    def hashed(data):
        h = np.uint64(14695981039346656037)
        for k in range(len(data)):
            h = (h ^ np.uint64(data[k])) * 1099511628211
        return h + thread.x

    result = wide(hashed, shape=1)(np.frombuffer(b"foobar", np.uint8))
    assert result.dtype == np.uint64
    assert result.tolist() == [0x85944171F73967E8]  # FNV-1a's published value


def test_signed_with_unsigned(wide):
    def mixed(u, n):
        return {"array": u[thread.x] * n[thread.x], "python": u[thread.x] + (thread.x + 1)}

    result = wide(mixed)(np.uint32([2**32 - 1]), [-2])
    assert (result["array"].dtype, result["python"].dtype) == (np.int64, np.uint32)
    assert (result["array"].tolist(), result["python"].tolist()) == ([2 - 2**33], [0])
    with pytest.raises(CompileError, match=r"(?s)an int64 with a uint64.*np\.uint64"):
        wide(mixed)(np.uint64([1]), [2])
    with pytest.raises(KernelOverflowError):
        wide(lambda u: u[thread.x] + ((thread.x + 1) << 32))(np.uint32([1]))
    with pytest.raises(KernelOverflowError):
        wide(lambda u: int(u[thread.x]))(np.uint64([2**63]))
    order = wide(lambda u: (u[thread.x] > thread.x - 1, u[thread.x] == 2**64 - 1))(np.uint64([0, 2**64 - 1]))
    assert order.tolist() == [[True, False], [True, True]]


def test_random_has_53_bits_and_starts_with_those_of_single(gpu, wide, doubles):
    def draws():
        return random(), random()

    single, double = gpu.kernel(draws, shape=256, seed=3)(), wide(draws, shape=256, seed=3)()
    assert_array_equal(np.floor(double * 2**24) / 2**24, single)
    bits = (double * 2**53).astype(np.int64)
    assert_array_equal(bits / 2**53, double)
    assert all(0.35 < ((bits >> k) & 1).mean() < 0.65 for k in range(53))


def test_a_native_function_has_the_types_that_it_declares(wide, doubles):
    pick = native("float pick(float x, int n) { return n > 0 ? x : 0.0; }", lambda x, n: x if n > 0 else 0.0)
    run = wide(lambda a, n: pick(a[thread.x], n[thread.x]) / 3)
    assert run([0.1], [1]).tolist() == [float(np.float32(0.1)) / 3]
    with pytest.raises(KernelOverflowError):
        run([0.1], [2**32])


def test_a_wide_texture_chooses_double_unless_single_is_set(gpu):
    stamps = gpu.upload([2**40, 5], dtype=np.int64)
    assert gpu.kernel(lambda: stamps[thread.x] + 1, shape=2)().tolist() == [2**40 + 1, 6]
    assert gpu.kernel(lambda a, b: a[thread.x] + b[thread.x])([2**41, 1], stamps).tolist() == [3 * 2**40, 6]
    narrow = gpu.kernel(lambda a, k: a[k], shape=1, precision="single")
    assert narrow(stamps, 1).dtype == np.int32
    with pytest.raises(KernelOverflowError, match="does not fit in int32"):
        narrow(stamps, 0)
    floats = gpu.upload([0.1, math.inf, 1e39], dtype=np.float64)
    assert [narrow(floats, k)[0] for k in (0, 1)] == [np.float32(0.1), math.inf]
    with pytest.raises(KernelOverflowError, match="float32"):
        narrow(floats, 2)


def test_an_int_field_of_a_wide_texture_is_not_rounded_in_single(compiled_gpu):
    gpu = compiled_gpu
    Body = namedtuple("Body", "mass number")
    bodies = gpu.upload([Body(0.5, 2**24 + 1)], dtype=np.float64)
    assert gpu.kernel(lambda a: a[thread.x].number, precision="single")(bodies).tolist() == [2**24 + 1]


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a: a[thread.x] * 2**20, KernelOverflowError),
        (lambda a: a[thread.x] + 2**40, CompileError),
        (lambda a: a[thread.x] * 1e100, CompileError),
        (lambda a: np.uint64(a[thread.x]), CompileError),
    ],
)
def test_what_needs_64_bits_says_how_to_get_them(gpu, function, error):
    with pytest.raises(error, match='precision="double"'):
        gpu.kernel(function)([2**20])
