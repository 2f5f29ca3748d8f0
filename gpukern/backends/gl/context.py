"""A moderngl context, and entering and leaving it."""

from __future__ import annotations

import ctypes
from abc import ABC, abstractmethod
from ctypes import c_int, c_uint, c_void_p
from typing import Any

import moderngl

from ...errors import BackendError
from .current import Handles, WindowSystem, current

_SOFTWARE = ("llvmpipe", "softpipe", "swrast", "swiftshader", "software", "basic render")


class Context(ABC):
    """Make one while `gl` is current."""

    shared = False  # with a host program, whose own drawing must not wait behind a queue of ours

    def __init__(self, gl: moderngl.Context) -> None:
        self.gl = gl
        self.get_error = self.function("glGetError", c_uint)
        self.get_integers = self.function("glGetIntegerv", None, c_uint, c_void_p)
        self.wait = self.function("glFinish", None)  # moderngl's would hold the GIL all the while
        self.renderer: str = gl.info["GL_RENDERER"]
        self.units = 0  # the most texture units that any draw has used,
        self.images = 1  # and the most image units
        self.software = any(word in self.renderer.lower() for word in _SOFTWARE)

    def function(self, name: str, result: Any, *parameters: Any) -> Any:
        """A GL function that moderngl does not offer. Calling it releases the GIL."""
        loader = self.gl.mglo._context
        address = (getattr(loader, "load_opengl_function", None) or loader.load)(name)
        if not address:
            raise BackendError(f"the OpenGL driver has no {name}")
        return getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)(result, *parameters)(address)

    def integer(self, name: int) -> int:
        value = c_int()
        self.get_integers(name, ctypes.byref(value))
        return value.value

    def refusal(self) -> str | None:
        """Why this thread cannot use the context just now."""
        return None

    @abstractmethod
    def enter(self) -> None: ...

    @abstractmethod
    def leave(self) -> None:
        """Safe to call however far `enter` got."""

    @abstractmethod
    def close(self) -> None: ...


class OwnContext(Context):
    """One that gpukern made. Between calls it is current on no thread, so that any thread may take it."""

    def __init__(self, gl: moderngl.Context) -> None:
        super().__init__(gl)
        made = current()
        if made is None:
            raise BackendError("the new OpenGL context did not become current")
        self.system, self.handles = made
        self._displaced: tuple[WindowSystem, Handles] | None = None

    def enter(self) -> None:
        self._displaced = displaced = current()
        if displaced is not None:
            displaced[0].release(displaced[1])
        if not self.system.make_current(*self.handles):
            raise BackendError(f"{self.system.name} could not make gpukern's OpenGL context current")

    def leave(self) -> None:
        try:
            self.system.release(self.handles)
        finally:
            displaced, self._displaced = self._displaced, None
            if displaced is not None and displaced[1] != self.handles:
                displaced[0].make_current(*displaced[1])

    def close(self) -> None:
        self._displaced = current()
        try:
            self.gl.release()  # which on some systems leaves no context current at all
        finally:
            if self._displaced is not None:
                self._displaced[0].make_current(*self._displaced[1])
