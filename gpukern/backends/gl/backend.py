"""Kernels as shaders, behind the interface that every back end has."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.compiler import only_outputs
from gpukern_transpiler.errors import Span
from gpukern_transpiler.glsl.dialect import Dialect, NeedsDoubles
from gpukern_transpiler.glsl.layout import SINGLE_WORDS, WORDS, Format, Layout, is_wide, lay_out
from gpukern_transpiler.glsl.loops import loop_passes
from gpukern_transpiler.glsl.pipeline import output_groups, to_shader
from gpukern_transpiler.glsl.shader import Shader
from gpukern_transpiler.glsl.spellings import word_count
from gpukern_transpiler.passes.prove import Proof

from ...core.form import Array, Form, Shape, in_bytes
from ...core.verdicts import Verdict
from ...errors import BackendError
from ...storage.storage import Footprint
from .. import reruns
from ..base import Backend, Info, Launcher, NotOffered, Repetition, Routine, Scalars, Variant, too_large
from . import devices, enums, inline, probes
from .buffers import Buffer
from .context import Context
from .draws import Draw, Pass
from .limits import Limits, limits_of
from .retrying import RetryingRoutine
from .session import Session, just_draw

_WORK_OF_A_DRAW = 2**10  # beside its texels
_MUCH_WORK = 2**18  # in texels; more than this is started at once, and awaited with the GIL released
_SAFE_PASSES = 10_000  # no driver is known to stop a loop this short, so nothing need be probed


class GLBackend(Backend):
    mode = "gpu"
    uses_opengl = True

    def __init__(self, context: Context, stage: str) -> None:
        super().__init__()
        self.context = context
        self.session = Session(context, self.programs)
        self.batch = self.session.inside  # type: ignore[method-assign]
        self.refusal = context.refusal if context.shared else None
        self.session.inside(self._start, stage)

    def _start(self, stage: str) -> None:
        context, session, memory = self.context, self.session, self.session.memory
        gl = context.gl
        version = max(known for known in (330, 400, 430) if known <= gl.version_code)
        if stage == "compute" and version < 430:
            raise NotOffered(f'stage="compute" needs OpenGL 4.3, and this driver has {context.version}')
        memory.scratch = memory.allocate((1, 1), WORDS, target=True)
        memory.use_scratch()
        may_choose = stage == "auto" and version >= 430
        if may_choose and not context.software:
            stage = "compute" if probes.compute_is_ahead(context, memory.scratch) else "fragment"
        compute = stage == "compute"
        self._may_compute = compute or may_choose
        self.has_doubles = version >= 400 or "GL_ARB_gpu_shader_fp64" in gl.extensions
        self.dialect = Dialect(
            version,
            doubles=self.has_doubles,
            exact_maths="llvmpipe" in context.renderer,
            indexed_stores="softpipe" not in context.renderer,
            relays_words=context.llvmpipe is not None and context.llvmpipe < (25, 0),
            slow_conversions=context.llvmpipe is not None and context.llvmpipe >= (25, 0),
            # More of a host's state, such as its alpha test, would have a say in such a target.
            normalised_bytes=context.llvmpipe is not None and not context.shared,
            compute=compute,
            inline=may_choose and not compute and self.optimisations.inline and inline.pays(context),
        )
        if self.dialect.normalised_bytes:
            gl.disable_direct(enums.DITHER)
        session.start(self.dialect, self.loops_cut)
        self.limits = limits_of(context, compute)
        self.lists_writes = not self.dialect.storage_buffers

    @cached_property
    def loop_budget(self) -> int | None:
        return self.session.inside(probes.loop_budget, self.context, self.session.memory.scratch)

    @cached_property
    def compute_limits(self) -> Limits:
        return self.session.inside(limits_of, self.context, True)

    def loops_are_short(self, proof: Proof) -> bool:
        # A texel's four elements may share the budget, and unrolling by four adds a loop for the remainder.
        passes = 5 * loop_passes(proof)
        return passes < _SAFE_PASSES or self.loop_budget is None or passes < self.loop_budget

    def loops_cut(self, draw: Draw) -> ir.Fault:
        assert draw.shader.first_loop is not None
        return ir.Fault(
            ir.FaultKind.LOOP_LIMIT,
            f"the driver, {self.context.renderer}, stopped its loops early: it allows {self.loop_budget:,} "
            "passes of all loops together, shared between neighbouring elements",
            draw.shader.first_loop,
            draw.name,
            'if the loop is meant to be this long, use Mesa 25 or later, a hardware driver or mode="cpu", '
            "or split the work over several calls",
        )

    def info(self) -> Info:
        quirks = []
        if self.loop_budget is not None:
            quirks.append(f"loops stop after {self.loop_budget:,} passes in all; that raises LoopLimitError")
        if not self.dialect.precise:
            quirks.append("no `precise`: float results go through a barrier that keeps their order")
        if not self.has_doubles:
            quirks.append("no doubles: float64 can be stored, compared and converted, but not computed with")
        if not self.dialect.indexed_stores:
            quirks.append("writes at a variable index go astray: a local list is written item by item")
        if not self.dialect.storage_buffers:
            quirks.append("no storage buffers: a call that can fault waits for its draw")
        if self.dialect.inline:
            quirks.append("waking its threads is slow: small draws run inline, as vertex shaders")
        limits = {
            "texture side": self.limits.side,
            "elements": 4 * self.limits.texels,
            "arrays per kernel": self.limits.arrays,
            "outputs per kernel": 2**31 - 1,  # they take as many draws as they need
            "numbers per kernel": self.limits.numbers,
        }
        context, stage = self.context, self.dialect.stage
        return Info(
            self.mode, context.renderer, context.version, context.software, stage, limits, tuple(quirks)
        )

    def devices(self) -> list[str]:
        return devices.list_devices()

    def footprint(self, form: Form) -> Footprint:
        layout = lay_out(form.shape, self.limits.side)
        width, height = layout.size
        if height > self.limits.side or width * height > self.limits.texels:
            most = 4 * self.limits.texels
            size = in_bytes(most * form.element.dtype.itemsize)
            raise too_large(
                form, f"the limit is {most:,} elements ({size}), with rows padded to a multiple of 4"
            )
        format = Format.of(form.element, self.dialect.normalised_bytes)
        return Footprint(form, (*layout.size, *format), format.bytes_for(layout.size), layout)

    def allocate(self, footprint: Footprint) -> Buffer:
        size, format = footprint.layout.size, Format.of(footprint.form.element, self.dialect.normalised_bytes)
        format = SINGLE_WORDS if footprint.key[0] is SINGLE_WORDS else format  # type: ignore[index]
        return self.session.inside(self.session.memory.allocate, size, format, not self.dialect.compute)

    def free(self, buffer: Buffer) -> None:
        self.session.inside(self.session.memory.free, buffer)

    def trim(self) -> None:
        self.session.inside(self.session.memory.trim)

    def sweep(self, wanted: Iterable[Buffer]) -> None:
        self.session.sweep(wanted)

    def write(self, buffer: Buffer, footprint: Footprint, values: Array) -> None:
        self.session.inside(self.session.transfers.write, buffer, footprint.layout, values)

    def write_strips(self, buffer: Buffer, footprint: Footprint, strips: Iterable[Array]) -> None:
        width, height = footprint.layout.size
        if footprint.form.shape != (height, width, 4) or buffer.format.planes > 1:
            super().write_strips(buffer, footprint, strips)
            return
        top = 0
        for strip in strips:
            self.session.inside(buffer.textures[0].write, strip, (0, top, width, len(strip)))
            top += len(strip)

    def read(self, buffer: Buffer, footprint: Footprint, out: Array | None = None) -> Array:
        session, form = self.session, footprint.form
        values = np.empty(form.shape, form.element.dtype) if out is None else out
        if session.unawaited_work + session.queued_work >= _MUCH_WORK:
            self.finish()  # the read would wait too, but holding the GIL
        session.inside(session.read, buffer, footprint.layout, values)
        session.unawaited_work = 0
        return values

    def zero(self, buffer: Buffer) -> None:
        self.session.inside(self.session.zero, buffer)

    def copy(self, source: Buffer, target: Buffer, footprint: Footprint) -> None:
        self.session.inside(self.session.copy, source, target)

    def collect(self) -> None:
        self.session.inside(self.session.collect)

    def finish(self) -> None:
        self.session.inside(self.context.wait)

    def close(self) -> None:
        self.session.queue.clear()
        with suppress(BackendError):  # a lost context has nothing left to release
            self.session.inside(self.session.release_all)
        self.programs.entries.clear()
        self.context.close()

    def prepare(
        self,
        variant: Variant,
        shape: Shape,
        inputs: Sequence[Footprint | Form],
        outputs: Sequence[Footprint],
        proof: Proof,
    ) -> Routine:
        if variant.program.written:
            return self._prepare_writes(variant, shape, inputs, outputs, proof)
        forms = [item if isinstance(item, Form) else item.form for item in inputs]
        layouts = [item.layout if isinstance(item, Footprint) else lay_out((), 1) for item in inputs]
        by_element = self._may_compute and any(is_wide(output.shape) for output in variant.program.outputs)
        most_planes = min(self.limits.outputs, (self.compute_limits if by_element else self.limits).outputs)
        name, stage, passes = variant.program.name, self.dialect.stage, loop_passes(proof)
        tries_near = self.session.trials is not None

        def draw_of(numbers: tuple[int, ...], thrifty: bool) -> Draw:
            target = outputs[numbers[0]].layout
            if by_element and is_wide(variant.program.outputs[numbers[0]].shape):
                # A fragment writes one texel of a texture, but a compute shader can write all an element's.
                grid = lay_out((*shape, 4), self.limits.side)
                source = self._pass(variant, numbers, grid, layouts, thrifty, target)
                if _fits(source.shader, self.compute_limits):
                    return Draw(name, source, stage, shape, grid, forms, layouts, passes, target, tries_near)
            source = self._pass(variant, numbers, target, layouts, thrifty)
            return Draw(name, source, stage, shape, target, forms, layouts, passes, None, tries_near)

        def routine(thrifty: bool) -> GLRoutine:
            draws = [draw_of(numbers, thrifty) for numbers in output_groups(variant.program, most_planes)]
            for draw in draws:
                self.session.reports.admit(draw)
                self.session.inside(self.session.load, draw)
            return GLRoutine(self, draws)

        usual = routine(thrifty=False)
        may_help = usual.rerunnable and any(draw.shader.may_waste_passes for draw in usual.draws)
        if may_help and not self.loops_are_short(proof):
            return RetryingRoutine(self.session, usual, lambda: routine(thrifty=True))
        return usual

    def _prepare_writes(
        self,
        variant: Variant,
        shape: Shape,
        inputs: Sequence[Footprint | Form],
        outputs: Sequence[Footprint],
        proof: Proof,
    ) -> Routine:
        if self.dialect.storage_buffers:
            from . import writing  # here, to keep it out of start-up

            if routine := writing.prepare(self, variant, shape, inputs, outputs, proof):
                return routine

        # Below OpenGL 4.3, or past its limits, a shader can write only to its own fragment.
        from .listing import sweeps

        return sweeps.prepare(self, variant, shape, inputs, outputs, proof)

    def _pass(
        self,
        variant: Variant,
        outputs: tuple[int, ...],
        target: Layout,
        inputs: list[Layout],
        thrifty: bool,
        wide: Layout | None = None,
    ) -> Pass:
        packings = [layout.packing for layout in inputs]
        wide_packing = wide.packing if wide else None
        key = (outputs, thrifty, target.packing, wide_packing, *packings)
        if key not in variant.built:
            program = only_outputs(variant.program, outputs)
            natives = any(type(statement) is ir.Call for statement in ir.walk(program.body))
            budget = self.loop_budget if natives or not variant.short_loops else None
            dialect = replace(self.dialect, loop_budget=budget, thrifty=thrifty)
            dialect = replace(dialect, compute=True) if wide else dialect
            try:
                shader, declined = to_shader(
                    program,
                    variant.facts,
                    target.packing,
                    packings,
                    dialect,
                    self.optimisations,
                    wide_packing,
                )
            except NeedsDoubles as error:
                raise self.lacks_doubles(variant, error.span) from None
            self.check_inputs(variant, shader)
            variant.built[key] = Pass(shader, outputs, declined, reruns.may_rerun(program))
        found: Pass = variant.built[key]
        return found

    def check_inputs(self, variant: Variant, shader: Shader, limits: Limits | None = None) -> None:
        limits = limits or self.limits
        arrays, numbers = "reads {} arrays", "takes {} separate numbers"
        if len(shader.samplers) > len({array for _, array in shader.samplers}):
            arrays += ", counting one of an 8-byte type as two and one of complex128 as four"
        if (words := sum(word_count(uniform.type) for uniform in shader.uniforms)) > len(shader.uniforms):
            numbers += ", counting one of 64 bits as two"
        self._check_limit(variant, len(shader.samplers), limits.arrays, arrays)
        self._check_limit(variant, words, limits.numbers, numbers)

    def lacks_doubles(self, variant: Variant, span: Span | None) -> BackendError:
        where = f", in line {span.line} of {span.function} (`{span.text.strip()}`)" if span else ""
        return BackendError(
            f"kernel {variant.program.name} computes in float64{where}, and {self.context.renderer} has no "
            'doubles.\nHint: use mode="cpu". If 7 digits are enough, give a kernel precision="single", '
            "and convert arrays with astype(float32)."
        )

    def _check_limit(self, variant: Variant, count: int, limit: int, what: str) -> None:
        if count > limit:
            raise BackendError(
                f"kernel {variant.program.name} {what.format(count)}, and the limit on "
                f"{self.context.renderer} is {limit}.\nHint: stack them in fewer arrays, or split the kernel."
            )


def _fits(shader: Shader, limits: Limits) -> bool:
    words = sum(word_count(uniform.type) for uniform in shader.uniforms)
    return len(shader.samplers) <= limits.arrays and words <= limits.numbers


class GLRoutine(Routine):
    def __init__(self, backend: GLBackend, draws: list[Draw]) -> None:
        self.session = backend.session
        self.most_queued = 0 if backend.context.shared else _MUCH_WORK
        self.draws = draws
        self.shaders = [(draw.shader, draw.declined) for draw in draws]
        self.inline = any(draw.stage == "vertex" for draw in draws)
        self.can_fault = any(draw.shader.reports for draw in draws)
        self.rerunnable = all(draw.rerunnable for draw in draws)
        texels = sum(d.size[0] * d.size[1] * (1 if d.shader.first_loop is None else 4096) for d in draws)
        self.work = _WORK_OF_A_DRAW + texels

    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        session = self.session
        for draw in self.draws:
            session.queue.append((draw, scalars, inputs, outputs, verdict))
        session.queued_work = queued = session.queued_work + self.work
        if queued >= self.most_queued:
            session.inside(just_draw)

    def launcher(self) -> Launcher | None:
        return self._queue_draw if len(self.draws) == 1 and not self.can_fault else None

    def _queue_draw(self, scalars: Scalars, inputs: list[Any], outputs: list[Any]) -> None:
        """`run` for one draw. Without its loop, a replayed call takes 4% less time."""
        session = self.session
        session.queue.append((self.draws[0], scalars, inputs, outputs, None))
        session.queued_work = queued = session.queued_work + self.work
        if queued >= self.most_queued:
            session.inside(just_draw)

    def repeat(
        self,
        scalars: Scalars,
        inputs: list[Any],
        outputs: list[Any],
        verdict: Verdict | None,
        repetition: Repetition,
    ) -> None:
        """Steps go into the queue in batches, so that all that Python does for each is to make its draws."""
        if repetition.keys:
            self.session.inside(super().repeat, scalars, inputs, outputs, verdict, repetition)
            return
        session, (first, later) = self.session, repetition.first_and_later(inputs, outputs)
        two_steps = [(draw, scalars, *step, verdict) for step in later for draw in self.draws]
        pairs, odd = divmod(repetition.times - 1, 2)
        self.run(scalars, *first, verdict)
        while pairs and (verdict is None or verdict.fault is None):
            batch = min(pairs, 1 + _MUCH_WORK // (2 * self.work))
            session.queue.extend(two_steps * batch)
            session.queued_work += 2 * batch * self.work
            session.inside(just_draw)
            pairs -= batch
        if odd:
            self.run(scalars, *later[0], verdict)

    def is_cold(self) -> bool:
        return any(draw.program is None or draw.program.last_words is None for draw in self.draws)

    def discard(self) -> None:
        for text in [text for draw in self.draws for text in draw.texts]:
            self.session.inside(self.session.programs.discard, text)
