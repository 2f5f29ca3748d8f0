"""The integer that stands for a member of an enum: its value if all are integers, else its position."""

from __future__ import annotations

from enum import Enum, Flag
from functools import lru_cache
from typing import Any

_INT32 = range(-(2**31), 2**31)


def is_enum(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, Enum)


def is_number(kind: type) -> bool:
    """Whether its members are numbers themselves, as those of an `IntEnum` are."""
    return issubclass(kind, int | float)


@lru_cache(maxsize=256)
def is_coded_by_value(kind: type[Enum]) -> bool:
    return issubclass(kind, Flag) or all(
        type(member.value) is int and member.value in _INT32 for member in kind
    )


@lru_cache(maxsize=256)
def _positions(kind: type[Enum]) -> dict[str, int]:
    return {member.name: position for position, member in enumerate(kind)}


def code_of(member: Enum) -> Any:
    kind = type(member)
    if isinstance(member, int | float):
        return int(member) if isinstance(member, int) else float(member)
    return member.value if is_coded_by_value(kind) else _positions(kind)[member.name]


def member_of(kind: type[Enum], code: Any) -> Enum:
    if issubclass(kind, Flag):
        return kind(int(code))
    for member in kind:
        if code_of(member) == code:
            return member
    raise ValueError(f"{code} is not a member of {kind.__name__}")
