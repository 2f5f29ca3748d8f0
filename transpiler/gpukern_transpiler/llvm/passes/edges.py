"""Turns a load at a clamped or wrapped index into a choice between loads that need no gather.

At the end of a row, `a[min(x + 1, last)]` is a run of neighbours in some lanes and `a[last]` in the others.
"""

from __future__ import annotations

from collections.abc import Callable

from ... import ir
from ...passes.prune import prune
from ...passes.rewrite import Rewriter
from ...passes.variance import varying_values
from ..affine import AffineForms, X

_MOST_PIECES = 3
_MOST_LOADS = 64  # each one that is split takes longer to compile


def split_edges(program: ir.Program) -> ir.Program:
    splitter = _Splitter(program)
    return prune(splitter.program(program)) if 0 < len(splitter.axes) <= _MOST_LOADS else program


class _Splitter(Rewriter):
    def __init__(self, program: ir.Program) -> None:
        super().__init__()
        self.varying, self.forms = varying_values(program.body), AffineForms()
        self.axes: dict[ir.Load, int] = {}  # the loads to split
        for load in ir.walk(program.body):
            if type(load) is ir.Load:
                moving = [axis for axis, index in enumerate(load.indices) if index in self.varying]
                first = len(load.indices) - (2 if program.arrays[load.array].type.width else 1)
                is_along_row = len(moving) == 1 and moving[0] >= first
                if is_along_row and 1 < self.pieces(load.indices[moving[0]]) <= _MOST_PIECES:
                    self.axes[load] = moving[0]

    def is_plain(self, index: ir.Value) -> bool:
        return self.varying.isdisjoint(self.forms[index].without(X).terms)

    def pieces(self, index: ir.Value, depth: int = 0) -> int:
        if self.is_plain(index):
            return 1
        if type(index) is ir.Op and depth < _MOST_PIECES:
            if index.name in ("min", "max", "select"):
                return sum(self.pieces(arg, depth + 1) for arg in index.args[-2:])
            if index.name == "from_end" and all(map(self.is_plain, index.args)):
                return 2
        return _MOST_PIECES + 1

    def load(self, load: ir.Load) -> ir.Value:
        if load not in self.axes:
            return super().load(load)
        axis, indices = self.axes[load], self.each(load.indices)

        def read(index: ir.Value) -> ir.Value:
            return self.build.load(
                load.type, load.array, [*indices[:axis], index, *indices[axis + 1 :]], load.part
            )

        return self.split(load.indices[axis], read)

    def split(self, index: ir.Value, read: Callable[[ir.Value], ir.Value]) -> ir.Value:
        if self.is_plain(index):
            return read(self.value(index))
        assert isinstance(index, ir.Op)
        op, args = self.build.op, self.each(index.args)
        if index.name == "from_end":
            return op("select", op("lt", args[0], ir.ZERO), read(op("add", *args)), read(args[0]))
        is_first = args[0] if index.name == "select" else op("lt" if index.name == "min" else "gt", *args)
        return op("select", is_first, *[self.split(arg, read) for arg in index.args[-2:]])
