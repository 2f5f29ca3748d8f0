"""`upload`: what it is given, as an array of the type that it is to store."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any

import numpy as np

from gpukern_transpiler.classes.records import (
    Columns,
    axes_of,
    build,
    columns_of,
    field_of,
    kind_of,
    names_of,
)
from gpukern_transpiler.types import STORED_TYPES, U8, Type

from ..core import profiling
from ..core.form import Array, Form, form_of
from ..core.settings import as_dtype
from ..core.sites import Site
from ..errors import ArgumentError
from ..pictures.decode import is_picture, origin_of, strips_of
from ..pictures.origins import origin_on
from ..runtime.engine import Engine
from ..runtime.handle import Handle, Holder, handle_of, new_handle
from .conversion import stored_as
from .held import Held, held
from .launch import upload_to_handle
from .operands import HostArray, Operand, as_operand


def upload_fields(value: Any, upload_array: Callable[[Any], Any], dtype: Any, axes: int = 1) -> Any:
    """A record with what `upload_array` makes of each field; None if `value` is no array of records."""
    if not isinstance(value, Columns):
        if isinstance(value, list | tuple) and not axes_of(value):
            is_apart = _holds_records(value) and _operand(value, _stored_type(dtype)) is None
            columns = columns_of(value) if is_apart else None
            return columns and upload_fields(columns, upload_array, dtype)
        kind = kind_of(value)
        if kind is None or hasattr(kind, "__array__") or not (names := names_of(value)):
            return None
        if isinstance(value, np.ndarray) and hasattr(value, "mask"):
            return upload_array(value[names[0]])  # which refuses it
        axes, fields = axes_of(value) or axes, {name: field_of(value, name) for name in names}
    else:
        kind, axes, fields = value.kind, value.axes, value.fields
        for name in value.names:
            if name not in fields:
                raise ArgumentError(f"upload cannot store the field `{name}`, which does not hold numbers")
    uploaded = {}
    for name, part in fields.items():
        try:
            nested = upload_fields(part, upload_array, dtype, axes)
            uploaded[name] = upload_array(part) if nested is None else nested
        except ArgumentError as error:
            raise ArgumentError(f"in the field `{name}`: {error}") from None
    return build(kind, uploaded, axes)


def _holds_records(items: Any) -> bool:
    while type(items) in (list, tuple) and items:
        items = items[0]
    return kind_of(items) is not None


def upload(engine: Engine, value: Any, dtype: Any, site: Site) -> Handle:
    element = _stored_type(dtype)
    if _suits_colours(element) and is_picture(value) and (strips := strips_of(value, "array")):
        form = form_of((value.height, value.width, 4), U8, picture=True)
        handle: Handle = engine.perform(_upload_strips, engine, form, strips, site)
        handle.origin = origin_of(value)
        return handle
    if (
        isinstance(value, Holder)
        and (kept := held(value)).engine is engine
        and element in (None, kept.form.element)
    ):
        return kept.handle()
    array = _to_upload(value, element)
    handle = engine.perform(upload_to_handle, engine, array, site)
    if array.form.picture:
        handle.origin = origin_on(handle_of(value) or array)
    return handle


def _suits_colours(element: Type | None) -> bool:
    return element is None or (element.is_float and element.bits == 32)


def _upload_strips(engine: Engine, form: Form, strips: Iterator[Array], site: Site) -> Handle:
    backend, start = engine.backend, perf_counter()
    storage = engine.pool.acquire(backend.footprint(form))
    backend.write_strips(storage.buffer, storage.footprint, strips)
    if profiling.active:
        backend.finish()
        profiling.charge(profiling.TRANSFERS, upload=perf_counter() - start, bytes_uploaded=form.nbytes)
    return new_handle(engine, storage, site)


def _operand(value: Any, element: Type | None) -> Operand | None:
    return as_operand(value, "array", element is not None and (element.is_wide or element.is_integer))


def _to_upload(value: Any, element: Type | None) -> HostArray:
    operand = _operand(value, element)
    if operand is None and isinstance(value, list | tuple):
        raise ArgumentError(
            f"upload cannot make one array of this {type(value).__name__}: its items must be numbers, "
            "members of one enum, or rows or records of those that are all alike.\n"
            "Hint: upload the items that differ one by one, or as the fields of a dataclass or a dict."
        )
    if operand is None:
        raise ArgumentError(
            f"upload takes an array, a nested list, records or a picture, not {type(value).__name__}"
        )
    form = operand.form
    if form.picture and not _suits_colours(element):
        raise ArgumentError(
            f"a picture is stored as its own bytes and read as colours, so it cannot have dtype={element}.\n"
            "Hint: for a texture of its bytes as numbers, upload np.asarray(picture) with that dtype."
        )
    if isinstance(operand, Held):
        operand = operand.handle()
    if isinstance(operand, Handle):
        operand = HostArray(operand.stored_values(), form.element, form.picture, form.schema)
    elif element is None:
        return operand.widened()
    if element is None or form.picture:
        return operand
    has_whole_fields = form.schema is not None and any(
        leaf.number not in (None, float) for leaf in form.schema.leaves()
    )
    if has_whole_fields and not _keeps_whole_numbers(operand, element):
        raise ArgumentError(f"`array` has fields that are ints, bools or enums, which {element} cannot keep")
    return operand.converted(element, stored_as)


def _keeps_whole_numbers(array: HostArray, element: Type) -> bool:
    """A kernel reads such fields as integers, so they may not be rounded as other numbers are."""
    source, given = array.form.element, array.given
    if element.is_integer or element.is_bool:
        return True
    if source.is_float or source.is_complex:
        return element.exact_to >= source.exact_to
    return not given.size or max(int(given.max()), -int(given.min())) <= element.exact_to


def _stored_type(dtype: Any) -> Type | None:
    checked = as_dtype(dtype, "dtype")
    if checked is None:
        return None
    if (element := STORED_TYPES.get(checked.newbyteorder("="))) is None:
        raise ArgumentError(f"no texture stores {checked}; the widest types are float64 and complex128")
    return element
