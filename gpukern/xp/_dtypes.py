"""The element types, and questions about them. They are NumPy's own, so `float32(0.5)` is a scalar."""

from __future__ import annotations

import builtins
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import (
    complex64,
    complex128,
    dtype,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)  # fmt: skip

from gpukern_transpiler.types import Type

from ._array import PYTHON_NUMBERS
from ._promotion import promote, real_type, stored_type

__all__ = [
    "bool", "bool_", "can_cast", "common_type", "complex64", "complex128", "complexfloating", "double",
    "dtype", "finfo",
    "float16", "float32", "float64", "floating", "generic", "half", "iinfo", "inexact", "int8", "int16",
    "int32", "int64", "integer", "intp", "iscomplexobj", "isdtype", "isrealobj", "issubdtype", "number",
    "promote_types", "result_type", "signedinteger", "single", "uint8", "uint16", "uint32", "uint64",
    "unsignedinteger",
]  # fmt: skip

bool = bool_ = np.bool_
half, single, double, intp = float16, float32, float64, np.intp
generic, number, integer, inexact = np.generic, np.number, np.integer, np.inexact
signedinteger, unsignedinteger = np.signedinteger, np.unsignedinteger
floating, complexfloating = np.floating, np.complexfloating
issubdtype, promote_types = np.issubdtype, np.promote_types

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def _type_of(value: Any) -> Type:
    """Of an array or a dtype."""
    return stored_type(value if isinstance(value, type) else getattr(value, "dtype", value))


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """The type in which arrays, dtypes and Python's numbers meet. Of a number, only the kind counts."""
    if not arrays_and_dtypes:
        raise ValueError("result_type needs at least one array or dtype")
    return promote([type(x) if type(x) in PYTHON_NUMBERS else _type_of(x) for x in arrays_and_dtypes]).dtype


def common_type(*arrays: Any) -> Any:
    """The narrowest inexact scalar type for all of them. For integers it is float64."""
    return np.common_type(*[np.empty(0, array.dtype) for array in arrays])


def can_cast(from_: Any, to: Any, /, casting: Any = "safe") -> builtins.bool:
    """Whether an array or a dtype may be converted under that rule of NumPy's."""
    return np.can_cast(_type_of(from_).dtype, to, casting)


def isdtype(dtype: Any, kind: Any) -> builtins.bool:
    """Whether a dtype is another, is of a kind such as "integral", or is any of a tuple of those."""
    if not isinstance(dtype, type | np.dtype):
        raise TypeError(f"isdtype takes a dtype, not {type(dtype).__name__}")
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return builtins.bool(np.dtype(dtype) == np.dtype(kind))
    if kind not in _KINDS:
        raise ValueError(f"{kind!r} is not a kind of dtype; those are {', '.join(map(repr, _KINDS))}")
    return np.dtype(dtype).kind in _KINDS[kind]


def iscomplexobj(x: Any) -> builtins.bool:
    """Whether it has a complex type, whatever its values."""
    return builtins.bool((x if hasattr(x, "dtype") else np.asarray(x)).dtype.kind == "c")


def isrealobj(x: Any) -> builtins.bool:
    """Whether it does not have a complex type."""
    return not iscomplexobj(x)


@dataclass(frozen=True)
class FloatInfo:
    """The numbers are Python's, so they take the type of any array that they meet."""

    dtype: np.dtype[Any]
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return np.asarray(getattr(np.finfo(self.dtype), name)).item()


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float type, or of the parts of a complex one. It may be given as an array."""
    info = np.finfo(real_type(_type_of(builtins.type(type) if isinstance(type, float) else type)).dtype)
    return FloatInfo(info.dtype, info.bits, *map(float, (info.eps, info.max, info.min, info.tiny)))


def iinfo(type: Any, /) -> np.iinfo[Any]:
    """The limits of an integer type. It may be given as an array."""
    return np.iinfo(_type_of(type).dtype)
