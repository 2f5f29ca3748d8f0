"""The back end: it compiles each variant to machine code. Its arrays are NumPy's."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.compiler import Declined, apply_facts
from gpukern_transpiler.llvm.passes.short_rows import Rows, constant_axes, may_have_rows, short_rows
from gpukern_transpiler.llvm.pipeline import short_axes
from gpukern_transpiler.llvm.target import Target
from gpukern_transpiler.passes.prove import Proof

from ...core.form import Array, Form, Shape
from ...storage.storage import Footprint
from ..base import Info, Routine, Variant
from ..host import MOST_ELEMENTS, HostBackend, Runner
from . import jit
from .launcher import MOST_THREADS, launcher
from .launcher.results import LEAST_KEPT
from .processor import chosen_processor, chosen_threads
from .routine import Compiler, Key, MachineRoutine, OverwritingRoutine

_LEAST_SHARED_COPY = 2**20  # bytes
_NATIVE = "it calls native GLSL, so the whole kernel runs on NumPy, with that function's Python twin"


class LLVMBackend(HostBackend):
    mode = "cpu"
    compiles = works_in_place = True

    def __init__(self, evaluator: Callable[[ir.Program], Runner]) -> None:
        """`evaluator` prepares the programs that have Python in them."""
        super().__init__()
        self._evaluator = evaluator
        self._processor = processor = chosen_processor(jit.host_processor())
        self._target = Target.for_features(processor.triple, processor.features)
        self.threads = min(chosen_threads(), MOST_THREADS)
        self._compiler = Compiler(processor, self._target, self.optimisations, self.programs, launcher())

    def info(self) -> Info:
        processor = self._processor
        renderer = f"LLVM ({processor.name}, {processor.instruction_sets[-1].upper()})"
        limits = {"elements": MOST_ELEMENTS, "lanes": self._target.lanes, "threads": self.threads}
        return Info(self.mode, renderer, jit.VERSION, True, "llvm", limits)

    def prepare(
        self,
        variant: Variant,
        shape: Shape,
        inputs: Sequence[Footprint | Form],
        outputs: Sequence[Footprint],
        proof: Proof,
    ) -> Routine:
        calls = [statement for statement in ir.walk(variant.program.body) if type(statement) is ir.Call]
        if not calls:
            key = Key(variant, short_axes(shape), self._rows(variant, shape, inputs))
            if variant.program.written:
                from .writing import WritingRoutine

                return WritingRoutine(self, self._compiler, key, shape, inputs, proof, self.threads)
            kind = OverwritingRoutine if variant.program.overwrites else MachineRoutine
            return kind(self._compiler, key, shape, inputs, proof, self.threads)
        routine = super().prepare(variant, shape, inputs, outputs, proof)
        routine.declined = [Declined(call.span, _NATIVE) for call in calls]
        return routine

    def _rows(self, variant: Variant, shape: Shape, inputs: Sequence[Footprint | Form]) -> Rows:
        shapes = [(item if isinstance(item, Form) else item.form).shape for item in inputs]
        if not self.optimisations.windows or not may_have_rows(variant.program, shape, shapes):
            return ()
        if constant_axes not in variant.built:
            variant.built[constant_axes] = constant_axes(apply_facts(variant.program, variant.facts))
        return short_rows(variant.built[constant_axes], shapes)

    def compile(self, variant: Variant) -> Runner:
        return self._evaluator(apply_facts(variant.program, variant.facts))

    def new_array(self, form: Form) -> Array:
        if LEAST_KEPT <= form.nbytes <= self.pool.pool_limit:
            return self._compiler.launcher.results.empty(form.shape, form.element.dtype)
        return super().new_array(form)

    def assign(self, target: Array, values: Array) -> None:
        if (
            target.nbytes >= _LEAST_SHARED_COPY
            and (type(target), target.dtype, target.shape) == (type(values), values.dtype, values.shape)
            and target.flags.carray
            and values.flags.c_contiguous
            and not np.may_share_memory(target, values)
        ):
            self._compiler.launcher.copy(values, target, self.threads)
        else:
            target[...] = values

    def trim(self) -> None:
        self._compiler.launcher.results.trim()
        self._compiler.unload_unused()
        jit.sweep()

    def abandon(self) -> None:
        self._compiler.launcher.results.trim()

    def close(self) -> None:
        super().close()
        self._compiler.launcher.results.trim()
        jit.sweep()
