"""Joins programs into one, where each reads the results of earlier ones only at its own position."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .. import ir
from ..building.builder import Builder
from ..types import I32
from .rewrite import Rewriter


class LinkedProgram(NamedTuple):
    """`links` says what each of the program's arrays is: `n` for array n of the whole, `~n` for part n."""

    program: ir.Program
    links: tuple[int, ...]


def read_in_place(program: ir.Program, array: int) -> bool:
    """Whether each read of the array is of this element's own number, or a fixed part of its own result."""
    own = tuple(ir.coord(axis) for axis in reversed(range(program.rank)))
    for load in ir.walk(program.body):
        if type(load) is ir.Load and load.array == array:
            position, rest = load.indices[: program.rank], load.indices[program.rank :]
            if position != own or any(type(index) is not ir.Const for index in rest):
                return False
    return True


def fuse(parts: Sequence[LinkedProgram], arrays: Sequence[ir.ArrayInput]) -> ir.Program:
    """The last part's outputs. The scalars are those of the parts in turn, and every check is kept.

    Only the last part may write.
    """
    assert not any(part.program.written for part in parts[:-1])
    build = Builder()
    scalars: list[ir.ScalarInput] = []
    results: list[list[ir.Value]] = []
    shapes = [part.program.outputs[0].shape for part in parts[:-1]]
    for part in parts:
        results.append(_Joiner(build, part, len(scalars), results, shapes).inline(part.program.body))
        scalars += part.program.scalars
    last = parts[-1].program
    name = " + ".join(dict.fromkeys(part.program.name for part in parts))
    return ir.Program(name, last.rank, tuple(scalars), tuple(arrays), last.outputs, build.end(results[-1]))


class _Joiner(Rewriter):
    def __init__(
        self,
        build: Builder,
        part: LinkedProgram,
        first_scalar: int,
        results: list[list[ir.Value]],
        shapes: list[tuple[int, ...]],
    ) -> None:
        super().__init__(build)
        self.links, self.rank, self.arrays = part.links, part.program.rank, part.program.arrays
        self.first_scalar, self.results, self.shapes = first_scalar, results, shapes

    def value(self, old: ir.Value) -> ir.Value:
        if type(old) is not ir.Uniform:
            return super().value(old)
        kind, item, axis = old.source
        if kind == "scalar":
            return ir.uniform(old.type, ir.Source(kind, self.first_scalar + item))
        if kind != "length":
            return old
        if (link := self.links[item]) >= 0:
            return ir.length(link, axis)
        if axis < self.rank:
            return ir.extent(self.rank - 1 - axis)
        return ir.const(I32, self.shapes[~link][axis - self.rank])

    def recall(self, recall: ir.Recall) -> ir.Value:
        return self.build.recall(
            recall.type, self.links[recall.array], self.each(recall.indices), recall.part
        )

    def write(self, write: ir.Write) -> None:
        self.build.write(self.links[write.array], self.each(write.indices), self.each(write.values))

    def load(self, load: ir.Load) -> ir.Value:
        if (link := self.links[load.array]) >= 0:
            return self.build.load(load.type, link, self.each(load.indices), load.part)
        component = 0
        for index, length in zip(load.indices[self.rank :], self.shapes[~link], strict=True):
            assert isinstance(index, ir.Const)
            component = component * length + index.value % length  # outside, any value will do
        return self.results[~link][component * self.arrays[load.array].type.element.parts + load.part]
