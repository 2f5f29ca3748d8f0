"""From a group of steps to a program in the IR."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import product
from math import prod
from typing import Any, TypeAlias

from gpukern_transpiler import ir
from gpukern_transpiler.building.algebra import split_offset
from gpukern_transpiler.formulas.expressions import SharingBuilder, Value
from gpukern_transpiler.passes.intervals import Interval
from gpukern_transpiler.passes.prune import prune
from gpukern_transpiler.types import INDEX, ArrayType, Type

from ..core.form import Form, form_of
from .grouping import Group
from .nodes import Number, Operation, Parts, Position, T
from .steps import Step

_NEAR = 8  # a size within this of the output's own is written as that, which targets know for a border
_MOST_NAMES = 6
_LEAST_READS = 12  # of each element, which repay a copy that has them side by side
_SHORT_AXIS = 4  # neighbours along one this short are not computed side by side

# Given a stored slot and one of its axes, the slot of a stored copy that has that axis last.
Turned: TypeAlias = Callable[[int, int], int]


@dataclass(frozen=True, slots=True)
class Lowered:
    program: ir.Program
    inputs: list[tuple[int, Form]]  # each array's slot, and the form in which it is read
    scalars: list[Any]  # sizes, and None for each of...
    numbers: list[tuple[int, int, int | None]]  # ...these: a scalar, its slot, and its part if it is complex
    bounds: dict[int, Interval]
    calls: list[tuple[slice, int]]  # the scalars of a kernel's call, and its slot


def lower(steps: Sequence[Step], group: Group, in_host_memory: bool, turned: Turned) -> Lowered:
    return _Lowerer(steps, group, in_host_memory, turned).lowered()


class _Lowerer:
    def __init__(self, steps: Sequence[Step], group: Group, in_host_memory: bool, turned: Turned) -> None:
        self.turned = turned
        self.steps, self.group, self.in_host_memory = steps, group, in_host_memory
        self.build = SharingBuilder()
        self.can_fault = any(steps[slot].operation.fault for slot in group.paths)
        self.known: ChainMap[Hashable, Parts] = ChainMap()
        self.arrays: dict[tuple[int, Form], int] = {}
        self.scalar_types: list[Type] = []
        self.scalars: list[Any] = []
        self.numbers: dict[int, Parts] = {}
        self.calls: dict[int, tuple[slice, list[Value]]] = {}
        self.sizes: dict[Hashable, Value] = {}
        self.bounds: dict[int, Interval] = {}
        self.operation: Operation | None = None  # that is being lowered
        self.passes = 1  # of the loops around it

    def lowered(self) -> Lowered:
        group, rank = self.group, len(self.group.shape)
        position = tuple(Value(self.build, ir.coord(axis)) for axis in reversed(range(rank)))
        yields: list[ir.Value] = []
        outputs: list[ir.Output] = []
        for slot in group.outputs:
            row = self.form(slot).shape[rank:]
            outputs.append(ir.Output(str(len(outputs)), self.form(slot).element, row))
            for rest in product(*map(range, row)):
                yields += [part.node for part in self.element(slot, (*position, *map(self.constant, rest)))]
        scalars = [ir.ScalarInput(f"number{n}", type) for n, type in enumerate(self.scalar_types)]
        arrays = [
            ir.ArrayInput(f"array{n}", ArrayType(form.element, len(form.shape)))
            for (_, form), n in self.arrays.items()
        ]
        body = self.build.end(yields)
        program = ir.Program(self.name(), rank or 1, tuple(scalars), tuple(arrays), tuple(outputs), body)
        numbers = [
            (part.node.source.item, slot, k if len(parts) > 1 else None)
            for slot, parts in self.numbers.items()
            for k, part in enumerate(parts)
            if type(part.node) is ir.Uniform
        ]
        calls = [(place, slot) for slot, (place, uniforms) in self.calls.items() if uniforms]
        return Lowered(prune(program), list(self.arrays), self.scalars, numbers, self.bounds, calls)

    def name(self) -> str:
        operations = [self.steps[slot].operation for slot in reversed(self.group.paths)]
        names = list(dict.fromkeys(operation.name for operation in operations if operation.cost)) or ["copy"]
        return " + ".join(names if len(names) <= _MOST_NAMES else ["...", *names[-_MOST_NAMES:]])

    def form(self, slot: int) -> Form:
        return self.steps[slot].operation.form

    def element(self, slot: int, position: Position) -> Parts:
        operation, operands = self.steps[slot][:2]
        if type(operation) is Number:
            if slot not in self.numbers:
                element = operation.form.element
                self.numbers[slot] = tuple(self._uniform(element.carrier, None) for _ in range(element.parts))
            return self.numbers[slot]
        if slot not in self.group.paths:
            if (axis := self._axis_to_turn(operation.form, position)) is not None:
                slot, position = (
                    self.turned(slot, axis),
                    (*position[:axis], *position[axis + 1 :], position[axis]),
                )
            return self._load(slot, self.form(slot), position)
        key = slot, *[index.node for index in position]
        if key not in self.known:
            outer, self.operation = self.operation, operation
            passes, self.passes = self.passes, self.passes * (operation.passes or 1)
            self.known[key] = operation.lower(self, slot, operands, position)
            self.operation, self.passes = outer, passes
        return self.known[key]

    def _axis_to_turn(self, form: Form, position: Position) -> int | None:
        """The one along which neighbouring elements read an array over and over, unless that is its last."""
        shape = self.group.shape
        long = [axis for axis, length in enumerate(reversed(shape)) if length > _SHORT_AXIS]
        if not long or prod(shape) * self.passes < _LEAST_READS * form.size:
            return None
        if not any(_changes(index.node) for index in position):
            return None  # it is loaded once, before the loop
        axes = [axis for axis, index in enumerate(position) if _follows(index.node, ir.coord(long[0]))]
        return axes[0] if len(axes) == 1 and prod(form.shape[axes[0] + 1 :]) > 1 else None

    def flat_element(self, slot: int, index: Value) -> Parts | None:
        if slot in self.group.paths or not self.in_host_memory:
            return None
        form = self.form(slot)
        return self._load(slot, form_of((form.size,), form.element), (index,))

    def _load(self, slot: int, form: Form, position: Position) -> Parts:
        element, indices = form.element, [index.node for index in position] or [ir.ZERO]
        array = self._array(slot, form)
        loads = [self.build.load(element.carrier, array, indices, part) for part in range(element.parts)]
        return tuple(Value(self.build, load) for load in loads)

    def _array(self, slot: int, form: Form) -> int:
        return self.arrays.setdefault((slot, form_of(form.shape or (1,), form.element)), len(self.arrays))

    def array(self, slot: int) -> int | None:
        return None if slot in self.group.paths else self._array(slot, self.form(slot))

    def _uniform(self, type: Type, value: Any) -> Value:
        self.scalar_types.append(type)
        self.scalars.append(value)
        return Value(self.build, ir.uniform(type, ir.Source("scalar", len(self.scalars) - 1)))

    def constant(self, number: int) -> Value:
        return Value(self.build, ir.const(INDEX, number))

    def size(self, number: int, along: Value | None = None) -> Value:
        coord = None if along is None else split_offset(along.node)[0]
        if type(coord) is ir.Coord and abs(excess := number - self.group.shape[-1 - coord.axis]) <= _NEAR:
            return Value(self.build, ir.extent(coord.axis)) + excess
        if (key := (self.operation, number)) not in self.sizes:
            self.bounds[len(self.scalars)] = number, number
            self.sizes[key] = self._uniform(INDEX, number)
        return self.sizes[key]

    def start(self, slot: int, length: int) -> Value:
        (start,) = self.element(slot, ())
        assert type(start.node) is ir.Uniform
        self.bounds[start.node.source.item] = 0, length - 1
        return start

    def scalars_of(self, slot: int, types: Sequence[Type], bounds: Mapping[int, Interval]) -> Sequence[Value]:
        if slot not in self.calls:
            first = len(self.scalars)
            self.calls[slot] = slice(first, first + len(types)), [self._uniform(type, None) for type in types]
            self.bounds |= {first + number: interval for number, interval in bounds.items()}
        return self.calls[slot][1]

    def scoped(self, work: Callable[[], T]) -> T:
        self.known = self.known.new_child()
        values = work()
        self.known = self.known.parents
        return values

    def together(self, slot: int) -> list[tuple[int, Operation, tuple[int, ...]]]:
        paths, reach = self.group.paths, self.steps[slot].operation.reach(0)
        alike = [other for other in paths if other != slot and paths[other] == paths[slot]]
        folds = [other for other in alike if self.steps[other].operation.passes]
        slots = [slot, *[other for other in folds if self.steps[other].operation.reach(0) == reach]]
        return [(each, *self.steps[each][:2]) for each in slots]

    def remember(self, slot: int, position: Position, parts: Parts) -> None:
        self.known[(slot, *[index.node for index in position])] = parts


def _follows(index: ir.Value, coord: ir.Value) -> bool:
    """Whether it is that coordinate, with something added."""
    if type(index) is ir.Op and index.name in ("add", "min"):
        return any(_follows(operand, coord) for operand in index.args)
    return index is coord


def _changes(index: ir.Value) -> bool:
    """Whether it does from one pass of a loop to the next."""
    return any(map(_changes, index.args)) if type(index) is ir.Op else type(index) is ir.Variable


def fingerprint(program: ir.Program) -> Hashable:
    """Equal for programs that differ only in the identities of their nodes."""
    numbers: dict[object, int] = {}
    items: list[Any] = [getattr(program, field.name) for field in fields(program) if field.name != "body"]

    def add(item: Any) -> None:
        if type(item) is tuple:
            items.append(len(item))
            for each in item:
                add(each)
        elif not isinstance(item, ir.Statement | ir.Block | ir.Variable):
            items.append(item)
        elif item in numbers:
            items.append((numbers[item],))
        else:
            numbers[item] = len(numbers)
            items.append(type(item))
            for field in fields(item):
                if field.init:
                    add(getattr(item, field.name))

    add(program.body)
    return tuple(items)
