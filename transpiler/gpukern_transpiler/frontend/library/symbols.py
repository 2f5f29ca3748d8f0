"""The functions of the module `operator`, which are handy in a table of functions."""

from __future__ import annotations

import operator
from typing import Any

from .. import columns, named, operators
from ..context import Context
from ..values import Value
from .registry import implements

_BINARY = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**",
    "matmul": "@", "lshift": "<<", "rshift": ">>", "and": "&", "or": "|", "xor": "^",
}  # fmt: skip
_UNARY = {"neg": "-", "pos": "+", "invert": "~"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_NAMES = {symbol: name for name, symbol in _BINARY.items()}
_UNARY_NAMES = {symbol: name for name, symbol in _UNARY.items()}


def binary(ctx: Context, symbol: str, left: Value, right: Value) -> Value:
    """An operator, or the method that the class of a named tuple defines for it."""
    name = _NAMES[symbol]
    columns.keep_sequences(ctx, symbol, left, right)
    if (method := named.special_method(ctx, left, f"__{name}__")) is not None:
        return ctx.apply(ctx, method, [right], {})
    if (method := named.special_method(ctx, right, f"__r{name}__")) is not None:
        return ctx.apply(ctx, method, [left], {})
    return operators.binary(ctx, symbol, left, right)


def unary(ctx: Context, symbol: str, operand: Value) -> Value:
    if (method := named.special_method(ctx, operand, f"__{_UNARY_NAMES[symbol]}__")) is not None:
        return ctx.apply(ctx, method, [], {})
    return operators.unary(ctx, symbol, operand)


def _register(name: str, symbol: str) -> None:
    def of_one(ctx: Context, a: Value, /) -> Value:
        return unary(ctx, symbol, a)

    def of_two(ctx: Context, a: Value, b: Value, /) -> Value:
        if name in _COMPARISONS:
            return operators.comparison(ctx, symbol, a, b)
        return binary(ctx, symbol, a, b)

    lower: Any = of_one if name in _UNARY else of_two
    implements(getattr(operator, f"__{name}__"))(lower)


for _name, _symbol in (_BINARY | _UNARY | _COMPARISONS).items():
    _register(_name, _symbol)
