"""`int`, `float`, `bool`, NumPy's scalar types, and rounding to integers."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ... import ir
from ...types import F32, I32, U32, Type
from ..arithmetic import binary, unary
from ..context import Context
from ..numbers import as_float, as_float32, astype, constant, integer, is_weak, number, to_int, type_of
from ..operators import boolean, truth
from ..values import NONE, Literal, Number, Scalar, Text, Value
from ..vectors import componentwise
from .registry import implements

_ZERO = Literal(0)


@implements(float, np.float64)
def _float(ctx: Context, x: Value = _ZERO, /) -> Value:
    if isinstance(x, Text):
        try:
            return Literal(float(x.value))
        except ValueError:
            raise ctx.error(f"{x.value!r} is not a number") from None
    value = number(ctx, x, "`float`")
    if isinstance(value, Literal) and abs(value.value) < 2**128:
        return Literal(float(value.value))
    return Scalar(as_float(ctx, value))


@implements(np.float32)
def _float32(ctx: Context, x: Value = _ZERO, /) -> Value:
    return Scalar(as_float32(ctx, number(ctx, _float(ctx, x))))


@implements(bool, np.bool_)
def _bool(ctx: Context, x: Value = _ZERO, /) -> Value:
    return boolean(truth(ctx, x))


def _whole(ctx: Context, x: Number, python: Callable[[Any], int], rounding: str | None) -> Number:
    """A number rounded to a Python int."""
    if isinstance(x, Literal) and (isinstance(x.value, int) or math.isfinite(x.value)):
        return Literal(python(x.value))
    if type_of(x).is_signed:
        x = replace(x, enum=None) if x.enum else x
        return replace(x, bool_ceiling=0) if isinstance(x, Scalar) and x.bool_ceiling else x
    if rounding and type_of(x).is_float:
        x = Scalar(ctx.build.op(rounding, as_float(ctx, x)))
    return Scalar(to_int(ctx, x), weak=python is not int if type_of(x).is_unsigned else is_weak(x))


@implements(int)
def _int(ctx: Context, x: Value = _ZERO, /) -> Value:
    return _whole(ctx, number(ctx, x, "`int`"), int, None)


def _register_rounding(function: Callable[[Any], int], rounding: str | None) -> None:
    @implements(function)
    def lower(ctx: Context, x: Value, /) -> Value:
        return componentwise(ctx, f"`{function.__name__}`", lambda n: _whole(ctx, n, function, rounding), x)


_register_rounding(math.floor, "floor")
_register_rounding(math.ceil, "ceil")
_register_rounding(math.trunc, None)


@implements(round)
def _round(ctx: Context, number: Value, ndigits: Value = NONE) -> Value:
    if ndigits is NONE:
        return componentwise(ctx, "`round`", lambda x: _whole(ctx, x, round, "rint"), number)
    return _numpy_round(ctx, number, ndigits)


@implements(np.round, np.around)
def _numpy_round(ctx: Context, a: Value, decimals: Value = _ZERO) -> Value:
    digits = integer(ctx, decimals, "the number of digits")
    return componentwise(ctx, "`round`", lambda x: _to_digits(ctx, x, digits), a)


def _to_digits(ctx: Context, x: Number, digits: Number) -> Number:
    op, places = ctx.build.op, constant(digits)
    if not type_of(x).is_float:
        if places is None or places < 0:
            hint = "round a float instead, as in `int(round(float(n), -2))`"
            raise ctx.error("an integer can only be rounded to a literal number of digits from 0 up", hint)
        return x
    value = as_float(ctx, x)
    if places == 0:
        return Scalar(op("rint", value))
    # Dividing by the exact 10**n is more accurate than multiplying by the inexact 10**-n.
    size = unary(ctx, "abs", digits if places is None else Literal(min(abs(places), 38)))
    scale = as_float(ctx, binary(ctx, "**", Literal(10.0), size))
    scaled = op("mul", value, scale)
    fine = op(
        "select",
        op("lt", op("abs", scaled), ir.const(F32, 2**24)),
        op("div", op("rint", scaled), scale),
        value,
    )
    coarse = op("mul", op("rint", op("div", value, scale)), scale)
    return Scalar(op("select", op("ge", to_int(ctx, digits), ir.ZERO), fine, coarse))


def _cast(ctx: Context, x: Number, type: Type, wraps: bool) -> ir.Value:
    """NumPy wraps its own integers, but refuses a Python int or a float that does not fit."""
    if type_of(x).is_float or not wraps or (not isinstance(x, Scalar) and is_weak(x)):
        return to_int(ctx, x, type)
    return astype(ctx, x, type)


def _register_integer(dtype: type[np.integer[Any]]) -> None:
    limits, name = np.iinfo(dtype), f"`np.{dtype.__name__}`"

    @implements(dtype)
    def lower(ctx: Context, x: Value = _ZERO, /) -> Value:
        op = ctx.build.op
        value = _cast(ctx, number(ctx, x, name), U32 if dtype is np.uint32 else I32, limits.bits <= 32)
        if limits.bits < 32:
            low = ir.const(I32, limits.min)
            value = op("add", op("and", op("sub", value, low), ir.const(I32, 2**limits.bits - 1)), low)
        return Scalar(value)


for _dtype in (np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64):
    _register_integer(_dtype)
