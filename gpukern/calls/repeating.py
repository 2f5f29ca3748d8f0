"""`Kernel.repeat`: which results go back into which parameters, and running many steps as one launch."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from gpukern_transpiler.interface import Path

from ..backends.base import Repetition, Routine, Scalars
from ..core.form import Form, Shape
from ..core.sites import Site
from ..core.streams import Stream
from ..core.verdicts import Verdict
from ..errors import ArgumentError
from ..runtime.engine import Engine
from ..runtime.handle import Handle, handle_of
from . import launch
from .bindings import Binding
from .gather import Gathered
from .operands import HostArray, as_operand
from .plans import Plan
from .previous import CloneEvent, PreviousResult


def feedback(plan: Plan, parameters: Sequence[str], first: int, is_map: bool) -> dict[int, int]:
    """For each parameter that a result goes back into, the number of that output.

    The parameters before number `first` are bound already, as a method's `self` is.
    """
    name, free = plan.program.name, parameters[first:]
    if not free:
        raise ArgumentError(f"kernel {name} has no parameter for `repeat` to feed its result back into")
    keys = [free[0] if key is None or (is_map and key == "result") else key for key in plan.keys or [None]]
    places = {first + free.index(key): output for output, key in enumerate(keys) if key in free}
    if not places:
        raise ArgumentError(
            f"kernel {name} returns {', '.join(map(repr, keys))}, and `repeat` finds no parameter of such a "
            f"name to feed back into.\nHint: give the results the names of the parameters: {', '.join(free)}."
        )
    return places


def is_steady(
    plan: Plan,
    places: Mapping[int, int],
    args: Sequence[Any],
    size: Shape | Callable[..., Shape] | None,
    dtype: np.dtype[Any] | None,
    double: bool,
) -> bool:
    """Whether every later step will have this plan too: each result is just like what it replaces."""
    measured = list(args)
    for place, output in places.items():
        given, form = args[place], plan.outputs[output].form
        operand = as_operand(given, "", double) if type(given) is np.ndarray else handle_of(given)
        if operand is None or operand.form is not form:
            return False
        if dtype is not None and dtype != form.dtype:  # the host converts each result
            return False
        measured[place] = _Measures(form)
    try:
        return not callable(size) or size(tuple(measured)) == plan.shape
    except Exception:  # the `shape` function looks at values, so it has to see each step's
        return False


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
    array = as_operand(result, "result", double) if type(result) is np.ndarray else None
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
    places: Mapping[int, int],
    stream: Stream,
    site: Site,
    previous: Sequence[PreviousResult],
    immutable: bool,
    events: list[CloneEvent],
) -> list[Handle]:
    """The results of `times` steps of a steady plan. It is run through `Engine.perform`."""
    spares = [engine.pool.acquire(footprint) for footprint in plan.outputs]
    if plan.routine is not None:
        arrays = {path: number for number, path in enumerate(binding.lowered.arrays)}
        paths = {Path(None, "argument", place): output for place, output in places.items()}
        feeds = [(arrays[path], output) for path, output in paths.items() if path in arrays]
        buffers = [storage.buffer for storage in spares]
        repetition = Repetition(times, feeds, buffers, binding.random_keys, copy(stream))
        plan = replace(plan, routine=_Repeated(plan.routine, repetition))
    handles = launch.to_handles(engine, plan, gathered[0], gathered[1], site, previous, immutable, events)
    for storage in spares:
        engine.pool.give_back(storage)
    if binding.random_keys:
        stream.advance(times)
    return handles


class _Repeated(Routine):
    """A routine whose one run is all the steps, so that they are launched as any call is."""

    rerunnable = False

    def __init__(self, routine: Routine, repetition: Repetition) -> None:
        self._routine, self._repetition, self.can_fault = routine, repetition, routine.can_fault

    def run(self, scalars: Scalars, inputs: list[Any], outputs: list[Any], verdict: Verdict | None) -> None:
        self._routine.repeat(scalars, inputs, outputs, verdict if self.can_fault else None, self._repetition)

    def discard(self) -> None:
        self._routine.discard()
