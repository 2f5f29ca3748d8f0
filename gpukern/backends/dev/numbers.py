"""The numbers that a kernel sees in dev mode: Python's own, and a uint32 that wraps."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gpukern_transpiler.types import INT_MIN, Type

_MODULUS = 2**32


class UInt32(int):
    """An int whose arithmetic with other ints wraps at 32 bits."""

    __slots__ = ()

    def __new__(cls, value: Any = 0) -> UInt32:
        return int.__new__(cls, int(value) % _MODULUS)

    def __lshift__(self, count: int) -> UInt32:
        return UInt32(int(self) << min(count, 32)) if isinstance(count, int) else NotImplemented

    def __rlshift__(self, value: int) -> UInt32:
        return UInt32(value) << int(self) if isinstance(value, int) else NotImplemented

    def __pow__(self, exponent: Any, modulus: Any = None) -> Any:
        if not isinstance(exponent, int):
            return NotImplemented
        if exponent < 0:
            return pow(int(self), exponent, modulus)
        return UInt32(pow(int(self), exponent, _MODULUS if modulus is None else modulus))

    def __rpow__(self, base: Any, modulus: Any = None) -> Any:
        return UInt32(base) ** int(self) if isinstance(base, int) else NotImplemented

    def __divmod__(self, other: int) -> tuple[int, int]:
        return self // other, self % other

    def __rdivmod__(self, other: int) -> tuple[int, int]:
        return other // self, other % self


def _wrapping(name: str) -> Callable[..., Any]:
    exact = getattr(int, name)

    def method(self: UInt32, *others: Any) -> Any:
        result = exact(self, *others)
        return result if result is NotImplemented else UInt32(result)

    return method


_BINARY = ("add", "sub", "mul", "floordiv", "mod", "and", "or", "xor", "rshift")
_UNARY = ("neg", "pos", "abs", "invert")
for _name in (*_BINARY, *[f"r{name}" for name in _BINARY], *_UNARY):
    setattr(UInt32, f"__{_name}__", _wrapping(f"__{_name}__"))


def from_numpy(value: Any) -> Any:
    """A NumPy scalar or 0-d array as a kernel's number. Anything else is left as it is."""
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0):
        if value.dtype.kind == "f":
            return float(value)
        return UInt32(value) if value.dtype.kind == "u" and value.itemsize == 4 else value.item()
    return value


def cast(value: Any, type: Type) -> Any:
    """As `astype` converts, with Python's precision: floats are truncated, and integers wrap."""
    if type.is_float:
        return float(value)
    if type.is_bool:
        return bool(value)
    whole = int(value) if isinstance(value, int) or math.isfinite(value) else INT_MIN
    return UInt32(whole) if type.is_unsigned else type.wrap(whole)
