"""A variant's machine code, and the calls of it for one set of sizes."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, starmap
from math import prod
from typing import Any, NamedTuple

from gpukern_transpiler import ir
from gpukern_transpiler.building.cost import ACCESS_COST, cost_of
from gpukern_transpiler.compiler import Optimisations
from gpukern_transpiler.llvm.module import STOPPED, Module
from gpukern_transpiler.llvm.passes.short_rows import Rows
from gpukern_transpiler.llvm.pipeline import for_llvm
from gpukern_transpiler.llvm.target import Target
from gpukern_transpiler.llvm.writes.plans import Plans
from gpukern_transpiler.passes.prove import Proof
from gpukern_transpiler.types import F32, F64, Type

from ...core.form import Form, Shape
from ...core.verdicts import Verdict
from ...storage.storage import Footprint
from .. import reruns
from ..base import MachineCode, Repetition, Routine, Scalars, Variant
from ..host import inherits_fault
from ..programs import ProgramCache
from . import jit
from .blocking import blocking_for
from .launcher import Blocking, Job, Kind, Launch, Launcher, Word, run_to_the_end, steps
from .processor import Processor

# Work is counted in additions of single numbers.
_BRIEF = 100_000  # a few microseconds in vectors, and well under a millisecond at worst
_WORK_IN_A_NANOSECOND = 20
_GUESSED_PASSES = 1000  # at most, of a loop; its bound may be far above what it makes
_LONGEST_GUESS = 10**8  # nanoseconds
_WORTH_BLOCKING = 10**7  # in all the steps of a repetition
_MEMORY_BOUND = 64  # for each byte, at most
_BEYOND_NEAR_CACHES = 2**18  # bytes of input; with less, the order of the work makes no difference

_FLOATS = {F32: Kind.FLOAT32, F64: Kind.FLOAT64}


class Key(NamedTuple):
    """A variant, and what else its code is specialised on."""

    variant: Variant
    short_axes: Shape
    rows: Rows
    plans: Plans = ()


@dataclass(eq=False, slots=True)
class Loaded:
    code: jit.Code | None  # None for good, once it is to be freed


@dataclass(eq=False, slots=True)
class Compiled:
    module: Module  # without its text
    image: bytes  # the object file, which is far smaller than the code that is loaded from it
    loaded: Loaded

    def release(self) -> None:
        self.loaded.code = None


@dataclass(frozen=True, slots=True)
class Compiler:
    processor: Processor
    target: Target
    optimisations: Optimisations
    programs: ProgramCache
    launcher: Launcher

    def compiled(self, key: Key) -> Compiled:
        found: Compiled = self.programs.get(key, lambda: self._compile(*key))
        if found.loaded.code is None:
            found.loaded = Loaded(jit.reload(found.image, self.processor, found.module.entries))
        return found

    def unload_unused(self) -> None:
        """Let go of the code that no live kernel has called. A fused program belongs to no one kernel."""
        used = set(self.programs.demanded())
        for key, compiled in self.programs.entries.items():
            if (
                isinstance(compiled, Compiled)
                and isinstance(key, Key)
                and key.variant.lowered
                and key.variant not in used
            ):
                compiled.release()

    def _compile(self, variant: Variant, short_axes: Shape, rows: Rows, plans: Plans) -> Compiled:
        program, facts = variant.program, variant.facts
        module = for_llvm(program, facts, self.target, self.optimisations, short_axes, rows, plans)
        self.unload_unused()  # not sooner, or a kernel that is defined anew in a loop would load each time
        code = jit.load(module.text, self.processor, module.entries)
        return Compiled(replace(module, text=""), code.image, Loaded(code))


class MachineRoutine(Routine):
    def __init__(
        self,
        compiler: Compiler,
        key: Key,
        shape: Shape,
        inputs: Sequence[Footprint | Form],
        proof: Proof,
        threads: int,
    ) -> None:
        self._compiler, self._key = compiler, key
        self._mark_used: Callable[[Key], None] = compiler.programs.entries.move_to_end
        program, module = key.variant.program, compiler.compiled(key).module
        self._faults, self.declined = module.faults, module.declined
        self.can_fault, self.rerunnable = bool(module.faults), reruns.may_rerun(program)

        elements = prod(shape)
        most, likely = elements * work_of(program.body, proof.counts), elements * likely_work(program, proof)
        frame = _frame(program, module.uniforms, shape, inputs)
        job = job_for(compiler, module.items(shape), most, likely, threads, self.rerunnable, frame)
        is_large = sum(item.nbytes for item in inputs if isinstance(item, Footprint)) >= _BEYOND_NEAR_CACHES
        self._slabs, self._work = module.slabs(shape), likely
        self._job = job._replace(reversible=is_large and not self.can_fault and not program.written)
        self.machine_code = MachineCode(module.lanes, max(self._job.threads, 1), module.faults)
        self._link()

    def _link(self) -> None:
        loaded = self._compiler.compiled(self._key).loaded
        assert loaded.code is not None
        self._bind(loaded.code.addresses)
        self._loaded = loaded  # last: this is what says that `_launch` is safe to call

    def _bind(self, addresses: Sequence[int]) -> None:
        self._launch = self._compiler.launcher.bind(addresses[0], self._job)

    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        if verdict is not None and inherits_fault(verdict):
            return
        if self._loaded.code is None:
            self._link()
        self._mark_used(self._key)
        if outcome := self._launch(scalars, inputs, outputs):
            self._fail(outcome, verdict)

    def launcher(self) -> Launch | None:
        return self._launch if self.rerunnable and self._loaded.code is not None else None

    def repeat(
        self,
        scalars: Scalars,
        inputs: list[Any],
        outputs: list[Any],
        verdict: Verdict | None,
        repetition: Repetition,
    ) -> None:
        if verdict is not None and inherits_fault(verdict):
            return
        if self._loaded.code is None:
            self._link()
        self._mark_used(self._key)
        first, (odd, even) = repetition.first_and_later(inputs, outputs)
        swaps, keys = [], {"key0": 0, "key1": 0}
        for place, (kind, number) in enumerate(self._job.frame):
            if kind in (Kind.INPUT, Kind.OUTPUT):
                side = int(kind is Kind.OUTPUT)
                if first[side][number] is not odd[side][number]:
                    swaps.append((place, first[side][number], odd[side][number], even[side][number]))
            elif kind is not Kind.CONSTANT and number in repetition.keys:
                keys[repetition.keys[number]] = place
        blocking = self._blocking(inputs, outputs, repetition)
        schedule = steps(repetition.times, repetition.stream.state, [*keys.values()], swaps, blocking)
        if outcome := self._launch(scalars, inputs, outputs, schedule):
            self._fail(outcome, verdict)

    def _blocking(self, inputs: list[Any], outputs: list[Any], repetition: Repetition) -> Blocking | None:
        nbytes = sum(buffer.nbytes for buffer in (*inputs, *outputs) if buffer is not None)
        if (
            repetition.reach is None
            or not self._compiler.optimisations.blocking
            or self._work * repetition.times < _WORTH_BLOCKING
            or self._work > _MEMORY_BOUND * nbytes
        ):
            return None
        threads = max(self._job.threads, 1)
        return blocking_for(self._slabs, repetition.reach(), nbytes, repetition.times, threads)

    def _fail(self, outcome: int, verdict: Verdict | None) -> None:
        if outcome == STOPPED:
            raise InterruptedError("the call was cancelled")
        if verdict is not None:
            verdict.fault = self._faults[outcome - 1]

    def discard(self) -> None:
        self._compiler.programs.discard(self._key)
        jit.sweep()


class OverwritingRoutine(MachineRoutine):
    """Its outputs may lie over its inputs, so a launch is never cut short. It is brief, and cannot fault."""

    def _bind(self, addresses: Sequence[int]) -> None:
        super()._bind(addresses)
        run_to_the_end(self._launch, True)

    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        afterwards, self.afterwards = self.afterwards, ()
        if verdict is None or not inherits_fault(verdict):
            if self._loaded.code is None:
                self._link()
            self._mark_used(self._key)
            afterwards = chain(starmap(self._launch, [(scalars, inputs, outputs)]), afterwards)
        deque(afterwards, 0)


def job_for(
    compiler: Compiler,
    items: int,
    most: float,
    likely: float,
    threads: int,
    rerunnable: bool,
    frame: list[Word],
) -> Job:
    """`most` and `likely` measure its work."""
    is_brief = compiler.optimisations.inline and most <= _BRIEF
    guess = min(likely / _WORK_IN_A_NANOSECOND, _LONGEST_GUESS)
    return Job(items, int(guess), 0 if is_brief else threads, rerunnable, frame)


def _frame(
    program: ir.Program, uniforms: Sequence[ir.Uniform], shape: Shape, inputs: Sequence[Footprint | Form]
) -> list[Word]:
    """In the order that `gpukern_transpiler.llvm.module` gives."""
    words = [(Kind.CONSTANT, 0)]  # the launcher supplies the stop flag
    words += [(Kind.OUTPUT, number) for number in range(len(program.outputs))]
    words += [(Kind.CONSTANT if isinstance(item, Form) else Kind.INPUT, n) for n, item in enumerate(inputs)]
    forms = [item if isinstance(item, Form) else item.form for item in inputs]
    for uniform in uniforms:
        kind, item, axis = uniform.source
        if kind == "scalar":
            words.append((_kind_of(uniform.type), item))
        elif kind == "length":
            words.append((Kind.CONSTANT, (forms[item].shape or (1,))[axis]))
        else:
            words.append((Kind.CONSTANT, shape[-1 - axis] if axis < len(shape) else 1))
    return words


def _kind_of(type: Type) -> Kind:
    return _FLOATS[type] if type.is_float else Kind.BOOL if type.is_bool else Kind.INTEGER


def likely_work(program: ir.Program, proof: Proof) -> float:
    return work_of(program.body, {loop: min(count, _GUESSED_PASSES) for loop, count in proof.counts.items()})


def work_of(block: ir.Block, passes: Mapping[ir.Loop, int]) -> float:
    """For one element, if it takes both arms of each branch."""
    simple = tuple(statement for statement in block.statements if not ir.blocks_of(statement))
    total = ACCESS_COST + cost_of(ir.Block(simple, ()))
    for statement in block.statements:
        if type(statement) is ir.Table:
            total += len(statement.items)
        times = passes.get(statement, 2**31) if type(statement) is ir.Loop else 1
        total += max(times, 0) * sum(work_of(inner, passes) for inner in ir.blocks_of(statement))
    return min(total, 1e30)
