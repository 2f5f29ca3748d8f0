"""Numbers with Python's operators, so that a built-in function can be written as a formula."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ... import ir
from .. import arithmetic
from ..context import Context
from ..numbers import as_float, nonzero, number
from ..operators import boolean
from ..values import Literal, Number, Scalar
from .registry import BUILT_INS


def _operator(symbol: str, reflected: bool = False) -> Callable[[Term, Any], Term]:
    def apply(self: Term, other: Any) -> Term:
        a, b = (value_of(other), self.value) if reflected else (self.value, value_of(other))
        return Term(self.ctx, arithmetic.binary(self.ctx, symbol, a, b))

    return apply


def _comparison(symbol: str) -> Callable[[Term, Any], Term]:
    def apply(self: Term, other: Any) -> Term:
        return Term(self.ctx, boolean(arithmetic.compare(self.ctx, symbol, self.value, value_of(other))))

    return apply


class Term:
    __slots__ = ("ctx", "value")

    def __init__(self, ctx: Context, value: Number) -> None:
        self.ctx, self.value = ctx, value

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __floordiv__, __rshift__ = _operator("//"), _operator(">>")
    __and__, __or__, __ror__ = _operator("&"), _operator("|"), _operator("|", True)
    __lt__, __le__ = _comparison("<"), _comparison("<=")
    __gt__, __ge__ = _comparison(">"), _comparison(">=")

    def __eq__(self, other: Any) -> Term:  # type: ignore[override]
        return _comparison("==")(self, other)

    def __ne__(self, other: Any) -> Term:  # type: ignore[override]
        return _comparison("!=")(self, other)

    def __neg__(self) -> Term:
        return Term(self.ctx, arithmetic.unary(self.ctx, "-", self.value))

    def __abs__(self) -> Term:
        return Term(self.ctx, arithmetic.unary(self.ctx, "abs", self.value))

    def __bool__(self) -> bool:
        raise TypeError("a term is not known when the kernel is compiled: use `where`")

    def where(self, a: Any, b: Any) -> Term:
        """`a` if this is true, else `b`."""
        return Term(self.ctx, arithmetic.select(self.ctx, self.holds, value_of(a), value_of(b)))

    @property
    def holds(self) -> ir.Value:
        return nonzero(self.ctx, self.value)


def value_of(term: Term | float) -> Number:
    return term.value if isinstance(term, Term) else Literal(term)


def real(ctx: Context, value: Number) -> Term:
    """A number as a float."""
    return Term(ctx, Scalar(as_float(ctx, value)))


class Maths:
    """The module `math`, for terms."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def __getattr__(self, name: str) -> Callable[..., Term]:
        ctx, lower = self._ctx, BUILT_INS[id(getattr(math, name))].lower
        return lambda *args: Term(ctx, number(ctx, lower(ctx, *map(value_of, args))))
