"""The pass that puts formulas in the place of intrinsics."""

from __future__ import annotations

from collections.abc import Callable

from .. import ir
from ..passes.prune import prune
from ..passes.rewrite import Rewriter
from . import exponentials, halves, logarithms, powers, remainders, special, trigonometry
from .expressions import SharingBuilder, Value

FORMULAS: dict[str, Callable[..., Value]] = {
    formula.__name__: formula
    for module in (exponentials, halves, logarithms, powers, remainders, special, trigonometry)
    for formula in module.FORMULAS
}


class _Expander(Rewriter):
    def __init__(self, is_replaced: Callable[[ir.Op], bool]) -> None:
        super().__init__(SharingBuilder())
        self._is_replaced = is_replaced

    def op(self, op: ir.Op) -> ir.Value:
        args = self.each(op.args)
        if not self._is_replaced(op) or all(type(arg) is ir.Const for arg in args):
            return super().op(op)
        return FORMULAS[op.name](*[Value(self.build, arg) for arg in args]).node


def write_formulas(program: ir.Program, is_replaced: Callable[[ir.Op], bool]) -> ir.Program:
    return prune(_Expander(is_replaced).program(program))
