"""What can be done with enums. Where a member is not known yet, Python's answer for each goes in a table."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Sequence
from enum import Enum, Flag
from types import FunctionType
from typing import Any

from .. import ir
from ..classes.enums import code_of, is_coded_by_value, is_number, member_of
from ..interface import Path
from ..types import BOOL, I32
from . import arithmetic, lists
from .captures import host_attribute, host_item, reach
from .context import Context, did_you_mean
from .descriptions import describe
from .members import as_member, coded, literal
from .numbers import constant, is_float, known, nonzero
from .values import NONE, Host, Items, Literal, Member, Method, Number, Scalar, Text, Value

_COMPARISONS = {
    "==": operator.eq, "!=": operator.ne,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


def _position(ctx: Context, code: Number, codes: Sequence[Any]) -> ir.Value:
    """Where `code` is among `codes`; -1 if it is not."""
    position: ir.Value = ir.const(I32, -1)
    ctx.spend(len(codes))
    for k, other in enumerate(codes):
        is_it = arithmetic.compare(ctx, "==", code, Literal(other))
        position = ctx.build.op("select", is_it, ir.const(I32, k), position)
    return position


def _candidates(ctx: Context, member: Member) -> tuple[list[Enum], ir.Value]:
    """The members that it may be, and the position among them of the one that it is."""
    if (present := known(member.code)) is not None:
        for guard in present.guards:
            ctx.bindings.guard(*guard)
        return [member_of(member.kind, present.value)], ir.ZERO
    if issubclass(member.kind, Flag):
        cause = f"this needs to know which flags of `{member.kind.__name__}` are set when it is compiled"
        raise ctx.error(cause, "test each with `in`, or use `.value`")
    members = list(member.kind)
    return members, _position(ctx, member.code, list(map(code_of, members)))


def _tabulated(ctx: Context, value: Value, answer: Callable[[Any], Value]) -> Value:
    """`value` is a member or a string."""
    if isinstance(value, Text):
        return answer(value.value)
    member = as_member(value)
    assert member is not None
    members, position = _candidates(ctx, member)
    return lists.pick(ctx, list(map(answer, members)), position)


def _holds(ctx: Context, value: Value) -> ir.Value:
    assert isinstance(value, Number)
    return nonzero(ctx, value)


def attribute(ctx: Context, value: Value, member: Member, name: str) -> Value:
    kind = member.kind
    host = Host(kind, Path(None, "class", kind), kind.__name__)
    found = inspect.getattr_static(kind, name, None)
    if isinstance(found, property):
        getter = Path(Path(host.path, "attribute", name), "attribute", "fget")
        return ctx.apply(ctx, reach(ctx, getter, f"{host.name}.{name}", found.fget), [value], {})
    if isinstance(found, FunctionType):
        return Method(host_attribute(ctx, host, name), value)
    if name == "value" and is_coded_by_value(kind):
        return member.code

    def of(one: Enum) -> Value:
        given = getattr(one, name, None) if name in ("name", "value") else None  # these never change
        if type(given) in (bool, int, float, str):
            return Text(given) if isinstance(given, str) else Literal(given)
        if one.name not in kind.__members__:
            raise ctx.error(f"a combination of flags has no attribute `{name}` in a kernel")
        return host_attribute(
            ctx, Host(one, Path(host.path, "item", one.name), f"{host.name}.{one.name}"), name
        )

    return _tabulated(ctx, value, of)


def truth(ctx: Context, member: Member) -> ir.Value:
    if issubclass(member.kind, Flag):
        return nonzero(ctx, member.code)
    return _holds(ctx, _tabulated(ctx, member, lambda one: Literal(bool(one))))


def compare(ctx: Context, symbol: str, a: Value, b: Value) -> ir.Value | None:
    """None if the rules for other values apply."""
    x, y = as_member(a), as_member(b)
    if x is None and y is None:
        return None
    if x and y and x.kind is y.kind:
        if symbol == "in" and issubclass(x.kind, Flag):
            return arithmetic.compare(ctx, "==", arithmetic.binary(ctx, "&", x.code, y.code), x.code)
        if symbol == "is" or (symbol in ("==", "!=") and not _defines(x.kind, "__eq__")):
            return arithmetic.compare(ctx, "==" if symbol == "is" else symbol, x.code, y.code)
    if symbol == "is":
        is_unsure = isinstance(a, Number) and isinstance(b, Number) and not (x and y)
        return None if is_unsure else ir.FALSE
    if symbol == "in" or (isinstance(a, Number) and isinstance(b, Number)):
        return None
    if symbol in ("==", "!=") and not any(_defines(side.kind, "__eq__") for side in (x, y) if side):
        is_text = [isinstance(v, Text) or bool(m and issubclass(m.kind, str)) for v, m in ((a, x), (b, y))]
        if not all(is_text) and all(
            v is NONE or isinstance(v, Number | Member | Text | Items) for v in (a, b)
        ):
            return ir.const(BOOL, symbol == "!=")
    if not ((x or isinstance(a, Text)) and (y or isinstance(b, Text))):
        return None

    def answer(left: Any, right: Any) -> Value:
        try:
            return Literal(bool(_COMPARISONS[symbol](left, right)))
        except TypeError:
            cause = f"`{symbol}` cannot compare {describe(a)} with {describe(b)}"
            raise ctx.error(cause, "compare their `.value`") from None

    return _holds(ctx, _tabulated(ctx, a, lambda left: _tabulated(ctx, b, lambda right: answer(left, right))))


def _defines(kind: type, name: str) -> bool:
    return isinstance(inspect.getattr_static(kind, name, None), FunctionType)


def of_flags(ctx: Context, symbol: str, a: Value, b: Value) -> Value | None:
    """`&`, `|` or `^` of flags; None for anything else."""
    if symbol not in ("&", "|", "^"):
        return None
    x, y = as_member(a), as_member(b)
    kind = next((side.kind for side in (x, y) if side and issubclass(side.kind, Flag)), None)
    if kind is not None and isinstance(a, Number) and isinstance(b, Number):
        return coded(kind, arithmetic.binary(ctx, symbol, a, b))
    if kind is not None and x and y and x.kind is y.kind:
        return Member(kind, arithmetic.binary(ctx, symbol, x.code, y.code))
    return None


def _all_flags(kind: type[Enum]) -> Literal:
    none: Any = kind(0)
    return Literal((~none).value)


def _check_flags(ctx: Context, kind: type[Enum], code: Number) -> None:
    holds = arithmetic.compare(ctx, "==", arithmetic.binary(ctx, "&", code, _all_flags(kind)), code)
    ctx.check(holds, ir.FaultKind.VALUE, f"this has a bit set that is no flag of `{kind.__name__}`")


def inverted(ctx: Context, value: Value) -> Value | None:
    """`~` of flags, which sets only the others of their enum; None for anything else."""
    member = as_member(value)
    if member is None or not issubclass(member.kind, Flag):
        return None
    if (code := constant(member.code)) is not None:
        return literal(~member.kind(code))
    _check_flags(ctx, member.kind, member.code)
    return coded(member.kind, arithmetic.binary(ctx, "^", member.code, _all_flags(member.kind)))


def construct(ctx: Context, host: Host, args: Sequence[Value], keywords: dict[str, Value]) -> Value:
    """A call of an enum, which finds the member that has a value."""
    kind: type[Enum] = host.value
    if keywords or len(args) != 1:
        raise ctx.error(f"`{host.name}` takes one argument, the value of a member")
    given = args[0]
    if (member := as_member(given)) is not None and member.kind is kind:
        return given
    if isinstance(given, Text | Literal):
        try:
            return literal(kind(given.value))
        except ValueError as error:
            raise ctx.error(str(error)) from None
    if not isinstance(given, Number) or (issubclass(kind, Flag) and is_float(given)):
        raise ctx.error(f"`{host.name}` cannot find a member by {describe(given)}", None, given)
    if issubclass(kind, Flag):
        if not is_number(kind):
            _check_flags(ctx, kind, given)
        return coded(kind, arithmetic.binary(ctx, "+", given, Literal(0)))
    members = [one for one in kind if isinstance(one.value, int | float)]
    position = _position(ctx, given, [one.value for one in members])
    ctx.check(ctx.build.op("ge", position, ir.ZERO), ir.FaultKind.VALUE, f"no `{host.name}` has this value")
    code = lists.pick(ctx, [Literal(code_of(one)) for one in members], position)
    assert isinstance(code, Literal | Scalar)
    return coded(kind, code)


def by_name(ctx: Context, host: Host, name: str) -> Value:
    members = host.value.__members__
    if name not in members:
        raise ctx.error(f"`{host.name}` has no member {name!r}", did_you_mean(name, members))
    return literal(members[name])


def entry(ctx: Context, table: Host, key: Member) -> Value:
    """What a captured dict holds for a member."""
    members, position = _candidates(ctx, key)
    present = [one for one in members if one in table.value]
    if len(members) == 1 or not present:
        return host_item(ctx, table, members[0])
    if len(present) < len(members):
        ctx.bindings.guard(table.path, "length", len(table.value))
        position = _position(ctx, key.code, list(map(code_of, present)))
        ctx.check(ctx.build.op("ge", position, ir.ZERO), ir.FaultKind.INDEX, f"`{table.name}` lacks this key")
    return lists.pick(ctx, [host_item(ctx, table, one) for one in present], position)


def _by_key(ctx: Context, table: Host, key: Value, answer: Callable[[Any], Value]) -> Value:
    """`answer` for the member or the string that `key` is. It may rely on which keys the dict has."""
    if not isinstance(key, Text) and as_member(key) is None:
        cause = f"a key of `{table.name}` needs to be a string or a member of an enum, not {describe(key)}"
        raise ctx.error(cause, None, key)
    ctx.bindings.guard(table.path, "length", len(table.value))
    ctx.spend(len(table.value))
    for present, value in table.value.items():
        ctx.bindings.guard(Path(table.path, "item", present), "class", type(value))
    return _tabulated(ctx, key, answer)


def has_key(ctx: Context, table: Host, key: Value) -> ir.Value:
    return _holds(ctx, _by_key(ctx, table, key, lambda one: Literal(one in table.value)))


def get(ctx: Context, table: Host, key: Value, default: Value = NONE, /) -> Value:
    return _by_key(ctx, table, key, lambda one: host_item(ctx, table, one) if one in table.value else default)
