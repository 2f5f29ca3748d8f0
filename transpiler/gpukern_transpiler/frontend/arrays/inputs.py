"""Arguments and captured arrays, and their rows, as arrays that are read under their `bounds`."""

from __future__ import annotations

from dataclasses import replace
from math import prod

from ... import ir
from ...interface import Guard
from ...types import computed
from .. import bounds
from ..complexes import numeric
from ..context import Context
from ..descriptions import is_argument
from ..elements import load_cell
from ..values import Array, Extent, Index, Known, Length, NDArray, Numeric, Scalar, Storage, Value
from ..vectors import array_part
from .storage import (
    MOST_UNROLLED,
    converted,
    fixed_length,
    whole,
)

_ARGUMENT = "it may be a copy of part of an argument: index the argument itself, or take a `.copy()`"


def _length(array: Array, axis: int) -> Length:
    if axis == array.type.rank - 1 and array.type.width:
        return array.type.width
    guard = Guard(array.path, "axis", (axis, array.shape[axis]))
    return Extent(ir.length(array.slot, axis), Known(array.shape[axis], frozenset([guard])))


def of_host(ctx: Context, array: Array, role: str) -> NDArray:
    axes = range(len(array.indices), array.type.rank)
    shape = tuple([_length(array, axis) for axis in axes])
    if not is_argument(array) and prod(array.shape) <= MOST_UNROLLED:  # such as the weights of a filter
        shape = tuple([fixed_length(ctx, length, role) for length in shape])
    channels = array.type.rank - 1 if array.type.picture else None
    dtype = ctx.float_type if array.type.picture else array.type.element
    if not ctx.double and dtype.is_wide:
        dtype = computed(dtype, False)

    def read(index: Index) -> Numeric:
        if not index:
            return load_cell(ctx, array)
        part: Value = array
        for axis, position in zip(axes, index, strict=True):
            assert isinstance(part, Array)
            if axis != channels and bounds.rule_of(ctx, array, axis) != "raise":
                part, position = bounds.step_into(ctx, part, Scalar(position))
            part = array_part(ctx, part, position)
        return converted(ctx, numeric(ctx, part, role), computed(dtype, ctx.double))

    storage = Storage(shape, 0, ctx.journal.depth, compute=read, read_only=_ARGUMENT, host=array)
    if ctx.is_written(array):
        storage.operands = frozenset([ctx.contents(array)])
    origins = tuple([None if axis == channels else (array, axis) for axis in axes])
    return replace(whole(ctx, storage, dtype), origins=origins)
