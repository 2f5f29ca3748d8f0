"""`factorial`, `perm` and `comb`, as loops of checked integer arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable

from ... import ir
from .. import flow
from ..arithmetic import binary, compare, extreme, select
from ..context import Context
from ..numbers import as_index, integer, number, python_int, to_int
from ..values import NONE, Literal, Number, Value
from .registry import implements

_ZERO, _ONE = Literal(0), Literal(1)


def _natural(ctx: Context, value: Value, name: str) -> Number:
    result = python_int(ctx, to_int(ctx, integer(ctx, value, f"`{name}`")))
    ctx.check(compare(ctx, ">=", result, _ZERO), ir.FaultKind.VALUE, f"`{name}` of a negative number")
    return result


def _product(
    ctx: Context, n: Number, k: Number, steps: Number, step: Callable[[Number, Number], Number]
) -> Value:
    """What `steps` steps make of 1; or 0, if there is no way to choose `k` of `n`."""
    product, possible = ctx.journal.cell("product", python_int(ctx, ir.ONE)), compare(ctx, "<=", k, n)
    most = Literal(ctx.int_type.bits + 2)  # by then a product has overflowed, or wrapped to 0 for good
    count = select(ctx, possible, extreme(ctx, "min", steps, most), _ZERO)

    def body(index: ir.Value) -> None:
        ctx.journal.set(product, step(number(ctx, product.value), python_int(ctx, index)))

    flow.loop(ctx, as_index(ctx, count), body, [product])
    return select(ctx, possible, number(ctx, product.value), _ZERO)


@implements(math.perm)
def _perm(ctx: Context, n: Value, k: Value = NONE, /) -> Value:
    total = _natural(ctx, n, "perm")
    return _falling(ctx, total, total if k is NONE else _natural(ctx, k, "perm"))


@implements(math.factorial)
def _factorial(ctx: Context, n: Value, /) -> Value:
    total = _natural(ctx, n, "factorial")
    return _falling(ctx, total, total)


def _falling(ctx: Context, n: Number, k: Number) -> Value:
    return _product(ctx, n, k, k, lambda product, i: binary(ctx, "*", product, binary(ctx, "-", n, i)))


@implements(math.comb)
def _comb(ctx: Context, n: Value, k: Value, /) -> Value:
    total, chosen = _natural(ctx, n, "comb"), _natural(ctx, k, "comb")

    def step(product: Number, i: Number) -> Number:
        # product * (n - i) // (i + 1), cancelled first so that only a result that is too large overflows
        divisor = binary(ctx, "+", i, _ONE)
        common = python_int(ctx, ctx.build.op("gcd", to_int(ctx, product), to_int(ctx, divisor)))
        factor = binary(ctx, "//", binary(ctx, "-", total, i), binary(ctx, "//", divisor, common))
        return binary(ctx, "*", binary(ctx, "//", product, common), factor)

    return _product(ctx, total, chosen, extreme(ctx, "min", chosen, binary(ctx, "-", total, chosen)), step)
