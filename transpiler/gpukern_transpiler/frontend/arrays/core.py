"""Whatever NumPy would take for an array, as one.

This is what the rest of the front end needs in order to read arrays and to make them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ... import ir
from ...types import INDEX
from .. import lists
from ..complexes import numeric
from ..context import Context
from ..descriptions import describe
from ..numbers import fixed_int
from ..values import (
    Array,
    Items,
    Literal,
    Matrix,
    NDArray,
    Numeric,
    Range,
    Scalar,
    Storage,
    StoredList,
    Value,
    Vector,
)
from .inputs import of_host
from .storage import (
    check_size,
    converted,
    count,
    dtype_of,
    element,
    fixed_shape,
    from_items,
    generate,
    items_of,
    length_number,
    whole,
)

__all__ = [
    "as_array",
    "count",
    "element",
    "fixed_shape",
    "from_items",
    "generate",
    "is_array",
    "is_array_like",
    "items_of",
    "length_number",
]

_VECTOR = "take a `.copy()`, which is an array that can be written"


def is_array_like(value: Value) -> bool:
    return isinstance(value, NDArray | Array | Vector | Matrix | Items | StoredList)


def is_array(value: Value) -> bool:
    """Whether it is an array that operators do not read as a vector."""
    return isinstance(value, NDArray) or (isinstance(value, Array) and not value.width)


def as_array(ctx: Context, value: Value, role: str) -> NDArray:
    if isinstance(value, NDArray):
        return value
    if isinstance(value, Array):
        return of_host(ctx, value, role)
    if isinstance(value, Scalar) and value.each is not None:
        return value.each
    if not is_array_like(value) and not isinstance(value, Range):
        hint = "give it an array, a slice or a list, such as `[f(k) for k in range(n)]`"
        raise ctx.error(f"{role} needs an array, not {describe(value)}", hint, value)
    shape, items = nested(ctx, value, role)
    dtype = dtype_of(ctx, items)
    storage = Storage(shape, 0, ctx.journal.depth, read_only=_VECTOR)
    storage.items = tuple([converted(ctx, item, dtype) for item in items])
    return whole(ctx, storage, dtype)


def nested(ctx: Context, value: Value, role: str) -> tuple[tuple[int, ...], list[Numeric]]:
    """The shape and the items of a number, an array, or lists of them."""
    rows: Sequence[Value]
    if isinstance(value, NDArray | Array):
        array = as_array(ctx, value, role)
        return fixed_shape(ctx, array, role), items_of(ctx, array, role)
    if isinstance(value, Range):
        ends = [fixed_int(ctx, end, "the size of an array") for end in (value.start, value.stop, value.step)]
        if not ends[2]:
            raise ctx.error("the step of this range is zero")
        check_size(ctx, len(range(*ends)))
        rows = [Literal(k) for k in range(*ends)]
    elif isinstance(value, Vector | Matrix):
        rows = value.items
    elif isinstance(value, Items | StoredList):
        rows = lists.contents(ctx, value)
    else:
        return (), [numeric(ctx, value, f"an element for {role}")]
    parts = [nested(ctx, row, role) for row in rows]
    shapes = list(dict.fromkeys(shape for shape, _ in parts)) or [()]
    if len(shapes) > 1:
        raise ctx.error(f"{role} is given rows of the shapes {shapes[0]} and {shapes[1]}", "make them agree")
    return (len(rows), *shapes[0]), [item for _, items in parts for item in items]


def row(ctx: Context, array: NDArray, position: ir.Value) -> Value:
    """An item along the first axis, at a position that needs no further care."""
    assert position.type is INDEX
    if array.ndim == 1:
        return element(ctx, array, (position,))
    return replace(
        array,
        shape=array.shape[1:],
        place=lambda index: array.place((position, *index)),
        depth=ctx.journal.depth,
        origins=array.origins[1:],
    )
