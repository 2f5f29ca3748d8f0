"""`complex`, `cmath`, and what Python's and NumPy's functions do with a complex number."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import ir
from ...building.algebra import is_op
from .. import arithmetic, complexes, operators
from ..complexes import as_complex, formula, numeric, parts
from ..context import Context
from ..merging import choose
from ..numbers import as_float, integer, number
from ..operators import boolean, truth
from ..values import NONE, Complex, Items, Literal, Number, Numeric, Scalar, Text, Value
from ..vectors import componentwise
from .conversions import to_digits
from .maths import MATH_TOLERANCES, NUMPY_TOLERANCES, TWINS, allowance, apply_record
from .registry import BUILT_INS, implements, on_complex

_ZERO = Literal(0)


@implements(complex, np.complex128)
def _complex(ctx: Context, real: Value = _ZERO, imag: Value = NONE) -> Complex:
    if isinstance(real, Text) and imag is NONE:
        try:
            return complexes.literal(complex(real.value))
        except ValueError:
            raise ctx.error(f"{real.value!r} is not a number") from None
    first = as_complex(ctx, numeric(ctx, real, "`complex`"))
    if imag is NONE:
        return first
    second = as_complex(ctx, numeric(ctx, imag, "`complex`"))
    return Complex(
        arithmetic.binary(ctx, "-", first.real, second.imag) if isinstance(imag, Complex) else first.real,
        arithmetic.binary(ctx, "+", second.real, first.imag) if isinstance(real, Complex) else second.real,
    )


@implements(np.complex64)
def _complex64(ctx: Context, real: Value = _ZERO, imag: Value = NONE, /) -> Value:
    return complexes.as_complex64(ctx, _complex(ctx, real, imag))


def _folded(function: Callable[..., Any], *operands: Numeric) -> Numeric | None:
    """Python's own result, if the operands are literals and it has one."""
    values = list(map(complexes.constant, operands))
    try:
        result = None if None in values else function(*values)
    except (ArithmeticError, ValueError):
        return None
    if isinstance(result, complex):
        return complexes.literal(result)
    return None if result is None else Literal(result)


def _apply(ctx: Context, name: str, z: Numeric) -> Numeric:
    """A function of `cmath` that takes one number, or `abs`."""
    if (folded := _folded(getattr(cmath, name, abs), z)) is not None:
        return folded
    x, y = parts(ctx, z)
    if name == "exp" and _is_zero_or_nan(x, 8):  # as in `exp(1j * t)`, which needs no real exponential
        name, x = "rect", ctx.build.op("add", x, ir.const(x.type, 1))
    results = formula(ctx, name, x, y)
    return Complex(*results) if len(results) == 2 else results[0]


def _is_zero_or_nan(value: ir.Value, depth: int) -> bool:
    if type(value) is ir.Const:
        return bool(value.exact == 0)
    factors = is_op(value, "mul") or is_op(value, "div")[:1] or is_op(value, "neg")
    return depth > 0 and any(_is_zero_or_nan(factor, depth - 1) for factor in factors)


def _register_function(name: str) -> None:
    def lower(ctx: Context, z: Value, /) -> Value:
        return _apply(ctx, name, numeric(ctx, z, f"`{name}`"))

    implements(getattr(cmath, name))(lower)
    on_complex(getattr(np, "arc" + name[1:] if name[0] == "a" else name))(lower)


for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _register_function(_name)
    _register_function(f"a{_name}")
for _name in ("sqrt", "exp", "log", "log10"):
    _register_function(_name)


@implements(cmath.log)
def _log(ctx: Context, z: Value, base: Value = NONE, /) -> Numeric:
    result = _apply(ctx, "log", numeric(ctx, z, "`log`"))
    if base is NONE:
        return result
    if isinstance(base, Literal) and base.value > 0:
        return complexes.binary(ctx, "/", result, Literal(math.log(base.value)))
    return complexes.binary(ctx, "/", result, _log(ctx, base))


@on_complex(np.log2)
def _log2(ctx: Context, z: Value, /) -> Value:
    return _log(ctx, z, Literal(2))


@on_complex(np.exp2)
def _exp2(ctx: Context, z: Complex, /) -> Value:
    angle = as_float(ctx, arithmetic.binary(ctx, "*", z.imag, Literal(math.log(2))))
    return Complex(*formula(ctx, "rect", as_float(ctx, apply_record(ctx, np.exp2, z.real)), angle))


@on_complex(np.expm1)
def _expm1(ctx: Context, z: Complex, /) -> Value:
    op, (x, y) = ctx.build.op, parts(ctx, z)
    sine = op("sin", op("mul", y, ir.const(y.type, 0.5)))
    real = op("sub", op("mul", op("expm1", x), op("cos", y)), op("mul", op("add", sine, sine), sine))
    return Complex(Scalar(real), formula(ctx, "exp", x, y)[1])


@on_complex(np.log1p)
def _log1p(ctx: Context, z: Complex, /) -> Value:
    op, (x, y) = ctx.build.op, parts(ctx, z)
    one, half = ir.const(x.type, 1), ir.const(x.type, 0.5)
    far, angle = formula(ctx, "log", op("add", x, one), y)
    excess = op("add", op("mul", x, op("add", x, ir.const(x.type, 2))), op("mul", y, y))  # |1 + z|**2 - 1
    is_near = op("lt", op("add", op("abs", x), op("abs", y)), half)
    return Complex(Scalar(op("select", is_near, op("mul", op("log1p", excess), half), far.value)), angle)


@on_complex(abs, np.absolute)
def _abs(ctx: Context, z: Complex, /) -> Value:
    return _apply(ctx, "abs", z)


@implements(cmath.phase)
def _phase(ctx: Context, z: Value, /) -> Number:
    return number(ctx, _apply(ctx, "phase", numeric(ctx, z, "`phase`")))


@implements(cmath.polar)
def _polar(ctx: Context, z: Value, /) -> Value:
    whole = as_complex(ctx, numeric(ctx, z, "`polar`"))
    return Items((_abs(ctx, whole), _phase(ctx, whole)))


@implements(cmath.rect)
def _rect(ctx: Context, r: Value, phi: Value, /) -> Value:
    radius, angle = number(ctx, r, "`rect`"), number(ctx, phi, "`rect`")
    folded = _folded(cmath.rect, radius, angle)
    return folded or Complex(*formula(ctx, "rect", as_float(ctx, radius), as_float(ctx, angle)))


def _of_either(ctx: Context, role: str, function: Callable[[Numeric], Any], value: Value) -> Value:
    """Apply a function to a complex number, to a real one, or to each component of a vector."""
    result: Value = (
        function(value) if isinstance(value, Complex) else componentwise(ctx, role, function, value)
    )
    return result


@implements(np.real)
def _real(ctx: Context, val: Value) -> Value:
    return _of_either(ctx, "`real`", lambda z: complexes.real_part(ctx, z), val)


@implements(np.imag)
def _imag(ctx: Context, val: Value) -> Value:
    return _of_either(ctx, "`imag`", complexes.imaginary_part, val)


@implements(np.conjugate)
def _conjugate(ctx: Context, x: Value, /) -> Value:
    return _of_either(ctx, "`conjugate`", lambda z: complexes.conjugate(ctx, z), x)


@implements(np.angle)
def _angle(ctx: Context, z: Value, deg: Value = _ZERO) -> Value:
    def angle(z: Numeric) -> Value:
        radians = _phase(ctx, z)
        return choose(ctx, truth(ctx, deg), apply_record(ctx, math.degrees, radians), radians)

    return _of_either(ctx, "`angle`", angle, z)


def _register_test(name: str, join: str) -> None:
    def lower(ctx: Context, z: Value, /) -> Value:
        whole = as_complex(ctx, numeric(ctx, z, f"`{name}`"))
        tests = [apply_record(ctx, getattr(math, name), part) for part in (whole.real, whole.imag)]
        return boolean(ctx.build.op(join, *[truth(ctx, test) for test in tests]))

    implements(getattr(cmath, name))(lower)
    on_complex(getattr(np, name))(lower)


_register_test("isnan", "or")
_register_test("isinf", "or")
_register_test("isfinite", "and")


@implements(cmath.isclose)
def _isclose(
    ctx: Context,
    a: Value,
    b: Value,
    *,
    rel_tol: Value = MATH_TOLERANCES[0],
    abs_tol: Value = MATH_TOLERANCES[1],
) -> Value:
    return _close(ctx, a, b, rel_tol, abs_tol, symmetric=True)


@on_complex(np.isclose)
def _numpy_isclose(
    ctx: Context, a: Value, b: Value, rtol: Value = NUMPY_TOLERANCES[0], atol: Value = NUMPY_TOLERANCES[1]
) -> Value:
    return _close(ctx, a, b, rtol, atol, symmetric=False)


def _close(ctx: Context, a: Value, b: Value, *tolerances: Value, symmetric: bool) -> Value:
    op = ctx.build.op
    x, y = (as_complex(ctx, numeric(ctx, value, "`isclose`")) for value in (a, b))
    compared = (complexes.binary(ctx, "-", x, y), *((x, y) if symmetric else (y,)))
    distance, *sizes = (formula(ctx, "abs", *parts(ctx, z))[0].value for z in compared)
    allowed = allowance(ctx, sizes, *[as_float(ctx, number(ctx, t, "`isclose`")) for t in tolerances])
    finite = operators.all_of(ctx, [op("isfinite", part) for z in (x, y) for part in parts(ctx, z)])
    return boolean(
        op("or", complexes.compare(ctx, "==", x, y), op("and", finite, op("le", distance, allowed)))
    )


def _register_operator(function: Any, symbol: str) -> None:
    @on_complex(function)
    def lower(ctx: Context, a: Value, b: Value, /) -> Value:
        if symbol in arithmetic.PYTHON:
            return operators.binary(ctx, symbol, a, b)
        return boolean(operators.compare(ctx, symbol, a, b))


for _symbol, _function in (*TWINS.items(), ("**", np.float_power)):
    _register_operator(_function, _symbol)


def _register_logic(function: Any) -> None:
    @on_complex(function)
    def lower(ctx: Context, *operands: Value) -> Value:
        truths = [boolean(truth(ctx, z)) if isinstance(z, Complex) else z for z in operands]
        return BUILT_INS[id(function)].lower(ctx, *truths)


for _name in ("and", "or", "xor", "not"):
    _register_logic(getattr(np, f"logical_{_name}"))


@on_complex(np.negative)
def _negative(ctx: Context, z: Complex, /) -> Value:
    return complexes.unary(ctx, "-", z)


@on_complex(np.square)
def _square(ctx: Context, z: Complex, /) -> Value:
    return complexes.binary(ctx, "*", z, z)


@on_complex(np.where)
def _where(ctx: Context, condition: Value, x: Value, y: Value, /) -> Value:
    holds, options = truth(ctx, condition), [numeric(ctx, value, "`where`") for value in (x, y)]
    if isinstance(x, Complex) or isinstance(y, Complex):
        options = [as_complex(ctx, option) for option in options]
    return choose(ctx, holds, options[0], options[1])


@on_complex(np.round, np.around)
def _round(ctx: Context, a: Value, decimals: Value = _ZERO) -> Value:
    digits = integer(ctx, decimals, "the number of digits")
    z = as_complex(ctx, numeric(ctx, a, "`round`"))
    return Complex(to_digits(ctx, z.real, digits), to_digits(ctx, z.imag, digits))


@on_complex(np.rint)
def _rint(ctx: Context, z: Complex, /) -> Value:
    return _round(ctx, z)
