"""The element-wise functions that are not ufuncs."""

from __future__ import annotations

import builtins
import math
from collections.abc import Sequence
from operator import index
from typing import Any

import numpy as np

from gpukern_transpiler.types import F32, I32, I64, Type

from ..lazy.nodes import Node
from ._apply import RECORDERS, apply_ufunc, number_of
from ._array import PYTHON_NUMBERS, Array, recorded, wrap
from ._casts import cast
from ._operands import (
    arrays_in,
    as_array,
    as_node,
    as_type,
    asarray,
    deliver,
    engine_for,
    mapped,
    nodes_of,
    operands_of,
    require_castable,
    sort_of,
)
from ._promotion import as_real, level_of, promote, stored_type
from ._reductions import all as _all
from ._ufuncs import of_numbers
from ._universal import trunc

__all__ = [
    "allclose", "angle", "around", "array_equal", "astype", "clip", "fix", "imag", "isclose", "iscomplex",
    "isneginf", "isposinf", "isreal", "nan_to_num", "real", "round", "select", "sinc", "where",
]  # fmt: skip


def _as(operand: Any, to: Type) -> Node:
    return cast(operand, to) if type(operand) is Node else number_of(operand, to)


def _are_numbers(*values: Any) -> bool:
    """As a ufunc does, a function of Python's numbers alone gives one."""
    return all(type(value) in PYTHON_NUMBERS for value in values)


def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None, casting: Any = "unsafe") -> Array:
    """The elements as another type. Integers wrap, and floats lose their fractions on becoming integers."""
    x, to = as_array(x) if device is None else asarray(x, device=device), stored_type(dtype)
    require_castable(stored_type(x.dtype), to, casting)
    return as_type(x, to.dtype, copy)


def where(condition: Any, x1: Any = None, x2: Any = None, /) -> Any:
    """`x1` where the condition is true, and `x2` elsewhere. With the condition alone, it is `nonzero`."""
    if x1 is None and x2 is None:
        array = asarray(condition)
        return array.__array_namespace__().nonzero(array)
    if x1 is None or x2 is None:
        raise ValueError("where takes both of its choices, or neither")
    are_ints = type(x1) is int and type(x2) is int
    if not are_ints and (result := recorded(RECORDERS["where"], (condition, x1, x2))) is not None:
        return result if result.shape else asarray(result)

    def compute(test: Any, *choices: Any) -> Node:
        if all(type(each) is int for each in choices) and not all(map(I32.holds, choices)):
            choices = tuple(number_of(each, I64) for each in choices)
        return apply_ufunc("where", test, *choices)

    return asarray(mapped(compute, condition, x1, x2))  # as in NumPy, it is never a scalar


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    """For each element, the choice that goes with the first true condition, or else the default."""
    count = len(condlist)
    if count != len(choicelist) or not count:
        raise ValueError("select takes as many choices as conditions, and at least one")

    def compute(*operands: Any) -> Node:
        conditions, choices = operands[:count], operands[count:]
        if any(level_of(sort_of(each)) != level_of(bool) for each in conditions):
            raise TypeError("the conditions of select are arrays of bools")
        result = _as(choices[-1], promote(map(sort_of, choices)))
        for k in reversed(range(count)):
            result = apply_ufunc("where", conditions[k], choices[k], result)
        return result

    return mapped(compute, *condlist, *choicelist, default)


def clip(
    x: Any,
    /,
    min: Any = None,
    max: Any = None,
    out: Any = None,
    *,
    a_min: Any = None,
    a_max: Any = None,
    where: Any = True,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Any:
    """The elements, raised to `min` and then lowered to `max`. Either may be None."""
    ends = {"maximum": a_min if min is None else min, "minimum": a_max if max is None else max}
    ends = {name: end for name, end in ends.items() if end is not None}

    def compute(x: Any, *limits: Any) -> Node:
        to = promote(map(sort_of, (x, *limits)))
        if dtype is not None:
            require_castable(to, to := stored_type(dtype), casting)
        result = _as(x, to)
        for name, limit in zip(ends, limits, strict=True):
            if type(limit) is int and to.is_integer:  # one beyond the type's own limit does nothing
                low, high = to.limits
                limit = builtins.max(limit, low) if name == "maximum" else builtins.min(limit, high)
            result = apply_ufunc(name, result, limit if dtype is None else _as(limit, to))
        return result

    if out is not None or where is not True:
        targets = [each for each in (out, where) if type(each) is Array]
        engine, operands = operands_of(x, *ends.values(), *targets)
        return deliver(engine, compute(*operands[: 1 + len(ends)]), out, where, casting)
    if dtype is None and _are_numbers(x, *ends.values()):
        for name, limit in ends.items():
            x = of_numbers(RECORDERS[name].rule, (x, limit))
        return x
    return mapped(compute, x, *ends.values())


def _rounded(x: Node, decimals: int) -> Node:
    type = x.form.element
    if type.is_complex and decimals:
        return apply_ufunc(
            "complex", *[_rounded(apply_ufunc(part, x), decimals) for part in ("real", "imag")]
        )
    if type.is_integer:
        return x if decimals >= 0 else _rounded_whole(x, 10 ** builtins.min(-decimals, 20))
    if not decimals:
        return apply_ufunc("rint", x)
    working = cast(x, F32) if type.is_half or type.is_bool else x
    if not working.form.element.holds(scale := 10 ** builtins.min(abs(decimals), 400)):
        return (
            x
            if decimals > 0
            else apply_ufunc("where", apply_ufunc("isfinite", x), apply_ufunc("multiply", x, 0), x)
        )
    there, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
    scaled = apply_ufunc(there, working, float(scale))
    rounded = apply_ufunc(back, apply_ufunc("rint", scaled), float(scale))
    return cast(apply_ufunc("where", apply_ufunc("isinf", scaled), working, rounded), type)


def _rounded_whole(x: Node, unit: int) -> Node:
    if not x.form.element.holds(unit):
        return apply_ufunc("multiply", x, 0)
    count, rest = apply_ufunc("floor_divide", x, unit), apply_ufunc("remainder", x, unit)
    goes_up = apply_ufunc(
        "greater", apply_ufunc("add", rest, apply_ufunc("bitwise_and", count, 1)), unit // 2
    )
    return apply_ufunc("multiply", apply_ufunc("add", count, goes_up), unit)


def round(x: Any, /, decimals: int = 0, out: Any = None) -> Any:
    """To so many decimal places, with ties to the even neighbour. The type stays."""
    if out is None and _are_numbers(x):
        return as_real(np.round(x, decimals).item())
    engine, (node,) = nodes_of(x)
    return deliver(engine, _rounded(node, index(decimals)), out)


around = round


def fix(x: Any, /, out: Any = None) -> Any:
    """Rounded towards zero."""
    return trunc(x, out=out)


def real(x: Any, /) -> Any:
    """A view of the real parts."""
    return (x if _are_numbers(x) else as_array(x)).real


def imag(x: Any, /) -> Any:
    """A view of the imaginary parts, which are zeros for real numbers."""
    return (x if _are_numbers(x) else as_array(x)).imag


def isreal(x: Any, /) -> Any:
    """Whether each imaginary part is zero."""
    return mapped(lambda z: apply_ufunc("equal", apply_ufunc("imag", z), 0), x)


def iscomplex(x: Any, /) -> Any:
    """Whether each imaginary part is not zero."""
    return mapped(lambda z: apply_ufunc("not_equal", apply_ufunc("imag", z), 0), x)


def angle(z: Any, deg: bool = False) -> Any:
    """The phase of each complex number, in radians or in degrees."""
    if _are_numbers(z):
        return np.angle(z, deg).item()
    return mapped(
        lambda z: apply_ufunc("degrees", apply_ufunc("angle", z)) if deg else apply_ufunc("angle", z), z
    )


def sinc(x: Any, /) -> Any:
    """sin(pi * x) / (pi * x), which is 1 at zero."""

    def compute(x: Node) -> Node:
        turned = apply_ufunc("multiply", x, math.pi)
        return apply_ufunc(
            "where", apply_ufunc("equal", x, 0), 1, apply_ufunc("divide", apply_ufunc("sin", turned), turned)
        )

    return np.sinc(x).item() if _are_numbers(x) else mapped(compute, x)


def _is_infinity(x: Any, which: float, out: Any) -> Any:
    def compute(x: Any) -> Node:
        if level_of(sort_of(x)) == level_of(complex):
            raise TypeError("a complex infinity has no sign")
        return apply_ufunc(
            "logical_and", apply_ufunc("isinf", x), apply_ufunc("greater" if which > 0 else "less", x, 0)
        )

    return mapped(compute, x, out=out)


def isposinf(x: Any, /, out: Any = None) -> Any:
    """Whether each element is positive infinity."""
    return _is_infinity(x, math.inf, out)


def isneginf(x: Any, /, out: Any = None) -> Any:
    """Whether each element is negative infinity."""
    return _is_infinity(x, -math.inf, out)


def nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    """With numbers in the place of NaN and the infinities: by default zero, and the type's own limits."""

    def replaced(x: Node) -> Node:
        type = x.form.element
        if type.is_complex:
            return apply_ufunc("complex", *[replaced(apply_ufunc(part, x)) for part in ("real", "imag")])
        if not type.is_float:
            return x
        result = apply_ufunc("where", apply_ufunc("isnan", x), as_node(engine, nan, type), x)
        for infinity, given, limit in zip((-math.inf, math.inf), (neginf, posinf), type.limits, strict=True):
            substitute = as_node(engine, float(limit) if given is None else given, type)
            result = apply_ufunc("where", apply_ufunc("equal", x, infinity), substitute, result)
        if result.form.shape != x.form.shape:
            raise ValueError(f"the substitutes do not broadcast to the shape {x.form.shape}")
        return result

    if _are_numbers(x):
        return np.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf).item()
    engine = engine_for(x, nan, posinf, neginf)
    out = None if copy or not isinstance(x, Array | np.ndarray) else x
    return deliver(engine, replaced(as_node(engine, x)), out)


def _equal_or_nan(equal: Node, a: Any, b: Any) -> Node:
    return apply_ufunc(
        "logical_or", equal, apply_ufunc("logical_and", apply_ufunc("isnan", a), apply_ufunc("isnan", b))
    )


def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""

    def compute(a: Any, b: Any, rtol: Any, atol: Any) -> Node:
        to = promote([sort_of(a), sort_of(b), float])
        a, b = _as(a, to), _as(b, to)
        margin = apply_ufunc("add", atol, apply_ufunc("multiply", rtol, apply_ufunc("abs", b)))
        near = apply_ufunc("less_equal", apply_ufunc("abs", apply_ufunc("subtract", a, b)), margin)
        close = apply_ufunc(
            "logical_or",
            apply_ufunc("logical_and", near, apply_ufunc("isfinite", b)),
            apply_ufunc("equal", a, b),
        )
        return _equal_or_nan(close, a, b) if equal_nan else close

    if not arrays_in([a, b, rtol, atol]):
        close = np.isclose(a, b, rtol, atol, equal_nan)  # of lists, with all their digits
        return asarray(close) if close.ndim else close
    return mapped(compute, a, b, rtol, atol)


def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds everywhere. The answer is read at once."""
    if not arrays_in([a, b, rtol, atol]):
        return np.allclose(a, b, rtol, atol, equal_nan)
    return bool(_all(isclose(a, b, rtol, atol, equal_nan)).item())


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and the same values. The answer is read at once."""
    if not arrays_in([a1, a2]):
        return np.array_equal(a1, a2, equal_nan)
    if a1 is None or a2 is None:
        return False
    engine, (a, b) = operands_of(a1, a2)
    if len({each.form.shape if type(each) is Node else () for each in (a, b)}) > 1:
        return False
    equal = apply_ufunc("equal", a, b)
    return bool(_all(wrap(engine, _equal_or_nan(equal, a, b) if equal_nan else equal)).item())
