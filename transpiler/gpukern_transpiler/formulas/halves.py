"""Rounding to float16. It takes no float64 arithmetic, which some drivers lack."""

from __future__ import annotations

import math

from ..types import F16, F32, U32
from .expressions import Value, copysign, from_words, high_word, isnan, low_word, rint, where
from .floats import rounded_to


def round_to_half(x: Value) -> Value:
    """Ties go to the even number. A NaN is passed on, with its payload."""
    if x.type.is_wide:  # a last bit that stands for all of the low word keeps it on its side of every tie
        x = from_words(high_word(x) | (low_word(x) != 0).to(U32)).to(F32)
    size = abs(x)
    nearest = where(size < 2.0**-14, rint(size * 2.0**24) * 2.0**-24, rounded_to(size, 11))
    return where(isnan(x), x, copysign(where(size < F16.overflow, nearest, math.inf), x))


FORMULAS = (round_to_half,)
