"""The two ways in which a shader tells the host of a fault. The context is current."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeAlias

import moderngl
import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.glsl.body import FIRST_CHECK, NO_FAULT

from ...core.verdicts import Verdict
from ...errors import BackendError
from .buffers import Buffer
from .context import Context
from .draws import Draw
from .internals import unwrapped
from .shaders import Program
from .watch import dropped

Area: TypeAlias = tuple[int, int, int, int]  # x, y, width and height

_SLOTS = 1024
_CLEAN = b"\xff" * 4 * _SLOTS


class Reports:
    def __init__(self, loops_cut: Callable[[Draw], ir.Fault]) -> None:
        self._loops_cut = loops_cut

    def admit(self, draw: Draw) -> None:
        """Raise if the draw's faults cannot be reported in this way."""

    def record(self, verdict: Verdict, draw: Draw, code: int) -> None:
        if code != NO_FAULT and verdict.fault is None:
            checks = draw.shader.faults
            verdict.fault = checks[code - FIRST_CHECK] if code >= FIRST_CHECK else self._loops_cut(draw)

    def collect(self) -> None:
        pass

    def release(self) -> None:
        pass


class StatusBuffer(Reports):
    """From GL 4.3: each draw has a word of a storage buffer, which is read only when someone asks."""

    def __init__(self, context: Context, loops_cut: Callable[[Draw], ir.Fault]) -> None:
        super().__init__(loops_cut)
        self._gl = context.gl
        self._buffer = context.gl.buffer(_CLEAN)
        self._waiting: list[tuple[Verdict, Draw]] = []

    def assign(self, program: Program, draw: Draw, verdict: Verdict) -> None:
        if len(self._waiting) == _SLOTS:
            self.collect()
        self._buffer.bind_to_storage_buffer(0)
        if program.slot is not None:
            program.slot.value = len(self._waiting)
        self._waiting.append((verdict, draw))

    def collect(self) -> None:
        if not self._waiting:
            return
        self._gl.memory_barrier()
        codes = self._buffer.read(4 * len(self._waiting))
        if not _CLEAN.startswith(codes):
            for (verdict, draw), code in zip(self._waiting, memoryview(codes).cast("I"), strict=True):
                self.record(verdict, draw, code)
            self._buffer.write(_CLEAN)
        self._waiting.clear()

    def release(self) -> None:
        self._buffer.release()


class SampleCount(Reports):
    """Below GL 4.3: a faulting fragment is discarded, and a query counts the rest.

    The host waits for each count, because only while the inputs are still there can it draw again to
    learn which check failed.
    """

    def __init__(self, context: Context, loops_cut: Callable[[Draw], ir.Fault]) -> None:
        super().__init__(loops_cut)
        self._wait = context.wait
        self._query = context.gl.query(samples=True)  # moderngl cannot release one, so it serves every draw
        self._is_counting = False

    def admit(self, draw: Draw) -> None:
        if draw.shader.reports and not draw.rerunnable:
            raise BackendError(
                f"kernel {draw.name} can fault and must run only once, which needs OpenGL 4.3.\n"
                'Hint: use a newer driver, or mode="cpu".'
            )

    def draw(
        self, program: Program, draw: Draw, verdict: Verdict, framebuffer: moderngl.Framebuffer, first: Buffer
    ) -> None:
        width, height = draw.size
        target = unwrapped(framebuffer)  # so that Ctrl-C cannot come between a `finally` and its effect
        program.diagnose.value, viewport = False, target.viewport
        try:
            for area in _growing_areas(width, height) if draw.shader.open_ended else [(0, 0, width, height)]:
                target.viewport = area
                if not self._covers(program, area):
                    self.record(verdict, draw, self._diagnose(program, draw, first, area))
                    break
        finally:
            target.viewport = viewport

    def _covers(self, program: Program, area: Area) -> bool:
        """Draw, and say whether every fragment was kept."""
        query = unwrapped(self._query)
        if self._is_counting:  # after Ctrl-C. llvmpipe would add that draw's fragments to this one's
            self._wait()
        self._is_counting = True
        try:
            query.begin()
            program.cover()
        finally:
            query.end()
        self._wait()  # the query would wait too, but holding the GIL
        self._is_counting = False
        return bool(query.samples == area[2] * area[3])

    def _diagnose(self, program: Program, draw: Draw, first: Buffer, area: Area) -> int:
        program.diagnose.value = True
        if self._covers(program, area):
            (x, y, width, height), texture = area, first.textures[0]  # a code is a texel's first four bytes
            codes = np.frombuffer(texture.read(), np.uint32).reshape(texture.height, texture.width, -1)
            if (code := int(codes[y : y + height, x : x + width, 0].min())) != NO_FAULT:
                return code
        raise dropped(f"kernel {draw.name}")  # no fault explains the missing fragments


def _growing_areas(width: int, height: int) -> Iterator[Area]:
    """Fragments cannot see each other's faults, so an endless loop is best found on a few of them."""
    yield 0, 0, 1, 1
    if width > 1:
        yield 1, 0, width - 1, 1
    row = 1
    while row < height:
        rows = min(7 * row, height - row)
        yield 0, row, width, rows
        row += rows
