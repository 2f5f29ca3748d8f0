"""Makes components out of an output's short last axes, so that lanes run along the axis before them.

The three channels of a height x width x 3 result would fill three lanes of sixteen.
"""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product

from ... import ir
from ...building.cost import weight_of
from ...passes.prune import prune
from ...passes.rewrite import Rewriter
from ...types import INDEX

_LONGEST_AXIS = 4
_MOST_COMPONENTS = 16
_LEAST_ELEMENTS = 1024  # below this, other code would not repay compiling it
_HEAVIEST = 4000
_MOST_LIST_ITEMS = 1024


def short_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The last lengths of an output's shape, where it pays to compile for them. Usually there are none."""
    start = len(shape)
    if math.prod(shape) >= _LEAST_ELEMENTS:
        while shape[start - 1] <= _LONGEST_AXIS and math.prod(shape[start - 1 :]) <= _MOST_COMPONENTS:
            start -= 1
    return shape[start:] if start < len(shape) and shape[start - 1] > _LONGEST_AXIS else ()


def can_fold(program: ir.Program, lengths: tuple[int, ...]) -> bool:
    """Each copy of the program has its own code, and its own lists on the stack."""
    copies = math.prod(lengths)
    items = sum(len(s.items) for s in ir.walk(program.body) if type(s) is ir.Table and not s.is_constant)
    return copies * weight_of(program.body.statements) <= _HEAVIEST and copies * items <= _MOST_LIST_ITEMS


def fold_axes(program: ir.Program, lengths: tuple[int, ...]) -> ir.Program:
    """A program of lower rank, which writes the same bytes. Its axes are numbered afresh."""
    copier, folded = Rewriter(), len(lengths)
    for axis in range(folded, program.rank):
        copier.bind((ir.coord(axis), ir.extent(axis)), (ir.coord(axis - folded), ir.extent(axis - folded)))
    components: list[list[ir.Value]] = [[] for _ in program.outputs]
    copier.build.begin()
    for position in product(*map(range, lengths)):
        for axis, (index, length) in enumerate(zip(reversed(position), reversed(lengths), strict=True)):
            copier.bind((ir.coord(axis), ir.extent(axis)), (ir.const(INDEX, index), ir.const(INDEX, length)))
        yields = iter(copier.inline(program.body))
        for own, output in zip(components, program.outputs, strict=True):
            own += [next(yields) for _ in range(output.yields)]
    body = copier.build.end([value for own in components for value in own])
    outputs = [replace(output, shape=(*lengths, *output.shape)) for output in program.outputs]
    return prune(replace(program, rank=program.rank - folded, outputs=tuple(outputs), body=body))
