"""`Kernel.repeat`: which results go back into which parameters, and running many steps as one launch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler.classes.records import (
    Step,
    axes_of,
    build,
    class_for,
    field_of,
    is_keyed,
    kind_of,
    names_of,
)
from gpukern_transpiler.interface import Lowered, Path
from gpukern_transpiler.passes.prove import prove
from gpukern_transpiler.passes.reach import reach_of

from ..backends.base import Repetition, Routine, Scalars
from ..core.form import Form, Shape
from ..core.sites import Site
from ..core.streams import Stream
from ..core.verdicts import Verdict
from ..errors import ArgumentError
from ..runtime.engine import Engine
from ..runtime.handle import Handle, Holder, handle_of
from . import launch
from .bindings import Binding
from .gather import Gathered
from .operands import HostArray, Operand, as_operand
from .plans import Plan
from .previous import CloneEvent, PreviousResult
from .records import assembled, steps_of
from .targets import also_read

# For a parameter, the field that it gets, or None for the whole result.
Places: TypeAlias = dict[int, str | None]


def feedback(plan: Plan, parameters: Sequence[str], first: int, is_map: bool, args: Sequence[Any]) -> Places:
    """The parameters before number `first` are bound already, as a method's `self` is."""
    name, free = plan.program.name, parameters[first:]
    if not plan.outputs:
        return {}
    if not free:
        raise ArgumentError(f"kernel {name} has no parameter for `repeat` to feed its result back into")
    if plan.keys is None:
        return {first: None}
    ways = [steps_of(plan, number) for number in range(len(plan.outputs))]
    keys = list(dict.fromkeys(steps[0].name for steps in ways))
    targets = [free[0] if is_map and key == "result" else key for key in keys]
    places: Places = {
        first + free.index(to): key for key, to in zip(keys, targets, strict=True) if to in free
    }
    if first not in places and (
        _fields_in(args[first]) >= set(keys) or not (places or ways[0][0].kind is dict)
    ):
        return {first: None}
    if not places:
        raise ArgumentError(
            f"kernel {name} returns {', '.join(map(repr, targets))}, and `repeat` finds no parameter of such "
            f"a name to feed back into.\n"
            f"Hint: give the results the names of the parameters: {', '.join(free)}."
        )
    return places


def _fields_in(value: Any) -> set[str]:
    """Those of a record, or of the records in an array of them."""
    while type(value) in (list, tuple) and value:
        value = value[0]
    return set(names_of(value)) if kind_of(value) else set()


def unchanged(plan: Plan, places: Places, args: Sequence[Any]) -> Any:
    """The result of no steps."""
    if not places:
        return None
    if None in places.values():
        return args[next(iter(places))]
    given = {key: args[place] for place, key in places.items() if key is not None}
    firsts = {steps_of(plan, number)[0] for number in range(len(plan.outputs))}
    return build(firsts.pop().kind, given, len(plan.shape)) if len(given) == len(firsts) else given


def _ways(plan: Plan, places: Places) -> Iterator[tuple[int, int, tuple[Step, ...]]]:
    """Each output that is fed back, with its parameter and the way to it in that parameter."""
    for place, key in places.items():
        for number in range(len(plan.outputs)):
            steps = steps_of(plan, number)
            if key is None or steps[0].name == key:
                yield number, place, steps if key is None else steps[1:]


def fed_outputs(plan: Plan, places: Places) -> list[int]:
    return [number for number, _, _ in _ways(plan, places)]


def fed(plan: Plan, places: Places, args: Sequence[Any], results: Sequence[Any]) -> tuple[Any, ...]:
    """The arguments of the next step."""
    whole = assembled(plan, results)
    new = {place: whole if key is None else field_of(whole, key) for place, key in places.items()}
    return tuple(new.get(place, value) for place, value in enumerate(args))


def steady_feeds(
    lowered: Lowered,
    plan: Plan,
    places: Places,
    args: Sequence[Any],
    size: Shape | Callable[..., Shape] | None,
    dtype: np.dtype[Any] | None,
) -> list[tuple[int, int]] | None:
    """Each array with the output that it gets, if every later step will have this plan too.

    That is so if each result is just like what it replaces.
    """
    paths: dict[Path, int] = {}
    for output, place, steps in _ways(plan, places):
        given, path, form = args[place], Path(None, "argument", place), plan.outputs[output].form
        for kind, name, axes in steps:
            rank = len(plan.shape) + axes
            if type(given) is not class_for(kind, rank) or axes_of(given) not in (0, rank):
                return None
            if name not in names_of(given):
                return None
            given, path = field_of(given, name), Path(path, "item" if is_keyed(kind) else "attribute", name)
        is_array = type(given) is np.ndarray or isinstance(given, Holder)
        operand = as_operand(given, "", lowered.double) if is_array else handle_of(given)
        if operand is None or operand.form is not form:
            return None
        if dtype is not None and dtype != form.dtype:  # the host converts each result
            return None
        paths[path] = output
    if not _reads_only(lowered, paths, places):
        return None
    try:
        measured = fed(plan, places, args, [_Measures(output.form) for output in plan.outputs])
        if callable(size) and size(measured) != plan.shape:
            return None
    except Exception:  # the `shape` function looks at values, so it has to see each step's
        return None
    return [(number, paths[path]) for number, path in enumerate(lowered.arrays) if path in paths]


def _reads_only(lowered: Lowered, arrays: Iterable[Path], places: Places) -> bool:
    """Whether it takes nothing else from those parameters, such as a property that the host works out."""
    expected = {step for path in arrays for step in _lineage(path)}
    for path in (*lowered.arrays, *[guard.path for guard in lowered.guards]):
        root = _lineage(path)[-1]
        if root.step == "argument" and root.key in places and path not in expected and path.key != "_axes":
            return False
    return True


def _lineage(path: Path) -> list[Path]:
    return [path, *_lineage(path.parent)] if path.parent else [path]


class _Measures:
    """All that an array has apart from its values."""

    __eq__ = __bool__ = None  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, form: Form) -> None:
        self.shape, self.ndim, self.size, self.dtype = form.shape, len(form.shape), form.size, form.dtype

    def __len__(self) -> int:
        return self.shape[0]


def as_handle(engine: Engine, result: Any, form: Form, double: bool, site: Site) -> Any:
    """A result for the next step. If it was read back, it returns to the device with the form's schema."""
    array = as_operand(result, "result", double) if isinstance(result, np.ndarray) else None
    if not isinstance(array, HostArray):
        return result
    named = HostArray(array.values, array.form.element, schema=form.schema)
    return engine.perform(launch.upload_to_handle, engine, named, site)


def run_steps(
    engine: Engine,
    times: int,
    binding: Binding,
    plan: Plan,
    gathered: Gathered,
    feeds: list[tuple[int, int]],
    stream: Stream,
    site: Site,
    previous: Sequence[PreviousResult],
    immutable: bool,
    events: list[CloneEvent],
) -> list[Handle]:
    """The results of `times` steps of a steady plan. It is run through `Engine.perform`."""
    spares = [engine.pool.acquire(footprint) for footprint in plan.outputs]
    buffers = [storage.buffer for storage in spares]
    reach = partial(_reach, plan, frozenset(array for array, _ in feeds))
    plan = repeated(plan, Repetition(times, feeds, buffers, binding.random_keys, copy(stream), reach))
    handles = launch.to_handles(engine, plan, gathered[0], gathered[1], site, previous, immutable, events)
    for storage in spares:
        engine.pool.give_back(storage)
    if binding.random_keys:
        stream.advance(times)
    return handles


def _reach(plan: Plan, arrays: frozenset[int]) -> int:
    if (key := (reach_of, arrays)) not in plan.notes:
        interval = prove(plan.program, plan.known).interval
        plan.notes[key] = reach_of(plan.program, arrays, plan.shape[0], interval)
    reach: int = plan.notes[key]
    return reach


def has_steady_writes(lowered: Lowered, plan: Plan, operands: Sequence[Operand]) -> bool:
    """Whether all the steps of a kernel that writes can be one launch: the host has no part between them."""
    paths = (step for guard in lowered.guards for step in _lineage(guard.path))
    return not (
        plan.outputs
        or also_read(plan, operands)
        or any(path.step == "attribute" and _lineage(path)[-1].step == "argument" for path in paths)
    )


def repeated(plan: Plan, repetition: Repetition) -> Plan:
    """A plan whose one run is all the steps."""
    return plan if plan.routine is None else replace(plan, routine=_Repeated(plan.routine, repetition))


class _Repeated(Routine):
    """A routine whose one run is all the steps, so that they are launched as any call is."""

    rerunnable = False

    def __init__(self, routine: Routine, repetition: Repetition) -> None:
        self._routine, self._repetition, self.can_fault = routine, repetition, routine.can_fault

    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        self._routine.repeat(scalars, inputs, outputs, verdict if self.can_fault else None, self._repetition)

    def discard(self) -> None:
        self._routine.discard()
