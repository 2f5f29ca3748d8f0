"""Drawing in a host program's context, and leaving its state as it was found."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from ctypes import c_float, c_int, c_int64, c_ssize_t, c_ubyte, c_uint, c_void_p
from functools import partial
from typing import Any

import moderngl

from ...errors import ArgumentError, BackendError
from .context import Context
from .current import current

# Switches that would change or drop what a draw writes: culling, depth, stencil and scissor tests, rasterizer
# discard, logic operations, smooth polygons and the clip distances. Blending has a switch for each target.
_BLEND = 0x0BE2
_SWITCHES = (0x0B44, 0x0B71, 0x0B90, 0x0C11, 0x8C89, 0x0BF2, 0x0B41, *range(0x3000, 0x3008))
# How pixels lie in memory, for upload and then read-back: byte swap, row length, skipped rows and pixels.
_PIXEL_STORE = (0x0CF0, 0x0CF2, 0x0CF3, 0x0CF4, 0x0D00, 0x0D02, 0x0D03, 0x0D04)
_ALIGNMENTS = (0x0CF5, 0x0D05)
_ARRAY_BUFFER, _PIXEL_PACK, _PIXEL_UNPACK, _STORAGE = (
    (0x8892, 0x8894),  # each a target, and the query for what is bound to it
    (0x88EB, 0x88ED),
    (0x88EC, 0x88EF),
    (0x90D2, 0x90D3),
)
_FRAMEBUFFERS = ((0x8CA9, 0x8CA6), (0x8CA8, 0x8CAA))  # draw and read
_STORAGE_START, _STORAGE_SIZE = 0x90D4, 0x90D5
_IMAGE = (0x8F3A, 0x8F3B, 0x8F3C, 0x8F3D, 0x8F3E, 0x906E)  # a unit's texture, level, layering, access, format
_TEXTURE0, _ACTIVE_TEXTURE, _TEXTURE_2D, _BOUND_2D, _BOUND_SAMPLER = 0x84C0, 0x84E0, 0x0DE1, 0x8069, 0x8919
_PROGRAM, _VERTEX_ARRAY, _VIEWPORT, _SCISSOR_BOX, _POINT_SIZE = 0x8B8D, 0x85B5, 0x0BA2, 0x0C10, 0x0B11
_COLOUR_MASK, _DEPTH_MASK, _POLYGON_MODE, _BOTH_FACES, _FILL = 0x0C23, 0x0B72, 0x0B40, 0x0408, 0x1B02
_BLEND_FACTORS, _BLEND_EQUATIONS = (0x80C9, 0x80C8, 0x80CB, 0x80CA), (0x8009, 0x883D)
_MOST_TARGETS = 8

_PARAMETERS: dict[str, tuple[Any, ...]] = {
    "glBindBufferRange": (c_uint, c_uint, c_uint, c_ssize_t, c_ssize_t),
    "glGetIntegeri_v": (c_uint, c_uint, c_void_p),
    "glGetInteger64i_v": (c_uint, c_uint, c_void_p),
    "glGetFloatv": (c_uint, c_void_p),
    "glPointSize": (c_float,),
}


class HostContext(Context):
    shared = True

    def __init__(self, gl: Any) -> None:
        if not isinstance(gl, moderngl.Context):
            raise ArgumentError(f"`context` is a moderngl.Context, not {type(gl).__name__}")
        self._thread, self._identity = threading.get_ident(), self._current()
        try:
            super().__init__(gl)
        except (AttributeError, KeyError, moderngl.Error):
            self.renderer = ""
        if not self.renderer:
            raise BackendError("the context given to GPU() must be current on this thread")
        if gl.version_code < 330:
            raise BackendError(f"gpukern needs OpenGL 3.3, and the context given has {gl.info['GL_VERSION']}")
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
        if isinstance(self.gl.mglo, moderngl.InvalidObject):  # another context may have its address by now
            return "this GPU draws in a host's context, which the host has released"
        here = self._current() == self._identity if self._identity else threading.get_ident() == self._thread
        return None if here else "this GPU draws in a host's context, which is not current on this thread"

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

    def _get(self, name: int, index: int | None = None) -> list[int]:
        values = (c_int * 4)()
        if index is None:
            self.get_integers(name, values)
        else:
            self._call("glGetIntegeri_v", name, index, values)
        return list(values)

    def enter(self) -> None:
        if (refusal := self.refusal()) is not None:
            raise BackendError(refusal)
        self.leave()  # in case Ctrl-C stopped every try the last time
        for _ in range(8):  # the host's errors would be taken for ours
            if not self.get_error():
                break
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
        gl: Any = self.gl
        self._undo += partial(setattr, gl, "fbo", gl.fbo), partial(setattr, gl.mglo, "fbo", gl.mglo.fbo)
        for target, bound in _FRAMEBUFFERS:
            self._restore("glBindFramebuffer", target, self.integer(bound))
        self._restore("glViewport", *self._get(_VIEWPORT))
        self._restore("glScissor", *self._get(_SCISSOR_BOX))
        self._restore("glDepthMask", self.integer(_DEPTH_MASK))
        for index in range(_MOST_TARGETS):
            self._restore("glColorMaski", index, *self._get(_COLOUR_MASK, index))
            if self._is_enabled_for(_BLEND, index):
                self._restore("glEnablei", _BLEND, index)
                self._call("glDisablei", _BLEND, index)
        for switch in _SWITCHES:
            if self._is_enabled(switch):
                self._restore("glEnable", switch)
                self._call("glDisable", switch)
        self._restore_if_changed("glBlendFuncSeparate", _BLEND_FACTORS)
        self._restore_if_changed("glBlendEquationSeparate", _BLEND_EQUATIONS)
        self._restore("glPolygonMode", _BOTH_FACES, self._get(_POLYGON_MODE)[0] or _FILL)
        self._call("glPolygonMode", _BOTH_FACES, _FILL)
        size = (c_float * 1)()
        self._call("glGetFloatv", _POINT_SIZE, size)
        self._restore("glPointSize", size[0])

    def _save_bindings(self) -> None:
        self._restore("glUseProgram", self.integer(_PROGRAM))
        self._restore("glBindVertexArray", self.integer(_VERTEX_ARRAY))
        for target, bound in (_ARRAY_BUFFER, _PIXEL_PACK, _PIXEL_UNPACK):
            self._restore("glBindBuffer", target, self.integer(bound))
            self._call("glBindBuffer", target, 0)
        for name in (*_PIXEL_STORE, *_ALIGNMENTS):
            self._restore("glPixelStorei", name, self.integer(name))
            self._call("glPixelStorei", name, int(name in _ALIGNMENTS))

    def _save_textures(self, units: Iterable[int]) -> None:
        """They are undone last to first, so each unit is chosen before its texture is bound."""
        self._restore("glActiveTexture", self.integer(_ACTIVE_TEXTURE))
        for unit in units:
            self._call("glActiveTexture", _TEXTURE0 + unit)
            self._restore("glBindTexture", _TEXTURE_2D, self.integer(_BOUND_2D))
            self._restore("glActiveTexture", _TEXTURE0 + unit)
            self._restore("glBindSampler", unit, self.integer(_BOUND_SAMPLER))
            self._call("glBindSampler", unit, 0)  # one that filters would make our textures read as zeros

    def _save_storage(self) -> None:
        target, bound = _STORAGE
        self._restore("glBindBuffer", target, self.integer(bound))
        buffer, start, size = self._get(bound, 0)[0], (c_int64 * 1)(), (c_int64 * 1)()
        self._call("glGetInteger64i_v", _STORAGE_START, 0, start)
        self._call("glGetInteger64i_v", _STORAGE_SIZE, 0, size)
        if buffer and size[0]:
            self._restore("glBindBufferRange", target, 0, buffer, start[0], size[0])
        else:
            self._restore("glBindBufferBase", target, 0, buffer)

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
