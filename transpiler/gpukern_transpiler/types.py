"""The types of the IR's values, and of the data that a kernel is given."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .naming import PLAIN, Naming


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Type:
    """One of the four kinds of number. Compare with `is`."""

    name: str
    glsl: str
    dtype: np.dtype[Any]

    def __repr__(self) -> str:
        return self.name


F32 = Type("float32", "float", np.dtype(np.float32))
I32 = Type("int32", "int", np.dtype(np.int32))
U32 = Type("uint32", "uint", np.dtype(np.uint32))
BOOL = Type("bool", "bool", np.dtype(np.bool_))

INT_MIN, INT_MAX, UINT_MAX = -(2**31), 2**31 - 1, 2**32 - 1
FLOAT_LIMIT = 2.0**128 - 2.0**103  # the least magnitude that rounds to infinity
SMALLEST_FLOAT = 2.0**-126 - 2.0**-150  # the least magnitude that rounds to a normal float32
MAX_RANK = 6


def type_of(dtype: np.dtype[Any]) -> Type | None:
    """The type in which data of this dtype computes, or None if it is not a real number."""
    if dtype.kind == "u" and dtype.itemsize == 4:
        return U32
    return {"f": F32, "i": I32, "u": I32, "b": BOOL}.get(dtype.kind)


@dataclass(frozen=True, slots=True)
class ArrayType:
    """What a kernel is compiled for, of an array or texture: never its size."""

    element: Type
    rank: int  # of the stored data: a picture's four channels count as its last axis
    width: int | None = None  # the length of the last axis, if that is 2, 3 or 4
    picture: bool = False
    naming: Naming = PLAIN
