"""Indexes as sums of multiples of other values, which shows where neighbouring lanes read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .. import ir
from ..types import INDEX

X, Y = ir.coord(0), ir.coord(1)

# Within these, a form can be evaluated in 64 bits without overflow.
_MOST_TERMS, _LARGEST_FACTOR, _LARGEST_CONSTANT = 12, 2**24, 2**48


@dataclass(frozen=True, slots=True)
class Affine:
    """`constant` plus each value times its factor, in exact arithmetic."""

    terms: Mapping[ir.Value, int]
    constant: int = 0

    def __add__(self, other: Affine | int) -> Affine:
        if isinstance(other, int):
            return Affine(self.terms, self.constant + other)
        terms = dict(self.terms)
        for value, factor in other.terms.items():
            terms[value] = terms.get(value, 0) + factor
        return Affine({v: factor for v, factor in terms.items() if factor}, self.constant + other.constant)

    def __sub__(self, other: Affine | int) -> Affine:
        return self + other * -1

    def __mul__(self, by: int) -> Affine:
        return Affine({v: factor * by for v, factor in self.terms.items() if by}, self.constant * by)

    def factor(self, value: ir.Value) -> int:
        return self.terms.get(value, 0)

    def without(self, value: ir.Value) -> Affine:
        return Affine({v: factor for v, factor in self.terms.items() if v is not value}, self.constant)

    @property
    def is_modest(self) -> bool:
        return (
            len(self.terms) <= _MOST_TERMS
            and abs(self.constant) <= _LARGEST_CONSTANT
            and all(abs(factor) <= _LARGEST_FACTOR for factor in self.terms.values())
        )


class AffineForms:
    """The form of each int32. It equals the value if it fits an int32, and has the same low bits anyway."""

    def __init__(self) -> None:
        self._forms: dict[ir.Value, Affine] = {}

    def __getitem__(self, value: ir.Value) -> Affine:
        pending = [value]  # a sum may be thousands of operations deep
        while pending:
            top = pending.pop()
            if top in self._forms:
                continue
            operands = top.args if type(top) is ir.Op and top.name in _AFFINE else ()
            if unknown := [operand for operand in operands if operand not in self._forms]:
                pending += top, *unknown
                continue
            form = None
            if type(top) is ir.Const:
                form = Affine({}, top.value)
            elif type(top) is ir.Op and operands and top.type is INDEX:
                form = combined(top.name, *[self._forms[operand] for operand in operands])
            self._forms[top] = form if form is not None and form.is_modest else Affine({top: 1})
        return self._forms[value]


_AFFINE = frozenset(["add", "sub", "neg", "mul", "quad"])


def combined(name: str, a: Affine, b: Affine | None = None) -> Affine | None:
    """The exact result of an operation, if that is affine."""
    if b is None:
        return a * (4 if name == "quad" else -1)
    if name == "mul":
        return a * b.constant if not b.terms else b * a.constant if not a.terms else None
    return a + b if name == "add" else a - b
