"""Lets a kernel that writes make its results in the same way, and so in the same run."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice, product

from ... import ir
from ...types import INDEX, ArrayType


def outputs_as_arrays(program: ir.Program) -> ir.Program:
    """Each output becomes one more array, of which every element writes its own part last of all."""
    arrays, statements = list(program.arrays), list(program.body.statements)
    yields = iter(program.body.yields)
    own = [ir.coord(axis) for axis in reversed(range(program.rank))]
    for output in program.outputs:
        for place in product(*map(range, output.shape)):
            indices = (*own, *(ir.const(INDEX, index) for index in place))
            statements.append(ir.Write(len(arrays), indices, tuple(islice(yields, output.type.parts)), None))
        type = ArrayType(output.type, program.rank + len(output.shape))
        arrays.append(ir.ArrayInput(output.key or "result", type, "own"))
    return replace(program, arrays=tuple(arrays), outputs=(), body=ir.Block(tuple(statements), ()))
