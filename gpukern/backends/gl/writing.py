"""Runs kernels that write as compute shaders, from OpenGL 4.3. See `glsl/writes` in the transpiler."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

from gpukern_transpiler import ir
from gpukern_transpiler.glsl.layout import Layout, Packing, lay_out
from gpukern_transpiler.glsl.loops import loop_passes
from gpukern_transpiler.glsl.writes.ledger import LEDGER_WIDTH, Keeping
from gpukern_transpiler.glsl.writes.shaders import (
    PRIVATE_GROUP,
    WritingShader,
    kernel_shader,
    settling_shader,
)
from gpukern_transpiler.passes.prove import Proof

from ...core.form import Form, Shape, in_bytes
from ...core.verdicts import Verdict
from ...errors import BackendError
from ...storage.storage import Footprint
from ..base import Routine, Scalars, Variant
from . import inline
from .accounts import Terms, ledger_footprint, open_accounts, terms_for
from .buffers import Buffer
from .draws import Draw, Pass
from .owner import Owner
from .reports import StatusBuffer
from .signals import signals_deferred

_MOST_ELEMENTS = 2**31 - 2**25  # a shader numbers them in an int, with the idle ones of its last groups
_MOST_GROUPS = 65535  # along one axis
_MOST_PASSES = 60_000  # of a worker's loops in one dispatch; old llvmpipe stops them at 65,535
_FEWEST_TURNS = 64  # of a worker in one dispatch, or launching them takes longer than it saves
_FEWEST_SHARED_OUT = 2**16  # elements


class _Step(NamedTuple):
    source: WritingShader
    draw: Draw
    numbers: range  # the first of each dispatch


def prepare(
    backend: Owner,
    variant: Variant,
    shape: Shape,
    inputs: Sequence[Footprint | Form],
    outputs: Sequence[Footprint],
    proof: Proof,
) -> Routine | None:
    """None if the kernel needs more images, or a larger ledger, than the driver has."""
    program, arrays, passes = variant.program, [*inputs, *outputs], loop_passes(proof)
    forms = [item if isinstance(item, Form) else item.form for item in arrays]
    layouts = [item.layout if isinstance(item, Footprint) else lay_out((), 1) for item in arrays]
    elements, rows, row_texels = prod(shape), prod(shape[:-1]), (shape[-1] + 3) // 4
    if 4 * rows * row_texels > _MOST_ELEMENTS:
        raise BackendError(
            f"kernel {program.name} writes and runs over {elements:,} elements, and the limit on OpenGL is "
            f"{_MOST_ELEMENTS:,}, with rows padded to a multiple of 4.\nHint: split it over several calls."
        )
    turns = _MOST_PASSES // (5 * passes + 6)  # a texel's elements may be computed in turn
    workers = _workers(backend, program) if elements >= _FEWEST_SHARED_OUT and turns >= _FEWEST_TURNS else 0
    terms = terms_for(proof, layouts, elements, workers)
    keeping = {array: own.keeping for array, own in terms.items()}
    kernel, settling = _shaders(backend, variant, keeping, [layout.packing for layout in layouts])

    count = elements if kernel.shader.by_element else rows * row_texels
    invocations, each = (workers, workers * turns) if "private" in keeping.values() else (count, count)
    layouts, words = open_accounts(program, layouts, terms, _groups(invocations, kernel.group)[0])
    most_words = min(LEDGER_WIDTH * backend.limits.side, 4 * backend.limits.texels)
    if words > most_words or sum(kernel.shader.planes) > backend.compute_limits.outputs:
        return None

    def step(source: WritingShader, numbers: range, invocations: int, passes: int) -> _Step:
        made = Pass(source.shader, (), source.declined, rerunnable=False)
        grid = Layout(Packing.FOLDED, (numbers.stop, 1), rows, row_texels)
        draw = Draw(program.name, made, "compute", shape, grid, forms, layouts, passes)
        draw.groups = _groups(invocations, source.group)
        backend.session.inside(backend.session.load, draw)
        return _Step(source, draw, numbers)

    steps = [step(kernel, range(0, count, each), invocations, passes)]
    for array, own in terms.items():
        steps.append(step(settling[array], range(0, own.texels, own.texels), own.texels, 0))
    spares = [footprint for array in kernel.rehearsed if isinstance(footprint := arrays[array], Footprint)]
    routine = WritingRoutine(backend, steps, ledger_footprint(words) if words else None, spares)
    routine.remarks = _remarks(program, terms, kernel, words)
    return routine


def _shaders(
    backend: Owner, variant: Variant, keeping: Mapping[int, Keeping], packings: Sequence[Packing]
) -> tuple[WritingShader, dict[int, WritingShader]]:
    """The kernel's own, and the one that settles each account."""
    if (key := (*keeping.items(), *packings)) not in variant.built:
        program, dialect = variant.program, replace(backend.dialect, compute=True, inline=False)
        uncounted = _calls_natives(program) or "hashed" in keeping.values()
        budget = backend.loop_budget if uncounted or not variant.short_loops else None
        # There can be no second try, so passes are saved from the start wherever they may run out.
        own = replace(dialect, loop_budget=budget, thrifty=budget is not None and not variant.short_loops)
        kernel = kernel_shader(program, variant.facts, packings, keeping, own, backend.optimisations)
        backend.check_inputs(variant, kernel.shader, backend.compute_limits)
        settling = {array: settling_shader(program, array, how, dialect) for array, how in keeping.items()}
        variant.built[key] = kernel, settling
    found: tuple[WritingShader, dict[int, WritingShader]] = variant.built[key]
    return found


def _groups(invocations: int, group: int) -> tuple[int, int, int]:
    count = -(-invocations // group)
    rows = -(-count // _MOST_GROUPS)
    return -(-count // rows), rows, 1


def _calls_natives(program: ir.Program) -> bool:
    return any(type(statement) is ir.Call for statement in ir.walk(program.body))


def _workers(backend: Owner, program: ir.Program) -> int:
    """How many invocations could share all the elements, each with totals of its own; 0 if none should.

    On llvmpipe an atomic operation takes five times as long as a load and a store, and there are few threads.
    """
    if backend.session.context.llvmpipe is None or _calls_natives(program):  # which may have state, or loops
        return 0
    return PRIVATE_GROUP * min(max(inline.driver_threads(), 1), 32)


def _remarks(program: ir.Program, terms: Mapping[int, Terms], kernel: WritingShader, words: int) -> list[str]:
    remarks = [f"writes to {program.arrays[array].name} are combined {own}" for array, own in terms.items()]
    if words:
        remarks.append(f"that borrows {in_bytes(ledger_footprint(words).nbytes)} during the call")
    if kernel.surveys:
        remarks.append(
            "the kernel runs twice: first to learn which writes stay, or how large the addends are"
        )
    return remarks


class WritingRoutine(Routine):
    """Its dispatches depend on each other and on what it borrows, so they are made at once, not queued."""

    rerunnable = False

    def __init__(
        self, backend: Owner, steps: list[_Step], ledger: Footprint | None, spares: list[Footprint]
    ) -> None:
        self.backend, self.session = backend, backend.session
        self.steps, self.ledger, self.spares = steps, ledger, spares
        self.shaders = [(draw.shader, draw.declined) for _, draw, _ in steps[:1]]
        self.can_fault = any(draw.shader.reports for _, draw, _ in steps)

    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        pool = self.backend.pool
        lent = [pool.acquire(footprint) for footprint in (*self.spares, self.ledger) if footprint]
        buffers = [storage.buffer for storage in lent]
        self.session.inside(self._run, scalars, [*inputs, *outputs], buffers, verdict)
        for storage in lent:
            pool.give_back(storage)

    def _run(self, scalars: Scalars, arrays: list[Any], lent: list[Buffer], verdict: Verdict | None) -> None:
        session, first = self.session, self.steps[0]
        for step in self.steps:
            session.reload(step.draw)  # now, since a failure must not come between two dispatches
        stand_ins = list(arrays)
        for array, spare in zip(first.source.rehearsed, lent, strict=False):
            session.copy(arrays[array], spare)
            stand_ins[array] = spare
        if self.ledger is not None:
            session.zero(lent[-1])
            lent[-1].bind_image(0, True, True, 0, 0)
        session.await_fragments()
        with signals_deferred():  # an array is never left half written
            session.gl.memory_barrier()
            if first.source.surveys:
                self._dispatch(first, scalars, stand_ins, verdict, surveying=True)
            for step in self.steps:
                self._dispatch(step, scalars, arrays, verdict)

    def _dispatch(
        self,
        step: _Step,
        scalars: Scalars,
        arrays: list[Any],
        verdict: Verdict | None,
        surveying: bool = False,
    ) -> None:
        session, (source, draw, numbers), unit = self.session, step, 1
        program = session.reload(draw)
        if (words := draw.fixed_words or draw.words(scalars)) != program.last_words:
            program.set_words(words)
        program.set_uniform("gk_surveying", surveying)
        for texture_unit, array in draw.units:
            arrays[array].bind(texture_unit)
        for array in source.images:
            arrays[array].bind_image(unit, True, True, 0, 0)
            unit += arrays[array].format.planes
        if draw.shader.reports:
            assert verdict is not None and isinstance(session.reports, StatusBuffer)
            session.reports.assign(program, draw, verdict)
        for start in numbers:
            program.set_uniform("gk_range", (start, min(start + numbers.step, numbers.stop)))
            if draw.watched:  # llvmpipe does all the work before the call returns
                program.share_next_launch(session.context)
            session.dispatch(program, draw)
            session.gl.memory_barrier()
        session.unawaited_work += numbers.stop * (1 if draw.shader.first_loop is None else 4096)

    def is_cold(self) -> bool:
        return any(draw.program is None or draw.program.last_words is None for _, draw, _ in self.steps)

    def discard(self) -> None:
        for step in self.steps:
            self.session.inside(self.session.programs.discard, step.draw.text)
