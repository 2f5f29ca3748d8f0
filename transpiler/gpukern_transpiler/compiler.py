"""The passes that every target runs, in order.

`simplify` runs once for a program. For each call's sizes, `passes.prove` then finds facts, and a target
compiles the program under those. It starts from `apply_facts`, or lists its own passes in its own package.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from . import ir
from .errors import Span
from .passes.forward import forward_stores
from .passes.listed import list_results
from .passes.prove import Fact
from .passes.prune import prune
from .passes.scalarise import scalarise
from .passes.specialise import specialise
from .passes.swaps import swap_places
from .passes.unroll import unroll


@dataclass(frozen=True, slots=True)
class Optimisations:
    """None of these changes a result. They can be switched off to show that, or to find a fault in one.

    There is one list for all targets, so that GPUKERN_DISABLE means the same in every mode. A target
    ignores those that it lacks.
    """

    unroll: bool = True  # write out short loops
    prove: bool = True  # drop the checks that a call's sizes rule out
    edges: bool = True  # share loads between neighbours where an index is clamped or wrapped
    by_four: bool = True  # take four elements per pass in loops along a last axis
    lanes: bool = True  # compute neighbouring elements together
    windows: bool = True  # share loads between neighbours at an offset known only at run time
    interior: bool = True  # compile the middle of a row apart from its ends
    tiles: bool = True  # compute several vectors or rows together, and visit the output in blocks
    blocking: bool = True  # take several steps of `repeat` over each part of the arrays in turn
    hoist: bool = True  # do once, ahead of a loop, what is the same on every pass
    fusion: bool = True  # merge array operations, and elementwise kernels inside `combine`
    interpret: bool = True  # have NumPy compute small arrays, where they are in ordinary memory
    inline: bool = True  # keep small launches on the calling thread, where the target can

    @classmethod
    def from_environment(cls) -> Optimisations:
        names = os.environ.get("GPUKERN_DISABLE", "").replace(",", " ").split()
        known = cls.__dataclass_fields__
        if unknown := set(names) - {*known, "all"}:
            raise ValueError(
                f"GPUKERN_DISABLE names {', '.join(sorted(unknown))}; it takes {', '.join(known)}"
            )
        return cls(**dict.fromkeys(known if "all" in names else names, False))


@dataclass(frozen=True, slots=True)
class Declined:
    """A place where a target could not compute neighbouring elements together, for `explain` to show."""

    span: Span | None
    reason: str


def simplify(program: ir.Program, optimisations: Optimisations) -> ir.Program:
    """What is worth doing for every back end and every size."""
    program = swap_places(prune(program))
    if not optimisations.unroll:
        return program
    return prune(list_results(forward_stores(scalarise(unroll(program)))))


def apply_facts(program: ir.Program, facts: Iterable[Fact]) -> ir.Program:
    """The program without the checks and general cases that the facts rule out."""
    return prune(specialise(program, facts))


def only_outputs(program: ir.Program, numbers: Sequence[int]) -> ir.Program:
    """The program with just these of its outputs. It keeps every check and write."""
    yields = iter(program.body.yields)
    components = [[next(yields) for _ in range(output.yields)] for output in program.outputs]
    body = ir.Block(program.body.statements, tuple(value for n in numbers for value in components[n]))
    return replace(program, outputs=tuple(program.outputs[n] for n in numbers), body=body)
