"""The same values in another shape. Rows are padded, so on a device this takes a draw."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from gpukern_transpiler.types import MAX_RANK, Type

from ..core.form import Shape, form_of
from ..core.settings import whole_number
from ..errors import KernelValueError
from ..runtime.handle import Handle
from ..runtime.scopes import tidy
from . import host
from .lines import element_at, output_position
from .passes import give_form, plain_view, run
from .rules import outputs


@tidy
def reshape(handle: Handle, lengths: Any) -> Handle:
    shape = _whole_shape(lengths, handle.form.size)
    old = handle.form
    form = form_of(shape, old.value_type, schema=old.schema and old.schema.reshaped(old.shape, shape))
    if not host.is_for_host(handle):
        copy = copied(handle, "reshape", shape)
        handle.engine.perform(give_form, copy, form)
        return copy
    result = host.compute("reshape", lambda values: values.reshape(shape), [handle], form, True)
    assert isinstance(result, Handle)
    return result


def copied(handle: Handle, name: str, shape: Shape, element: Type | None = None) -> Handle:
    """One pass, for a caller that holds a scope open. With an `element`, it converts as `astype` does."""
    result = element or handle.form.value_type
    return run(handle.engine, name, _same_position, shape, plain_view(handle), result=result)[0]


def _same_position(array: Any) -> dict[str, Any]:
    return outputs((element_at(array, output_position()),))


def _whole_shape(lengths: Any, size: int) -> Shape:
    given = tuple(whole_number(n, "shape", -1) for n in (lengths if np.ndim(lengths) else (lengths,)))
    if len(given) > MAX_RANK + 1:
        raise KernelValueError(f"`shape` has {len(given)} axes; the limit is {MAX_RANK}, and one for vectors")
    known = prod(n for n in given if n != -1)
    shape = tuple(size // known if n == -1 and known else n for n in given)
    if given.count(-1) > 1 or -1 in shape or prod(shape) != size:
        raise KernelValueError(f"a texture of {size} elements cannot have the shape {given}")
    return shape
