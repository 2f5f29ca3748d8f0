"""`sample`. Its meaning is in `language`, as plain Python."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ... import ir, language
from ...language.sampling import FARTHEST, MOST_AXES
from ...types import I32
from .. import bounds
from ..arrays import core
from ..context import Context
from ..elements import load
from ..numbers import as_float, as_index, is_float, number, python_int
from ..values import Array, Complex, Number, Numeric, Scalar, Value, Vector, describe
from ..vectors import float_vector
from .registry import implements

_OUTSIDE = 'clamp the coordinate first, or say what lies outside with `bounds`, such as "clamp" or "wrap"'


class _Gap(NamedTuple):
    """The elements on either side of a coordinate, each as a position and whether it is inside."""

    ends: Sequence[tuple[ir.Value, ir.Value]]
    fraction: ir.Value | None  # None for an integer, which has one end


def _gap(ctx: Context, array: Array, axis: int, where: Number) -> _Gap:
    op, rule = ctx.build.op, bounds.rule_of(ctx, array, axis)
    length = ir.length(array.slot, axis)
    cause = f"this coordinate is outside axis {axis} of `{array.name}`"
    if not is_float(where):
        if rule == "raise":
            ctx.check(op("in_range", as_index(ctx, where), length), ir.FaultKind.INDEX, cause, _OUTSIDE)
        return _Gap([bounds.locate(ctx, array, axis, where)], None)

    x = as_float(ctx, where)
    zero, most, least = (ir.const(x.type, limit) for limit in (0, FARTHEST, -FARTHEST))
    if rule in ("clamp", "zero"):  # NaN passes, and makes the result NaN
        x = op("select", op("gt", x, most), most, op("select", op("lt", x, least), least, x))
    elif rule != "raise":
        is_near = op("not", op("gt", op("abs", x), most))
        ctx.check(is_near, ir.FaultKind.OVERFLOW, f"this coordinate is too far outside `{array.name}`")
    whole = op("floor", x)
    fraction, low = op("sub", x, whole), op("to_int32", whole)
    if rule != "raise":
        ends = (low, op("add", low, ir.ONE))
        return _Gap([bounds.locate(ctx, array, axis, python_int(ctx, end)) for end in ends], fraction)
    high = op("add", low, op("to_int32", op("gt", fraction, zero)))  # the last index has nothing after it
    holds = op("and", op("and", op("ge", x, zero), op("le", x, most)), op("lt", high, length))
    ctx.check(holds, ir.FaultKind.INDEX, cause, _OUTSIDE)
    return _Gap([(low, ir.TRUE), (high, ir.TRUE)], fraction)


def _mixed(ctx: Context, a: Numeric, b: Numeric, t: ir.Value) -> Numeric:
    if isinstance(a, Complex) and isinstance(b, Complex):
        parts = _mixed(ctx, a.real, b.real, t), _mixed(ctx, a.imag, b.imag, t)
        return Complex(*[number(ctx, part) for part in parts])
    op, (x, y) = ctx.build.op, (as_float(ctx, number(ctx, end)) for end in (a, b))
    between = op("add", op("mul", x, op("sub", ir.const(t.type, 1), t)), op("mul", y, t))
    return Scalar(op("select", op("eq", t, ir.const(t.type, 0)), x, between))  # whatever the neighbour is


def _at(ctx: Context, array: Array, gaps: Sequence[_Gap], rest: Sequence[ir.Value]) -> Numeric:
    """One number of the result. `rest` indexes the axes that have no coordinate."""
    if not gaps:
        *leading, last = *array.indices, *rest
        element = load(ctx, replace(array, indices=tuple(leading)), last)
        return element if isinstance(element, Complex) else Scalar(as_float(ctx, element))
    ends = []
    for position, inside in gaps[0].ends:
        inside = ctx.build.op("and", array.inside, inside)
        ends.append(
            _at(ctx, replace(array, indices=(*array.indices, position), inside=inside), gaps[1:], rest)
        )
    return ends[0] if gaps[0].fraction is None else _mixed(ctx, ends[0], ends[1], gaps[0].fraction)


@implements(language.sample)
def _sample(ctx: Context, a: Value, *coordinates: Value) -> Value:
    if not isinstance(a, Array) or a.schema.holds_members:
        hint = "give it an array of numbers that is an argument or is captured; `np.interp` takes any other"
        raise ctx.error(f"`sample` cannot read {describe(a)}", hint, a)
    for coordinate in coordinates:
        if isinstance(coordinate, Vector | Array):
            hint = "give one number for each axis, in index order, as in `sample(a, p.y, p.x)`"
            raise ctx.error(f"a coordinate of `sample` is a number, not {describe(coordinate)}", hint)
    most = min(a.rank - a.type.picture, MOST_AXES)
    if not 1 <= len(coordinates) <= most:
        cause = f"`sample` of {describe(a)} takes {'1 to ' * (most > 1)}{most} coordinate{'s' * (most > 1)}"
        raise ctx.error(f"{cause}, not {len(coordinates)}", "give one for each of its first axes", a)
    gaps = [
        _gap(ctx, a, axis, number(ctx, coordinate, "a coordinate of `sample`"))
        for axis, coordinate in enumerate(coordinates, len(a.indices))
    ]
    if a.rank == len(gaps):
        return _at(ctx, a, gaps, ())
    if a.rank == len(gaps) + 1 and a.type.width and not a.type.element.is_complex:
        channels = [_at(ctx, a, gaps, [ir.const(I32, k)]) for k in range(a.type.width)]
        return float_vector(ctx, [number(ctx, channel) for channel in channels])
    shape = core.as_array(ctx, a, "`sample`").shape[len(gaps) :]
    return core.generate(ctx, shape, lambda index: _at(ctx, a, gaps, index))
