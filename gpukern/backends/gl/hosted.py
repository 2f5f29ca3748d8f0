"""Drawing in a host program's context, and leaving its state as it was found."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from ctypes import c_char_p, c_int, c_int64, c_ssize_t, c_ubyte, c_uint, c_void_p
from functools import partial
from typing import Any

import moderngl

from ...errors import ArgumentError, BackendError
from . import enums, internals
from .context import Context, gl_function
from .current import current

_NOT_CURRENT = (
    "Hint: use it only on the thread that draws the host's window, while that window's context is current."
)
# These would change or drop what a draw writes. So would blending, which has a switch for each target.
_SWITCHES = (
    enums.CULL_FACE,
    enums.DEPTH_TEST,
    enums.STENCIL_TEST,
    enums.SCISSOR_TEST,
    enums.RASTERIZER_DISCARD,
    enums.COLOR_LOGIC_OP,
    enums.POLYGON_SMOOTH,
    *range(enums.CLIP_DISTANCE0, enums.CLIP_DISTANCE0 + 8),
)
_PIXEL_STORE = (
    enums.UNPACK_SWAP_BYTES,
    enums.UNPACK_ROW_LENGTH,
    enums.UNPACK_SKIP_ROWS,
    enums.UNPACK_SKIP_PIXELS,
    enums.PACK_SWAP_BYTES,
    enums.PACK_ROW_LENGTH,
    enums.PACK_SKIP_ROWS,
    enums.PACK_SKIP_PIXELS,
)
_ALIGNMENTS = (enums.UNPACK_ALIGNMENT, enums.PACK_ALIGNMENT)
# Each a target, and the query for what is bound to it.
_BUFFERS = (
    (enums.ARRAY_BUFFER, enums.ARRAY_BUFFER_BINDING),
    (enums.PIXEL_PACK_BUFFER, enums.PIXEL_PACK_BUFFER_BINDING),
    (enums.PIXEL_UNPACK_BUFFER, enums.PIXEL_UNPACK_BUFFER_BINDING),
)
_FRAMEBUFFERS = (
    (enums.DRAW_FRAMEBUFFER, enums.DRAW_FRAMEBUFFER_BINDING),
    (enums.READ_FRAMEBUFFER, enums.READ_FRAMEBUFFER_BINDING),
)
# These three are in the order of the arguments that set them.
_IMAGE = (
    enums.IMAGE_BINDING_NAME,
    enums.IMAGE_BINDING_LEVEL,
    enums.IMAGE_BINDING_LAYERED,
    enums.IMAGE_BINDING_LAYER,
    enums.IMAGE_BINDING_ACCESS,
    enums.IMAGE_BINDING_FORMAT,
)
_BLEND_FACTORS = (enums.BLEND_SRC_RGB, enums.BLEND_DST_RGB, enums.BLEND_SRC_ALPHA, enums.BLEND_DST_ALPHA)
_BLEND_EQUATIONS = (enums.BLEND_EQUATION_RGB, enums.BLEND_EQUATION_ALPHA)
_STORAGE_BINDINGS = 2  # for faults, and for the tally of work groups
_MOST_TARGETS = 8

_PARAMETERS: dict[str, tuple[Any, ...]] = {
    "glBindBufferRange": (c_uint, c_uint, c_uint, c_ssize_t, c_ssize_t),
    "glGetIntegeri_v": (c_uint, c_uint, c_void_p),
    "glGetInteger64i_v": (c_uint, c_uint, c_void_p),
}


def _is_current(gl: moderngl.Context) -> bool:
    # With no context, this is null on every system, and WGL would not even find the newer functions.
    address = internals.address_of(gl, "glGetString")
    if not address or not gl_function(address, c_char_p, c_uint)(enums.VERSION):
        return False
    before = current()
    if before is None or before[0].name != "EGL" or not internals.made_through_egl(gl):
        return True  # on other systems, entering it would disturb a `with` block that the host is in
    system, handles = before
    try:
        system.release(handles)
        gl.__enter__()  # type: ignore[no-untyped-call]
        return bool(system.context() == handles[-1])
    finally:
        system.make_current(*handles)


class HostContext(Context):
    shared = True

    def __init__(self, gl: Any) -> None:
        if not isinstance(gl, moderngl.Context):
            raise ArgumentError(f"`context` is a moderngl.Context, not {type(gl).__name__}")
        if internals.is_released(gl):
            raise BackendError("the context given to GPU() has been released")
        self._thread, self._identity = threading.get_ident(), self._current()
        if not _is_current(gl):
            raise BackendError(
                "the context given to GPU() must be current on this thread, and "
                f"{'another one' if self._identity else 'none'} is.\n{_NOT_CURRENT}"
            )
        super().__init__(gl)
        if gl.version_code < 330:
            raise BackendError(f"gpukern needs OpenGL 3.3, and the context given has {self.version}")
        self._units, self._images = 0, 1  # how many of each kind of unit any draw has used
        self._functions: dict[str, Any] = {}
        self._undo: list[Callable[[], object]] = []
        self._is_enabled = self.function("glIsEnabled", c_ubyte, c_uint)
        self._is_enabled_for = self.function("glIsEnabledi", c_ubyte, c_uint, c_uint)

    @staticmethod
    def _current() -> object:
        found = current()
        return found and (found[0].name, found[1][-1])

    def refusal(self) -> str | None:
        if internals.is_released(self.gl):  # another context may have its address by now
            return "this GPU draws in a host's context, which the host has released"
        here = self._current() == self._identity if self._identity else threading.get_ident() == self._thread
        if here:
            return None
        return f"this GPU draws in a host's context, which is not current on this thread.\n{_NOT_CURRENT}"

    def _call(self, name: str, *args: Any) -> None:
        if name not in self._functions:
            self._functions[name] = self.function(name, None, *_PARAMETERS.get(name, [c_int] * len(args)))
        self._functions[name](*args)

    def _restore(self, name: str, *args: Any) -> None:
        self._undo.append(partial(self._call, name, *args))

    def _restore_if_changed(self, name: str, queries: tuple[int, ...]) -> None:
        """For a call that would also overwrite what the host has set for each target apart."""
        before = [*map(self.integer, queries)]

        def restore() -> None:
            if before != [*map(self.integer, queries)]:
                self._call(name, *before)

        self._undo.append(restore)

    def _get(self, name: int, index: int) -> list[int]:
        values = (c_int * 4)()
        self._call("glGetIntegeri_v", name, index, values)
        return list(values)

    def enter(self) -> None:
        if (refusal := self.refusal()) is not None:
            raise BackendError(refusal)
        self.leave()  # in case Ctrl-C stopped every try the last time
        self.clear_errors()  # the host's would be taken for ours
        self._save_targets()
        self._save_bindings()
        self._save_textures({*range(self._units), self.gl.default_texture_unit})
        if self.gl.version_code >= 430:
            self._save_storage()
            self._save_images(range(self._images))

    def reserve(self, units: int, images: int) -> None:
        if units > self._units:
            self._save_textures(range(self._units, units))
            self._units = units
        if images > self._images and self.gl.version_code >= 430:
            self._save_images(range(self._images, images))
            self._images = images

    def _save_targets(self) -> None:
        self._undo += internals.save_framebuffer(self.gl)
        for target, bound in _FRAMEBUFFERS:
            self._restore("glBindFramebuffer", target, self.integer(bound))
        self._restore("glViewport", *self.integers(enums.VIEWPORT))
        self._restore("glScissor", *self.integers(enums.SCISSOR_BOX))
        self._restore("glDepthMask", self.integer(enums.DEPTH_WRITEMASK))
        for index in range(_MOST_TARGETS):
            self._restore("glColorMaski", index, *self._get(enums.COLOR_WRITEMASK, index))
            if self._is_enabled_for(enums.BLEND, index):
                self._restore("glEnablei", enums.BLEND, index)
                self._call("glDisablei", enums.BLEND, index)
        for switch in _SWITCHES:
            if self._is_enabled(switch):
                self._restore("glEnable", switch)
                self._call("glDisable", switch)
        self._restore_if_changed("glBlendFuncSeparate", _BLEND_FACTORS)
        self._restore_if_changed("glBlendEquationSeparate", _BLEND_EQUATIONS)
        self._restore(
            "glPolygonMode", enums.FRONT_AND_BACK, self.integers(enums.POLYGON_MODE)[0] or enums.FILL
        )
        self._call("glPolygonMode", enums.FRONT_AND_BACK, enums.FILL)

    def _save_bindings(self) -> None:
        self._restore("glUseProgram", self.integer(enums.CURRENT_PROGRAM))
        self._restore("glBindVertexArray", self.integer(enums.VERTEX_ARRAY_BINDING))
        for target, bound in _BUFFERS:
            self._restore("glBindBuffer", target, self.integer(bound))
            self._call("glBindBuffer", target, 0)
        for name in (*_PIXEL_STORE, *_ALIGNMENTS):
            self._restore("glPixelStorei", name, self.integer(name))
            self._call("glPixelStorei", name, int(name in _ALIGNMENTS))

    def _save_textures(self, units: Iterable[int]) -> None:
        """They are undone last to first, so each unit is chosen before its texture is bound."""
        self._restore("glActiveTexture", self.integer(enums.ACTIVE_TEXTURE))
        for unit in units:
            self._call("glActiveTexture", enums.TEXTURE0 + unit)
            self._restore("glBindTexture", enums.TEXTURE_2D, self.integer(enums.TEXTURE_BINDING_2D))
            self._restore("glActiveTexture", enums.TEXTURE0 + unit)
            self._restore("glBindSampler", unit, self.integer(enums.SAMPLER_BINDING))
            self._call("glBindSampler", unit, 0)  # one that filters would make our textures read as zeros

    def _save_storage(self) -> None:
        target, bound = enums.SHADER_STORAGE_BUFFER, enums.SHADER_STORAGE_BUFFER_BINDING
        self._restore("glBindBuffer", target, self.integer(bound))
        for index in range(_STORAGE_BINDINGS):
            buffer, start, size = self._get(bound, index)[0], (c_int64 * 1)(), (c_int64 * 1)()
            self._call("glGetInteger64i_v", enums.SHADER_STORAGE_BUFFER_START, index, start)
            self._call("glGetInteger64i_v", enums.SHADER_STORAGE_BUFFER_SIZE, index, size)
            if buffer and size[0]:
                self._restore("glBindBufferRange", target, index, buffer, start[0], size[0])
            else:
                self._restore("glBindBufferBase", target, index, buffer)

    def _save_images(self, units: Iterable[int]) -> None:
        for unit in units:
            self._restore("glBindImageTexture", unit, *(self._get(name, unit)[0] for name in _IMAGE))

    def leave(self) -> None:
        if self._undo:
            while self._undo:
                self._undo[-1]()
                self._undo.pop()  # only now, so that Ctrl-C cannot lose it
            self.get_error()  # the host may have had an object bound that it had deleted

    def close(self) -> None:
        """The context is the host's to release."""
