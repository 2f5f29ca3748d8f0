"""A kernel compiled for one combination of types, with the plans that its calls have needed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gpukern_transpiler import ir
from gpukern_transpiler.compiler import simplify
from gpukern_transpiler.frontend import lower
from gpukern_transpiler.interface import Request
from gpukern_transpiler.passes.intervals import WHOLE, Interval
from gpukern_transpiler.types import I32, I64

from ..backends.base import Backend
from ..core.form import Shape
from ..runtime.handle import Face
from .gather import Gathered, Keyed, Match, Warn, write_gather, write_match
from .plans import Plan, Planner
from .records import check_lengths
from .sizing import infer_shape

_MOST_PLANS = 256
_MOST_VALUES = 8  # of one integer scalar, before plans stop being made for its exact value
_BANDS = ((0, 2**15), (0, 2**30), (-(2**15), 2**15), WHOLE[I32], WHOLE[I64])


class Binding:
    def __init__(self, backend: Backend, request: Request) -> None:
        self.lowered = lowered = lower(request)
        self.planner = Planner(backend, simplify(lowered.program, backend.optimisations), lowered)
        runtime = {n: path.key for n, path in enumerate(lowered.scalars) if path.step == "runtime"}
        self.random_keys = {n: key for n, key in runtime.items() if key != "loop_limit"}
        written = [lowered.arrays[number] for number in lowered.program.written]
        self.written_arguments = {path.key for path in written if path.step == "argument"}
        self.unusual = bool(self.random_keys or written) or backend.runs_function
        self.plans: dict[tuple[Shape | None, tuple[Any, ...]], Plan] = {}
        # Plans are made for the exact values of these integers, since they may be sizes...
        integers = _integers(self.planner.program)
        free = [number for number in integers if lowered.scalars[number].step == "formula"]  # follow floats
        self._exact: dict[int, set[int]] = {number: set() for number in integers if number not in free}
        # ...and for a wide band around those that keep changing. An int64 needs one, to be narrowed.
        self._banded = free if lowered.double else []
        self._write_gather()

    def _write_gather(self) -> None:
        self.keyed = Keyed(list(self._exact), list(self._banded), band)
        self._bind_match: Callable[..., Match] | None = None
        self.gather = write_gather(self.lowered, self.keyed)

    def match(self, face: type[Face], function: Any, settings: Any, functions: Any, warn: Warn) -> Match:
        """It suits the keys that `gather` gives now."""
        self._bind_match = bind = self._bind_match or write_match(self.lowered, self.keyed)
        return bind(face, function, settings, functions, warn)

    def plan(self, shape: Shape | None, gathered: Gathered) -> Plan | None:
        """The plan for a call, or None if its arrays are not of the types that this was compiled for."""
        scalars, operands, key, _ = gathered
        plan = self.plans.get((shape, key))
        if plan is not None:
            return plan
        forms = [operand.form for operand in operands]
        if [form.array_type for form in forms] != [array.type for array in self.lowered.program.arrays]:
            return None
        check_lengths(self.lowered, forms)
        bounds: dict[int, Interval] = {n: (int(scalars[n]), int(scalars[n])) for n in self._exact}
        bounds |= {number: band(int(scalars[number])) for number in self._banded}
        plan = self.planner.plan(shape or infer_shape(self.lowered, forms), forms, bounds)
        if len(self.plans) >= _MOST_PLANS:
            del self.plans[next(iter(self.plans))]
        self.plans[shape, key] = plan
        self._count_values(gathered)
        return plan

    def _count_values(self, gathered: Gathered) -> None:
        scalars, operands = gathered[:2]
        lengths = {length for operand in operands for length in operand.form.shape}
        for number, seen in list(self._exact.items()):
            if scalars[number] not in lengths:  # one that follows a size costs no plans of its own
                seen.add(int(scalars[number]))
            if len(seen) > _MOST_VALUES:
                del self._exact[number]
                self._banded.append(number)
                self.plans.clear()
                self._write_gather()

    def discard(self) -> None:
        for plan in self.plans.values():
            if plan.routine is not None:
                plan.routine.discard()


def band(value: int) -> Interval:
    for interval in _BANDS:
        if interval[0] <= value <= interval[1]:
            break
    return interval


def _integers(program: ir.Program) -> list[int]:
    """The signed scalars that the program computes with as integers."""
    found: set[ir.Value] = set()
    for statement in ir.walk(program.body):
        if type(statement) is not ir.Op or statement.name not in ("to_float32", "to_float64"):
            found.update(ir.operands_of(statement))
            found.update(value for block in ir.blocks_of(statement) for value in block.yields)
    uniforms = (value for value in found if type(value) is ir.Uniform and value.type.is_signed)
    return sorted(uniform.source.item for uniform in uniforms if uniform.source.kind == "scalar")
