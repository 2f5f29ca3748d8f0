"""Which context is current on this thread, asked of each window system directly.

moderngl's own `with context:` fails silently while another system's context is current, and on EGL does
not put back the context that it displaced. Either would let two programs draw on each other's textures.
"""

from __future__ import annotations

import ctypes
import functools
import sys
from collections.abc import Callable
from ctypes import c_int, c_void_p
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import enums

Handles: TypeAlias = tuple[Any, ...]

_CGL = "/System/Library/Frameworks/OpenGL.framework/OpenGL"


@dataclass(frozen=True, slots=True)
class WindowSystem:
    name: str
    context: Callable[[], int | None]
    handles: Callable[[], Handles]  # what `make_current` needs to bring the current context back
    make_current: Callable[..., int]  # true on success
    release: Callable[[Handles], object]


def function(library: Any, name: str, result: Any, *parameters: Any) -> Any:
    found = library[name]
    found.restype, found.argtypes = result, parameters
    return found


def _getters(library: Any, *names: str) -> list[Any]:
    return [function(library, name, c_void_p) for name in names]


def _egl() -> WindowSystem:
    library = ctypes.PyDLL("libEGL.so.1")  # these calls are too short to be worth releasing the GIL for
    context, display = _getters(library, "eglGetCurrentContext", "eglGetCurrentDisplay")
    surface = function(library, "eglGetCurrentSurface", c_void_p, c_int)
    make = function(library, "eglMakeCurrent", c_int, *[c_void_p] * 4)
    return WindowSystem(
        "EGL",
        context,
        lambda: (display(), surface(enums.EGL_DRAW), surface(enums.EGL_READ), context()),
        make,
        lambda handles: make(handles[0], None, None, None),
    )


def _glx() -> WindowSystem:
    library = ctypes.PyDLL("libGL.so.1")
    getters = _getters(
        library, *(f"glXGetCurrent{x}" for x in ("Display", "Drawable", "ReadDrawable", "Context"))
    )
    make = function(library, "glXMakeContextCurrent", c_int, *[c_void_p] * 4)
    return WindowSystem(
        "GLX",
        getters[-1],
        lambda: tuple(get() for get in getters),
        make,
        lambda handles: make(handles[0], None, None, None),
    )


def _wgl() -> WindowSystem:
    library = getattr(ctypes, "WinDLL")("opengl32")  # noqa: B009 (it exists on Windows alone)
    device, context = _getters(library, "wglGetCurrentDC", "wglGetCurrentContext")
    make = function(library, "wglMakeCurrent", c_int, c_void_p, c_void_p)
    return WindowSystem("WGL", context, lambda: (device(), context()), make, lambda _: make(None, None))


def _cgl() -> WindowSystem:
    library = ctypes.CDLL(_CGL)
    (context,) = _getters(library, "CGLGetCurrentContext")
    make = function(library, "CGLSetCurrentContext", c_int, c_void_p)
    return WindowSystem("CGL", context, lambda: (context(),), lambda to: make(to) == 0, lambda _: make(None))


@functools.cache
def window_systems() -> tuple[WindowSystem, ...]:
    found = []
    for load in {"win32": [_wgl], "darwin": [_cgl]}.get(sys.platform, [_egl, _glx]):
        try:
            found.append(load())
        except (OSError, AttributeError):
            continue  # without the library, no context of that kind can be current
    return tuple(found)


def current() -> tuple[WindowSystem, Handles] | None:
    for system in window_systems():
        if system.context():
            return system, system.handles()
    return None
