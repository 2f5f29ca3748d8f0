"""`np.searchsorted` and `np.interp`, by binary search in arrays of any length."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ... import ir
from ...types import I32
from ..arrays import core
from ..arrays.storage import State
from ..context import Context
from ..descriptions import describe
from ..numbers import is_float, number, python_int
from ..values import NONE, NDArray, Number, Numeric, Text, Value
from .registry import implements
from .sorting import real_array, repeated
from .terms import Term, real

_LEFT = Text("left")


def _line(ctx: Context, value: Value, role: str) -> NDArray:
    array = real_array(ctx, value, role)
    if array.ndim != 1:
        raise ctx.error(f"{role} needs an array with one axis, not {describe(value)}", None, value)
    return array


def _item(ctx: Context, array: NDArray, position: ir.Value) -> Number:
    return number(ctx, core.element(ctx, array, (position,)))


def _count(ctx: Context, array: NDArray, is_before: Callable[[Number], ir.Value]) -> ir.Value:
    """How many of its first items pass a test. Every element takes the same number of steps."""
    build, op, length = ctx.build, ctx.build.op, array.shape[0]

    def halve(_: ir.Value, state: State) -> tuple[State, ir.Value]:
        base, size = state
        half = op("shr", size, ir.ONE)
        probe, size = op("add", base, half), op("sub", size, half)
        base = op("select", is_before(_item(ctx, array, probe)), probe, base)
        return (base, size), ir.FALSE if isinstance(length, int) else op("le", size, ir.ONE)

    if length == 0:
        return ir.ZERO
    has_items, steps = op("gt", core.count(length), ir.ZERO), I32.bits
    if isinstance(length, int):
        steps = max(length - 1, 1).bit_length()
    else:
        build.begin()
    base, _ = repeated(ctx, ir.const(I32, steps), (ir.ZERO, core.count(length)), halve)
    found = op("add", base, op("to_int32", is_before(_item(ctx, array, base))))
    if isinstance(length, int):
        return found
    return build.branch(has_items, build.end([found]), ir.Block((), (ir.ZERO,)))[0]


def _each(
    ctx: Context, role: str, function: Callable[[Number], Numeric], keys: Value, tables: Sequence[NDArray]
) -> Value:
    if not core.is_array_like(keys):
        return function(number(ctx, keys, role))
    array = real_array(ctx, keys, role)
    return core.generate(
        ctx,
        array.shape,
        lambda at: function(number(ctx, core.element(ctx, array, at))),
        None,
        [array, *tables],
    )


def _is_less(ctx: Context, a: Number, b: Number) -> ir.Value:
    """In the order of a sort, where NaN is last."""
    x, y = Term(ctx, a), Term(ctx, b)
    return ((x < y) | ((y != y) & (x == x)) if is_float(b) else x < y).holds


@implements(np.searchsorted)
def _searchsorted(ctx: Context, a: Value, v: Value, side: Value = _LEFT) -> Value:
    role, array = "`np.searchsorted`", _line(ctx, a, "`np.searchsorted`")
    if not isinstance(side, Text) or side.value not in ("left", "right"):
        raise ctx.error('`side` is "left" or "right"', None, side)

    def place(key: Number) -> Numeric:
        if side.value == "left":
            return python_int(ctx, _count(ctx, array, lambda item: _is_less(ctx, item, key)))
        return python_int(ctx, _count(ctx, array, lambda item: ctx.build.op("not", _is_less(ctx, key, item))))

    return _each(ctx, role, place, v, [array])


@implements(np.interp)
def _interp(ctx: Context, x: Value, xp: Value, fp: Value, left: Value = NONE, right: Value = NONE) -> Value:
    role, op = "`np.interp`", ctx.build.op
    xs, ys = _line(ctx, xp, role), _line(ctx, fp, role)
    length = core.count(xs.shape[0])
    agree = op("eq", length, core.count(ys.shape[0]))
    ctx.check(agree, ir.FaultKind.VALUE, f"the `xp` and `fp` of {role} differ in length")
    ctx.check(op("gt", length, ir.ZERO), ir.FaultKind.VALUE, f"{role} is given no points")

    def between(key: Number) -> Numeric:
        at = real(ctx, key)
        after = _count(ctx, xs, lambda item: (real(ctx, item) <= at).holds)
        ends = op("max", op("sub", after, ir.ONE), ir.ZERO), op("min", after, op("sub", length, ir.ONE))
        x0, x1, y0, y1 = (real(ctx, _item(ctx, array, end)) for array in (xs, ys) for end in ends)
        slope = (y1 - y0) / (x1 - x0)
        y = slope * (at - x0) + y0
        y = (y == y).where(y, slope * (at - x1) + y1)  # one end may be infinite
        y = ((at == x0) | ((y0 == y1) & (at == at))).where(y0, y)
        before = y0 if left is NONE else real(ctx, number(ctx, left, "`left`"))
        beyond = y1 if right is NONE else real(ctx, number(ctx, right, "`right`"))
        return (at < x0).where(before, (at > x1).where(beyond, y)).value

    return _each(ctx, role, between, x, [xs, ys])
