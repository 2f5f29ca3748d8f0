"""A GPU, apart from making kernels on it: its mode, its memory and its lifetime."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any, TypeVar

from .backends.base import Backend, Info
from .backends.choice import NoOpenGL, open_backend
from .calls import launch
from .engine import Engine
from .errors import ArgumentError, BackendError, ContextLostError, FallbackWarning, KernelValueError
from .fusion.chains import draw_put_off, promised_claims
from .operands import HostArray, as_operand
from .pool import Memory
from .settings import one_of, whole_number
from .sites import caller
from .texture import Texture

D = TypeVar("D", bound="Device")

valid_mode = one_of("auto", "gpu", "cpu", "dev")
valid_stage = one_of("auto", "fragment", "compute")
_warned: set[str] = set()


class Device:
    def __init__(
        self,
        mode: str = "auto",
        device: int | None = None,
        context: Any = None,
        memory_limit: int | None = None,
        pool_limit: int = 256 * 2**20,
        stage: str = "auto",
    ) -> None:
        self._mode, self._stage = valid_mode(mode, "mode"), valid_stage(stage, "stage")
        self._device = None if device is None else whole_number(device, "device", -(2**31))
        self._context = context
        self._memory_limit = None if memory_limit is None else _bytes(memory_limit, "memory_limit")
        self._pool_limit = _bytes(pool_limit, "pool_limit")
        if context is not None and (mode in ("cpu", "dev") or device is not None):
            raise KernelValueError("`context` already says where kernels run; leave out `mode` and `device`")
        self.fallback_reason: str | None = None
        """Why `mode="auto"` is running on NumPy; None if it is not."""
        self._functions: dict[str, Any] = {}
        self._destroyed = False
        self._start()

    def _start(self) -> None:
        self._engine = Engine(self._open(), self._memory_limit, self._pool_limit)

    def _open(self) -> Backend:
        self.fallback_reason = None
        try:
            return open_backend(self._mode, self._device, self._context, self._stage)
        except NoOpenGL as error:
            if self._mode == "gpu":
                raise BackendError(str(error)) from None
            self.fallback_reason = str(error)
        if self.fallback_reason not in _warned:
            file, line = caller()
            message = f'gpukern is running on NumPy (mode="cpu"), because {self.fallback_reason}'
            warnings.warn_explicit(message, FallbackWarning, file, line)
            _warned.add(self.fallback_reason)
        return open_backend("cpu", None, None, self._stage)

    @property
    def mode(self) -> str:
        """The mode in use: "gpu", "cpu" or "dev"."""
        return self._engine.backend.mode

    @property
    def info(self) -> Info:
        """The renderer, its limits, and the quirks that probing finds."""
        return self._engine.perform(self._engine.backend.info)

    @property
    def memory_limit(self) -> int | None:
        return self._memory_limit

    @property
    def pool_limit(self) -> int:
        return self._pool_limit

    def upload(self, array: Any) -> Texture:
        """Copy an array, nested list or picture to the device, so that kernels need not send it each call."""
        site = caller()
        if isinstance(array, Texture):
            form = array._form
            operand: Any = HostArray(array.to_array(), form.element, form.picture, form.naming)
        elif (operand := as_operand(array, "array")) is None:
            raise ArgumentError(
                f"upload takes an array, a nested list or a picture, not {type(array).__name__}"
            )
        return self._engine.perform(launch.to_new_texture, self._engine, operand, site)

    def memory(self) -> Memory:
        """A snapshot of what this GPU holds."""
        engine = self._engine
        with engine.lock:
            memory, promised = engine.memory(), len(promised_claims(engine))
        return replace(memory, textures=memory.textures + promised) if promised else memory

    def trim(self) -> int:
        """Free the pool's idle storage. Returns the bytes still pooled, which is 0."""
        self._engine.perform(self._engine.trim)
        return self._engine.pool.bytes_pooled

    def finish(self) -> None:
        """Wait for all calls made so far, and raise any fault among them that has not been raised yet."""
        draw_put_off()
        self._engine.perform(self._engine.finish)

    def reset(self) -> None:
        """Start afresh with a new context. Kernels recompile; existing textures raise ContextLostError."""
        with self._engine.lock:
            if self._destroyed:
                raise BackendError("this GPU has been destroyed")
            self._engine.end(ContextLostError, "this texture was lost when its GPU was reset")
            self._start()

    def destroy(self) -> None:
        """Free everything that this GPU holds. Its kernels and textures raise from now on."""
        self._engine.end(BackendError, "this GPU has been destroyed")
        self._destroyed = True

    def __enter__(self: D) -> D:
        return self

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    def __repr__(self) -> str:
        return f"<GPU mode={self.mode!r}{', destroyed' if self._destroyed else ''}>"


def _bytes(value: Any, name: str) -> int:
    return whole_number(int(value) if isinstance(value, float) and value.is_integer() else value, name)
