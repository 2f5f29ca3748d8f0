"""Stand-ins for NumPy's functions and for native ones, which take and give a kernel's own values."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial, wraps
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.frontend.library import BUILT_INS
from gpukern_transpiler.frontend.library.registry import foreign
from gpukern_transpiler.language import Matrix, NativeFunction, Vector
from gpukern_transpiler.language.distributions import global_draw
from gpukern_transpiler.language.element import plain_draw
from gpukern_transpiler.language.functions import clamp, cross, fract, mix, saturate, sign, smoothstep, step
from gpukern_transpiler.language.natives import twin_of
from gpukern_transpiler.language.vectors import componentwise, vector_of
from gpukern_transpiler.types import STORED_TYPES, Type, computed

from .arrays import apply, each, is_array, local, own
from .numbers import Numbers, UInt64, cast, fitted, highest_class, is_unsigned
from .views import ArrayView, product


class _Module:
    def __init__(self, module: ModuleType, numbers: Numbers) -> None:
        self._module, self._numbers = module, numbers

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = stand_in(getattr(self._module, name), self._numbers)
        return value

    def __repr__(self) -> str:
        return repr(self._module)


_module = cache(_Module)
_MODULES = ("numpy", "numpy.linalg", "numpy.random", "scipy.special")


def stand_in(value: Any, numbers: Numbers) -> Any:
    """What a kernel sees in place of `value`: mostly `value` itself."""
    function: Callable[..., Any]
    if isinstance(value, ModuleType):
        return _module(value, numbers) if value.__name__ in _MODULES else value
    if not callable(value):
        return value
    if isinstance(value, NativeFunction):
        return partial(_call_native, numbers, value.native)
    if isinstance(value, type) and issubclass(value, np.generic) and id(value) in BUILT_INS:
        function = partial(_convert, numbers, STORED_TYPES[np.dtype(value)])
        vars(function)["dtype"] = np.dtype(value)  # which lets NumPy take it for one
    elif draw := global_draw(value):
        function = partial(_draw, *draw, numbers.double)
    elif id(value) in _SPECIAL:
        function = partial(_SPECIAL[id(value)])
    elif id(value) in _OF_NUMBERS:
        function = partial(_call_language, numbers, value)
    elif id(value) in _ELEMENTWISE or (
        isinstance(value, np.ufunc) and (id(value) in BUILT_INS or foreign(value))
    ):
        function = partial(_call_numpy, numbers, value)
    elif isinstance(value, np.ufunc):
        return value
    elif not isinstance(value, type) and str(getattr(value, "__module__", "")).partition(".")[0] == "numpy":
        function = partial(apply, value)
    else:
        return value
    return wraps(value, updated=())(function)


def _convert(numbers: Numbers, type: Type, value: Any = 0, *imaginary: Any) -> Any:
    if isinstance(value, Vector | Matrix | ArrayView | list | tuple | np.ndarray):
        return local(value).astype(type.dtype)
    if type.is_bool:
        return bool(value)
    if not type.is_integer:
        return type.dtype.type(complex(value, *imaginary) if type.is_complex else float(value)).item()
    if isinstance(value, float):
        value = fitted(value, type.carrier if numbers.double else computed(type, False))
    # An int that has overflowed must still be seen to have, in the result.
    keeps = type.is_signed and type.is_wide and not (numbers.double and is_unsigned(value))
    return numbers.integer(int(value) if keeps else cast(value, type), type)


def _draw(*args: Any, **keywords: Any) -> Any:
    return own(plain_draw(*args, **keywords))


def _call_language(numbers: Numbers, function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    if function is saturate and len(args) == 2:
        return _call_language(numbers, function, args[0], dtype=args[1])
    if any(map(is_array, args)):
        return each(partial(_call_language, numbers, function, **keywords), *args)
    return componentwise(numbers.from_numpy, function(*args, **keywords))


def _dot(a: Any, b: Any) -> Any:
    is_shader = all(isinstance(x, Matrix | Vector | list | tuple) for x in (a, b))
    return a @ b if is_shader and any(isinstance(x, Matrix) for x in (a, b)) else product(np.dot, a, b)


def _cross(a: Any, b: Any, **keywords: Any) -> Any:
    is_shader = not (is_array(a) or is_array(b) or keywords)
    return cross(a, b) if is_shader else apply(np.cross, a, b, **keywords)


def _norm(x: Any, *args: Any, **keywords: Any) -> Any:
    if args or keywords:
        return apply(np.linalg.norm, x, *args, **keywords)
    return math.hypot(*map(abs, [x] if isinstance(x, int | float | complex) else local(x).ravel()))


def _limits(function: Callable[[Any], Any], dtype: Any) -> SimpleNamespace:
    facts = function(np.dtype(dtype))
    found = {name: getattr(facts, name, None) for name in dir(facts) if not name.startswith("_")}
    return SimpleNamespace(
        **{name: x.item() if isinstance(x, np.generic) else x for name, x in found.items()}
    )


_SPECIAL: dict[int, Callable[..., Any]] = {
    id(np.dot): _dot,
    id(np.matmul): partial(product, np.matmul),
    id(np.cross): _cross,
    id(np.linalg.norm): _norm,
    id(np.divmod): divmod,
    id(np.empty): partial(apply, np.zeros),
    id(np.empty_like): partial(apply, np.zeros_like),
    id(np.finfo): partial(_limits, np.finfo),
    id(np.iinfo): partial(_limits, np.iinfo),
}
_OF_NUMBERS = set(map(id, (clamp, fract, mix, saturate, sign, smoothstep, step)))
_ELEMENTWISE = set(map(id, (np.angle, np.around, np.clip, np.imag, np.isclose, np.real, np.round, np.where)))


def _call_numpy(numbers: Numbers, function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    given = (*args, *keywords.values())
    has_lists = any(isinstance(arg, list | tuple) for arg in args)
    if any(map(is_array, given)) or (has_lists and not any(isinstance(arg, Vector) for arg in args)):
        return apply(function, *args, **keywords)
    one = partial(_call_numpy, numbers, function, **keywords)
    if matrix := next((arg for arg in args if isinstance(arg, Matrix)), None):
        rows = [arg if isinstance(arg, Matrix) else [arg] * len(matrix) for arg in args]
        return type(matrix)(*map(one, *rows))
    if any(isinstance(arg, Vector) for arg in args):
        return componentwise(one, *args)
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
