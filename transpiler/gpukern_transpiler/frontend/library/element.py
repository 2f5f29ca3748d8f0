"""`color` and `random`, which keep their state in hidden variables."""

from __future__ import annotations

from ... import ir, language
from ...interface import Path
from ...types import F64, U32
from ..context import Context
from ..coordinates import flat_index
from ..numbers import number, widened
from ..results import as_color
from ..values import NONE, Scalar, Value
from .registry import implements


@implements(language.color)
def _color(ctx: Context, r: Value, g: Value = NONE, b: Value = NONE, a: Value = NONE) -> Value:
    if not ctx.options.graphical:
        raise ctx.error("`color` needs a graphical kernel", "set `graphical=True`, or return the numbers")
    ctx.journal.set(ctx.color, as_color(ctx, [part for part in (r, g, b, a) if part is not NONE]))
    return NONE


@implements(language.random)
def _random(ctx: Context) -> Value:
    op = ctx.build.op
    keys = [ctx.bindings.scalar(Path(None, "runtime", key), key, U32) for key in ("key0", "key1")]
    draws = widened(ctx, number(ctx, ctx.draws.value), U32)
    ctx.journal.set(ctx.draws, Scalar(op("add", draws, ir.const(U32, 1))))
    index = flat_index(ctx)
    if not ctx.double:
        return Scalar(op("random", *keys, index, draws))

    def bits(draw: ir.Value) -> ir.Value:
        return op("to_float64", op("random", *keys, index, draw))

    # Two far-off draws give the next 24 bits and the last 5. Every step is exact.
    middle, last = (bits(op("xor", draws, ir.const(U32, far))) for far in (0x80000000, 0xC0000000))
    last = op("mul", op("floor", op("mul", last, ir.const(F64, 32))), ir.const(F64, 2.0**-53))
    return Scalar(op("add", op("add", bits(draws), op("mul", middle, ir.const(F64, 2.0**-24))), last))
