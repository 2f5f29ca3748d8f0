"""Opens the back end that a mode asks for."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from ..errors import BackendError
from .base import Backend
from .forks import refuse_inherited_driver
from .host import DevBackend, NumpyBackend

_CURES = {
    "win32": "install your graphics card's driver (Remote Desktop and virtual machines may hide it)",
    "darwin": "OpenGL is part of macOS, so check moderngl: python -m pip install --force-reinstall moderngl",
}
_LINUX_CURE = (
    "install a driver: `sudo apt install libegl1 libegl-mesa0 libgl1-mesa-dri` on Debian or Ubuntu, "
    "`sudo dnf install mesa-libEGL mesa-dri-drivers` on Fedora, `sudo pacman -S mesa` on Arch"
)


class NoOpenGL(BackendError):
    """The one failure after which `mode="auto"` falls back."""


def open_backend(mode: str, device: int | None, context: Any, stage: str) -> Backend:
    if mode in ("cpu", "dev"):
        return NumpyBackend() if mode == "cpu" else DevBackend()
    refuse_inherited_driver()
    for package in ("moderngl", "glcontext"):
        try:
            importlib.import_module(package)
        except Exception as error:  # a broken binary may raise anything
            cure = "python -m pip install --force-reinstall moderngl glcontext"
            raise NoOpenGL(f"{package} could not be imported: {error}\nHint: {cure}") from None
    from .gl import backend, devices, hosted  # here, because the other modes must work without moderngl

    try:
        opened = devices.open_context(device) if context is None else hosted.HostContext(context)
    except devices.NoDriver as error:
        raise NoOpenGL(f"{error}\nHint: {_CURES.get(sys.platform, _LINUX_CURE)}.") from None
    try:
        return backend.GLBackend(opened, stage)
    except BaseException:
        opened.close()
        raise
