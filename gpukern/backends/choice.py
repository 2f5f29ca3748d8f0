"""Opens the back end that a mode asks for."""

from __future__ import annotations

import importlib
import sys
from contextlib import ExitStack
from typing import Any

from ..errors import BackendError
from .base import Backend, NotOffered
from .forks import refuse_inherited_driver

_CURES = {
    "win32": "install your graphics card's driver (Remote Desktop and virtual machines may hide it)",
    "darwin": "OpenGL is part of macOS, so check moderngl: python -m pip install --force-reinstall moderngl",
}
_LINUX_CURE = (
    "install a driver: `sudo apt install libegl1 libegl-mesa0 libgl1-mesa-dri` on Debian or Ubuntu, "
    "`sudo dnf install mesa-libEGL mesa-dri-drivers` on Fedora, `sudo pacman -S mesa` on Arch"
)


class NoOpenGL(BackendError):
    """OpenGL could not be opened, so `mode="auto"` falls back."""


def open_backend(mode: str, device: int | None, context: Any, stage: str) -> Backend:
    # Each back end is imported here, to keep it out of the start-up of the others.
    if mode == "cpu":
        from .numpy.backend import NumpyBackend

        return NumpyBackend()
    if mode == "dev":
        from .dev.backend import DevBackend

        return DevBackend()
    refuse_inherited_driver()
    for package in ("moderngl", "glcontext"):
        try:
            importlib.import_module(package)
        except Exception as error:  # a broken binary may raise anything
            cure = "python -m pip install --force-reinstall moderngl glcontext"
            raise NoOpenGL(f"{package} could not be imported: {error}\nHint: {cure}") from None
    return _open_gl(device, context, stage)


def _open_gl(device: int | None, host: Any, stage: str) -> Backend:
    # Here, because the other modes must work without moderngl.
    from .gl import backend, devices, hosted, signals

    # A signal handler's exception comes outside the inner `try`, and so is not taken for the driver's.
    with ExitStack() as undo:
        with signals.signals_deferred():
            try:
                context = devices.open_context(device) if host is None else hosted.HostContext(host)
                undo.callback(context.close)
                opened = backend.GLBackend(context, stage)
            except Exception as error:
                if host is not None or isinstance(error, NotOffered):
                    raise
                raise NoOpenGL(_explain(error, isinstance(error, devices.NoDriver))) from None
            undo.pop_all()
            undo.callback(opened.close)
        undo.pop_all()
    return opened


def _explain(error: Exception, no_driver: bool) -> str:
    if no_driver:
        return f"{error}\nHint: {_CURES.get(sys.platform, _LINUX_CURE)}."
    cause = str(error).partition("\nHint")[0]
    return (
        f"the OpenGL driver failed while starting: {type(error).__name__}: {cause}\n"
        "Hint: update the driver, or choose another device with GPU(device=n) or GPUKERN_DEVICE."
    )
