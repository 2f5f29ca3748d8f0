"""The operations that are one instruction, whatever the type."""

from __future__ import annotations

import operator

from .control import Formula
from .expressions import where

_PYTHONS = ("add", "sub", "mul", "neg", "abs", "xor", "lt", "le", "gt", "ge", "eq", "ne")

SPELLINGS: dict[str, Formula] = {
    **{name: getattr(operator, name) for name in _PYTHONS},
    "div": operator.truediv,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "select": where,
}
