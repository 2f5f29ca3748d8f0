"""Operators on numbers, with Python's meaning and the checks that a fixed width calls for."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from .. import ir
from ..building.algebra import is_op
from ..types import BOOL, I32, Type, promoted
from .context import Context
from .descriptions import describe
from .numbers import (
    USE_DOUBLE,
    as_float,
    bool_ceiling,
    cast,
    convert,
    either_bool,
    is_bool,
    is_float,
    is_weak,
    known,
    promote,
    to_int,
    type_of,
    widened,
)
from .values import Known, Literal, Number, Scalar

PYTHON: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_NAMES = {"+": "add", "-": "sub", "*": "mul", "//": "floordiv", "%": "mod", "&": "and", "|": "or", "^": "xor"}
COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
_MAX_BITS = 2048  # of a folded integer: more than any float holds, and still quick
_MAX_MULTIPLIED_POWER = 8


def overflow_hint(double: bool) -> str:
    hint = f'compute in floats, or in `np.uint{64 if double else 32}` for a hash; or set overflow="wrap"'
    return hint if double else f"{USE_DOUBLE} for ints of 64 bits; {hint}"


def _fold(symbol: str, a: Any, b: Any) -> Any:
    """Python's result, or None where it raises, is complex or is enormous."""
    growing = (symbol == "**" and abs(a) > 1) or (symbol == "<<" and a)
    if growing and isinstance(a, int) and isinstance(b, int) and b > _MAX_BITS:
        return None
    try:
        result = PYTHON[symbol](a, b)
    except (ArithmeticError, TypeError, ValueError):
        return None
    if isinstance(result, complex) or (isinstance(result, int) and result.bit_length() > _MAX_BITS):
        return None
    return result


def binary(ctx: Context, symbol: str, a: Number, b: Number) -> Number:
    both_literal = isinstance(a, Literal) and isinstance(b, Literal)
    left = known(a)
    right = left and known(b)
    folded = _fold(symbol, left.value, right.value) if left and right else None
    if both_literal and folded is not None:
        return Literal(folded)
    result = _compute(ctx, symbol, a, b)
    if folded is None and symbol in ("+", "-") and result.value.type.is_signed:
        for side in (a, b):  # so that the length of `y - r : y + r + 1` can be worked out
            if not isinstance(side, Literal) and (present := known(side)):
                ctx.knowns[widened(ctx, side, result.value.type)] = present
    if left and right and folded is not None and not result.value.type.is_unsigned:
        result.known = Known(folded, left.guards | right.guards)
    return result


def _compute(ctx: Context, symbol: str, a: Number, b: Number) -> Scalar:
    op = ctx.build.op
    if symbol == "/":
        return Scalar(_divide(ctx, as_float(ctx, a), as_float(ctx, b)))
    if symbol == "**":
        return _power(ctx, a, b)
    bitwise = symbol in ("&", "|", "^", "<<", ">>")
    for operand in (a, b) if bitwise else ():
        if is_float(operand):
            hint = "a power is written `**`" if symbol == "^" else "convert it with `int(...)`"
            if symbol in "&|":
                hint = "join conditions with `and` and `or`; convert a number with `int(...)`"
            raise ctx.error(f"`{symbol}` needs integers, not {describe(operand)}", hint, operand)
    if symbol in ("<<", ">>"):
        return _shift(ctx, symbol, a, b)
    left = type_of(ctx, a)
    if symbol == "%" and left.is_unsigned and not is_weak(a) and _is_modulus(b, left):
        return Scalar(widened(ctx, a, left))
    if symbol != "-":  # a pixel less its picture's total would wrap, though the user asked for no uint64
        a, b = _beside(ctx, a, b), _beside(ctx, b, a)
    type, weak = promote(ctx, a, b)
    if type.is_bool and not bitwise:
        type = ctx.int_type
    x, y = convert(ctx, a, type), convert(ctx, b, type)
    name = _NAMES[symbol]
    ceiling = _ceiling(ctx, symbol, bool_ceiling(a), bool_ceiling(b)) if type.is_signed else 0
    if symbol in ("+", "-", "*"):
        return Scalar(_checked(ctx, symbol, name, x, y, weak), weak, bool_ceiling=ceiling)
    if symbol in ("//", "%") and not type.is_float:
        cause = f"integer {'division' if symbol == '//' else 'remainder'} by zero"
        ctx.check(op("ne", y, ir.const(type, 0)), ir.FaultKind.ZERO_DIVISION, cause)
        if symbol == "//" and type.is_signed and (minus := op("ne", y, ir.const(type, -1))) is not ir.TRUE:
            _check_fits(ctx, symbol, op("or", minus, op("ne", x, ir.const(type, type.limits[0]))))
    return Scalar(op(name, x, y), weak, bool_ceiling=ceiling)


def _is_modulus(value: Number, type: Type) -> bool:
    """Whether it is the literal at which an unsigned type wraps, which that type cannot hold."""
    return isinstance(value, Literal) and not is_float(value) and value.value == 2**type.bits


def _beside(ctx: Context, value: Number, other: Number) -> Number:
    """A byte of an array joins a uint64, as it does in NumPy, though it is read as an int64."""
    if isinstance(value, Scalar) and value.was_unsigned:
        type = type_of(ctx, other)
        if type.is_unsigned and type.is_wide and not is_weak(other):
            return Scalar(cast(ctx, value.value, type))
    return value


def _ceiling(ctx: Context, symbol: str, a: int, b: int) -> int:
    """A kernel counts with bools, as Python does. Where they are plainly used as NumPy's, it must not."""
    if not (a and b) or symbol not in ("+", "*", "&", "|", "^"):
        return 0
    if symbol in "&^" and max(a, b) > 1:
        cause = f"`{symbol}` of a sum of bools means one thing in Python and another in NumPy"
        raise ctx.error(cause, "join conditions with `|` or `or`; to count them, write `int(p) + int(q)`")
    return 2 if symbol == "+" else max(a, b)


def _check_fits(ctx: Context, symbol: str, holds: ir.Value) -> None:
    if ctx.options.overflow == "raise":
        cause = f"the result of `{symbol}` does not fit in {ctx.int_type}"
        ctx.check(holds, ir.FaultKind.OVERFLOW, cause, overflow_hint(ctx.double))


def _refuse_silent_wrap(ctx: Context, symbol: str, type: Type, weak: bool) -> None:
    """A literal too large to be signed is held as unsigned, but only one that the user asked for may wrap."""
    if type.is_unsigned and weak:
        cause = f"`{symbol}` is applied to an int that does not fit in {ctx.int_type}"
        hint = f"write `np.{type}(...)` around it to compute modulo 2**{type.bits}"
        hint += ", or `int(...)` if it is sure to fit" + f"; or {USE_DOUBLE}" * (not ctx.double)
        ctx.deferred.append(ctx.error(cause, hint))


def _checked(ctx: Context, symbol: str, name: str, x: ir.Value, y: ir.Value, weak: bool = False) -> ir.Value:
    _refuse_silent_wrap(ctx, symbol, x.type, weak)
    is_checked = x.type.is_signed and ctx.options.overflow == "raise"
    if is_checked and not _is_neutral(name, y) and (name == "sub" or not _is_neutral(name, x)):
        _check_fits(ctx, symbol, ctx.build.op(f"{name}_fits", x, y))
    return ctx.build.op(name, x, y)


def _is_neutral(name: str, operand: ir.Value) -> bool:
    return type(operand) is ir.Const and operand.value in ((0, 1) if name == "mul" else (0,))


def _divide(ctx: Context, x: ir.Value, y: ir.Value) -> ir.Value:
    divisor = (y.exact or y.value) if type(y) is ir.Const else 0.0
    if 2.0**-126 <= abs(divisor) <= 2.0**126 and abs(math.frexp(divisor)[0]) == 0.5:
        return ctx.build.op("mul", x, ir.const(x.type, 1 / divisor))
    return ctx.build.op("div", x, y)


def _count(ctx: Context, count: Number, type: Type, cause: str, hint: str | None = None) -> ir.Value:
    """A shift count or an exponent, which may have the other signedness but may not be negative."""
    op, source = ctx.build.op, _as_integer(ctx, type_of(ctx, count))
    value = widened(ctx, count, source)
    if source.is_signed:
        ctx.check(op("ge", value, ir.const(source, 0)), ir.FaultKind.VALUE, cause, hint)
    if source.limits[1] > type.limits[1]:
        if type.is_unsigned:  # a power that wraps depends on all of its exponent
            return to_int(ctx, Scalar(value), type)
        value = op("min", value, ir.const(source, type.limits[1]))
    return cast(ctx, value, type)


def _left_type(ctx: Context, a: Number, b: Number) -> tuple[Type, bool]:
    """The type of `a << b` or `a ** b`: that of `a`, unless it adapts to `b`."""
    left, right = type_of(ctx, a), type_of(ctx, b)
    if left.is_unsigned:
        type = right if right.is_unsigned and right.bits > left.bits else left
    else:
        type = right if is_weak(a) and right.is_unsigned and not is_weak(b) else ctx.int_type
    return type, is_weak(a) and (is_weak(b) or (type.is_unsigned and not right.is_unsigned))


def _shift(ctx: Context, symbol: str, a: Number, b: Number) -> Scalar:
    type, weak = _left_type(ctx, a, b)
    x, count = convert(ctx, a, type), _count(ctx, b, type, "negative shift count")
    if symbol == "<<":
        _refuse_silent_wrap(ctx, symbol, type, weak)
        if type.is_signed and ctx.options.overflow == "raise":
            _check_fits(ctx, symbol, ctx.build.op("shl_fits", x, count))
    return Scalar(ctx.build.op("shl" if symbol == "<<" else "shr", x, count), weak)


def _power(ctx: Context, a: Number, b: Number) -> Scalar:
    op = ctx.build.op
    exponent = b.value if isinstance(b, Literal) else None
    if is_float(a) or is_float(b) or (exponent is not None and exponent < 0):
        return Scalar(float_power(ctx, as_float(ctx, a), b))
    type, weak = _left_type(ctx, a, b)
    _refuse_silent_wrap(ctx, "**", type, weak)
    x = convert(ctx, a, type)
    if exponent is not None and exponent <= _MAX_MULTIPLIED_POWER:
        return Scalar(_multiplied(ctx, x, int(exponent)), weak)
    n = _count(
        ctx, b, type, "an int is raised to a negative power", "make the base a float, as in `2.0 ** k`"
    )
    if type.is_signed and ctx.options.overflow == "raise":
        _check_fits(ctx, "**", op("ipow_fits", x, n))
    return Scalar(op("ipow", x, n), weak)


def float_power(ctx: Context, x: ir.Value, power: Number) -> ir.Value:
    op = ctx.build.op
    if isinstance(power, Literal):
        exponent = power.value
        if abs(exponent) <= _MAX_MULTIPLIED_POWER and exponent == int(exponent):
            product = _multiplied(ctx, x, abs(int(exponent)))
            return product if exponent >= 0 else op("div", ir.const(x.type, 1), product)
        if exponent == 0.5:
            return op("sqrt", x)
        if exponent == -1.5 and ctx.double:  # this rounds less than a cube does, and `rsqrt` is no faster
            base = _as_power_sees(ctx, x)
            return op("div", ir.const(x.type, 1), op("mul", base, op("sqrt", base)))
        if exponent in (-0.5, -1.5):
            return _multiplied(ctx, op("rsqrt", _as_power_sees(ctx, x)), int(-2 * exponent))
        if not I32.holds(exponent):
            return op("pow", x, as_float(ctx, power))
    if is_bool(power) or (type_of(ctx, power).is_signed and (isinstance(power, Literal) or not ctx.double)):
        return op("powi", x, widened(ctx, power, I32))
    return op("pow", x, as_float(ctx, power))


def _as_power_sees(ctx: Context, x: ir.Value) -> ir.Value:
    """A fractional power ignores the sign of -0.0 and of -inf, which a square root does not."""
    if _never_negative(x, 8):
        return x
    op = ctx.build.op
    invalid = op("and", op("lt", x, ir.const(x.type, 0)), op("gt", x, ir.const(x.type, -math.inf)))
    return op("select", invalid, x, op("abs", x))


def _never_negative(x: ir.Value, depth: int) -> bool:
    if type(x) is ir.Const:
        return math.copysign(1, x.value) > 0
    if factors := is_op(x, "mul"):
        return factors[0] is factors[1]
    terms = is_op(x, "add")
    return bool(terms) and depth > 0 and all(_never_negative(term, depth - 1) for term in terms)


def _multiplied(ctx: Context, x: ir.Value, exponent: int) -> ir.Value:
    if exponent <= 1:
        return x if exponent else ir.const(x.type, 1)
    half = _multiplied(ctx, x, exponent // 2)
    square = _checked(ctx, "**", "mul", half, half)
    return _checked(ctx, "**", "mul", square, x) if exponent % 2 else square


def unary(ctx: Context, symbol: str, a: Number) -> Number:
    """`-`, `+`, `~` or `abs`."""
    type, op = type_of(ctx, a), ctx.build.op
    if symbol == "~" and type.is_float:
        raise ctx.error(f"`~` needs an integer, not {describe(a)}", "a condition is negated with `not`", a)
    if symbol == "~" and bool_ceiling(a):
        what = "a bool" if type.is_bool else "what may be a bool, or a sum or product of bools,"
        hint = "write `not x`, or `~int(x)`"
        raise ctx.error(f"`~` of {what} means one thing in Python and another in NumPy", hint)
    functions: dict[str, Callable[[Any], Any]] = {"-": operator.neg, "+": operator.pos, "~": operator.inv}
    python = functions.get(symbol, abs)
    if isinstance(a, Literal):
        return Literal(python(a.value))
    if not type.is_bool and (symbol == "+" or (symbol == "abs" and type.is_unsigned)):
        return a
    x = widened(ctx, a, _as_integer(ctx, type))
    _refuse_silent_wrap(ctx, symbol, type, is_weak(a))
    if type.is_signed and symbol != "~" and ctx.options.overflow == "raise":
        _check_fits(ctx, symbol, op("sub_fits", ir.const(type, 0), x))
    result = x if symbol == "+" else op({"-": "neg", "~": "not", "abs": "abs"}[symbol], x)
    present = known(a) if not type.is_unsigned else None
    ceiling = bool_ceiling(a) if symbol == "abs" else 0
    present = present and Known(python(present.value), present.guards)
    return Scalar(result, is_weak(a), present, bool_ceiling=ceiling)


def _as_integer(ctx: Context, type: Type) -> Type:
    return ctx.int_type if type.is_bool else type


def compare(ctx: Context, symbol: str, a: Number, b: Number) -> ir.Value:
    name = COMPARISONS[symbol]
    python = getattr(operator, name)
    if isinstance(a, Literal) and isinstance(b, Literal):
        return ir.const(BOOL, python(a.value, b.value))
    types = type_of(ctx, a), type_of(ctx, b)
    if not any(type.is_float for type in types):
        # A literal outside the other side's type is above or below all of its values.
        # That side is still read, so that a call checks that a Python int does fit its type.
        if isinstance(b, Literal) and not _as_integer(ctx, types[0]).holds(b.value):
            widened(ctx, a, types[0])
            return ir.const(BOOL, python(0, b.value))
        if isinstance(a, Literal) and not _as_integer(ctx, types[1]).holds(a.value):
            widened(ctx, b, types[1])
            return ir.const(BOOL, python(a.value, 0))
    type = _as_integer(ctx, promote(ctx, a, b)[0])
    if type.is_unsigned and not (isinstance(a, Literal) or isinstance(b, Literal)):
        type = promoted(types) or type  # a signed type that holds both, if there is one
    op = ctx.build.op
    result = op(name, widened(ctx, a, type), widened(ctx, b, type))
    for side, when_negative in ((a, python(-1, 0)), (b, python(0, -1))):
        if type.is_unsigned and isinstance(side, Scalar) and side.value.type.is_signed:
            is_negative = op("lt", side.value, ir.const(side.value.type, 0))
            result = op("select", is_negative, ir.const(BOOL, when_negative), result)
    return result


def select(ctx: Context, condition: ir.Value, a: Number, b: Number) -> Scalar:
    type, weak = promote(ctx, a, b)
    chosen = ctx.build.op("select", condition, convert(ctx, a, type), convert(ctx, b, type))
    return Scalar(chosen, weak, bool_ceiling=either_bool(type, a, b))


def extreme(ctx: Context, which: str, a: Number, b: Number) -> Number:
    """Python's `min` or `max` of two: the first, unless the second is beyond it."""
    symbol = "<" if which == "min" else ">"
    if isinstance(a, Literal) and isinstance(b, Literal):
        return b if compare(ctx, symbol, b, a) is ir.TRUE else a
    type, weak = promote(ctx, a, b)
    if type.is_integer:
        chosen = ctx.build.op(which, convert(ctx, a, type), convert(ctx, b, type))
        return Scalar(chosen, weak, bool_ceiling=either_bool(type, a, b))
    return select(ctx, compare(ctx, symbol, b, a), b, a)
