"""Members of enums as values. That of an `IntEnum` is a number with a label, and any other is a `Member`."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum

from ..classes.enums import code_of, is_number
from .values import Literal, Member, Number, Text, Value


def coded(kind: type[Enum], code: Number) -> Number | Member:
    return replace(code, enum=kind) if is_number(kind) else Member(kind, code)


def literal(member: Enum) -> Value:
    return Text(member) if isinstance(member, str) else coded(type(member), Literal(code_of(member)))


def as_member(value: Value) -> Member | None:
    """Its enum and its code, whichever form it has; None if it is not known to be a member."""
    if isinstance(value, Number):
        return Member(value.enum, replace(value, enum=None)) if value.enum else None
    if isinstance(value, Text) and isinstance(value.value, Enum):
        return Member(type(value.value), Literal(code_of(value.value)))
    return value if isinstance(value, Member) else None
