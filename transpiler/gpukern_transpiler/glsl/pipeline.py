"""The OpenGL target's table of contents: its passes, from a simplified program to a shader."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .. import ir
from ..compiler import Declined, Optimisations
from ..passes.hoist import hoist
from ..passes.listed import list_results
from ..passes.prove import Fact
from ..passes.prune import prune
from ..passes.specialise import specialise
from .dialect import Dialect
from .layout import Format, Packing, is_wide
from .passes.by_four import unroll_by_four
from .passes.edges import specialise_and_split_edges
from .passes.expand import expand
from .passes.in_lists import leave_in_lists
from .passes.late_updates import delay_updates
from .passes.pack import pack, suits_lock_step
from .passes.write_out import write_out
from .shader import Shader, write_shader


def output_groups(program: ir.Program, most_planes: int = 8) -> list[tuple[int, ...]]:
    """The outputs that can be drawn together. Numbers, vectors and each wide shape have their own grids."""
    by_grid: dict[tuple[int, ...], list[int]] = {(): [], (4,): []}
    for number, output in enumerate(program.outputs):
        grid = (4,) if output.shape and not is_wide(output.shape) else output.shape
        by_grid.setdefault(grid, []).append(number)
    groups: list[list[int]] = []
    for numbers in by_grid.values():
        room = 0
        for number in numbers:
            planes = Format.of(program.outputs[number].type).planes
            if planes > room:
                groups.append([])
                room = most_planes
            groups[-1].append(number)
            room -= planes
    return list(map(tuple, groups))


def to_shader(
    program: ir.Program,
    facts: Collection[Fact],
    output: Packing,
    inputs: Sequence[Packing],
    dialect: Dialect,
    optimisations: Optimisations,
    wide: Packing | None = None,
) -> tuple[Shader, list[Declined]]:
    """The shader for a program whose outputs are one of the `output_groups`. `pack` explains `wide`."""
    # Split edges take extra reads, which pay only if the four elements of a texel share them.
    may_split = optimisations.edges and optimisations.lanes and not program.outputs[0].shape
    for split_edges in (True, False) if may_split else (False,):
        result = specialise_and_split_edges(program, facts) if split_edges else specialise(program, facts)
        if is_wide(result.outputs[0].shape):  # again, since a narrowed list's items are now widened
            result = list_results(result)
        result = expand(prune(result), optimisations.hoist)
        result = prune(write_out(result)) if dialect.thrifty else result
        result = unroll_by_four(result, dialect.thrifty) if optimisations.by_four else result
        if not split_edges or suits_lock_step(result):
            break
    result, declined = pack(
        result, output, inputs, optimisations.lanes, optimisations.windows, dialect.thrifty, wide
    )
    result, lists = leave_in_lists(result) if wide else (result, None)
    result = prune(result)
    result = delay_updates(hoist(result)) if optimisations.hoist else result
    return write_shader(result, dialect, lists), declined
