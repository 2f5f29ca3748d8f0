"""A kernel that writes, as shaders that do not.

An ordinary kernel draws its results, and the new values of each array of which every element has a short
part. Its other writes are listed. No array changes until all of that has been done without a fault.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any, TypeVar

from gpukern_transpiler import ir
from gpukern_transpiler.compiler import apply_facts
from gpukern_transpiler.glsl.dialect import NeedsDoubles
from gpukern_transpiler.glsl.layout import lay_out
from gpukern_transpiler.glsl.listing import parts
from gpukern_transpiler.glsl.listing.geometry import Listing, to_listing
from gpukern_transpiler.glsl.writes.outputs import outputs_as_arrays
from gpukern_transpiler.passes.prove import Proof
from gpukern_transpiler.types import INT_MAX, MAX_RANK, ArrayType

from ....core.form import Form, Shape
from ....core.verdicts import Verdict
from ....errors import BackendError
from ....storage.storage import Footprint
from ...base import Routine, Scalars, Variant
from ..draws import Draw, Pass
from ..owner import Owner
from ..signals import signals_deferred
from .changes import Changes
from .lister import Lister

T = TypeVar("T")


class ListingRoutine(Routine):
    rerunnable = False

    def __init__(
        self,
        backend: Owner,
        variant: Variant,
        shape: Shape,
        inputs: Sequence[Footprint | Form],
        outputs: Sequence[Footprint],
        proof: Proof,
    ) -> None:
        self._backend, self._variant = backend, variant
        program = self._once("facts", lambda: apply_facts(variant.program, variant.facts))
        forms = [item if isinstance(item, Form) else item.form for item in inputs]
        whole = [
            number for number in program.written if _is_whole(program.arrays[number], forms[number], shape)
        ]
        memories = parts.plan_memories(program, [form.shape for form in forms], whole, backend.dialect)
        is_long = any(memory.is_long for memory in memories.values())
        if is_long:  # a second shader with such lists would be slow to compile, so the results are listed too
            program = self._once("all listed", partial(outputs_as_arrays, program))
            inputs, forms, whole = [*inputs, *outputs], [*forms, *(output.form for output in outputs)], []
        self._program, self._key = program, (tuple(whole), tuple(memories.items()))
        self._whole = {number: backend.footprint(forms[number]) for number in whole}
        self._listed = [number for number in program.written if number not in whole]
        # The proof has not counted the passes of the loops that fill those lists.
        self._short_loops = variant.short_loops and not is_long

        self._lister = self._make_lister(memories, shape, inputs, forms) if self._listed else None
        self._results = None
        if program.outputs or self._whole:
            results = self._plain("results", lambda: parts.only_results(program, memories, [*self._whole]))
            self._results = backend.prepare(results, shape, inputs, [*outputs, *self._whole.values()], proof)
        self._copies = [self._copy(footprint, proof) for footprint in self._whole.values()]

        self.shaders = [*(self._results.shaders if self._results else ())]
        if self._lister:
            self.shaders.append((self._lister.draw.shader, ()))
            names = ", ".join(program.arrays[number].name for number in self._listed)
            self.remarks = [
                f"below OpenGL 4.3, a shader lists the writes to {names}, and the host applies them"
            ]
        overflows = any(program.arrays[number].overflow for number in self._listed)
        self.can_fault = overflows or any(shader.reports for shader, _ in self.shaders)

    def _once(self, key: object, make: Callable[[], T]) -> T:
        if key not in self._variant.built:
            self._variant.built[key] = make()
        found: T = self._variant.built[key]
        return found

    def _plain(self, key: object, make: Callable[[], ir.Program]) -> Variant:
        return self._once((key, self._key), lambda: Variant(make(), frozenset(), self._short_loops, None))

    def _copy(self, footprint: Footprint, proof: Proof) -> Routine:
        form = footprint.form
        variant = self._plain((form.element, len(form.shape)), lambda: _copying(form))
        return self._backend.prepare(variant, form.shape, [footprint], [footprint], proof)

    def _make_lister(
        self,
        memories: Mapping[int, parts.Memory],
        shape: Shape,
        inputs: Sequence[Footprint | Form],
        forms: Sequence[Form],
    ) -> Lister:
        backend, name, point = self._backend, self._program.name, lay_out((), 1)
        if prod(shape) > INT_MAX:
            raise BackendError(
                f"kernel {name} runs over {prod(shape):,} elements, and below OpenGL 4.3 one that writes can "
                f'have {INT_MAX:,}.\nHint: split the work over several calls, or use mode="cpu".'
            )
        layouts = [item.layout if isinstance(item, Footprint) else point for item in inputs]
        packings = tuple(layout.packing for layout in layouts)

        def make() -> Listing:
            program = parts.only_writes(self._program, memories, self._listed)
            natives = any(type(statement) is ir.Call for statement in ir.walk(program.body))
            budget = backend.loop_budget if natives or not self._short_loops else None
            try:
                listing = to_listing(
                    program, packings, replace(backend.dialect, loop_budget=budget), backend.optimisations
                )
            except NeedsDoubles as error:
                raise backend.lacks_doubles(self._variant, error.span) from None
            backend.check_inputs(self._variant, listing.shader)
            return listing

        listing = self._once((packings, self._key), make)
        draw = Draw(name, Pass(listing.shader, (), (), True), "geometry", shape, point, forms, layouts, 0)
        backend.session.inside(backend.session.load, draw)
        return Lister(backend.session, listing, draw, prod(shape))

    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        session, pool = self._backend.session, self._backend.pool
        verdict = verdict or Verdict(())
        spares = [pool.acquire(footprint) for footprint in self._whole.values()]
        changes = session.inside(self._list, scalars, [*inputs, *outputs], verdict) if self._lister else []
        if self._results and verdict.fault is None:
            self._results.run(scalars, inputs, [*outputs, *(spare.buffer for spare in spares)], verdict)
            if self._results.can_fault:
                session.inside(bool)  # which runs the queue, and below OpenGL 4.3 learns of any fault
        if verdict.fault is None:
            # Ctrl-C must find all the arrays changed, or none.
            with signals_deferred() if changes or len(spares) > 1 else nullcontext():
                for own in changes:
                    session.inside(own.upload)
                for number, copy, spare in zip(self._whole, self._copies, spares, strict=True):
                    copy.run((), [spare.buffer], [inputs[number]], None)
        for spare in spares:
            pool.give_back(spare)
        if verdict.fault is not None and verdict.fault.cause is parts.FORGOTTEN:
            fault, verdict.fault = verdict.fault, None
            raise _too_long(fault, parts.most_copied(self._backend.dialect))

    def _list(self, scalars: Scalars, inputs: list[Any], verdict: Verdict) -> list[Changes]:
        assert self._lister is not None
        session = self._backend.session
        session.verify()
        session.await_fragments()
        changes = {n: Changes(session.transfers, inputs[n], self._program.arrays[n]) for n in self._listed}
        for records in self._lister.writes(scalars, inputs, verdict):
            for number, own in changes.items():
                own.add(records if len(changes) == 1 else records[records[:, 0] == number])
        for own in changes.values():
            verdict.fault = verdict.fault or own.finish()
        return list(changes.values())

    def discard(self) -> None:
        session = self._backend.session
        for routine in filter(None, [self._results, *self._copies]):
            routine.discard()
        if self._lister:
            session.inside(session.programs.discard, self._lister.draw.text)


def _is_whole(array: ir.ArrayInput, form: Form, shape: Shape) -> bool:
    """Whether the elements' parts make up all of the array, and are short enough to be their outputs."""
    leading, part = form.shape[: len(shape)], form.shape[len(shape) :]
    fits = 0 < prod(part) <= parts.SHORT_PART and 0 < len(form.shape) <= MAX_RANK
    return array.use == "own" and leading == shape and fits


def _copying(form: Form) -> ir.Program:
    element, rank = form.element, len(form.shape)
    indices = tuple(ir.coord(axis) for axis in reversed(range(rank)))
    loads = tuple(ir.Load(element.carrier, 0, indices, None, part) for part in range(element.parts))
    array = ir.ArrayInput("values", ArrayType(element, rank))
    return ir.Program("copy", rank, (), (array,), (ir.Output(None, element, ()),), ir.Block(loads, loads))


def _too_long(fault: ir.Fault, most: int) -> BackendError:
    return BackendError(
        f"kernel {fault.kernel}: {fault.cause}. Below OpenGL 4.3 an element keeps {most:,} "
        f"numbers of its parts, and of a longer part only the {parts.WINDOW} around its latest write.\n"
        f"{fault.span.quote()}\n"
        'Hint: use mode="cpu", or make each sweep along the part a loop of its own, outside any other, that '
        "gets the earlier ones' results only from the array."
    )
