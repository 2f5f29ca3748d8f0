"""The windows that indexing, reshaping and transposing give. Nothing here looks at any values."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import prod
from typing import Any

from numpy.exceptions import AxisError

from gpukern_transpiler.types import INT_MAX

from ..core.form import Shape
from ..errors import OutOfMemoryError
from ..lazy.nodes import REMEMBERED
from ..lazy.windows import Window, strides_of, whole

NO_AXES = Window((), ())
NOT_AN_INDEX = "an index is an integer, a slice, an ellipsis, None, or an array of integers or bools"
_PLAIN = frozenset([int, type(None)])


def whole_numbers(given: Any) -> tuple[int, ...]:
    """From one, or from a sequence of them."""
    if type(given) is int:
        return (given,)
    if isinstance(given, Iterable) and getattr(given, "ndim", None) != 0:
        return tuple([operator.index(each) for each in given])
    return (operator.index(given),)


def shape_from(given: Any) -> Shape:
    shape = whole_numbers(given)
    if min(shape, default=0) < 0:
        raise ValueError(f"a shape cannot have a negative length, but this is {shape}")
    return shape


def storable(shape: Shape) -> Shape:
    """The shape of an array that is about to be made."""
    if max(prod(shape), *shape, 0) > INT_MAX:
        raise OutOfMemoryError(f"an array of shape {shape} is too large: the limit is {INT_MAX:,} elements")
    return shape


def axis_from(given: Any, rank: int) -> int:
    axis = operator.index(given)
    if not -rank <= axis < rank:
        raise AxisError(axis, rank)
    return axis % rank


def axes_from(given: Any, rank: int) -> tuple[int, ...]:
    axes = tuple([axis_from(axis, rank) for axis in whole_numbers(given)])
    if len(set(axes)) < len(axes):
        raise ValueError(f"an axis is repeated in {given}")
    return axes


def plain_key(key: Any) -> tuple[Any, ...] | None:
    """An index in a form that can be hashed, if it is made of Python's own ints, slices, None and `...`."""
    items = []
    for item in key if type(key) is tuple else (key,):
        if type(item) is slice:
            item = start, stop, step = item.start, item.stop, item.step
            if type(start) not in _PLAIN or type(stop) not in _PLAIN or type(step) not in _PLAIN:
                return None
        elif type(item) not in _PLAIN and item is not ...:
            return None
        items.append(item)
    return tuple(items)


@lru_cache(REMEMBERED)
def indexed_plainly(shape: Shape, window: Window | None, key: tuple[Any, ...]) -> Window:
    return indexed(window or whole(shape), [slice(*item) if type(item) is tuple else item for item in key])


def spare_axes(rank: int, used: int, items: Sequence[Any]) -> int:
    """How many axes an index leaves for its ellipsis."""
    if sum(item is ... for item in items) > 1:
        raise IndexError("an index can have only one ellipsis")
    if used > rank:
        raise IndexError(f"too many indices for array: array is {rank}-dimensional, but {used} were indexed")
    return rank - used


def out_of_bounds(index: int, axis: int, length: int) -> IndexError:
    return IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")


def indexed(window: Window, items: Sequence[Any]) -> Window:
    """The items are ints, slices, None and `...`."""
    lengths, steps, offset = window
    spare = spare_axes(len(lengths), sum(item is not None and item is not ... for item in items), items)
    shape: list[int] = []
    strides: list[int] = []
    axis = 0
    for item in items:
        if item is None:
            shape.append(1)
            strides.append(0)
        elif item is ...:
            shape += lengths[axis : axis + spare]
            strides += steps[axis : axis + spare]
            axis += spare
        elif type(item) is slice:
            taken = range(lengths[axis])[item]
            shape.append(len(taken))
            strides.append(steps[axis] * (taken.step if len(taken) > 1 else 1))
            offset += steps[axis] * taken.start if taken else 0
            axis += 1
        elif -lengths[axis] <= item < lengths[axis]:
            offset += steps[axis] * (item % lengths[axis])
            axis += 1
        else:
            raise out_of_bounds(item, axis, lengths[axis])
    return Window((*shape, *lengths[axis:]), (*strides, *steps[axis:]), offset)


def permuted(window: Window, axes: Iterable[int]) -> Window:
    """Any axis that is left out has length 1, or is held at its start."""
    pairs = [(window.shape[axis], window.strides[axis]) for axis in axes]
    return Window(tuple([n for n, _ in pairs]), tuple([stride for _, stride in pairs]), window.offset)


def fitted_shape(given: Any, size: int) -> Shape:
    """The shape for `reshape`, in which one length may be left to follow from the others."""
    shape = asked = whole_numbers(given)
    known = prod(length for length in shape if length >= 0)
    unknown = sum(length < 0 for length in shape)
    if unknown > 1:
        raise ValueError(f"only one length of a shape can be left unknown, but this is {asked}")
    if unknown and known:
        shape = tuple([size // known if length < 0 else length for length in shape])
    if prod(shape) != size or (unknown and not known):
        raise ValueError(f"cannot reshape array of size {size} into shape {asked}")
    return shape


@lru_cache(REMEMBERED)
def reshaped(window: Window, shape: Shape) -> Window | None:
    """The same elements in the same order, or None if no strides can reach them so."""
    if prod(shape) <= 1:
        return Window(shape, strides_of(shape), window.offset)
    runs: list[tuple[int, int]] = []  # of evenly spaced elements: how many, and how far apart
    for length, stride in zip(window.shape, window.strides, strict=True):
        if length > 1:
            joins = runs and runs[-1][1] == length * stride
            runs.append((length * runs.pop()[0] if joins else length, stride))
    strides, left, stride = [], 1, 1
    for length in reversed(shape):
        if left == 1 and length > 1:
            left, stride = runs.pop()
        if left % length:
            return None
        strides.append(stride)
        left, stride = left // length, stride * length
    return Window(shape, tuple(strides[::-1]), window.offset)


def is_contiguous(window: Window) -> bool:
    flat = reshaped(window, (prod(window.shape),))
    return flat is not None and flat.strides == (1,)


def fits(shape: Shape, into: Shape) -> bool:
    """Whether the one can be broadcast to the other."""
    pairs = zip(reversed(shape), reversed(into), strict=False)
    return shape == into or (len(shape) <= len(into) and all(own in (1, other) for own, other in pairs))


def broadcast(window: Window, shape: Shape) -> Window:
    if not fits(window.shape, shape):
        raise ValueError(f"an array of shape {window.shape} cannot be broadcast to {shape}")
    storable((max(shape, default=0),))
    strides = [stride * (length != 1) for length, stride in zip(window.shape, window.strides, strict=True)]
    return Window(shape, (*[0] * (len(shape) - len(strides)), *strides), window.offset)
