"""Conversions between element types, as NumPy's `astype` makes them."""

from __future__ import annotations

from functools import cache
from typing import Any

from gpukern_transpiler.formulas.expressions import Value
from gpukern_transpiler.types import Type

from ..lazy.elementwise import Function, apply
from ..lazy.nodes import Node, Number, number


def fitted(x: Any, type: Type) -> Any:
    """A value of the type's carrier, wrapped or rounded to one that the type itself holds."""
    if type.is_complex or type is type.carrier:
        return x
    if type.is_float:
        return x.apply("round_to_half")
    spare = type.carrier.bits - type.bits
    return x & type.limits[1] if type.is_unsigned else (x << spare) >> spare


def converted(x: Any, source: Type, to: Type) -> Any:
    """An element is a value, or a pair of them if it is complex."""
    if source is to:
        return x
    parts: tuple[Value, ...] = x if source.is_complex else (x,)
    if to.is_bool:
        return (parts[0] != 0) | (parts[-1] != 0)
    if to.is_complex:
        real = parts[0].to(to.carrier)
        return real, parts[1].to(to.carrier) if source.is_complex else real.like(0)
    if to.is_float and to is not to.carrier and parts[0].type.is_float:
        return fitted(parts[0], to)  # from float64, it is rounded only once
    holds_all = to.is_integer and not source.is_float and all(map(to.holds, source.limits))
    return parts[0].to(to.carrier) if holds_all else fitted(parts[0].to(to.carrier), to)


@cache
def _conversion(source: Type, to: Type) -> Function:
    def with_numpy(x: Any) -> Any:
        return (x if to.is_complex or to.is_bool else x.real).astype(to.dtype)

    return Function("astype", to, with_numpy, lambda x: converted(x, source, to))


def cast(node: Node, to: Type) -> Node:
    """Integers wrap, floats are truncated, and a complex number loses its imaginary part without a word."""
    source = node.form.element
    if source is to:
        return node
    if type(node.operation) is Number and to.is_float and not source.is_complex:
        return number(source.dtype.type(node.value).item(), to)  # the device need not have the source's type
    return apply(_conversion(source, to), node)
