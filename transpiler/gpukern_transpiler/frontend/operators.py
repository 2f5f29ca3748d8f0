"""Operators on values of every kind. Those on numbers are in `arithmetic`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce

from .. import ir
from ..errors import CompileError
from ..types import BOOL
from . import arithmetic, complexes, enums, instances, lists, rows
from .arrays import core, reductions
from .arrays.elementwise import broadcast
from .arrays.storage import is_bool_array
from .context import Context
from .descriptions import describe, is_argument
from .numbers import fixed_int, integer, is_float, nonzero
from .values import (
    NONE,
    Array,
    Closure,
    Complex,
    Host,
    Items,
    Literal,
    Matrix,
    Member,
    Method,
    NDArray,
    Number,
    Numeric,
    Range,
    Scalar,
    StoredList,
    Text,
    Value,
    Vector,
)
from .vectors import componentwise, matmul, settled


def boolean(value: ir.Value) -> Number:
    return Literal(value.value) if type(value) is ir.Const else Scalar(value)


def truth(ctx: Context, value: Value) -> ir.Value:
    if isinstance(value, Number):
        return nonzero(ctx, value)
    if isinstance(value, Complex):
        return complexes.truth(ctx, value)
    if isinstance(value, Member):
        return enums.truth(ctx, value)
    if isinstance(value, Items | StoredList):
        return ir.const(BOOL, isinstance(value, StoredList) or bool(value.items))
    if value is NONE or isinstance(value, Text):
        return ir.const(BOOL, isinstance(value, Text) and bool(value.value))
    hint = "compare a number instead"
    if core.is_array_like(value):
        hint = "ask for `.any()` or `.all()` of it; join arrays of bools with `&`, `|` and `~`"
    if isinstance(value, Closure | Method) or (isinstance(value, Host) and callable(value.value)):
        hint = "call it, or test it with `is None`"
    raise ctx.error(f"{describe(value)} is neither true nor false in a kernel", hint, value)


def elementwise(ctx: Context, role: str, function: Callable[..., Number], *values: Value) -> Value:
    """Apply a function of numbers to numbers, vectors, matrices or arrays."""
    apply = broadcast if any(map(core.is_array, values)) else componentwise
    return apply(ctx, role, function, *values)


def binary(ctx: Context, symbol: str, a: Value, b: Value) -> Value:
    if (flags := enums.of_flags(ctx, symbol, a, b)) is not None:
        return flags
    if core.is_array(a) or core.is_array(b):
        return _of_arrays(ctx, symbol, a, b)
    if symbol == "@":
        of_rows = (isinstance(a, Array) or isinstance(b, Array)) and rows.are_rows(a, b)
        return rows.dot(ctx, a, b, "`@`") if of_rows else matmul(ctx, a, b)
    if isinstance(a, Number) and isinstance(b, Number):
        return arithmetic.binary(ctx, symbol, a, b)
    if isinstance(a, Numeric) and isinstance(b, Numeric):
        return complexes.binary(ctx, symbol, a, b)
    if isinstance(b, Items | StoredList) and symbol == "*" and isinstance(a, Number):
        a, b = b, a
    if isinstance(a, Items | StoredList) and not isinstance(settled(ctx, b), Vector):
        return _sequence_operation(ctx, symbol, a, b)
    return componentwise(ctx, f"`{symbol}`", lambda x, y: arithmetic.binary(ctx, symbol, x, y), a, b)


def _of_arrays(ctx: Context, symbol: str, a: Value, b: Value) -> Value:
    role = f"`{symbol}`"
    if symbol == "@":
        return reductions.matmul(ctx, core.as_array(ctx, a, role), core.as_array(ctx, b, role), role)
    for side, other in ((a, b), (b, a)):
        is_count = isinstance(other, Number) and not is_float(other)
        if _is_sequence(side) and ((symbol == "+" and _is_sequence(other)) or (symbol == "*" and is_count)):
            hint = "write `np.array(...)` around it for arithmetic, or `list(...)` to join or repeat it"
            raise ctx.error(f"{role} of a list means one thing in Python and another in NumPy", hint)
    return broadcast(ctx, role, lambda x, y: binary(ctx, symbol, x, y), a, b)


def _sequence_operation(ctx: Context, symbol: str, a: Items | StoredList, b: Value) -> Value:
    items: Sequence[Value]
    if symbol == "+" and isinstance(b, Items | StoredList) and (a.identity is None) == (b.identity is None):
        items = [*lists.contents(ctx, a), *lists.contents(ctx, b)]
    elif symbol == "*" and isinstance(b, Number) and not is_float(b):
        items = lists.contents(ctx, a)
        times = max(fixed_int(ctx, b, "the size of a list"), 0) if items else 0
        lists.check_size(ctx, len(items) * times)
        items = [*items] * times
    else:
        hint = "for arithmetic on each item, use `np.array(...)`, or a vector such as `vec3(...)`"
        raise ctx.error(f"`{symbol}` cannot combine {describe(a)} with {describe(b)}", hint, b)
    return lists.make_list(ctx, items) if a.identity else lists.make_tuple(ctx, items)


def unary(ctx: Context, symbol: str, value: Value) -> Value:
    if symbol == "~" and (flags := enums.inverted(ctx, value)) is not None:
        return flags
    if core.is_array(value) or (isinstance(value, Scalar) and value.each and symbol == "~"):
        array = core.as_array(ctx, value, f"`{symbol}`")
        if symbol == "~" and is_bool_array(ctx, array):
            return broadcast(ctx, "`~`", lambda x: boolean(ctx.build.op("not", truth(ctx, x))), array)
        return broadcast(ctx, f"`{symbol}`", lambda x: unary(ctx, symbol, x), array)
    if isinstance(value, Complex):
        return complexes.unary(ctx, symbol, value)
    return componentwise(ctx, f"`{symbol}`", lambda x: arithmetic.unary(ctx, symbol, x), value)


def all_of(ctx: Context, conditions: Iterable[ir.Value]) -> ir.Value:
    start: ir.Value = ir.TRUE
    return reduce(lambda a, b: ctx.build.op("and", a, b), conditions, start)


def any_of(ctx: Context, conditions: Iterable[ir.Value]) -> ir.Value:
    start: ir.Value = ir.FALSE
    return reduce(lambda a, b: ctx.build.op("or", a, b), conditions, start)


def comparison(ctx: Context, symbol: str, a: Value, b: Value) -> Value:
    """What a comparison gives, which for arrays is an array."""
    shaped = [x for x in (a, b) if isinstance(x, NDArray | Array | Vector)]
    if symbol not in arithmetic.COMPARISONS or not shaped or NONE in (a, b):
        return boolean(compare(ctx, symbol, a, b))

    def each() -> Value:
        return broadcast(ctx, f"`{symbol}`", lambda x, y: boolean(compare(ctx, symbol, x, y)), a, b)

    if all(_is_sequence(x) or (isinstance(x, Array | Vector) and x.schema.classes) for x in (a, b)):
        return boolean(compare(ctx, symbol, a, b))
    if symbol not in ("==", "!=") or any(isinstance(x, Numeric) or core.is_array(x) for x in (a, b)):
        return each()
    result = boolean(compare(ctx, symbol, a, b))
    if isinstance(result, Scalar):
        with suppress(CompileError):  # a tuple need not make an array
            result.each = core.as_array(ctx, each(), f"`{symbol}`")
    return result


def _is_sequence(value: Value) -> bool:
    """Whether it is one of Python's own. A list that is passed to the kernel is an array."""
    if isinstance(value, Array):
        return (value.is_list or value.is_tuple) and not is_argument(value)
    return isinstance(value, Items | StoredList)


def compare(ctx: Context, symbol: str, a: Value, b: Value) -> ir.Value:
    opposites = {"is not": "is", "not in": "in"}
    if symbol in opposites:
        return ctx.build.op("not", compare(ctx, opposites[symbol], a, b))
    if (of_members := enums.compare(ctx, symbol, a, b)) is not None:
        return of_members
    if (of_records := instances.compare(ctx, symbol, a, b, compare, truth)) is not None:
        return of_records
    if symbol == "is":
        return _identical(ctx, a, b)
    if symbol == "in":
        return _contains(ctx, b, a)
    if isinstance(a, Number) and isinstance(b, Number):
        return arithmetic.compare(ctx, symbol, a, b)
    if isinstance(a, Numeric) and isinstance(b, Numeric):
        return complexes.compare(ctx, symbol, a, b)
    if symbol in ("==", "!="):
        equal = _equal(ctx, a, b)
        return equal if symbol == "==" else ctx.build.op("not", equal)
    if isinstance(a, Items) and isinstance(b, Items) and (a.identity is None) == (b.identity is None):
        result = arithmetic.compare(ctx, symbol, Literal(len(a.items)), Literal(len(b.items)))
        for x, y in reversed(list(zip(a.items, b.items, strict=False))):
            result = ctx.build.op("select", compare(ctx, "==", x, y), result, compare(ctx, symbol, x, y))
        return result
    raise _incomparable(ctx, symbol, a, b)


def _incomparable(ctx: Context, symbol: str, a: Value, b: Value) -> Exception:
    hint = "compare numbers, or arrays two at a time, as in `(a < b) & (b < c)`"
    return ctx.error(f"`{symbol}` cannot compare {describe(a)} with {describe(b)}", hint, a, b)


def _identical(ctx: Context, a: Value, b: Value) -> ir.Value:
    if a is not NONE and b is not NONE:
        raise ctx.error(
            "`is` can only compare members of enums, or with None, in a kernel", "compare numbers with `==`"
        )
    return ir.const(BOOL, a is b)


def _equal(ctx: Context, left: Value, right: Value) -> ir.Value:
    a, b = (x if isinstance(x, NDArray) else settled(ctx, x) for x in (left, right))
    if a is NONE or b is NONE:
        return ir.const(BOOL, a is b)
    if isinstance(a, Text) and isinstance(b, Text):
        return ir.const(BOOL, a.value == b.value)
    if (isinstance(a, Text) and isinstance(b, Numeric)) or (isinstance(b, Text) and isinstance(a, Numeric)):
        return ir.FALSE
    sides = [_comparable(ctx, side) for side in (a, b)]
    if sides[0] is None or sides[1] is None or sides[0][0] != sides[1][0]:
        raise _incomparable(ctx, "==", left, right)
    xs, ys = sides[0][1], sides[1][1]
    if len(xs) != len(ys):
        return ir.FALSE
    ctx.spend(len(xs))
    return all_of(ctx, [compare(ctx, "==", x, y) for x, y in zip(xs, ys, strict=True)])


def _comparable(ctx: Context, value: Value) -> tuple[str, Sequence[Value]] | None:
    if isinstance(value, Items | StoredList):
        return "list" if value.identity else "tuple", lists.contents(ctx, value)
    if isinstance(value, Vector | Matrix):
        return "tuple" if isinstance(value, Vector) else "matrix", value.items
    return None


def _contains(ctx: Context, container: Value, item: Value) -> ir.Value:
    if isinstance(container, Items | StoredList | Vector):
        items = container.items if isinstance(container, Vector) else lists.contents(ctx, container)
        ctx.spend(len(items))
        return any_of(ctx, [compare(ctx, "==", item, candidate) for candidate in items])
    if isinstance(container, NDArray | Array) and isinstance(item, Numeric):
        matches = core.as_array(ctx, comparison(ctx, "==", container, item), "`in`")
        return truth(
            ctx, reductions.reduced(ctx, matches, reductions.REDUCERS["any"], range(matches.ndim), False)
        )
    if isinstance(container, Host) and isinstance(container.value, Mapping):
        return enums.has_key(ctx, container, item)
    if isinstance(container, Range) and isinstance(container.step, Literal) and container.step.value == 1:
        value = integer(ctx, item, "`in range(...)`")
        return all_of(
            ctx, [compare(ctx, ">=", value, container.start), compare(ctx, "<", value, container.stop)]
        )
    hint = (
        "write `any(x == item for item in ...)`" if isinstance(container, Array | NDArray | Range) else None
    )
    raise ctx.error(f"`in` cannot search {describe(container)}", hint)
