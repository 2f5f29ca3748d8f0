"""Stores and accumulations into one element of an argument: an `Array` with every axis indexed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ... import ir
from ...errors import ArgumentError
from ...types import I32, I64, U32, U64, Type
from .. import complexes
from ..context import ArgumentKindError, Context, Restart
from ..descriptions import describe, is_argument
from ..elements import as_stored
from ..numbers import as_float, cast, fits, is_bool, is_float, truncates_into, type_of, widened
from ..values import Array, Complex, Number, Numeric, Scalar

WRAP = 'use an array of a wider type, or set overflow="wrap" to keep the low bits'


def claim(ctx: Context, array: Array) -> None:
    """The array is about to be written. If that is news, what has been read of it was read the wrong way."""
    if ctx.is_written(array):
        return
    if not is_argument(array):
        hint = "a kernel writes only to its parameters: pass the array as an argument"
        raise ctx.error(f"{describe(array)} is captured or a constant, so it is read-only", hint)
    try:
        type = ctx.request.stored_type(ctx.bindings.given[array.path], array.name)
    except ArgumentError as error:
        cause, _, hint = str(error).partition("\n")
        raise ArgumentKindError(ctx.span(), cause, hint or None) from None
    ctx.hints.written[array.path] = type
    raise Restart


@contextmanager
def _only_if(ctx: Context, condition: ir.Value) -> Iterator[None]:
    if condition is ir.TRUE:
        yield
        return
    ctx.build.begin()
    yield
    then = ctx.build.end()
    ctx.build.branch(condition, then, ir.Block((), ()))


def _write(ctx: Context, cell: Array, use: ir.Use, values: Sequence[ir.Value]) -> None:
    write = ir.Write(cell.slot, cell.indices, tuple(values), ctx.span())
    ctx.build.add(write)
    ctx.writes[write] = use


def _real(ctx: Context, cell: Array, value: Numeric) -> Number:
    if isinstance(value, Complex):
        cause = f"this is complex, and `{cell.name}` holds {cell.type.element}, which has no imaginary part"
        raise ctx.error(cause, "write `z.real`, `z.imag` or `abs(z)`, or pass a complex array")
    return value


def _floats(ctx: Context, cell: Array, value: Numeric, type: Type) -> list[ir.Value]:
    if not type.is_complex:
        return [as_stored(ctx, _real(ctx, cell, value), type)]
    z = complexes.as_complex(ctx, value)
    return [as_stored(ctx, part, type.carrier) for part in (z.real, z.imag)]


def _whole(ctx: Context, value: Number) -> ir.Value:
    return widened(ctx, value, ctx.int_type if is_bool(value) else type_of(ctx, value))


def _converted(ctx: Context, cell: Array, value: Numeric, may_wrap: bool) -> list[ir.Value]:
    type = cell.type.element
    if type.is_float or type.is_complex:
        return _floats(ctx, cell, value, type)
    number = _real(ctx, cell, value)
    if type.is_integer and is_float(number):
        holds = truncates_into(ctx, as_float(ctx, number), type.dtype)
        cause = f"this float is NaN or does not fit in `{cell.name}`, which holds {type}"
        ctx.check(holds, ir.FaultKind.OVERFLOW, cause, f"clamp it, or write `saturate(x, np.{type})`")
    elif type.is_integer:
        number = Scalar(_whole(ctx, number))
        if not may_wrap:
            cause = f"this int does not fit in `{cell.name}`, which holds {type}"
            hint = WRAP if ctx.options.overflow == "raise" else "clamp it first"
            ctx.check(fits(ctx, number.value, type), ir.FaultKind.OVERFLOW, cause, hint)
            return [cast(ctx, number.value, type.carrier)]
    return [as_stored(ctx, number, type)]


def store(ctx: Context, cell: Array, value: Numeric) -> None:
    with _only_if(ctx, cell.inside):
        _write(ctx, cell, "store", _converted(ctx, cell, value, ctx.options.overflow == "wrap"))


def add(ctx: Context, cell: Array, value: Numeric, subtracts: bool) -> None:
    type = cell.type.element
    with _only_if(ctx, cell.inside):
        if type.is_integer:
            _add_integer(ctx, cell, _whole(ctx, _real(ctx, cell, value)), subtracts)
        else:
            parts = _floats(ctx, cell, value, type if type.is_complex else type.carrier)
            _write(ctx, cell, "add", [ctx.build.op("neg", x) for x in parts] if subtracts else parts)


def _add_integer(ctx: Context, cell: Array, addend: ir.Value, subtracts: bool) -> None:
    op, carrier = ctx.build.op, cell.type.element.carrier
    signed, unsigned = (I64, U64) if carrier.is_wide else (I32, U32)

    def write(bits: ir.Value) -> None:
        bits = op("sub", ir.const(signed, 0), bits) if subtracts else bits
        _write(ctx, cell, "add", [cast(ctx, bits, carrier)])

    bits, lowest = cast(ctx, addend, signed), ir.const(signed, signed.limits[0])
    if ctx.options.overflow == "wrap":
        write(bits)
        return
    is_small = fits(ctx, addend, signed)
    holds = op("and", is_small, op("ne", bits, lowest)) if subtracts else is_small
    if is_small is not ir.TRUE:
        holds = op("or", holds, fits(ctx, addend, unsigned))
    cause = f"this int is too large to add to `{cell.name}`, which holds {cell.type.element}"
    ctx.check(holds, ir.FaultKind.OVERFLOW, cause, WRAP)
    write(op("select", is_small, bits, op("sub", bits, lowest)))
    if is_small is not ir.TRUE:
        with _only_if(ctx, op("not", is_small)):  # an addend is signed, so its top bit goes in two halves
            for _ in range(2):
                write(ir.const(signed, 2 ** (signed.bits - 2)))


def extreme(ctx: Context, cell: Array, value: Numeric, use: ir.Use) -> None:
    """A minimum or a maximum. A number that cannot win need not fit the array."""
    op, type, number = ctx.build.op, cell.type.element, _real(ctx, cell, value)
    is_min, keeps_nan = "min" in use, use.endswith("imum")
    may_win: ir.Value = ir.TRUE
    if type.is_integer:
        x = as_float(ctx, number) if is_float(number) else _whole(ctx, number)
        end = type.limits[is_min]
        if x.type.is_float and keeps_nan:
            may_win = op("not", op("ge" if is_min else "le", x, ir.const(x.type, end)))
        elif x.type.is_float or (x.type.holds(end) and x.type.limits[is_min] != end):
            may_win = op("lt" if is_min else "gt", x, ir.const(x.type, end))
    if not type.is_float:
        use = "min" if is_min else "max"
    with _only_if(ctx, op("and", cell.inside, may_win)):
        _write(ctx, cell, use, _converted(ctx, cell, number, False))
