"""Records of arrays, as the results of a call and as its arguments."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, TypeAlias

from gpukern_transpiler.classes.records import Layout, Step, build, field_of
from gpukern_transpiler.interface import Lowered

from ..core.form import Form
from ..errors import ArgumentError
from .plans import Plan

Assemble: TypeAlias = Callable[[Sequence[Any]], Any]


def assembled(plan: Plan, results: Iterable[Any]) -> Any:
    """The dict or the record that a call gives, from the arrays of its outputs."""
    if not plan.outputs:
        return None
    if assembled not in plan.notes:
        places = [(steps_of(plan, n), n) for n in range(len(plan.outputs))]
        is_flat = all(len(steps) == 1 and steps[0].kind is dict for steps, _ in places)
        plan.notes[assembled] = None if is_flat else _assembler(places, len(plan.shape))
    assemble: Assemble | None = plan.notes[assembled]
    return assemble(list(results)) if assemble else dict(zip(plan.keys or (), results, strict=True))


def steps_of(plan: Plan, number: int) -> tuple[Step, ...]:
    """The way to an output in the result of a call. A kernel map gives a dict."""
    output = plan.program.outputs[number]
    return output.steps or (() if output.key is None else (Step(dict, output.key, 0),))


def _assembler(places: Sequence[tuple[tuple[Step, ...], int]], rank: int) -> Assemble:
    first, number = places[0]
    if not first:
        return itemgetter(number)
    groups: dict[str, list[tuple[tuple[Step, ...], int]]] = {}
    for steps, number in places:
        groups.setdefault(steps[0].name, []).append((steps[1:], number))
    parts = [(name, _assembler(group, rank)) for name, group in groups.items()]
    return partial(_assemble, first[0].kind, parts, rank + first[0].axes)


def _assemble(kind: type, parts: Sequence[tuple[str, Assemble]], axes: int, results: Sequence[Any]) -> Any:
    return build(kind, {name: part(results) for name, part in parts}, axes)


def taken_apart(plan: Plan, result: Any) -> list[Any]:
    """The opposite of `assembled`."""
    arrays = []
    for number in range(len(plan.outputs)):
        part = result
        for step in steps_of(plan, number):
            part = field_of(part, step.name)
        arrays.append(part)
    return arrays


def check_lengths(lowered: Lowered, forms: Sequence[Form]) -> None:
    """A program checks an index against one field of an array of records, and then reads them all."""
    for _, test, layout in lowered.guards:
        if test == "records":
            _check(lowered, forms, layout)


def _check(lowered: Lowered, forms: Sequence[Form], layout: Layout) -> None:
    slots = [lowered.arrays.index(path) for path in layout.paths()]
    shapes = {forms[slot].shape[: layout.axes]: slot for slot in reversed(slots)}
    if len(shapes) > 1:
        fields = [f"`{lowered.program.arrays[n].name}` has shape {forms[n].shape}" for n in shapes.values()]
        raise ArgumentError(
            f"kernel {lowered.program.name} reads these as the fields of one array of records, but they "
            f"differ in length: {', and '.join(fields[:2])}.\n"
            "Hint: give each field one item for each record, or index the fields themselves, as in `p.x[i]`."
        )
    for _, part in layout.fields:
        if type(part) is Layout:
            _check(lowered, forms, part)


def record_forms(lowered: Lowered, forms: Sequence[Form]) -> list[Form]:
    """For each argument that is an array of records, the form of its field with the fewest axes.

    Those that are written anywhere are left out.
    """
    layouts = [
        guard.expected
        for guard in lowered.guards
        if guard.test == "records" and guard.path.step == "argument"
    ]
    groups = [list(map(lowered.arrays.index, layout.paths())) for layout in layouts]
    return [
        min([forms[n] for n in group], key=lambda form: len(form.shape))
        for group in groups
        if all(lowered.program.arrays[n].use in (None, "own") for n in group)
    ]
