"""Operators and the built-ins that are made of them. Operands are data, since literals are folded."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpukern import (
    CompileError,
    KernelOverflowError,
    KernelValueError,
    KernelZeroDivisionError,
    thread,
)

INT_MIN, INT_MAX = -(2**31), 2**31 - 1
INF, NAN = math.inf, math.nan


def each(gpu, function, *columns, **settings):
    """`function` of each row of the columns."""
    columns = [np.asarray(column) for column in columns]
    kernels = {
        1: lambda a: function(a[thread.x]),
        2: lambda a, b: function(a[thread.x], b[thread.x]),
    }
    return gpu.kernel(kernels[len(columns)], **settings)(*columns)


def pairs(left, right):
    return zip(*itertools.product(left, right), strict=True)


def test_integer_division_floors(gpu):
    a, b = pairs([-9, -7, 0, 7, 9, INT_MAX, INT_MIN], [4, -4, 3, 1, -7, INT_MAX, INT_MIN])
    assert each(gpu, lambda a, b: divmod(a, b), a, b).tolist() == [
        list(divmod(*p)) for p in zip(a, b, strict=True)
    ]


def test_a_multiple_has_no_remainder(gpu):
    x, d = pairs(range(-40, 40), [3, -7, 49, 1000003])
    assert not each(gpu, lambda x, d: (x * d) % d, x, d).any()


def test_integers_are_exact_past_float32(gpu):
    def total(n):
        s = 0
        for i in range(n):
            s += i
        return s

    assert each(gpu, total, [10000]).tolist() == [49995000]
    assert each(gpu, lambda n: (1 << n) | 1, [24]).tolist() == [16777217]


def test_bitwise_operators_and_shifts(gpu):
    def bits(a, n):
        return (a & n) ^ (a | ~n), a >> n, (a >> 20) << (n % 20), abs(a + 1) ** (n % 2)

    a, n = pairs([0, 5, -8, INT_MAX - 1, INT_MIN], [0, 1, 7, 31, 32, 100])
    assert each(gpu, bits, a, n).tolist() == list(map(list, map(bits, a, n)))


def test_a_uint32_hash_wraps(gpu):
    multiplier = 2654435761

    def scramble(x):
        h = 2166136261
        for k in range(4):
            h = (h ^ ((x >> (8 * k)) & 0xFF)) * 16777619
        g = 0
        for _ in range(2):
            g = g * 2246822519 + g * multiplier + h
        return g - 1, g % 10, -g

    def exact(x):
        h = 2166136261
        for byte in x.to_bytes(4, "little"):
            h = (h ^ byte) * 16777619
        g = (h * (2246822519 + multiplier) + h) % 2**32
        return [(g - 1) % 2**32, g % 10, -g % 2**32]

    values = [0, 1, 0xDEADBEEF, 2**32 - 1, 12345]
    result = each(gpu, scramble, np.uint32(values))
    assert result.dtype == np.uint32
    assert result.tolist() == list(map(exact, values))


def collatz(n):
    steps = 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


@pytest.mark.parametrize(
    ("function", "fits", "overflows"),
    [
        (lambda n: n * n, 46340, 50000),
        (collatz, 27, 113383),
        (lambda n: n + 1, INT_MAX - 1, INT_MAX),
        (lambda n: -2 - n, INT_MAX - 1, INT_MAX),
        (lambda n: -n, INT_MIN + 1, INT_MIN),
        (lambda n: abs(n), INT_MIN + 1, INT_MIN),
        (lambda n: n // -1, INT_MIN + 1, INT_MIN),
        (lambda n: 1 << n, 30, 31),
        (lambda n: n**3, -1290, 1291),
        (lambda n: (-2) ** n, 31, 32),
        (lambda n: math.gcd(n, 0), -6, INT_MIN),
        (lambda n: math.lcm(n, 65537), -6, 65536),
        (lambda n: math.factorial(n), 12, 13),
        (lambda n: math.comb(n, 16), 33, 34),
        (lambda n: len(range(-5, n)), 100, INT_MAX),
        (lambda x: int(x), -2147483648.0, 2147483648.0),
        (lambda x: math.floor(x), -0.5, NAN),
        (lambda x: round(x), 2.5, INF),
    ],
)
def test_overflow_is_a_fault(compiled_gpu, function, fits, overflows):
    assert each(compiled_gpu, function, [fits]).tolist() == [function(fits)]
    with pytest.raises(KernelOverflowError, match="test_language_numbers.py"):
        each(compiled_gpu, function, [overflows])


def test_overflow_can_wrap_instead(compiled_gpu):
    def wrapping(n):
        return n * n, n + INT_MAX, n << 20, n**5

    n = np.int32([50000, -70000, 3])
    assert_array_equal(
        each(compiled_gpu, wrapping, n, overflow="wrap"), np.stack(wrapping(n), -1), strict=True
    )


def test_casts_between_integers(compiled_gpu):
    n = np.int32([-1, 300, INT_MIN, 127])
    result = each(compiled_gpu, lambda n: (np.int32(np.uint32(n) >> 1), np.uint8(n), np.int8(n)), n)
    assert_array_equal(
        result, np.stack([n.astype(np.uint32) >> 1, n.astype(np.uint8), n.astype(np.int8)], -1)
    )
    with pytest.raises(KernelOverflowError):
        each(compiled_gpu, lambda u: int(u), np.uint32([2**31]))


def test_a_large_literal_never_wraps_unasked(gpu):
    with pytest.raises(CompileError, match="np.uint32"):
        each(gpu, lambda n: (3000000000 if n else 1) * 2, [1])


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda n: 5 // (n + 1), KernelZeroDivisionError),
        (lambda n: 5 % (n + 1), KernelZeroDivisionError),
        (lambda n: 1 // 0 if n < 0 else 1, KernelZeroDivisionError),
        (lambda n: 8 >> n, KernelValueError),
        (lambda n: math.isqrt(n), KernelValueError),
        (lambda n: min(range(n)), KernelValueError),
        (lambda n: sum(range(0, 5, n + 1)), KernelValueError),
    ],
)
def test_what_python_raises_for_is_a_fault(gpu, function, error):
    assert each(gpu, function, [2]).tolist() == [function(2)]
    with pytest.raises(error):
        each(gpu, function, [-1])


def test_an_int_to_a_negative_power_is_a_fault_unless_it_is_literal(compiled_gpu):
    assert each(compiled_gpu, lambda n: n**-2, [2]).tolist() == [0.25]
    with pytest.raises(KernelValueError, match="negative power"):
        each(compiled_gpu, lambda n: 2**n, [-1])


def test_float_remainder_and_true_division(gpu):
    a, b = pairs([-9.0, 9.0, 7.5], [2.0, -2.0, 3.0])
    expected = [[x % y, x // y, x / y, x / 4] for x, y in zip(a, b, strict=True)]
    assert_array_equal(each(gpu, lambda a, b: (a % b, a // b, a / b, a / 4), a, b), np.float32(expected))
    assert each(gpu, lambda a, b: a / b, [9, -7], [3, 2]).tolist() == [3.0, -3.5]


def test_powers_of_negative_numbers_and_zero(gpu):
    k = [0, 1, 2, 3, 10, -1]
    assert each(gpu, lambda x, k: x**k, [-2.0] * 6, k).tolist() == [(-2.0) ** n for n in k]
    assert each(gpu, lambda x, k: (x**k, x**0, x ** float(k)), [0.0], [0]).tolist() == [[1, 1, 1]]


@np.errstate(all="ignore")
def test_literal_powers_keep_numpys_special_values(compiled_gpu):
    x = np.float32([0.0, -0.0, INF, -INF, NAN, -4, 4, 0.3])
    result = each(compiled_gpu, lambda x: (x**-0.5, x**-1.5, x**-3, x**5), x)
    assert_allclose(
        result, np.stack([np.power(x, np.full(8, p)) for p in (-0.5, -1.5, -3, 5)], -1), rtol=1e-6
    )
    assert_allclose(each(compiled_gpu, lambda x: x**0.5, x), np.sqrt(x), rtol=1e-7)


def test_atan2_in_every_quadrant(gpu):
    y, x = pairs([-2.0, 0.0, 1.0], [-3.0, 0.0, 1.0])
    assert_allclose(each(gpu, lambda y, x: math.atan2(y, x), y, x), np.arctan2(y, x), rtol=1e-5)


def test_nan_and_inf_survive_comparisons(gpu):
    def tests(a, b):
        branch = 1 if not a < b else 2
        return (
            (a < b) + 2 * (a >= b) + 4 * (a == b) + 8 * (a != b) + 16 * math.isnan(a),
            branch,
            min(a, b),
            max(a, b),
        )

    a, b = pairs([NAN, INF, -INF, 1.0], [NAN, INF, 1.0, 2.0])
    assert_array_equal(each(gpu, tests, a, b), list(map(tests, a, b)))


def test_float_division_by_zero_gives_inf(compiled_gpu):
    result = each(compiled_gpu, lambda x: (x / 0, x / (x - x), math.sqrt(-x), math.log(0)), [1.0])
    assert_array_equal(result, [[INF, INF, NAN, -INF]])


def test_kahan_summation_keeps_its_accuracy(gpu):
    def kahan(a):
        total = lost = 0.0
        for x in a:
            y = x - lost
            t = total + y
            lost = (t - total) - y
            total = t
        return total

    assert gpu.kernel(kahan, shape=1)(np.full(50_000, 0.1, np.float32))[0] == pytest.approx(5000, abs=1e-3)


def test_rounding_gives_ints_and_goes_to_even(gpu):
    def rounded(x):
        return round(x), math.floor(x), math.ceil(x), int(x) + math.trunc(x)

    x = [-2.5, -1.5, -0.25, 0.5, 1.5, 2.5, 1e9]
    result = each(gpu, rounded, x)
    assert result.dtype == np.int32
    assert result.tolist() == list(map(list, map(rounded, x)))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: (round(x, 1), round(x * 100, -1), np.round(y), round(y, int(abs(x)) % 3)),
        lambda x, y: (math.log(abs(x), abs(y) + 1), math.log(abs(x), 2), math.hypot(x, y, 3), math.hypot(x)),
        lambda x, y: (
            np.clip(x, -1, y),
            np.clip(x, None, 1),
            np.where(x > y, x, 0),
            np.sign(x) * np.square(y),
        ),
        lambda x, y: (pow(x, 2), math.pow(abs(x), y), np.power(x, 3), np.abs(x) + np.mod(x, y)),
        lambda x, y: (*math.modf(x), math.dist((x, 1), (0, y)), max(math.tau + np.e, float("-inf"))),
        lambda x, y: (
            math.isclose(x, y),
            math.isclose(x, y, rel_tol=0.6),
            np.isclose(x, y, atol=3),
            bool(x - y),
        ),
        lambda x, y: (np.minimum(int(x), 2), np.maximum(x, y), np.logical_xor(x > 0, y > 0), np.less(x, y)),
    ],
)
def test_functions_made_of_others(gpu, function):
    x, y = pairs([-7.3125, 0.875, 2.0, 12.5625], [-3.5, 2.0, 4.0])
    assert_allclose(each(gpu, function, x, y), list(map(function, x, y)), rtol=1e-5)


def test_counting(gpu):
    def ways(n, k):
        return math.comb(n, k), math.perm(n % 13, k), math.factorial(k % 13)

    n, k = pairs([0, 1, 7, 33], [0, 1, 5, 17, 33, 1000])
    assert each(gpu, ways, n, k).tolist() == list(map(list, map(ways, n, k)))


def test_frexp_is_exact(gpu):
    x = np.float32([0, 1, -1, 0.99999994, 1.0000001, 6, 1.5e-38, 3.4e38, 2.0**100 * 0.99999994, INF, NAN])
    assert_array_equal(each(gpu, lambda x: math.frexp(x), x), [math.frexp(item) for item in x.tolist()])


def test_fsum_keeps_what_sum_loses(gpu):
    kernel = gpu.kernel(lambda a: math.fsum(a), shape=1)
    assert kernel(np.float32([1, 1e10, 1, -1e10, 0.5])).tolist() == [2.5]
    assert kernel(np.float32([1, INF, 1, 2, 3])).tolist() == [INF]


def test_captured_numbers_adapt_to_the_other_operand(gpu):
    large, mask = 10**10, 0xFFFF0000
    assert each(gpu, lambda x: x * large, [0.5]).tolist() == [5e9]
    assert each(gpu, lambda u: u & mask, np.uint32([0x87654321])).tolist() == [0x87650000]
    with pytest.raises(OverflowError, match="large"):
        each(gpu, lambda n: n + large, [1])


def test_a_uint32_compares_with_any_literal(gpu):
    u = np.uint32([0, 2**31, 2**32 - 1])
    result = each(gpu, lambda u: (u > -1, u >= 2**31, u == 2**32, u < 0.5), u)
    assert result.tolist() == [[True, n >= 2**31, False, n == 0] for n in u.tolist()]


def test_a_uint32_compares_with_a_negative_length(gpu):
    def order(u):
        value, limit = u[thread.x], len(u) - 4
        return value > limit, limit >= value, value == limit, value > limit + 1

    u = [0, 2**31, 2**32 - 1]
    assert gpu.kernel(order)(np.uint32(u)).tolist() == [[n > -1, n <= -1, n == -1, n > 0] for n in u]


def test_a_large_int_is_not_taken_to_be_below_a_large_literal(compiled_gpu):
    small = compiled_gpu.kernel(lambda n: (n < 2**32, 2**40 == n), shape=1)
    assert small(5).tolist() == [[True, False]]
    with pytest.raises(OverflowError, match="`n`"):
        small(2**40)


def test_math_turns_a_uint32_into_an_int_that_does_not_wrap(gpu):
    def below(u):
        return math.floor(u % 7) - 99, math.lcm(u % 7, 4) - 99

    u = [3, 2**31 + 5, 2**32 - 1]
    assert each(gpu, below, np.uint32(u)).tolist() == [list(below(n)) for n in u]
    for function in (lambda u: math.gcd(u, 255) - 99, lambda u: math.isqrt(u) - 99):
        with pytest.raises(CompileError, match="does not fit in int32"):
            each(gpu, function, np.uint32(u))


def test_fmod_of_integers_is_exact(gpu):
    a, b = map(np.int32, pairs([2000000001, -2000000001, 14, -14, 0, INT_MIN], [7, -7, INT_MAX, INT_MIN]))
    result = each(gpu, lambda a, b: np.fmod(a, b), a, b)
    assert result.dtype == np.int32
    assert_array_equal(result, np.fmod(a, b))


def test_a_sum_of_coordinates_wraps_before_it_is_divided(compiled_gpu):
    def quarters():
        doubled = thread.x
        for _ in range(30):
            doubled += doubled
        return {"doubled": doubled // 4, "moved": (thread.x + (INT_MAX - 3)) >> 2}

    result, x = compiled_gpu.kernel(quarters, shape=9, overflow="wrap")(), np.arange(9, dtype=np.int32)
    assert_array_equal(result["doubled"], (x << 30) // 4)
    assert_array_equal(result["moved"], (x + np.int32(INT_MAX - 3)) >> 2)


def test_a_captured_table_of_bit_patterns(gpu):
    keys = tuple(k * 2654435761 % 2**32 for k in range(64))
    assert gpu.kernel(lambda: np.uint32(thread.x) ^ keys[thread.x], shape=64)().tolist() == [
        k ^ key for k, key in enumerate(keys)
    ]


def test_a_captured_array_with_no_axes_is_a_number(gpu):
    scale = np.array(2.0)
    assert each(gpu, lambda x: x * scale, [1.5]).tolist() == [3]


def test_a_float32_literal_computes_in_float32(compiled_gpu):
    assert compiled_gpu.kernel(lambda: np.float32(2**24) + 1 - 2**24, shape=1)().tolist() == [0]
