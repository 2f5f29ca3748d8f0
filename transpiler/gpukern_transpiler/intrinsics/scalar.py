"""The intrinsics on Python's own numbers, with floats in float64, for the work that the host does."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..types import TYPES, Kind
from .record import Intrinsic

# These never raise.
_TOTAL: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    "select": lambda condition, a, b: a if condition else b,
    **{f"to_{type}": float for type in TYPES if type.is_float},
}
_TOTAL_BY_KIND: dict[Kind, dict[str, Callable[..., Any]]] = {
    Kind.FLOAT: {name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs")},
    Kind.BOOL: {"and": operator.and_, "or": operator.or_, "xor": operator.xor, "not": operator.not_},
}

# Where these raise, NumPy has the answer that a kernel gives. The others go by their names in `math`.
_ON_FLOATS: dict[str, Callable[..., Any] | None] = {
    "div": operator.truediv,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "powi": math.pow,
    "exp2": lambda x: math.pow(2.0, x),
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "cbrt": None,  # that of `math` misses some whole roots
    **dict.fromkeys(("floor", "ceil", "trunc")),  # those of `math` give ints
}
_ON_INTEGERS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "floordiv", "mod")},
    "min": min,
    "max": max,
    **{f"to_{type}": int for type in TYPES if type.is_integer},
}


@cache
def on_scalars(intrinsic: Intrinsic) -> Callable[..., Any]:
    """The intrinsic as a function of Python's numbers. It is total, and integer results wrap."""
    name, first = intrinsic.name, intrinsic.parameters[0]
    total = _TOTAL.get(name) or _TOTAL_BY_KIND.get(first.kind, {}).get(name)
    rounds = intrinsic.result.is_float and intrinsic.result.bits < first.bits  # as `np.float32(x)` in double
    if total and not rounds:
        return total
    kinds = [np.float64 if type.is_float else type.dtype.type for type in intrinsic.parameters]

    def with_numpy(*operands: Any) -> Any:
        with np.errstate(all="ignore"):
            return intrinsic.numpy(*[kind(x) for kind, x in zip(kinds, operands, strict=True)]).item()

    gives_integer = intrinsic.result.is_integer
    if gives_integer:
        python = _ON_INTEGERS.get(name)
    else:
        python = _ON_FLOATS.get(name, getattr(math, name, None)) if first.is_float else None
    if python is None:
        return with_numpy
    least, count = intrinsic.result.limits[0], 2**intrinsic.result.bits

    def with_python(*operands: Any) -> Any:
        try:
            result = python(*operands)
        except (ArithmeticError, ValueError):
            return with_numpy(*operands)
        return (result - least) % count + least if gives_integer else result

    return with_python
