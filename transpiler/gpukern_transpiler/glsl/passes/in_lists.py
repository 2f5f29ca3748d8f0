"""Leaves a long result in its list, for the shader to store in a loop."""

from __future__ import annotations

from dataclasses import replace

from ... import ir
from ...passes.listed import list_of
from ..layout import texels_of


def leave_in_lists(program: ir.Program) -> tuple[ir.Program, dict[int, ir.Table]]:
    """For a program that yields whole elements: the tables of some outputs, which now yield only one item."""
    texels, yields, start, tables = texels_of(program.outputs[0].shape), list(program.body.yields), 0, {}
    for number, output in enumerate(program.outputs):
        count = 4 * len(texels) * output.type.parts
        items = [yields[start + 4 * k + lane] for k, own in enumerate(texels) for lane in range(len(own))]
        if output.type.parts == 1 and (table := list_of(program.body.statements, items)):
            tables[number] = table
            yields[start + 1 : start + count] = [ir.undefined(table.type)] * (count - 1)
        start += count
    return replace(program, body=ir.Block(program.body.statements, tuple(yields))), tables
