"""The compiler's table of contents: the passes between the front end and a back end, in order."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from . import ir
from .glsl.dialect import Dialect
from .glsl.shader import Shader, write_shader
from .layout import Packing
from .passes.hoist import hoist
from .passes.lanes import Declined
from .passes.pack import pack, suits_lock_step
from .passes.prove import Fact
from .passes.prune import prune
from .passes.specialise import specialise
from .passes.unroll import unroll, unroll_by_four


@dataclass(frozen=True, slots=True)
class Optimisations:
    """None of these changes a result. They can be switched off to show that, or to find a fault in one."""

    unroll: bool = True  # write out short loops
    prove: bool = True  # drop the checks that a call's sizes rule out
    edges: bool = True  # share texels between reads that are clamped or wrapped
    by_four: bool = True  # take a texel per pass in loops along a last axis
    lanes: bool = True  # compute a texel's four elements together
    windows: bool = True  # share texels between reads at an offset known only at run time
    hoist: bool = True  # do once, ahead of a loop, what is the same on every pass
    fusion: bool = True  # merge elementwise kernels inside `combine`
    inline: bool = True  # keep small draws on the calling thread, where the driver can

    @classmethod
    def from_environment(cls) -> Optimisations:
        names = os.environ.get("GPUKERN_DISABLE", "").replace(",", " ").split()
        known = cls.__dataclass_fields__
        if unknown := set(names) - {*known, "all"}:
            raise ValueError(
                f"GPUKERN_DISABLE names {', '.join(sorted(unknown))}; it takes {', '.join(known)}"
            )
        return cls(**dict.fromkeys(known if "all" in names else names, False))


def simplify(program: ir.Program, optimisations: Optimisations) -> ir.Program:
    """What is worth doing for every back end and every size."""
    program = prune(program)
    return prune(unroll(program)) if optimisations.unroll else program


def for_numpy(program: ir.Program, facts: Iterable[Fact]) -> ir.Program:
    return prune(specialise(program, facts, split_edges=False))


def output_groups(program: ir.Program) -> list[tuple[int, ...]]:
    """The outputs that can be drawn together: numbers and vectors lie on different grids of texels."""
    widths = [output.width for output in program.outputs]
    groups = (
        tuple(n for n, width in enumerate(widths) if (width > 1) == vectors) for vectors in (False, True)
    )
    return [group for group in groups if group]


def only_outputs(program: ir.Program, numbers: Sequence[int]) -> ir.Program:
    """The program with just these of its outputs. It keeps every check."""
    yields = iter(program.body.yields)
    components = [[next(yields) for _ in range(output.width)] for output in program.outputs]
    body = ir.Block(program.body.statements, tuple(value for n in numbers for value in components[n]))
    return replace(program, outputs=tuple(program.outputs[n] for n in numbers), body=body)


def for_gl(
    program: ir.Program,
    facts: Collection[Fact],
    output: Packing,
    inputs: Sequence[Packing],
    dialect: Dialect,
    optimisations: Optimisations,
) -> tuple[Shader, list[Declined]]:
    four_lanes = optimisations.lanes and program.outputs[0].width == 1

    def specialised(split_edges: bool) -> ir.Program:
        result = prune(specialise(program, facts, split_edges))
        return unroll_by_four(result) if optimisations.by_four else result

    best = specialised(split_edges := optimisations.edges and four_lanes)
    if split_edges and not suits_lock_step(best):
        best = specialised(split_edges=False)  # the extra reads pay only where lanes share them
    program, declined = pack(best, output, inputs, optimisations.lanes, optimisations.windows)
    program = prune(program)
    return write_shader(hoist(program) if optimisations.hoist else program, dialect), declined
