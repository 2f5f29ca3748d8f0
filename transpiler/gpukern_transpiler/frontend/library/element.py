"""`color`, which keeps the pixel in a hidden variable."""

from __future__ import annotations

from ... import language
from ..context import Context
from ..results import as_color
from ..values import NONE, Value
from .registry import implements


@implements(language.color)
def _color(ctx: Context, r: Value, g: Value = NONE, b: Value = NONE, a: Value = NONE) -> Value:
    if not ctx.options.graphical:
        raise ctx.error("`color` needs a graphical kernel", "set `graphical=True`, or return the numbers")
    ctx.journal.set(ctx.color, as_color(ctx, [part for part in (r, g, b, a) if part is not NONE]))
    return NONE
