"""Turns what a user passes into the arrays and numbers that a kernel reads, or says why it cannot."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Mapping, Sequence
from enum import Enum
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler.classes.enums import code_of, is_number
from gpukern_transpiler.classes.named_tuples import is_named
from gpukern_transpiler.classes.schema import PLAIN, Schema, schema_of
from gpukern_transpiler.ir import Number
from gpukern_transpiler.language import Matrix, Vector
from gpukern_transpiler.types import (
    F32,
    I32,
    INT_MAX,
    MAX_RANK,
    ArrayType,
    Type,
    type_of,
)

from ..core.form import TEXTURE_DTYPES, Array, Form, Shape, form_of
from ..errors import ArgumentError, KernelOverflowError, OutOfMemoryError
from ..pictures.decode import colours_of, is_picture
from ..runtime.handle import Face, Handle, handle_of

_KINDS = {"c": "complex numbers", "O": "Python objects", "S": "strings", "U": "strings", "T": "strings"}
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__dlpack__", "__len__")
_MOST_EXACT = 64  # a longer list is data, and not a set of parameters
_DEEPEST = MAX_RANK + 1  # a list nested more deeply than this is refused in any case


class HostArray:
    """An array that is ready to upload: C-contiguous, and of one of the four dtypes."""

    __slots__ = ("exact", "form", "values")

    def __init__(
        self, values: Array, element: Type, picture: bool = False, schema: Schema | None = None
    ) -> None:
        self.values = values
        self.exact: Array | None = None  # the values in float64, if they came as a few of Python's floats
        self.form = form_of(values.shape, element, picture, schema)


class _Unconverted(HostArray):
    """It is converted when its values are first read, which is after the device has found room for them."""

    __slots__ = ("_given", "_name")

    def __init__(self, given: Array, element: Type, name: str) -> None:
        self._given, self._name, self.exact = given, name, None
        self.form = form_of(given.shape, element)

    def __getattr__(self, name: str) -> Array:
        if name != "values":
            raise AttributeError(name)
        self.values = _narrowed(self._given, self.form.element, self._name)
        return self.values


Operand: TypeAlias = Handle | HostArray


def as_operand(value: Any, name: str) -> Operand | None:
    """The array that `value` is or holds; None if it is something else, such as a number."""
    if type(value) is np.ndarray:
        element = TEXTURE_DTYPES.get(value.dtype)
        if element is not None and value.flags.c_contiguous and value.ndim <= MAX_RANK + 1:
            return HostArray(value, element)
        return _converted(value, name)
    if isinstance(value, HostArray):
        return value
    if (handle := handle_of(value)) is not None:
        return handle
    if isinstance(value, np.generic | Vector | Matrix | type):
        return None
    if is_picture(value):
        return HostArray(colours_of(value, name), F32, picture=True)
    if isinstance(value, list | tuple | range):
        return _from_sequence(value, name) if type(value) is range else _from_items(value, name)
    kind = type(value)
    if hasattr(kind, "__array__") or hasattr(kind, "__array_interface__") or _is_buffer(value):
        convert: Any = np.asanyarray
    elif hasattr(kind, "__dlpack__"):
        convert = np.from_dlpack
    else:
        return None
    _refuse_enormous(value, name)
    try:
        array = convert(value.detach() if getattr(value, "requires_grad", None) is True else value)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise ArgumentError(f"`{name}` cannot be read as an array: {error}") from error
    _refuse_masked([array], name)
    operand = _converted(np.asarray(array), name)
    schema = schema_of(value, array)
    return operand if schema is PLAIN else HostArray(operand.values, operand.form.element, schema=schema)


def picture_on_device(value: object) -> Handle | None:
    handle = handle_of(value)
    return handle if handle is not None and handle.form.picture else None


def array_type(value: Any, name: str, double: bool) -> ArrayType | None:
    if isinstance(value, Form):
        return value.array_type
    operand = as_operand(value, name)
    return operand.form.array_type if operand is not None else None


def array_shape(value: Any, name: str) -> Shape:
    if isinstance(value, Form):
        return value.shape
    operand = as_operand(value, name)
    return operand.form.shape if operand is not None else ()


def exact_values(operand: object) -> Array | None:
    return operand.exact if isinstance(operand, HostArray) else None


def is_exact(value: Any, name: str) -> bool:
    is_list = isinstance(value, list | tuple)
    return exact_values(as_operand(value, name) if is_list else value) is not None


def as_float(value: Any, name: str) -> float:
    is_wide = isinstance(value, int | np.longdouble)
    if is_wide and sys.float_info.max < abs(value) < math.inf:
        raise KernelOverflowError(f"`{name}` is too large for float32, in which kernels compute")
    return float(value)


def as_number(value: Any, type: Type, name: str) -> Number:
    if type.is_bool:
        return bool(value)
    if type.is_float:
        exact: Any = value if isinstance(value, int | np.longdouble) else float(value)
        if not type.holds(exact):
            raise KernelOverflowError(f"`{name}` is too large for {type}, in which kernels compute")
        return float(value)
    low, high = type.limits
    if not low <= int(value) <= high:
        raise _does_not_fit(name, int(value), type)
    return int(value)


def _does_not_fit(name: str, value: int, type: Type) -> KernelOverflowError:
    shown = value if value.bit_length() < 200 else "a huge integer"
    return KernelOverflowError(
        f"`{name}` holds {shown}, which does not fit in {type.name}.\n"
        "Hint: kernels compute integers in 32 bits; pass floats, or np.uint32 for bit patterns."
    )


def _is_buffer(value: object) -> bool:
    return isinstance(value, memoryview) or type(value).__module__ == "array"


def _refuse_masked(items: Sequence[Any], name: str) -> None:
    """It looks at every depth, because NumPy drops the mask of any part of a nested list."""
    masked = sys.modules.get("numpy.ma")  # until that is imported, there are no masked arrays
    for _ in range(_DEEPEST if masked else 0):
        kinds = set(map(type, items))
        if masked and any(issubclass(kind, masked.MaskedArray) for kind in kinds):
            raise ArgumentError(
                f"`{name}` is or holds a masked array, and a kernel would ignore its mask; use .filled()"
            )
        nested = {
            kind for kind in kinds if issubclass(kind, Sequence) and kind not in (str, bytes, memoryview)
        }
        if not nested:
            return
        items = list(chain.from_iterable(item for item in items if type(item) in nested))


def _refuse_enormous(value: Any, name: str) -> None:
    """A range, a list of repeated rows or a lazy array may take far less memory than its elements would."""
    shape: list[int] = []
    while isinstance(value, list | tuple | range) and value and len(shape) < _DEEPEST:
        shape.append(len(value))
        value = value[0]
    rest = getattr(value, "shape", ())
    shape += [length for length in rest if isinstance(length, int)] if isinstance(rest, tuple) else []
    if math.prod(shape) > INT_MAX:
        raise OutOfMemoryError(
            f"`{name}`, of shape {tuple(shape)}, is too large: the limit is {INT_MAX:,} elements.\n"
            "Hint: work on it in pieces; see docs/ecosystem.md."
        )


def _from_items(items: Any, name: str) -> HostArray | None:
    """None if it holds functions, other objects, or named tuples that no array can stand for."""
    first = items
    while isinstance(first, list | tuple) and first and not is_named(type(first)):
        first = first[0]
    has_fields = is_named(type(first))
    if isinstance(first, Enum) and (members := _from_members(items, type(first), name)):
        return members
    if _is_object(first):
        return None
    if has_fields:
        return _from_records(items, first, name)
    array = _from_sequence(items, name)
    return _with_schema(array, PLAIN if array.form.picture else schema_of(items, array.values))


def _from_records(items: Any, first: tuple[Any, ...], name: str) -> HostArray | None:
    """Named tuples, or with `first is items` just one. If it is None, each field is read by itself."""
    fields = _leaves(first)
    has_members = any(isinstance(field, Enum) and not is_number(type(field)) for field in fields)
    # One member by itself chooses what is compiled, and may be asked for its name.
    if not all(map(_is_plain, fields)) or (has_members and first is items):
        return None
    _refuse_enormous(items, name)
    try:
        array = _from_sequence(_coded(items) if has_members else items, name)
        schema = schema_of(items, array.values)
    except (ArgumentError, KernelOverflowError):
        return None
    if not array.form.element.is_unsigned and any(getattr(x, "dtype", None) == np.uint32 for x in fields):
        return None
    for leaf in schema.leaves():
        if leaf.number is Enum or (leaf.is_rounded and (first is items or leaf.number is not int)):
            return None
    return _with_schema(array, schema)


def _leaves(items: Sequence[Any]) -> list[Any]:
    """What is in nested lists and tuples: one item of each class, and one array of each dtype."""
    found: dict[object, Any] = {}
    for _ in range(_DEEPEST):
        found |= {x.dtype.name if isinstance(x, np.ndarray) else type(x): x for x in items}
        items = [part for item in items if isinstance(item, list | tuple) for part in item]
    return [item for item in found.values() if isinstance(item, Enum) or not isinstance(item, list | tuple)]


def _coded(item: Any) -> Any:
    if isinstance(item, Enum):
        return code_of(item)
    return list(map(_coded, item)) if isinstance(item, list | tuple) else item


def _with_schema(array: HostArray, schema: Schema) -> HostArray:
    if schema is PLAIN:
        return array
    named = HostArray(array.values, array.form.element, schema=schema)
    named.exact = array.exact
    return named


def _from_members(items: Any, kind: type[Enum], name: str) -> HostArray | None:
    """An array of the members' codes; None unless all are of that enum."""

    def codes(item: Any) -> Any:
        if isinstance(item, list | tuple):
            return list(map(codes, item))
        if type(item) is not kind:
            raise LookupError
        return code_of(item)

    _refuse_enormous(items, name)
    try:
        array = _from_sequence(codes(items), name)
    except LookupError:
        return None
    schema = Schema(number=kind).nested(len(array.form.shape))
    return HostArray(array.values, array.form.element, schema=schema)


def _is_object(item: object) -> bool:
    """Whether it is a function, a dict or something with attributes, and neither a number nor an array."""
    kind = type(item)
    if kind is float or kind is int:
        return False
    if callable(item) or isinstance(item, Mapping) or (isinstance(item, Enum) and not is_number(kind)):
        return True
    is_data = isinstance(item, numbers.Number | Face) or is_picture(item)
    if is_data or any(hasattr(kind, name) for name in _ARRAY_PROTOCOLS):
        return False
    return hasattr(item, "__dict__") or hasattr(kind, "__slots__")


def _is_plain(field: object) -> bool:
    """Whether it can be copied into an array with the fields beside it."""
    if isinstance(field, Enum):
        return not isinstance(field, float | tuple)
    return isinstance(field, int | float | np.number | np.bool_ | np.ndarray | Vector)


def _from_sequence(items: Any, name: str) -> HostArray:
    first = items[0] if items else 0
    if is_picture(first) or picture_on_device(first):
        return _frames(items, name)
    _refuse_enormous(items, name)
    _refuse_masked(items, name)
    try:
        array = np.asarray(items)
    except ValueError:
        raise ArgumentError(f"`{name}` is ragged: its rows are not all of one length") from None
    if array.dtype.kind == "O" and all(isinstance(item, int | float) for item in array.flat):
        element = I32 if all(isinstance(item, int) for item in array.flat) else F32
        array = np.array([as_number(item, element, name) for item in array.flat]).reshape(array.shape)
    operand = _converted(array, name)
    if array.size <= _MOST_EXACT and array.dtype == np.float64:
        operand.exact = array
    return operand


def _frames(pictures: Any, name: str) -> HostArray:
    frames = []
    for number, picture in enumerate(pictures):
        if handle := picture_on_device(picture):
            frames.append(handle.to_array())
        elif is_picture(picture):
            frames.append(colours_of(picture, name))
        else:
            raise ArgumentError(f"`{name}` is a list of pictures, but item {number} is not a picture")
        if frames[-1].shape != frames[0].shape:
            first, this = (f"{frame.shape[1]}x{frame.shape[0]}" for frame in (frames[0], frames[-1]))
            raise ArgumentError(
                f"the pictures in `{name}` differ in size: item 0 is {first}, item {number} {this}"
            )
    return HostArray(np.stack(frames), F32, picture=True)


def _converted(array: Array, name: str) -> HostArray:
    element = type_of(array.dtype)
    if element is None:
        what = _KINDS.get(array.dtype.kind, f"{array.dtype} data")
        raise ArgumentError(f"`{name}` holds {what}; a kernel takes only real numbers and bools")
    if array.ndim > MAX_RANK + 1:
        raise ArgumentError(f"`{name}` has {array.ndim} axes; the limit is {MAX_RANK}, and one for vectors")
    return _Unconverted(array, element, name)


def _narrowed(array: Array, element: Type, name: str) -> Array:
    if element.is_signed and array.dtype.itemsize > element.dtype.itemsize and array.size:
        for extreme in (int(array.min()), int(array.max())):
            if not element.holds(extreme):
                raise _does_not_fit(name, extreme, element)
    with np.errstate(all="ignore"):
        values = np.asarray(array, element.dtype, order="C")
    narrowed = element.is_float and array.dtype.itemsize > element.dtype.itemsize
    if narrowed and (infinite := np.isinf(values)).any() and np.isfinite(array[infinite]).any():
        raise KernelOverflowError(
            f"`{name}` holds a number too large for {element}, in which kernels compute"
        )
    return values
