"""Conversions between the types of values, and between a double and its two words."""

from __future__ import annotations

from functools import partial

from ...types import F64, I32, NUMBERS, U32, U64, Type
from .control import Formula
from .expressions import Value, clamp, multiply_add
from .floats import rounder, trunc


def convert(x: Value, type: Type) -> Value:
    """Before AVX-512, x86 converts a 64-bit integer only one lane at a time. These go by its halves."""
    features = x.code.target.features
    is_slow = x.code.width > 1 and "avx2" in features and "avx512dq" not in features
    if is_slow and x.type.is_wide and type.is_wide:
        if x.type.is_signed and type.is_float:
            return _to_double(x)
        if x.type.is_float and type.is_integer:
            return _to_integer(x).to(type)
    return x.to(type)


def _to_double(n: Value) -> Value:
    """Each half becomes the fraction of a large double. Only the last addition rounds."""
    high = n.to(U64) >> 32 ^ _bits_of(n, 2.0**84 + 2.0**63)
    low = n.to(U64) & 2**32 - 1 | _bits_of(n, 2.0**52)
    return high.view(F64) - (2.0**84 + 2.0**63 + 2.0**52) + low.view(F64)


def _to_integer(x: Value) -> Value:
    whole = trunc(x)
    high = multiply_add(whole, 2.0**-32, rounder(F64))
    low = multiply_add(high - rounder(F64), -(2.0**32), whole) + rounder(F64)
    return (high.view(U64) << 32) + (low.view(U64) - _bits_of(x, rounder(F64)))


def _bits_of(beside: Value, number: float) -> Value:
    return beside.code.constant(F64, number).view(U64)


SPELLINGS: dict[str, Formula] = {
    **{f"to_{type.name}": partial(convert, type=type) for type in NUMBERS},
    "clamp_to_index": lambda n: clamp(n, *I32.limits).to(I32),
    "high_word": lambda x: (x.view(U64) >> 32).to(U32),
    "low_word": lambda x: x.view(U64).to(U32),
    "from_words": lambda high, low: (high.to(U64) << 32 | low.to(U64)).view(F64),
}
