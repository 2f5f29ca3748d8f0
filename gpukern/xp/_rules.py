"""The record in which an element-wise function is declared, and how it becomes a `Function` of some types."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.formulas.expressions import SharingBuilder, Value
from gpukern_transpiler.types import Type

from ..lazy.elementwise import Function
from ._casts import converted, fitted
from ._promotion import ASCENDING, Sort, level_of, promote

Formula: TypeAlias = Callable[..., Any]
Loop: TypeAlias = tuple[Type, ...]  # the types to which the operands are converted


@dataclass(frozen=True, eq=False)
class Rule:
    """`formulas` are by NumPy's letters for the kinds of number, as in `{"iu": ..., "f": ...}`.

    The last operand's kind chooses one. It works on carriers, and `numpy` on arrays of the loop's types.
    """

    name: str
    numpy: Callable[..., Any]
    formulas: dict[str, Formula]
    result: Callable[[Type], Type] | None = None  # from the loop's first type, if it is not the last one
    exact: bool = False  # its results need no wrapping or rounding to fit a narrow type
    loop: Callable[[Rule, Sequence[Sort]], Loop] | None = None  # in place of `common_loop`
    typed: bool = False  # a formula takes the loop's first type before its operands

    def formula_for(self, type: Type) -> Formula | None:
        return next((each for kinds, each in self.formulas.items() if type.kind.value in kinds), None)

    def loop_for(self, sorts: Sequence[Sort]) -> Loop:
        return (self.loop or common_loop)(self, sorts)


def common_loop(rule: Rule, sorts: Sequence[Sort]) -> Loop:
    """The smallest type that has a formula and to which every operand can be cast safely."""
    common = promote(sorts)
    strong = [sort for sort in sorts if isinstance(sort, Type)]
    if level_of(common) > max(map(level_of, strong), default=-1):
        strong.append(common)
    for type in ASCENDING:
        if rule.formula_for(type) and all(np.can_cast(each.dtype, type.dtype) for each in strong):
            return (type,) * len(sorts)
    raise unsupported(rule, sorts)


def unsupported(rule: Rule, sorts: Sequence[Sort], hint: str = "") -> TypeError:
    names = " and ".join(sort.name if isinstance(sort, Type) else sort.__name__ for sort in sorts)
    return TypeError(f"{rule.name} is not supported for {names}{hint}")


@cache
def function_of(rule: Rule, types: Loop, loop: Loop) -> Function:
    """The conversions from the operands' `types` are part of it, so that any operation is a single node."""
    result = rule.result(loop[0]) if rule.result else loop[-1]
    own = rule.formula_for(loop[-1])
    assert own is not None

    def formula(*operands: Any) -> Any:
        value = own(*loop[: rule.typed], *map(converted, operands, types, loop))
        return value if rule.exact else fitted(value, result)

    def with_casts(*operands: Any) -> Any:
        return rule.numpy(*[x.astype(to.dtype, copy=False) for x, to in zip(operands, loop, strict=True)])

    numpy = rule.numpy if types == loop else with_casts
    return Function(rule.name, result, numpy, formula, _cost_of(formula, types))


def _cost_of(formula: Formula, types: Loop) -> int:
    build = SharingBuilder()
    operands = [tuple(Value(build, ir.Variable(type.carrier)) for _ in range(type.parts)) for type in types]
    formula(*[parts if len(parts) > 1 else parts[0] for parts in operands])
    return max(build.weight, 1)
