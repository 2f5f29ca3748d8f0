"""The numbers that a kernel sees in dev mode: Python's own, and integers that keep their NumPy type."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from contextvars import ContextVar
from types import FrameType
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.interface import Lowered
from gpukern_transpiler.types import I32, I64, STORED_TYPES, U32, U64, Type, computed

# Whether the other modes check, on a frame's line, that an int fits the unsigned type that it meets. Where
# they do not, they hold it as unsigned already, as they do the 0 with which a hash starts.
refuses_misfits: ContextVar[Callable[[FrameType], bool]] = ContextVar(
    "refuses_misfits", default=lambda _: False
)


class Typed(int):
    """An int whose arithmetic with other ints gives its own class, unless theirs has a higher `rank`."""

    __slots__ = ()
    rank: ClassVar[int]
    type: ClassVar[Type]

    def __new__(cls, value: Any = 0) -> Typed:
        return int.__new__(cls, cls.type.wrap(int(value)) if cls.type.is_unsigned else value)

    def __lshift__(self, count: int) -> Typed:
        if not isinstance(count, int):
            return NotImplemented
        return type(self)(int(self) << min(int(count), self.type.bits))

    def __rshift__(self, count: int) -> Typed:
        return type(self)(int(self) >> int(count)) if isinstance(count, int) else NotImplemented

    def __pow__(self, exponent: Any, modulus: Any = None) -> Any:
        if not isinstance(exponent, int):
            return NotImplemented
        if exponent < 0:
            return pow(int(self), int(exponent), modulus)
        if modulus is None and self.type.is_unsigned:
            modulus = 2**self.type.bits
        return type(self)(pow(int(self), int(exponent), modulus))

    def __rlshift__(self, value: int) -> Typed:
        return type(self)(value) << int(self) if isinstance(value, int) else NotImplemented

    def __rrshift__(self, value: int) -> Typed:
        return type(self)(value >> int(self)) if isinstance(value, int) else NotImplemented

    def __rpow__(self, base: Any, modulus: Any = None) -> Any:
        return type(self)(base) ** int(self) if isinstance(base, int) else NotImplemented

    def __divmod__(self, other: int) -> tuple[int, int]:
        return self // other, self % other

    def __rdivmod__(self, other: int) -> tuple[int, int]:
        return other // self, other % self


class UInt32(Typed):
    __slots__ = ()
    rank, type = 1, U32


class Int64(Typed):
    """Like any int, it overflows only in a result."""

    __slots__ = ()
    rank, type = 2, I64


class UInt64(Typed):
    __slots__ = ()
    rank, type = 3, U64


_UNSIGNED: dict[Type, type[int]] = {U32: UInt32, U64: UInt64}


def highest_class(*numbers: Any) -> type[int]:
    """The class in which these integers meet."""
    typed = [type(number) for number in numbers if isinstance(number, Typed)]
    return max(typed, key=operator.attrgetter("rank")) if typed else int


def _keeping_type(name: str) -> Callable[..., Any]:
    exact = getattr(int, name)

    def method(self: Typed, *others: Any) -> Any:
        result = exact(self, *others)
        if result is NotImplemented:
            return result
        if name == "__mod__" and others == (2**self.type.bits,) and self.type.is_unsigned:
            return self
        for other in others if self.type.is_unsigned else ():
            if type(other) is int and not self.type.holds(other) and refuses_misfits.get()(sys._getframe(1)):
                raise OverflowError(f"{other} does not fit in {self.type}")
        return highest_class(self, *others)(result)

    return method


_BINARY = ("add", "sub", "mul", "floordiv", "mod", "and", "or", "xor")
_UNARY = ("neg", "pos", "abs", "invert")
for _name in (*_BINARY, *[f"r{name}" for name in _BINARY], *_UNARY):
    setattr(Typed, f"__{_name}__", _keeping_type(f"__{_name}__"))


def is_unsigned(number: Any) -> bool:
    return isinstance(number, Typed) and number.type.is_unsigned


class Numbers(NamedTuple):
    """What one kernel's numbers are."""

    double: bool
    has_int64: bool = False  # whether an array's signed integers, and `np.int64(x)`, are of that class
    wraps: bool = False  # whether an int that does not fit is no fault

    @classmethod
    def of(cls, lowered: Lowered, wraps: bool) -> Numbers:
        # Only beside a uint32 does an int64 differ from a plain int, which is quicker and easier to debug.
        values = ir.values_read(lowered.program.body) if lowered.double else ()
        return cls(lowered.double, any(value.type is UInt32.type for value in values), wraps)

    @property
    def int_type(self) -> Type:
        return computed(I32, self.double)

    def integer(self, whole: int, stored: Type) -> int:
        """A whole number of that NumPy type, as the kernel computes with it."""
        type = computed(stored, self.double)
        return _UNSIGNED.get(type, Int64 if self.has_int64 else int)(whole)

    def from_numpy(self, value: Any) -> Any:
        """A NumPy scalar or 0-d array as a kernel's number. Anything else is left as it is."""
        if not isinstance(value, np.generic) and not (isinstance(value, np.ndarray) and value.ndim == 0):
            return value
        kind = value.dtype.kind
        if kind in "iu":
            return self.integer(int(value), STORED_TYPES[np.dtype(f"{kind}{value.itemsize}")])
        return float(value) if kind == "f" else complex(value) if kind == "c" else value.item()

    def element(self, item: Any, stored: Type, array: str) -> Any:
        """What the kernel reads, for an item of an array."""
        if stored.is_wide and not self.double:
            type = computed(stored, False)
            parts = (item.real, item.imag) if type.is_complex else (item,)
            if not all(map(type.carrier.holds, parts)):
                raise OverflowError(f"`{array}` holds a number that does not fit in {type.carrier}")
            item = type.dtype.type(item).item()
        return self.integer(item, stored) if stored.is_integer else item


# Those of the running kernel. The default is for a debugger that looks at one afterwards.
in_force: ContextVar[Numbers] = ContextVar("in_force", default=Numbers(double=True))  # noqa: B039


def cast(value: Any, type: Type) -> Any:
    """As `astype` converts, with Python's precision: floats are truncated, and integers wrap."""
    if type.is_complex:
        return complex(value)
    if type.is_float:
        return float(value)
    if type.is_bool:
        return bool(value)
    return type.wrap(int(value) if isinstance(value, int) or math.isfinite(value) else type.limits[0])


def fitted(value: Any, type: Type) -> int:
    """The whole part of a number, which an integer type must hold."""
    whole = int(value)
    if not type.holds(whole):
        raise OverflowError(f"{whole} does not fit in {type}")
    return whole
