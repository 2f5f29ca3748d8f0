"""The kinds of values. A kind is a value that is read only for its structure and its types.

`widen` finds the kind that covers two values, which a variable has where two paths meet.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from functools import partial, reduce

from .. import ir
from ..classes.named_tuples import Row
from ..classes.records import is_keyed
from ..classes.schema import Schema
from ..types import Type
from . import choices
from .arrays import joining
from .arrays.storage import is_live
from .bounds import rule_of
from .captures import outline_of, whole_record
from .context import Context
from .descriptions import describe, kind_name
from .elements import element_type
from .journal import other_names
from .members import as_member
from .numbers import (
    USE_DOUBLE,
    common_type,
    either_bool,
    is_weak,
    mixed_signs,
    type_of,
    unsigned_type,
)
from .structures import assemble, parts_of
from .values import (
    DONT_CARE,
    NONE,
    TRUE,
    UNSET,
    Array,
    ArrayKind,
    Cell,
    Choice,
    Closure,
    Complex,
    Host,
    Input,
    Items,
    ListIdentity,
    Literal,
    Marker,
    Matrix,
    MaybeSet,
    Member,
    Method,
    NDArray,
    Number,
    Numeric,
    Partial,
    Range,
    Record,
    Scalar,
    StoredList,
    Text,
    Unusable,
    Value,
    Vector,
)
from .vectors import as_given

MAYBE_UNSET = Unusable(
    "may be unset here", "give it a value before the `if` or loop that sets it", missing=True
)
_SHARED_LIST = Unusable(
    "may be one of several lists that are written and have other names",
    "copy the list with `list(...)`, or make the choice where it is indexed",
)
_LIVE_RECORD = Unusable(
    "may be one of several records, of which one is in an array that is written",
    "keep its index instead, or the numbers in its fields",
)
SHARED_RECORD = Unusable(
    "may be one of several records whose fields are assigned, and which have other names",
    "make a new record in place of assigning a field, as in `p = dataclasses.replace(p, x=...)`",
)


def _placeholder(type: Type, weak: bool = False) -> Scalar:
    return Scalar(ir.undefined(type), weak)


def _element_kind(ctx: Context, array: Array) -> Scalar | Complex:
    type = element_type(ctx, array)
    part = _placeholder(type.carrier)
    return Complex(part, part) if type.is_complex else part


def _vector_kind(ctx: Context, array: Array) -> Vector:
    return Vector((_placeholder(element_type(ctx, array)),) * (array.width or 0), array.schema)


def _fields_kind(ctx: Context, array: Array) -> Items:
    """The kind of a named tuple in an array, with a type for each field."""
    parts: list[Value] = []
    for schema in array.schema.parts:
        if array.rank > 1:
            part = replace(array, indices=(*array.indices, ir.ZERO), schema=schema)
            parts.append(_fields_kind(ctx, part) if schema.classes and not part.width else part)
        else:
            parts.append(_plain(ctx, as_given(ctx, _element_kind(ctx, array), schema)))
    return Items(tuple(parts), schema=Schema(array.schema.classes))


def _copy_kind(stored: StoredList) -> Items:
    kind = stored.item
    for axis in reversed(range(len(stored.shape))):
        kind = Items((kind,) * stored.shape[axis], stored.identity, is_row=axis > 0)
    assert isinstance(kind, Items)
    return kind


def loosen(ctx: Context, value: Value) -> Value:
    """The kind of a value whose numbers will all change, so that none is kept as a literal."""
    if isinstance(value, Scalar) or is_live(ctx, value):
        return value
    if isinstance(value, Number):
        kind = _placeholder(type_of(ctx, value), is_weak(value))
        kind.from_zero = isinstance(value, Literal) and value.value == 0
        kind.enum = value.enum
        return kind
    if isinstance(value, Items | Record | MaybeSet | Method | Member | Complex):
        return assemble(value, [loosen(ctx, part) for part in parts_of(value)])
    return value


def is_numeric(kind: Value) -> bool:
    """Whether it is only numbers, members of enums, vectors, matrices, and tuples and records of those."""
    if isinstance(kind, Items):
        return kind.identity is None and all(map(is_numeric, kind.items))
    if isinstance(kind, Record):
        return all(map(is_numeric, kind.entries.values()))
    return isinstance(kind, Numeric | Vector | Matrix) or as_member(kind) is not None


def widen(ctx: Context, a: Value, b: Value, variable: Cell | None = None) -> Value:
    """The kind that covers both, which is `a` itself if that will do."""
    if a is DONT_CARE or b is DONT_CARE:
        a = b = b if a is DONT_CARE else a
    if isinstance(a, Number) and isinstance(b, Number):
        return _labelled(ctx, _widen_numbers(ctx, a, b), a.enum if a.enum is b.enum else None)
    if isinstance(a, Unusable) or isinstance(b, Unusable):
        return a if isinstance(a, Unusable) else b
    if a is UNSET or b is UNSET:
        return UNSET if a is b else MAYBE_UNSET
    if isinstance(a, MaybeSet) != isinstance(b, MaybeSet):
        a, b = (x if isinstance(x, MaybeSet) else MaybeSet(x, TRUE) for x in (a, b))
    elif isinstance(a, NDArray | ArrayKind) or isinstance(b, NDArray | ArrayKind):
        return joining.widen(ctx, a, b, variable)
    elif ctx.hints.written and any(isinstance(x, Record) and is_live(ctx, x) for x in (a, b)):
        return _LIVE_RECORD
    elif ctx.hints.written and (is_live(ctx, a) or is_live(ctx, b)) and not _alike(ctx, a, b):
        return joining.widen(ctx, a, b, variable)
    elif isinstance(a, StoredList) or isinstance(b, StoredList):
        lists = _as_one_list(ctx, a, variable, b), _as_one_list(ctx, b, variable, a)
        if _SHARED_LIST in lists:
            return _SHARED_LIST
        a, b = lists
    elif not _alike(ctx, a, b):
        if (choice := choices.either(ctx, a, b)) is not None:
            return choice
        if (one := as_member(a)) and (other := as_member(b)) and one.kind is other.kind:
            a, b = one, other
        a, b = _as_complex_kind(ctx, a, b), _as_complex_kind(ctx, b, a)
        a, b = _as_record_kind(ctx, a, b), _as_record_kind(ctx, b, a)
        a, b = _as_list_kind(ctx, a, b), _as_list_kind(ctx, b, a)
        a, b = _as_vector_kind(ctx, a, b), _as_vector_kind(ctx, b, a)
        if isinstance(a, Unusable) or isinstance(b, Unusable):
            return a if isinstance(a, Unusable) else b
    if not _alike(ctx, a, b):
        return _conflict(a, b)
    if isinstance(a, Record) and isinstance(b, Record):
        a, b = boxed_like(a, b), boxed_like(b, a)
        a = a if b.sites <= a.sites else replace(a, sites=a.sites | b.sites)

    before = parts_of(a)
    ctx.work += len(before) // 4
    parts = [widen(ctx, x, y, variable) for x, y in zip(before, parts_of(b), strict=True)]
    for part, old in zip(parts, before, strict=True):
        if isinstance(part, Unusable) and part is not old:  # a record may have a field that cannot be read
            return SHARED_RECORD if part is _SHARED_LIST and isinstance(a, Record) and a.boxed else part
    if (
        isinstance(a, Items | Vector | Array)
        and isinstance(b, Items | Vector | Array)
        and a.schema != b.schema
    ):
        schema = a.schema.joined(b.schema, tuple if isinstance(a, Items) else Row)
        if schema != a.schema:
            return assemble(replace(a, schema=schema), parts)
    if isinstance(a, Items) and isinstance(b, Items) and a.identity and b.identity:
        sites, repeats = a.identity.sites | b.identity.sites, a.identity.repeats or b.identity.repeats
        if sites != a.identity.sites or repeats != a.identity.repeats:
            holders = dict.fromkeys([*a.identity.holders, *b.identity.holders], False)
            return Items(tuple(parts), ListIdentity(sites, repeats, holders), a.is_row)
    return a if all(x is y for x, y in zip(before, parts, strict=True)) else assemble(a, parts)


def _labelled(ctx: Context, kind: Value, enum: type[Enum] | None) -> Value:
    """The kind of a number, for one that is a member of `enum`, or with None that may be no member."""
    if not isinstance(kind, Number) or kind.enum is enum:
        return kind
    plain = _plain(ctx, kind)
    assert isinstance(plain, Scalar)
    return replace(plain, enum=enum)


def _widen_numbers(ctx: Context, a: Number, b: Number) -> Value:
    if a is b or (isinstance(a, Input) and isinstance(b, Input) and a.path == b.path):
        return a
    if isinstance(a, Scalar) and isinstance(b, Scalar) and a.value.type is b.value.type and a.weak == b.weak:
        # This is by far the commonest case.
        return a if a.bool_ceiling >= b.bool_ceiling else replace(a, bool_ceiling=b.bool_ceiling)
    literals = [x.value for x in (a, b) if isinstance(x, Literal)]
    if len(literals) == 2 and literals[0] == literals[1] and repr(literals[0]) == repr(literals[1]):
        return a
    common = common_type(ctx, (a, b))
    if common is None:
        unsigned = unsigned_type(ctx)
        return Unusable(
            f"is an {ctx.int_type} on one path and a {unsigned} on another", mixed_signs(unsigned)
        )
    type, weak = common
    if weak and type.is_signed and any(isinstance(x, Input) and x.value > type.limits[1] for x in (a, b)):
        # As for a literal; a later value that does not fit is refused when it is bound.
        type = unsigned_type(ctx)
    if type.is_signed and literals and min(literals) < 0:
        weak = False  # or a later path could make it unsigned
    if not all(type.holds(literal) for literal in literals):
        hint = f"{USE_DOUBLE}, or " * (not ctx.double) + "use `math.inf` for a value beyond all others"
        return Unusable(f"does not fit in {type} on one path", hint)
    ceiling = either_bool(type, a, b)
    covers = isinstance(a, Scalar) and a.value.type is type and (weak or not a.weak or type.is_float)
    if covers and either_bool(type, a) == ceiling:
        return a
    return Scalar(ir.undefined(type), weak, bool_ceiling=ceiling)


def _as_one_list(ctx: Context, value: Value, variable: Cell | None, other: Value) -> Value:
    """A written list keeps its tables if both paths have the same ones. Otherwise it is copied."""
    if not isinstance(value, StoredList):
        return value
    visible = value.depth <= ctx.journal.depth
    if visible and isinstance(other, StoredList) and other.tables is value.tables:
        return value
    # A list that was made on this path goes on under its name, and a tuple that also holds it cannot.
    gives_way = visible or (variable is not None and not value.identity.holders.get(variable, True))
    is_shared = value.is_row or (gives_way and other_names(value, variable))
    return _SHARED_LIST if is_shared else _copy_kind(value)


def records_of(ctx: Context, value: Value) -> list[Record]:
    """The host's dicts or dataclasses that a value may be, if it can be nothing else and they are alike."""
    options = choices.options_of(value)
    outlines = set(map(outline_of, options))
    return [] if None in outlines or len(outlines) > 1 else [whole_record(ctx, option) for option in options]


def boxed_like(record: Record, other: Record) -> Record:
    """`record`, with a list of one for each field that has such a list in `other`."""
    boxes = {}
    for name in other.boxed - record.boxed:
        box = other.entries[name]
        assert isinstance(box, Items | StoredList) and box.identity
        boxes[name] = Items((record.entries[name],), ListIdentity(box.identity.sites))
    return (
        replace(record, entries=record.entries | boxes, boxed=record.boxed | other.boxed) if boxes else record
    )


def _as_complex_kind(ctx: Context, value: Value, other: Value) -> Value:
    """A real number joins a complex one, and a vector joins a tuple that holds one."""
    if isinstance(value, Number) and isinstance(other, Complex):
        return Complex(_placeholder(ctx.float_type), Literal(0.0))
    if isinstance(other, Items) and other.identity is None and Complex in map(type, other.items):
        if isinstance(value, Array) and value.width:
            value = _vector_kind(ctx, value)
        return Items(value.items) if isinstance(value, Vector) else value
    return value


def _as_record_kind(ctx: Context, value: Value, other: Value) -> Value:
    records: Sequence[Value] = records_of(ctx, value) if isinstance(other, Record) else []
    return reduce(partial(widen, ctx), records) if records else value


def _as_list_kind(ctx: Context, value: Value, other: Value) -> Value:
    """A captured list of numbers joins a local one of its length, if `bounds` treats the two alike."""
    if not (isinstance(value, Array) and isinstance(other, Items) and other.identity):
        return value
    if (
        not value.is_list
        or value.shape != (len(other.items),)
        or value.width
        or rule_of(ctx, value, 0) != "raise"
    ):
        return value
    ctx.bindings.guard(value.path, "class", list)
    ctx.bindings.guard(value.path, "axis", (0, len(other.items)))
    item = as_given(ctx, _element_kind(ctx, value), value.schema.at(None))
    return Items((item,) * len(other.items), other.identity, other.is_row)


def _as_vector_kind(ctx: Context, value: Value, other: Value) -> Value:
    if isinstance(value, Array) and value.schema.classes and (isinstance(other, Items) or not value.width):
        return _fields_kind(ctx, value)
    if isinstance(value, Array) and value.width:
        return _vector_kind(ctx, value)
    if isinstance(value, Items) and _is_vector_for(other, value):
        numbers = [item for item in value.items if isinstance(item, Number)]
        common = common_type(ctx, numbers) if len(numbers) == len(value.items) else None
        if common is not None:
            return Vector((_placeholder(*common),) * len(numbers), value.schema)
    if isinstance(value, Scalar) and value.from_zero:
        other = _vector_kind(ctx, other) if isinstance(other, Array) else other
        if isinstance(other, Vector) and other.items:
            return Vector((_placeholder(value.value.type, value.weak),) * len(other.items))
    return value


def _is_vector_for(value: Value, items: Items) -> bool:
    """Whether a tuple, or a list that is never written, that meets this becomes a vector."""
    if isinstance(value, Array):
        return value.width == len(items.items) and not value.schema.classes
    return isinstance(value, Vector) and len(value.items) == len(items.items)


def _alike(ctx: Context, a: Value, b: Value) -> bool:
    """Whether two values differ only in their parts."""
    match a, b:
        case (Vector(), Vector()) | (Matrix(), Matrix()):
            return len(parts_of(a)) == len(parts_of(b))
        case Items() as x, Items() as y:
            return len(x.items) == len(y.items) and (x.identity is None) == (y.identity is None)
        case Record() as x, Record() as y:
            is_same_kind = x.kind is y.kind or (is_keyed(x.kind) and is_keyed(y.kind))
            return is_same_kind and x.axes == y.axes and x.entries.keys() == y.entries.keys()
        case Array() as x, Array() as y:
            return x.slot == y.slot and x.rank == y.rank
        case StoredList() as x, StoredList() as y:
            return x.shape == y.shape
        case (MaybeSet(), MaybeSet()) | (Range(), Range()) | (Complex(), Complex()):
            return True
        case Text() as x, Text() as y:
            return x.value == y.value
        case Host() as x, Host() as y:
            return x.path == y.path
        case Closure() | Partial(), _:
            return a is b and choices.is_option(ctx, a)
        case Member() as x, Member() as y:
            return x.kind is y.kind
        case Method() as x, Method() as y:
            return choices.key_of(x.function) == choices.key_of(y.function)
    return a is b and isinstance(a, Marker)


def _conflict(a: Value, b: Value) -> Unusable:
    cause = f"is {describe(a)} on one path and {describe(b)} on another"
    hint = "give it the same kind of value on every path"
    if isinstance(a, Array) and isinstance(b, Array):
        hint = "choose between their elements instead, as in `a[i] if ... else b[i]`"
    elif all(isinstance(x, Closure | Partial | Method | Choice | Host) for x in (a, b)):
        cause = "may be a function that holds values which were computed inside a branch or a loop"
        hint = "use it inside each branch, and choose between the results"
    elif NONE in (a, b):
        hint = "in place of None, start with a number such as `-math.inf` or -1, or keep a separate flag"
    elif isinstance(a, Number) and isinstance(b, Vector):
        hint = f"make both vectors, as in `{kind_name(b)[2:]}(0.0)`"
    return Unusable(cause, hint, missing=a is NONE or b is NONE)


def item_kind(ctx: Context, kind: Value, item: Value) -> Value:
    """Widen the kind of a written list's items to hold one more."""
    item = _as_item_kind(ctx, item, kind)
    if not is_numeric(item):
        hint = "a list that is written holds numbers, vectors, tuples or records, in rows of one length"
        if isinstance(item, NDArray):
            hint = "keep the rows in one array, as in `rows = np.zeros((4, 3))` and `rows[k] = ...`"
        if isinstance(item, Record) and item.boxed:
            hint = "assign the item and not its field, as in `ps[k] = dataclasses.replace(ps[k], x=...)`"
        raise ctx.error(f"a list that is written cannot hold {describe(item)}", hint, item)
    wider = widen(ctx, _plain(ctx, item) if kind is DONT_CARE else kind, item)
    if isinstance(wider, Unusable):
        before = kind_name(kind)
        hint = "give it items of one kind from the start, as in `[vec3(0.0)] * 4`"
        raise ctx.error(f"this list cannot hold both {before} and {kind_name(item)}", hint)
    return wider


def _as_item_kind(ctx: Context, item: Value, kind: Value = DONT_CARE) -> Value:
    """With the rows of arrays in it read as vectors, and the host's records read whole."""
    if is_live(ctx, item):
        hint = "keep its index instead, or its numbers, as `vec3(...)` and `tuple(...)` do"
        raise ctx.error("a list that is written cannot hold a part of an array that is written", hint)
    if isinstance(item, Array) and (item.width or item.schema.classes):
        return _as_vector_kind(ctx, item, kind)
    if isinstance(item, Host | Choice):
        item = _as_record_kind(ctx, item, Record({}))
    if isinstance(item, Record) or (
        isinstance(item, Items) and item.identity is None and item.schema.classes
    ):
        return assemble(item, [_as_item_kind(ctx, part) for part in parts_of(item)])
    return item


def _plain(ctx: Context, value: Value) -> Value:
    """The kind of a numeric value, with nothing of the value itself left."""
    if isinstance(value, Number):
        type = type_of(ctx, value)
        return Scalar(
            ir.undefined(type), is_weak(value), bool_ceiling=either_bool(type, value), enum=value.enum
        )
    value = as_member(value) or value
    return assemble(value, [_plain(ctx, part) for part in parts_of(value)])
