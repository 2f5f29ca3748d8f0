"""Compiles for the lengths of an array's last axes, where those are short and only read at constants.

In `f[y, x, 3]` the lanes then read at known distances, and `m[x, 1, 2]` is an item of one row.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from ... import ir
from ...passes.prune import prune
from ...passes.rewrite import Rewriter
from ...types import INDEX

Rows: TypeAlias = tuple[tuple[int, tuple[int, ...]], ...]  # some arrays, each with its last lengths

_LONGEST_ROW = 64
_LEAST_ELEMENTS = 1024  # below this, other code would not repay compiling it


def may_have_rows(program: ir.Program, shape: tuple[int, ...], shapes: Sequence[tuple[int, ...]]) -> bool:
    """A quick test, from the shapes of the output and of the arrays."""
    firsts = [own[: len(own) - bool(a.type.width)] for a, own in zip(program.arrays, shapes, strict=True)]
    is_short = any(len(own) > 1 and own[-1] <= _LONGEST_ROW for own in firsts)
    return is_short and math.prod(shape) >= _LEAST_ELEMENTS


def constant_axes(program: ir.Program) -> dict[int, int]:
    """For each array that has last axes that are read only at constants, and at several: how many."""
    places: defaultdict[int, list[tuple[ir.Value, ...]]] = defaultdict(list)
    for load in ir.walk(program.body):
        if type(load) is ir.Load:
            places[load.array].append(load.indices)
    found = {}
    for array, own in places.items():
        count = 0
        while count < len(own[0]) - 1 and all(type(indices[-1 - count]) is ir.Const for indices in own):
            count += 1
        if count > bool(program.arrays[array].type.width) and len({indices[-count:] for indices in own}) > 1:
            found[array] = count
    return found


def short_rows(axes: dict[int, int], shapes: Sequence[tuple[int, ...]]) -> Rows:
    """Those that it pays to compile for, given `constant_axes` and the shapes of the arrays."""
    rows = [(array, shapes[array][-count:]) for array, count in axes.items()]
    return tuple(row for row in rows if 1 < math.prod(row[1]) <= _LONGEST_ROW)


def join_rows(program: ir.Program, rows: Rows) -> ir.Program:
    """Each of these arrays gets one last axis, of a known width, in the place of those lengths."""
    joiner, arrays = _Joiner(dict(rows)), list(program.arrays)
    for number, lengths in rows:
        type = arrays[number].type
        first = type.rank - len(lengths)
        for axis, length in enumerate(lengths, first):
            joiner.bind([ir.length(number, axis)], [ir.const(INDEX, length)])
        arrays[number] = replace(arrays[number], type=replace(type, rank=first + 1, width=math.prod(lengths)))
    return prune(replace(joiner.program(program), arrays=tuple(arrays)))


class _Joiner(Rewriter):
    def __init__(self, rows: dict[int, tuple[int, ...]]) -> None:
        super().__init__()
        self.rows = rows

    def load(self, load: ir.Load) -> ir.Value:
        lengths, indices = self.rows.get(load.array, ()), self.each(load.indices)
        if lengths:
            item = 0
            for index, length in zip(indices[-len(lengths) :], lengths, strict=True):
                assert isinstance(index, ir.Const)
                item = item * length + index.value % length  # outside, any value will do
            indices[-len(lengths) :] = [ir.const(INDEX, item)]
        return self.build.load(load.type, load.array, indices, load.part)
