"""`color` and `random`, which keep their state in hidden variables."""

from __future__ import annotations

from ... import ir, language
from ...interface import Path
from ...types import U32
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
    return Scalar(op("random", *keys, flat_index(ctx), draws))
