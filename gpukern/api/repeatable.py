"""`Kernel.repeat`: as many steps as can be go to the back end at once, and Python runs the rest."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import Any

from ..backends.base import Repetition
from ..calls import records, repeating, targets
from ..calls.bindings import Binding
from ..calls.gather import Gathered
from ..calls.plans import Plan
from ..calls.previous import CloneEvent, no_previous_results, report_clones
from ..core import profiling
from ..core.sites import Site, caller
from ..lazy.recording import open_recording
from ..pictures.origins import inherited
from ..runtime.device import Device
from ..runtime.engine import Engine
from .runnable import PerThread, Runnable
from .texture import as_result


class Repeatable(Runnable):
    _find_device: Callable[[], Device]
    _thread: PerThread

    def _repeat(self, times: int, args: tuple[Any, ...], can_undo: bool = False) -> Any:
        device, settings, site, previous = (
            self._find_device(),
            self._settings,
            caller(),
            self._thread.previous,
        )
        # Otherwise each result is converted on the host, or each step is run by Python in any case.
        on_device = (settings.pipeline or not settings.graphical) and not device.engine.backend.runs_function
        while True:
            binding, gathered, plan = self._resolve(device, settings, args)
            places = repeating.feedback(
                plan, self._parameters.names, self._first_free, bool(self._mapped), args
            )
            if not times:
                return repeating.unchanged(plan, places, args)
            size, double = self._size(settings), binding.lowered.double
            if plan.written and times > 1 and not can_undo:
                if not callable(size) and repeating.has_steady_writes(binding.lowered, plan, gathered[1]):
                    return self._run_writing_steps(device, times, binding, plan, gathered, args)
                with targets.restored_on_error(gathered[1]):
                    return self._repeat(times, args, True)
            feeds = None
            if times > 1 and on_device and not plan.written:
                feeds = repeating.steady_feeds(binding.lowered, plan, places, args, size, settings.dtype)
            if feeds is not None:
                # The last step is an ordinary call, and so returns whatever one does.
                results = self._run_steps(device.engine, times - 1, binding, plan, gathered, feeds, site)
                times = 1
            else:
                result = self._run_with_extras(
                    device, binding, plan, gathered, settings, site, previous, args
                )
                if not (times := times - 1):
                    return result
                results = records.taken_apart(plan, result)
                del result
                only_read = {n: key for n, key in places.items() if n not in binding.written_arguments}
                for n in repeating.fed_outputs(plan, only_read):
                    form = plan.outputs[n].form
                    # An array would lose the names of its fields, or the precision that a texture implied.
                    if form.schema is not None or (
                        double and not settings.precision and form.element.is_wide
                    ):
                        results[n] = as_result(
                            repeating.as_handle(device.engine, results[n], form, double, site)
                        )
            args = repeating.fed(plan, places, args, results)
            del results, gathered  # so that the next step can have the storage of what it does not read

    def _run_writing_steps(
        self,
        device: Device,
        times: int,
        binding: Binding,
        plan: Plan,
        gathered: Gathered,
        args: tuple[Any, ...],
    ) -> None:
        keys, previous = binding.random_keys, self._thread.previous
        with device.engine.lock:
            steps = repeating.repeated(plan, Repetition(times, (), [], keys, copy(self._stream)))
            self._run_with_extras(device, binding, steps, gathered, self._settings, caller(), previous, args)
            self._stream.advance(times - 1 if keys else 0)
        self._counts.calls += times - 1
        profiling.charge(self.__name__, calls=times - 1)

    def _run_steps(
        self,
        engine: Engine,
        times: int,
        binding: Binding,
        plan: Plan,
        gathered: Gathered,
        feeds: list[tuple[int, int]],
        site: Site,
    ) -> list[Any]:
        settings, own, recording = self._settings, no_previous_results(plan), open_recording.get()
        if settings.pipeline and (recording is None or not recording.open):
            own = self._thread.previous.setdefault(plan.keys, own)
        events: list[CloneEvent] = []
        scalars, operands, key, held = gathered
        lent = operands if held is None else held.lend(engine, plan, operands)
        steps = times, binding, plan, (scalars, lent, key, None), feeds, self._stream
        handles = engine.perform(repeating.run_steps, engine, *steps, site, own, settings.immutable, events)
        self._counts.calls += times
        self._counts.clones += len(events)
        profiling.charge(self.__name__, calls=times)
        report_clones(self.__name__, events, site, settings.debug)
        if settings.graphical:
            handles[0].origin = inherited(gathered[1])
        return list(map(as_result if held is None or settings.pipeline else held.array_of, handles))
