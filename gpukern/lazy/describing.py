"""What would be run for some pending nodes, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..core.form import in_bytes
from ..runtime.engine import Engine
from .graph import graph_of, pending
from .interpreter import Interpreted
from .nodes import Node, Number, Source
from .schedules import Compiled
from .steps import Step


def describe(engine: Engine, nodes: Sequence[Node]) -> str:
    """It compiles the programs, and runs none."""
    graph = graph_of(engine)
    batch, _ = engine.perform(lambda: graph.prepare(engine, nodes, pending(graph.cells)))
    if batch is None:
        return "nothing is pending: the values are stored"
    schedule = batch.schedule
    if isinstance(schedule, Interpreted):
        reason = "the arrays are small" if engine.backend.compiles else "this mode compiles no code"
        return f"NumPy runs these one by one, because {reason}: {_listed(schedule.steps)}"
    return "\n".join(_stages(schedule))


def _stages(schedule: Compiled) -> Iterator[str]:
    steps = schedule.steps
    for number, stage in enumerate(schedule.stages, 1):
        fused = _listed(steps[slot] for slot in reversed(stage.group.paths))
        if stage.plan is not None:
            yield f"launch {number}, over {stage.group.shape}, reads {len(stage.plan.forms)} stored: {fused}"
        else:
            yield f"launch {number}, with no program: {fused}"
        for slot, footprint in stage.outputs:
            form, reason = footprint.form, schedule.reasons[slot]
            yield f"    stores a {form} array ({in_bytes(form.nbytes)}), because {reason}"


def _listed(steps: Iterable[Step]) -> str:
    counts = Counter(step.operation.name for step in steps if type(step.operation) not in (Number, Source))
    return (
        ", ".join(name if count == 1 else f"{count} x {name}" for name, count in counts.items()) or "a copy"
    )
