"""What the back ends that keep their arrays in ordinary memory have in common."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.errors import CompileError
from gpukern_transpiler.passes.prove import Proof

from ..core.form import Array, Form, Shape, fill_from_strips
from ..core.verdicts import Verdict
from ..storage.storage import Footprint
from . import reruns
from .base import Backend, Routine, Scalars, Variant, too_large

MOST_ELEMENTS = 2**31 - 1  # indexes are int32
_CACHE_LINE = 64  # bytes; a vector that lies across two takes longer to read or write

Runner: TypeAlias = Callable[[Shape, Scalars, Sequence[Array], Sequence[Array]], ir.Fault | None]


def _view(buffer: Array | None, form: Form) -> Array:
    dtype = form.element.dtype
    if buffer is None:
        return np.broadcast_to(dtype.type(0), form.shape)
    return np.ndarray(form.shape, dtype, buffer)


def inherits_fault(verdict: Verdict) -> bool:
    """Whether a call's inputs are nonsense, so that it had better not run. The verdict is told so."""
    for dependency in verdict.dependencies:
        verdict.fault = verdict.fault or (dependency.failure or dependency).fault
    return verdict.fault is not None or verdict.failure is not None


class HostBackend(Backend):
    in_host_memory = True
    compiles = False
    survives_fork = True

    def footprint(self, form: Form) -> Footprint:
        if max((form.size, *form.shape)) > MOST_ELEMENTS:
            raise too_large(form, f"the limit is {MOST_ELEMENTS:,} elements")
        nbytes = max(form.nbytes, form.element.dtype.itemsize)
        return Footprint(form, nbytes, nbytes)

    def allocate(self, footprint: Footprint) -> Array:
        room = np.empty(footprint.nbytes + _CACHE_LINE, np.uint8)
        start = -room.ctypes.data % _CACHE_LINE
        return room[start : start + footprint.nbytes]

    def free(self, buffer: Array) -> None:
        """Dropping it is enough."""

    def write(self, buffer: Array, footprint: Footprint, values: Array) -> None:
        self.assign(_view(buffer, footprint.form), values)

    def write_strips(self, buffer: Array, footprint: Footprint, strips: Iterable[Array]) -> None:
        fill_from_strips(_view(buffer, footprint.form), strips)

    def read(self, buffer: Array, footprint: Footprint, out: Array | None = None) -> Array:
        values = _view(buffer, footprint.form)
        self.assign(out := np.empty_like(values) if out is None else out, values)
        return out

    def assign(self, target: Array, values: Array) -> None:
        target[...] = values

    def view(self, buffer: Array, footprint: Footprint) -> Array:
        return _view(buffer, footprint.form)

    def zero(self, buffer: Array) -> None:
        buffer.fill(0)

    def prepare(
        self,
        variant: Variant,
        shape: Shape,
        inputs: Sequence[Footprint | Form],
        outputs: Sequence[Footprint],
        proof: Proof,
    ) -> Routine:
        for call in ir.walk(variant.program.body):
            if isinstance(call, ir.Call) and call.function.python is None:
                raise CompileError(
                    call.span,
                    f"native function `{call.function.name}` is only GLSL, so {self.mode} mode cannot run it",
                    "give it a Python twin: gpukern.native(source, python=function)",
                )
        forms = [item if isinstance(item, Form) else item.form for item in inputs]
        return _HostRoutine(self, variant, shape, forms, [output.form for output in outputs])

    @abstractmethod
    def compile(self, variant: Variant) -> Runner: ...


class _HostRoutine(Routine):
    def __init__(
        self, backend: HostBackend, variant: Variant, shape: Shape, inputs: list[Form], outputs: list[Form]
    ) -> None:
        self.backend, self.variant, self.shape = backend, variant, shape
        self.inputs, self.outputs = inputs, outputs
        self.can_fault, self.rerunnable = True, reruns.may_rerun(variant.program)
        self._runner()

    def _runner(self) -> Runner:
        runner: Runner = self.backend.programs.get(self.variant, lambda: self.backend.compile(self.variant))
        return runner

    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        assert verdict is not None
        if inherits_fault(verdict):
            return
        arrays = [np.atleast_1d(view) for view in map(_view, inputs, self.inputs)]
        verdict.fault = self._runner()(self.shape, scalars, arrays, list(map(_view, outputs, self.outputs)))

    def discard(self) -> None:
        self.backend.programs.discard(self.variant)
