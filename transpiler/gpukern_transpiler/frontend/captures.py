"""Arguments, globals and closure variables: how each is reached, and what the program relies on."""

from __future__ import annotations

import builtins
import cmath
import math
from collections.abc import Mapping
from enum import Enum, Flag
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from .. import ir, language
from ..classes.enums import is_enum
from ..classes.named_tuples import fields_of, is_named
from ..classes.records import declared_fields, is_dataclass
from ..classes.schema import PLAIN, Schema
from ..interface import Path
from ..language.synonyms import meaning_of
from ..types import BOOL, INT_MAX, STORED_TYPES, computed, type_of
from . import advice, columns, complexes
from .context import Context, NeedsDouble, did_you_mean
from .descriptions import is_argument
from .elements import load
from .members import literal
from .numbers import number
from .values import (
    NONE,
    Array,
    Complex,
    Host,
    Input,
    Items,
    Literal,
    Matrix,
    Member,
    Method,
    Record,
    Text,
    Value,
)
from .vectors import as_vector, vector

# Past these sizes, a tuple of numbers is sent as an array and not as a uniform for each item. A mix of ints
# and floats waits longer, since an array would make them all floats.
_LONGEST_TUPLE, _LONGEST_MIXED_TUPLE = 32, 128
_LANGUAGE = {id(definition) for definition in language.NAMES.values()}
_MISSING = object()
_COMPLEX = (complex, np.complexfloating)


def reach(ctx: Context, path: Path, name: str, value: Any) -> Value:
    """An object of the host as a value of the language."""
    guard = ctx.bindings.guard
    if path in ctx.bindings.arrays:
        return _as_read(ctx, ctx.bindings.arrays[path])
    if (as_number := _number(ctx, path, name, value)) is not None:
        guard(path, "class", type(value))
        return as_number
    if isinstance(value, _COMPLEX) and not isinstance(value, Enum):
        guard(path, "class", type(value))
        pair = [
            reach(ctx, Path(path, "attribute", part), f"{name}.{part}", getattr(value, part))
            for part in ("real", "imag")
        ]
        return Complex(*[number(ctx, part) for part in pair])
    if isinstance(value, Flag):  # there are too many combinations to compile for each
        guard(path, "class", type(value))
        return Member(
            type(value), number(ctx, reach(ctx, Path(path, "attribute", "value"), name, value.value))
        )
    if isinstance(value, Enum) and not isinstance(value, tuple):
        guard(path, "same", value)
        return literal(value)
    host = Host(meaning_of(value), path, name)
    if host.value is not value:
        guard(path, "same", value)
        return host
    if isinstance(value, FunctionType) and id(value) not in _LANGUAGE:
        guard(path, "code", value.__code__)
        return host
    if isinstance(value, MethodType) and not language.is_global_draw(value):
        guard(path, "class", MethodType)
        function = reach(ctx, Path(path, "attribute", "__func__"), name, value.__func__)
        receiver = name.rpartition(".")[0] or "self"
        return Method(function, reach(ctx, Path(path, "attribute", "__self__"), receiver, value.__self__))
    if value is None or id(value) in _LANGUAGE or isinstance(value, ModuleType) or _is_routine(value):
        guard(path, "same", value)
        return NONE if value is None else host
    if isinstance(value, str):
        guard(path, "equal", value)
        return Text(str(value), name if is_argument(host) else None)
    if isinstance(value, language.Vector | language.Matrix):
        guard(path, "class", type(value))
        parts = _items(ctx, path, name, value)
        if isinstance(value, language.Vector):
            ctx.has_xy_vectors = True
            return vector(ctx, [number(ctx, part) for part in parts])
        return Matrix(tuple([as_vector(ctx, row, name) for row in parts]))
    if (record := columns.reached(ctx, path, name, value, reach)) is not None:
        return record
    if isinstance(value, tuple) and _is_taken_apart(value, path):
        return _taken_apart(ctx, path, name, value)
    if type(value) is list and value and all(isinstance(item, str) for item in value):
        return _taken_apart(ctx, path, name, value)
    if isinstance(value, np.ndarray) and value.ndim == 0 and _is_numeric(ctx, path, name, value[()]):
        guard(path, "class", type(value))
        return reach(ctx, Path(path, "item", ()), name, value[()])
    stored = ctx.hints.written.get(path)
    array_type = stored or ctx.request.array_type(value, name, ctx.double)
    if array_type is None:
        if isinstance(value, list | tuple):
            return columns.of_list(ctx, path, name, value, reach) or _taken_apart(ctx, path, name, value)
        guard(path, "class", type(value))
        return host
    if array_type.element.is_wide and not ctx.double and ctx.options.precision is None:
        raise NeedsDouble
    guard(path, "written" if stored else "array", array_type)
    ctx.bindings.given[path] = value
    array = ctx.bindings.arrays[path] = Array(
        len(ctx.bindings.arrays), array_type, path, name, schema=array_type.schema
    )
    if path.step != "argument" and isinstance(value, tuple):
        guard(path, "class", type(value))
        array.is_tuple = True
    if array_type.element.is_float and ctx.request.is_exact(value, name):
        ctx.bindings.exact.add(array.slot)
    array.is_list, array.shape = type(value) is list, ctx.request.array_shape(value, name)
    return _as_read(ctx, array)


def _as_read(ctx: Context, array: Array) -> Value:
    """A texture with no axes, such as a total that stayed on the device, is a number."""
    return array if array.type.rank else load(ctx, array, ir.ZERO)


def _is_routine(value: object) -> bool:
    """Whether it is known by identity. An object of a user's class is known by that, callable or not."""
    return callable(value) and (
        isinstance(value, language.NativeFunction | type)
        or not (isinstance(type(value).__call__, FunctionType) or is_partial(value))
    )


def is_partial(value: object) -> bool:
    return isinstance(value, partial) and type(value).__call__ is partial.__call__


def _number(ctx: Context, path: Path, name: str, value: Any) -> Input | None:
    if isinstance(value, np.generic):
        type = STORED_TYPES.get(value.dtype) or type_of(value.dtype)
        if type is None or type.is_complex:
            return None
        return Input(path, name, computed(type, ctx.double), False, value)
    if isinstance(value, int | float):
        type = BOOL if isinstance(value, bool) else ctx.int_type if isinstance(value, int) else ctx.float_type
        return Input(path, name, type, True, value, value.__class__ if isinstance(value, Enum) else None)
    return None


def _is_numeric(ctx: Context, path: Path, name: str, value: Any) -> bool:
    return isinstance(value, _COMPLEX) or _number(ctx, path, name, value) is not None


def _items(ctx: Context, path: Path, name: str, sequence: Any) -> tuple[Value, ...]:
    labels = [f".{field}" for field in fields_of(type(sequence))] or [f"[{k}]" for k in range(len(sequence))]
    return tuple(
        [reach(ctx, Path(path, "item", k), name + label, sequence[k]) for k, label in enumerate(labels)]
    )


def _taken_apart(ctx: Context, path: Path, name: str, sequence: Any) -> Items:
    kind = type(sequence)
    ctx.bindings.guard(path, "class", kind)
    ctx.bindings.guard(path, "length", len(sequence))
    ctx.spend(len(sequence))
    return Items(
        _items(ctx, path, name, sequence), schema=Schema(frozenset([kind])) if is_named(kind) else PLAIN
    )


def _is_taken_apart(value: tuple[Any, ...], path: Path) -> bool:
    if hasattr(value, "_fields"):
        return True
    if path.step == "argument":
        return False
    level = list(value)
    while level and all(type(item) is tuple and len(item) == len(level[0]) for item in level):
        level = [item for row in level for item in row]
    classes = {type(item) for item in level}
    if classes == {int} and max(level) > INT_MAX:  # a table of bit patterns, which no int32 array holds
        return len(level) <= _LONGEST_MIXED_TUPLE
    if len(classes) == 1 and isinstance(level[0], int | float | complex | np.number | np.bool_):
        return len(level) <= _LONGEST_TUPLE
    return len(level) <= _LONGEST_MIXED_TUPLE or not classes <= {int, float, complex}


def argument(ctx: Context, position: int, name: str) -> Value:
    value = reach(ctx, Path(None, "argument", position), name, ctx.request.arguments[position])
    if isinstance(value, Array):
        ctx.argument_rank = max(ctx.argument_rank, value.type.rank - value.type.picture)
    elif value is NONE:
        ctx.none_argument = name
    elif isinstance(value, Host) and isinstance(value.value, bytes | np.generic):
        cause = f"the argument `{name}` is of type {type(value.value).__name__}, which a kernel cannot take"
        raise ctx.error(cause, "pass numbers, strings, records, arrays, textures or pictures", value)
    return value


def registered(ctx: Context, name: str) -> Value:
    return reach(ctx, Path(None, "registered", name), name, ctx.request.functions.get(name))


def _find(host: Host, name: str) -> tuple[Path, Any]:
    function = host.value
    free = function.__code__.co_freevars
    if name in free:
        path = Path(host.path, "cell", free.index(name))
        try:
            return path, function.__closure__[path.key].cell_contents
        except ValueError:  # the enclosing function has not assigned it yet
            return path, _MISSING
    found = function.__globals__.get(name, _MISSING)
    return Path(host.path, "global", name), vars(builtins).get(name, _MISSING) if found is _MISSING else found


def outer_name(ctx: Context, name: str) -> Value:
    """A name that is not a local variable."""
    host = ctx.scope.host
    path, value = _find(host, name)
    if ctx.request.functions and path.step == "global" and (added := registered(ctx, name)) is not NONE:
        return added
    if value is not _MISSING:
        return reach(ctx, path, name, value)
    names = [*ctx.scope.cells, *host.value.__code__.co_freevars, *host.value.__globals__, *vars(builtins)]
    hint = did_you_mean(name, [*names, *ctx.request.functions]) or "define it, or pass it as an argument"
    if name in language.NAMES:
        hint = f"import it: `from gpukern import {name}`"
    elif name in ("math", "cmath", "np"):
        hint = f"import it: `import {'numpy as np' if name == 'np' else name}`"
    elif hasattr(math, name):
        hint = f"write `math.{name}`"
    elif name in ctx.request.constants:
        hint = f"write `constants.{name}`"
    elif name in advice.ALIASES:
        hint = advice.THREAD
    elif name in ("this", "Math"):
        hint = "GPU.js's `this.thread`, `this.constants` and `Math` are `thread`, `constants` and `math` here"
    raise ctx.error(f"the name `{name}` is not defined", hint)


def host_attribute(ctx: Context, host: Host, name: str) -> Value:
    full_name = f"{host.name}.{name}"
    if host.value is language.constants:
        given = ctx.request.constants
        if name not in given:
            hint = did_you_mean(name, given) or f'add it to the settings: `constants={{"{name}": ...}}`'
            raise ctx.error(f"the kernel has no constant named `{name}`", hint)
        return reach(ctx, Path(None, "constant", name), f"constants.{name}", given[name])
    advice.refuse_place(ctx, host.value, name, full_name)
    try:
        value = getattr(host.value, name)
    except Exception as error:  # a property may raise anything
        if not isinstance(error, AttributeError):
            raise ctx.error(f"reading `{full_name}` raised {error!r}") from error
        cause = f"`{host.name}` has no attribute `{name}`"
        raise ctx.error(cause, did_you_mean(name, dir(host.value)), host) from None
    if is_enum(host.value) and type(value) is host.value and not isinstance(value, tuple):
        return literal(value)  # a member cannot be replaced
    path = Path(host.path, "attribute", name)
    if host.value is math or host.value is cmath or host.value is np:  # a call need not look at these
        if type(value) is complex:
            return complexes.literal(value)
        if type(value) is float:
            return Literal(value)
        if callable(value) and not isinstance(value, FunctionType):
            return Host(value, path, full_name)
    return reach(ctx, path, full_name, value)


def host_item(ctx: Context, host: Host, key: str | Enum) -> Value:
    """An entry of a captured dict."""
    if key not in host.value:
        raise ctx.error(f"`{host.name}` has no key {key!r}", did_you_mean(str(key), host.value), host)
    return reach(ctx, Path(host.path, "item", key), f"{host.name}[{key!r}]", host.value[key])


def outline_of(value: Value) -> tuple[type, frozenset[str]] | None:
    """The class and the fields of a dataclass of the host, or of a dict whose keys are all strings."""
    if not isinstance(value, Host):
        return None
    if isinstance(value.value, Mapping):
        return (dict, frozenset(value.value)) if all(isinstance(key, str) for key in value.value) else None
    kind = type(value.value)
    return (kind, frozenset(declared_fields(kind))) if is_dataclass(kind) else None


def whole_record(ctx: Context, host: Value) -> Record:
    """Every field of a value that has an outline."""
    assert isinstance(host, Host)
    if isinstance(host.value, Mapping):
        ctx.bindings.guard(host.path, "length", len(host.value))
        ctx.spend(len(host.value))
        return Record({key: host_item(ctx, host, key) for key in host.value})
    kind = type(host.value)
    return Record({name: host_attribute(ctx, host, name) for name in declared_fields(kind)}, kind)
