"""NumPy's functions that make arrays, and that change their shapes."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from ... import ir
from ...types import C128, STORED_TYPES, Type, computed
from .. import arithmetic, lists
from ..arrays import core, storage, views, writing
from ..arrays.core import as_array, from_items
from ..arrays.elementwise import fitted, operand, reader
from ..arrays.reductions import axes_of, axis_of
from ..complexes import numeric
from ..context import Context
from ..descriptions import describe, shape_name
from ..iteration import collect
from ..numbers import as_float, as_index, constant, fixed_int, integer, is_float, known, number
from ..values import (
    NONE,
    TRUE,
    Array,
    Host,
    Index,
    Items,
    Literal,
    NDArray,
    Numeric,
    Scalar,
    Slice,
    Text,
    Value,
)
from .conversions import refuse_wide
from .registry import implements

_ZERO, _ONE, _FIFTY = Literal(0), Literal(1), Literal(50)
_ALL, _BACKWARDS = Slice(NONE, NONE, NONE), Slice(NONE, NONE, Literal(-1))


def dtype_named(ctx: Context, value: Value) -> Type | None:
    if value is NONE:
        return None
    given = value.value if isinstance(value, Text | Host) else None
    if isinstance(value, Host) and isinstance(given, np.dtype):
        ctx.bindings.guard(value.path, "same", given)
    if isinstance(given, type) and given in (float, int, complex):
        return {float: ctx.float_type, int: ctx.int_type, complex: computed(C128, ctx.double)}[given]
    try:
        found = STORED_TYPES.get(np.dtype(given)) if isinstance(given, str | type | np.dtype) else None
    except TypeError:
        found = None
    if found is None:
        raise ctx.error(
            f"{describe(value)} is not a dtype of numbers", "give one such as `np.float32`", value
        )
    if found.is_unsigned:
        refuse_wide(ctx, found, f"`np.{found}`")
    return found


def flag(ctx: Context, value: Value, name: str) -> bool:
    return bool(fixed_int(ctx, value, f"`{name}`"))


def _lengths(ctx: Context, value: Value) -> tuple[int, ...]:
    parts = collect(ctx, value) if core.is_array_like(value) else [value]
    return tuple([fixed_int(ctx, part, "the shape of an array") for part in parts])


def _shape(ctx: Context, value: Value) -> tuple[int, ...]:
    shape = _lengths(ctx, value)
    if min(shape, default=0) < 0:
        raise ctx.error(f"an array cannot have the shape {shape}")
    storage.check_size(ctx, prod(shape))
    return shape


@implements(np.array, np.copy)
def _array(ctx: Context, object: Value, dtype: Value = NONE) -> Value:
    type = dtype_named(ctx, dtype)
    if isinstance(object, NDArray | Array) or (isinstance(object, Scalar) and object.each):
        return views.copied(ctx, as_array(ctx, object, "`np.array`"), type)
    return from_items(ctx, *core.nested(ctx, object, "`np.array`"), type)


@implements(np.asarray, np.asanyarray)
def _asarray(ctx: Context, a: Value, dtype: Value = NONE) -> Value:
    if isinstance(a, NDArray | Array):
        array = as_array(ctx, a, "`np.asarray`")
        if dtype_named(ctx, dtype) in (None, array.dtype) and not (isinstance(a, Array) and a.is_list):
            return array
    return _array(ctx, a, dtype)


@implements(np.ndarray.astype)
def _astype(ctx: Context, a: Value, dtype: Value) -> Value:
    return _array(ctx, a, dtype)


@implements(np.full)
def _full(ctx: Context, shape: Value, fill_value: Value, dtype: Value = NONE) -> Value:
    return _filled(ctx, _shape(ctx, shape), fill_value, dtype_named(ctx, dtype))


def _filled(ctx: Context, shape: tuple[int, ...], value: Value, dtype: Type | None) -> Value:
    if isinstance(value, Numeric):
        return from_items(ctx, shape, [value] * prod(shape), dtype or storage.dtype_of(ctx, [value]))
    read = reader(ctx, fitted(ctx, value, shape), shape, "`np.full`")
    return from_items(ctx, shape, [read(index) for index in storage.indexes(shape)], dtype)


@implements(np.full_like)
def _full_like(ctx: Context, a: Value, fill_value: Value, dtype: Value = NONE) -> Value:
    array = as_array(ctx, a, "this")
    return _filled(
        ctx, core.fixed_shape(ctx, array, "this"), fill_value, dtype_named(ctx, dtype) or array.dtype
    )


def _register_filled(function: Any, like: Any, value: Value) -> None:
    @implements(function)
    def new(ctx: Context, shape: Value, dtype: Value = NONE) -> Value:
        return _filled(ctx, _shape(ctx, shape), value, dtype_named(ctx, dtype) or ctx.float_type)

    @implements(like)
    def alike(ctx: Context, a: Value, dtype: Value = NONE) -> Value:
        return _full_like(ctx, a, value, dtype)


_register_filled(np.zeros, np.zeros_like, _ZERO)
_register_filled(np.empty, np.empty_like, _ZERO)
_register_filled(np.ones, np.ones_like, _ONE)


@implements(np.eye)
def _eye(ctx: Context, N: Value, M: Value = NONE, k: Value = _ZERO, dtype: Value = NONE) -> Value:
    shape, above = _shape(ctx, Items((N, N if M is NONE else M))), fixed_int(ctx, k, "`k`")
    items = [_ONE if j - i == above else _ZERO for i in range(shape[0]) for j in range(shape[1])]
    return from_items(ctx, shape, items, dtype_named(ctx, dtype) or ctx.float_type)


@implements(np.identity)
def _identity(ctx: Context, n: Value, dtype: Value = NONE) -> Value:
    return _eye(ctx, n, dtype=dtype)


@implements(np.arange)
def _arange(ctx: Context, start: Value, stop: Value = NONE, step: Value = _ONE, dtype: Value = NONE) -> Value:
    ends = (_ZERO, start, step) if stop is NONE else (start, stop, step)
    first, beyond, stride = (number(ctx, end, "`np.arange`") for end in ends)
    if any(map(is_float, (first, beyond, stride))):
        distance = known(arithmetic.binary(ctx, "-", beyond, first))
    else:
        distance = views.distance_between(ctx, first, beyond)
    each = known(stride)
    if distance is None or each is None:
        hint = "use `range` in a loop, or add to an array of a fixed size, as in `x + np.arange(3)`"
        raise ctx.error("the size of `np.arange` must be known when the kernel is compiled", hint)
    if not each.value or not np.isfinite(float(distance.value) / each.value):
        raise ctx.error("this `np.arange` has no end")
    for guard in sorted(distance.guards | each.guards, key=lambda guard: guard.test):
        ctx.bindings.guard(*guard)
    size = max(-int(-distance.value / each.value // 1), 0)
    storage.check_size(ctx, size)
    one = Literal(1.0) if is_float(beyond) else _ONE
    stride = arithmetic.binary(ctx, "*", stride, one)
    steps = [arithmetic.binary(ctx, "*", stride, Literal(k)) for k in range(size)]
    type = dtype_named(ctx, dtype) or storage.dtype_of(ctx, [first, stride])
    return from_items(ctx, (size,), [arithmetic.binary(ctx, "+", first, x) for x in steps], type)


@implements(np.linspace)
def _linspace(
    ctx: Context,
    start: Value,
    stop: Value,
    num: Value = _FIFTY,
    endpoint: Value = TRUE,
    *,
    dtype: Value = NONE,
) -> Value:
    first, last = (number(ctx, end, "`np.linspace`") for end in (start, stop))
    first, last = (x if isinstance(x, Literal) else Scalar(as_float(ctx, x)) for x in (first, last))
    shape, is_closed = _shape(ctx, Items((num,))), flag(ctx, endpoint, "endpoint")
    type = dtype_named(ctx, dtype) or ctx.float_type
    if type.is_integer:
        raise ctx.error("`np.linspace` makes only floats in a kernel", "write `np.floor(...).astype(int)`")
    distance = arithmetic.binary(ctx, "-", last, first)
    step = arithmetic.binary(ctx, "/", distance, Literal(max(shape[0] - is_closed, 1)))
    steps = [arithmetic.binary(ctx, "*", step, Literal(k)) for k in range(shape[0])]
    items = [arithmetic.binary(ctx, "+", x, first) for x in steps]
    return from_items(ctx, shape, [*items[:-1], last] if is_closed and len(items) > 1 else items, type)


def _joined(ctx: Context, arrays: Sequence[NDArray], axis: Value, role: str) -> Value:
    if not arrays:
        raise ctx.error(f"{role} needs at least one array")
    along = axis_of(ctx, axis, arrays[0].ndim)
    shapes = [core.fixed_shape(ctx, array, role) for array in arrays]
    if len({(len(shape), shape[:along], shape[along + 1 :]) for shape in shapes}) > 1:
        raise ctx.error(f"{role} cannot join the shapes {', '.join(map(str, shapes))}", "make them agree")
    storage.check_size(ctx, sum(map(prod, shapes)))
    parts = [
        np.array(core.items_of(ctx, x, role), object).reshape(s) for x, s in zip(arrays, shapes, strict=True)
    ]
    result, types = np.concatenate(parts, along), {array.dtype for array in arrays}
    return from_items(ctx, result.shape, list(result.flat), types.pop() if len(types) == 1 else None)


def _arrays(ctx: Context, values: Value, role: str, rank: int = 0) -> list[NDArray]:
    """Each has new first axes, if it needs them to reach `rank`."""
    given = [Items((x,)) if rank and isinstance(x, Numeric) else x for x in collect(ctx, values)]
    arrays = [as_array(ctx, x, role) for x in given]
    return [views.view(ctx, array, [NONE] * (rank - array.ndim)) for array in arrays]


@implements(np.concatenate)
def _concatenate(ctx: Context, arrays: Value, /, axis: Value = _ZERO) -> Value:
    return _joined(ctx, _arrays(ctx, arrays, "`np.concatenate`"), axis, "`np.concatenate`")


@implements(np.stack)
def _stack(ctx: Context, arrays: Value, axis: Value = _ZERO) -> Value:
    given = lists.make_tuple(ctx, collect(ctx, arrays))
    if given.items and all(isinstance(item, Numeric) for item in given.items):
        axis_of(ctx, axis, 1)
        return _array(ctx, given)
    return _joined(ctx, [_expand_dims(ctx, x, axis) for x in given.items], axis, "`np.stack`")


@implements(np.vstack)
def _vstack(ctx: Context, tup: Value) -> Value:
    return _joined(ctx, _arrays(ctx, tup, "`np.vstack`", 2), _ZERO, "`np.vstack`")


@implements(np.hstack)
def _hstack(ctx: Context, tup: Value) -> Value:
    arrays = _arrays(ctx, tup, "`np.hstack`", 1)
    return _joined(ctx, arrays, _ONE if arrays and arrays[0].ndim > 1 else _ZERO, "`np.hstack`")


@implements(np.expand_dims)
def _expand_dims(ctx: Context, a: Value, axis: Value) -> NDArray:
    array = as_array(ctx, a, "this")
    return views.view(ctx, array, [*[_ALL] * axis_of(ctx, axis, array.ndim + 1), NONE])


@implements(np.transpose)
def transpose(ctx: Context, a: Value, axes: Value = NONE) -> Value:
    array = as_array(ctx, a, "`transpose`")
    order = axes_of(ctx, axes, array.ndim)
    if len(order) != array.ndim:
        raise ctx.error(f"`transpose` needs all {array.ndim} axes")
    return views.transposed(ctx, array, order[::-1] if axes is NONE else order)


@implements(np.ndarray.transpose)
def _transpose_method(ctx: Context, a: Value, *axes: Value) -> Value:
    return transpose(ctx, a, Items(axes) if len(axes) > 1 else axes[0] if axes else NONE)


@implements(np.flip)
def _flip(ctx: Context, m: Value, axis: Value = NONE) -> Value:
    array = as_array(ctx, m, "`np.flip`")
    axes = axes_of(ctx, axis, array.ndim)
    return views.view(ctx, array, [_BACKWARDS if k in axes else _ALL for k in range(array.ndim)])


@implements(np.roll)
def _roll(ctx: Context, a: Value, shift: Value, axis: Value = NONE) -> Value:
    array = as_array(ctx, a, "`np.roll`")
    along = axis_of(ctx, _ZERO if axis is NONE else axis, array.ndim)
    source = ravel(ctx, array) if axis is NONE else array
    op, n = ctx.build.op, core.count(source.shape[along])
    period = Scalar(op("max", n, ir.ONE), weak=True)
    back = as_index(ctx, arithmetic.binary(ctx, "%", integer(ctx, shift, "`shift`"), period))

    def compute(index: Index) -> Numeric:
        place = [storage.raveled(ctx, array.shape, index)] if axis is NONE else list(index)
        place[along] = op("from_end", op("sub", place[along], back), n)
        return core.element(ctx, source, place)

    return core.generate(ctx, array.shape, compute, array.dtype, [source])


@implements(np.ravel)
def ravel(ctx: Context, a: Value) -> NDArray:
    array = as_array(ctx, a, "`ravel`")
    return views.reshaped(ctx, array, (views.size_of(ctx, array.shape),))


@implements(np.ndarray.flatten)
def _flatten(ctx: Context, a: Value) -> Value:
    array = as_array(ctx, a, "`flatten`")

    def compute(index: Index) -> Numeric:
        return core.element(ctx, array, storage.unraveled(ctx, array.shape, index[0]))

    return core.generate(ctx, (views.size_of(ctx, array.shape),), compute, array.dtype, [array])


@implements(np.reshape)
def _reshape(ctx: Context, a: Value, shape: Value, /) -> Value:
    parts = shape.items if isinstance(shape, Items) else [shape]
    if len(parts) == 1 and constant(parts[0]) == -1:
        return ravel(ctx, a)
    array, lengths = as_array(ctx, a, "`reshape`"), _lengths(ctx, shape)
    size = storage.fixed_length(ctx, views.size_of(ctx, array.shape), "`reshape`")
    rest = abs(prod(lengths))
    if lengths.count(-1) == 1 and rest:
        lengths = tuple([size // rest if n == -1 else n for n in lengths])
    if not lengths or min(lengths) < 0 or prod(lengths) != size:
        raise ctx.error(f"the shape {shape_name(array.shape)} cannot be made {_lengths(ctx, shape)}")
    return views.reshaped(ctx, array, lengths)


@implements(np.ndarray.reshape)
def _reshape_method(ctx: Context, a: Value, first: Value, *others: Value) -> Value:
    return _reshape(ctx, a, Items((first, *others)) if others else first)


@implements(np.ndarray.fill)
def _fill(ctx: Context, a: Value, value: Value) -> Value:
    writing.assign(ctx, as_array(ctx, a, "`fill`"), _ALL, numeric(ctx, value, "`fill`"))
    return NONE


@implements(np.ndarray.tolist)
def _tolist(ctx: Context, a: Value) -> Value:
    array = operand(ctx, a, "`tolist`")
    if not isinstance(array, NDArray):
        return array
    positions = storage.indexes(core.fixed_shape(ctx, array, "`tolist`")[:1])
    rows: list[ir.Value] = [index[0] for index in positions]
    return lists.make_list(ctx, [_tolist(ctx, core.row(ctx, array, k)) for k in rows])
