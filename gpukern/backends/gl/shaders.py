"""Compiled shaders. The context is current."""

from __future__ import annotations

import re
from collections.abc import Callable
from ctypes import c_int, c_uint
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import moderngl

from gpukern_transpiler import ir
from gpukern_transpiler.errors import CompileError, Span
from gpukern_transpiler.glsl.dialect import ShaderStage
from gpukern_transpiler.glsl.shader import GROUP_SIZE, VERTEX, Shader

from ...errors import BackendError
from .context import Context
from .internals import unwrapped
from .signals import signals_deferred

T = TypeVar("T")

# "0:12(3): error: ..." from Mesa, "0(12) : error C1008: ..." from NVIDIA, "ERROR: 0:12: ..." from the rest.
_LOG_LINE = re.compile(
    r"^(?:ERROR: )?\d+[:(](\d+)\)?(?:\(\d+\))?\s*:\s*(?!warning)(?:\w* ?error[^:]*:)?\s*(.+)", re.M
)


def link(make: Callable[..., T], *texts: str) -> T:
    """Call moderngl's `program` or `compute_shader`, which crash if a signal handler raises inside them."""
    with signals_deferred():
        return make(*texts)


class Program:
    """A shader, ready to run over a whole target.

    Make one with signals deferred until it has an owner, or an interrupt would leak it.
    """

    def __init__(
        self, gl: moderngl.Context, text: str, stage: ShaderStage = "fragment", corners: str = VERTEX
    ) -> None:
        self.linked: Any
        self.vertices: Any = None
        if stage == "compute":
            self.linked = link(gl.compute_shader, text)
            self._quick_launch = unwrapped(self.linked).run
        else:
            if stage == "geometry":  # see listing/
                recorded = partial(gl.program, geometry_shader=text, varyings=("gk_place", "gk_value"))
                self.linked = link(recorded, corners)
            else:
                self.linked = link(gl.program, *((corners, text) if stage == "fragment" else (text,)))
            self.vertices = gl.vertex_array(self.linked, [], mode=gl.TRIANGLE_STRIP)
            self._quick_launch = unwrapped(self.vertices).render
        self.launch = self._quick_launch
        self.words: Any = self.linked.get("words", None)
        self.slot: Any = self.linked.get("slot", None)
        self.diagnose: Any = self.linked.get("diagnose", None)
        self._tally: Any = self.linked.get("gk_tally", None)
        self.counting = False  # its work groups, in a tally
        self.last_words: bytes | None = None  # until its first draw
        self.released = False

    def share_next_launch(self, context: Context) -> None:
        """Let other threads run during it. Drivers compile in a first draw, and moderngl holds the GIL."""

        def launch(*args: int) -> None:
            self.launch = self._quick_launch
            context.function("glUseProgram", None, c_uint)(self.linked.glo)
            if self.vertices is None:
                context.function("glDispatchCompute", None, c_uint, c_uint, c_uint)(*args)
            else:
                mode, count, first, _ = args
                context.function("glBindVertexArray", None, c_uint)(self.vertices.glo)
                context.function("glDrawArrays", None, c_uint, c_int, c_int)(mode, first, count)

        self.launch = launch

    def set_words(self, words: bytes) -> None:
        self.last_words = b""  # in case Ctrl-C comes before the write
        if self.words is not None:  # the driver drops what is unused, and shortens the array to what is
            self.words.write(words[: 16 * self.words.array_length])
        self.last_words = words

    def set_uniform(self, name: str, value: object) -> None:
        if (uniform := self.linked.get(name, None)) is not None:  # the driver drops what is unused
            uniform.value = value

    def set_tally(self, slot: int) -> None:
        """Where a compute shader counts its work groups; -1 for nowhere."""
        self.counting = True  # in case Ctrl-C comes after the write
        self._tally.value = slot
        self.counting = slot >= 0

    def run(self, *args: int) -> None:
        """As `launch`, but through moderngl's public methods, for draws that can spare the microsecond."""
        if self.launch is not self._quick_launch:
            self.launch(*args)
        elif self.vertices is None:
            self.linked.run(*args)
        else:
            self.vertices.render(*args)

    def cover(self) -> None:
        """Run a fragment shader over the viewport."""
        self.run(moderngl.TRIANGLE_STRIP, 4, 0, -1)

    def release(self) -> None:
        self.released, self.launch = True, self._quick_launch
        if self.vertices is not None:
            self.vertices.release()
        self.linked.release()


def groups_over(size: tuple[int, int]) -> tuple[int, int, int]:
    """How many work groups of a compute shader cover a target."""
    return -(-size[0] // GROUP_SIZE[0]), -(-size[1] // GROUP_SIZE[1]), 1


def compile_shader(
    gl: moderngl.Context, shader: Shader, text: str, stage: ShaderStage, name: str
) -> Program | Exception:
    """A failure is returned, to be cached like a program: moderngl leaks two objects on each."""
    try:
        program = Program(gl, text, stage, shader.corners)
    except moderngl.Error as error:
        for native in shader.natives:
            if (mistake := _mistake_in(gl, native, text.partition("\n")[0])) is not None:
                return mistake
        return BackendError(
            f"the driver could not compile kernel {name}. It may be too large for this device; if it is not, "
            f"this is a fault in gpukern.\n{str(error).strip()}"
        )
    for unit, (sampler, _) in enumerate(shader.samplers):
        if (uniform := program.linked.get(sampler, None)) is not None:
            uniform.value = unit
    return program


def _mistake_in(gl: moderngl.Context, native: ir.Native, version: str) -> CompileError | None:
    """What the driver says of a native function on its own, at the user's line."""
    try:
        link(gl.program, VERTEX, f"{version}\n{native.source}\nvoid main() {{}}").release()
    except moderngl.Error as error:
        found, lines = _LOG_LINE.search(str(error)), native.source.split("\n")
        number = min(max(int(found[1]) - 1, 1), len(lines)) if found else 1
        text = lines[number - 1]
        span = Span(f"<native {native.name}>", number, 0, len(text), text, native.name)
        if native.origin is not None:
            span = replace(span, file=native.origin.file, line=native.origin.line + number - 1)
        message = found[2] if found else str(error).strip()
        return CompileError(span, f"in line {number} of the GLSL of `{native.name}`: {message}")
    return None
