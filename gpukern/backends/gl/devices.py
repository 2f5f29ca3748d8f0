"""Finds a device and makes a context on it: EGL, which needs no display, then the platform's default."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_void_p
from typing import Any

import moderngl

from ...errors import BackendError
from ..base import NotOffered
from ..forks import refuse_inherited_driver
from . import enums, internals
from .context import OwnContext
from .current import current, function
from .signals import signals_deferred

_MOST_DEVICES = 64
# NVIDIA gives exactly the version that it is asked for. macOS gives its best whatever it is asked for.
_NEWER_VERSIONS = () if sys.platform == "darwin" else (430, 400)
_HAS_EGL = sys.platform not in ("win32", "darwin")


def _egl_devices() -> list[bool]:
    """For each EGL device, whether it says that it is software. Raises OSError if there is no EGL."""
    address_of = function(ctypes.CDLL("libEGL.so.1"), "eglGetProcAddress", c_void_p, c_char_p)
    query, describe = address_of(b"eglQueryDevicesEXT"), address_of(b"eglQueryDeviceStringEXT")
    handles, count = (c_void_p * _MOST_DEVICES)(), c_int()
    if not query or not describe:
        return []
    CFUNCTYPE(c_int, c_int, c_void_p, POINTER(c_int))(query)(_MOST_DEVICES, handles, byref(count))
    extensions = CFUNCTYPE(c_char_p, c_void_p, c_int)(describe)
    return [
        b"device_software" in (extensions(h, enums.EGL_EXTENSIONS) or b"") for h in handles[: count.value]
    ]


def _candidates(failures: list[str]) -> list[tuple[str, dict[str, Any], bool]]:
    """Each device's label, its settings for moderngl, and whether it is known to be software."""
    found = []
    if _HAS_EGL:
        try:
            # Naming the libraries saves glcontext two runs of ldconfig, and libGL is then not needed at all.
            egl = {"backend": "egl", "libegl": "libEGL.so.1", "libgl": "libEGL.so.1"}
            for index, software in enumerate(_egl_devices()):
                found.append((f"EGL device {index}", {**egl, "device_index": index}, software))
            if not found:
                failures.append("EGL: it has no devices, so no driver is installed")
        except (OSError, AttributeError) as error:
            failures.append(f"EGL: {error}")
        if not os.environ.get("DISPLAY"):
            failures.append("GLX: there is no display (DISPLAY is not set)")
            return found
    return [*found, ({"win32": "WGL", "darwin": "CGL"}.get(sys.platform, "GLX"), {}, False)]


def _create(settings: dict[str, Any]) -> OwnContext:
    if sys.platform == "win32":
        from .window_thread import make_on_own_thread  # here, so that other systems start no slower

        return make_on_own_thread(lambda: _create_here(settings))
    return _create_here(settings)


def _create_here(settings: dict[str, Any]) -> OwnContext:
    """Whatever was current, for the thread and for `moderngl.get_context()`, stays so."""
    displaced, restore_default = current(), internals.save_default_context()
    if displaced is not None:
        displaced[0].release(displaced[1])
    try:
        for version in _NEWER_VERSIONS:
            with suppress(Exception):  # glcontext raises nothing more specific
                return OwnContext(moderngl.create_context(version, standalone=True, **settings))
        return OwnContext(moderngl.create_context(330, standalone=True, **settings))
    finally:
        if (made := current()) is not None:
            made[0].release(made[1])
        if displaced is not None:
            displaced[0].make_current(*displaced[1])
        restore_default()


def _attempts(candidates: list[tuple[str, dict[str, Any], bool]]) -> Iterator[tuple[str, OwnContext | str]]:
    for label, settings, _ in candidates:
        try:
            yield label, _create(settings)
        except Exception as error:  # glcontext raises nothing more specific
            yield label, str(error)


def list_devices() -> list[str]:
    """A line for each device, in the order in which `GPU(device=...)` numbers them."""
    refuse_inherited_driver()
    lines = []
    with signals_deferred():  # or a context could be left open
        for label, outcome in _attempts(_candidates([])):
            if isinstance(outcome, str):
                lines.append(f"{label}: unusable ({outcome})")
            else:
                lines.append(f"{label}: {outcome.renderer}{' (software)' if outcome.software else ''}")
                outcome.close()
    return lines


class NoDriver(BackendError):
    """No device gave a context."""


def open_context(device: int | None, hardware_only: bool = False) -> OwnContext:
    """A context on that device, or on the first that works, hardware before software."""
    failures: list[str] = []
    candidates = _candidates(failures)
    if hardware_only:  # a driver that has been started is slow to load, and stops forked children using any
        candidates = [candidate for candidate in candidates if not candidate[2]]
    if device is not None and candidates:
        if not 0 <= device < len(candidates):
            listing = "".join(f"\n  {number}: {line}" for number, line in enumerate(list_devices()))
            raise NotOffered(f"there is no device {device}. The devices are:{listing}")
        candidates = [candidates[device]]
    spare: OwnContext | None = None
    for label, outcome in _attempts(sorted(candidates, key=lambda candidate: candidate[2])):
        if isinstance(outcome, str):
            failures.append(f"{label}: {outcome}")
            continue
        # An EGL context will outlive its X server, so among software ones it is the better.
        if outcome.software and (hardware_only or (spare is not None and outcome.system.name != "EGL")):
            outcome.close()
            continue
        if spare is not None:
            spare.close()
        spare = outcome
        if not outcome.software:
            break
    if spare is None:
        raise NoDriver("no OpenGL 3.3 context could be made:" + "".join(f"\n  {f}" for f in failures))
    return spare
