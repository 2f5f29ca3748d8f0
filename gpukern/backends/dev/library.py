"""Stand-ins for NumPy's functions and for native ones, which take and give a kernel's own values."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial, wraps
from types import ModuleType
from typing import Any

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.frontend.library import BUILT_INS
from gpukern_transpiler.language import Matrix, NativeFunction, Vector, cross, saturate
from gpukern_transpiler.language.natives import twin_of
from gpukern_transpiler.language.vectors import componentwise, vector_of
from gpukern_transpiler.types import STORED_TYPES, Type, computed

from .numbers import Numbers, UInt64, cast, fitted, highest_class, is_unsigned
from .views import dot_of_rows


class _Module:
    def __init__(self, module: ModuleType, numbers: Numbers) -> None:
        self._module, self._numbers = module, numbers

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = stand_in(getattr(self._module, name), self._numbers)
        return value

    def __repr__(self) -> str:
        return repr(self._module)


_module = cache(_Module)


def stand_in(value: Any, numbers: Numbers) -> Any:
    """What a kernel sees in place of `value`: mostly `value` itself."""
    function: Callable[..., Any]
    if value is np or value is np.linalg:
        return _module(value, numbers)
    if isinstance(value, NativeFunction):
        return partial(_call_native, numbers, value.native)
    if isinstance(value, type) and issubclass(value, np.generic) and id(value) in BUILT_INS:
        function = partial(_convert, numbers, STORED_TYPES[np.dtype(value)])
    elif value is saturate:
        function = partial(_saturate, numbers)
    elif id(value) in _NOT_ELEMENTWISE:
        function = partial(_NOT_ELEMENTWISE[id(value)])
    elif id(value) in BUILT_INS and (isinstance(value, np.ufunc) or value.__module__.startswith("numpy")):
        function = partial(_call_numpy, numbers, value)
    else:
        return value
    return wraps(value, updated=())(function)


def _convert(numbers: Numbers, type: Type, value: Any = 0, *imaginary: Any) -> Any:
    if type.is_bool:
        return bool(value)
    if not type.is_integer:
        return type.dtype.type(complex(value, *imaginary) if type.is_complex else float(value)).item()
    if isinstance(value, float):
        value = fitted(value, type.carrier if numbers.double else computed(type, False))
    # An int that has overflowed must still be seen to have, in the result.
    keeps = type.is_signed and type.is_wide and not (numbers.double and is_unsigned(value))
    return numbers.integer(int(value) if keeps else cast(value, type), type)


def _saturate(numbers: Numbers, *args: Any, **keywords: Any) -> Any:
    return componentwise(numbers.from_numpy, saturate(*args, **keywords))


def _dot(a: Any, b: Any) -> Any:
    return a @ b if isinstance(a, Matrix) or isinstance(b, Matrix) else dot_of_rows(a, b)


def _norm(x: Any) -> float:
    return math.hypot(abs(x)) if isinstance(x, int | float | complex) else math.hypot(*map(abs, x))


_NOT_ELEMENTWISE: dict[int, Callable[..., Any]] = {
    id(np.dot): _dot,
    id(np.cross): cross,
    id(np.linalg.norm): _norm,
    id(np.divmod): divmod,
}


def _call_numpy(numbers: Numbers, function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    each = partial(_call_numpy, numbers, function, **keywords)
    if matrix := next((arg for arg in args if isinstance(arg, Matrix)), None):
        rows = [arg if isinstance(arg, Matrix) else [arg] * len(matrix) for arg in args]
        return type(matrix)(*map(each, *rows))
    if any(isinstance(arg, Vector) for arg in args):
        return componentwise(each, *args)
    if function is np.log1p and isinstance(z := args[0], complex) and abs(z) < 0.5:  # NumPy's loses digits
        return complex(math.log1p(z.real * (z.real + 2) + z.imag**2) / 2, math.atan2(z.imag, 1 + z.real))
    integers = highest_class(*args)
    if integers is UInt64:  # NumPy would take a small one for an int64, and do their arithmetic in floats
        operands = [np.uint64(arg) if isinstance(arg, int) and arg >= 0 else arg for arg in args]
    else:  # of bools, NumPy's sum is a bool and its sine a float16
        operands = [int(arg) if isinstance(arg, int) else arg for arg in args]
    result = numbers.from_numpy(function(*operands, **keywords))
    return integers(result) if isinstance(result, int) and type(result) is not bool else result


def _call_native(numbers: Numbers, native: ir.Native, *args: Any) -> Any:
    """The twin takes and gives the types that the GLSL declares."""

    def one(number: Any, type: Type) -> Any:
        if type.is_integer:
            return numbers.integer(cast(number, type), type)
        return _convert(numbers, type, number) if numbers.double else cast(number, type)

    def declared(value: Any, type: Type, width: int) -> Any:
        return one(value, type) if width == 1 else vector_of(one(number, type) for number in value)

    for arg, (type, width) in zip(args, native.parameters, strict=True):
        for number in ([arg] if width == 1 else arg) if numbers.double and type.is_signed else ():
            fitted(number, type)

    converted = [declared(arg, *kind) for arg, kind in zip(args, native.parameters, strict=True)]
    return declared(twin_of(native)(*converted), *native.result)
