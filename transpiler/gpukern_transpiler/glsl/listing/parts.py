"""Takes the `Recall`s out of a program, for shaders that see an array only as it was before the call.

An element has to remember what it has written to its own part, and there are three ways to do that.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Literal, NamedTuple, TypeAlias

from ... import ir
from ...building.builder import Builder
from ...errors import Span
from ...passes.prune import prune
from ...passes.rewrite import Rewriter
from ...passes.scalarise import scalarise
from ...types import INDEX, INT_MAX
from ..dialect import Dialect
from ..passes.addressing import flat_index

Shape: TypeAlias = tuple[int, ...]
Values: TypeAlias = Sequence[ir.Value]

SHORT_PART = 16  # elements; so few are copied one by one, and can be one of a fragment shader's outputs
WINDOW = 256
FORGOTTEN = "it reads back a part of an array that is too long to keep"
_MOST_LOGGED = 32


class Memory(NamedTuple):
    """How an element remembers its writes to one array.

    copy    it works on a copy of its part, in a local list of `size` items
    log     it has `size` writes, none of them in a loop, and keeps the place and the value of each
    window  it keeps the latest write for each remainder of the place by `size`, and fails if it needs another
    """

    kind: Literal["copy", "log", "window"]
    size: int
    shape: Shape | None = None  # of a short part

    @property
    def is_long(self) -> bool:
        return self.kind != "log" and self.shape is None


def most_copied(dialect: Dialect) -> int:
    """How many numbers an element may keep of all its parts. softpipe crashes past 4,096 variables."""
    return 4096 if dialect.indexed_stores else 3072


def plan_memories(
    program: ir.Program, shapes: Sequence[Shape], whole: Collection[int], dialect: Dialect
) -> dict[int, Memory]:
    """For each array that is recalled, or is to be an output as a `whole`. Many sizes give the same plan."""
    statements = list(ir.walk(program.body))
    recalled = {s.array for s in statements if type(s) is ir.Recall}
    loops = [s for s in statements if type(s) is ir.Loop]
    looped = {s.array for loop in loops for s in ir.walk(loop.body) if type(s) is ir.Write}
    parts = {number: shapes[number][program.rank :] for number in sorted({*recalled, *whole})}
    memories, room = {}, most_copied(dialect)
    if not dialect.indexed_stores:
        room -= sum(len(s.items) for s in statements if type(s) is ir.Table)
    for number, part in sorted(parts.items(), key=lambda item: prod(item[1])):
        writes = sum(type(s) is ir.Write and s.array == number for s in statements)
        size, numbers = 1 << (prod(part) - 1).bit_length(), program.arrays[number].type.element.parts
        if number in whole:
            memories[number] = Memory("copy", prod(part), part)
        elif number not in looped and writes <= _MOST_LOGGED:
            memories[number] = Memory("log", writes)
        elif 0 < prod(part) <= SHORT_PART:
            memories[number] = Memory("copy", prod(part), part)
        elif size * numbers <= room:
            memories[number] = Memory("copy", size)
            room -= size * numbers
        else:
            memories[number] = Memory("window", WINDOW)
    return memories


def only_writes(program: ir.Program, memories: Mapping[int, Memory], arrays: Collection[int]) -> ir.Program:
    """The program with no outputs, and with its writes to just these arrays. It keeps every check."""
    rewriter = _Remembering(program, memories, arrays)
    rewriter.inline(program.body)
    for keeper in rewriter.keepers.values():
        keeper.finish()
    return prune(scalarise(replace(program, outputs=(), body=rewriter.build.end())))


def only_results(program: ir.Program, memories: Mapping[int, Memory], whole: Sequence[int]) -> ir.Program:
    """The program with no writes. After its own outputs come the new values of the `whole` arrays."""
    rewriter = _Remembering(program, memories, ())
    yields, outputs = rewriter.inline(program.body), list(program.outputs)
    for number in whole:
        array, keeper, memory = program.arrays[number], rewriter.keepers[number], memories[number]
        assert memory.shape is not None
        outputs.append(ir.Output(array.name, array.type.element, memory.shape))
        for place in range(memory.size):
            yields += [rewriter.build.read(table, ir.const(INDEX, place)) for table in keeper.tables]
    arrays = tuple(ir.ArrayInput(array.name, array.type) for array in program.arrays)
    body = rewriter.build.end(yields)
    return prune(scalarise(replace(program, arrays=arrays, outputs=tuple(outputs), body=body)))


class _Keeper(ABC):
    """Builds the code of one `Memory`, starting with what has to come before the kernel's own."""

    def __init__(self, build: Builder, program: ir.Program, array: int, memory: Memory, listed: bool) -> None:
        self.build, self.program, self.array, self.memory, self.listed = build, program, array, memory, listed
        type = program.arrays[array].type
        self.carrier = type.element.carrier
        self.lengths = [ir.length(array, axis) for axis in range(program.rank, type.rank)]
        # A loop needs a line, to be blamed if the driver cuts it short.
        accesses = (
            s for s in ir.walk(program.body) if isinstance(s, ir.Recall | ir.Write) and s.array == array
        )
        build.span = self.span = next((s.span for s in accesses if s.span), Span("<kernel>", 1, 0, 0, "", ""))
        self.tables = [self.filled(ir.undefined(self.carrier)) for _ in range(type.element.parts)]
        self.start()

    def filled(self, item: ir.Value) -> ir.Table:
        return self.build.table(item.type, [item] * max(self.memory.size, 1), written=True)

    def place(self, indices: Values) -> ir.Value:
        """Within the element's part."""
        shape = self.memory.shape
        lengths = self.lengths if shape is None else [ir.const(INDEX, length) for length in shape]
        return flat_index(self.build, indices[self.program.rank :], lengths)

    def keep(self, slot: ir.Value, values: Values) -> None:
        for table, value in zip(self.tables, values, strict=True):
            self.build.store(table, slot, value)

    def original(self, indices: Values, part: int) -> ir.Value:
        return self.build.load(self.carrier, self.array, indices, part)

    def list_write(self, indices: Values, values: Values) -> None:
        if self.listed:
            self.build.write(self.array, indices, values)

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def write(self, indices: Values, values: Values) -> None: ...

    @abstractmethod
    def recall(self, indices: Values, part: int) -> ir.Value: ...

    def finish(self) -> None:  # noqa: B027
        pass


class _Copy(_Keeper):
    def start(self) -> None:
        self.own = [ir.coord(axis) for axis in reversed(range(self.program.rank))]
        parts = range(len(self.tables))
        self.for_each(lambda indices: self.write(indices, [self.original(indices, part) for part in parts]))

    def write(self, indices: Values, values: Values) -> None:
        self.keep(self.place(indices), values)

    def recall(self, indices: Values, part: int) -> ir.Value:
        return self.build.read(self.tables[part], self.place(indices))

    def finish(self) -> None:
        if not self.listed:
            return
        build, parts = self.build, range(len(self.tables))
        build.span = self.span
        inside: ir.Value = ir.TRUE
        for axis, index in enumerate(self.own):
            inside = build.op("and", inside, build.op("lt", index, ir.length(self.array, axis)))
        build.begin()
        self.for_each(lambda indices: self.list_write(indices, [self.recall(indices, p) for p in parts]))
        build.branch(inside, build.end(), ir.Block((), ()))

    def for_each(self, visit: Callable[[Values], None], outer: Values = ()) -> None:
        if self.memory.shape is not None:
            for place in product(*map(range, self.memory.shape)):
                visit([*self.own, *(ir.const(INDEX, index) for index in place)])
        elif len(outer) == len(self.lengths):
            visit([*self.own, *outer])
        else:
            self.build.begin()
            self.for_each(visit, [*outer, index := ir.Variable(INDEX, "cell")])
            self.build.loop(self.lengths[len(outer)], index, (), (), self.build.end([ir.FALSE]))


class _Log(_Keeper):
    def start(self) -> None:
        self.places = self.filled(ir.const(INDEX, -1))
        self.slots: list[ir.Value] = []

    def write(self, indices: Values, values: Values) -> None:
        self.slots.append(slot := ir.const(INDEX, len(self.slots)))
        self.build.store(self.places, slot, self.place(indices))
        self.keep(slot, values)
        self.list_write(indices, values)

    def recall(self, indices: Values, part: int) -> ir.Value:
        build, value = self.build, self.original(indices, part)
        for slot in self.slots:
            same = build.op("eq", build.read(self.places, slot), self.place(indices))
            value = build.op("select", same, build.read(self.tables[part], slot), value)
        return value


class _Window(_Keeper):
    def start(self) -> None:
        self.places = self.filled(ir.const(INDEX, -1))
        # The lowest and the highest place that has been written.
        self.ends = self.build.table(INDEX, [ir.const(INDEX, INT_MAX), ir.const(INDEX, -1)], written=True)

    def slot(self, indices: Values) -> ir.Value:
        return self.build.op("and", self.place(indices), ir.const(INDEX, self.memory.size - 1))

    def write(self, indices: Values, values: Values) -> None:
        build, place = self.build, self.place(indices)
        for end, name in ((ir.ZERO, "min"), (ir.ONE, "max")):
            build.store(self.ends, end, build.op(name, build.read(self.ends, end), place))
        build.store(self.places, self.slot(indices), place)
        self.keep(self.slot(indices), values)
        self.list_write(indices, values)

    def recall(self, indices: Values, part: int) -> ir.Value:
        build, place, slot = self.build, self.place(indices), self.slot(indices)
        held = build.read(self.places, slot)
        kept = build.op("eq", held, place)
        below = build.op("lt", place, build.read(self.ends, ir.ZERO))
        above = build.op("gt", place, build.read(self.ends, ir.ONE))
        unwritten = build.op("or", build.op("lt", held, ir.ZERO), build.op("or", below, above))
        fault = ir.Fault(ir.FaultKind.VALUE, FORGOTTEN, build.span or self.span, self.program.name)
        build.check(build.op("or", kept, unwritten), fault)
        return build.op("select", kept, build.read(self.tables[part], slot), self.original(indices, part))


_KEEPERS: dict[str, type[_Copy | _Log | _Window]] = {"copy": _Copy, "log": _Log, "window": _Window}


class _Remembering(Rewriter):
    def __init__(self, program: ir.Program, memories: Mapping[int, Memory], listed: Collection[int]) -> None:
        super().__init__()
        self.listed = listed
        self.keepers: dict[int, _Keeper] = {
            array: _KEEPERS[memory.kind](self.build, program, array, memory, array in listed)
            for array, memory in memories.items()
        }

    def write(self, write: ir.Write) -> None:
        if write.array in self.keepers:
            self.keepers[write.array].write(self.each(write.indices), self.each(write.values))
        elif write.array in self.listed:
            super().write(write)

    def recall(self, recall: ir.Recall) -> ir.Value:
        return self.keepers[recall.array].recall(self.each(recall.indices), recall.part)
