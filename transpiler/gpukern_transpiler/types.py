"""The types of the IR's values, and of the data that a kernel is given.

A type is a record. Code asks it what it means (`type.is_float`, `type.limits`), and never which one it is.

An array may have any of `STORED_TYPES`, but a value has one of `TYPES`. An element goes into and out of an
array as its type's `carrier`, which holds it exactly; a complex element goes as two of those.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from .classes.schema import PLAIN, Schema


class Kind(Enum):
    """The values are NumPy's letters."""

    BOOL = "b"
    SIGNED = "i"
    UNSIGNED = "u"
    FLOAT = "f"
    COMPLEX = "c"


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Type:
    """A type of number. There is one object for each, so types compare by identity."""

    name: str
    dtype: np.dtype[Any]
    kind: Kind
    bits: int
    is_bool: bool
    is_integer: bool  # signed or unsigned; a bool is not one
    is_signed: bool  # a signed integer
    is_unsigned: bool
    is_float: bool  # a complex number is not one
    is_complex: bool  # the fields below then describe each of its parts
    limits: tuple[int, int]  # the lowest and the highest finite value; a bool is 0 or 1
    exact_to: int  # it holds every whole number from zero up to this
    overflow: float  # the least magnitude that rounds to infinity, in a float
    underflow: float  # the least magnitude that rounds to a normal number, in a float

    @classmethod
    def of(cls, numpy_type: type) -> Type:
        """A new record, with the properties that NumPy gives its own type."""
        dtype: np.dtype[Any] = np.dtype(numpy_type)
        kind, bits = Kind(dtype.kind), 8 * dtype.itemsize
        overflow = underflow = 0.0
        if kind in (Kind.FLOAT, Kind.COMPLEX):
            info = np.finfo(dtype.name)
            limits, exact_to = (int(info.min), int(info.max)), 2 ** (info.nmant + 1)
            overflow = float(info.max) + 2.0 ** (info.maxexp - info.nmant - 2)
            underflow = float(info.tiny) - 2.0 ** (info.minexp - info.nmant - 1)
        else:
            limits = (0, 1) if kind is Kind.BOOL else (np.iinfo(dtype.name).min, np.iinfo(dtype.name).max)
            exact_to = limits[1]
        return cls(
            dtype.name,
            dtype,
            kind,
            bits,
            is_bool=kind is Kind.BOOL,
            is_integer=kind in (Kind.SIGNED, Kind.UNSIGNED),
            is_signed=kind is Kind.SIGNED,
            is_unsigned=kind is Kind.UNSIGNED,
            is_float=kind is Kind.FLOAT,
            is_complex=kind is Kind.COMPLEX,
            limits=limits,
            exact_to=exact_to,
            overflow=overflow,
            underflow=underflow,
        )

    def __repr__(self) -> str:
        return self.name

    @property
    def carrier(self) -> Type:
        """The type of the values that a `Load` gives, and that a program yields, for such an element."""
        return _CARRIERS.get(self, self)

    @property
    def parts(self) -> int:
        """How many carriers make up an element."""
        return 2 if self.is_complex else 1

    @property
    def is_wide(self) -> bool:
        """Whether it has 64-bit numbers."""
        return self.carrier.bits == 64

    @property
    def is_half(self) -> bool:
        """Whether it is a float that is computed in a wider one."""
        return self.is_float and self.carrier is not self

    def holds(self, number: Any) -> bool:
        """Whether a number is within range. A float type may round it, and also holds NaN and infinity."""
        if self.is_float:
            return not self.overflow <= abs(number) < float("inf")
        return bool(self.limits[0] <= number <= self.limits[1])

    def wrap(self, whole: int) -> int:
        """What an integer type keeps of a whole number: its low bits, in two's complement."""
        low, high = self.limits
        return (whole - low) % (high - low + 1) + low


BOOL = Type.of(np.bool_)
I8, I16, I32, I64 = map(Type.of, (np.int8, np.int16, np.int32, np.int64))
U8, U16, U32, U64 = map(Type.of, (np.uint8, np.uint16, np.uint32, np.uint64))
F16, F32, F64 = map(Type.of, (np.float16, np.float32, np.float64))
C64, C128 = map(Type.of, (np.complex64, np.complex128))

TYPES = (BOOL, I32, U32, I64, U64, F32, F64)  # from the lowest in promotion to the highest
NUMBERS = tuple(type for type in TYPES if not type.is_bool)
INTEGERS = tuple(type for type in TYPES if type.is_integer)
SIGNED = tuple(type for type in TYPES if type.is_signed)
FLOATS = tuple(type for type in TYPES if type.is_float)

_CARRIERS = {I8: I32, I16: I32, U8: I32, U16: I32, F16: F32, C64: F32, C128: F64}
STORED_TYPES = {type.dtype: type for type in (*TYPES, *_CARRIERS)}

# The type in which two numbers meet, with a column for each of `TYPES`. None means that they may not.
_PROMOTION: dict[Type, tuple[Type | None, ...]] = {
    BOOL: (BOOL, I32,  U32,  I64,  U64,  F32, F64),
    I32:  (I32,  I32,  None, I64,  None, F32, F64),
    U32:  (U32,  None, U32,  I64,  U64,  F32, F64),
    I64:  (I64,  I64,  I64,  I64,  None, F64, F64),
    U64:  (U64,  None, U64,  None, U64,  F64, F64),
    F32:  (F32,  F32,  F32,  F64,  F64,  F32, F64),
    F64:  (F64,  F64,  F64,  F64,  F64,  F64, F64),
}  # fmt: skip

INDEX = I32  # of coordinates, indexes, lengths and the counts of loops
INT_MIN, INT_MAX = INDEX.limits
MAX_RANK = 6


def promoted(types: Iterable[Type]) -> Type | None:
    """The type in which numbers of all these types meet, or None if there is none."""
    result: Type | None = BOOL
    # Highest first, since two types that may not meet can each meet a third.
    for column in sorted(map(TYPES.index, types), reverse=True):
        result = result and _PROMOTION[result][column]
    return result


_BY_KIND = {"b": BOOL, "i": I32, "u": I32, "f": F32}


def type_of(dtype: np.dtype[Any]) -> Type | None:
    """The type in which data of this dtype computes, or None if it is not a real number."""
    return U32 if dtype.kind == "u" and dtype.itemsize == 4 else _BY_KIND.get(dtype.kind)


def computed(stored: Type, double: bool) -> Type:
    """The type in which a kernel of that precision computes with elements of this type."""
    if stored.is_bool or (stored.carrier.is_unsigned and (double or not stored.is_wide)):
        return stored
    if stored.is_integer:
        return I64 if double else I32
    return (F64 if double else F32) if stored.is_float else (C128 if double else C64)


@dataclass(frozen=True, slots=True)
class ArrayType:
    """What a kernel is compiled for, of an array or texture: never its size."""

    element: Type  # as it is stored
    rank: int  # of the stored data: a picture's four channels count as its last axis
    width: int | None = None  # the length of the last axis, if that is 2, 3 or 4
    picture: bool = False
    schema: Schema = PLAIN
