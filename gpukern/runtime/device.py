"""A GPU as the layers below the API see it: the choice of a back end, and the engine running on it."""

from __future__ import annotations

import warnings
from typing import Any

from ..backends.base import Backend
from ..backends.choice import CPU_STAGES, NoOpenGL, open_backend, why_no_machine_code
from ..core.settings import one_of, whole_number
from ..core.sites import caller, file_and_line
from ..errors import BackendError, ContextLostError, FallbackWarning, KernelValueError
from .engine import Engine

valid_mode = one_of("auto", "fastest", "gpu", "cpu", "dev")
valid_stage = one_of("auto", "fragment", "compute", *CPU_STAGES)
_warned: set[str] = set()


class Device:
    """What lasts through `reset()`: the checked arguments of `GPU`, and the functions added to it."""

    def __init__(
        self, mode: str, number: int | None, context: Any, memory_limit: Any, pool_limit: Any, stage: str
    ) -> None:
        self._mode, self._stage = valid_mode(mode, "mode"), valid_stage(stage, "stage")
        self._number = None if number is None else whole_number(number, "device", -(2**31))
        self._context = context
        self.memory_limit = None if memory_limit is None else _bytes(memory_limit, "memory_limit")
        self.pool_limit = _bytes(pool_limit, "pool_limit")
        if context is not None and (mode in ("cpu", "dev") or number is not None):
            raise KernelValueError("`context` already says where kernels run; leave out `mode` and `device`")
        if stage in CPU_STAGES and (mode == "gpu" or context is not None):
            raise KernelValueError(f'stage="{stage}" is a stage of cpu mode, so it cannot run on OpenGL')
        self.fallback_reason: str | None = None
        self.functions: dict[str, Any] = {}  # those that all its kernels can call by name
        self.destroyed = False
        self.engine = self._start()

    def _start(self) -> Engine:
        return Engine(self._open(), self.memory_limit, self.pool_limit)

    def _open(self) -> Backend:
        self.fallback_reason = None
        try:
            return open_backend(self._mode, self._number, self._context, self._stage)
        except NoOpenGL as error:
            if self._mode == "gpu":
                raise BackendError(str(error)) from None
            self.fallback_reason = str(error)
        if self.fallback_reason not in _warned:
            file, line = file_and_line(caller())
            warnings.warn_explicit(_fallback_warning(self.fallback_reason), FallbackWarning, file, line)
            _warned.add(self.fallback_reason)
        return open_backend("cpu", None, None, self._stage)

    def reset(self) -> None:
        with self.engine.lock:
            if self.destroyed:
                raise BackendError("this GPU has been destroyed")
            self.engine.end(ContextLostError, "this texture was lost when its GPU was reset")
            self.engine = self._start()

    def destroy(self) -> None:
        self.engine.end(BackendError, "this GPU has been destroyed")
        self.destroyed = True


def _fallback_warning(reason: str) -> str:
    if obstacle := why_no_machine_code():
        return (
            f'gpukern is running on NumPy (mode="cpu"), because {reason}\n'
            f"Machine code would be much faster than NumPy, but {obstacle}"
        )
    return (
        f'gpukern is running as machine code (mode="cpu"), because {reason}\n'
        'Hint: with no GPU, this is the fastest way. mode="fastest" or "cpu" chooses it without this warning.'
    )


def _bytes(value: Any, name: str) -> int:
    return whole_number(int(value) if isinstance(value, float) and value.is_integer() else value, name)
