"""Taking floats apart, and sums and products that lose nothing."""

from __future__ import annotations

import struct
from typing import TypeAlias

from ..types import I32, U32, Type
from .expressions import Operand, Value, from_words, high_word, low_word, multiply_add, where

TINY = 2.0**-1022  # the least normal double
BIAS = 1023  # of the exponent's field
ROUNDER = 1.5 * 2.0**52  # adding this rounds to a whole number, which the sum's low word then holds

# A number with more bits than a float, as a sum whose second part is much the smaller.
Pair: TypeAlias = tuple[Value, Value]


def two_to(n: Value) -> Value:
    """2**n, for an integer from -1022 to 1023."""
    return from_words((n + BIAS) << 20)


def scaled(x: Value, n: Value) -> Value:
    """x * 2**n, rounded once, for an x near 1 and an int32 within 2,000 of zero."""
    half = n >> 1
    return x * two_to(half) * two_to(n - half)


def decompose(x: Value, start: float = 1.0, type: Type = I32) -> tuple[Value, Value]:
    """(m, n) with x = m * 2**n, for a finite x above zero.

    m is in the octave that begins at about `start`, which is 1 or a little less. n is of the given type.
    """
    first = struct.unpack(">I", struct.pack(">d", start)[:4])[0]
    denormal = x < TINY
    normal = where(denormal, x * 2.0**54, x)
    high = high_word(normal) + ((BIAS << 20) - first)
    mantissa = from_words((high & 0xFFFFF) + first, low_word(normal))
    if type.is_integer:
        return mantissa, (high >> 20).to(I32) - where(denormal, BIAS + 54, BIAS, I32)
    # The exponent's field becomes the last bits of 2**52, which is quicker than a conversion.
    field = from_words(high.like(BIAS + 52 << 20), high >> 20)
    return mantissa, field - where(denormal, 2.0**52 + BIAS + 54, 2.0**52 + BIAS)


def head(x: Value, bits: int = 26) -> Value:
    """A double cut to its leading bits, so that products with it can be exact."""
    if bits <= 21:
        return from_words(high_word(x) & U32.wrap(-1 << 21 - bits))
    return from_words(high_word(x), low_word(x) & U32.wrap(-1 << 53 - bits))


def rounded_to(x: Value, bits: int) -> Value:
    """The nearest number of so many bits, by Veltkamp's method. It overflows for the largest floats."""
    large = x * ((x.type.exact_to >> bits) + 1)
    return large - (large - x)


def two_sum(a: Value, b: Operand) -> Pair:
    """The rounded sum, and what that lost."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def ordered_sum(larger: Operand, smaller: Value) -> Pair:
    """As `two_sum`, where the first number is a multiple of the second's last place."""
    total = larger + smaller
    return total, (larger - total) + smaller


def two_product(a: Value, b: Value) -> Pair:
    """The rounded product, and what that lost, by Dekker's method. Nothing may be near the range's ends."""
    bits = 26 if a.type.is_wide else 12
    a_high, b_high = rounded_to(a, bits), rounded_to(b, bits)
    a_low, b_low = a - a_high, b - b_high
    product = a * b
    lost = multiply_add(a_high, b_high, -product)
    lost = multiply_add(a_low, b_high, multiply_add(a_high, b_low, lost))
    return product, multiply_add(a_low, b_low, lost)


def times_short(x: Value, short: Pair) -> Pair:
    """The product with a pair whose first part has 26 bits. About 75 bits of it are right."""
    high, low = short
    x_high = head(x)
    return x_high * high, multiply_add(x - x_high, high, x * low)
