"""Reductions of nodes, by the element-wise functions whose order does not matter."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np

from gpukern_transpiler.formulas.expressions import where
from gpukern_transpiler.types import F32, I32, I64, U64, Type

from ..core.form import Shape
from ..lazy.moves import broadcast_to, reshape
from ..lazy.nodes import Node, Parts, number
from ..lazy.reductions import Reducer, reduce
from ._apply import RECORDERS, apply_ufunc
from ._arithmetic import COMPARISONS, compared, has_nan
from ._casts import cast
from ._rules import function_of

Axes = tuple[int, ...]

_LONGEST_NAIVE = 128  # float32 numbers that NumPy may add one after another

# None where it depends on the type. NumPy has none for those, so they cannot reduce an empty array.
IDENTITIES: dict[str, Any] = {
    **dict.fromkeys(("add", "bitwise_or", "bitwise_xor", "gcd", "hypot"), 0),
    **dict.fromkeys(("minimum", "maximum", "fmin", "fmax")),
    **dict.fromkeys(("logaddexp", "logaddexp2"), -math.inf),
    "multiply": 1,
    "bitwise_and": -1,
    "logical_and": True,
    "logical_or": False,
    "logical_xor": False,
}
_NAMES = {
    "add": "sum",
    "multiply": "prod",
    "minimum": "min",
    "maximum": "max",
    "logical_and": "all",
    "logical_or": "any",
}


def identity_of(name: str, type: Type) -> Any:
    if (identity := IDENTITIES[name]) is not None:
        return type.wrap(identity) if type.is_integer or type.is_bool else identity
    if type.is_integer or type.is_bool:
        return type.limits["min" in name]
    end = math.nan if name in ("fmin", "fmax") else math.inf if name == "minimum" else -math.inf
    return complex(end, end) if type.is_complex else end


def _element(parts: Parts) -> Any:
    return parts if len(parts) > 1 else parts[0]


@cache
def _reducer(name: str, type: Type) -> Reducer:
    function = function_of(RECORDERS[name].rule, (type, type), (type, type))
    ufunc: np.ufunc = getattr(np, name)

    def with_numpy(x: Any, axis: Axes) -> Any:
        dtype = x.dtype
        if (
            name == "add"
            and type.carrier.is_float
            and not type.is_wide
            and count_along(x.shape, axis) > _LONGEST_NAIVE
        ):
            dtype = np.result_type(dtype, np.float64)
        return ufunc.reduce(x, axis, dtype)

    return Reducer(_NAMES.get(name, name), with_numpy, identity_of(name, type), function.merge)


@cache
def _finder(name: str, type: Type) -> Reducer:
    """A NaN beats any number, and of two that tie the first wins."""
    compare = COMPARISONS["less" if name == "argmin" else "greater"]

    def merge(a: Parts, b: Parts) -> Parts:
        old, new, is_earlier = _element(a[:-1]), _element(b[:-1]), b[-1] < a[-1]
        wins = compared(compare, new, old) | (compared(COMPARISONS["equal"], new, old) & is_earlier)
        if type.is_float or type.is_complex:
            wins |= has_nan(new) & (is_earlier | ~has_nan(old))
        return tuple(where(wins, y, x) for x, y in zip(a, b, strict=True))

    identity = identity_of("minimum" if name == "argmin" else "maximum", type)
    return Reducer(name, getattr(np, name), identity, merge, finds=True)


def count_along(shape: Shape, axes: Axes) -> int:
    return math.prod([shape[axis] for axis in axes])


def with_axes(result: Node, shape: Shape, axes: Axes) -> Node:
    """The result of reducing an array of that shape, with the axes that it lost as ones."""
    return reshape(result, tuple([1 if axis in axes else length for axis, length in enumerate(shape)]))


def total_type(type: Type) -> Type:
    """That of a sum or a product. Integers get 64 bits, so that no total wraps unnoticed."""
    return U64 if type.is_unsigned else I64 if type.is_signed or type.is_bool else type


def masked(node: Node, mask: Node | None, filler: Any) -> Node:
    if mask is None:
        return node
    chosen = apply_ufunc("where", mask, node, number(filler, node.form.element))
    if chosen.form.shape != node.form.shape:
        raise ValueError(
            f"`where` has shape {mask.form.shape}, which does not broadcast to {node.form.shape}"
        )
    return chosen


def reduced(name: str, node: Node, axes: Axes, to: Type, mask: Node | None = None) -> Node:
    """The node as that type, reduced by a function of `IDENTITIES`. An empty one gives the identity."""
    source, working = node.form.element, to
    if to.is_half:
        node, working = cast(node, to), F32
    elif name == "add" and to.is_integer and (source.is_bool or source.is_integer) and to.bits > source.bits:
        largest = max(map(abs, source.limits)) * count_along(node.form.shape, axes)
        working = I32 if I32.holds(largest) else to
    node = masked(cast(node, working), mask, identity_of(name, working))
    return cast(reduce(node, _reducer(name, working), axes) if axes else node, to)


def counted(mask: Node, shape: Shape, axes: Axes) -> Node:
    """How many are true, once it is broadcast to that shape."""
    return reduced(
        "add", broadcast_to(mask, shape), axes, I32 if I32.holds(count_along(shape, axes)) else I64
    )


def found(name: str, node: Node, axes: Axes) -> Node:
    """`argmin` or `argmax`, along one axis or all."""
    count = count_along(node.form.shape, axes)
    if not count:
        raise ValueError(f"attempt to get {name} of an empty sequence")
    if not I32.holds(count):
        raise ValueError(f"{name} gives an int32, which cannot number {count:,} elements")
    return reduce(node, _finder(name, node.form.element), axes) if axes else number(0, I32)
