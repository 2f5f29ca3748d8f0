"""The functions of `math` and NumPy: those that are one intrinsic, and those made of several."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ... import ir, language
from ...intrinsics import INTRINSICS, Intrinsic
from ...types import Type
from .. import arithmetic, operators
from ..context import Context
from ..numbers import (
    as_float,
    as_index,
    common_type,
    convert,
    integer,
    is_bool,
    is_float,
    is_weak,
    nonzero,
    number,
    promote,
    python_int,
    to_int,
    type_of,
    unsigned_type,
)
from ..operators import boolean, elementwise
from ..values import NONE, Items, Literal, Number, Scalar, Value
from .registry import implements

_RECORDS: dict[Any, list[Intrinsic]] = {}
for _record in INTRINSICS.values():
    for _function in _record.python:
        _RECORDS.setdefault(_function, []).append(_record)


def apply_record(ctx: Context, function: Any, *args: Number) -> Number:
    """Call one of the functions that an intrinsic lists as its own."""
    records, name = _RECORDS[function], f"`{function.__name__}`"
    common = common_type(ctx, args)
    exact = [r for r in records if common and all(type is common[0] for type in r.parameters)]
    record = (exact or [r for r in records if r.parameters[0] in (ctx.float_type, ctx.int_type)])[0]
    if len(args) != len(record.parameters):
        plural = "s" * (len(record.parameters) != 1)
        raise ctx.error(f"{name} takes {len(record.parameters)} argument{plural}, not {len(args)}")
    for arg, type in zip(args, record.parameters, strict=True):
        if not type.is_float:
            integer(ctx, arg, name)
    literals = [arg.value for arg in args if isinstance(arg, Literal)]
    if len(literals) == len(args) and (folded := _fold(function, record, literals)) is not None:
        return folded
    operands = [_operand(ctx, arg, type) for arg, type in zip(args, record.parameters, strict=True)]
    return Scalar(ctx.build.op(record.name, *operands))


def _operand(ctx: Context, value: Number, type: Type) -> ir.Value:
    if type.is_float:
        return as_float(ctx, value)
    # The exponent of `ldexp` is an int32 at either precision, and one beyond that does the same.
    return (
        as_index(ctx, value)
        if ctx.double and type.is_signed and not type.is_wide
        else to_int(ctx, value, type)
    )


def _fold(function: Any, record: Intrinsic, values: Sequence[Any]) -> Literal | None:
    try:
        with np.errstate(all="ignore"):
            result = function(
                *[float(v) if t.is_float else v for v, t in zip(values, record.parameters, strict=True)]
            )
    except (ArithmeticError, TypeError, ValueError):
        return None
    return Literal(result.item() if isinstance(result, np.generic) else result)


def _register(function: Any, lower: Callable[..., Number], count: int | None = None) -> None:
    """Register a function of `count` numbers, which also works on each component of vectors."""
    name = f"`{function.__name__}`"

    @implements(function)
    def call(ctx: Context, *numbers: Value) -> Value:
        if count is not None and len(numbers) != count:
            raise ctx.error(f"{name} takes {count} argument{'s' * (count != 1)}, not {len(numbers)}")
        return elementwise(ctx, name, lambda *parts: lower(ctx, *parts), *numbers)


def _of_numbers(
    *functions: Any, count: int | None
) -> Callable[[Callable[..., Number]], Callable[..., Number]]:
    def register(lower: Callable[..., Number]) -> Callable[..., Number]:
        for function in functions:
            _register(function, lower, count)
        return lower

    return register


def _record_of(function: Any) -> Callable[..., Number]:
    return lambda ctx, *args: apply_record(ctx, function, *args)


for _function in _RECORDS:
    _register(_function, _record_of(_function))

# What follows adds to those, or replaces one whose record covers only part of it.


def _operator(symbol: str) -> Callable[..., Number]:
    if symbol in ("<", "<=", ">", ">=", "==", "!="):
        return lambda ctx, a, b: boolean(arithmetic.compare(ctx, symbol, a, b))
    return lambda ctx, a, b: arithmetic.binary(ctx, symbol, a, b)


TWINS: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": np.floor_divide,
    "%": np.remainder,
    "**": np.power,
    "&": np.bitwise_and,
    "|": np.bitwise_or,
    "^": np.bitwise_xor,
    "<<": np.left_shift,
    ">>": np.right_shift,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
for _symbol, _function in TWINS.items():
    _register(_function, _operator(_symbol), 2)


def _logical(name: str) -> Callable[..., Number]:
    return lambda ctx, *args: boolean(ctx.build.op(name, *[nonzero(ctx, arg) for arg in args]))


for _name in ("and", "or", "xor", "not"):
    _register(getattr(np, f"logical_{_name}"), _logical(_name), 1 if _name == "not" else 2)

_register(abs, lambda ctx, x: arithmetic.unary(ctx, "abs", x), 1)
_register(np.absolute, lambda ctx, x: arithmetic.unary(ctx, "abs", x), 1)
_register(np.negative, lambda ctx, x: arithmetic.unary(ctx, "-", x), 1)
_register(np.invert, lambda ctx, x: arithmetic.unary(ctx, "~", x), 1)
_register(np.square, lambda ctx, x: arithmetic.binary(ctx, "*", x, x), 1)


@_of_numbers(math.pow, np.float_power, count=2)
def _float_power(ctx: Context, x: Number, y: Number) -> Number:
    if isinstance(x, Literal) and isinstance(y, Literal):
        return apply_record(ctx, math.pow, x, y)
    return Scalar(arithmetic.float_power(ctx, as_float(ctx, x), y))


@implements(pow)
def _pow(ctx: Context, base: Value, exp: Value, mod: Value = NONE) -> Value:
    if mod is not NONE:
        raise ctx.error(
            "`pow` takes no modulus in a kernel", "square and multiply in a loop, with `%` at each step"
        )
    return operators.binary(ctx, "**", base, exp)


@implements(divmod, np.divmod)
def _divmod(ctx: Context, a: Value, b: Value, /) -> Value:
    return Items((operators.binary(ctx, "//", a, b), operators.binary(ctx, "%", a, b)))


@_of_numbers(math.log, count=None)
def _log(ctx: Context, *args: Number) -> Number:
    if len(args) != 2:
        return apply_record(ctx, math.log, *args)
    x, base = args
    if isinstance(base, Literal) and base.value in (2, 10) and not isinstance(x, Literal):
        return apply_record(ctx, math.log2 if base.value == 2 else math.log10, x)
    return arithmetic.binary(ctx, "/", apply_record(ctx, math.log, x), apply_record(ctx, math.log, base))


@_of_numbers(math.hypot, count=None)
def _hypot(ctx: Context, *args: Number) -> Number:
    padded: list[Number] = [*args, Literal(0.0), Literal(0.0)]
    return reduce(lambda a, b: apply_record(ctx, math.hypot, a, b), padded[: max(len(args), 2)])


@_of_numbers(np.fmod, count=2)
def _fmod(ctx: Context, a: Number, b: Number) -> Number:
    """NumPy's keeps integers exact. The result has the sign of `a`."""
    if is_float(a) or is_float(b):
        return apply_record(ctx, np.fmod, a, b)
    op, floored = ctx.build.op, arithmetic.binary(ctx, "%", a, b)
    type = type_of(ctx, floored)
    rest, x, y = (convert(ctx, value, type) for value in (floored, a, b))
    zero = ir.const(type, 0)
    too_far = op("and", op("ne", rest, zero), op("lt", op("xor", x, y), zero))
    return Scalar(op("select", too_far, op("sub", rest, y), rest))


def _gcd(ctx: Context, a: Number, b: Number) -> Number:
    promote(ctx, integer(ctx, a, "`gcd`"), integer(ctx, b, "`gcd`"))
    result = apply_record(ctx, math.gcd, a, b)
    if (
        type_of(ctx, result).is_signed and ctx.options.overflow == "raise"
    ):  # only the least int stays negative
        holds = arithmetic.compare(ctx, ">=", result, Literal(0))
        ctx.check(
            holds,
            ir.FaultKind.OVERFLOW,
            f"the result of `gcd` does not fit in {ctx.int_type}",
            arithmetic.overflow_hint(ctx.double),
        )
    return result


def _lcm(ctx: Context, a: Number, b: Number) -> Number:
    divisor = arithmetic.extreme(ctx, "max", _gcd(ctx, a, b), Literal(1))
    return arithmetic.unary(
        ctx, "abs", arithmetic.binary(ctx, "*", arithmetic.binary(ctx, "//", a, divisor), b)
    )


def _folding(step: Callable[[Context, Number, Number], Number], start: int) -> Callable[..., Number]:
    def lower(ctx: Context, *args: Number) -> Number:
        padded: list[Number] = [*args, Literal(start), Literal(start)]
        return reduce(lambda a, b: step(ctx, a, b), padded[: max(len(args), 2)])

    return lower


def _unwrapping(ctx: Context, n: Number) -> Number:
    """`math` gives Python's ints, which must not wrap. One that may be large is held as such a literal is."""
    if not isinstance(n, Scalar):
        return n
    if n.value.type is unsigned_type(ctx):
        return Scalar(n.value, weak=True)
    return python_int(ctx, n.value) if ctx.double else n


def _python_lcm(ctx: Context, *operands: Number) -> Number:
    signed = [Scalar(to_int(ctx, n), weak=True) if type_of(ctx, n).is_unsigned else n for n in operands]
    return _unwrapping(ctx, _lcm(ctx, *signed))


_register(math.gcd, _folding(lambda ctx, a, b: _unwrapping(ctx, _gcd(ctx, a, b)), 0))
_register(math.lcm, _folding(_python_lcm, 1))
_register(np.gcd, _gcd, 2)
_register(np.lcm, _lcm, 2)


@_of_numbers(math.isqrt, count=1)
def _isqrt(ctx: Context, n: Number) -> Number:
    holds = arithmetic.compare(ctx, ">=", integer(ctx, n, "`isqrt`"), Literal(0))
    ctx.check(holds, ir.FaultKind.VALUE, "`isqrt` of a negative number")
    return _unwrapping(ctx, apply_record(ctx, math.isqrt, n))


def _extreme(function: Any, which: str) -> Callable[..., Number]:
    def lower(ctx: Context, a: Number, b: Number) -> Number:
        if is_float(a) or is_float(b):
            return apply_record(ctx, function, a, b)
        return arithmetic.extreme(ctx, which, a, b)

    return lower


for _function, _name in ((np.minimum, "min"), (np.fmin, "min"), (np.maximum, "max"), (np.fmax, "max")):
    _register(_function, _extreme(_function, _name), 2)


@implements(np.clip)
def _clip(ctx: Context, a: Value, a_min: Value = NONE, a_max: Value = NONE) -> Value:
    def limit(value: Value, bound: Value, function: Any, which: str) -> Value:
        lower = _extreme(function, which)
        return (
            value
            if bound is NONE
            else elementwise(ctx, "`clip`", lambda x, y: lower(ctx, x, y), value, bound)
        )

    return limit(limit(a, a_min, np.maximum, "max"), a_max, np.minimum, "min")


@_of_numbers(np.where, count=3)
def _where(ctx: Context, condition: Number, a: Number, b: Number) -> Number:
    return arithmetic.select(ctx, nonzero(ctx, condition), a, b)


@_of_numbers(np.sign, language.sign, count=1)
def _sign(ctx: Context, x: Number) -> Number:
    op, type = ctx.build.op, ctx.int_type if is_bool(x) else type_of(ctx, x)
    value, zero = convert(ctx, x, type), ir.const(type, 0)
    rest = zero if not type.is_float else op("select", op("eq", value, zero), zero, value)  # NaN stays
    if not type.is_unsigned:
        rest = op("select", op("lt", value, zero), ir.const(type, -1), rest)
    return Scalar(
        op("select", op("gt", value, zero), ir.const(type, 1), rest), type.is_unsigned and is_weak(x)
    )


@implements(math.modf)
def _modf(ctx: Context, x: Value, /) -> Value:
    op, value = ctx.build.op, as_float(ctx, number(ctx, x, "`modf`"))
    whole = op("trunc", value)
    fraction = op("select", op("isinf", value), ir.const(value.type, 0), op("sub", value, whole))
    return Items((Scalar(op("copysign", fraction, value)), Scalar(whole)))


@implements(math.frexp)
def _frexp(ctx: Context, x: Value, /) -> Value:
    op, value = ctx.build.op, as_float(ctx, number(ctx, x, "`frexp`"))
    ordinary = op("and", op("isfinite", value), op("ne", value, ir.const(value.type, 0)))
    size = op("select", ordinary, op("abs", value), ir.const(value.type, 0.5))
    # The logarithm may round across a power of two, so take the nearest one and then compare.
    nearest = op("to_int32", op("rint", op("log2", size)))
    above = op("ge", op("ldexp", size, op("neg", nearest)), ir.const(value.type, 1))
    exponent = op("add", nearest, op("to_int32", above))
    return Items((Scalar(op("ldexp", value, op("neg", exponent))), python_int(ctx, exponent)))


def _close(ctx: Context, values: Sequence[Value], symmetric: bool) -> ir.Value:
    op = ctx.build.op
    a, b, *tolerances = (as_float(ctx, number(ctx, value, "`isclose`")) for value in values)
    allowed = allowance(ctx, [op("abs", x) for x in ((a, b) if symmetric else (b,))], *tolerances)
    finite = op("and", op("isfinite", a), op("isfinite", b))
    return op("or", op("eq", a, b), op("and", finite, op("le", op("abs", op("sub", a, b)), allowed)))


def allowance(ctx: Context, sizes: Sequence[ir.Value], relative: ir.Value, absolute: ir.Value) -> ir.Value:
    """How far apart close numbers may be. Python goes by the sizes of both, and NumPy by the second's."""
    op = ctx.build.op
    if len(sizes) == 2:
        return op("maximum", op("mul", relative, op("maximum", *sizes)), absolute)
    return op("add", absolute, op("mul", relative, sizes[0]))


MATH_TOLERANCES, NUMPY_TOLERANCES = (Literal(1e-9), Literal(0.0)), (Literal(1e-5), Literal(1e-8))


@implements(math.isclose)
def _isclose(
    ctx: Context,
    a: Value,
    b: Value,
    *,
    rel_tol: Value = MATH_TOLERANCES[0],
    abs_tol: Value = MATH_TOLERANCES[1],
) -> Value:
    return boolean(_close(ctx, [a, b, rel_tol, abs_tol], symmetric=True))


@implements(np.isclose)
def _numpy_isclose(
    ctx: Context, a: Value, b: Value, rtol: Value = NUMPY_TOLERANCES[0], atol: Value = NUMPY_TOLERANCES[1]
) -> Value:
    return boolean(_close(ctx, [a, b, rtol, atol], symmetric=False))
