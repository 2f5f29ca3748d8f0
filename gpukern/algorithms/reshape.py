"""The same values in another shape. Rows are padded, so on a device this takes a draw."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from gpukern_transpiler.types import MAX_RANK

from ..errors import KernelValueError
from ..form import Shape, form_of
from ..scopes import tidy
from ..settings import whole_number
from ..texture import Texture
from . import host
from .lines import element_at, output_position
from .passes import plain_view, run
from .rules import outputs


@tidy
def reshape(texture: Texture, lengths: Any) -> Texture:
    shape = _whole_shape(lengths, texture.size)
    if not host.is_for_host(texture):
        return copied(texture, "reshape", shape)
    form = form_of(shape, texture._form.element)
    result = host.compute("reshape", lambda values: values.reshape(shape), [texture], form, True)
    assert isinstance(result, Texture)
    return result


def copied(texture: Texture, name: str, shape: Shape) -> Texture:
    """One pass, for a caller that holds a scope open."""
    return run(texture._engine, name, _same_position, shape, plain_view(texture))[0]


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
