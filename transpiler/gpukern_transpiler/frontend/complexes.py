"""Operators on complex numbers, which are pairs of floats."""

from __future__ import annotations

from dataclasses import replace

from .. import ir
from ..types import F32
from . import arithmetic
from .context import Context
from .descriptions import describe
from .numbers import as_computed, as_float, is_float, nonzero, number, rounded
from .values import Complex, Input, Literal, Number, Numeric, Scalar, Value

_ZERO = Literal(0.0)
_PART = "take `abs(z)`, `z.real` or `z.imag` first"


def literal(value: complex) -> Complex:
    return Complex(Literal(value.real), Literal(value.imag))


def constant(value: Numeric) -> complex | None:
    """Python's own number, if it is a literal."""
    if not isinstance(value, Complex):
        return value.value if isinstance(value, Literal) else None
    real, imag = value.real, value.imag
    return (
        complex(real.value, imag.value) if isinstance(real, Literal) and isinstance(imag, Literal) else None
    )


def numeric(ctx: Context, value: Value, role: str) -> Numeric:
    """`value`, which has to be a real or a complex number."""
    return value if isinstance(value, Complex) else number(ctx, value, role)


def as_complex(ctx: Context, value: Numeric) -> Complex:
    if isinstance(value, Complex):
        return value
    if isinstance(value, Literal) and abs(value.value) < 2**128:
        return literal(complex(value.value))
    if isinstance(value, Literal | Input) and is_float(value):
        return Complex(replace(value, enum=None), _ZERO)
    return Complex(Scalar(as_float(ctx, value)), _ZERO)


def as_complex64(ctx: Context, value: Numeric) -> Complex:
    z = as_complex(ctx, value)
    return Complex(*[as_computed(ctx, rounded(ctx, part, F32)) for part in (z.real, z.imag)])


def parts(ctx: Context, value: Numeric) -> tuple[ir.Value, ir.Value]:
    z = as_complex(ctx, value)
    return as_float(ctx, z.real), as_float(ctx, z.imag)


def formula(ctx: Context, name: str, *operands: ir.Value) -> list[Scalar]:
    """The results of one of the functions in `formulas/complex_numbers.py`."""
    from ..formulas.complex_numbers import FUNCTIONS  # few kernels need them, so start-up leaves them out

    return [Scalar(result) for result in FUNCTIONS[name](ctx.build, *operands)]


def binary(ctx: Context, symbol: str, a: Numeric, b: Numeric) -> Numeric:
    """An operator on any two numbers."""
    if not isinstance(a, Complex) and not isinstance(b, Complex):
        return arithmetic.binary(ctx, symbol, a, b)
    if symbol not in ("+", "-", "*", "/", "**"):
        hint = "a power is written `**`" if symbol == "^" else "apply it to `z.real` and `z.imag`"
        raise ctx.error(f"`{symbol}` is not defined for complex numbers", hint, a, b)
    left, right = constant(a), constant(b)
    if left is not None and right is not None:
        try:
            return literal(arithmetic.PYTHON[symbol](left, right))
        except ArithmeticError:
            pass  # the kernel's own arithmetic gives an infinity or a NaN
    if symbol in ("+", "-"):
        z, w = as_complex(ctx, a), as_complex(ctx, b)
        return Complex(
            *[arithmetic.binary(ctx, symbol, *pair) for pair in ((z.real, w.real), (z.imag, w.imag))]
        )
    if symbol == "*" and not isinstance(a, Complex):
        a, b = b, a
    if symbol != "**" and isinstance(a, Complex) and not isinstance(b, Complex):
        return _scaled(ctx, symbol, a, b)
    if (symbol == "**" and right == 2) or (symbol == "*" and a is b):
        op, (x, y) = ctx.build.op, parts(ctx, a)
        half = op("mul", x, y)
        return Complex(Scalar(op("sub", op("mul", x, x), op("mul", y, y))), Scalar(op("add", half, half)))
    name = {"*": "mul", "/": "div", "**": "pow"}[symbol]
    return Complex(*formula(ctx, name, *parts(ctx, a), *parts(ctx, b)))


def _scaled(ctx: Context, symbol: str, z: Complex, factor: Number) -> Complex:
    """A product or a quotient with a real number, which needs only half the work."""
    real, imag = (arithmetic.binary(ctx, symbol, part, factor) for part in (z.real, z.imag))
    if symbol == "*":
        # The full product has `z.real * 0` here, which decides on which side of a branch cut `-1 * z` lies.
        zero = ctx.build.op("copysign", ir.const(ctx.float_type, 0), as_float(ctx, z.real))
        imag = arithmetic.binary(ctx, "+", imag, Scalar(zero))
    return Complex(real, imag)


def unary(ctx: Context, symbol: str, z: Complex) -> Complex:
    if symbol == "~":
        raise ctx.error(f"`~` needs an integer, not {describe(z)}", "its conjugate is `z.conjugate()`", z)
    return Complex(arithmetic.unary(ctx, symbol, z.real), arithmetic.unary(ctx, symbol, z.imag))


def conjugate(ctx: Context, value: Numeric) -> Numeric:
    if isinstance(value, Complex):
        return Complex(value.real, arithmetic.unary(ctx, "-", value.imag))
    return real_part(ctx, value)


def real_part(ctx: Context, value: Numeric) -> Number:
    if isinstance(value, Complex):
        return value.real
    return arithmetic.unary(ctx, "+", replace(value, enum=None))  # that of a bool is an int


def imaginary_part(value: Numeric) -> Number:
    return value.imag if isinstance(value, Complex) else _ZERO if is_float(value) else Literal(0)


def truth(ctx: Context, z: Complex) -> ir.Value:
    return ctx.build.op("or", nonzero(ctx, z.real), nonzero(ctx, z.imag))


def compare(ctx: Context, symbol: str, a: Numeric, b: Numeric) -> ir.Value:
    if symbol not in ("==", "!="):
        raise ctx.error(f"`{symbol}` cannot compare complex numbers, which have no order", _PART, a, b)
    real = arithmetic.compare(ctx, symbol, real_part(ctx, a), real_part(ctx, b))
    imag = arithmetic.compare(ctx, symbol, imaginary_part(a), imaginary_part(b))
    return ctx.build.op("and" if symbol == "==" else "or", real, imag)
