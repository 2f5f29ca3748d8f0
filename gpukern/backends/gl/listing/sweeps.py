"""A kernel whose own parts are too long to keep, as a routine for each of its sweeps along them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gpukern_transpiler.compiler import apply_facts
from gpukern_transpiler.glsl.listing.parts import plan_memories
from gpukern_transpiler.glsl.listing.sweeps import in_sweeps
from gpukern_transpiler.passes.prove import Proof

from ....core.form import Form, Shape
from ....core.verdicts import Verdict
from ....storage.storage import Footprint
from ...base import Routine, Scalars, Variant
from ..owner import Owner
from ..signals import signals_deferred
from .routine import ListingRoutine


def prepare(
    backend: Owner,
    variant: Variant,
    shape: Shape,
    inputs: Sequence[Footprint | Form],
    outputs: Sequence[Footprint],
    proof: Proof,
) -> Routine:
    """One routine that lists writes, if that will do."""
    if "facts" not in variant.built:
        variant.built["facts"] = apply_facts(variant.program, variant.facts)
    program = variant.built["facts"]
    shapes = [(item if isinstance(item, Form) else item.form).shape for item in inputs]
    memories = plan_memories(program, shapes, (), backend.dialect)
    long = frozenset(number for number, memory in memories.items() if memory.kind == "window")
    if long and long not in variant.built:
        pieces = in_sweeps(program, long)
        variant.built[long] = [Variant(each, frozenset(), variant.short_loops, None) for each in pieces]
    if len(sweeps := variant.built.get(long, ())) < 2:
        return ListingRoutine(backend, variant, shape, inputs, outputs, proof)
    routines = [
        ListingRoutine(backend, sweep, shape, inputs, outputs if sweep is sweeps[-1] else (), proof)
        for sweep in sweeps
    ]
    written = {n: item for n in program.written if isinstance(item := inputs[n], Footprint)}
    return SweepingRoutine(backend, routines, written)


class SweepingRoutine(Routine):
    """The sweeps work on copies, so that a fault in a later one leaves the arrays as they were."""

    rerunnable = False

    def __init__(self, backend: Owner, sweeps: Sequence[Routine], written: dict[int, Footprint]) -> None:
        self._backend, self._sweeps, self._written = backend, sweeps, written
        self.can_fault = any(sweep.can_fault for sweep in sweeps)
        self.shaders = [shader for sweep in sweeps for shader in sweep.shaders]
        self.remarks = [
            *sweeps[0].remarks,
            f"its own parts are too long to keep, so it runs as {len(sweeps)} sweeps, on copies",
        ]

    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        session, pool, given = self._backend.session, self._backend.pool, list(inputs)
        verdict = verdict or Verdict(())
        spares = {number: pool.acquire(footprint) for number, footprint in self._written.items()}
        for number, spare in spares.items():
            given[number] = spare.buffer
            session.inside(session.copy, inputs[number], spare.buffer)
        for sweep in self._sweeps:
            if verdict.fault is None:
                sweep.run(scalars, given, outputs if sweep is self._sweeps[-1] else [], verdict)
        if verdict.fault is None:
            with signals_deferred():  # Ctrl-C must find all the arrays changed, or none
                for number, spare in spares.items():
                    session.inside(session.copy, spare.buffer, inputs[number])
        for spare in spares.values():
            pool.give_back(spare)

    def discard(self) -> None:
        for sweep in self._sweeps:
            sweep.discard()
