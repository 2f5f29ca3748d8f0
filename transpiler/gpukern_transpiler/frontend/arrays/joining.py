"""Arrays where paths meet. One that is the same on every path stays itself, and any other is copied."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from ... import ir
from ...types import C128, I32, Type, computed, promoted
from ..context import MAX_ITEMS, Context
from ..descriptions import describe, shape_name
from ..elements import element_type
from ..numbers import type_of
from ..values import (
    DONT_CARE,
    Array,
    ArrayKind,
    Cell,
    Extent,
    Index,
    NDArray,
    Numeric,
    Scalar,
    Storage,
    Unusable,
    Value,
    Vector,
)
from ..vectors import settled
from .inputs import of_host
from .sharing import Given, Made
from .storage import (
    blank,
    converted,
    each_index,
    fixed_length,
    fixed_shape,
    from_leaves,
    holding,
    indexes,
    is_live,
    is_small,
    leaves,
    peek,
    present_length,
    put,
    shared,
    stored,
)

_OPEN = Unusable(
    "is a slice or an array that is made in a branch or a loop, and is too long to copy or varies in length",
    "use it where it is made, or keep the ends of the slice and cut it afterwards",
)
_MIXED = "it holds ints on one path and floats on another; give it one dtype, as `np.zeros(3)` has"


def _kind(ctx: Context, value: Value, other: Value, name: str) -> ArrayKind | Unusable | None:
    if isinstance(value, ArrayKind):
        return value
    if isinstance(value, Vector):
        return ArrayKind((len(value.items),), type_of(ctx, value.items[0]), name)
    if isinstance(value, Array) and value.width and not is_live(ctx, value):
        return ArrayKind((value.width,), element_type(ctx, value), name)
    if isinstance(value, Array):
        value = of_host(ctx, value, "this")
    if isinstance(value, Scalar) and value.from_zero:
        kind = _kind(ctx, other, value, name)
        return ArrayKind(kind.shape, value.value.type, name) if isinstance(kind, ArrayKind) else kind
    if not isinstance(value, NDArray):
        return None
    present = [present_length(length) for length in value.shape]
    shape = tuple([length for length in present if length is not None])
    is_clipped = any(not isinstance(length, int) and length.may_be_clipped for length in value.shape)
    if len(shape) < value.ndim or prod(shape) > MAX_ITEMS or (is_clipped and value is other):
        return _OPEN
    if not is_small(value.shape) and not ctx.hints.copies_long_arrays:
        ctx.left_long_array = True  # most are never read again, so they are copied only if this attempt fails
        return _OPEN
    for length in value.shape:
        if isinstance(length, Extent):
            fixed_length(ctx, replace(length, may_be_clipped=False), "this")
    return ArrayKind(shape, value.dtype, name, value.storage.read_only, value.in_order)


def _common(ctx: Context, a: Type, b: Type) -> Type | None:
    if a is b:
        return a
    if a.is_complex or b.is_complex:
        return computed(C128, ctx.double)
    return promoted([computed(a, ctx.double), computed(b, ctx.double)])


def widen(ctx: Context, a: Value, b: Value, variable: Cell | None) -> Value:
    """`kinds.widen`, where one of the two at least is an array."""
    if a is b and isinstance(a, NDArray) and a.depth <= ctx.journal.depth:
        return a
    name = variable.name if variable else ""
    x, y = _kind(ctx, a, b, name), _kind(ctx, b, a, name)
    if isinstance(x, Unusable) or isinstance(y, Unusable):
        return x if isinstance(x, Unusable) else y or _OPEN
    if x is None or y is None:
        cause = f"is {describe(a)} on one path and {describe(b)} on another"
        return Unusable(cause, "make it an array on every path, as with `np.array(...)` or `np.zeros(3)`")
    if x.shape != y.shape:
        cause = f"has the shape {shape_name(x.shape)} on one path and {shape_name(y.shape)} on another"
        return Unusable(cause, "give it one shape on every path")
    dtype = _common(ctx, x.dtype, y.dtype)
    if dtype is None:
        return Unusable(f"holds {x.dtype} on one path and {y.dtype} on another", "convert one with `astype`")
    if isinstance(a, Scalar) or isinstance(b, Scalar):
        x.dtype, y.dtype = (dtype, y.dtype) if isinstance(a, Scalar) else (x.dtype, dtype)
    is_mixed = x.dtype.kind is not y.dtype.kind
    read_only, in_order = (
        x.read_only or y.read_only or (_MIXED if is_mixed else None),
        x.in_order and y.in_order,
    )
    if x is a and (dtype, read_only, in_order) == (x.dtype, x.read_only, x.in_order):
        return x
    return ArrayKind(
        x.shape, dtype, name, read_only, in_order, variable is not None and not is_small(x.shape)
    )


def _room(ctx: Context, kind: ArrayKind) -> Storage:
    shape = (2, *kind.shape)
    if not kind.tables:
        parts = leaves(blank(ctx, kind.dtype))
        kind.tables = tuple([ir.Table(x.type, (x,) * prod(shape), True, ctx.build.span) for x in parts])
        ctx.outermost_tables += kind.tables
    return Storage(shape, 0, 0, kind.tables)


def _hand_over(ctx: Context, value: Value, kind: ArrayKind) -> ir.Value:
    """Copy it into the kind's tables, and say into which half."""
    if not isinstance(value, NDArray | Numeric):
        return ir.undefined(I32)
    room, half, dtype = _room(ctx, kind), ir.const(I32, kind.given % 2), computed(kind.dtype, ctx.double)
    kind.given += 1

    def copy(index: Index) -> None:
        item = peek(ctx, value, index) if isinstance(value, NDArray) else value
        put(ctx, room, (half, *index), converted(ctx, item, dtype))

    each_index(ctx, kind.shape, copy)
    return half


def flatten(ctx: Context, value: Value, kind: ArrayKind, into: list[ir.Value]) -> None:
    size, dtype = prod(kind.shape), computed(kind.dtype, ctx.double)
    items: list[Numeric]
    if isinstance(value, Array) and (not value.width or is_live(ctx, value)):
        value = of_host(ctx, value, "this")
    if isinstance(value, NDArray):
        fixed_shape(ctx, value, "a variable that is set in a branch or a loop")
        ctx.sharing.append(Given(kind, shared(ctx, value.storage)))
    if kind.in_tables:
        into.append(_hand_over(ctx, value, kind))
        return
    if isinstance(value, NDArray):
        items = [peek(ctx, value, index) for index in indexes(kind.shape)]
    elif isinstance(vector := settled(ctx, value), Vector):
        items = list(vector.items)
    else:
        items = [value if isinstance(value, Numeric) else blank(ctx, dtype)] * size
    for item in items:
        into += leaves(item if value is DONT_CARE else converted(ctx, item, dtype))


def rebuild(ctx: Context, kind: ArrayKind, numbers: Iterator[ir.Value]) -> NDArray:
    parts, site = range(kind.dtype.parts), ctx.site_of(ctx.node, hash(kind.name))
    if kind.in_tables:
        half = next(numbers)
        given = NDArray(kind.shape, kind.dtype, _room(ctx, kind), lambda index: (half, *index), 0)
        array = stored(ctx, given, site)
    else:
        items = [from_leaves([next(numbers) for _ in parts]) for _ in range(prod(kind.shape))]
        array = holding(ctx, kind.shape, items, kind.dtype, site)
    array.storage.read_only, array.in_order = kind.read_only, kind.in_order
    ctx.sharing.append(Made(array.storage, kind))
    return array
