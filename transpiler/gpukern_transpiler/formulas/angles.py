"""Taking whole quarter turns from an angle of any size, with no loss of accuracy."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..types import F64, I32
from .constants import DIGIT_BITS, QUARTER_TURN_PIECES, SHORT_QUARTER_TURN, TURN_DIGITS
from .expressions import Value, branch, high_word, low_word, multiply_add, where
from .floats import BIAS, ROUNDER, ordered_sum, times_short, two_to

_LARGE = 2.0**23  # up to here, the number of quarter turns times each leading piece of pi / 2 is exact
_BASE = 2.0**DIGIT_BITS
_COLUMNS = 6  # no double is within 2**-62 of a quarter turn, and these give 55 bits beyond that


def quarter_turns(x: Value) -> Sequence[Value]:
    """(k, r) with x = k * pi / 2 + r, where |r| is at most about pi / 4. Only k's last two bits count."""
    shifted = multiply_add(x, 2 / math.pi, ROUNDER)
    k, r = shifted - ROUNDER, x
    for piece in QUARTER_TURN_PIECES:  # none is negative, so a zero keeps its sign
        r = multiply_add(k, -piece, r)
    usual = low_word(shifted), r
    return branch(abs(x) > _LARGE, lambda: _of_large_angle(x), lambda: usual)


def _of_large_angle(x: Value) -> Sequence[Value]:
    """Payne and Hanek's method: a long multiplication by 1 / (2 * pi) that leaves out the whole turns.

    Digits are signed, so that a column of three products is exact in a double. An infinity gives NaN.
    """
    # x is a whole number of three digits, times _BASE**(place - 2).
    exponent = (high_word(x).to(I32) >> 20 & 0x7FF) - BIAS
    place = exponent * (2**16 // DIGIT_BITS + 1) >> 16
    whole = x * two_to(2 * DIGIT_BITS - place * DIGIT_BITS)
    top = _nearest(whole * _BASE**-2)
    whole = multiply_add(top, -(_BASE**2), whole)
    middle = _nearest(whole * _BASE**-1)
    bottom = multiply_add(middle, -_BASE, whole)

    digits = [digit.to(F64) for digit in _window(TURN_DIGITS, place, _COLUMNS + 2)]
    columns = [
        multiply_add(top, digits[n + 2], multiply_add(middle, digits[n + 1], bottom * digits[n]))
        * (4 * _BASE ** -(n + 1))
        for n in range(_COLUMNS)
    ]
    turns = multiply_add(_nearest(columns[0] * 0.25), -4, columns[0]) + columns[1]
    shifted = turns + ROUNDER
    high, low = ordered_sum(turns - (shifted - ROUNDER), columns[2])
    high, lower = ordered_sum(high, columns[3])
    low = (low + lower) + (columns[4] + columns[5])
    angle, rest = times_short(high, (x.like(SHORT_QUARTER_TURN[0]), x.like(SHORT_QUARTER_TURN[1])))
    return low_word(shifted), angle + multiply_add(low, math.pi / 2, rest)


def _nearest(x: Value) -> Value:
    return (x + ROUNDER) - ROUNDER


def _window(numbers: Sequence[int], start: Value, length: int) -> list[Value]:
    """`numbers[start : start + length]`, by a choice for each bit of `start`. That beats gathering."""
    items = [start.like(number) for number in numbers]
    for bit in reversed(range((len(numbers) - length).bit_length())):
        step = 1 << bit
        moved = (start & step) != 0
        items = [
            where(moved, items[n + step], item) if n + step < len(items) else item
            for n, item in enumerate(items[: length + step - 1])
        ]
    return items
