"""Numbers and arrays of the host in the types that kernels take, and the errors for those that do not fit."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from gpukern_transpiler.ir import Number
from gpukern_transpiler.types import C64, C128, F32, F64, I32, STORED_TYPES, Type

from ..core.form import Array
from ..errors import KernelOverflowError, KernelValueError

# The dtypes that a kernel in single precision takes as they are.
UNNARROWED = {dtype: type for dtype, type in STORED_TYPES.items() if not type.is_wide}

_NARROW = {"i": I32, "u": I32, "f": F32, "c": C64}
_WIDEST = {"f": F64, "c": C128}


def sent_as(dtype: np.dtype[Any], double: bool) -> Type | None:
    """The type in which host data of this dtype goes to a kernel; None if it is not numbers."""
    if dtype.kind not in "biufc":
        return None
    native = dtype.newbyteorder("=")
    if double:
        return STORED_TYPES.get(native) or _WIDEST[dtype.kind]
    return UNNARROWED.get(native) or _NARROW[dtype.kind]


def as_float(value: Any, name: str, type: Type = F32) -> float:
    """In float64, for a scalar that the kernel reads as `type`."""
    is_wide = isinstance(value, int | np.longdouble)
    if is_wide and sys.float_info.max < abs(value) < math.inf:
        raise KernelOverflowError(f"`{name}` is too large for {type}, in which kernels compute")
    return float(value)


def as_number(value: Any, type: Type, name: str) -> Number:
    if type.is_bool:
        return bool(value)
    if type.is_float:
        number = as_float(value, name, type)
        if not type.holds(number):
            raise _too_large(f"`{name}` is", type)
        return number
    low, high = type.limits
    if not low <= int(value) <= high:
        raise _does_not_fit(name, int(value), type)
    return int(value)


def narrowed(array: Array, element: Type, name: str) -> Array:
    """For a kernel. Floats are rounded, and a number that is out of range is refused."""
    if array.dtype.kind == "O":
        numbers = [as_number(item, element, name) for item in array.flat]
        return np.array(numbers, element.dtype).reshape(array.shape)
    is_narrower = array.dtype.itemsize > element.dtype.itemsize
    if is_narrower and element.is_integer and (extreme := _outside(array, element)) is not None:
        raise _does_not_fit(name, extreme, element)
    values = _cast(array, element)
    if is_narrower and not element.is_integer and _has_overflowed(array, values):
        raise _too_large(f"`{name}` holds a number", element)
    return values


def stored_as(array: Array, element: Type, name: str) -> Array:
    """For `upload` with a `dtype`. A float type may round a number, and nothing else may change one."""
    if array.dtype == element.dtype or not array.size:
        return _cast(array.real if array.dtype != element.dtype else array, element)
    if array.dtype.kind == "c" and not element.is_complex:
        if array.imag.any():
            raise KernelValueError(
                f"`{name}` holds complex numbers, which {element} cannot store.\n"
                "Hint: upload its `.real` or its `abs`, or give a complex dtype."
            )
        array = array.real
    if element.is_float or element.is_complex:
        array = narrowed(array, F64, name) if array.dtype.kind == "O" else array
        if _has_overflowed(array, values := _cast(array, element)):
            raise KernelOverflowError(f"`{name}` holds a finite number that is too large for {element}")
        return values
    if array.dtype.kind in "fO":
        with np.errstate(invalid="ignore"):
            broken = array[array % 1 != 0]
        if broken.size:
            raise KernelValueError(
                f"`{name}` holds {broken[0]}, and {element} stores only whole numbers.\n"
                "Hint: round it first, with np.rint or np.floor."
            )
    if (extreme := _outside(array, element)) is not None:
        raise KernelOverflowError(
            f"`{name}` holds {_shown(extreme)}, which does not fit in {element}.\n"
            f"Hint: np.clip(values, {element.limits[0]}, {element.limits[1]}) first, or give a wider dtype."
        )
    return _cast(array, element)


def _cast(array: Array, element: Type) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(array, element.dtype, order="C")


def _outside(whole: Array, element: Type) -> int | None:
    """One of these whole numbers that the type does not hold, if there is any."""
    extremes = (int(whole.min()), int(whole.max())) if whole.size else ()
    return next((extreme for extreme in extremes if not element.holds(extreme)), None)


def _has_overflowed(given: Array, values: Array) -> bool:
    if values.dtype.kind == "c":
        return _has_overflowed(given.real, values.real) or _has_overflowed(given.imag, values.imag)
    infinite = np.isinf(values)
    return bool(infinite.any() and np.isfinite(given[infinite]).any())


def _shown(value: int) -> object:
    return value if value.bit_length() < 200 else "a huge integer"


def _too_large(subject: str, type: Type) -> KernelOverflowError:
    hint = "" if type.is_wide else '.\nHint: give the kernel precision="double", or work in other units.'
    return KernelOverflowError(f"{subject} too large for {type}, in which kernels compute{hint}")


def _does_not_fit(name: str, value: int, type: Type) -> KernelOverflowError:
    hint = (
        "in double precision integers have 64 bits; pass floats, or np.uint64 for bit patterns"
        if type.is_wide
        else 'kernels compute integers in 32 bits, or with precision="double" in 64; '
        "or pass floats, or np.uint32 for bit patterns"
    )
    return KernelOverflowError(
        f"`{name}` holds {_shown(value)}, which does not fit in {type}.\nHint: {hint}."
    )
