"""Taking a structured value apart, and putting one like it together from other parts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .values import (
    Array,
    Choice,
    Complex,
    Items,
    Matrix,
    MaybeSet,
    Member,
    Method,
    Number,
    Range,
    Record,
    Scalar,
    StoredList,
    Value,
    Vector,
)


def parts_of(value: Value) -> Sequence[Value]:
    """The values directly inside a structure."""
    match value:
        case Vector() | Matrix() | Items():
            return value.items
        case Record():
            return [value.entries[key] for key in sorted(value.entries)]
        case MaybeSet():
            return value.value, value.is_set
        case Range():
            return value.start, value.stop, value.step
        case Array():
            return [Scalar(part) for part in (*value.indices, value.inside)]
        case StoredList():
            return [Scalar(value.offset)]
        case Choice():
            return [value.position]
        case Method():
            return [value.receiver]
        case Member():
            return [value.code]
        case Complex():
            return value.real, value.imag
    return ()


def assemble(like: Value, parts: Sequence[Value]) -> Value:
    scalars = [part for part in parts if isinstance(part, Scalar)]
    match like:
        case Vector():
            return Vector(tuple(scalars), like.schema)
        case Matrix():
            return Matrix(tuple([part for part in parts if isinstance(part, Vector)]))
        case Items():
            return Items(tuple(parts), like.identity, like.is_row, like.schema, like.per_axis)
        case Record():
            by_key = dict(zip(sorted(like.entries), parts, strict=True))
            return replace(like, entries={key: by_key[key] for key in like.entries}, cells={})
        case MaybeSet():
            return MaybeSet(parts[0], scalars[-1])
        case Range():
            return Range(*[part for part in parts if isinstance(part, Number)])
        case Array():
            return replace(like, indices=tuple([s.value for s in scalars[:-1]]), inside=scalars[-1].value)
        case StoredList():
            return replace(like, offset=scalars[0].value)
        case Choice():
            return Choice(like.options, scalars[0])
        case Method():
            return Method(like.function, parts[0])
        case Member():
            assert isinstance(parts[0], Number)
            return Member(like.kind, parts[0])
        case Complex():
            return Complex(*[part for part in parts if isinstance(part, Number)])
    return like
