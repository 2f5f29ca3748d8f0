"""Integer operations with Python's meaning, whether their results fit, and the hash behind `random()`."""

from __future__ import annotations

from ...intrinsics import random
from ...types import F32, F64, I32, I64, U32
from .control import Formula, called, inlined, iterate
from .expressions import Value, at_least, at_most, clamp, multiply_add, where
from .floats import copysign, rounder, sqrt


def floordiv(a: Value, b: Value) -> Value:
    """Zero if `b` is zero, as in NumPy."""
    if b.known is not None and b.known > 0:  # LLVM multiplies in place of dividing by a constant
        if b.known.bit_count() == 1:
            return a >> b.known.bit_length() - 1
        if a.type.is_unsigned:
            return a.binary("udiv", b)
        sign = a >> a.type.bits - 1
        return (a ^ sign).binary("udiv", b) ^ sign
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


def mod(a: Value, b: Value) -> Value:
    if b.known is not None and b.known > 0 and b.known.bit_count() == 1:
        return a & b.known - 1
    return where(b == 0, 0, a - floordiv(a, b) * b)


def _natural(operation: Formula) -> Formula:
    """For operands that are not negative: a constant divides an unsigned number in fewer steps."""
    return lambda a, b: operation(a, b) if b.known is None else operation(a.to(U32), b.to(U32)).to(a.type)


def shl(a: Value, count: Value) -> Value:
    return where(count.to(U32) < a.type.bits, a << count, 0)


def shr(a: Value, count: Value) -> Value:
    if a.type.is_signed:
        return a >> at_most(count.to(U32), a.type.bits - 1)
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
        return a.to(I64) * b.to(I64) == (a * b).to(I64)
    # A product that wrapped is off by 2**32 or more, which even a float can see.
    return abs(a.to(F32) * b.to(F32) - (a * b).to(F32)) < 2e9


def _by_squaring(x: Value, exponent: Value) -> Value:
    def step(power: Value, square: Value, n: Value) -> tuple[Value, ...]:
        return where(n & 1 != 0, power * square, power), square * square, n >> 1, n > 1

    return iterate(step, x.like(1), x, exponent.to(U32))[0]


@inlined
def ipow(x: Value, n: Value) -> Value:
    return _by_squaring(x, n)


@inlined
def ipow_fits(x: Value, n: Value) -> Value:
    power = _by_squaring(x.to(F64), clamp(n, 0, x.type.bits))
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

    m, n = abs(x).to(U32), abs(y).to(U32)
    m, n = where(m == 0, n, m), where(n == 0, m, n)
    return (iterate(step, m >> _twos(m), n >> _twos(n))[0] << _twos(m | n)).to(x.type)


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
    "isqrt": lambda n: sqrt(at_least(n, 0).to(F64)).to(I32).to(n.type),
    "shl_fits": lambda a, count: shr(shl(a, count), count) == a,
    "in_range": lambda index, length: index.to(U32) < at_least(length, 0).to(U32),
    "from_end": lambda index, length: where(index < 0, index + length, index),
    "quad": lambda a: a << 2,
    "natural_div": _natural(floordiv),
    "natural_mod": _natural(mod),
    "short_shr": shr,
    "random": _random,
}
