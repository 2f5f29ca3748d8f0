"""Calls of machine code that writes: the kernel, and then the merge of its threads' totals, if it has any."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from gpukern_transpiler.compiler import apply_facts
from gpukern_transpiler.llvm.writes.copies import Copies
from gpukern_transpiler.llvm.writes.plans import most_writes, plan_for, spacings
from gpukern_transpiler.passes.prove import Proof
from gpukern_transpiler.types import I64

from ...core.form import Form, Shape, form_of
from ...core.verdicts import Verdict
from ...storage.storage import Footprint
from ..base import Backend, Routine, Scalars
from ..host import inherits_fault
from .launcher import Job, Kind, Launch, expected_time, run_to_the_end
from .routine import Compiler, Key, MachineRoutine, job_for, likely_work, work_of

# A launch cannot be started again, so the main thread either hands it over, or runs it with no way to stop.
_SURELY_SHORT = 10**8  # additions, which take a tenth of a second even if every access misses the caches
_POSSIBLY_SHORT = 2 * 10**9  # which take that long if none does
_SHORT_TIME = 10**8  # nanoseconds


class _Step:
    """One launch of a call."""

    def __init__(self, launch: Launch, most_work: float) -> None:
        self.launch, self.most_work, self.is_timed = launch, most_work, False

    def is_short(self) -> bool:
        """Whether Ctrl-C can wait for its end."""
        if self.most_work <= _SURELY_SHORT:
            return True
        return (
            self.is_timed and self.most_work <= _POSSIBLY_SHORT and expected_time(self.launch) < _SHORT_TIME
        )

    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any]) -> int:
        run_to_the_end(self.launch, self.is_short())
        self.is_timed = False  # one that is cut short says nothing of the whole
        outcome = self.launch(scalars, inputs, outputs)
        self.is_timed = not outcome
        return outcome


class WritingRoutine(MachineRoutine):
    def __init__(
        self,
        backend: Backend,
        compiler: Compiler,
        key: Key,
        shape: Shape,
        inputs: Sequence[Footprint | Form],
        proof: Proof,
        threads: int,
    ) -> None:
        variant, elements = key.variant, prod(shape)
        program, self._pool = variant.program, backend.pool
        if spacings not in variant.built:
            variant.built[spacings] = spacings(apply_facts(program, variant.facts))
        work, room = elements * likely_work(program, proof), self._pool.memory_limit
        plans, scratches = [], {}
        for number in program.written:
            array, item = program.arrays[number], inputs[number]
            cells = (item if isinstance(item, Form) else item.form).size
            writes = elements * most_writes(program.body, number, proof.counts)
            is_apart = variant.built[spacings].get(number, 2**32) * max(shape, default=1) < 2**32
            plans.append((number, plan := plan_for(array, is_apart, elements, cells, writes, work)))
            if plan.has_copies:
                scratches[number] = Copies(array, plan).scratch(cells, writes, work, threads, room)
        is_serial = any(plan.way == "serial" for _, plan in plans)
        own_threads = min([1 if is_serial else threads, *[each.threads for each in scratches.values()]])

        self._scratches = {
            number: (
                backend.footprint(form_of((each.words,), I64)),
                np.array(each.header, np.int64).view(np.uint8),
                8 * each.zeros,
            )
            for number, each in scratches.items()
        }
        self._is_all_merged = len(scratches) == len(plans)
        self._most_work = elements * work_of(program.body, proof.counts)
        self._merge_work = work = sum(each.work for each in scratches.values())
        items = max([each.items for each in scratches.values()], default=0)
        frame = [(Kind.CONSTANT, 0), *[(Kind.INPUT, n) for n in range(2 * len(scratches))]]
        self._merge_job: Job = job_for(compiler, items, work, work, threads, False, frame)
        super().__init__(compiler, key._replace(plans=tuple(plans)), shape, inputs, proof, own_threads)

    def _bind(self, addresses: Sequence[int]) -> None:
        super()._bind(addresses)
        bind = self._compiler.launcher.bind
        self._kernel = _Step(self._launch, self._most_work)
        self._endings = [_Step(bind(entry, self._merge_job), self._merge_work) for entry in addresses[:0:-1]]

    @property
    def all_or_nothing(self) -> bool:  # type: ignore[override]
        if self._loaded.code is None:
            self._link()
        if self._endings:
            return self._is_all_merged and self._endings[-1].is_short()
        return not self.can_fault and self._kernel.is_short()

    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        if verdict is not None and inherits_fault(verdict):
            return
        if self._loaded.code is None:
            self._link()
        self._mark_used(self._key)
        given, lent = list(inputs), []
        for number, (footprint, header, zeros) in self._scratches.items():
            lent.append(self._pool.acquire(footprint))
            given[number] = scratch = lent[-1].buffer
            scratch[: header.size] = header
            if zeros:
                scratch[header.size : header.size + zeros] = 0
        outcome = self._kernel.run(scalars, given, outputs)
        merged = [buffers[number] for buffers in (inputs, given) for number in self._scratches]
        for step in self._endings:  # the check, and then the merge
            outcome = outcome or step.run((), merged, [])
        for storage in lent:
            self._pool.give_back(storage)
        if outcome:
            self._fail(outcome, verdict)

    repeat = Routine.repeat  # each step has its own merge
