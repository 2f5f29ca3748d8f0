"""Reading and binding names."""

from __future__ import annotations

from .. import ir
from . import handover
from .captures import outer_name
from .context import Context
from .iteration import storable
from .kinds import MAYBE_UNSET
from .values import DONT_CARE, UNSET, MaybeSet, Unusable, Value


def read(ctx: Context, name: str) -> Value:
    cell = ctx.scope.find(name)
    if cell is None:
        return outer_name(ctx, name)
    if cell.scope and cell.scope.returns_early and not cell.scope.live:
        cause = f"`{name}` belongs to a call that has returned from inside a branch or a loop"
        raise ctx.error(cause, "return the inner function in one place, at the end")
    value = cell.value
    if isinstance(value, MaybeSet):
        hint = "give it a value before the loop or the condition that sets it"
        ctx.check(value.is_set.value, ir.FaultKind.VALUE, f"`{name}` has not been set", hint)
        value = MAYBE_UNSET if value.value is DONT_CARE else value.value
    if value is UNSET:
        hint = "assign it first; a name that is assigned anywhere in a function is local to all of it"
        raise ctx.error(f"`{name}` is read before it is given a value", hint)
    if isinstance(value, Unusable):
        raise value.error or ctx.error(f"`{name}` {value.cause}", value.hint)
    return value


def bind(ctx: Context, name: str, value: Value) -> None:
    cell = ctx.scope.cells.get(name)
    if cell is None:
        raise ctx.error("`:=` is not supported inside a comprehension or generator", "write a `for` loop")
    handover.take(ctx, cell, storable(ctx, value))
    ctx.journal.set(cell, value)
