"""A moderngl context, and entering and leaving it."""

from __future__ import annotations

import ctypes
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_uint, c_void_p
from typing import Any

import moderngl

from ...errors import BackendError, ContextLostError
from ..forks import note_driver_started
from . import enums, internals
from .current import Handles, WindowSystem, current

_SOFTWARE = ("llvmpipe", "softpipe", "swrast", "swiftshader", "software", "basic render")
_MOST_ERRORS = 8  # a driver keeps one of each kind


def lost(cause: object, advice: str = "") -> ContextLostError:
    error = ContextLostError(
        f"the OpenGL context was lost, with every texture in it: {cause}.\n"
        "Hint: call reset() on the GPU and upload the data again; kernels recompile by themselves."
        + (advice and f" {advice}")
    )
    error._just_happened = True
    return error


def gl_function(address: int, result: Any, *parameters: Any) -> Any:
    return getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)(result, *parameters)(address)


class Context(ABC):
    """Make one while `gl` is current."""

    shared = False  # with a host program, whose own drawing must not wait behind a queue of ours

    def __init__(self, gl: moderngl.Context) -> None:
        note_driver_started()
        self.gl = gl
        self.get_error = self.function("glGetError", c_uint)
        self.get_integers = self.function("glGetIntegerv", None, c_uint, c_void_p)
        self.wait = self.function("glFinish", None)  # moderngl's would hold the GIL all the while
        self._activate = self.function("glActiveTexture", None, c_uint)
        self._bind = self.function("glBindTexture", None, c_uint, c_uint)
        # Nothing is read from `gl.info`, which asks for limits that some drivers lack and leaves an error.
        get_string = self.function("glGetString", c_char_p, c_uint)
        self.renderer: str = (get_string(enums.RENDERER) or b"").decode(errors="replace")
        self.version: str = (get_string(enums.VERSION) or b"").decode(errors="replace")
        mesa = re.search(r"Mesa (\d+)\.(\d+)", self.version)
        # The release of Mesa, if this is its llvmpipe.
        self.llvmpipe = (
            (int(mesa[1]), int(mesa[2])) if mesa and self.renderer.startswith("llvmpipe") else None
        )
        self.software = any(word in self.renderer.lower() for word in _SOFTWARE)

    def function(self, name: str, result: Any, *parameters: Any) -> Any:
        """A GL function that moderngl does not offer. Calling it releases the GIL."""
        address = internals.address_of(self.gl, name)
        if not address:
            raise BackendError(f"the OpenGL driver has no {name}")
        return gl_function(address, result, *parameters)

    def integer(self, name: int) -> int:
        value = c_int()
        self.get_integers(name, ctypes.byref(value))
        return value.value

    def integers(self, name: int) -> list[int]:
        """For state of up to four numbers."""
        values = (c_int * 4)()
        self.get_integers(name, values)
        return list(values)

    def check(self) -> None:
        """GL reports a failure only if asked, and otherwise leaves old values where the results should be."""
        code = self.get_error()
        if code == enums.CONTEXT_LOST:
            raise lost("the driver reset the device")
        if code == enums.OUT_OF_MEMORY:
            raise lost("the driver ran out of memory in the middle of its work")
        if code:
            raise lost(f"the driver failed with error {code:#06x}")

    def clear_errors(self) -> None:
        for _ in range(_MOST_ERRORS):
            if not self.get_error():
                break

    def refusal(self) -> str | None:
        """Why this thread cannot use the context just now."""
        return None

    def unbind_texture(self, unit: int) -> None:
        self._activate(enums.TEXTURE0 + unit)
        self._bind(enums.TEXTURE_2D, 0)

    def reserve(self, units: int, images: int) -> None:  # noqa: B027
        """Call this, between `enter` and `leave`, before first using so many texture and image units."""

    @abstractmethod
    def enter(self) -> None: ...

    @abstractmethod
    def leave(self) -> None:
        """Safe to call however far `enter`, or an earlier `leave`, got."""

    @abstractmethod
    def close(self) -> None: ...


class OwnContext(Context):
    """One that gpukern made. Between calls it is current on no thread, so that any thread may take it."""

    def __init__(self, gl: moderngl.Context) -> None:
        super().__init__(gl)
        made = current()
        if made is None:
            raise BackendError("the new OpenGL context did not become current")
        self.clear_errors()  # moderngl may have asked the driver for what it lacks
        self.system, self.handles = made
        self.release: Callable[[], None] = gl.release
        self._displaced: tuple[WindowSystem, Handles] | None = None
        self._taken = False  # the thread's current context is not what it was before `enter`

    def enter(self) -> None:
        displaced = current()
        if displaced is None or displaced[1] != self.handles:  # ours, if Ctrl-C stopped every try to leave
            self._displaced = displaced
        self._taken = True
        if displaced is not None:
            displaced[0].release(displaced[1])
        if not self.system.make_current(*self.handles):
            raise BackendError(f"{self.system.name} could not make gpukern's OpenGL context current")

    def leave(self) -> None:
        if self._taken:
            if self.system.context():  # asking GLX to let go while EGL has the thread is a fatal X error
                self.system.release(self.handles)
            if (displaced := self._displaced) is not None:
                displaced[0].make_current(*displaced[1])
            self._taken = False

    def close(self) -> None:
        displaced = current()
        try:
            if displaced is not None:
                displaced[0].release(displaced[1])
            self.release()  # which on GLX lets go of whatever is current, with the same fatal error
        finally:
            if displaced is not None and displaced[1] != self.handles:
                displaced[0].make_current(*displaced[1])
