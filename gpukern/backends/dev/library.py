"""Stand-ins for NumPy's functions and for native ones, which take and give a kernel's own values."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, wraps
from types import ModuleType
from typing import Any

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.frontend.library import BUILT_INS
from gpukern_transpiler.language import Matrix, NativeFunction, Vector, cross
from gpukern_transpiler.language.natives import twin_of
from gpukern_transpiler.language.vectors import componentwise, vector_of
from gpukern_transpiler.types import I32, Type, type_of

from .numbers import UInt32, cast, from_numpy
from .views import dot_of_rows


class _Module:
    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = stand_in(getattr(self._module, name))
        return value

    def __repr__(self) -> str:
        return repr(self._module)


_MODULES = {id(module): _Module(module) for module in (np, np.linalg)}


def stand_in(value: Any) -> Any:
    """What a kernel sees in place of `value`: mostly `value` itself."""
    function: Callable[..., Any]
    if id(value) in _MODULES:
        return _MODULES[id(value)]
    if isinstance(value, NativeFunction):
        return partial(_call_native, value.native)
    if isinstance(value, type) and issubclass(value, np.generic) and id(value) in BUILT_INS:
        function = partial(_convert, np.dtype(value))
    elif id(value) in _NOT_ELEMENTWISE:
        function = partial(_NOT_ELEMENTWISE[id(value)])
    elif id(value) in BUILT_INS and (isinstance(value, np.ufunc) or value.__module__.startswith("numpy")):
        function = partial(_call_numpy, value)
    else:
        return value
    return wraps(value, updated=())(function)


def _convert(dtype: np.dtype[Any], value: Any = 0) -> Any:
    type = type_of(dtype)
    if type is None or type.is_bool:
        return bool(value)
    if type.is_float:
        return float(dtype.type(value))
    if isinstance(value, float):
        value = int(value)
        if not type.holds(value):
            raise OverflowError(f"{value} does not fit in {type}")
    if dtype.itemsize == 8:
        return int(value)
    return cast(value, type) if dtype.itemsize == 4 else np.array(cast(value, I32)).astype(dtype).item()


def _dot(a: Any, b: Any) -> Any:
    return a @ b if isinstance(a, Matrix) or isinstance(b, Matrix) else dot_of_rows(a, b)


def _norm(x: Any) -> float:
    return math.hypot(x) if isinstance(x, int | float) else math.hypot(*x)


_NOT_ELEMENTWISE: dict[int, Callable[..., Any]] = {
    id(np.dot): _dot,
    id(np.cross): cross,
    id(np.linalg.norm): _norm,
    id(np.divmod): divmod,
}


def _call_numpy(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    each = partial(_call_numpy, function, **keywords)
    if matrix := next((arg for arg in args if isinstance(arg, Matrix)), None):
        rows = [arg if isinstance(arg, Matrix) else [arg] * len(matrix) for arg in args]
        return type(matrix)(*map(each, *rows))
    if any(isinstance(arg, Vector) for arg in args):
        return componentwise(each, *args)
    # Of bools, NumPy's sum is a bool and its sine a float16.
    result = from_numpy(function(*[int(arg) if type(arg) is bool else arg for arg in args], **keywords))
    return UInt32(result) if type(result) is int and any(type(arg) is UInt32 for arg in args) else result


def _call_native(native: ir.Native, *args: Any) -> Any:
    """The twin takes and gives the types that the GLSL declares."""

    def declared(value: Any, type: Type, width: int) -> Any:
        return cast(value, type) if width == 1 else vector_of(cast(number, type) for number in value)

    converted = [declared(arg, *kind) for arg, kind in zip(args, native.parameters, strict=True)]
    return declared(twin_of(native)(*converted), *native.result)
