"""Fusion: the one plan that does the work of several calls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from gpukern_transpiler import ir
from gpukern_transpiler.compiler import apply_facts
from gpukern_transpiler.passes.fuse import LinkedProgram, fuse, read_in_place
from gpukern_transpiler.passes.prove import prove

from ..backends.base import Backend
from ..calls.plans import Plan, Planner
from ..core.compiling import with_deep_recursion
from ..core.form import Form


class Fusible:
    """One plan, as fusion sees it. All the calls that use the plan share it."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        facts = with_deep_recursion(prove, plan.program, plan.known).facts
        self.program = program = with_deep_recursion(apply_facts, plan.program, facts)
        statements = list(ir.walk(program.body))
        self.size = len(statements) + len(program.scalars)
        # Two calls with loops are kept apart: together they might be over a driver's budget for loops.
        self.loops = any(isinstance(statement, ir.Loop | ir.Call) for statement in statements)
        self.can_fault = self.loops or any(type(statement) is ir.Check for statement in statements)
        self.in_place = [read_in_place(program, array) for array in range(len(program.arrays))]
        self.fused: dict[Pattern, Plan] = {}  # plans in which this is the last call


# Each call and its links, as in `LinkedProgram`.
Pattern: TypeAlias = tuple[tuple[Fusible, tuple[int, ...]], ...]


def plan_together(backend: Backend, pattern: Pattern) -> Plan:
    arrays: dict[int, tuple[ir.ArrayInput, Form]] = {}
    bounds, first_scalar = {}, 0
    for call, links in pattern:
        for link, array, form in zip(links, call.program.arrays, call.plan.forms, strict=True):
            if link >= 0:
                arrays.setdefault(link, (array, form))
        bounds.update({first_scalar + s.item: b for s, b in call.plan.known.items() if s.kind == "scalar"})
        first_scalar += len(call.program.scalars)
    inputs: Sequence[tuple[ir.ArrayInput, Form]] = [arrays[link] for link in range(len(arrays))]
    programs = [LinkedProgram(call.program, links) for call, links in pattern]

    def plan() -> Plan:
        planner = Planner(backend, fuse(programs, [array for array, _ in inputs]), None)
        return planner.plan(pattern[-1][0].plan.shape, [form for _, form in inputs], bounds)

    return with_deep_recursion(plan)
