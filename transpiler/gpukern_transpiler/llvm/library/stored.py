"""Between 8- or 16-bit numbers in memory and their carriers. Nothing is rounded, and a NaN keeps its bits.

A processor's own instructions for float16 would turn a signalling NaN into a quiet one.
"""

from __future__ import annotations

from ...types import F32, I32, U16, Type
from .expressions import Value, at_least, where

_SHIFT = 23 - 10  # between the fractions of a float32 and a float16
_REBIAS = 127 - 15 << 23
_LEAST_NORMAL, _INFINITY, _SIGN = 0x0400, 0x7C00, 0x8000


def raw_type(type: Type) -> Type:
    """That of the numbers in memory."""
    return U16 if type.is_float else type


def widen(raw: Value, type: Type) -> Value:
    if not type.is_float:
        return raw.to(type.carrier)
    bits = raw.to(I32)
    size = bits & _SIGN - 1
    normal = (size << _SHIFT) + where(size >= _INFINITY, size.like(2 * _REBIAS), _REBIAS)
    small = (size.to(F32) * 2.0**-24).view(I32)
    return (where(size < _LEAST_NORMAL, small, normal) | (bits & _SIGN) << 16).view(F32)


def narrow(value: Value, type: Type) -> Value:
    """The type must hold the value exactly."""
    if not type.is_float:
        return value.to(type)
    size = abs(value).view(I32)
    normal = size - where(size >= 0x7F800000, size.like(2 * _REBIAS), _REBIAS) >> _SHIFT
    small = (abs(value) + 0.5).view(I32) & _LEAST_NORMAL - 1  # the last bit of 0.5 is worth 2**-24
    normal = where(value != value, at_least(normal, _INFINITY + 1), normal)  # its payload may be cut off
    is_small = size < (_LEAST_NORMAL << _SHIFT) + _REBIAS
    return (where(is_small, small, normal) | value.view(I32) >> 16 & _SIGN).to(U16)
