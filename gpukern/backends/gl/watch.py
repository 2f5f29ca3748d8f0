"""Notices a draw that the driver dropped, or cut short. The context is current.

A system's watchdog stops a draw that takes too long, often with no GL error, and the target keeps whatever it
held before. So the device counts what each long draw really did. The counts are compared only when results
are read, so that nothing waits for them. Inline draws are never long, and are not counted.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from ctypes import byref, c_int, c_uint, c_void_p
from math import isfinite, prod
from typing import Any

import numpy as np

from gpukern_transpiler.glsl.shader import Shader

from ...errors import ContextLostError
from . import enums
from .context import Context, lost
from .shaders import Program

_SLOTS = 256
_TALLY_BINDING = 1

# In additions, this is a few milliseconds' work at most, and a watchdog allows seconds.
_LONG_DRAW = 2**22
_LEAST_COST = 64  # of a texel, for the memory that it moves
_SIDE_BY_SIDE = 32  # fewer texels than this take a GPU no less time

_COUNTED = """{version}
#define main gk_kernel
{kernel}
#undef main
layout(std430, binding = {binding}) buffer gk_Tallies {{ uint gk_tallies[]; }};
uniform int gk_tally = -1;
void main() {{
    gk_kernel();{wait}
    if (gk_tally >= 0 && gl_LocalInvocationIndex == 0u) atomicAdd(gk_tallies[gk_tally], 1u);
}}
"""


def may_be_long(shader: Shader, texels: int, loop_passes: int) -> bool:
    if shader.open_ended or any(re.search(r"\b(for|while)\b", native.source) for native in shader.natives):
        return True
    # With a loop, `cost` is infinite. But no line runs more than once for each pass.
    cost = shader.cost if isfinite(shader.cost) else (1 + loop_passes) * shader.text.count("\n")
    return max(texels, _SIDE_BY_SIDE) * max(cost, _LEAST_COST) >= _LONG_DRAW


def counting_groups(shader: Shader, text: str) -> str:
    """A compute shader's text, with each work group adding itself to a tally as it ends, if one is named."""
    version, _, kernel = text.partition("\n")
    wait = "" if shader.first_loop is None else " barrier();"  # one element may loop far longer than the rest
    return _COUNTED.format(version=version, kernel=kernel, wait=wait, binding=_TALLY_BINDING)


def dropped(name: str) -> ContextLostError:
    return lost(
        f"the driver dropped a draw of {name}, or stopped it part way, as a system's watchdog does to one "
        "that takes too long (2 seconds on Windows)",
        "If the draw was long, split its work over several calls.",
    )


class QueryWatch:
    """Has a query count each draw's fragments (`SAMPLES_PASSED`) or triangles (`PRIMITIVES_GENERATED`)."""

    def __init__(self, context: Context, kind: int) -> None:
        self._context, self._kind = context, kind
        self._begin = context.function("glBeginQuery", None, c_uint, c_uint)
        self._end = context.function("glEndQuery", None, c_uint)
        self._result = context.function("glGetQueryObjectuiv", None, c_uint, c_uint, c_void_p)
        self._get = context.function("glGetQueryiv", None, c_uint, c_uint, c_void_p)
        self._counts = self._ask(kind, enums.QUERY_COUNTER_BITS) > 0
        self._queries = (c_uint * _SLOTS)()
        context.function("glGenQueries", None, c_int, c_void_p)(_SLOTS, self._queries)
        # Queries do not nest, so a draw goes unwatched while a host has one of these running.
        self._hosts_kinds = [kind] if context.shared else []
        if context.shared and kind == enums.SAMPLES_PASSED:
            self._hosts_kinds.append(enums.ANY_SAMPLES_PASSED)
            if context.gl.version_code >= 430:
                self._hosts_kinds.append(enums.ANY_SAMPLES_PASSED_CONSERVATIVE)
        self.expected: list[tuple[str, int]] = []

    def _ask(self, kind: int, name: int) -> int:
        value = c_int()
        self._get(kind, name, byref(value))
        return value.value

    def draw(self, name: str, least: int, render: Callable[..., object], *args: Any) -> None:
        """`render(*args)`, which should count at least so much."""
        if not self._counts or any(self._ask(kind, enums.CURRENT_QUERY) for kind in self._hosts_kinds):
            render(*args)
            return
        if len(self.expected) == _SLOTS:
            self.verify()
        try:
            self._begin(self._kind, self._queries[len(self.expected)])
            render(*args)
            self._end(self._kind)
        except BaseException:
            if self._ask(self._kind, enums.CURRENT_QUERY):  # to end one that is not running is a GL error
                self._end(self._kind)
            raise
        self.expected.append((name, least))

    def verify(self) -> None:
        for query, (name, least) in zip(self._queries, self.expected, strict=False):
            count = c_uint()
            self._result(query, enums.QUERY_RESULT, byref(count))
            if count.value < least:
                raise dropped(name)
        self.expected.clear()

    def release(self) -> None:
        self._context.function("glDeleteQueries", None, c_int, c_void_p)(_SLOTS, self._queries)


class ComputeWatch:
    """No query counts a compute shader's work, so it keeps the count itself: see `counting_groups`."""

    def __init__(self, context: Context) -> None:
        self._tallies = np.zeros(_SLOTS, np.uint32)  # as last read; they only ever grow, and wrap round
        self._buffer = context.gl.buffer(self._tallies)
        self.expected: list[tuple[str, int]] = []

    def dispatch(self, name: str, program: Program, groups: tuple[int, int, int]) -> None:
        if len(self.expected) == _SLOTS:
            self.verify()
        self._buffer.bind_to_storage_buffer(_TALLY_BINDING)
        program.set_tally(len(self.expected))
        program.run(*groups)
        self.expected.append((name, prod(groups)))

    def verify(self) -> None:
        if not self.expected:
            return
        tallies = np.frombuffer(self._buffer.read(), np.uint32)  # each dispatch had its barrier
        for count, (name, groups) in zip(tallies - self._tallies, self.expected, strict=False):
            if count < groups:
                raise dropped(name)
        self._tallies, self.expected = tallies, []

    def release(self) -> None:
        self._buffer.release()
