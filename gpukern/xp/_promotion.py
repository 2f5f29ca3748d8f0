"""NumPy 2's promotion, whichever NumPy is installed. Python's numbers are weak: only their kind counts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler.types import BOOL, C64, C128, F32, F64, I32, I64, STORED_TYPES, Type

Sort: TypeAlias = Type | type  # of an operand: an array's type, or the class of a Python number

_LEVELS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
_PYTHON = (bool, int, float, complex)
_DEFAULTS = (BOOL, I32, F32, C64)
WIDEST = (BOOL, I64, F64, C128)


class HostOnlyError(TypeError):
    """Data that only NumPy's arrays can hold, such as text, dates, objects and masks."""


class Real(float):
    """What a function makes of Python's numbers: one of Python's still, but with a few of NumPy's methods."""

    __slots__ = ()

    def astype(self, dtype: Any) -> Any:
        return int(self) if dtype is int else np.float64(self).astype(dtype)

    def item(self) -> float:
        return float(self)

    def round(self, decimals: int = 0) -> Real:
        return Real(np.round(float(self), decimals))

    def __reduce__(self) -> tuple[Any, ...]:
        return float, (float(self),)


def as_real(number: Any) -> Any:
    return Real(number) if type(number) is float else number


def level_of(sort: Sort) -> int:
    """0 for bools, 1 for integers, 2 for floats and 3 for complex numbers."""
    if isinstance(sort, Type):
        return _LEVELS[sort.kind.value]
    for level, python in enumerate(_PYTHON):
        if issubclass(sort, python):
            return level
    raise TypeError(f"expected an array or a number, not {sort.__name__}")


ASCENDING = sorted(STORED_TYPES.values(), key=lambda type: (level_of(type), type.bits, type.is_unsigned))


def promote(sorts: Iterable[Sort]) -> Type:
    """The type in which these meet. Python's numbers by themselves meet in the default type of their kind."""
    sorts = list(sorts)
    weak = max([level_of(sort) for sort in sorts if not isinstance(sort, Type)], default=0)
    dtypes = [sort.dtype for sort in sorts if isinstance(sort, Type)]
    if not dtypes:
        return _DEFAULTS[weak]
    strong = STORED_TYPES[np.result_type(*dtypes)]
    if weak <= level_of(strong):
        return strong
    return C64 if strong.is_float and not strong.is_wide else WIDEST[weak]


def real_type(type: Type) -> Type:
    """That of each part."""
    return type.carrier if type.is_complex else type


def stored_type(dtype: Any) -> Type:
    """The type for whatever `np.dtype` takes."""
    found = np.dtype(dtype)
    if (type := STORED_TYPES.get(found) or STORED_TYPES.get(found.newbyteorder("="))) is None:
        raise HostOnlyError(
            f"an array cannot hold {found}: its elements are bools or numbers of at most 64 bits.\n"
            "Hint: keep other data in NumPy's own arrays, which ours can index."
        )
    return type
