"""What an index outside an array does, under each rule of the `bounds` setting."""

from __future__ import annotations

import ast
from dataclasses import replace

from .. import ir
from ..building.algebra import is_op
from ..errors import ArgumentError
from ..interface import DirectIndex, Rule
from ..types import I32
from . import syntax
from .context import ArgumentKindError, Context
from .numbers import as_index, cast, type_of, widened
from .values import Array, Number, Scalar, Value

_LONGEST_MIRRORED = 2**30 - 1  # twice this fits an int32
_OUTSIDE = 'test the index first, or say what lies outside with `bounds`, such as "clamp", "wrap" or "zero"'
_AHEAD = (
    "if the output should be shorter than this array, give its size with `shape=`; "
    'for a stencil, test the index first, or set bounds="clamp", "wrap" or "zero"'
)


def rules_of(ctx: Context, array: Array) -> tuple[Rule, ...]:
    """The rule for each axis of the whole array."""
    if array.is_tuple:
        rules: tuple[Rule, ...] = ("raise",)
        return rules * array.type.rank
    try:
        return ctx.options.rules(array.path, array.type, array.name)
    except ArgumentError as error:
        cause, _, hint = str(error).partition("\n")
        raise ArgumentKindError(ctx.span(), cause, hint) from None


def rule_of(ctx: Context, array: Array, axis: int) -> Rule:
    """`axis` counts in the whole array, as it does for every function here."""
    return rules_of(ctx, array)[axis]


def check_used(ctx: Context) -> None:
    """A tuple of rules has to fit one of the arrays at least."""
    rules, types = ctx.options.bounds, [array.type for array in ctx.bindings.arrays.values()]
    if isinstance(rules, tuple) and types and all(len(rules) > type.rank for type in types):
        most = max(type.rank - type.picture for type in types)
        raise ArgumentError(
            f"kernel {ctx.options.name}: `bounds` has {len(rules)} rules, but no array has more than "
            f"{most} {'axis' if most == 1 else 'axes'}.\nHint: give one rule for each axis, in NumPy's order."
        )
    for array in ctx.bindings.arrays.values() if ctx.options.argument_bounds else ():
        rules_of(ctx, array)


def checked(ctx: Context, index: ir.Value, length: ir.Value, cause: str, hint: str | None = None) -> ir.Value:
    """Python's rule: a negative index counts from the end, and one outside is a fault."""
    never_negative = type(index) is ir.Coord or (type(index) is ir.Const and index.value >= 0)
    position = index if never_negative else ctx.build.op("from_end", index, length)
    ctx.check(ctx.build.op("in_range", position, length), ir.FaultKind.INDEX, cause, hint)
    return position


def locate(ctx: Context, array: Array, axis: int, index: Number) -> tuple[ir.Value, ir.Value]:
    """The int32 position to load for an integer index, and whether to load it at all or else read zero."""
    op, rule = ctx.build.op, rule_of(ctx, array, axis)
    length, position = ir.length(array.slot, axis), as_index(ctx, index)
    if type(position) is ir.Coord:
        ctx.bindings.direct[DirectIndex(position.axis, array.slot, axis)] = None
    place = f"axis {axis} of `{array.name}`"
    if rule == "raise":
        hint = None if array.is_tuple else _AHEAD if _is_ahead(position) else _OUTSIDE
        return checked(ctx, position, length, f"index out of range for {place}", hint), ir.TRUE
    if rule == "zero":
        count = len(array.schema.parts) if array.schema.classes and axis == len(array.indices) else 0
        is_field = type(position) is ir.Const and 0 <= position.value < count
        return position, ir.TRUE if is_field else op("in_range", position, length)
    if type(position) is ir.Coord and ctx.is_written(array) and array.path not in ctx.hints.scattered:
        cause = f'this is a race: bounds="{rule}" would give two elements one part of {place}'
        hint = f"make `shape` no larger than `{array.name}`, or fold the index yourself, as with `%`"
        ctx.check(op("in_range", position, length), ir.FaultKind.INDEX, cause, hint)
        return position, ir.TRUE
    ctx.check(op("gt", length, ir.ZERO), ir.FaultKind.INDEX, f"{place} is empty, so no index is in range")
    if rule == "clamp":
        return op("min", op("max", position, ir.ZERO), op("sub", length, ir.ONE)), ir.TRUE
    if rule == "wrap":
        return _wrapped(ctx, index, length), ir.TRUE
    is_short = op("le", length, ir.const(I32, _LONGEST_MIRRORED))
    ctx.check(is_short, ir.FaultKind.INDEX, f'{place} is too long for bounds="{rule}": it has 2**30 or more')
    return _mirrored(ctx, index, length, repeats_edge=rule == "symmetric"), ir.TRUE


def step_into(ctx: Context, array: Array, index: Number) -> tuple[Array, ir.Value]:
    """`locate` for the first axis that is left. The array that comes back remembers what was outside."""
    position, inside = locate(ctx, array, len(array.indices), index)
    return replace(array, inside=ctx.build.op("and", array.inside, inside)), position


def _is_ahead(position: ir.Value) -> bool:
    """Whether it is at or past a coordinate, so that too large an output would explain a fault."""
    for wide in is_op(position, "clamp_to_index") or is_op(position, "to_int64"):
        return _is_ahead(wide)
    if terms := is_op(position, "add"):
        return type(terms[1]) is ir.Const and terms[1].value > 0 and _is_ahead(terms[0])
    return type(position) is ir.Coord


def _wrapped(ctx: Context, index: Number, period: ir.Value) -> ir.Value:
    op, whole = ctx.build.op, type_of(ctx, index)
    rest = op("mod", widened(ctx, index, whole), cast(ctx, period, whole))
    return op("to_int32", rest) if whole.is_unsigned else as_index(ctx, Scalar(rest))


def _mirrored(ctx: Context, index: Number, length: ir.Value, repeats_edge: bool) -> ir.Value:
    """An index within one length of the array needs only a `max` and a `min`, as a clamp does.

    The passes prove that of a stencil, and then treat it as they do a clamp.
    """
    op, position = ctx.build.op, as_index(ctx, index)
    reach = length if repeats_edge else op("sub", length, ir.ONE)
    period, mirror = op("add", reach, reach), ir.const(I32, -repeats_edge)
    is_near = op("in_range", op("add", position, reach), op("add", period, length))
    near = op("select", is_near, position, _wrapped(ctx, index, op("max", period, ir.ONE)))
    folded = op("max", near, op("sub", mirror, near))
    return op("min", folded, op("sub", op("add", period, mirror), folded))


def refuse_in_target(ctx: Context, owner: Value, index: ast.expr) -> None:
    """`refuse_negative_literals` for the target of an assignment. A view has its own test."""
    if isinstance(owner, Array) and not any(isinstance(node, ast.Slice) for node in ast.walk(index)):
        refuse_negative_literals(ctx, owner, index)


def refuse_negative_literals(ctx: Context, array: Array, index: ast.expr) -> None:
    """`a[-1]` looks like the last element, which it is only under "raise" and "wrap"."""
    parts = index.elts if isinstance(index, ast.Tuple) else [index]
    rules = rules_of(ctx, array)[len(array.indices) :]
    if any(isinstance(part, ast.Starred) for part in parts):  # then any of the axes may be meant
        rules = tuple([rule for rule in rules if rule not in ("raise", "wrap")][:1]) * len(parts)
    for part, rule in zip(parts, rules, strict=False):
        for literal in syntax.negative_literals(part) if rule not in ("raise", "wrap") else ():
            ctx.node = literal
            cause = f'under bounds="{rule}", a negative index is outside the array'
            raise ctx.error(cause, "to count from the end, write `len(a) - 1` and so on")
