"""Turns what a user passes into the arrays and numbers that a kernel reads, or says why it cannot."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler.classes.enums import code_of, is_number
from gpukern_transpiler.classes.named_tuples import is_named
from gpukern_transpiler.classes.records import axes_of, is_dataclass, is_structured
from gpukern_transpiler.classes.schema import PLAIN, Schema
from gpukern_transpiler.language import Matrix, Vector
from gpukern_transpiler.types import F32, F64, I32, I64, INT_MAX, MAX_RANK, STORED_TYPES, ArrayType

from ..core.form import Array, Form, Shape
from ..core.levels import as_colours
from ..core.named_rows import NamedRows
from ..core.origin import Origin
from ..errors import ArgumentError, KernelOverflowError, OutOfMemoryError
from ..pictures.decode import is_picture, levels_of, origin_of
from ..pictures.origins import merged, origin_on
from ..runtime.handle import Face, Handle, Holder, handle_of
from .conversion import UNNARROWED, as_float, narrowed, sent_as
from .held import Held, held, stacked_arrays
from .host_arrays import HostArray as HostArray
from .host_arrays import Unconverted
from .targets import unwritable

_KINDS = {"O": "Python objects", "S": "strings", "U": "strings", "T": "strings"}
_TIMES = '.\nHint: pass its `.view(np.int64)`, which counts its units, to a kernel with precision="double".'
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__dlpack__", "__len__")
_MOST_EXACT = 64  # a longer list is data, and not a set of parameters
_DEEPEST = MAX_RANK + 1  # a list nested more deeply than this is refused in any case

Operand: TypeAlias = Handle | HostArray | Held


def as_operand(value: Any, name: str, double: bool = False) -> Operand | None:
    """The array that `value` is or holds; None if it is something else, such as a number.

    Unless it is for a kernel in `double` precision, 64-bit data on the host is narrowed.
    """
    if type(value) is np.ndarray:
        element = (STORED_TYPES if double else UNNARROWED).get(value.dtype)
        if element is not None and value.flags.c_contiguous and value.ndim <= MAX_RANK + 1:
            return HostArray(value, element)
        operand: Operand | None = None if value.dtype.names else _converted(value, name)
    else:
        operand = _from_object(value, name, double)
    return operand.in_double() if double and isinstance(operand, HostArray) else operand


def _from_object(value: Any, name: str, double: bool) -> Operand | None:
    if isinstance(value, Holder):
        return _within_rank(held(value), name)
    if isinstance(value, (HostArray, Held)):
        return value
    if (handle := handle_of(value)) is not None:
        return handle
    if isinstance(value, np.generic | Vector | Matrix | type) or axes_of(value):
        return None
    if type(value) is NamedRows and (schema := value.schema()) is not None:
        return _converted(np.asarray(value), name).with_schema(schema)
    if is_picture(value):
        return _picture(levels_of(value, name), origin_of(value))
    if isinstance(value, list | tuple | range):
        return _from_sequence(value, name) if type(value) is range else _from_items(value, name, double)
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
    return _converted(np.asarray(array), name).made_of(value)


def picture_on_device(value: object) -> Handle | None:
    handle = handle_of(value)
    return handle if handle is not None and handle.form.picture else None


@dataclass(frozen=True, slots=True)
class Forms:
    """An array at each precision, which is all that the compiler need be given of it."""

    single: Form
    double: Form
    unwritable: str | None  # why a kernel cannot write to it


def forms_of(operand: Operand, given: Any) -> Forms:
    double = operand.in_double() if isinstance(operand, HostArray) else operand
    return Forms(operand.form, double.form, unwritable(given))


def stored_type(value: Any, name: str) -> ArrayType:
    """That of an array that a kernel writes to, which is never narrowed."""
    if refusal := value.unwritable if isinstance(value, Forms) else unwritable(value):
        raise ArgumentError(f"the kernel writes to `{name}`, but that {refusal}")
    found = array_type(value, name, True)
    assert found is not None
    return found


def array_type(value: Any, name: str, double: bool) -> ArrayType | None:
    if isinstance(value, Forms):
        return (value.double if double else value.single).array_type
    operand = as_operand(value, name, double)
    return operand.form.array_type if operand is not None else None


def array_shape(value: Any, name: str) -> Shape:
    if isinstance(value, Forms):
        return value.single.shape
    operand = as_operand(value, name) or as_operand(value, name, True)
    return operand.form.shape if operand is not None else ()


def exact_values(operand: object) -> Array | None:
    return operand.exact if isinstance(operand, HostArray) else None


def is_exact(value: Any, name: str) -> bool:
    is_list = isinstance(value, list | tuple)
    return exact_values(as_operand(value, name) if is_list else value) is not None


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


def _from_items(items: Any, name: str, double: bool) -> Operand | None:
    """None if it holds functions, other objects, or named tuples that no array can stand for."""
    first = items
    while isinstance(first, list | tuple) and first and not is_named(type(first)):
        first = first[0]
    has_fields = is_named(type(first))
    if isinstance(first, Enum) and (members := _from_members(items, type(first), name)):
        return members
    if _is_object(first) or is_structured(first) or axes_of(first):
        return None
    if has_fields:
        return _from_records(items, first, name, double)
    if (stacked := stacked_arrays(items, first, name)) is not None:
        return _within_rank(stacked, name)
    if items and (is_picture(items[0]) or picture_on_device(items[0])):
        return _frames(items, name)
    return _from_sequence(items, name).made_of(items)


def _from_records(items: Any, first: tuple[Any, ...], name: str, double: bool) -> HostArray | None:
    """Named tuples, or with `first is items` just one. If it is None, each field is read by itself."""
    fields = _leaves(first)
    has_members = any(isinstance(field, Enum) and not is_number(type(field)) for field in fields)
    # One member by itself chooses what is compiled, and may be asked for its name.
    if not all(map(_is_plain, fields)) or (has_members and first is items):
        return None
    _refuse_enormous(items, name)
    try:
        single = _from_sequence(_coded(items) if has_members else items, name).made_of(items)
        array = single.in_double() if double else single
        element = STORED_TYPES[array.values.dtype]  # converted now, since a field may not fit
    except (ArgumentError, KernelOverflowError):
        return None
    unsigned = ("uint32", "uint64") if double else ("uint32",)
    if not element.is_unsigned and any(str(getattr(x, "dtype", None)) in unsigned for x in fields):
        return None
    if element.is_complex and first is items and not all(map(np.iscomplexobj, fields)):
        return None
    for leaf in (array.form.schema or PLAIN).leaves():
        if leaf.number is Enum or (leaf.is_rounded and (first is items or leaf.number is not int)):
            return None
    return array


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
    return array.with_schema(Schema(number=kind).nested(len(array.form.shape)))


def _is_object(item: object) -> bool:
    """Whether it is a function, a dict or something with attributes, and neither a number nor an array."""
    kind = type(item)
    if kind is float or kind is int:
        return False
    if callable(item) or isinstance(item, Mapping) or (isinstance(item, Enum) and not is_number(kind)):
        return True
    if (
        is_dataclass(kind)
        and not any(hasattr(kind, name) for name in _ARRAY_PROTOCOLS[:3])
        and not hasattr(kind, "__getitem__")
    ):
        return True
    is_data = isinstance(item, numbers.Number | Face | Holder) or is_picture(item)
    if is_data or any(hasattr(kind, name) for name in _ARRAY_PROTOCOLS):
        return False
    return hasattr(item, "__dict__") or hasattr(kind, "__slots__")


def _is_plain(field: object) -> bool:
    """Whether it can be copied into an array with the fields beside it."""
    if isinstance(field, Enum):
        return not isinstance(field, float | tuple)
    return isinstance(field, int | float | complex | np.number | np.bool_ | np.ndarray | Vector)


def _from_sequence(items: Any, name: str) -> Unconverted:
    _refuse_enormous(items, name)
    _refuse_masked(items, name)
    try:
        array = np.asarray(items)
    except ValueError:
        raise ArgumentError(f"`{name}` is ragged: its rows are not all of one length") from None
    if array.dtype.kind == "O" and all(isinstance(item, int | float) for item in array.flat):
        _refuse_rank(array, name)
        if all(isinstance(item, int) for item in array.flat):
            return Unconverted(array, I32, I64, name)
        operand = Unconverted(array, F32, F64, name)
        if array.size <= _MOST_EXACT:
            operand.exact = narrowed(array, F64, name)
        return operand
    if array.dtype.kind == "O" and all(isinstance(item, int | float | complex) for item in array.flat):
        flat = [item if isinstance(item, complex) else as_float(item, name, F64) for item in array.flat]
        array = np.reshape(flat, array.shape)
    operand = _converted(array, name)
    if _has_huge_ints(items, array):
        operand = Unconverted(np.array(items, object), operand.form.element, I64, name)
    if array.size <= _MOST_EXACT and array.dtype == np.float64:
        operand.exact = array
    return operand


def _has_huge_ints(items: Any, array: Array) -> bool:
    """Whether they are Python's ints, of which NumPy made floats or unsigned ones since they pass int64."""
    first = items
    while isinstance(first, list | tuple | range) and first:
        first = first[0]
    if type(first) is not int or array.dtype.kind not in "uf" or not array.max() >= 2.0**63:
        return False
    return all(type(leaf) is int for leaf in _leaves([items]))


def _frames(pictures: Any, name: str) -> HostArray:
    """Each is copied in as it is decoded, so that they are never all held twice."""
    frames: Array = np.empty(0)
    for number, picture in enumerate(pictures):
        if handle := picture_on_device(picture):
            frame = handle.stored_values()
        elif is_picture(picture):
            frame = levels_of(picture, name)
        else:
            raise ArgumentError(f"`{name}` is a list of pictures, but item {number} is not a picture")
        if not number:
            frames = np.empty((len(pictures), *frame.shape), frame.dtype)
        if frame.shape != frames.shape[1:]:
            first, this = (f"{shape[1]}x{shape[0]}" for shape in (frames.shape[1:], frame.shape))
            raise ArgumentError(
                f"the pictures in `{name}` differ in size: item 0 is {first}, item {number} {this}"
            )
        if frame.dtype != frames.dtype:
            frames, frame = as_colours(frames), as_colours(frame)
        frames[number] = frame
    origins = (
        origin_on(handle_of(picture)) if handle_of(picture) else origin_of(picture) for picture in pictures
    )
    return _picture(frames, merged(origins))


def _picture(levels: Array, origin: Origin) -> HostArray:
    array = HostArray(levels, STORED_TYPES[levels.dtype], picture=True)
    array.origin = origin
    return array


def _converted(array: Array, name: str) -> Unconverted:
    element, wide = sent_as(array.dtype, False), sent_as(array.dtype, True)
    if element is None or wide is None:
        what = _KINDS.get(array.dtype.kind, f"{array.dtype} data")
        hint = _TIMES if array.dtype.kind in "mM" else ""
        raise ArgumentError(f"`{name}` holds {what}; a kernel takes only numbers and bools{hint}")
    _refuse_rank(array, name)
    return Unconverted(array, element, wide, name)


def _within_rank(array: Held, name: str) -> Held:
    _refuse_rank(array.form, name)
    return array


def _refuse_rank(array: Array | Form, name: str) -> None:
    if (rank := len(array.shape)) > MAX_RANK + 1:
        raise ArgumentError(f"`{name}` has {rank} axes; the limit is {MAX_RANK}, and one for vectors")
