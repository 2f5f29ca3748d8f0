"""The intrinsics on Python's own numbers, with floats in float64, for the work that the host does."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..types import BOOL, F32, I32, INT_MIN
from .record import Intrinsic

# These never raise.
_TOTAL: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    "select": lambda condition, a, b: a if condition else b,
    "to_float32": float,
}
_TOTAL_ON_FLOATS = {name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs")}
_TOTAL_ON_BOOLS = {"and": operator.and_, "or": operator.or_, "xor": operator.xor, "not": operator.not_}

# Where these raise, NumPy has the answer that a kernel gives. The others go by their names in `math`.
_ON_FLOATS: dict[str, Callable[..., Any] | None] = {
    "div": operator.truediv,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "powi": math.pow,
    "exp2": lambda x: math.pow(2.0, x),
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "cbrt": lambda x: float(np.cbrt(x)),
    **dict.fromkeys(("floor", "ceil", "trunc")),  # those of `math` give ints
}
_ON_INTEGERS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "floordiv", "mod")},
    "min": min,
    "max": max,
    "to_int32": int,
    "to_uint32": int,
}


@cache
def on_scalars(intrinsic: Intrinsic) -> Callable[..., Any]:
    """The intrinsic as a function of Python's numbers. It is total, and integer results wrap."""
    name, first = intrinsic.name, intrinsic.parameters[0]
    total: dict[str, Callable[..., Any]] = dict(_TOTAL)
    total.update(_TOTAL_ON_FLOATS if first is F32 else _TOTAL_ON_BOOLS if first is BOOL else {})
    if name in total:
        return total[name]
    kinds = [np.float64 if type is F32 else type.dtype.type for type in intrinsic.parameters]

    def with_numpy(*operands: Any) -> Any:
        with np.errstate(all="ignore"):
            return intrinsic.numpy(*[kind(x) for kind, x in zip(kinds, operands, strict=True)]).item()

    gives_integer = intrinsic.result.dtype.kind in "iu"
    if gives_integer:
        python = _ON_INTEGERS.get(name)
    else:
        python = _ON_FLOATS.get(name, getattr(math, name, None)) if first is F32 else None
    if python is None:
        return with_numpy
    least = INT_MIN if intrinsic.result is I32 else 0

    def with_python(*operands: Any) -> Any:
        try:
            result = python(*operands)
        except (ArithmeticError, ValueError):
            return with_numpy(*operands)
        return (result - least) % 2**32 + least if gives_integer else result

    return with_python
