"""Reductions of a texture, in passes that each merge a few states into one."""

from __future__ import annotations

from functools import partial
from math import prod
from typing import Any

import numpy as np

from ..core.form import Array, Shape, form_of
from ..core.levels import as_colours
from ..errors import KernelValueError
from ..runtime.handle import Handle
from ..runtime.scopes import tidy
from . import host, totals
from .arguments import valid_axis
from .lines import Along, Direction, Down, Flat
from .overflow import checked_totals
from .passes import PassInput, Words, plain_view, rounded_totals, run_rule, wide_totals
from .rules import Rule, may_overflow, outputs, rule_for, stored_type, total_in_words

_FAN_IN = 32  # `_merge_parts` repeats it
_SHORTEST_ALONG = 4 * _FAN_IN  # a shorter row would not fill a texel of states
_INDEXES = ("argmin", "argmax")


@tidy
def reduce(name: str, handle: Handle, axis: Any, keepdims: bool, pipeline: bool) -> Any:
    """What the array method of that name gives."""
    handle.engine.perform(handle.storage)
    element, lengths = handle.form.value_type, handle.form.shape or (1,)
    axes = _axes(name, axis, len(handle.form.shape))
    kept = [
        1 if n in axes else length for n, length in enumerate(handle.form.shape) if keepdims or n not in axes
    ]
    shape, count = tuple(kept), prod(lengths[n] for n in axes)
    if not count and name in ("min", "max", *_INDEXES):
        raise KernelValueError(
            f"there is no {name} of no elements, and the texture's shape is {handle.form.shape}"
        )

    if not pipeline and may_overflow(name, element) and element.is_wide:
        return reduce(name, handle, axis, keepdims, True).to_array()[()]
    if host.is_for_host(handle):
        levels = handle.form.picture and handle.form.element.is_integer and handle.form.size > 0
        function = partial(_from_levels if levels else _with_numpy, name, axes, shape)
        form = form_of(shape, stored_type(name, element))
        result = host.compute(name, function, [handle], form, pipeline, levels)
        return result if isinstance(result, Handle) else result[()]

    in_words = name in ("sum", "mean") and (element.is_integer or element.is_bool) and not pipeline
    rule = total_in_words(element) if in_words else rule_for(name, element)
    reduction = Reduction(name, rule, (handle,), axes)
    if pipeline and may_overflow(name, element):
        return checked_totals(handle.engine, name, partial(reduction.finish, shape))
    words = reduction.finish(shape)
    if pipeline:
        return words[0]
    if in_words:
        sums = (rounded_totals(words) if element.is_wide else wide_totals(words, element))[()]
        return sums if name == "sum" else sums / count
    values = words[0].to_array()
    return (values.astype(np.intp) if name in _INDEXES else values)[()]


def _axes(name: str, axis: Any, rank: int) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(max(rank, 1)))
    given = axis if isinstance(axis, tuple) and name not in _INDEXES else (axis,)
    axes = tuple(valid_axis(one, rank) for one in given)
    if len(set(axes)) < len(axes):
        raise KernelValueError(f"`axis` names an axis twice: {axis}")
    return axes


def _with_numpy(name: str, axes: tuple[int, ...], shape: Shape, values: Array) -> Array:
    values = np.atleast_1d(values)
    result: Any
    if name in _INDEXES:
        result = getattr(values, name)(axes[0] if len(axes) == 1 else None)
    elif name not in ("sum", "mean"):
        result = getattr(values, name)(axes)
    elif name == "mean" and not values.size:
        result = values.mean(axes)  # NaN, with NumPy's warning
    else:
        result = (totals.mean if name == "mean" else totals.total)(values, axes)
        result = result.astype(values.dtype) if values.dtype.kind in "fc" else result
    return np.reshape(result, shape)


def _from_levels(name: str, axes: tuple[int, ...], shape: Shape, levels: Array) -> Array:
    """Colours are in the order of their levels, so only the result need be converted."""
    if name in ("sum", "mean"):
        return totals.of_colours(name, levels, axes).reshape(shape)
    result = _with_numpy(name, axes, shape, levels)
    return as_colours(result) if name in ("min", "max") else result


class Reduction:
    """The states of a reduction that is under way.

    In the order of their elements, they form an array of shape `lengths`, whose `reduced` axes have to
    shrink to 1. Neighbouring axes of one kind count as one.
    """

    def __init__(self, name: str, rule: Rule, words: Words, axes: tuple[int, ...]) -> None:
        handle = words[0]
        self.name, self.rule = name, rule
        self.words: Words = tuple(map(plain_view, words))
        self.lengths = list(handle.form.shape or (1,))
        self.reduced = [n in axes for n in range(len(self.lengths))]
        self.count, self.whole = prod(self.lengths[n] for n in axes), all(self.reduced)
        if not axes:  # each element is a line of its own
            self.lengths, self.reduced = [handle.form.size, 1], [False, True]
        self._join(len(self.lengths) - 1)
        self._sweep()
        self._join(len(self.lengths))

    def _join(self, stop: int) -> None:
        for n in reversed(range(1, stop)):
            if self.reduced[n] == self.reduced[n - 1]:
                self.lengths[n - 1] *= self.lengths.pop(n)
                del self.reduced[n]

    def _left(self, stop: int | None = None) -> list[int]:
        """The axes still to shrink, longest first."""
        axes = [n for n, length in enumerate(self.lengths[:stop]) if self.reduced[n] and length > 1]
        return sorted(axes, key=self.lengths.__getitem__, reverse=True)

    def _sweep(self) -> None:
        """The first pass does nearly all the reading, so it keeps to rows and columns if it can."""
        *leading, columns = self.lengths
        down = self._left(-1)
        along = self.reduced[-1] and columns >= _SHORTEST_ALONG
        if down and (not along or leading[down[0]] >= _FAN_IN):
            self._shrink(down[0], Down(np.uint32(prod(leading[down[0] + 1 :]))))
        elif along:
            self._shrink(len(leading), Along())

    def finish(self, shape: Shape) -> Words:
        """Run the remaining passes. The last one gives the result this shape."""
        while True:
            left = self._left()
            axis = left[0] if left else self.reduced.index(True)
            direction = Flat(np.uint32(prod(self.lengths[axis + 1 :])))
            if len(left) <= 1 and self.lengths[axis] <= _FAN_IN:
                return self._merge(self.rule, direction, self.lengths[axis], 1, shape)
            self._shrink(axis, direction)

    def _shrink(self, axis: int, direction: Direction) -> None:
        length = self.lengths[axis]
        self.lengths[axis] = parts = -(-length // _FAN_IN)
        size, columns = prod(self.lengths), self.lengths[-1]
        shape = (size,) if isinstance(direction, Flat) else (size // columns, columns)
        self.words = self._merge(self.rule.to_states(), direction, length, parts, shape)
        self.rule = self.rule.on_states()

    def _merge(self, rule: Rule, direction: Direction, length: int, parts: int, shape: Shape) -> Words:
        sizes = map(np.uint32, (parts, -(-length // parts), self.count))
        source = PassInput(self.words, rule, direction, np.uint32(length))
        return run_rule(self.name, _merge_parts, shape, source, *sizes, self.whole)


def _merge_parts(source: PassInput, parts: Any, fan_in: Any, count: Any, whole: bool) -> dict[str, Any]:
    """Part `p` of a line is its elements `p`, `p + parts`, and so on: neighbours read neighbours."""
    line, part = source.direction.here(parts)
    state = source.state(line, part, whole)
    for k in range(1, int(min(fan_in, 32))):  # the literal shows that no driver will cut the loop short
        j = part + k * np.int32(parts)
        if np.uint32(j) < source.length:
            state = source.rule.merge(state, source.state(line, j, whole))
    return outputs(source.rule.finish(state, count))
