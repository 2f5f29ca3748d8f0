"""Sums along rows that cannot be vectors: dot products, norms and distances."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from .. import ir
from .arithmetic import compare
from .complexes import binary, numeric
from .context import Context
from .iteration import each, indexed
from .values import Array, Complex, Items, Literal, NDArray, Numeric, StoredList, Value, Vector


def are_rows(*values: Value) -> bool:
    """Whether each has one axis, and some cannot be read as a vector."""
    widths = []
    for value in values:
        if isinstance(value, Array) and value.rank == 1:
            widths.append(value.width or 0)
        elif isinstance(value, NDArray) and value.ndim == 1:
            widths.append(
                value.shape[0] if isinstance(value.shape[0], int) and not value.dtype.is_complex else 0
            )
        elif isinstance(value, StoredList):
            widths.append(0 if isinstance(value.item, Complex) else value.shape[0])
        elif isinstance(value, Items | Vector):
            widths.append(0 if Complex in map(type, value.items) else len(value.items))
        else:
            return False
    return not all(2 <= width <= 4 for width in widths)


def sum_along(ctx: Context, role: str, term: Callable[..., Numeric], *rows: Value) -> Numeric:
    """The sum of `term`, which is given an item of each row."""
    parts = [indexed(ctx, row) for row in rows]
    for part in parts[1:]:
        agree = compare(ctx, "==", parts[0].count, part.count)
        ctx.check(agree, ir.FaultKind.VALUE, f"the operands of {role} differ in length")
    terms = replace(parts[0], item=lambda k: term(*[numeric(ctx, part.item(k), role) for part in parts]))
    total = ctx.journal.cell("total", Literal(0))

    def add(item: Value) -> None:
        ctx.journal.set(total, binary(ctx, "+", numeric(ctx, total.value, role), numeric(ctx, item, role)))

    each(ctx, terms, add, [total])
    return numeric(ctx, total.value, role)


def dot(ctx: Context, a: Value, b: Value, role: str) -> Numeric:
    return sum_along(ctx, role, lambda x, y: binary(ctx, "*", x, y), a, b)
