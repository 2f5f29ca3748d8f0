"""NumPy's reductions and products, and the functions of numbers that it applies to each element."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from ...types import STORED_TYPES
from .. import complexes, operators
from ..arrays import core, reductions, views
from ..arrays.core import as_array
from ..arrays.elementwise import broadcast
from ..context import Context
from ..values import FALSE, NONE, Array, Extent, Index, Literal, NDArray, Numeric, Slice, Text, Value
from . import complex_maths, maths  # noqa: F401  (their functions are extended to arrays here)
from .array_making import dtype_named, flag, ravel
from .registry import BUILT_INS, built_in_for, implements, on_arrays

_ZERO, _LAST, _ALL = Literal(0), Literal(-1), Slice(NONE, NONE, NONE)


def _reduce(
    ctx: Context, name: str, reducer: reductions.Reducer, a: Value, axis: Value, dtype: Value, keepdims: Value
) -> Value:
    array, type = as_array(ctx, a, f"`{name}`"), dtype_named(ctx, dtype)
    if type is not None:
        if type.is_bool or (type.is_integer and (type.bits < 32 or name not in ("sum", "prod"))):
            raise ctx.error(f"`{name}` cannot compute in {type}", "convert its result instead")
        array = views.copied(ctx, array, type)
    axes = reductions.axes_of(ctx, axis, array.ndim)
    return reductions.reduced(ctx, array, reducer, axes, flag(ctx, keepdims, "keepdims"))


def _register_reduction(name: str, reducer: reductions.Reducer) -> None:
    def typed(
        ctx: Context, a: Value, axis: Value = NONE, dtype: Value = NONE, *, keepdims: Value = FALSE
    ) -> Value:
        return _reduce(ctx, name, reducer, a, axis, dtype, keepdims)

    def plain(ctx: Context, a: Value, axis: Value = NONE, *, keepdims: Value = FALSE) -> Value:
        return _reduce(ctx, name, reducer, a, axis, NONE, keepdims)

    lower: Any = typed if name in ("sum", "prod", "mean") else plain
    implements(getattr(np, name), getattr(np, f"a{name}" if name in ("min", "max") else name))(lower)


for _name, _reducer in reductions.REDUCERS.items():
    _register_reduction(_name, _reducer)


def _register_spread(name: str) -> None:
    @implements(getattr(np, name))
    def lower(
        ctx: Context,
        a: Value,
        axis: Value = NONE,
        dtype: Value = NONE,
        *,
        ddof: Value = _ZERO,
        keepdims: Value = FALSE,
    ) -> Value:
        return _reduce(ctx, name, partial(reductions.variance, ddof, name == "std"), a, axis, dtype, keepdims)


def _register_running(name: str, symbol: str) -> None:
    @implements(getattr(np, name))
    def lower(ctx: Context, a: Value, axis: Value = NONE) -> Value:
        array = as_array(ctx, a, f"`{name}`")
        shape, type = core.fixed_shape(ctx, array, f"`{name}`"), reductions.widest(ctx, array.dtype)
        terms = [reductions.as_term(ctx, item, type) for item in core.items_of(ctx, array, f"`{name}`")]
        table = np.array(terms, object).reshape(len(terms) if axis is NONE else shape)
        along = np.moveaxis(table, 0 if axis is NONE else reductions.axis_of(ctx, axis, array.ndim), -1)
        for index in np.ndindex(along.shape[:-1]):
            along[index] = list(accumulate(along[index], partial(complexes.binary, ctx, symbol)))
        return core.from_items(ctx, table.shape, list(table.flat), type)


_register_spread("var")
_register_spread("std")
_register_running("cumsum", "+")
_register_running("cumprod", "*")


@implements(np.matmul)
def _matmul(ctx: Context, a: Value, b: Value, /) -> Value:
    return reductions.matmul(ctx, as_array(ctx, a, "`matmul`"), as_array(ctx, b, "`matmul`"), "`matmul`")


@on_arrays(np.dot)
def _dot(ctx: Context, a: Value, b: Value) -> Value:
    if isinstance(a, Numeric) or isinstance(b, Numeric):
        return operators.binary(ctx, "*", a, b)
    return reductions.matmul(ctx, as_array(ctx, a, "`np.dot`"), as_array(ctx, b, "`np.dot`"), "`np.dot`")


@implements(np.outer)
def _outer(ctx: Context, a: Value, b: Value) -> Value:
    return operators.binary(ctx, "*", views.view(ctx, ravel(ctx, a), [_ALL, NONE]), ravel(ctx, b))


@implements(np.trace)
def _trace(ctx: Context, a: Value) -> Value:
    array = as_array(ctx, a, "`trace`")
    if array.ndim != 2:
        raise ctx.error("`trace` needs an array with two axes")
    (rows, columns), size = array.shape, ctx.build.op("min", *map(core.count, array.shape))
    length = min(rows, columns) if isinstance(rows, int) and isinstance(columns, int) else Extent(size)

    def diagonal(index: Index) -> Numeric:
        return core.element(ctx, array, index * 2)

    return reductions.total(ctx, (length,), diagonal, array.dtype)


@implements(np.diff)
def _diff(ctx: Context, a: Value, *, axis: Value = _LAST) -> Value:
    array = replace(as_array(ctx, a, "`np.diff`"), origins=())
    before = [_ALL] * reductions.axis_of(ctx, axis, array.ndim)
    cuts = Slice(Literal(1), NONE, NONE), Slice(NONE, _LAST, NONE)
    later, earlier = (views.view(ctx, array, [*before, cut]) for cut in cuts)
    return operators.binary(ctx, "^" if array.dtype.is_bool else "-", later, earlier)


@implements(np.allclose)
def _allclose(ctx: Context, a: Value, b: Value, **tolerances: Value) -> Value:
    close = broadcast(ctx, "`np.allclose`", partial(_of_numbers, ctx, np.isclose, tolerances), a, b)
    return BUILT_INS[id(np.all)].lower(ctx, close) if core.is_array(close) else close


def _of_numbers(ctx: Context, function: Any, keywords: dict[str, Value], *numbers: Value) -> Value:
    """It is looked up for the elements, since they may be complex."""
    built_in = built_in_for(function, numbers, keywords)
    assert built_in is not None
    return built_in.call(ctx, function.__name__, numbers, keywords)


@implements(np.ndarray.clip)
def _clip(ctx: Context, a: Value, min: Value = NONE, max: Value = NONE) -> Value:
    return BUILT_INS[id(np.clip)].lower(ctx, a, min, max)


def _register_elementwise(function: Any, takes_rows: bool) -> None:
    name = f"`{function.__name__}`"

    def lower(ctx: Context, *args: Value, **keywords: Value) -> Value:
        return broadcast(ctx, name, partial(_of_numbers, ctx, function, keywords), *args)

    on_arrays(function, takes_rows=takes_rows)(lower)


for _function in (*vars(np).values(), abs):
    _is_known = (isinstance(_function, np.ufunc) or _function is abs) and id(_function) in BUILT_INS
    if _is_known and _function not in (np.matmul, np.divmod):
        _register_elementwise(_function, _function is np.conjugate)
for _function in (np.where, np.round, np.around):
    _register_elementwise(_function, False)
for _function in (np.angle, np.isclose):
    _register_elementwise(_function, True)


def _register_part(function: Any) -> None:
    name = f"`{function.__name__}`"

    @on_arrays(function, takes_rows=True)
    def lower(ctx: Context, val: Value) -> Value:
        """NumPy gives a view, or for the real part of real numbers the array itself."""
        array = as_array(ctx, val, name)
        if function is np.real and not array.dtype.is_complex and isinstance(val, NDArray | Array):
            return array
        part = broadcast(ctx, name, partial(_of_numbers, ctx, function, {}), array)
        is_view = array.dtype.is_complex and isinstance(val, NDArray | Array)
        return views.in_place_of(ctx, array, part) if is_view and isinstance(part, NDArray) else part


_register_part(np.real)
_register_part(np.imag)


@on_arrays(np.invert)
def _invert(ctx: Context, x: Value, /) -> Value:
    return operators.unary(ctx, "~", x)


def _register_conversion(function: Any) -> None:
    @on_arrays(function, takes_rows=True)
    def lower(ctx: Context, x: Value, /) -> Value:
        array = as_array(ctx, x, "this")
        copy = views.copied(ctx, array, dtype_named(ctx, Text(np.dtype(function).name)))
        host = array.storage.host
        if host and ctx.is_written(host) and host.type.element.dtype == function:  # NumPy makes no copy
            return views.in_place_of(ctx, array, copy)
        return copy


for _dtype in STORED_TYPES:
    _register_conversion(_dtype.type)
