"""Storage in ordinary memory, and the two back ends that use it."""

from __future__ import annotations

import sys
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.compiler import for_numpy
from gpukern_transpiler.errors import CompileError

from ..form import Array, Form, Shape
from ..pool import Footprint
from ..verdicts import Verdict
from .base import Backend, Info, Routine, Scalars, Variant, too_large

_MOST_ELEMENTS = 2**31 - 1  # indexes are int32

Runner: TypeAlias = Callable[[Shape, Scalars, Sequence[Array], Sequence[Array]], ir.Fault | None]


def _view(buffer: Array | None, form: Form) -> Array:
    dtype = form.element.dtype
    if buffer is None:
        return np.broadcast_to(dtype.type(0), form.shape)
    return buffer.view(dtype)[: form.size].reshape(form.shape)


class HostBackend(Backend):
    def footprint(self, form: Form) -> Footprint:
        if max((form.size, *form.shape)) > _MOST_ELEMENTS:
            raise too_large(form, f"the limit is {_MOST_ELEMENTS:,} elements")
        return Footprint(form, form.size, 4 * max(form.size, 1))

    def allocate(self, footprint: Footprint) -> Array:
        return np.empty(footprint.nbytes // 4, np.uint32)

    def free(self, buffer: Array) -> None:
        """Dropping it is enough."""

    def write(self, buffer: Array, footprint: Footprint, values: Array) -> None:
        _view(buffer, footprint.form)[...] = values

    def read(self, buffer: Array, footprint: Footprint) -> Array:
        return _view(buffer, footprint.form).copy()

    def zero(self, buffer: Array) -> None:
        buffer.fill(0)

    def prepare(
        self,
        variant: Variant,
        shape: Shape,
        inputs: Sequence[Footprint | Form],
        outputs: Sequence[Footprint],
        loop_passes: int,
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
        self.can_fault = True
        self._runner()

    def _runner(self) -> Runner:
        runner: Runner = self.backend.programs.get(self.variant, lambda: self.backend.compile(self.variant))
        return runner

    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        assert verdict is not None
        for parent in verdict.parents:
            verdict.fault = parent.failure.fault if parent.failure else parent.fault
            if verdict.fault is not None:
                return  # its inputs are nonsense, and so would its results be
        arrays = [np.atleast_1d(view) for view in map(_view, inputs, self.inputs)]
        verdict.fault = self._runner()(self.shape, scalars, arrays, list(map(_view, outputs, self.outputs)))

    def discard(self) -> None:
        self.backend.programs.discard(self.variant)


class NumpyBackend(HostBackend):
    mode = "cpu"

    def info(self) -> Info:
        return Info(self.mode, "NumPy", np.__version__, True, limits={"elements": _MOST_ELEMENTS})

    def compile(self, variant: Variant) -> Runner:
        from .cpu.evaluate import prepare  # here, to keep it out of the start-up of the other modes

        return prepare(for_numpy(variant.program, variant.facts))


class DevBackend(HostBackend):
    mode = "dev"
    runs_function = True

    def info(self) -> Info:
        return Info(self.mode, "Python", sys.version.split()[0], True, limits={"elements": _MOST_ELEMENTS})

    def compile(self, variant: Variant) -> Runner:
        from .dev.run import run_function  # here, to keep it out of the start-up of the other modes

        def run(shape: Shape, scalars: Scalars, arrays: Sequence[Array], outputs: Sequence[Array]) -> Any:
            assert self.request is not None and variant.lowered is not None
            return run_function(self.request, variant.lowered, shape, scalars, arrays, outputs)

        return run
