"""Views whose elements overlap."""

from __future__ import annotations

from typing import Any

from ...lazy.windows import Window
from .._array import Array, cell_of, view_of, window_of
from .._operands import as_array
from .._windows import axis_from, is_contiguous, shape_from, whole_numbers

__all__ = ["as_strided", "sliding_window_view"]


def __dir__() -> list[str]:
    return __all__


def sliding_window_view(
    x: Any, window_shape: Any, axis: Any = None, *, subok: bool = False, writeable: bool = False
) -> Array:
    """Every window of that shape, whose axes come last. It is read-only, and takes no room."""
    x, lengths = as_array(x), shape_from(window_shape)
    axes = range(x.ndim) if axis is None else [axis_from(each, x.ndim) for each in whole_numbers(axis)]
    if len(axes) != len(lengths):
        raise ValueError(f"a window of shape {lengths} cannot slide along {len(axes)} axes")
    if writeable:
        raise ValueError("windows that overlap cannot be written on a GPU; assign to the array itself")
    (*shape,), strides, offset = window_of(x)
    for own, length in zip(axes, lengths, strict=True):
        if length > shape[own]:
            raise ValueError(f"a window of shape {lengths} does not fit in an array of shape {x.shape}")
        shape[own] -= length - 1
    return view_of(x, Window((*shape, *lengths), (*strides, *[strides[own] for own in axes]), offset), False)


def as_strided(
    x: Any, shape: Any = None, strides: Any = None, subok: bool = False, writeable: bool = True
) -> Array:
    """A read-only view with those strides, in bytes. It has to stay inside the array that `x` is part of."""
    x = as_array(x)
    own, size = window_of(x), x.itemsize
    if not is_contiguous(own):
        raise ValueError("strides apply to a contiguous array on a GPU; use ascontiguousarray() first")
    shape = own.shape if shape is None else shape_from(shape)
    steps = [step * size for step in own.strides] if strides is None else whole_numbers(strides)
    if len(steps) != len(shape) or any(step % size for step in steps):
        raise ValueError(f"a view of shape {shape} needs a stride for each axis, in multiples of {size}")
    window = Window(shape, tuple(step // size for step in steps), own.offset)
    spans = [step * (length - 1) for step, length in zip(window.strides, shape, strict=True)]
    first, last = (own.offset + sum(end(span, 0) for span in spans) for end in (min, max))
    if all(shape) and (first < 0 or last >= cell_of(x).node.form.size):
        raise ValueError(f"a view of shape {shape} with strides {tuple(steps)} reaches outside the array")
    return view_of(x, window, False)
