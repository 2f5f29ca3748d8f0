"""Draws on trial: those made with a shader for near angles. The context is current.

Older llvmpipe runs both arms of a branch, so every sine would pay for the long way that large
angles take. A draw therefore starts with a shader that lacks it. If that will not do, the draw is made again
with the whole shader, and so are all later ones.

Such a draw stays at the front of the queue until it has been judged, which takes a wait. That is put off for
as long as only more such draws follow, and they neither need its result nor overwrite its inputs.
"""

from __future__ import annotations

from collections import deque
from itertools import islice
from typing import Any

from gpukern_transpiler.glsl.dialect import Dialect
from gpukern_transpiler.glsl.near_angles import FAR_BINDING, count_angles
from gpukern_transpiler.glsl.shader import Shader

from .context import Context

_LEAST_TEXELS = 1024  # for a shader without loops; with fewer, the long way takes less time than asking
_MANY_ANGLES = 16  # the long way takes 13 ms to compile for each
_MOST_ON_TRIAL = 64
_CLEAR = bytes(4)


def are_needed(context: Context, dialect: Dialect) -> bool:
    """Mesa 22 runs both arms, and Mesa 26 does not. A host's context has no binding to spare."""
    is_old = context.llvmpipe is not None and context.llvmpipe < (25, 0)
    return is_old and dialect.storage_buffers and not context.shared


def may_pay(shader: Shader, texels: int) -> bool:
    """Whether leaving out the long way saves more than the trial costs, in drawing or in compiling."""
    is_heavy = shader.first_loop is not None or texels >= _LEAST_TEXELS
    return is_heavy or count_angles(shader.text) >= _MANY_ANGLES


class Trials:
    def __init__(self, context: Context, queue: deque[Any]) -> None:
        self._context, self._queue, self._buffer = context, queue, context.gl.buffer(_CLEAR)
        self.count = 0  # of the queue's first draws
        self._read: set[object] = set()
        self._written: set[object] = set()

    def bind(self) -> None:
        self._buffer.bind_to_storage_buffer(FAR_BINDING)

    def add(self, inputs: list[Any], outputs: list[Any]) -> None:
        """The next draw of the queue has been made."""
        self._read.update(inputs)
        self._written.update(outputs)
        self.count += 1

    def may_wait(self) -> bool:
        """Whether the next draw of the queue can be made before they are judged."""
        draw, _, inputs, outputs, _ = self._queue[self.count]
        is_apart = self._written.isdisjoint(inputs) and self._read.isdisjoint(outputs)
        return draw.is_near and is_apart and self.count < _MOST_ON_TRIAL

    def judge(self) -> None:
        """Take them off the queue, or leave them to be made again. Ctrl-C leaves them too."""
        count, self.count = self.count, 0
        self._read.clear()
        self._written.clear()
        draws = [item[0] for item in islice(self._queue, count)]
        if any(draw.stage != "vertex" for draw in draws):
            self._context.gl.memory_barrier()
            self._context.wait()  # the read would wait too, but holding the GIL
        if self._buffer.read() == _CLEAR:
            for _ in draws:
                self._queue.popleft()
            return
        for draw in draws:
            draw.take_the_long_way()
        self._buffer.write(_CLEAR)

    def release(self) -> None:
        self._buffer.release()
