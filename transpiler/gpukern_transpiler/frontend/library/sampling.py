"""`sample`. Its meaning is in `language`, as plain Python."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ... import ir, language
from ...language.sampling import FARTHEST, MOST_AXES
from .. import bounds
from ..arrays import core, storage
from ..context import Context
from ..descriptions import describe
from ..numbers import as_float, as_index, is_float, number
from ..values import Array, Complex, Index, NDArray, Number, Numeric, Scalar, Value
from ..vectors import float_vector
from .registry import implements

_OUTSIDE = 'clamp the coordinate first, or say what lies outside with `bounds`, such as "clamp" or "wrap"'


class _Gap(NamedTuple):
    """The positions on either side of a coordinate. Any rule but "raise" is applied as they are read."""

    ends: Sequence[ir.Value]
    fraction: ir.Value | None  # None for an integer, which has one end


def _gap(ctx: Context, array: NDArray, axis: int, where: Number) -> _Gap:
    op, origin, length = ctx.build.op, array.origin(axis), core.count(array.shape[axis])
    rule = bounds.rule_of(ctx, *origin) if origin else "raise"
    place = f"axis {origin[1]} of `{origin[0].name}`" if origin else f"axis {axis} of the array"
    cause, hint = f"this coordinate is outside {place}", _OUTSIDE if origin else "clamp the coordinate first"
    if not is_float(where):
        if rule == "raise":
            ctx.check(op("in_range", as_index(ctx, where), length), ir.FaultKind.INDEX, cause, hint)
        # Under "zero" the position stays outside, and under the other rules it is then inside.
        return _Gap([bounds.locate(ctx, *origin, where)[0] if origin else as_index(ctx, where)], None)

    x = as_float(ctx, where)
    zero, most, least = (ir.const(x.type, limit) for limit in (0, FARTHEST, -FARTHEST))
    if rule in ("clamp", "zero"):  # NaN passes, and makes the result NaN
        x = op("select", op("gt", x, most), most, op("select", op("lt", x, least), least, x))
    elif rule != "raise":
        is_near = op("not", op("gt", op("abs", x), most))
        ctx.check(is_near, ir.FaultKind.OVERFLOW, f"this coordinate is too far outside {place}")
    whole = op("floor", x)
    fraction, low = op("sub", x, whole), op("to_int32", whole)
    if rule != "raise":
        return _Gap([low, op("add", low, ir.ONE)], fraction)
    high = op("add", low, op("to_int32", op("gt", fraction, zero)))  # the last index has nothing after it
    holds = op("and", op("and", op("ge", x, zero), op("le", x, most)), op("lt", high, length))
    ctx.check(holds, ir.FaultKind.INDEX, cause, hint)
    return _Gap([low, high], fraction)


def _mixed(ctx: Context, a: Numeric, b: Numeric, t: ir.Value) -> Numeric:
    if isinstance(a, Complex) and isinstance(b, Complex):
        parts = _mixed(ctx, a.real, b.real, t), _mixed(ctx, a.imag, b.imag, t)
        return Complex(*[number(ctx, part) for part in parts])
    op, (x, y) = ctx.build.op, (as_float(ctx, number(ctx, end)) for end in (a, b))
    between = op("add", op("mul", x, op("sub", ir.const(t.type, 1), t)), op("mul", y, t))
    return Scalar(op("select", op("eq", t, ir.const(t.type, 0)), x, between))  # whatever the neighbour is


def _at(ctx: Context, array: NDArray, gaps: Sequence[_Gap], rest: Index, first: Index = ()) -> Numeric:
    """One number of the result. `rest` indexes the axes that have no coordinate."""
    if len(first) == len(gaps):
        element = core.element(ctx, array, (*first, *rest))
        return element if isinstance(element, Complex) else Scalar(as_float(ctx, element))
    gap = gaps[len(first)]
    ends = [_at(ctx, array, gaps, rest, (*first, end)) for end in gap.ends]
    return ends[0] if gap.fraction is None else _mixed(ctx, ends[0], ends[1], gap.fraction)


@implements(language.sample)
def _sample(ctx: Context, a: Value, *coordinates: Value) -> Value:
    array = core.as_array(ctx, a, "`sample`")
    for coordinate in coordinates:
        if core.is_array_like(coordinate):
            hint = "give one number for each axis, in index order, as in `sample(a, p.y, p.x)`"
            raise ctx.error(f"a coordinate of `sample` is a number, not {describe(coordinate)}", hint)
    most = min(array.ndim - (isinstance(a, Array) and a.type.picture), MOST_AXES)
    if not 1 <= len(coordinates) <= most:
        cause = f"`sample` of {describe(a)} takes {'1 to ' * (most > 1)}{most} coordinate{'s' * (most > 1)}"
        raise ctx.error(f"{cause}, not {len(coordinates)}", "give one for each of its first axes", a)
    gaps = [
        _gap(ctx, array, axis, number(ctx, coordinate, "a coordinate of `sample`"))
        for axis, coordinate in enumerate(coordinates)
    ]
    shape = array.shape[len(gaps) :]
    width = shape[0] if len(shape) == 1 else None
    if isinstance(width, int) and 2 <= width <= 4 and not array.dtype.is_complex:
        channels = [_at(ctx, array, gaps, index) for index in storage.indexes([width])]
        return float_vector(ctx, [number(ctx, channel) for channel in channels])
    return core.generate(ctx, shape, lambda index: _at(ctx, array, gaps, index), None, [array])
