"""The machine-code target's table of contents: its passes, from a simplified program to a module."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from .. import ir
from ..building.cost import cost_of
from ..compiler import Declined, Optimisations, apply_facts
from ..formulas import expand
from ..passes.hoist import hoist
from ..passes.prove import Fact
from .module import Module
from .passes.by_four import unroll_by_four
from .passes.carry import carry_cells
from .passes.channels import interleaved_loads
from .passes.edges import split_edges
from .passes.interior import interior_of
from .passes.short_axes import can_fold, fold_axes, short_axes
from .passes.short_rows import Rows, join_rows
from .passes.straighten import straighten
from .passes.strips import in_strips
from .target import Target
from .tiling import choose_tiling, elementwise_arrays
from .traversal import Traversal
from .writes.copies import Copies
from .writes.plans import Plans

__all__ = ["for_llvm", "short_axes"]


def for_llvm(
    program: ir.Program,
    facts: Collection[Fact],
    target: Target,
    optimisations: Optimisations,
    short_axes: tuple[int, ...] = (),
    rows: Rows = (),
    plans: Plans = (),
) -> Module:
    """The module serves every call that proves the facts, and whose output's shape ends with `short_axes`.

    Its arrays' shapes must also end as `rows` says. Each written array needs one of `plans`.
    """
    program, declined = apply_facts(program, facts), []
    copies = {number: Copies(program.arrays[number], plan) for number, plan in plans if plan.has_copies}
    for number in [number for number, plan in plans if plan.way == "serial"]:
        optimisations = replace(optimisations, lanes=False)
        name = program.arrays[number].name
        cause = "a few elements walk along" if program.arrays[number].use == "own" else "it stores all over"
        declined.append(Declined(None, f"{cause} `{name}`, which one thread does fastest, in order"))
    program = straighten(join_rows(program, rows) if rows else program, optimisations.unroll)
    cost = cost_of(program.body)

    folded = 0
    if short_axes and optimisations.lanes and elementwise_arrays(program) is None:
        if can_fold(program, short_axes):
            program, folded = fold_axes(program, short_axes), len(short_axes)
        else:
            declined.append(
                Declined(None, "the last axis is short, and the kernel too long to copy for each item")
            )
    program = hoist(program, loads=True) if optimisations.hoist else program
    if (expanded := expand(program)) is not program:  # only now, since a formula's branch cannot be hoisted
        program = hoist(expanded, loads=True) if optimisations.hoist else expanded
    program = carry_cells(program) if program.written and optimisations.hoist else program
    tiling, shortened = choose_tiling(program, target, optimisations)

    interior = None
    if tiling.has_interior and program.written:
        interior = interior_of(program)
        if optimisations.by_four:
            interior = in_strips(interior, tiling.columns * tiling.rows)
    elif tiling.has_interior:
        interior = interior_of(unroll_by_four(program) if optimisations.by_four else program)
        if optimisations.windows:
            interior = replace(interior, interleaved=interleaved_loads(interior))
    splits = optimisations.edges and target.has_masked_loads and tiling.lanes > 1
    code = Traversal(
        program, split_edges(program) if splits else program, interior, tiling, target, optimisations, copies
    )

    return Module(
        text=code.text(),
        faults=tuple(code.faults),
        uniforms=tuple(_unfolded(uniform, folded) for uniform in code.frame.uniforms),
        declined=tuple(dict.fromkeys([*declined, *shortened, *code.declined])),
        items=lambda shape: tiling.items(shape[: len(shape) - folded]),
        slabs=lambda shape: tiling.slabs(shape[: len(shape) - folded]),
        cost=cost,
        lanes=tiling.lanes,
        entries=tuple(code.functions),
    )


def _unfolded(uniform: ir.Uniform, folded: int) -> ir.Uniform:
    return ir.extent(uniform.source.axis + folded) if uniform.source.kind == "extent" else uniform
