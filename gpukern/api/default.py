"""The default GPU, and the module-level functions that use it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import Any, overload

from ..errors import ArgumentError, KernelValueError
from ..runtime.device import Device, valid_mode, valid_stage
from ..storage.pool import Memory
from .gpu import GPU, Function, Options, device_of, make_kernel
from .kernels import Kernel
from .texture import Texture

_default: GPU | None = None
_lock = threading.Lock()


def default_gpu() -> GPU:
    """The GPU that the module's own functions use, made when it is first needed.

    The environment variables GPUKERN_MODE, GPUKERN_DEVICE and GPUKERN_STAGE configure it.
    """
    global _default
    gpu = _default
    if gpu is None or device_of(gpu).destroyed:
        with _lock:
            if _default is None or device_of(_default).destroyed:
                _default = _from_environment()
            gpu = _default
    return gpu


def default_device() -> Device:
    """That of the default GPU. A kernel asks on each call, so the usual case calls nothing more."""
    gpu = _default
    return device_of(default_gpu()) if gpu is None or (device := gpu._device).destroyed else device


def started_device() -> Device | None:
    """That of the default GPU, if it has been made."""
    return None if _default is None else device_of(_default)


def _from_environment() -> GPU:
    mode, device, stage = (
        os.environ.get(f"GPUKERN_{name}", "").strip() for name in ("MODE", "DEVICE", "STAGE")
    )
    if device and not device.removeprefix("-").isdecimal():
        raise KernelValueError(f"GPUKERN_DEVICE is a number from `python -m gpukern info`, not {device!r}")
    return GPU(
        valid_mode(mode.lower() or "auto", "GPUKERN_MODE"),
        int(device) if device else None,
        stage=valid_stage(stage.lower() or "auto", "GPUKERN_STAGE"),
    )


def set_default_gpu(gpu: GPU | None) -> None:
    """Replace the default GPU, also for kernels that `kernel` has already made. None asks for a new one."""
    global _default
    if gpu is not None and not isinstance(gpu, GPU):
        raise ArgumentError(f"set_default_gpu takes a GPU, not {type(gpu).__name__}")
    old, _default = _default, gpu
    if old is not None:
        device_of(old).engine.catch_up()  # a replayed call does not look for its GPU


def is_gpu_supported() -> bool:
    """Whether there is a usable OpenGL driver, hardware or software. It never raises."""
    device = started_device()
    if device is not None and device.engine.backend.uses_opengl and device.engine.ended is None:
        return True
    try:
        GPU("gpu", stage="fragment").destroy()
    except Exception:
        return False
    return True


@overload
def kernel(function: Function, options: Options = None, /, **settings: Any) -> Kernel: ...
@overload
def kernel(**settings: Any) -> Callable[[Function], Kernel]: ...
def kernel(function: Function | None = None, options: Options = None, /, **settings: Any) -> Any:
    """Make a kernel from a function, a lambda or source text: `@kernel`, `@kernel(...)` or `kernel(fn, ...)`.

    The settings are `output` or `shape`, `pipeline`, `immutable`, `graphical`, `debug`, `constants`,
    `bounds`, `overflow`, `precision`, `dtype`, `seed` and `loop_max_iterations`. Nothing is compiled until
    the first call.
    """
    return make_kernel(function, default_device, options, settings)


def upload(array: Any, dtype: Any = None) -> Texture:
    """Copy an array, nested list or picture to the default GPU. See `GPU.upload`."""
    return default_gpu().upload(array, dtype)


def memory() -> Memory:
    """What the default GPU holds."""
    return default_gpu().memory()


def _after_fork() -> None:
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
