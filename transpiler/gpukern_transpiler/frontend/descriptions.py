"""How error messages name values."""

from __future__ import annotations

from ..types import Type
from .values import (
    Array,
    ArrayKind,
    Choice,
    Complex,
    Generator,
    Host,
    Indexed,
    Input,
    Items,
    Literal,
    Marker,
    Matrix,
    Member,
    NDArray,
    Range,
    Record,
    Scalar,
    Shape,
    Slice,
    StoredList,
    Text,
    Value,
    Vector,
)


def _number_name(type: Type) -> str:
    """As Python calls it."""
    return "a float" if type.is_float else "an int" if type.is_signed else f"a {type}"


def is_argument(value: Value) -> bool:
    """Whether the caller of the kernel passed this, so that a wrong kind may be the caller's mistake."""
    if isinstance(value, Complex):
        return is_argument(value.real) and is_argument(value.imag)
    if not isinstance(value, Input | Array | Host):
        return isinstance(value, Text) and value.argument is not None
    path = value.path
    while path.parent is not None:
        path = path.parent
    return path.step == "argument"


def describe(value: Value) -> str:
    """A value as an error message names it."""
    if isinstance(value, Complex) and isinstance(value.real, Input) and value.real.name.endswith(".real"):
        name = f"`{value.real.name.removesuffix('.real')}`"
        return f"{'the argument ' * is_argument(value)}{name} ({kind_name(value)})"
    if isinstance(value, Input | Array | Host):
        name = f"the argument `{value.name}`" if is_argument(value) else f"`{value.name}`"
        if isinstance(value, Array) and value.indices:
            return f"a {value.rank}-D part of {name}"
        return f"{name} ({kind_name(value)})"
    if isinstance(value, Text) and value.argument:
        return f"the argument `{value.argument}` (a string)"
    return kind_name(value)


def shape_name(shape: Shape) -> str:
    lengths = [str(length) if isinstance(length, int) else "any" for length in shape]
    return f"({', '.join(lengths)}{',' * (len(shape) == 1)})"


def kind_name(value: Value) -> str:
    match value:
        case NDArray() | ArrayKind():
            return f"an array of shape {shape_name(value.shape)}"
        case Slice():
            return "a slice"
        case Items() | Array() if len(value.schema.classes) == 1:
            return f"a {next(iter(value.schema.classes)).__name__}"
        case Member():
            return f"a member of {value.kind.__name__}"
        case Literal():
            return {bool: "a bool", int: "an int"}.get(type(value.value), "a float")
        case Input():
            return _number_name(value.type)
        case Scalar():
            return _number_name(value.value.type)
        case Complex():
            return "a complex number"
        case Vector():
            return f"a vec{len(value.items)}"
        case Matrix():
            return f"a mat{len(value.items)}"
        case Items():
            return f"a {'list' if value.identity else 'tuple'} of {len(value.items)}"
        case Record() if value.axes:
            return f"an array of records with the fields {list(value.entries)}"
        case Record() if value.kind is not dict:
            name = "record" if issubclass(value.kind, dict) else value.kind.__name__
            return f"a {name}{' whose fields are assigned' * bool(value.boxed)}"
        case Record():
            return f"a dict with the keys {list(value.entries)}"
        case StoredList():
            return f"a list of {value.shape[0]}"
        case Array():
            items = " of complex numbers" * value.type.element.is_complex
            return "a picture" if value.type.picture else f"a {value.rank}-D array{items}"
        case Host():
            name = "string" if isinstance(value.value, str) else type(value.value).__name__
            if value.value is None:
                return "None"
            return "a function" if callable(value.value) and name != "type" else f"of type {name}"
        case Choice():
            return "one of several functions or objects"
        case Marker():
            return str(value.value)
    names: dict[type, str] = {Range: "a range", Indexed: "an iterator", Generator: "a generator"}
    return "a string" if isinstance(value, Text) else names.get(type(value), "a function")
