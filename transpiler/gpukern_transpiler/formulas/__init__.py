"""Maths that is written once for all targets, as formulas that leave IR behind.

A target spells only the arithmetic of float64. `expand` makes its other functions out of that, and
`complex_numbers` has the functions that the front end uses. Most programs need neither, so the formulas are
imported on first use. docs/accuracy.md states their accuracy.
"""

from __future__ import annotations

from .. import ir
from ..intrinsics import Intrinsic
from ..types import Type

_OF_DOUBLES = frozenset(
    {"sin", "cos", "tan", "asin", "acos", "atan", "atan2", "degrees", "radians"}
    | {"sinh", "cosh", "tanh", "asinh", "acosh", "atanh"}
    | {"exp", "exp2", "expm1", "log", "log2", "log10", "log1p"}
    | {"hypot", "rsqrt", "cbrt", "pow", "powi", "ldexp"}
    | {"erf", "erfc", "gamma", "lgamma"}
    | {"fmod", "remainder", "floordiv", "mod"}
)


def _has_formula(name: str, first: Type) -> bool:
    return name == "round_to_half" or (first.is_float and first.is_wide and name in _OF_DOUBLES)


def _is_replaced(statement: ir.Statement) -> bool:
    return type(statement) is ir.Op and _has_formula(statement.name, statement.args[0].type)


def is_expanded(intrinsic: Intrinsic) -> bool:
    """Whether `expand` replaces it, so that no target has to spell it."""
    return _has_formula(intrinsic.name, intrinsic.parameters[0])


def expand(program: ir.Program) -> ir.Program:
    """The program with a formula in the place of each such intrinsic, or itself if it has none.

    A formula may have an `If`, but no loop, table or check.
    """
    if not any(map(_is_replaced, ir.walk(program.body))):
        return program
    from .expansion import write_formulas

    return write_formulas(program, _is_replaced)
