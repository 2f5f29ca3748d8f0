"""Functions and objects of which a kernel picks one while it runs.

They have no numbers to merge, so a `Choice` lists them all and keeps the position of the one picked.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from .. import ir
from ..types import I32
from .context import Context
from .values import (
    Choice,
    Closure,
    Complex,
    Host,
    Input,
    Literal,
    Marker,
    Member,
    Method,
    Partial,
    Scalar,
    Text,
    Value,
)


def is_portable(value: Value) -> bool:
    """Whether it means the same in every block, because it holds no number of the IR."""
    if isinstance(value, Complex):
        return is_portable(value.real) and is_portable(value.imag)
    value = value.code if isinstance(value, Member) else value
    return isinstance(value, Literal | Input | Text | Marker | Host)


def is_option(ctx: Context, value: Value) -> bool:
    """Whether a choice that is made in the present block can list it."""
    if isinstance(value, Closure | Partial):
        return value.depth <= ctx.journal.depth
    if isinstance(value, Method):
        return is_portable(value.receiver)
    return isinstance(value, Host)


def key_of(value: Value) -> Hashable:
    """Equal for two options that do the same, though each pass of a loop makes its own."""
    match value:
        case Host() | Input():
            return value.path
        case Literal():
            return repr(value.value), value.enum
        case Complex():
            return key_of(value.real), key_of(value.imag)
        case Text():
            return repr(value.value)
        case Member():
            return value.kind, key_of(value.code)
        case Closure():
            return value.node, value.scope, *map(key_of, value.defaults.values())
        case Method():
            return key_of(value.function), key_of(value.receiver)
        case Partial():
            parts = value.function, *value.args, *value.keywords.values()
            return tuple(value.keywords), *map(key_of, parts)
    return value


def options_of(value: Value) -> Sequence[Value]:
    return value.options if isinstance(value, Choice) else [value]


def either(ctx: Context, a: Value, b: Value) -> Choice | None:
    """The kind that lists the options of both, which is `a` if that will do; None if no choice can."""
    options = [*options_of(a), *options_of(b)]
    ctx.work += len(options) // 4
    if not all(is_option(ctx, option) for option in options):
        return None
    listed = set(map(key_of, options_of(a)))
    added = [option for option in options_of(b) if key_of(option) not in listed]
    if isinstance(a, Choice) and not added:
        return a
    return Choice((*options_of(a), *added), Scalar(ir.undefined(I32)))


def position_among(ctx: Context, value: Value, kind: Choice) -> Scalar:
    """Where `value`, which may be a choice itself, is among the options of `kind`."""
    if isinstance(value, Choice) and value.options == kind.options[: len(value.options)]:
        return value.position
    places = {key_of(option): ir.const(I32, k) for k, option in enumerate(kind.options)}
    renumbered = [places[key_of(option)] for option in options_of(value)]
    if not isinstance(value, Choice):
        return Scalar(renumbered[0])
    return Scalar(ctx.build.read(ctx.build.table(I32, renumbered, written=False), value.position.value))
