"""Named tuples: their fields, properties and methods, and making new ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from types import FunctionType

from .. import ir
from ..classes.named_tuples import Lost, fields_of, is_named, is_swizzle, member, positions
from ..classes.schema import PLAIN, Schema
from ..interface import Path
from ..types import I32
from . import fields as dicts
from . import instances, lists
from .captures import host_attribute, reach
from .context import Context, Restart, did_you_mean
from .descriptions import describe
from .indexing import array_item
from .instances import class_value
from .iteration import collect, storable
from .values import Array, Choice, Host, Items, Primitive, Record, Unusable, Value, Vector
from .vectors import as_given, settled


def attribute(ctx: Context, value: Items | Array | Vector, name: str) -> Value | None:
    """A field, or something that the class defines; None if no class that it may have knows the name."""
    kinds = value.schema.classes
    whole = value if isinstance(value, Items) else settled(ctx, value)
    picked = positions(kinds, name, len(whole.items) if isinstance(whole, Vector) else None)
    if picked is not None:
        if len(picked) > 1 and isinstance(whole, Vector):
            return Vector(tuple([whole.items[k] for k in picked]))
        return _field(ctx, value, picked[0], name)
    owners = [kind for kind in kinds if name in fields_of(kind) or member(kind, name) is not None]
    if not owners:
        return None
    if len(kinds) > 1:
        names = " or a ".join(sorted(kind.__name__ if is_named(kind) else "plain sequence" for kind in kinds))
        hint = "use one class of named tuple throughout, or index it by position"
        raise ctx.error(f"this may be a {names}, which do not agree on `{name}`", hint, value)
    return _member(ctx, value, owners[0], name)


def missing(ctx: Context, value: Items | Array | Vector, name: str) -> Exception:
    fields = list(dict.fromkeys(field for kind in value.schema.classes for field in fields_of(kind)))
    hint = did_you_mean(name, fields) or f"its fields are {', '.join(fields)}"
    return ctx.error(f"{describe(value)} has no attribute `{name}` in a kernel", hint, value)


def _field(ctx: Context, value: Items | Array | Vector, position: int, name: str) -> Value:
    if isinstance(value, Items):
        item = value.items[position]
        if isinstance(item, Unusable):
            raise ctx.error(f"the field `{name}` {item.cause}", item.hint)
        return item
    schema = value.schema.at(position)
    if not is_swizzle(name) and not ctx.hints.int_fields:  # it is read as a record, and not as a vector
        ctx.hints.int_fields = True
        if ctx.read_int_as_float:
            ctx.hints.lists.clear()
            raise Restart
    if schema.is_rounded and ctx.hints.int_fields:
        bits = 53 if isinstance(value, Array) and value.type.element.is_wide else 24
        cause = f"the field `{name}` holds integers above 2**{bits}, which an array of floats would round"
        raise ctx.error(
            cause, "use a dataclass or a structured array, whose fields keep their own types", value
        )
    if isinstance(value, Vector):
        return as_given(ctx, value.items[position], schema)
    return array_item(ctx, value, ir.const(I32, position))


def _member(ctx: Context, value: Value, kind: type, name: str) -> Value:
    found, host = member(kind, name), class_value(kind)
    if found is Lost:
        cause = f"this {host.name} is read as an array of its items, and its `{name}` is not one of them"
        raise ctx.error(cause, "pass that attribute by itself, or index the items by position", value)
    if name == "_replace":
        return Primitive(partial(_replaced, ctx, value, kind))
    if name == "_make":
        return maker(ctx, kind)
    if name == "_asdict":
        entries = dict(zip(fields_of(kind), field_values(ctx, value, kind), strict=True))
        return Primitive(lambda: dicts.made(ctx, dict, entries))
    return instances.member(ctx, value, kind, name)


def field_values(ctx: Context, value: Value, kind: type) -> Sequence[Value]:
    if isinstance(value, Array | Vector):
        return [_field(ctx, value, k, name) for k, name in enumerate(fields_of(kind))]
    return collect(ctx, value)


def _replaced(ctx: Context, value: Value, kind: type, /, **changes: Value) -> Value:
    present = dict(zip(fields_of(kind), field_values(ctx, value, kind), strict=True))
    return _made(ctx, kind, present | changes)


def maker(ctx: Context, kind: type) -> Value:
    """The class's `_make`."""
    if "_fields" not in vars(next(base for base in kind.__mro__ if "_make" in vars(base))):
        return host_attribute(ctx, class_value(kind), "_make")
    fields = fields_of(kind)

    def make(iterable: Value) -> Value:
        items = collect(ctx, iterable)
        if len(items) != len(fields):
            raise ctx.error(f"`{kind.__name__}` has {len(fields)} fields, but is given {len(items)}")
        return _made(ctx, kind, dict(zip(fields, items, strict=True)))

    return Primitive(make)


def construct(ctx: Context, host: Host, args: Sequence[Value], keywords: dict[str, Value]) -> Value:
    """A call of a named tuple's class."""
    kind, fields = host.value, fields_of(host.value)
    maker = next(base for base in kind.__mro__ if "__new__" in vars(base))
    if "_fields" not in vars(maker) or kind.__init__ is not object.__init__:
        raise ctx.error(f"`{host.name}` has a constructor of its own, which a kernel cannot run")
    if len(args) > len(fields):
        cause = f"`{host.name}` has {len(fields)} fields, but is given {len(args)}"
        raise ctx.error(cause, f"its fields are {', '.join(fields)}")
    given = dict(zip(fields, args, strict=False))
    for name in given.keys() & keywords.keys():
        raise ctx.error(f"`{host.name}` is given `{name}` twice", "pass it by position or by name, not both")
    given |= keywords
    defaults = kind.__new__.__defaults__ or ()
    constructor = Path(class_value(kind).path, "attribute", "__new__")
    holder = Path(constructor, "attribute", "__defaults__")
    for k, name in enumerate(fields, -len(fields)):
        if name not in given:
            if -k > len(defaults):
                raise ctx.error(f"`{host.name}` is missing its field `{name}`")
            ctx.bindings.guard(constructor, "code", kind.__new__.__code__)
            given[name] = reach(ctx, Path(holder, "item", k), f"{host.name}.{name}", defaults[k])
    return _made(ctx, kind, given)


def _made(ctx: Context, kind: type, given: dict[str, Value]) -> Value:
    fields = fields_of(kind)
    for name in given.keys() - set(fields):
        raise ctx.error(f"`{kind.__name__}` has no field `{name}`", did_you_mean(name, fields))
    plain = lists.make_tuple(ctx, [storable(ctx, given[name]) for name in fields])
    return replace(plain, schema=Schema(frozenset([kind])))


def special_method(ctx: Context, value: Value, name: str) -> Value | None:
    """An operator, such as `__add__`, that the class of a record defines in Python."""
    if isinstance(value, Record | Host | Choice):
        return instances.special_method(ctx, value, name)
    if not isinstance(value, Items | Array | Vector) or value.schema is PLAIN:
        return None
    defined = any(isinstance(member(kind, name), FunctionType) for kind in value.schema.classes)
    return attribute(ctx, value, name) if defined else None
