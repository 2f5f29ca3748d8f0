"""Random numbers: gpukern's own, and those of `np.random` and `random`, which share their stream."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

from ... import ir, language
from ...interface import Path
from ...language.distributions import DRAWS, split_size, standard_normal
from ...types import F64, U32
from ..arrays import core, elementwise, storage
from ..context import Context
from ..coordinates import flat_index
from ..iteration import collect
from ..numbers import fixed_int, integer, nonzero, number, python_int, to_int, widened
from ..values import NONE, NDArray, Number, Scalar, Value
from .registry import FOREIGN, implements
from .terms import Maths, Term, value_of

MOST_DRAWS = 64  # in one call: each is written out


@implements(language.random)
def _random(ctx: Context) -> Number:
    op = ctx.build.op
    keys = [ctx.bindings.scalar(Path(None, "runtime", key), key, U32) for key in ("key0", "key1")]
    draws = widened(ctx, number(ctx, ctx.draws.value), U32)
    ctx.journal.set(ctx.draws, Scalar(op("add", draws, ir.const(U32, 1))))
    index = flat_index(ctx)
    if not ctx.double:
        return Scalar(op("random", *keys, index, draws))

    def bits(draw: ir.Value) -> ir.Value:
        return op("to_float64", op("random", *keys, index, draw))

    # Two far-off draws give the next 24 bits and the last 5. Every step is exact.
    middle, last = (bits(op("xor", draws, ir.const(U32, far))) for far in (0x80000000, 0xC0000000))
    last = op("mul", op("floor", op("mul", last, ir.const(F64, 32))), ir.const(F64, 2.0**-53))
    return Scalar(op("add", op("add", bits(draws), op("mul", middle, ir.const(F64, 2.0**-24))), last))


class _Stream:
    def __init__(self, ctx: Context, role: str) -> None:
        self.ctx, self.role, self.double, self.math = ctx, role, ctx.double, Maths(ctx)

    def random(self) -> Term:
        return Term(self.ctx, _random(self.ctx))

    def integer(self, n: Any) -> Term:
        whole = integer(self.ctx, value_of(n), self.role)
        return Term(self.ctx, python_int(self.ctx, to_int(self.ctx, whole)))

    def require(self, holds: Any, cause: str) -> None:
        self.ctx.check(nonzero(self.ctx, value_of(holds)), ir.FaultKind.VALUE, cause)


@implements(language.normal)
def _normal(ctx: Context) -> Value:
    return value_of(standard_normal(_Stream(ctx, "`normal`")))


def _shaped(
    ctx: Context, role: str, draw: Callable[..., Number], values: Sequence[Value], size: Sequence[Value]
) -> Value:
    """A draw for each element of `size`, or else of the shape to which `values` broadcast."""
    if all(length is NONE for length in size) and not any(map(core.is_array_like, values)):
        return draw(*values)
    operands = [elementwise.operand(ctx, value, role) for value in values]
    shapes = [core.fixed_shape(ctx, x, role) for x in operands if isinstance(x, NDArray)]
    wanted = None
    if not all(length is NONE for length in size):
        lengths = size if len(size) > 1 or isinstance(size[0], Number) else collect(ctx, size[0])
        shapes.append(wanted := tuple([fixed_int(ctx, length, "the size of a draw") for length in lengths]))
    shape = [storage.fixed_length(ctx, n, role) for n in elementwise.common_shape(ctx, role, shapes)]
    if wanted not in (None, tuple(shape)) or min(shape, default=0) < 0:
        raise ctx.error(f"{role} cannot draw the size {wanted} with these arguments")
    if math.prod(shape) > MOST_DRAWS:
        raise ctx.error(
            f"{role} draws at most {MOST_DRAWS} numbers at once", "draw them one by one, in a loop"
        )
    readers = [elementwise.reader(ctx, x, tuple(shape), role) for x in operands]
    items = [draw(*[read(index) for read in readers]) for index in storage.indexes(shape)]
    return core.from_items(ctx, tuple(shape), items)


def _handler(module: str, name: str, formula: Callable[..., Any]) -> Callable[..., Value]:
    role = f"`{module.replace('numpy', 'np')}.{name}`"

    def lower(ctx: Context, *args: Value, **keywords: Value) -> Value:
        args, keywords, size = split_size(module, name, args, keywords)
        stream, signature = _Stream(ctx, role), inspect.signature(formula)
        try:
            bound = signature.bind(stream, *args, **keywords).arguments
        except TypeError as error:
            names = [*signature.parameters, *["size"] * (module != "random")][1:]
            raise ctx.error(
                f"wrong arguments for {role}: {error}", f"it takes ({', '.join(names)})"
            ) from None
        given = {
            key: value
            for key, value in list(bound.items())[1:]
            if value is not NONE or signature.parameters[key].default is not None
        }

        def draw(*numbers: Value) -> Number:
            terms = [Term(ctx, number(ctx, value, role)) for value in numbers]
            return value_of(formula(stream, **dict(zip(given, terms, strict=True))))

        return _shaped(ctx, role, draw, list(given.values()), size)

    return lower


for _module, _formulas in DRAWS.items():
    FOREIGN[_module] = {name: _handler(_module, name, formula) for name, formula in _formulas.items()}
