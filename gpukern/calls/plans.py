"""From a program to a plan: everything about a call that depends only on its sizes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

from gpukern_transpiler import ir
from gpukern_transpiler.interface import Lowered
from gpukern_transpiler.passes.intervals import Interval
from gpukern_transpiler.passes.prove import Proof, prove
from gpukern_transpiler.types import INT_MAX

from ..backends.base import Backend, Routine, Variant
from ..core.form import Form, Shape, form_of
from ..errors import OutOfMemoryError
from ..storage.storage import Footprint

_MOST_TAILORED = 3  # variants made for one call's sizes, before one is made that suits more


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Plan:
    program: ir.Program
    shape: Shape
    forms: Sequence[Form]  # of the arrays
    known: Mapping[ir.Source, Interval]  # what the routine assumes of the integer uniforms
    inputs: tuple[Footprint | None, ...]  # None for an array whose values are not read
    outputs: tuple[Footprint, ...]
    routine: Routine | None  # None if the output is empty
    keys: tuple[str | None, ...] | None  # of the returned dict; empty if it returns nothing
    written: tuple[int, ...]  # the numbers of the arrays that it changes
    notes: dict[Any, Any] = field(default_factory=dict)  # what the layers above have worked out about it

    def footprint(self, array: int) -> Footprint:
        """That of an array that is read or written."""
        footprint = self.inputs[array]
        assert footprint is not None
        return footprint


def sizes_of(shape: Shape, forms: Sequence[Form]) -> dict[ir.Source, Interval]:
    known = {ir.Source("extent", 0, axis): (n, n) for axis, n in enumerate(reversed(shape))}
    for array, form in enumerate(forms):
        known.update({ir.Source("length", array, axis): (n, n) for axis, n in enumerate(form.shape)})
    return known


def _form_of_output(output: ir.Output, shape: Shape) -> Form:
    return form_of((*shape, *output.shape), output.type, output.picture, output.schema.nested(len(shape)))


class Planner:
    """Makes the plans of one program, out of a bounded number of variants."""

    def __init__(self, backend: Backend, program: ir.Program, lowered: Lowered | None) -> None:
        self.backend, self.program, self.lowered = backend, program, lowered
        self.variants: list[Variant] = []
        loads = {statement.array for statement in ir.walk(program.body) if type(statement) is ir.Load}
        self.read = range(len(program.arrays)) if backend.runs_function else loads.union(program.written)

    def plan(self, shape: Shape, forms: Sequence[Form], scalars: Mapping[int, Interval]) -> Plan:
        """`scalars` bounds some of the program's integer scalars, by number."""
        backend = self.backend
        if not self.program.outputs and max((prod(shape), *shape)) > INT_MAX:
            raise OutOfMemoryError(
                f"kernel {self.program.name} cannot run over {shape}: the limit is {INT_MAX:,} elements.\n"
                "Hint: make several calls, or give each element a loop."
            )
        outputs = tuple(backend.footprint(_form_of_output(out, shape)) for out in self.program.outputs)
        inputs = tuple(backend.footprint(form) if n in self.read else None for n, form in enumerate(forms))
        known = sizes_of(shape, forms) | {ir.Source("scalar", n): bounds for n, bounds in scalars.items()}
        routine = None
        if all(shape):
            given = [footprint or form for footprint, form in zip(inputs, forms, strict=True)]
            proof = prove(self.program, known)
            routine = backend.prepare(self._variant(proof), shape, given, outputs, proof)
        keys = tuple(output.key for output in self.program.outputs)
        named = None if keys == (None,) else keys
        return Plan(self.program, shape, forms, known, inputs, outputs, routine, named, self.program.written)

    def _variant(self, proof: Proof) -> Variant:
        useful = self.backend.optimisations.prove and not self.backend.runs_function
        facts = proof.facts if useful else frozenset()
        short = useful and self.backend.loops_are_short(proof)
        for variant in self.variants:
            if variant.facts <= facts and variant.short_loops <= short:
                return variant
        if len(self.variants) == _MOST_TAILORED:
            facts = facts.intersection(*(variant.facts for variant in self.variants))
            short = short and all(variant.short_loops for variant in self.variants)
        elif len(self.variants) > _MOST_TAILORED:
            facts, short = frozenset(), False
        self.variants.append(Variant(self.program, facts, short, self.lowered))
        return self.variants[-1]
