"""`int`, `float`, `bool`, NumPy's scalar types, and rounding to integers."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ... import ir, language
from ...language.functions import integer_type
from ...types import F16, F32, I8, I16, I32, I64, U8, U16, U32, U64, Type, computed
from ..arithmetic import binary, unary
from ..context import Context
from ..descriptions import describe
from ..numbers import (
    USE_DOUBLE,
    as_computed,
    as_float,
    astype,
    cast,
    constant,
    integer,
    is_float,
    is_weak,
    known,
    number,
    python_int,
    rounded,
    to_int,
    type_of,
    widened,
    wrapped,
)
from ..operators import boolean, elementwise, truth
from ..values import NONE, Host, Literal, Number, Scalar, Text, Value
from .geometry import each_element
from .registry import implements

_ZERO, _UINT8 = Literal(0), Text("uint8")


@implements(float, np.float64)
def _float(ctx: Context, x: Value = _ZERO, /) -> Value:
    if isinstance(x, Text):
        try:
            return Literal(float(x.value))
        except ValueError:
            raise ctx.error(f"{x.value!r} is not a number") from None
    value = number(ctx, x, "`float`")
    if isinstance(value, Literal) and abs(value.value) < 2 ** (1023 if ctx.double else 128):
        return Literal(float(value.value))
    return Scalar(as_float(ctx, value))


def _register_float(type: Type) -> None:
    @implements(type.dtype.type)
    def lower(ctx: Context, x: Value = _ZERO, /) -> Value:
        return as_computed(ctx, rounded(ctx, number(ctx, _float(ctx, x)), type))


_register_float(F32)
_register_float(F16)


@implements(bool, np.bool_)
def _bool(ctx: Context, x: Value = _ZERO, /) -> Value:
    return boolean(truth(ctx, x))


def _whole(ctx: Context, x: Number, python: Callable[[Any], int], rounding: str | None) -> Number:
    """A number rounded to a Python int."""
    if isinstance(x, Literal) and (isinstance(x.value, int) or math.isfinite(x.value)):
        return Literal(python(x.value))
    if type_of(ctx, x).is_signed:
        x = replace(x, enum=None) if x.enum else x
        if ctx.double and not is_weak(x):
            return python_int(ctx, to_int(ctx, x), known=known(x))
        return replace(x, bool_ceiling=0) if isinstance(x, Scalar) and x.bool_ceiling else x
    if rounding and is_float(x):
        x = Scalar(ctx.build.op(rounding, as_float(ctx, x)))
    return python_int(
        ctx, to_int(ctx, x), weak=python is not int if type_of(ctx, x).is_unsigned else is_weak(x)
    )


@implements(int)
def _int(ctx: Context, x: Value = _ZERO, /) -> Value:
    return _whole(ctx, number(ctx, x, "`int`"), int, None)


def _register_rounding(function: Callable[[Any], int], rounding: str | None) -> None:
    @implements(function)
    def lower(ctx: Context, x: Value, /) -> Value:
        return elementwise(ctx, f"`{function.__name__}`", lambda n: _whole(ctx, n, function, rounding), x)


_register_rounding(math.floor, "floor")
_register_rounding(math.ceil, "ceil")
_register_rounding(math.trunc, None)


@implements(round)
def _round(ctx: Context, number: Value, ndigits: Value = NONE) -> Value:
    if ndigits is NONE:
        return elementwise(ctx, "`round`", lambda x: _whole(ctx, x, round, "rint"), number)
    digits = integer(ctx, ndigits, "the number of digits")
    return elementwise(ctx, "`round`", lambda x: to_digits(ctx, x, digits, exactly=ctx.double), number)


@implements(np.round, np.around)
def _numpy_round(ctx: Context, a: Value, decimals: Value = _ZERO) -> Value:
    digits = integer(ctx, decimals, "the number of digits")
    return elementwise(ctx, "`round`", lambda x: to_digits(ctx, x, digits), a)


def to_digits(ctx: Context, x: Number, digits: Number, exactly: bool = False) -> Number:
    """NumPy rounds the scaled number. Python rounds `exactly`, so that `round(0.285, 2)` is 0.28."""
    op, places = ctx.build.op, constant(digits)
    if not is_float(x):
        if places is None or places < 0:
            hint = "round a float instead, as in `int(round(float(n), -2))`"
            raise ctx.error("an integer can only be rounded to a literal number of digits from 0 up", hint)
        return x
    value = as_float(ctx, x)
    if places == 0:
        return Scalar(op("rint", value))
    # Dividing by the exact 10**n is more accurate than multiplying by the inexact 10**-n.
    size = unary(
        ctx, "abs", digits if places is None else Literal(min(abs(places), 308 if ctx.double else 38))
    )
    scale = as_float(ctx, binary(ctx, "**", Literal(10.0), size))
    scaled = op("mul", value, scale)
    fine = op(
        "select",
        op("lt", op("abs", scaled), ir.const(value.type, value.type.exact_to)),
        op("div", _nearest(ctx, value, scale) if exactly else op("rint", scaled), scale),
        value,
    )
    coarse = op("mul", op("rint", op("div", value, scale)), scale)
    return Scalar(op("select", op("ge", to_int(ctx, digits), ir.const(ctx.int_type, 0)), fine, coarse))


def _nearest(ctx: Context, value: ir.Value, scale: ir.Value) -> ir.Value:
    """The whole number nearest to a product, which may only look like a tie once it is rounded."""
    from ...formulas.expressions import Value as Term  # here, to keep them out of start-up
    from ...formulas.floats import two_product

    op = ctx.build.op
    scaled, error = (term.node for term in two_product(Term(ctx.build, value), Term(ctx.build, scale)))
    whole, zero = op("rint", scaled), ir.const(value.type, 0)
    rest = op("sub", scaled, whole)
    is_tie = op("eq", op("abs", rest), ir.const(value.type, 0.5))
    is_past = op("and", is_tie, op("gt", op("mul", rest, error), zero))
    return op("select", is_past, op("add", scaled, rest), whole)


def _cast(ctx: Context, x: Number, type: Type, wraps: bool) -> ir.Value:
    """NumPy wraps its own integers, but refuses a Python int or a float that does not fit."""
    if is_float(x) or not wraps or (not isinstance(x, Scalar) and is_weak(x)):
        return to_int(ctx, x, type)
    return astype(ctx, x, type)


def refuse_wide(ctx: Context, type: Type, name: str) -> None:
    if type.is_wide and not ctx.double:
        raise ctx.error(f"{name} needs 64 bits, and this kernel computes in 32", USE_DOUBLE)


def _register_integer(type: Type) -> None:
    name = f"`np.{type}`"

    @implements(type.dtype.type)
    def lower(ctx: Context, x: Value = _ZERO, /) -> Value:
        if type.is_unsigned:
            refuse_wide(ctx, type, name)
        carrier = type.carrier if ctx.double else computed(type, False)
        value = _cast(ctx, number(ctx, x, name), carrier, type.bits <= carrier.bits)
        return as_computed(ctx, wrapped(ctx, value, type) if type.bits < 32 else value)


for _type in (I8, U8, I16, U16, I32, U32, I64, U64):
    _register_integer(_type)


@implements(language.saturate)
def _saturate(ctx: Context, x: Value, dtype: Value = _UINT8) -> Value:
    try:
        type = integer_type(_named_dtype(dtype))
    except TypeError:
        cause = f"`saturate` needs an integer dtype, not {describe(dtype)}"
        raise ctx.error(cause, "give one such as `np.uint8` or `np.int16`", dtype) from None
    refuse_wide(ctx, type, f"`saturate` to {type}")

    def saturated(x: Number) -> Number:
        value = _saturated(ctx, x, type)
        return Scalar(value) if value.type.is_unsigned else python_int(ctx, value)

    return each_element(ctx, "`saturate`", saturated, x)


def _named_dtype(value: Value) -> object:
    """None for any other object of the host, since no guard would tell when that names another dtype."""
    if isinstance(value, Text) or (isinstance(value, Host) and isinstance(value.value, type | np.dtype)):
        return value.value
    return None


def _saturated(ctx: Context, x: Number, type: Type) -> ir.Value:
    if isinstance(x, Literal):
        return ir.const(type.carrier, language.saturate(x.value, type.dtype))
    op, source, (low, high) = ctx.build.op, type_of(ctx, x), type.limits
    value = widened(ctx, x, source)
    if not source.is_float:
        value = op("max", value, ir.const(source, low)) if source.limits[0] < low else value
        value = op("min", value, ir.const(source, high)) if source.limits[1] > high else value
        return cast(ctx, value, type.carrier)
    if low:
        value = op("select", op("isnan", value), ir.const(source, 0), value)
    bottom, top = ir.const(source, low), ir.const(source, high)
    value = op("select", op("gt", value, bottom), value, bottom)
    is_below = op("lt", value, top)
    if high <= source.exact_to:
        return cast(ctx, op("rint", op("select", is_below, value, top)), type.carrier)
    return op("select", is_below, cast(ctx, op("rint", value), type), ir.const(type, high))
