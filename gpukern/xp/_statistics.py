"""Means, spreads and differences."""

from __future__ import annotations

import math
from operator import index
from typing import Any

from gpukern_transpiler.ir import FaultKind
from gpukern_transpiler.types import F32, F64, I64, Type

from ..lazy.moves import broadcast_to, view
from ..lazy.nodes import Node, number
from ..lazy.windows import Window, strides_of
from ._apply import apply_ufunc, number_of
from ._array import wrap
from ._casts import cast
from ._faults import required
from ._joining import joined
from ._operands import as_node, engine_for, operands_of
from ._promotion import promote, real_type, stored_type
from ._reducers import count_along, counted, reduced
from ._reductions import Reduction
from ._shortcuts import replayed, takes_a_mask
from ._windows import axis_from

__all__ = ["average", "diff", "mean", "nanmean", "nanstd", "nanvar", "std", "var"]


def _inexact(type: Type) -> Type:
    return type if type.is_float or type.is_complex else F64


def _types(reduction: Reduction, dtype: Any) -> tuple[Type, Type]:
    """That of the result, and the one to work in."""
    to = _inexact(reduction.element) if dtype is None else stored_type(dtype)
    return to, F32 if to.is_half else _inexact(to)


def _per_element(total: Node, reduction: Reduction, correction: float = 0) -> Node:
    """The total over the number of its terms less the correction, or NaN if that leaves none."""
    real = real_type(total.form.element)
    if reduction.mask is None:
        rest = count_along(reduction.shape, reduction.axes) - correction
        count = number(rest if rest > 0 else math.nan, real)
    else:
        count = cast(counted(reduction.mask, reduction.shape, reduction.axes), real)
        if correction:
            count = apply_ufunc("subtract", count, correction)
            count = apply_ufunc("where", apply_ufunc("greater", count, 0), count, math.nan)
    if not total.form.element.is_complex:
        return apply_ufunc("divide", total, count)
    parts = [apply_ufunc("divide", apply_ufunc(part, total), count) for part in ("real", "imag")]
    return apply_ufunc("complex", *parts)


def _mean(reduction: Reduction, working: Type) -> Node:
    element = reduction.element
    is_exact = element.is_bool or (element.is_integer and not element.is_wide)
    total = reduced("add", reduction.node, reduction.axes, I64 if is_exact else working, reduction.mask)
    return _per_element(cast(total, working), reduction)


def _give_mean(reduction: Reduction, dtype: Any) -> Any:
    to, working = _types(reduction, dtype)
    return reduction.finish(cast(_mean(reduction, working), to))


@replayed
@takes_a_mask
def mean(
    x: Any,
    /,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """The arithmetic mean, which is NaN for no elements. That of integers is a float64 by default."""
    return _give_mean(Reduction(x, axis, keepdims, out, where), dtype)


def nanmean(
    x: Any,
    /,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """The mean of the elements that are not NaN."""
    return _give_mean(Reduction(x, axis, keepdims, out, where).skip_nan(), dtype)


def _give_spread(reduction: Reduction, dtype: Any, ddof: Any, correction: Any, mean: Any, root: bool) -> Any:
    if ddof and correction:
        raise ValueError("`ddof` and `correction` are two names for one thing: give only one")
    to, working = _types(reduction, dtype)
    if reduction.element.is_complex:
        working = promote([working, complex])
    if mean is None:
        centre = reduction.kept(_mean(reduction, working))
    else:
        centre = as_node(reduction.engine, mean, working)
    gaps = apply_ufunc("subtract", cast(reduction.node, working), centre)
    if gaps.form.shape != reduction.shape:
        raise ValueError(
            f"`mean` has shape {centre.form.shape}, which does not broadcast to {reduction.shape}"
        )
    if working.is_complex:
        squares = apply_ufunc("real", apply_ufunc("multiply", gaps, apply_ufunc("conj", gaps)))
    else:
        squares = apply_ufunc("square", gaps)
    total = reduced("add", squares, reduction.axes, real_type(working), reduction.mask)
    variance = _per_element(total, reduction, float(ddof or correction))
    result = apply_ufunc("sqrt", variance) if root else variance
    return reduction.finish(cast(result, real_type(to) if dtype is None else to))


@replayed
@takes_a_mask
def var(
    x: Any,
    /,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float = 0.0,
) -> Any:
    """The squared distances from the mean, summed and divided by their number less `correction` or `ddof`."""
    return _give_spread(Reduction(x, axis, keepdims, out, where), dtype, ddof, correction, mean, False)


@replayed
@takes_a_mask
def std(
    x: Any,
    /,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float = 0.0,
) -> Any:
    """The square root of `var`."""
    return _give_spread(Reduction(x, axis, keepdims, out, where), dtype, ddof, correction, mean, True)


def nanvar(
    x: Any,
    /,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float = 0.0,
) -> Any:
    """`var` of the elements that are not NaN."""
    return _give_spread(
        Reduction(x, axis, keepdims, out, where).skip_nan(), dtype, ddof, correction, mean, False
    )


def nanstd(
    x: Any,
    /,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float = 0.0,
) -> Any:
    """`std` of the elements that are not NaN."""
    return _give_spread(
        Reduction(x, axis, keepdims, out, where).skip_nan(), dtype, ddof, correction, mean, True
    )


def _spread_weights(weights: Node, reduction: Reduction, axis: Any) -> Node:
    """Weights have the array's shape, or the lengths of the axes in the order in which those are given."""
    own, shape = weights.form.shape, reduction.shape
    if own == shape:
        return weights
    if axis is None:
        raise TypeError(f"weights of shape {own} need an axis, for an array of shape {shape}")
    axes = [each % len(shape) for each in (axis if isinstance(axis, tuple | list) else [axis])]
    if own != tuple(shape[each] for each in axes):
        raise ValueError(f"weights of shape {own} do not match axis {axis} of an array of shape {shape}")
    strides = dict(zip(axes, strides_of(own), strict=True))
    return view(weights, Window(shape, tuple(strides.get(each, 0) for each in range(len(shape)))))


def average(
    x: Any, /, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    """The weighted mean. With `returned`, also the sum of the weights, which is a fault if it is zero."""
    engine = engine_for(x, weights)
    reduction = Reduction(wrap(engine, as_node(engine, x)), axis, keepdims)
    to, working = _types(reduction, None)
    if weights is None:
        result = _mean(reduction, working)
        scale = broadcast_to(number(count_along(reduction.shape, reduction.axes), to), result.form.shape)
    else:
        factors = _spread_weights(as_node(engine, weights, wide=to.is_wide), reduction, axis)
        to, working = _types(reduction, promote([to, factors.form.element]).dtype)
        factors = cast(factors, working)
        scale = reduced("add", factors, reduction.axes, working)
        total = reduced("add", apply_ufunc("multiply", reduction.node, factors), reduction.axes, working)
        result, cause = apply_ufunc("divide", total, scale), "the weights add up to zero"
        result = required(
            result, apply_ufunc("not_equal", scale, 0), "average", cause, FaultKind.ZERO_DIVISION
        )
    answer = reduction.finish(cast(result, to))
    return (answer, reduction.finish(cast(scale, to))) if returned else answer


def diff(x: Any, /, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    """Each element less the one before it along an axis, `n` times over. Of bools, whether they differ."""
    if index(n) < 0:
        raise ValueError(f"the order of a difference cannot be negative, but this is {n}")
    engine, pieces = operands_of(*[each for each in (prepend, x, append) if each is not None])
    node = pieces[prepend is not None]
    if type(node) is not Node or not (shape := node.form.shape):
        raise ValueError("diff needs an array with at least one axis")
    axis = axis_from(axis, len(shape))
    if len(pieces) > 1 and n:
        to = promote([each.form.element if type(each) is Node else type(each) for each in pieces])
        pieces = [cast(each, to) if type(each) is Node else number_of(each, to) for each in pieces]
        edge = (*shape[:axis], 1, *shape[axis + 1 :])
        node = joined(
            engine, [each if each.form.shape else broadcast_to(each, edge) for each in pieces], axis
        )
    for _ in range(min(n, node.form.shape[axis])):
        shape, strides = node.form.shape, strides_of(node.form.shape)
        shorter = (*shape[:axis], shape[axis] - 1, *shape[axis + 1 :])
        later, earlier = [view(node, Window(shorter, strides, offset)) for offset in (strides[axis], 0)]
        node = apply_ufunc("not_equal" if node.form.element.is_bool else "subtract", later, earlier)
    return wrap(engine, node)
