"""Everything that happens with the context current: the queue of draws, and the programs they need."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from math import prod
from typing import Any, TypeVar

import moderngl

from gpukern_transpiler import ir
from gpukern_transpiler.glsl.dialect import Dialect
from gpukern_transpiler.glsl.formats import kind
from gpukern_transpiler.glsl.layout import Layout

from ...core.form import Array
from ...core.verdicts import Verdict
from ...errors import BackendError
from ..base import Scalars
from ..programs import ProgramCache
from . import enums
from .angles import Trials, are_needed
from .buffers import Buffer
from .context import Context, lost
from .draws import Draw
from .evict import evict
from .internals import unwrapped
from .memory import Memory
from .reports import SampleCount, StatusBuffer
from .shaders import Program, compile_shader
from .signals import signals_deferred
from .transfers import Transfers
from .watch import ComputeWatch, QueryWatch

T = TypeVar("T")

_STRIP, _TRIANGLES = moderngl.TRIANGLE_STRIP, moderngl.TRIANGLES
_ALL_BARRIERS = enums.ALL_BARRIER_BITS
_ZERO = """#version 330
layout(location = 0) out uvec4 planes[4];
void main() { planes[0] = planes[1] = planes[2] = planes[3] = uvec4(0); }"""


def _copying(planes: int, kind: str) -> str:
    copies = (f"copies[{k}] = texelFetch(planes[{k}], ivec2(gl_FragCoord.xy), 0);" for k in range(planes))
    return f"""#version 330
uniform {kind}sampler2D planes[{planes}];
layout(location = 0) out {kind}vec4 copies[{planes}];
void main() {{ {" ".join(copies)} }}"""


def just_draw() -> None:
    """Work for `inside` that needs nothing of the queue's draws but that they have been started."""


class Session:
    """Entering a context costs a third as much as a small draw, so draws are queued and run in batches.

    `inside` runs the queue before anything else, which keeps all work in the order it was asked for.
    """

    def __init__(self, context: Context, programs: ProgramCache) -> None:
        self.context = context
        self.gl = context.gl
        self.programs = programs
        self.queue: deque[tuple[Draw, Scalars, list[Any], list[Any], Verdict | None]] = deque()
        self.queued_work = self.unawaited_work = 0
        self.entered = False
        self.memory = Memory(context, self._evict)
        self._zero: Program | None = None
        self.feedback: Any = None  # made by the first kernel that lists its writes

    def start(self, dialect: Dialect, loops_cut: Callable[[Draw], ir.Fault]) -> None:
        """The context is current, as WGL needs it to be when a function is looked up."""
        self.transfers = Transfers(self.context, lambda buffer: self.memory.framebuffer([buffer]))
        self.reports = (StatusBuffer if dialect.storage_buffers else SampleCount)(self.context, loops_cut)
        self.dialect = dialect
        self.fragment_watch = QueryWatch(self.context, enums.SAMPLES_PASSED)
        self.triangle_watch = QueryWatch(self.context, enums.PRIMITIVES_GENERATED)
        self.compute_watch = ComputeWatch(self.context) if dialect.compute else None
        self.trials = Trials(self.context, self.queue) if are_needed(self.context, dialect) else None
        self._memory_barrier = unwrapped(self.gl).memory_barrier

    def inside(self, work: Callable[..., T], *args: Any) -> T:
        if self.entered:
            if self.queue:
                self._run_queue()
            return work(*args)
        try:
            self.context.enter()
            self.entered = True
            if self.queue:
                self._run_queue(work is just_draw)
            result = work(*args)
            if self.queue:
                self._run_queue(work is just_draw)
            self.context.check()
            self.entered = False
            self.context.leave()  # not in a `finally`, where Ctrl-C would keep other threads out for good
        except BaseException:
            self.entered = False
            try:
                self.context.leave()
            finally:
                self.context.leave()
            raise
        return result

    def verify(self) -> None:
        """Raise if the driver has dropped a draw. It waits for the draws that are watched."""
        if self.fragment_watch.expected:
            self.fragment_watch.verify()
        if self.triangle_watch.expected:
            self.triangle_watch.verify()
        if self.compute_watch is not None:
            self.compute_watch.verify()

    def read(self, buffer: Buffer, layout: Layout, out: Array) -> None:
        self.verify()
        self.await_fragments()
        self.transfers.read(buffer, layout, out)

    def await_fragments(self) -> None:
        """Call this before anything but a fragment shader reads a texture.

        llvmpipe does not wait for a draw on the texture if an earlier draw, also pending, only reads it.
        """
        if self.context.llvmpipe is not None:
            self.context.wait()

    def collect(self) -> None:
        self.verify()
        self.reports.collect()

    def before_image_stores(self) -> None:
        """Call this after drawing outside the queue.

        Without a barrier, a later image store may overtake that draw's reads and writes of the same texture.
        """
        if self.dialect.compute or self.dialect.inline:
            self._memory_barrier(_ALL_BARRIERS, False)

    def _evict(self) -> None:
        dialect = replace(self.dialect, compute=self.compute_watch is not None)
        evict(self.context, dialect, self.memory.scratch, geometry=self.feedback is not None)

    def sweep(self, wanted: Iterable[Buffer]) -> None:
        """Free the buffers that Ctrl-C caught on their way into the pool, or out of it."""
        for buffer in self.memory.buffers.difference(wanted, [self.memory.scratch]):
            self.inside(self.memory.free, buffer)

    def zero(self, buffer: Buffer) -> None:
        if self._zero is None:
            with signals_deferred():
                self._zero = Program(self.gl, _ZERO)
        self.memory.framebuffer([buffer]).use()
        self.fragment_watch.draw("clear()", prod(buffer.size), self._zero.cover)
        self.before_image_stores()

    def copy(self, source: Buffer, target: Buffer) -> None:
        format = source.format
        text = _copying(format.planes, kind(format))
        program = self.cached(text, lambda: Program(self.gl, text))
        self.context.reserve(format.planes, 1)
        program.linked["planes"].value = list(range(format.planes)) if format.planes > 1 else 0
        source.bind(0)
        self.memory.framebuffer([target]).use()
        self.fragment_watch.draw("a copy", prod(target.size), program.cover)
        self.before_image_stores()

    def cached(self, key: str, make: Callable[[], Any]) -> Any:
        """An entry of the program cache. If it has to be made, signals wait until the cache owns it."""
        known = self.programs.entries.get(key)
        if known is not None and not getattr(known, "released", False):
            return self.programs.get(key, make)
        with signals_deferred():
            return self.programs.get(key, make)

    def load(self, draw: Draw) -> Program:
        """The draw's program, from the cache or compiled now."""
        found = self.cached(draw.text, lambda: self._compile(draw))
        if isinstance(found, Exception):
            raise type(found)(*found.args)
        if draw.stage == "compute" and self.compute_watch is None:
            with signals_deferred():
                self.compute_watch = ComputeWatch(self.context)
        self.context.reserve(len(draw.shader.samplers), sum(draw.shader.planes))
        program: Program = found
        if program.last_words is None:
            program.share_next_launch(self.context)
        draw.program = program
        return program

    def _compile(self, draw: Draw) -> Program | Exception:
        program = compile_shader(self.gl, draw.shader, draw.text, draw.stage, draw.name)
        self.context.check()
        return program

    def _run_queue(self, may_leave_trials: bool = False, uninterruptible: bool = False) -> None:
        """A draw leaves the queue only once it has been made, so after Ctrl-C it may be made again.

        From the first draw that must not be, signals wait until the queue is empty.
        """
        queue, trials, touch = self.queue, self.trials, self.programs.entries.move_to_end
        self.unawaited_work += self.queued_work
        self.queued_work = 0
        threads_idle, ready, barrier = False, None, self._memory_barrier
        while queue:
            if place := trials.count if trials else 0:
                assert trials is not None
                if place == len(queue) and may_leave_trials:
                    break
                if place == len(queue) or not trials.may_wait():
                    trials.judge()
                    ready = None
                    continue
            draw, scalars, inputs, outputs, verdict = queue[place]
            if draw is not ready:  # a loop makes the same draw again and again
                if not draw.rerunnable and not uninterruptible:
                    with signals_deferred():
                        return self._run_queue(uninterruptible=True)
                if draw.program is None or draw.program.released:
                    program = self.reload(draw)
                else:
                    program = draw.program
                    touch(draw.text)
                if (fixed := draw.fixed_words) is not None and fixed != program.last_words:
                    program.set_words(fixed)
                reports = self.reports if draw.shader.reports else None
                ready, stage = draw, draw.stage
                if trials and draw.is_near:
                    trials.bind()
            if fixed is None and (words := draw.words(scalars)) != program.last_words:
                program.set_words(words)
            for unit, array in draw.units:
                inputs[array].bind(unit)
            if type(reports) is StatusBuffer:
                assert verdict is not None
                reports.assign(program, draw, verdict)
            if stage == "fragment":
                threads_idle = False
                if len(outputs) == 1 and draw.plain and type(reports) is not SampleCount:
                    outputs[0].bind_target()
                    program.launch(_STRIP, draw.vertices, 0, -1)
                else:
                    self._draw(program, draw, [outputs[number] for number in draw.outputs], verdict)
                    ready = None
            else:
                for unit, number in draw.images:
                    outputs[number].bind_image(unit, False, True, 0, 0)
                if stage == "compute":
                    self.dispatch(program, draw)
                else:
                    if not threads_idle:  # they may be reading what this overwrites
                        self.context.wait()
                        threads_idle = True
                    program.launch(_TRIANGLES, draw.vertices, 0, -1)
                # What was stored may next be fetched, read back, uploaded over, drawn on or stored to.
                barrier(_ALL_BARRIERS, False)
            if draw.is_near and trials:
                trials.add(inputs, outputs)
            else:
                queue.popleft()

    def reload(self, draw: Draw) -> Program:
        try:
            return self.load(draw)
        except BackendError as error:  # it compiled once, so the driver is failing
            raise lost(error) from None

    def dispatch(self, program: Program, draw: Draw) -> None:
        if not self.dialect.compute:  # or its stores might overtake the fragments of earlier draws
            self._memory_barrier(_ALL_BARRIERS, False)
        if draw.watched:
            assert self.compute_watch is not None
            self.compute_watch.dispatch(f"kernel {draw.name}", program, draw.groups)
            return
        if program.counting:
            program.set_tally(-1)
        program.launch(*draw.groups)

    def _draw(self, program: Program, draw: Draw, targets: list[Buffer], verdict: Verdict | None) -> None:
        """A fragment shader that has several targets, whose fragments are counted, or that has to wait."""
        # llvmpipe runs its vertex shader at once, and its threads may be drawing what that reads.
        if draw.waits:
            self.context.wait()
        framebuffer = self.memory.framebuffer(targets)
        framebuffer.use()
        if draw.shader.reports and isinstance(self.reports, SampleCount):
            assert verdict is not None
            self.reports.draw(program, draw, verdict, framebuffer, targets[0])
        elif draw.watched:
            self._draw_watched(program, draw)
        else:
            program.launch(_STRIP, draw.vertices, 0, -1)

    def _draw_watched(self, program: Program, draw: Draw) -> None:
        watch, count = self.fragment_watch, prod(draw.size)
        if self.context.llvmpipe is not None:
            # This draws nothing, but applies the new state. Otherwise the query would begin on the previous
            # target, which would cost a hand-over to llvmpipe's threads and keep that texture alive.
            program.launch(_STRIP, 1, 0, -1)
            # Counting fragments slows a light shader by a twentieth, and llvmpipe never stops part way.
            if draw.shader.first_loop is None:
                watch, count = self.triangle_watch, draw.vertices - 2
        watch.draw(f"kernel {draw.name}", count, program.run, _STRIP, draw.vertices, 0, -1)

    def release_all(self) -> None:
        self.memory.release_all()
        self.programs.clear()
        watches = self.fragment_watch, self.triangle_watch, self.compute_watch
        for resource in (self._zero, self.feedback, self.reports, self.trials, *watches):
            if resource is not None:
                resource.release()
