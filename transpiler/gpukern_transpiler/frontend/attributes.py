"""`value.name`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial, reduce
from types import MappingProxyType

from .. import language
from ..classes.enums import is_enum
from ..classes.named_tuples import fields_of, is_named, is_swizzle
from ..classes.records import kind_of
from . import advice, columns, complexes, enums, instances, lists, named
from .arithmetic import binary
from .arrays import methods
from .captures import host_attribute, outline_of, whole_record
from .context import Context, did_you_mean
from .coordinates import thread_attribute
from .descriptions import describe
from .indexing import axis_length
from .members import as_member
from .values import (
    Array,
    Choice,
    Complex,
    Host,
    Items,
    Literal,
    Matrix,
    NDArray,
    Number,
    Numeric,
    Primitive,
    Record,
    StoredList,
    Value,
    Vector,
)
from .vectors import settled, transposed

_RESIZING = ("append", "extend", "insert", "pop", "remove", "clear")


def attribute(ctx: Context, value: Value, name: str) -> Value:
    hint = None
    if isinstance(value, Numeric) and name in ("real", "imag", "conjugate") and not _redefines(value, name):
        if name == "conjugate":
            return Primitive(partial(complexes.conjugate, ctx, value))
        return complexes.real_part(ctx, value) if name == "real" else complexes.imaginary_part(value)
    if (member := as_member(value)) is not None:
        return enums.attribute(ctx, value, member, name)
    if (of_array := methods.attribute(ctx, value, name)) is not None:
        return of_array
    if isinstance(value, Items | Array | Vector) and value.schema.classes:
        if (found := named.attribute(ctx, value, name)) is not None:
            return found
        if not isinstance(value, Array) or name not in ("shape", "ndim", "size"):
            raise named.missing(ctx, value, name)
    match value:
        case Record() | Host() if name in ("shape", "ndim", "size") and (array := _records(ctx, value, name)):
            first, rank = columns.columns_in(array)[0], columns.rank_of(array)
            return _measure(ctx, first, name, rank)
        case Record():
            return instances.attribute(ctx, value, name)
        case Host() if (
            name in ("copy", "keys", "values", "items") and type(value.value) is dict and outline_of(value)
        ):
            return instances.attribute(ctx, whole_record(ctx, value), name)
        case Host() if value.value is language.thread:
            return thread_attribute(ctx, name)
        case Host() if name == "get" and _inherits_get(value.value):
            return Primitive(partial(enums.get, ctx, value))
        case Host() if name == "_make" and is_named(value.value):
            return named.maker(ctx, value.value)
        case Host():
            return host_attribute(ctx, value, name)
        case Choice():
            return lists.of_choice(ctx, value, lambda option: attribute(ctx, option, name))
        case Array() if name in ("shape", "ndim", "size"):
            return _measure(ctx, value, name, value.rank)
        case NDArray() | Array() | Vector() if is_swizzle(name) and isinstance(
            whole := settled(ctx, value), Vector
        ):
            return _swizzle(ctx, whole, name)
        case Array() | NDArray():
            hint = did_you_mean(name, methods.NAMES) or (
                f"in a kernel, an array has {', '.join(sorted(methods.NAMES))}; "
                "a last axis of 2 to 4 also has a vector's `.x`, `.rgb` and so on"
            )
            if name == "argsort":
                hint = advice.ARGSORT
            elif isinstance(value, NDArray):
                pass
            elif any(name in fields_of(kind) for kind in value.type.schema.classes):
                hint = f"this is a sequence of arrays: write `{value.name}.{name}[i]`, or use a dataclass"
            elif name == "length":
                hint = f"write `len({value.name})`"
        case Vector():
            hint = "its components are `.x .y .z .w` or `.r .g .b .a`; `length(v)` and the like are functions"
        case Complex():
            hint = "it has `.real`, `.imag` and `.conjugate()`; `abs(z)` and `cmath.phase(z)` are functions"
        case Matrix() if name == "T":
            return transposed(value)
        case Items() | StoredList() if value.identity:
            if name == "copy":
                return Primitive(lambda: lists.make_list(ctx, lists.contents(ctx, value)))
            if name in _RESIZING:
                hint = lists.FIXED_SIZE
            elif name in ("sort", "reverse"):
                hint = "write `x = sorted(x)` or `x = x[::-1]`"
    raise ctx.error(f"{describe(value)} has no attribute `{name}` in a kernel", hint, value)


def _redefines(value: Numeric, name: str) -> bool:
    """Whether it is a member of an enum that gives the name a meaning of its own."""
    member = as_member(value)
    return member is not None and any(name in vars(base) for base in member.kind.__mro__ if is_enum(base))


def _inherits_get(value: object) -> bool:
    """Whether it is a dict, or the like, with the usual `get`."""
    return isinstance(value, Mapping) and type(value).get in (dict.get, Mapping.get, MappingProxyType.get)


def _records(ctx: Context, value: Record | Host, name: str) -> Record | None:
    """`value` as an array of records, unless it has an attribute of this name itself."""
    if isinstance(value, Host) and kind_of(value.value) is None:
        return None
    is_own = (
        hasattr(value.value, name)
        if isinstance(value, Host)
        else name in value.entries or hasattr(value.kind, name)
    )
    return None if is_own else columns.as_array(ctx, value, is_indexed=True)


def _measure(ctx: Context, array: Array, name: str, rank: int) -> Value:
    lengths: list[Number] = [axis_length(ctx, array, axis) for axis in range(rank)]
    if name == "size":
        return reduce(lambda a, b: binary(ctx, "*", a, b), lengths)
    return Items(tuple(lengths)) if name == "shape" else Literal(rank)


def _swizzle(ctx: Context, vector: Vector, name: str) -> Value:
    letters = ("xyzw" if name[0] in "xyzw" else "rgba")[: len(vector.items)]
    for letter in name:
        if letter not in letters:
            hint = f"its components are {', '.join(letters)}"
            raise ctx.error(f"{describe(vector)} has no component `{letter}`", hint)
    picked = [vector.items[letters.index(letter)] for letter in name]
    return picked[0] if len(picked) == 1 else Vector(tuple(picked))
