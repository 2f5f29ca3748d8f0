"""Opens the back end that a mode asks for."""

from __future__ import annotations

import importlib
import re
import sys
from contextlib import ExitStack, suppress
from typing import Any

from gpukern_transpiler import ir

from ..errors import BackendError
from .base import Backend, NotOffered
from .forks import refuse_inherited_driver
from .host import Runner

CPU_STAGES = ("llvm", "numpy")
OLDEST_LLVMLITE = (0, 45)  # as in pyproject.toml

_EXTRA = 'Hint: python -m pip install "gpukern[cpu]" compiles kernels to machine code, for every core.'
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
    """A stage that belongs to another mode is ignored."""
    # Each back end is imported here, to keep it out of the start-up of the others.
    if mode == "dev":
        from .dev.backend import DevBackend

        return DevBackend()
    if mode == "cpu" or stage in CPU_STAGES:
        return _open_cpu(stage)
    if mode == "fastest" and device is None and context is None and why_no_machine_code() is None:
        with suppress(BackendError):
            return _open_opengl(None, None, stage, hardware_only=True)
        return _open_llvm()
    return _open_opengl(device, context, stage)


def _open_cpu(stage: str) -> Backend:
    if stage == "llvm" or (stage != "numpy" and why_no_machine_code() is None):
        return _open_llvm()
    from .numpy.backend import NumpyBackend

    return NumpyBackend()


def why_no_machine_code() -> str | None:
    """The cause and the cure; None if there is nothing to stop it."""
    try:
        return _start_llvm()
    except Exception as error:  # a broken binary, or a release with another interface, may raise anything
        try:
            _start_llvm()
        except Exception:
            missing = isinstance(error, ModuleNotFoundError) and error.name == "llvmlite"
            return f"llvmlite {'is not installed.' if missing else f'does not work here: {error}'}\n{_EXTRA}"
        raise  # it did not come again, so it was a signal handler's


def _start_llvm() -> str | None:
    import llvmlite

    if tuple(map(int, re.findall(r"\d+", llvmlite.__version__)[:2])) < OLDEST_LLVMLITE:
        return f"llvmlite {llvmlite.__version__} is too old.\n{_EXTRA}"
    from .llvm.launcher import launcher

    launcher()  # compiling it uses all that gpukern needs of llvmlite
    return None


def _open_llvm() -> Backend:
    if reason := why_no_machine_code():
        raise BackendError(f'stage="llvm" cannot make machine code, because {reason}')
    from .llvm.backend import LLVMBackend

    return LLVMBackend(_evaluator)


def _evaluator(program: ir.Program) -> Runner:
    from .numpy.evaluate import prepare

    return prepare(program)


def _open_opengl(device: int | None, context: Any, stage: str, hardware_only: bool = False) -> Backend:
    refuse_inherited_driver()
    for package in ("moderngl", "glcontext"):
        try:
            importlib.import_module(package)
        except Exception as error:  # a broken binary may raise anything
            cure = "python -m pip install --force-reinstall moderngl glcontext"
            raise NoOpenGL(f"{package} could not be imported: {error}\nHint: {cure}") from None
    return _start_driver(device, context, stage, hardware_only)


def _start_driver(device: int | None, host: Any, stage: str, hardware_only: bool) -> Backend:
    # Here, because the other modes must work without moderngl.
    from .gl import backend, devices, hosted, signals

    # A signal handler's exception comes outside the inner `try`, and so is not taken for the driver's.
    with ExitStack() as undo:
        with signals.signals_deferred():
            try:
                context = (
                    devices.open_context(device, hardware_only) if host is None else hosted.HostContext(host)
                )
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
