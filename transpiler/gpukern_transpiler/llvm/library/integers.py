"""Integer operations with Python's meaning, whether their results fit, and the hash behind `random()`."""

from __future__ import annotations

from ...intrinsics import random
from ...types import BOOL, F32, F64, I32, I64, U32, U64
from .control import Formula, called, cold, inlined, iterate, rarely
from .conversions import convert
from .expressions import Value, at_least, at_most, clamp, multiply_add, where
from .floats import copysign, floor, rounder, sqrt


def _unsigned(x: Value) -> Value:
    return x.to(U32 if x.type.bits == 32 else U64)


def floordiv(a: Value, b: Value) -> Value:
    """Zero if `b` is zero, as in NumPy."""
    if b.known is not None and b.known > 0:  # LLVM multiplies in place of dividing by a constant
        if b.known.bit_count() == 1:
            return a >> b.known.bit_length() - 1
        if a.type.is_unsigned:
            return a.binary("udiv", b)
        sign = a >> a.type.bits - 1
        return (a ^ sign).binary("udiv", b) ^ sign
    if a.type.bits == 64:
        return _exact_quotient(a, b) if a.code.width == 1 else _wide_quotient(a, b)
    return where(b == 0, 0, _scalar_quotient(a, b) if a.code.width == 1 else _vector_quotient(a, b))


def _scalar_quotient(a: Value, b: Value) -> Value:
    """In 64 bits, where the lowest int32 divided by -1 does not trap."""
    n, d = a.to(I64), where(b == 0, 1, b).to(I64)
    quotient = n.binary("sdiv", d)
    return (quotient - ((quotient * d != n) & ((n ^ d) < 0)).to(I64)).to(a.type)


def _vector_quotient(a: Value, b: Value) -> Value:
    """No vector instruction divides integers. The reciprocal leaves any loop in which `b` does not change.

    Half a unit added to `a` keeps the quotient further from a whole number than a double's error.
    """
    divisor = b.to(F64)
    dividend = a.to(F64) + copysign(divisor.like(0.5), divisor)
    return (multiply_add(dividend, 1 / divisor, -0.5) + rounder(F64)).view(I64).to(a.type)


def _exact_quotient(a: Value, b: Value) -> Value:
    """By the processor's own division, one lane at a time. The lowest int64 divided by -1 would trap."""
    if a.type.is_unsigned:
        return where(b == 0, 0, a.binary("udiv", where(b == 0, 1, b)))
    is_trivial = (b == 0) | (b == -1)
    quotient = a.binary("sdiv", where(is_trivial, 1, b))
    return where(is_trivial, a * b, quotient - ((quotient * b != a) & ((a ^ b) < 0)).to(I64))


@cold
def _long_quotient(a: Value, b: Value) -> Value:
    return _exact_quotient(a, b)


@inlined
def _wide_quotient(a: Value, b: Value) -> Value:
    """Most 64-bit integers are small. Doubles hold those, and the floor of their quotient is the true one."""
    offset = 2**50 if a.type.is_signed else 0
    is_long = _unsigned(a + offset | b + offset) >> 51 != 0
    zero = a.code.constant(F64, rounder(F64))
    n, d = ((x + zero.view(a.type)).view(F64) - zero for x in (a, b))
    short = (floor(n / d) + zero).view(a.type) - zero.view(a.type)
    return rarely(is_long, lambda: _long_quotient(a, b), where(b == 0, 0, short))


def mod(a: Value, b: Value) -> Value:
    if b.known is not None and b.known > 0 and b.known.bit_count() == 1:
        return a & b.known - 1
    return _mod_of_near(a, b) if b.known is None and a.type.is_signed else _divided_mod(a, b)


def _divided_mod(a: Value, b: Value) -> Value:
    return where(b == 0, 0, a - floordiv(a, b) * b)


@inlined
def _mod_of_near(a: Value, b: Value) -> Value:
    """An index that wraps round is seldom more than one turn away, and then needs no division."""
    near = at_most(at_most(_unsigned(a), _unsigned(a - b)), _unsigned(a + b))
    limit = where(_unsigned(b) <= 2 ** (b.type.bits - 2), b, 0)  # past that, `a - b` might wrap to below it
    return rarely(near >= _unsigned(limit), lambda: _divided_mod(a, b), near.to(a.type))


def _natural(operation: Formula) -> Formula:
    """For operands that are not negative: a constant divides an unsigned number in fewer steps."""
    return lambda a, b: operation(a, b) if b.known is None else operation(a.to(U32), b.to(U32)).to(a.type)


def shl(a: Value, count: Value) -> Value:
    return where(_unsigned(count) < a.type.bits, a << count, 0)


def shr(a: Value, count: Value) -> Value:
    if a.type.is_signed:
        return a >> at_most(_unsigned(count), a.type.bits - 1)
    return where(count < a.type.bits, a >> count, 0)


def _between(x: Value, low: int, high: int) -> Value:
    return (x >= max(low, x.type.limits[0])) & (x <= min(high, x.type.limits[1]))


def add_fits(a: Value, b: Value) -> Value:
    if a.known is not None:
        a, b = b, a
    if b.known is not None:
        return _between(a, *[limit - b.known for limit in a.type.limits])
    return (a + b < a) == (b < 0)


def sub_fits(a: Value, b: Value) -> Value:
    if b.known is not None:
        return _between(a, *[limit + b.known for limit in a.type.limits])
    return (a - b > a) == (b < 0)


def mul_fits(a: Value, b: Value) -> Value:
    if a.known is not None:
        a, b = b, a
    if b.known:
        low, high = a.type.limits if b.known > 0 else a.type.limits[::-1]
        return _between(a, -(-low // b.known), high // b.known)
    if a.code.width == 1:
        twice = f"i{2 * a.type.bits}"
        x, y, wrapped = (a.code.emit(a.type, f"sext {n.typed} to {twice}").text for n in (a, b, a * b))
        product = a.code.emit(a.type, f"mul {twice} {x}, {y}").text
        return a.code.emit(BOOL, f"icmp eq {twice} {product}, {wrapped}")
    real = F32 if a.type.bits == 32 else F64
    return _is_near(convert(a, real) * convert(b, real), a * b)


def _is_near(estimate: Value, wrapped: Value) -> Value:
    """A result that wrapped is off by its type's whole range or more, which even a float can see."""
    return abs(estimate - convert(wrapped, estimate.type)) < wrapped.type.limits[1]


def _by_squaring(x: Value, exponent: Value) -> Value:
    def step(power: Value, square: Value, n: Value) -> tuple[Value, ...]:
        return where(n & 1 != 0, power * square, power), square * square, n >> 1, n > 1

    return iterate(step, x.like(1), x, _unsigned(exponent))[0]


@inlined
def ipow(x: Value, n: Value) -> Value:
    return _by_squaring(x, n)


@inlined
def ipow_fits(x: Value, n: Value) -> Value:
    n = clamp(n, 0, x.type.bits)
    power = _by_squaring(convert(x, F64), n)
    if x.type.bits == 64:
        return _is_near(power, _by_squaring(x, n))
    return (power >= x.type.limits[0]) & (power <= x.type.limits[1])


def _twos(x: Value) -> Value:
    """Trailing zero bits; none for zero."""
    return x.code.builtin("cttz", x, flag=True) & x.type.bits - 1


@called
def gcd(x: Value, y: Value) -> Value:
    """Stein's algorithm: each step at least halves the sum of two odd numbers, until they are equal."""

    def step(a: Value, b: Value) -> tuple[Value, ...]:
        least = at_most(a, b)
        gap = at_least(a, b) - least
        return least, where(gap == 0, least, gap >> _twos(gap)), gap != 0

    m, n = _unsigned(abs(x)), _unsigned(abs(y))
    m, n = where(m == 0, n, m), where(n == 0, m, n)
    return (iterate(step, m >> _twos(m), n >> _twos(n))[0] << _twos(m | n)).to(x.type)


def isqrt(n: Value) -> Value:
    n = at_least(n, 0)
    if n.type.bits == 32:
        return sqrt(n.to(F64)).to(I32).to(n.type)
    # A double may round `n` up to the next square, but never down past one.
    root = at_most(convert(sqrt(convert(n, F64)), U64), 2**32 - 1)
    return (root - (root * root > n.to(U64)).to(U64)).to(n.type)


def _scramble(x: Value) -> Value:
    x = (x ^ (x >> 16)) * int(random.FIRST)
    x = (x ^ (x >> 13)) * int(random.SECOND)
    return x ^ (x >> 16)


@inlined
def _random(key0: Value, key1: Value, index: Value, draw: Value) -> Value:
    low = _scramble(key0 + int(random.GOLDEN))
    high = _scramble(key1 + low)
    state = _scramble(index ^ (_scramble(draw + low) ^ high))
    bits = _scramble(state + (_scramble(draw ^ high) + low)) ^ state
    return (bits >> 8).to(I32).to(F32) * 2**-24


SPELLINGS: dict[str, Formula] = {
    **{f.__name__: f for f in (floordiv, mod, shl, shr, ipow, gcd, add_fits, sub_fits, mul_fits, ipow_fits)},
    "min": at_most,
    "max": at_least,
    "isqrt": isqrt,
    "shl_fits": lambda a, count: shr(shl(a, count), count) == a,
    "in_range": lambda index, length: index.to(U32) < at_least(length, 0).to(U32),
    "from_end": lambda index, length: where(index < 0, index + length, index),
    "quad": lambda a: a << 2,
    "natural_div": _natural(floordiv),
    "natural_mod": _natural(_divided_mod),
    "short_shr": shr,
    "random": _random,
}
