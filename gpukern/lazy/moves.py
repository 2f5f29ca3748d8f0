"""Operations that only move elements: views, shifts, assignments to a view, and indexing by arrays."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, reduce
from math import prod
from operator import and_
from typing import Any, Literal, TypeAlias

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.building.cost import ACCESS_COST
from gpukern_transpiler.formulas.expressions import Value, branch
from gpukern_transpiler.types import INDEX, INT_MAX, Type

from ..core.form import Array, Form, Shape, form_of
from ..errors import OutOfMemoryError
from .nodes import (
    REMEMBERED,
    Lowerer,
    Node,
    Operation,
    Parts,
    Position,
    Reach,
    broadcast_position,
    broadcast_reach,
    number,
)
from .windows import LARGEST_LITERAL, Placement, Window, place, strided, strides_of, whole

Edge: TypeAlias = Literal["wrap", "edge", "reflect", "symmetric"]  # as in `np.pad`


def _amount(to: Lowerer, amount: int) -> Value:
    return to.constant(amount) if abs(amount) <= LARGEST_LITERAL else to.size(amount)


def _flat(to: Lowerer, position: Sequence[Value], shape: Shape) -> Value:
    index = to.constant(0)
    for along, length in zip(position, shape, strict=True):
        index = index * to.size(length) + along
    return index


def _require_numbered(base: Shape) -> None:
    """For work that finds elements by their places in C order. Only a broadcast can be too large for that."""
    if prod(base) > INT_MAX:
        raise OutOfMemoryError(
            f"an array of shape {base} is too large for such a view: the limit is {INT_MAX:,} elements"
        )


class _Placed(Operation):
    """Its last operands are the starts that its placement leaves out."""

    def __init__(self, placement: Placement) -> None:
        self.placement, self.strides = placement, placement.strides
        strides = list(zip(placement.tracks, strides_of(placement.base), strict=True))
        self._offset = sum(track.start * stride for track, stride in strides if track.start is not None)
        self._start_strides = [stride for track, stride in strides if track.start is None]

    def window_of(self, base: Array, starts: Sequence[Any]) -> Array:
        offset = self._offset
        for start, stride in zip(starts, self._start_strides, strict=True):
            offset += int(start) * stride
        return strided(base, self.placement.shape, self.strides, offset)

    def starts(self, to: Lowerer, operands: Sequence[int]) -> list[Value]:
        given, (_, base, tracks) = iter(operands), self.placement
        return [
            to.start(next(given), length) if track.start is None else to.constant(track.start)
            for track, length in zip(tracks, base, strict=True)
        ]


class View(_Placed):
    name, spreads = "view", True

    def __init__(self, placement: Placement, element: Type) -> None:
        super().__init__(placement)
        self.form = form_of(placement.shape, element)
        if any(track.carries for track in placement.tracks):
            _require_numbered(placement.base)

    def interpret(self, *operands: Array) -> Array:
        if not self.placement.base:
            return np.broadcast_to(operands[0], self.form.shape)
        return self.window_of(np.ascontiguousarray(operands[0]), operands[1:])

    def lower(self, to: Lowerer, slot: int, operands: tuple[int, ...], position: Position) -> Parts:
        _, base, tracks = self.placement
        indices = self.starts(to, operands[1:])
        for k, track in enumerate(tracks):
            for axis, step in track.steps:
                indices[k] += position[axis] * _amount(to, step)
        carrying = [k for k, track in enumerate(tracks) if k and track.carries]
        if carrying and (parts := to.flat_element(operands[0], _flat(to, indices, base))):
            return parts
        for k in reversed(carrying):
            length = _amount(to, base[k])
            carried = indices[k].apply("floordiv", length)
            indices[k - 1] += carried
            indices[k] -= carried * length
        return to.element(operands[0], tuple(indices))

    def reach(self, operand: int) -> Reach | None:
        if operand:
            return None
        read = prod(n for n, stride in zip(self.form.shape, self.strides, strict=True) if stride)
        return Reach(self, repeats=read < self.form.size, skips=read < prod(self.placement.base))


_view_of = lru_cache(REMEMBERED)(View)


@lru_cache(REMEMBERED)
def _viewing(form: Form, window: Window) -> tuple[Operation | None, tuple[Node, ...]]:
    placement, starts = place(window, form.shape)
    if placement == place(whole(form.shape), form.shape)[0]:
        return None, ()
    return _view_of(placement, form.element), tuple(number(start, INDEX) for start in starts)


def view(node: Node, window: Window) -> Node:
    if 0 in window.shape:
        return filled(window.shape, number(0, node.form.element))
    operation, starts = _viewing(node.form, window)
    return node if operation is None else Node(operation, (node, *starts))


def turning(form: Form, axis: int) -> Operation:
    """The view that moves an axis to the end."""
    order = [*range(axis), *range(axis + 1, len(form.shape)), axis]
    shape, strides = (tuple(each[k] for k in order) for each in (form.shape, strides_of(form.shape)))
    return _view_of(place(Window(shape, strides), form.shape)[0], form.element)


def filled(shape: Shape, value: Node) -> Node:
    """An array that has a node of shape () everywhere."""
    return Node(_view_of(Placement(shape, (), ()), value.form.element), (value,)) if shape else value


def reshape(node: Node, shape: Shape) -> Node:
    return view(node, whole(shape))


def broadcast_to(node: Node, shape: Shape) -> Node:
    """The caller has checked that it can be."""
    own = node.form.shape
    strides = [stride * (length != 1) for stride, length in zip(strides_of(own), own, strict=True)]
    return view(node, Window(shape, (*[0] * (len(shape) - len(own)), *strides)))


class Update(_Placed):
    """The first operand, but with the second in a window."""

    name, cost = "assign", 2

    def __init__(self, placement: Placement, value: Form) -> None:
        super().__init__(placement)
        self.form, self.value = form_of(placement.base, value.element), value
        tracks = placement.tracks
        axes = [axis for track in tracks for axis, _ in track.steps]
        is_tangled = len(axes) > len(set(axes)) and any(len(track.steps) > 1 for track in tracks)
        self._is_flat = is_tangled or any(track.carries for track in tracks)  # or else each axis is inverted
        if self._is_flat:
            _require_numbered(placement.base)

    def interpret(self, *operands: Array) -> Array:
        result = np.array(operands[0], order="C")
        self.window_of(result, operands[2:])[...] = operands[1]
        return result

    def lower(self, to: Lowerer, slot: int, operands: tuple[int, ...], position: Position) -> Parts:
        (shape, base, tracks), starts = self.placement, self.starts(to, operands[2:])
        inner = [to.constant(0)] * len(shape)
        if self._is_flat:
            steps = [(axis, stride) for axis, stride in enumerate(self.strides) if stride]
            tests = self._invert(to, _flat(to, position, base), _flat(to, starts, base), steps, inner)
        else:
            tests, found = [], dict[int, Value]()
            for index, start, track, length in zip(position, starts, tracks, base, strict=True):
                if track.start is not None and not track.steps and track.start == length - 1 > 0:
                    start = to.size(length, index) - 1
                own = self._invert(to, index, start, track.steps, inner)
                tests += own if prod(shape[axis] for axis, _ in track.steps) < length else []
                for axis, _ in track.steps:  # a diagonal has its axis in several tracks, which must agree
                    tests += [inner[axis] == found[axis]] if axis in found else []
                    found[axis] = inner[axis]

        def old() -> Sequence[Value]:
            return to.element(operands[0], position)

        def new() -> Sequence[Value]:
            return to.element(operands[1], broadcast_position(tuple(inner), self.value.shape, shape))

        if to.can_fault:  # also for the elements that are replaced
            old()
        if not tests:
            return tuple(new())
        return tuple(branch(reduce(and_, tests), lambda: to.scoped(new), lambda: to.scoped(old)))

    def _invert(
        self, to: Lowerer, index: Value, start: Value, steps: Sequence[tuple[int, int]], inner: list[Value]
    ) -> list[Value]:
        """Set in `inner` the window's indexes that lead to `index`, and give the tests that there are any."""
        shape, tests, rest = self.placement.shape, [], index - start
        for axis, step in steps:
            rest += to.size(-step * (shape[axis] - 1)) if step < 0 else 0
        for axis, step in sorted(steps, key=lambda pair: -abs(pair[1])):
            apart, length = _amount(to, abs(step)), to.size(shape[axis], index)
            along = rest.apply("floordiv", apart)
            tests.append(along.apply("in_range", length))
            inner[axis] = along if step > 0 else length - 1 - along
            rest -= along * apart
        return tests if rest.known == 0 else [*tests, rest == 0 if steps else index == start]

    def reach(self, operand: int) -> Reach | None:
        if operand != 1:
            return None
        return Reach(self.placement, repeats=self.value.size < prod(self.placement.shape))


_update_of = lru_cache(REMEMBERED)(Update)


@lru_cache(REMEMBERED)
def _updating(form: Form, window: Window, value: Form) -> tuple[Operation | None, tuple[Node, ...]]:
    if _viewing(form, window)[0] is None:
        return None, ()
    placement, starts = place(window, form.shape)
    return _update_of(placement, value), tuple(number(start, INDEX) for start in starts)


def update(node: Node, window: Window, value: Node) -> Node:
    """`value` has the node's type and broadcasts to the window, no two of whose elements are the same one."""
    if 0 in window.shape:
        return node
    operation, starts = _updating(node.form, window, value.form)
    if operation is None:
        return value if value.form is node.form else broadcast_to(value, window.shape)
    return Node(operation, (node, value, *starts))


def _at_edge(index: Any, length: Any, edge: Edge, functions: Any) -> Any:
    """For NumPy and for the IR. `functions` are min, max and mod."""
    least, most, mod = functions
    if edge == "wrap":
        return mod(index, length)
    if edge == "edge":
        return least(most(index, 0), length - 1)
    period = length + length - 2 * (edge == "reflect")
    folded = mod(index, most(period, 1))
    return least(folded, period - folded - (edge == "symmetric"))


class Shift(Operation):
    name = "shift"

    def __init__(self, form: Form, shape: Shape, offsets: tuple[int, ...], edge: Edge) -> None:
        self.base, self.offsets, self.edge = form.shape, offsets, edge
        self.form = form_of(shape, form.element)
        self.axes = [k for k, offset in enumerate(offsets) if offset or shape[k] != form.shape[k]]

    def interpret(self, *operands: Array) -> Array:
        result = operands[0]
        for k in self.axes:
            indices = np.arange(self.form.shape[k]) - self.offsets[k]
            result = result.take(
                _at_edge(indices, self.base[k], self.edge, (np.minimum, np.maximum, np.mod)), k
            )
        return result

    def lower(self, to: Lowerer, slot: int, operands: tuple[int, ...], position: Position) -> Parts:
        functions = [lambda a, b, name=name: a.apply(name, b) for name in ("min", "max", "mod")]
        indices = list(position)
        for k in self.axes:
            index, length = position[k] - _amount(to, self.offsets[k]), to.size(self.base[k], position[k])
            indices[k] = _at_edge(index, length, self.edge, functions)
        return to.element(operands[0], tuple(indices))

    def reach(self, operand: int) -> Reach | None:
        is_roll = self.edge == "wrap" and self.form.shape == self.base
        return Reach(self, repeats=self.form.size >= 2 * prod(self.base), skips=not is_roll)


_shift_of = lru_cache(REMEMBERED)(Shift)


def shift(node: Node, shape: Shape, offsets: tuple[int, ...], edge: Edge) -> Node:
    """`result[i]` is `node[i - offsets]`, for `roll`, `tile` and `pad`. An axis that is read is not empty."""
    return Node(_shift_of(node.form, shape, offsets, edge), (node,))


class Gather(Operation):
    name, cost = "take", ACCESS_COST

    def __init__(self, form: Form, fault: ir.Fault | None, *indices: Form) -> None:
        self.base, self.fault, self.indices = form.shape, fault, indices
        self.form = form_of(np.broadcast_shapes(*[index.shape for index in indices]), form.element)

    def interpret(self, *operands: Array) -> Array:
        return np.asarray(operands[0][operands[1:]])

    def lower(self, to: Lowerer, slot: int, operands: tuple[int, ...], position: Position) -> Parts:
        place = []
        for operand, form, length in zip(operands[1:], self.indices, self.base, strict=True):
            (index,) = to.element(operand, broadcast_position(position, form.shape, self.form.shape))
            index = index.apply("clamp_to_index") if index.type.is_wide else index
            if self.fault is not None and type(index.node) is not ir.Coord:
                index = index.apply("from_end", size := to.size(length))
                to.build.check(index.apply("in_range", size).node, self.fault)
            elif self.fault is not None:
                to.build.check(index.apply("in_range", to.size(length)).node, self.fault)
            place.append(index)
        return to.element(operands[0], tuple(place))

    def reach(self, operand: int) -> Reach | None:
        if operand:
            return broadcast_reach(self.indices[operand - 1], self.form.shape)
        return Reach(object(), repeats=True, skips=True)


_gather_of = lru_cache(REMEMBERED)(Gather)


def gather(node: Node, indices: Sequence[Node], fault: ir.Fault | None) -> Node:
    """`node[indices]`, with an array of int32 or int64 for every axis. Those are broadcast together.

    A negative index counts from the end, and one out of range is the `fault`. With none, neither occurs.
    """
    return Node(_gather_of(node.form, fault, *[index.form for index in indices]), (node, *indices))
