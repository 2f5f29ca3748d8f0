"""Learns whether a shader for near angles has met a far one. The context is current.

llvmpipe before Mesa 25 runs both arms of a branch, so every sine would pay for the long way that large
angles take. A draw therefore starts with a shader that lacks it. If that will not do, the draw is made again
with the whole shader, and so are all later ones. Only waiting for each draw keeps its inputs there for that.
"""

from __future__ import annotations

from gpukern_transpiler.glsl.near_angles import FAR_BINDING

from .context import Context

LEAST_TEXELS = 1024  # for a shader without loops; with fewer, the long way takes less time than asking

_CLEAR = bytes(4)


class FarAngles:
    def __init__(self, context: Context) -> None:
        self._context, self._buffer = context, context.gl.buffer(_CLEAR)

    def bind(self) -> None:
        self._buffer.bind_to_storage_buffer(FAR_BINDING)

    def were_met(self, is_drawn: bool) -> bool:
        """Since the last time that it was asked."""
        if not is_drawn:
            self._context.gl.memory_barrier()
            self._context.wait()  # the read would wait too, but holding the GIL
        if self._buffer.read() == _CLEAR:
            return False
        self._buffer.write(_CLEAR)
        return True

    def release(self) -> None:
        self._buffer.release()
