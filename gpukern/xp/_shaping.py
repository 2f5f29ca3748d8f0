"""Functions that give views of an array, or say what shape it has."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..core.form import Shape
from ..lazy import moves
from ..lazy.windows import Window, strided
from ._array import Array, cell_of, engine_of, is_scalar, new_array, node_of, view_of, window_of, wrap
from ._cells import ComplexPart
from ._operands import as_array, as_arrays, as_shaped
from ._windows import (
    axes_from,
    axis_from,
    broadcast,
    fitted_shape,
    is_contiguous,
    permuted,
    reshaped,
    shape_from,
    storable,
    whole_numbers,
)

__all__ = [
    "array_split",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "diagonal",
    "dsplit",
    "expand_dims",
    "flip",
    "fliplr",
    "flipud",
    "hsplit",
    "isscalar",
    "iterable",
    "matrix_transpose",
    "may_share_memory",
    "moveaxis",
    "ndim",
    "permute_dims",
    "ravel",
    "reshape",
    "rollaxis",
    "rot90",
    "shape",
    "shares_memory",
    "size",
    "split",
    "squeeze",
    "swapaxes",
    "transpose",
    "unstack",
    "vsplit",
]


def shape(a: Any) -> Shape:
    return tuple(as_shaped(a).shape)


def isscalar(element: Any) -> bool:
    """True too of an array's element, and of the result of a whole reduction, as it is in NumPy."""
    return is_scalar(element) if type(element) is Array else np.isscalar(element)


def iterable(y: Any) -> bool:
    return y.ndim > 0 if type(y) is Array else np.iterable(y)


def ndim(a: Any) -> int:
    return len(shape(a))


def size(a: Any, axis: int | None = None) -> int:
    return int(as_shaped(a).size) if axis is None else shape(a)[axis]


def _permuted(x: Array, axes: Iterable[int]) -> Array:
    return x.copy() if is_scalar(x) else view_of(x, permuted(window_of(x), axes))


def _is_fortran(x: Array, order: Any) -> bool:
    if order is not None and order.upper() not in ("C", "F", "A"):
        raise ValueError(f'`order` is "C", "F" or "A", not {order!r}')
    if order in ("A", "a"):
        return is_contiguous(window_of(x.T)) and not is_contiguous(window_of(x))
    return order in ("F", "f")


def reshape(x: Any, /, shape: Any, order: Any = "C", *, copy: bool | None = None) -> Array:
    """A view wherever NumPy's is one."""
    x = as_array(x)
    shape = fitted_shape(shape, x.size)
    storable((max(shape, default=0),))
    if not shape and is_scalar(x):
        return wrap(engine_of(x), node_of(x))
    if order != "C" and _is_fortran(x, order):
        return transpose(reshape(x.T, shape[::-1], copy=copy))
    if not copy and (window := reshaped(window_of(x), shape)) is not None:
        return view_of(x, window)
    if copy is False:
        raise ValueError(f"copy=False, but this view cannot take the shape {shape} without a copy")
    return new_array(engine_of(x), moves.reshape(node_of(x), shape))


def ravel(a: Any, order: Any = "C") -> Array:
    a = as_array(a)
    if order in ("K", "k"):
        strides = window_of(a).strides
        a = _permuted(a, sorted(range(a.ndim), key=lambda axis: -abs(strides[axis])))
    elif _is_fortran(a, order):
        a = a.T
    return reshape(a, -1, copy=None if is_contiguous(window_of(a)) else True)


def permute_dims(x: Any, /, axes: Any = None) -> Array:
    x = as_array(x)
    order = range(x.ndim)[::-1] if axes is None else axes_from(axes, x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"the axes {axes} are not those of an array that has {x.ndim}")
    return _permuted(x, order)


transpose = permute_dims


def swapaxes(a: Any, axis1: int, axis2: int) -> Array:
    a = as_array(a)
    first, second = axis_from(axis1, a.ndim), axis_from(axis2, a.ndim)
    return _permuted(a, [{first: second, second: first}.get(axis, axis) for axis in range(a.ndim)])


def matrix_transpose(x: Any, /) -> Array:
    return swapaxes(_with_axes(x, 2, "matrix_transpose"), -1, -2)


def _with_axes(x: Any, least: int, function: str) -> Array:
    array = as_array(x)
    if array.ndim < least:
        raise ValueError(f"{function} takes an array of at least {least} axes, not of {array.ndim}")
    return array


def moveaxis(x: Any, /, source: Any, destination: Any) -> Array:
    x = as_array(x)
    sources, destinations = axes_from(source, x.ndim), axes_from(destination, x.ndim)
    if len(sources) != len(destinations):
        raise ValueError("`source` and `destination` must have the same number of axes")
    moved = dict(zip(destinations, sources, strict=True))
    others = (axis for axis in range(x.ndim) if axis not in sources)
    return _permuted(x, [moved[axis] if axis in moved else next(others) for axis in range(x.ndim)])


def rollaxis(a: Any, axis: int, start: int = 0) -> Array:
    a = as_array(a)
    axis, start = axis_from(axis, a.ndim), start if start == a.ndim else axis_from(start, a.ndim)
    return moveaxis(a, axis, start - (axis < start))


def expand_dims(x: Any, /, axis: Any = 0) -> Array:
    x = as_array(x)
    rank = x.ndim + len(whole_numbers(axis))
    axes, lengths = axes_from(axis, rank), iter(x.shape)
    return reshape(x, [1 if k in axes else next(lengths) for k in range(rank)])


def squeeze(x: Any, /, axis: Any = None) -> Array:
    x = as_array(x)
    axes = [k for k, length in enumerate(x.shape) if length == 1] if axis is None else axes_from(axis, x.ndim)
    if any(x.shape[k] != 1 for k in axes):
        raise ValueError(f"only axes of length 1 can be squeezed out, and {axis} of {x.shape} is not that")
    return _permuted(x, [k for k in range(x.ndim) if k not in axes])


def flip(x: Any, /, axis: Any = None) -> Array:
    x = as_array(x)
    axes = range(x.ndim) if axis is None else axes_from(axis, x.ndim)
    result: Array = x[tuple(slice(None, None, -1 if k in axes else 1) for k in range(x.ndim))]
    return result


def flipud(m: Any) -> Array:
    return flip(_with_axes(m, 1, "flipud"), 0)


def fliplr(m: Any) -> Array:
    return flip(_with_axes(m, 2, "fliplr"), 1)


def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> Array:
    m = as_array(m)
    first, second = axes_from(axes, m.ndim)
    turned = flip(m, [(), (second,), (first, second), (first,)][k % 4])
    return swapaxes(turned, first, second) if k % 2 else turned


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view."""
    a, offset = _with_axes(a, 2, "diagonal"), operator.index(offset)
    axes, (lengths, strides, start) = axes_from((axis1, axis2), a.ndim), window_of(a)
    (rows, down), (columns, across) = [(lengths[axis], strides[axis]) for axis in axes]
    row, column = max(-offset, 0), max(offset, 0)
    rest = permuted(window_of(a), [axis for axis in range(a.ndim) if axis not in axes])
    length = max(min(rows - row, columns - column), 0)
    window = Window(
        (*rest.shape, length), (*rest.strides, down + across), start + row * down + column * across
    )
    return view_of(a, window, writable=False)


def broadcast_shapes(*shapes: Any) -> Shape:
    return tuple(np.broadcast_shapes(*map(shape_from, shapes)))


def broadcast_to(x: Any, /, shape: Any, subok: bool = False) -> Array:
    """A read-only view."""
    x = as_array(x)
    return view_of(x, broadcast(window_of(x), shape_from(shape)), writable=False)


def broadcast_arrays(*arrays: Any, subok: bool = False) -> tuple[Array, ...]:
    given = as_arrays(arrays)
    common = broadcast_shapes(*[array.shape for array in given])
    return tuple(array if array.shape == common else broadcast_to(array, common) for array in given)


def _at_least(arrays: tuple[Any, ...], keys: list[Any]) -> Any:
    """`keys` are for the arrays of 0, 1 and so on axes."""
    results = [array[keys[array.ndim]] if array.ndim < len(keys) else array for array in as_arrays(arrays)]
    return results[0] if len(results) == 1 else tuple(results)


def atleast_1d(*arrays: Any) -> Any:
    return _at_least(arrays, [None])


def atleast_2d(*arrays: Any) -> Any:
    return _at_least(arrays, [(None, None), None])


def atleast_3d(*arrays: Any) -> Any:
    return _at_least(arrays, [(None, None, None), (None, ..., None), (..., None)])


def unstack(x: Any, /, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(moveaxis(_with_axes(x, 1, "unstack"), axis, 0))


def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    ary = as_array(ary)
    axis = axis_from(axis, ary.ndim)
    if ndim(indices_or_sections):
        cuts = [0, *whole_numbers(indices_or_sections), ary.shape[axis]]
    elif (count := int(indices_or_sections)) > 0:
        least, longer = divmod(ary.shape[axis], count)
        cuts = [0, *accumulate(least + (k < longer) for k in range(count))]
    else:
        raise ValueError(f"an array cannot be split into {count} sections")
    return [ary[(*[slice(None)] * axis, slice(start, stop))] for start, stop in pairwise(cuts)]


def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    sections = array_split(ary, indices_or_sections, axis)
    if not ndim(indices_or_sections) and sections[0].shape != sections[-1].shape:
        raise ValueError(f"a length of {shape(ary)[axis]} does not split into {len(sections)} equal sections")
    return sections


def hsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    return split(_with_axes(ary, 1, "hsplit"), indices_or_sections, int(ndim(ary) > 1))


def vsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    return split(_with_axes(ary, 2, "vsplit"), indices_or_sections, 0)


def dsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    return split(_with_axes(ary, 3, "dsplit"), indices_or_sections, 2)


def _overlap(test: Any, a: Any, b: Any) -> bool:
    if type(a) is not Array or type(b) is not Array:
        return type(a) is not Array and type(b) is not Array and bool(test(a, b))
    cells: list[Any] = [cell_of(a), cell_of(b)]
    bases = [cell.base if isinstance(cell, ComplexPart) else cell for cell in cells]
    if bases[0] is not bases[1] or len({cell.name for cell in cells if isinstance(cell, ComplexPart)}) > 1:
        return False
    memory = np.empty(bases[0].node.form.size, np.uint8)  # never touched, so it takes no room
    return bool(a.size and b.size and test(strided(memory, *window_of(a)), strided(memory, *window_of(b))))


def shares_memory(a: Any, b: Any, /, max_work: Any = None) -> bool:
    """Whether writing to one can change the other."""
    return _overlap(np.shares_memory, a, b)


def may_share_memory(a: Any, b: Any, /, max_work: Any = None) -> bool:
    return _overlap(np.may_share_memory, a, b)
