"""Makes and frees a context's textures and framebuffers, so that Ctrl-C at any point loses none of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from ctypes import byref, c_uint, c_void_p

import moderngl

from gpukern_transpiler.glsl.layout import Format

from . import enums
from .buffers import Buffer, is_small
from .context import Context, lost
from .evict import empty_scenes
from .internals import is_released

# Mesa keeps freed textures until the draws that used them have been awaited.
_FREED_BETWEEN_WAITS = 32 * 2**20
_BYTES_PER_OBJECT = 2**14  # what a driver spends on even the smallest
_MOST_TARGET_SETS = 64


class Memory:
    """Every method needs the context to be current. `evict` makes the driver let go of deleted textures."""

    scratch: Buffer  # one texel, to draw probes on and to leave bound

    def __init__(self, context: Context, evict: Callable[[], None]) -> None:
        self.context = context
        self.gl = context.gl
        self._evict = evict
        self.buffers: set[Buffer] = set()
        self._freed = self._freed_since_trim = 0
        self._target_sets: dict[tuple[Buffer, ...], moderngl.Framebuffer] = {}

    def allocate(self, size: tuple[int, int], format: Format, target: bool) -> Buffer:
        self.context.check()
        buffer = self._new_buffer(size, format)
        code = self.context.get_error()  # moderngl does not raise when the driver refuses
        if not code and target:
            try:
                self._add_framebuffer([buffer])
            except moderngl.Error:
                code = self.context.get_error() or enums.OUT_OF_MEMORY
        if code == enums.CONTEXT_LOST:
            raise lost("the driver reset the device")
        if code:
            buffer.release()
            self.buffers.discard(buffer)
            self.context.wait()  # for what was freed to be free, should there be another try
            self.context.get_error()
            raise MemoryError
        return buffer

    def _new_buffer(self, size: tuple[int, int], format: Format) -> Buffer:
        """Ctrl-C during a large allocation lands inside moderngl, before anyone holds the texture.

        It is then found where moderngl left it bound.
        """
        self.context.unbind_texture(self.gl.default_texture_unit)
        buffer = Buffer(size, format)
        try:
            self.buffers.add(buffer)
            buffer.allocate(self.gl)
        except BaseException:
            name = self.context.integer(enums.TEXTURE_BINDING_2D)
            if all(texture.glo != name for known in self.buffers for texture in known.textures):
                self.context.function("glDeleteTextures", None, c_uint, c_void_p)(1, byref(c_uint(name)))
            buffer.release()
            self.buffers.discard(buffer)
            raise
        return buffer

    def _add_framebuffer(self, targets: Sequence[Buffer]) -> moderngl.Framebuffer:
        """It is handed to its owner here, since Ctrl-C on the way back to the caller would lose it."""
        self.context.check()
        framebuffer = self.gl.framebuffer([texture for target in targets for texture in target.textures])
        try:
            self.context.get_error()  # moderngl rebinds the last one used, which a host may have released
            if is_small(size := framebuffer.size):
                framebuffer.viewport = (0, 0, 2 * size[0], 2 * size[1])
            if len(targets) == 1:
                targets[0].attach(framebuffer)
            else:
                self._target_sets[tuple(targets)] = framebuffer
            return framebuffer
        except BaseException:
            if targets[0].framebuffer is framebuffer:
                targets[0].framebuffer = None
            framebuffer.release()  # or it would keep the textures' memory for good
            raise

    def use_scratch(self) -> None:
        """moderngl binds its last framebuffer again at odd times, even one that has been released."""
        assert self.scratch.framebuffer is not None
        self.scratch.framebuffer.use()

    def free(self, buffer: Buffer) -> None:
        self.use_scratch()
        self._forget_target_sets([targets for targets in self._target_sets if buffer in targets])
        size = _BYTES_PER_OBJECT + buffer.format.bytes_for(buffer.size)
        self._freed += size
        self._freed_since_trim += size
        buffer.release()
        self.buffers.discard(buffer)
        if self._freed > _FREED_BETWEEN_WAITS:
            self._evict()
            self.context.wait()
            self._freed = 0

    def trim(self) -> None:
        """Make the driver let go of all that has been freed."""
        if self._freed_since_trim > _FREED_BETWEEN_WAITS:
            self.use_scratch()
            self._evict()
            empty_scenes(self.context)
            self._freed = self._freed_since_trim = 0

    def framebuffer(self, targets: Sequence[Buffer]) -> moderngl.Framebuffer:
        if len(targets) == 1:
            return targets[0].framebuffer or self._add_framebuffer(targets)
        key = tuple(targets)
        known = self._target_sets.get(key)
        if known is None or is_released(known):
            if len(self._target_sets) >= _MOST_TARGET_SETS:
                self.use_scratch()
                self._forget_target_sets(list(self._target_sets))
            try:
                self._add_framebuffer(targets)
            except moderngl.Error as error:
                raise lost(f"the driver refused a framebuffer ({error})") from None
        return self._target_sets[key]

    def _forget_target_sets(self, keys: list[tuple[Buffer, ...]]) -> None:
        for key in keys:
            self._target_sets[key].release()
            del self._target_sets[key]  # last, so that Ctrl-C cannot lose it

    def release_all(self) -> None:
        self._forget_target_sets(list(self._target_sets))
        for buffer in self.buffers:
            buffer.release()
        self.buffers.clear()
