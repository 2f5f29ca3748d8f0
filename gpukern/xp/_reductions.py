"""Sums, products, extremes and truth along any axes."""

from __future__ import annotations

import math
from operator import index
from typing import Any

import numpy as np

from gpukern_transpiler.types import BOOL, Type

from ..core.form import Shape
from ..lazy.nodes import Node
from ._apply import RECORDERS, apply_ufunc
from ._casts import cast
from ._faults import required
from ._operands import as_node, deliver, engine_for, mask_of
from ._promotion import stored_type
from ._reducers import IDENTITIES, Axes, count_along, counted, found, masked, reduced, total_type, with_axes
from ._shortcuts import replayed, takes_a_mask
from ._windows import axes_from

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "max", "min", "nanargmax", "nanargmin",
    "nanmax", "nanmin", "nanprod", "nansum", "prod", "ptp", "sum",
]  # fmt: skip


def axes_of(axis: Any, rank: int) -> Axes:
    """An axis, some of them, or None for all, in order and counted from the start."""
    return tuple(range(rank) if axis is None else sorted(axes_from(axis, rank)))


class Reduction:
    """What every reduction makes of its arguments, and of its result."""

    def __init__(self, x: Any, axis: Any, keepdims: bool, out: Any = None, where: Any = True) -> None:
        self.engine = engine_for(x, where)
        self.node = as_node(self.engine, x)
        self.mask = None if where is True else mask_of(self.engine, where)
        self.shape: Shape = self.node.form.shape
        self.element: Type = self.node.form.element
        self.axes = () if not self.shape and axis in (0, -1) else axes_of(axis, len(self.shape))
        self.keepdims, self.out = keepdims, out

    def skip_nan(self) -> Reduction:
        if self.element.is_float or self.element.is_complex:
            is_number = apply_ufunc("equal", self.node, self.node)
            self.mask = masked(is_number, self.mask, False)
        return self

    def kept(self, result: Node) -> Node:
        return with_axes(result, self.shape, self.axes)

    def finish(self, result: Node) -> Any:
        result = self.kept(result) if self.keepdims else result
        if (shape := getattr(self.out, "shape", result.form.shape)) != result.form.shape:
            raise ValueError(f"`out` has shape {shape}, but the result has shape {result.form.shape}")
        return deliver(self.engine, result, self.out)

    def by(self, name: str, dtype: Any = None, initial: Any = None) -> Node:
        """As the `reduce` method of the ufunc of that name."""
        if dtype is not None:
            to = stored_type(dtype)
        elif name in ("add", "multiply"):
            to = total_type(self.element)
            if self.out is not None and np.can_cast(to.dtype, getattr(self.out, "dtype", bool)):
                to = stored_type(self.out.dtype)
        else:
            to = self.element
        to = RECORDERS[name].rule.loop_for((to, to))[0]
        if IDENTITIES[name] is None and initial is None:
            if self.mask is not None:
                raise ValueError(f"{name} has no identity, so a reduction with `where` needs `initial`")
            if not count_along(self.shape, self.axes):
                raise ValueError(f"zero-size array to reduction operation {name} which has no identity")
        result = reduced(name, self.node, self.axes, to, self.mask)
        if initial is None:
            return result
        if (first := as_node(self.engine, initial, to)).form.shape:
            raise ValueError(f"`initial` is one number, not an array of shape {first.form.shape}")
        return apply_ufunc(name, result, first)

    def give(self, name: str, dtype: Any = None, initial: Any = None) -> Any:
        return self.finish(self.by(name, dtype, initial))


@replayed
@takes_a_mask
def sum(
    x: Any,
    /,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The total. That of bools or integers is an int64 or a uint64, unless `dtype` says otherwise."""
    return Reduction(x, axis, keepdims, out, where).give("add", dtype, initial)


@replayed
@takes_a_mask
def prod(
    x: Any,
    /,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The product, of the same type as a sum."""
    return Reduction(x, axis, keepdims, out, where).give("multiply", dtype, initial)


def nansum(
    x: Any,
    /,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The total of the elements that are not NaN."""
    return Reduction(x, axis, keepdims, out, where).skip_nan().give("add", dtype, initial)


def nanprod(
    x: Any,
    /,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The product of the elements that are not NaN."""
    return Reduction(x, axis, keepdims, out, where).skip_nan().give("multiply", dtype, initial)


@replayed
def min(
    x: Any,
    /,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The least element, or NaN if there is one."""
    return Reduction(x, axis, keepdims, out, where).give("minimum", None, initial)


@replayed
def max(
    x: Any,
    /,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The greatest element, or NaN if there is one."""
    return Reduction(x, axis, keepdims, out, where).give("maximum", None, initial)


amin, amax = min, max


def nanmin(
    x: Any,
    /,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The least element, which is NaN only if all are."""
    return Reduction(x, axis, keepdims, out, where).give("fmin", None, initial)


def nanmax(
    x: Any,
    /,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The greatest element, which is NaN only if all are."""
    return Reduction(x, axis, keepdims, out, where).give("fmax", None, initial)


def ptp(x: Any, /, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    """The greatest element less the least."""
    reduction = Reduction(x, axis, keepdims, out)
    return reduction.finish(apply_ufunc("subtract", reduction.by("maximum"), reduction.by("minimum")))


@replayed
@takes_a_mask
def all(x: Any, /, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
    """Whether no element is zero."""
    return Reduction(x, axis, keepdims, out, where).give("logical_and")


@replayed
@takes_a_mask
def any(x: Any, /, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
    """Whether some element is not zero."""
    return Reduction(x, axis, keepdims, out, where).give("logical_or")


@replayed
def count_nonzero(x: Any, /, axis: Any = None, *, keepdims: bool = False) -> Any:
    """How many elements are not zero, as an int32."""
    reduction = Reduction(x, axis, keepdims)
    return reduction.finish(counted(cast(reduction.node, BOOL), reduction.shape, reduction.axes))


def _index_of(name: str, x: Any, axis: Any, out: Any, keepdims: bool, skips_nan: bool = False) -> Any:
    reduction = Reduction(x, None if axis is None else index(axis), keepdims, out)
    mask = reduction.skip_nan().mask if skips_nan else None
    result = found(
        name, masked(reduction.node, mask, math.inf if name == "argmin" else -math.inf), reduction.axes
    )
    if mask is not None:
        has_number = reduced("logical_or", mask, reduction.axes, BOOL)
        result = required(result, has_number, f"nan{name}", "all the elements of a slice are NaN")
    return reduction.finish(result)


@replayed
def argmin(x: Any, /, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    """The index of the first NaN, or else of the first least element. With no axis, it counts in C order."""
    return _index_of("argmin", x, axis, out, keepdims)


@replayed
def argmax(x: Any, /, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    """As `argmin`, for the greatest element."""
    return _index_of("argmax", x, axis, out, keepdims)


def nanargmin(x: Any, /, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    """As `argmin`, with infinity for NaN. A slice of nothing but NaN is a fault."""
    return _index_of("argmin", x, axis, out, keepdims, skips_nan=True)


def nanargmax(x: Any, /, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    """As `nanargmin`, for the greatest element."""
    return _index_of("argmax", x, axis, out, keepdims, skips_nan=True)
