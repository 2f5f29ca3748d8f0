"""Dataclasses: making instances, and what their classes define."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import numbers
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from types import FunctionType, MemberDescriptorType
from typing import Any

from .. import ir
from ..classes.records import Fields, declared_fields, is_dataclass, is_keyed
from ..interface import Path
from . import fields, lists
from .arithmetic import COMPARISONS
from .captures import host_attribute, reach
from .context import Context, did_you_mean
from .descriptions import describe
from .merging import as_record
from .values import NONE, Choice, Host, Items, Literal, Method, Number, Primitive, Record, Text, Value

_KINDS = "a kernel can tell dataclasses from each other, and from `(int, float)`"
_REFLECTED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def class_value(kind: type) -> Host:
    return Host(kind, Path(None, "class", kind), kind.__name__)


def class_of(value: Value) -> type | None:
    """That of an instance of a dataclass, made in the kernel or not."""
    if isinstance(value, Choice):
        kinds = set(map(class_of, value.options))
        return kinds.pop() if len(kinds) == 1 else None
    kind = value.kind if isinstance(value, Record) else type(value.value) if isinstance(value, Host) else None
    return kind if is_dataclass(kind) else None


def _written(kind: type, name: str) -> bool:
    """Whether the class has a method of this name that the user wrote, and `dataclass` did not."""
    found = inspect.getattr_static(kind, name, None)
    if not isinstance(found, FunctionType):
        return False
    code = found.__code__
    if sys.version_info >= (3, 11):
        is_generated = code.co_qualname.startswith("__create_fn__.")
    else:  # it is nested in a function, on line 2 of its text; cloudpickle renames its file
        is_nested = bool(code.co_flags & inspect.CO_NESTED)
        is_copied = code.co_filename == "<dynamic-code>" and code.co_firstlineno == 2
        is_generated = is_nested and (code.co_filename == "<string>" or is_copied)
    return not is_generated and found.__module__ != "dataclasses"


def member(ctx: Context, value: Value, kind: type, name: str) -> Value:
    """A property, a method or a constant of the class of a dataclass or of a named tuple."""
    found, host = inspect.getattr_static(kind, name), class_value(kind)
    if isinstance(found, property):
        getter = Path(Path(host.path, "attribute", name), "attribute", "fget")
        return ctx.apply(ctx, reach(ctx, getter, f"{host.name}.{name}", found.fget), [value], {})
    if hasattr(found, "__get__") and not isinstance(found, FunctionType | staticmethod | classmethod):
        hint = "a record has its fields, and the properties and methods that its class defines in Python"
        if isinstance(found, cached_property):
            hint = "make it a plain `property`"
        raise ctx.error(f"`{host.name}.{name}` is not supported in a kernel", hint)
    result = host_attribute(ctx, host, name)
    return Method(result, value) if isinstance(found, FunctionType) else result


def special_method(ctx: Context, value: Value, name: str) -> Value | None:
    kind, in_place = class_of(value), f"__i{name[2:]}"
    if kind and isinstance(ctx.node, ast.AugAssign) and _written(kind, in_place):
        name = in_place
    return member(ctx, value, kind, name) if kind and _written(kind, name) else None


def attribute(ctx: Context, record: Record, name: str) -> Value:
    kind = record.kind
    if name in record.entries and kind is not dict:
        return fields.read(ctx, record, name)
    if is_keyed(kind):
        return _of_dict(ctx, record, name)
    if name == "__class__":
        return class_value(kind)
    if name in declared_fields(kind) and isinstance(getattr(kind, name, None), MemberDescriptorType | None):
        raise ctx.error(f"the field `{name}` has not been set", "give it a default, or set it first")
    if not hasattr(kind, name):
        hint = did_you_mean(name, [*record.entries, *dir(kind)]) or f"it has {', '.join(record.entries)}"
        raise ctx.error(f"{describe(record)} has no attribute `{name}` in a kernel", hint)
    return member(ctx, record, kind, name)


def _of_dict(ctx: Context, record: Record, name: str) -> Value:
    def get(key: Value, default: Value = NONE, /) -> Value:
        if not isinstance(key, Text):
            raise ctx.error(f"the key of a dict must be a string, not {describe(key)}")
        return fields.read(ctx, record, key.value) if key.value in record.entries else default

    def pairs() -> list[tuple[Value, Value]]:
        return [(Text(key), fields.read(ctx, record, key)) for key in record.entries]

    methods: dict[str, Callable[..., Value]] = {
        "get": get,
        "copy": lambda: fields.made(ctx, record.kind, fields.present(ctx, record)),
        "keys": lambda: Items(tuple(map(Text, record.entries))),
        "values": lambda: Items(tuple([value for _, value in pairs()])),
        "items": lambda: Items(tuple(map(Items, pairs()))),
    }
    if name in methods and not record.axes:
        return Primitive(methods[name])
    hint = did_you_mean(name, record.entries) or f"it has {', '.join(map(repr, record.entries))}"
    if name in record.entries:
        hint = f'write `["{name}"]`, or use a dataclass in place of the dict'
    raise ctx.error(f"{describe(record)} has no attribute `{name}` in a kernel", hint)


def assign_attribute(ctx: Context, target: Value, name: str, value: Value) -> None:
    kind = class_of(target)
    if kind is None and fields.is_record(target) and getattr(target, "kind", dict) is not Fields:
        raise ctx.error("an attribute of a dict cannot be assigned", f'write `["{name}"] = ...`')
    if kind is not None:
        if kind.__dataclass_params__.frozen:  # type: ignore[attr-defined]
            hint = f"make a new one, as in `p = dataclasses.replace(p, {name}=...)`"
            raise ctx.error(f"`{kind.__name__}` is frozen, so `{name}` cannot be assigned", hint)
        _refuse_interception(ctx, kind, [name])
    fields.assign(ctx, target, name, value)


def _refuse_interception(ctx: Context, kind: type, names: Sequence[str]) -> None:
    for name in ("__new__", "__setattr__", "__getattribute__"):
        if _written(kind, name) or isinstance(inspect.getattr_static(kind, name), staticmethod):
            raise ctx.error(f"`{kind.__name__}` has its own `{name}`, which a kernel cannot run")
    for name in names:
        found = inspect.getattr_static(kind, name, None)
        if hasattr(found, "__set__") and not isinstance(found, MemberDescriptorType):
            cause = f"`{kind.__name__}.{name}` has a setter, which a kernel cannot run"
            raise ctx.error(cause, "assign the fields themselves, or call a method that does")


def construct(ctx: Context, kind: Any, args: Sequence[Value], keywords: dict[str, Value]) -> Value:
    """A call of a dataclass."""
    declared = declared_fields(kind)
    _refuse_interception(ctx, kind, declared)
    if _written(kind, "__init__"):
        return _initialised(ctx, fields.made(ctx, kind, {}), "__init__", args, keywords)
    signature = inspect.signature(kind.__init__)
    try:
        given = signature.bind(None, *args, **keywords).arguments
    except TypeError as error:
        names = list(signature.parameters)[1:]
        unknown = [name for name in keywords if name not in names]
        hint = did_you_mean(unknown[0], names) if unknown else None
        cause = f"wrong arguments for `{kind.__name__}`: {error}"
        raise ctx.error(cause, hint or f"it takes ({', '.join(names)})") from None
    entries, passed = {}, []
    for name, field in kind.__dataclass_fields__.items():
        is_field = name in declared
        if is_field or name in signature.parameters:  # the others are class variables
            value = given[name] if name in given else _default(ctx, kind, field)
            if not is_field:
                passed.append(value or NONE)  # an InitVar
            elif value is not None:
                entries[name] = value
    record = fields.made(ctx, kind, entries)
    return (
        _initialised(ctx, record, "__post_init__", passed, {}) if hasattr(kind, "__post_init__") else record
    )


def _default(ctx: Context, kind: type, field: dataclasses.Field[Any]) -> Value | None:
    path = Path(Path(class_value(kind).path, "attribute", "__dataclass_fields__"), "item", field.name)
    name = f"{kind.__name__}.{field.name}"
    missing = type(dataclasses.MISSING)  # a class that was pickled by value has a copy of it
    if type(field.default) is not missing:
        return reach(ctx, Path(path, "attribute", "default"), name, field.default)
    if type(field.default_factory) is missing:
        return None
    factory = reach(ctx, Path(path, "attribute", "default_factory"), name, field.default_factory)
    site, ctx.site = ctx.site, ctx.site_of(ctx.node, 1 + declared_fields(kind).index(field.name))
    value = ctx.apply(ctx, factory, [], {})
    ctx.site = site
    return value


def _initialised(
    ctx: Context, record: Record, method: str, args: Sequence[Value], keywords: dict[str, Value]
) -> Value:
    ctx.constructing[id(record)] = ctx.journal.depth
    try:
        ctx.apply(ctx, member(ctx, record, record.kind, method), args, keywords)
    finally:
        del ctx.constructing[id(record)]
    return record


def replaced(ctx: Context, value: Value, /, **changes: Value) -> Value:
    """`dataclasses.replace`, which calls the class again."""
    record, kind = as_record(ctx, value), class_of(value)
    if kind is None or not isinstance(record, Record) or record.axes:
        hint = "a named tuple has `p._replace(x=...)`, and a dict is copied with `{**p, 'x': ...}`"
        raise ctx.error(f"`replace` needs one instance of a dataclass, not {describe(value)}", hint, value)
    present = fields.present(ctx, record)
    kept = {field.name: present[field.name] for field in dataclasses.fields(kind) if field.init}
    return construct(ctx, kind, [], kept | changes)


def copied(ctx: Context, value: Value, /) -> Value:
    """`copy.copy`."""
    record = as_record(ctx, value)
    if not isinstance(record, Record) or record.axes or _written(record.kind, "__copy__"):
        hint = "a list or an array has `.copy()`, and numbers, vectors and tuples never change"
        raise ctx.error(f"`copy` cannot copy {describe(value)} in a kernel", hint, value)
    return fields.made(ctx, record.kind, fields.present(ctx, record))


def new_dict(ctx: Context, value: Value = NONE, /, **entries: Value) -> Value:
    """`dict(...)`."""
    record = Record({}) if value is NONE else as_record(ctx, value)
    if not isinstance(record, Record) or not is_keyed(record.kind):
        raise ctx.error(
            f"`dict` cannot take {describe(value)}", 'write the dict out, as in `{"a": x}`', value
        )
    return fields.made(ctx, dict, fields.present(ctx, record) | entries)


def set_field(ctx: Context, target: Value, name: Value, value: Value, /) -> Value:
    """`object.__setattr__`, with which a frozen dataclass sets its fields in `__post_init__`."""
    if not isinstance(name, Text) or class_of(target) is None:
        raise ctx.error("this sets only a field of a dataclass, whose name is a literal string")
    fields.assign(ctx, target, name.value, value)
    return NONE


def type_of_record(ctx: Context, value: Value, /) -> Value:
    """`type(...)`."""
    if (kind := class_of(value)) is None:
        raise ctx.error(f"`type` works only on an instance of a dataclass, not on {describe(value)}", _KINDS)
    return class_value(kind)


def is_instance(ctx: Context, value: Value, classes: Value, /) -> Value:
    """`isinstance`, where the answer does not depend on the type in which a number is computed."""
    if isinstance(value, Choice):
        return lists.of_choice(ctx, value, lambda option: is_instance(ctx, option, classes))
    hosts = classes.items if isinstance(classes, Items) else [classes]
    kinds = tuple([host.value for host in hosts if isinstance(host, Host) and isinstance(host.value, type)])
    if len(kinds) == len(hosts):
        if (kind := class_of(value)) is not None:
            return Literal(issubclass(kind, kinds))
        if all(map(is_dataclass, kinds)):
            return Literal(False)
        if isinstance(value, Number) and (
            {int, float} <= set(kinds) or {numbers.Real, numbers.Number} & set(kinds)
        ):
            return Literal(True)
    raise ctx.error(f"`isinstance` cannot tell that of {describe(value)} in a kernel", _KINDS)


def matches(
    ctx: Context, pattern: ast.MatchClass, owner: Value, subject: Value
) -> list[tuple[ast.pattern, Value]] | None:
    """The patterns in `case Class(...)`, each with its field; None if the subject is of another class."""
    if not (isinstance(owner, Host) and is_dataclass(owner.value)):
        raise ctx.error("a class pattern works only for a dataclass", "match a tuple, or use `if`")
    kind = class_of(subject)
    if kind is None and isinstance(subject, Choice):
        raise ctx.error("this may be of several classes", "give each class a method, and call that")
    if kind is None or not issubclass(kind, owner.value):
        return None
    by_position = getattr(owner.value, "__match_args__", ())
    if len(pattern.patterns) > len(by_position):
        raise ctx.error(f"`{owner.name}` takes {len(by_position)} patterns by position", "name the fields")
    record = as_record(ctx, subject)
    assert isinstance(record, Record)
    names = [*by_position[: len(pattern.patterns)], *pattern.kwd_attrs]
    parts = zip([*pattern.patterns, *pattern.kwd_patterns], names, strict=True)
    return [(part, attribute(ctx, record, name)) for part, name in parts]


def compare(
    ctx: Context,
    symbol: str,
    a: Value,
    b: Value,
    of_values: Callable[[Context, str, Value, Value], ir.Value],
    truth: Callable[[Context, Value], ir.Value],
) -> ir.Value | None:
    """None unless one side is a record, and Python could compare it with the other."""
    if not any(isinstance(side, Record | Host | Choice) for side in (a, b)):
        return None
    if symbol == "in" and isinstance(a, Text) and isinstance(b, Record) and b.kind is dict:
        return ir.TRUE if a.value in b.entries else ir.FALSE
    if symbol not in COMPARISONS or NONE in (a, b):
        return None
    for left, right, own in (a, b, symbol), (b, a, _REFLECTED[symbol]):
        if (method := special_method(ctx, left, f"__{COMPARISONS[own]}__")) is not None:
            return truth(ctx, ctx.apply(ctx, method, [right], {}))
    if symbol == "!=":
        equal = compare(ctx, "==", a, b, of_values, truth)
        return None if equal is None else ctx.build.op("not", equal)
    x, y = as_record(ctx, a), as_record(ctx, b)
    if not (isinstance(x, Record) and isinstance(y, Record)) or x.axes or y.axes:
        return None
    if is_keyed(x.kind) and is_keyed(y.kind) and symbol == "==":
        if x.entries.keys() != y.entries.keys():
            return ir.FALSE
        names = list(x.entries)
    elif x.kind is y.kind and isinstance(getattr(x.kind, f"__{COMPARISONS[symbol]}__"), FunctionType):
        names = [field.name for field in dataclasses.fields(x.kind) if field.compare]
    else:
        return None
    left, right = (Items(tuple([fields.read(ctx, side, name) for name in names])) for side in (x, y))
    return of_values(ctx, symbol, left, right)
