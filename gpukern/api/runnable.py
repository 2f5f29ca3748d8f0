"""One call of a kernel: finding its plan, launching that, and wrapping the results."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from ..backends.base import Scalars
from ..backends.programs import Demand
from ..calls import launch, names, records, targets, writing
from ..calls.bindings import Binding
from ..calls.gather import Gathered
from ..calls.held import Held
from ..calls.operands import Operand
from ..calls.pitfalls import Pitfalls
from ..calls.plans import Plan
from ..calls.previous import CloneEvent, PreviousResults, no_previous_results, report_clones
from ..calls.replay import Replayer
from ..calls.resolve import Definition, resolve
from ..calls.signature import Parameters
from ..calls.sizing import shape_from
from ..core import debug, profiling
from ..core.form import Shape
from ..core.named_rows import with_names
from ..core.settings import Settings
from ..core.sites import Site, caller, describe
from ..core.streams import Stream
from ..errors import ArgumentError, BackendError, CompileError
from ..lazy.recording import open_recording
from ..pictures.canvas import drawn
from ..pictures.origins import inherited
from ..runtime.device import Device
from ..runtime.engine import Engine
from ..runtime.replays import Counts
from .latest import Latest
from .texture import as_result


class PerThread(threading.local):
    def __init__(self) -> None:
        self.previous: PreviousResults = {}


class Runnable:
    """The part of `Kernel` that makes a call. `Kernel.__call__` has short cuts for a warm one."""

    __name__: str
    _function: Callable[..., Any]
    _bound: tuple[Any, ...]
    _parameters: Parameters
    _settings: Settings
    _functions: dict[str, Any]
    _mapped: tuple[str, ...]
    _pitfalls: Pitfalls
    _stream: Stream
    _counts: Counts
    _replayer: Replayer | None
    _demand: Demand  # on the present engine
    _latest: Latest
    _read_back: object  # the outputs that last became NumPy arrays
    _destroyed: bool
    # What the last call used, and what that depended on: settings, engine, and two sets of functions.
    _warm: tuple[Any, ...]

    def _definition(self, device: Device, settings: Settings) -> Definition:
        functions = {**device.functions, **self._functions}
        return Definition(
            self._function,
            self.__name__,
            self._parameters.names,
            settings,
            functions,
            self._mapped,
            self._pitfalls,
        )

    @property
    def _first_free(self) -> int:
        """The number of the first parameter that is the caller's. A classmethod's `cls` is not."""
        return len(self._bound) or int(self._parameters.names[:1] == ("cls",))

    def _size(self, settings: Settings) -> Shape | Callable[[tuple[Any, ...]], Shape] | None:
        size = settings.shape
        return shape_from(size, self._parameters.names, self._first_free) if callable(size) else size

    def _resolve(
        self, device: Device, settings: Settings, args: tuple[Any, ...]
    ) -> tuple[Binding, Gathered, Plan]:
        if self._destroyed:
            raise BackendError(f"kernel {self.__name__} has been destroyed")
        engine, own, shared = device.engine, self._functions, device.functions
        definition, size = self._definition(device, settings), self._size(settings)
        shape: Shape | None = size(args) if callable(size) else size
        try:
            binding, gathered, plan, compiles = resolve(engine, definition, args, shape)
        except (CompileError, ArgumentError) as error:
            raise error.with_traceback(None) from error.__cause__  # the compiler's frames tell a user nothing
        self._pitfalls.review(engine, settings, binding.lowered, plan, gathered[1])
        if engine is not self._warm[1]:
            self._demand = engine.backend.programs.new_demand()
        if binding not in (used := self._demand.variants):
            self._demand.variants = {**dict(list(used.items())[-63:]), binding: binding.planner.variants}
        self._warm = settings, engine, own, shared, definition.functions, binding, size
        self._replayer = None
        self._counts.compiles += compiles
        if compiles and settings.debug:
            forms = ", ".join(map(str, plan.forms))
            debug.log(f"compile: kernel {self.__name__}({forms}) over {plan.shape}, at {describe(caller())}")
        return binding, gathered, plan

    def _run_with_extras(
        self,
        device: Device,
        binding: Binding,
        plan: Plan,
        gathered: Gathered,
        settings: Settings,
        site: Site,
        previous: PreviousResults,
        args: tuple[Any, ...],
    ) -> Any:
        """A call that may have an `Array`, write to its arguments, draw random numbers, or be in dev mode."""
        engine = device.engine
        shared = plan.written and targets.also_read(plan, gathered[1])
        with engine.lock:
            if engine.backend.runs_function:
                definition = self._definition(device, settings)
                engine.backend.request = definition.request(engine, definition.converted(args), plan.shape)
            try:
                scalars = self._stream.fill(gathered[0], binding.random_keys)
                operands, held = gathered[1], gathered[3]
                if held is None:
                    result = self._run(engine, plan, scalars, operands, settings, site, previous)
                elif (settings.pipeline or settings.graphical) and not plan.written:
                    lent = held.lend(engine, plan, operands)
                    result = self._run(engine, plan, scalars, lent, settings, site, previous)
                else:
                    result = self._run_on_arrays(held, engine, plan, scalars, operands, settings, site)
            finally:
                engine.backend.request = None
            if binding.random_keys:
                self._stream.advance()
            if shared:
                self._counts.clones += len(shared)
                engine.pool.clones += len(shared) if held else 0
                events = [("self-read", plan.footprint(number), True) for number in shared]
                report_clones(self.__name__, events, site, settings.debug)
            return result

    def _run_on_arrays(
        self,
        held: Held,
        engine: Engine,
        plan: Plan,
        scalars: Scalars,
        operands: tuple[Operand, ...],
        settings: Settings,
        site: Site,
    ) -> Any:
        results: list[Any]
        if settings.pipeline or settings.graphical:
            handles = held.to_handles(engine, plan, scalars, operands, site)
            results = list(map(as_result, handles))
            if settings.graphical:
                handles[0].origin = origin = inherited(operands)
                self._latest = canvas = drawn(handles[0].stored_values(), origin)
                results = results if settings.pipeline else [canvas]
        else:
            results = held.to_arrays(engine, plan, scalars, operands, site, settings.dtype)
            if plan.program.outputs is not self._read_back:
                for output in plan.outputs:
                    names.warn_of_lost_names(f"kernel {self.__name__}", output.form, "an Array")
                self._read_back = plan.program.outputs
        self._counts.calls += 1
        if profiling.active:
            profiling.charge(self.__name__, calls=1)
        return results[0] if plan.keys is None else records.assembled(plan, results)

    def _run(
        self,
        engine: Engine,
        plan: Plan,
        scalars: Scalars,
        operands: tuple[Operand, ...],
        settings: Settings,
        site: Site,
        previous: PreviousResults,
    ) -> Any:
        results: list[Any]
        recording, keys = open_recording.get(), plan.keys
        launcher = writing if plan.written else launch
        if recording is not None and recording.open and settings.is_recorded:
            results = engine.perform(recording.record, engine, plan, scalars, operands, site, settings.debug)
            self._latest = "combined"
            if settings.graphical:
                results[0].origin = inherited(operands)
        elif settings.pipeline:
            own = previous.get(keys) or previous.setdefault(keys, no_previous_results(plan))
            events: list[CloneEvent] = []
            results = engine.perform(
                launcher.to_handles, engine, plan, scalars, operands, site, own, settings.immutable, events
            )
            if events:
                self._counts.clones += len(events)
                if settings.debug or profiling.active:
                    report_clones(self.__name__, events, site, settings.debug)
            if settings.graphical:
                results[0].origin = origin = inherited(operands)
                self._latest = engine, own[0], origin
        else:
            results = engine.perform(
                engine.backend.batch, launcher.to_arrays, engine, plan, scalars, operands
            )
            if settings.graphical:
                self._latest = results[0] = drawn(results[0], inherited(operands))
            elif settings.dtype is not None:
                results = [array.astype(settings.dtype, copy=False) for array in results]
            if plan.program.outputs is not self._read_back:
                for output in plan.outputs:
                    names.warn_of_lost_names(f"kernel {self.__name__}", output.form)
                self._read_back = plan.program.outputs
            for output in plan.outputs:
                if output.form.schema is not None:
                    results = list(map(with_names, results, [each.form for each in plan.outputs]))
                    break
        self._counts.calls += 1
        if profiling.active:
            profiling.charge(self.__name__, calls=1)
        if keys is None:
            return as_result(results[0])
        return records.assembled(plan, map(as_result, results))
