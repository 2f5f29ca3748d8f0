"""Reductions. A compiled one is a few folds, each of which merges a bounded number of elements into one.

So no element loops for long, and the rounding errors of a sum grow about as slowly as a pairwise sum's.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.formulas.expressions import Value, where
from gpukern_transpiler.types import INDEX, Type

from ..core.form import Array, Form, Shape, form_of
from .elementwise import iota
from .moves import broadcast_to, filled, reshape
from .nodes import REMEMBERED, Emit, Lowerer, Node, Operation, Parts, Position, Reach, number

_LONGEST_FOLD = 64  # elements merged in turn
_LANES = 32  # along a long last axis, so many neighbours each keep a state of their own
_MANY_ROWS = 4096  # so many short rows are each gone through in turn, with no lanes
_WRITTEN_OUT = 8  # a loop of up to so many passes is compiled for its length
_ENOUGH_ELEMENTS = 4096  # to keep a device busy; a fold that leaves as many absorbs the one before it


@dataclass(frozen=True, eq=False)
class Reducer:
    """How elements of one type are merged, in any order. Make each just once.

    A state is an element's parts, followed by an int32 index if it `finds` one. Merging two gives one that
    the type holds exactly, so a sum of float16 is made in float32.
    """

    name: str
    numpy: Callable[..., Any]  # it takes `axis`
    identity: Any
    merge: Callable[[Parts, Parts], Sequence[Value]]
    finds: bool = False  # the result is the index, as for `argmin`


class Sweep(NamedTuple):
    """Which elements a fold merges: a block of so many along each axis.

    With `lanes`, the last axis becomes two, of blocks and of lanes, and a lane has every `lanes`-th element.
    """

    base: Shape
    blocks: Shape
    lanes: int = 0

    @property
    def shape(self) -> Shape:
        counts = [-(-length // block) for length, block in zip(self.base, self.blocks, strict=True)]
        return (*counts[:-1], -(-counts[-1] // self.lanes), self.lanes) if self.lanes else tuple(counts)


class Fold(Operation):
    """One `word` of the state: 0 for the element, 1 for the index. The operands are the words so far."""

    spreads = True

    def __init__(self, reducer: Reducer, sweep: Sweep, element: Type, word: int, is_kept: bool) -> None:
        self.reducer, self.sweep, self.element, self.word = reducer, sweep, element, word
        self.name, self.is_kept = reducer.name, is_kept
        self.passes = prod(sweep.blocks)
        self.cost = 2 * min(self.passes, _WRITTEN_OUT)
        self.form = form_of(sweep.shape, INDEX if word else element)

    def reach(self, operand: int) -> Reach | None:
        return Reach(self.sweep, passes=self.passes)

    def lower(self, to: Lowerer, slot: int, operands: tuple[int, ...], position: Position) -> Parts:
        folds = [(slot, fold, own) for slot, fold, own in to.together(slot) if isinstance(fold, Fold)]
        tasks = {(fold.reducer, own): fold._identity(to) for _, fold, own in folds}
        identities = [value for state in tasks.values() for value in state]

        def split(values: Sequence[Value]) -> list[Parts]:
            rest = iter(values)
            return [tuple(next(rest) for _ in state) for state in tasks.values()]

        def step(place: Position, is_inside: Value | None, before: Sequence[Value]) -> list[Value]:
            after: list[Value] = []
            for (reducer, own), state in zip(tasks, split(before), strict=True):
                item = tuple(part for operand in own for part in to.element(operand, place))
                after += reducer.merge(state, item)
            if is_inside is None:
                return after
            return [where(is_inside, new, old) for new, old in zip(after, before, strict=True)]

        states = dict(zip(tasks, split(self._loops(to, position, (), identities, step)), strict=True))
        results = []
        for other, fold, own in folds:
            state = states[fold.reducer, own]
            results.append(state[-1:] if fold.word else state[: fold.element.parts])
            to.remember(other, position, results[-1])
        return results[0]

    def _identity(self, to: Lowerer) -> Parts:
        zero, element, identity = to.constant(0), self.element, self.reducer.identity
        parts = (identity.real, identity.imag) if element.is_complex else (identity,)
        state = tuple(zero.constant(element.carrier, part) for part in parts)
        return (*state, to.constant(INDEX.limits[1])) if self.reducer.finds else state

    def _loops(
        self,
        to: Lowerer,
        position: Position,
        place: Position,
        state: Sequence[Value],
        step: Callable[[Position, Value | None, Sequence[Value]], Sequence[Value]],
    ) -> Sequence[Value]:
        """The state after all the elements whose indexes start with `place`."""
        (base, blocks, lanes), axis = self.sweep, len(place)
        if axis == len(base):
            return step(place, None, state)
        length, block = base[axis], blocks[axis]
        if lanes and axis == len(base) - 1:
            first = position[-2] * to.size(block) if block * lanes < length else to.constant(0)
            count = to.size(block)
            if block * lanes < length and -(-length // lanes) % block:
                count = count.apply("min", to.size(-(-length // lanes)) - first)

            def across(k: Value, before: Sequence[Value]) -> Sequence[Value]:
                start = ((first + k) * (lanes // 4)).apply("quad")  # so a shader knows that it starts a texel
                index = start + position[-1]
                if length % lanes == 0:
                    return step((*place, index), None, before)
                if to.in_host_memory:  # the last lanes step back, so that every load lies within the row
                    index = start.apply("min", to.size(length - lanes)) + position[-1]
                    return step((*place, index), index >= start, before)
                last = to.size(length) - 1
                return step(
                    (*place, index.apply("min", last) if to.can_fault else index), index <= last, before
                )

            return loop(to, count, state, across)
        if block == 1:
            return self._loops(to, position, (*place, position[axis]), state, step)
        if block == length <= _WRITTEN_OUT and self.passes <= 2 * _WRITTEN_OUT:
            for k in range(length):
                state = self._loops(to, position, (*place, to.constant(k)), state, step)
            return state
        count = to.size(block)
        first = position[axis] * count if block < length else to.constant(0)
        if length % block:
            count = count.apply("min", to.size(length) - first)
        return loop(
            to, count, state, lambda k, before: self._loops(to, position, (*place, first + k), before, step)
        )


def loop(
    to: Lowerer, count: Value, initial: Sequence[Value], body: Callable[[Value, Parts], Sequence[Value]]
) -> Parts:
    build, index = to.build, ir.Variable(INDEX)
    carried = [ir.Variable(value.type) for value in initial]
    build.begin()
    after = to.scoped(lambda: body(Value(build, index), tuple(Value(build, each) for each in carried)))
    block = build.end([*[value.node for value in after], ir.FALSE])
    results = build.loop(count.node, index, carried, [value.node for value in initial], block)
    return tuple(Value(build, result) for result in results)


class _Squeeze(Operation):
    """Drops the axes that have been reduced to one element."""

    name, spreads = "view", True

    def __init__(self, form: Form, axes: tuple[int, ...]) -> None:
        self.kept = [axis not in axes for axis in range(len(form.shape))]
        self.form = form_of(
            tuple(n for n, kept in zip(form.shape, self.kept, strict=True) if kept), form.element
        )

    def lower(self, to: Lowerer, slot: int, operands: tuple[int, ...], position: Position) -> Parts:
        own = iter(position)
        return to.element(operands[0], tuple(next(own) if kept else to.constant(0) for kept in self.kept))

    def reach(self, operand: int) -> Reach | None:
        return Reach(tuple(self.kept))


def _next_sweep(shape: Shape, axes: Sequence[int], across: bool) -> Sweep:
    """`across` says that the last axis is already one of lanes, which are merged after all else."""
    blocks, room, lanes, last = [1] * len(shape), _LONGEST_FOLD, 0, len(shape) - 1
    if last in axes and not across and room < shape[last] <= 2 * room and prod(shape[:last]) >= _MANY_ROWS:
        room *= 2
    elif prod(shape[axis] for axis in axes) > room and last in axes:
        if across:
            axes = axes[:-1]
        elif shape[last] > room:
            lanes, axes = _LANES, axes[:-1]
            blocks[last] = _even_block(-(-shape[last] // lanes), room)
            room //= blocks[last]
    for axis in reversed(axes):
        blocks[axis] = _even_block(shape[axis], room)
        room //= blocks[axis]
    return Sweep(shape, tuple(blocks), lanes)


def _even_block(length: int, most: int) -> int:
    return -(-length // -(-length // most))


class Reduce(Operation):
    spreads = True

    def __init__(self, reducer: Reducer, form: Form, axes: tuple[int, ...]) -> None:
        self.reducer, self.operand, self.axes, self.name = reducer, form, axes, reducer.name
        shape = tuple(length for axis, length in enumerate(form.shape) if axis not in axes)
        self.form = form_of(shape, INDEX if reducer.finds else form.element)

    @property
    def work(self) -> int:
        return self.operand.size

    def interpret(self, *operands: Array) -> Array:
        axis: Any = self.axes
        if self.reducer.finds:
            axis = axis[0] if len(axis) == 1 else None
        return np.asarray(self.reducer.numpy(operands[0], axis=axis)).astype(self.form.dtype, copy=False)

    def expand(self, emit: Emit, operands: tuple[int, ...]) -> int:
        shape, axes, across = self.operand.shape, list(self.axes), False
        sweeps: list[Sweep] = []
        while not sweeps or any(shape[axis] > 1 for axis in axes):
            sweeps.append(sweep := _next_sweep(shape, axes, across))
            shape = sweep.shape
            if sweep.lanes:
                axes, across = [*axes, len(shape) - 1], True
        for sweep, following in zip(sweeps, [*sweeps[1:], None], strict=True):
            is_kept = following is not None and (
                prod(following.shape) < _ENOUGH_ELEMENTS or following.blocks[-1] > 1
            )
            words = [-1] if following is None else range(len(operands))
            folds = [
                Fold(self.reducer, sweep, self.operand.element, word % len(operands), is_kept)
                for word in words
            ]
            operands = tuple([emit(fold, *operands) for fold in folds])
        return emit(_Squeeze(form_of(shape, self.form.element), tuple(axes)), *operands)


_reduce_of = lru_cache(REMEMBERED)(Reduce)


def reduce(node: Node, reducer: Reducer, axes: tuple[int, ...]) -> Node:
    """The result lacks those axes, which are in order. A reducer that `finds` takes one axis, or all."""
    form = node.form
    operation = _reduce_of(reducer, form, axes)
    if not form.size:
        return filled(
            operation.form.shape, number(0 if reducer.finds else reducer.identity, operation.form.element)
        )
    if not reducer.finds:
        return Node(operation, (node,))
    lengths = tuple(length if axis in axes else 1 for axis, length in enumerate(form.shape))
    return Node(operation, (node, broadcast_to(reshape(iota(prod(lengths)), lengths), form.shape)))
