"""Plans for the programs that algorithms write in the IR themselves."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from gpukern_transpiler import ir

from ..calls.plans import Plan, Planner
from ..core.form import Form, Shape
from ..runtime.engine import Engine

_MOST_PLANS = 64  # of each algorithm


def plan_of(
    engine: Engine,
    algorithm: Hashable,
    kind: Hashable,
    program: Callable[[], ir.Program],
    shape: Shape,
    *forms: Form,
) -> Plan:
    """`program` is made once for each kind. This runs through `Engine.perform`."""
    planners, plans = engine.notes.setdefault(algorithm, ({}, {}))
    if (key := (kind, shape, forms)) not in plans:
        if kind not in planners:
            planners[kind] = Planner(engine.backend, program(), None)
        if len(plans) >= _MOST_PLANS:
            plans.clear()
        plans[key] = planners[kind].plan(shape, forms, {})
    plan: Plan = plans[key]
    return plan
