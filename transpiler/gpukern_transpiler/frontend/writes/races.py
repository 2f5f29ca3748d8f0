"""Finds the use that a kernel makes of each array that it writes, or refuses it as a race.

An array is first taken to be written only in each element's own part. If the finished program shows
otherwise, the next attempt looks for accumulations, and must leave nothing that reads the array. Only the
finished program is judged, so code that was tried and thrown away does not count.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

from ... import ir
from ...errors import CompileError, Span
from ...passes.prune import prune
from ..context import Context, Restart
from ..values import Array
from .cells import WRAP

Action: TypeAlias = ir.Use | Literal["read"]

_VERBS: dict[Action, str] = {
    "read": "reads",
    "store": "assigns to",
    "add": "adds to",
    "min": "keeps a minimum in",
    "max": "keeps a maximum in",
    "fmin": "applies `np.fmin` to",
    "fmax": "applies `np.fmax` to",
    "minimum": "applies `np.minimum` to",
    "maximum": "applies `np.maximum` to",
}
_PLACES = {1: "thread.x", 2: "thread.y, thread.x", 3: "thread.z, thread.y, thread.x"}


class Access(NamedTuple):
    action: Action
    span: Span
    indices: tuple[ir.Value, ...]


def with_uses(ctx: Context, program: ir.Program) -> ir.Program:
    hints = ctx.hints
    if not hints.written:
        return program
    if ctx.unclear is not None:
        raise ctx.unclear
    accesses: defaultdict[int, list[Access]] = defaultdict(list)
    for node in ir.walk(prune(program).body):
        if isinstance(node, ir.Recall | ir.Write):
            assert node.span is not None
            action: Action = ctx.writes[node] if isinstance(node, ir.Write) else "read"
            accesses[node.array].append(Access(action, node.span, node.indices))

    own = tuple([ir.coord(axis) for axis in reversed(range(program.rank))])
    written = [array for array in ctx.bindings.arrays.values() if ctx.is_written(array)]
    known = len(hints.scattered)
    for array in written:
        for access in accesses[array.slot]:
            if access.indices[: len(own)] != own:
                hints.scattered.setdefault(array.path, access.span)
    if len(hints.scattered) > known:
        raise Restart
    arrays = list(program.arrays)
    for array in written:
        arrays[array.slot] = _declared(ctx, array, accesses[array.slot], program.rank)
    return replace(program, arrays=tuple(arrays))


def _declared(ctx: Context, array: Array, accesses: list[Access], rank: int) -> ir.ArrayInput:
    stray = ctx.hints.scattered.get(array.path)
    if stray is None or not accesses:
        return ir.ArrayInput(array.name, array.type, "own")
    on_its_line = [access for access in accesses if _line(access.span) == _line(stray)]
    first = next((access for access in on_its_line if access.span == stray), (on_its_line or accesses)[0])
    for other in accesses:
        if other.action != first.action:
            earlier, later = sorted([first, other], key=accesses.index)
            raise _race(array, earlier, later, rank)
    if first.action == "read":  # its only write is to a slice with no elements
        raise CompileError(first.span, f"`{array.name}` is assigned to, so it cannot be read here")
    overflow = None
    if first.action == "add" and array.type.element.is_integer and ctx.options.overflow == "raise":
        cause = f"a total does not fit in `{array.name}`, which holds {array.type.element}"
        overflow = ir.Fault(ir.FaultKind.OVERFLOW, cause, first.span, ctx.options.name, WRAP)
    return ir.ArrayInput(array.name, array.type, first.action, overflow)


def _line(span: Span) -> tuple[str, int]:
    return span.file, span.line


def _race(array: Array, first: Access, second: Access, rank: int) -> CompileError:
    name, actions = array.name, {first.action, second.action}
    cause = (
        f"this is a race: line {first.span.line} {_VERBS[first.action]} `{name}`, and line "
        f"{second.span.line} {_VERBS[second.action]} it, where another element may be at work too"
    )
    own = f"`{name}[{_PLACES.get(rank, '*thread.index')}, ...]`"
    if "read" not in actions:
        hint = "use a separate array or a separate call for each of the two"
        hint += f", and set `{name}` to its starting values before the call" * ("store" in actions)
    elif "store" not in actions:
        hint = "a total is complete only when the call ends, so read it in a later call"
    else:
        hint = (
            f"to read the values from before the call, pass `{name}` again as a second parameter; "
            "to combine values from many elements, write `a[i] += v`, `a[i] = min(a[i], v)` or `max`"
        )
    hint += f". Only an element's own part, {own}, may be used freely"
    if any(ir.coord(0) in access.indices[rank:] for access in (first, second)):
        hint += "; to work along the first axis, pass the array's `.T` or `np.moveaxis(a, 0, -1)`"
    if _line(first.span) != _line(second.span):
        cause += f"\n{first.span.quote()}"
    return CompileError(second.span, cause, hint)


def in_one_line(ctx: Context, array: Array, reason: str, hint: str) -> CompileError:
    """For an accumulation whose result would depend on the order of the elements."""
    line = ctx.span().line
    cause = f"this is a race: line {line} reads `{array.name}`, and line {line} assigns to it; {reason}"
    return ctx.error(cause, hint)
