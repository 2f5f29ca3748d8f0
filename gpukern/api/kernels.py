"""A Python function that runs once per element of its output."""

from __future__ import annotations

import gc
import inspect
import threading
from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import astuple, dataclass, replace
from functools import partial
from types import MethodType
from typing import Any, TypeVar

from gpukern_transpiler import source

from ..backends.base import Repetition, Scalars
from ..backends.programs import Demand
from ..calls import launch, names, records, repeating, steady, targets, writing
from ..calls.bindings import Binding
from ..calls.gather import Gathered
from ..calls.held import Held
from ..calls.operands import Operand
from ..calls.pitfalls import Pitfalls
from ..calls.plans import Plan
from ..calls.previous import CloneEvent, PreviousResults, no_previous_results, report_clones
from ..calls.resolve import Definition, resolve
from ..calls.signature import Parameters
from ..calls.sizing import shape_from
from ..core import debug, profiling
from ..core.form import Array, Shape
from ..core.named_rows import with_names
from ..core.settings import Settings, whole_number
from ..core.sites import Site, caller, describe
from ..core.streams import Stream
from ..errors import ArgumentError, BackendError, CompileError
from ..lazy.recording import open_recording
from ..pictures.canvas import Canvas, drawn
from ..pictures.origins import inherited
from ..runtime.device import Device
from ..runtime.engine import Engine
from ..runtime.waiting import adopt, in_thread, off_the_loop
from .aliases import KernelAliases
from .blueprint import Blueprint
from .configurable import Configurable
from .explain import explain, shader_text
from .latest import Latest, canvas_of
from .registry import Registry, name_of
from .reloading import teach_autoreload
from .texture import Texture, as_result
from .unwrapping import shield_from_beartype, unwrap

K = TypeVar("K", bound="Kernel")
_new = object.__new__


@dataclass(frozen=True, slots=True)
class Stats:
    calls: int
    compiles: int
    clones: int


class _Thread(threading.local):
    def __init__(self) -> None:
        self.previous: PreviousResults = {}


class Kernel(Configurable, Registry, KernelAliases):
    """Made by `kernel` or `GPU.kernel`. Calling it runs the function once for each element of the output."""

    __name__: str
    _attribute = ""  # its name in a class body

    def __init__(
        self, function: Callable[..., Any] | str, find_device: Callable[[], Device], settings: dict[str, Any]
    ) -> None:
        """`find_device` gives the GPU for each call."""
        try:
            self._function, self._bound, keywords = unwrap(function)
            if isinstance(self._function, Kernel):
                hint = "copy.copy(kernel) gives one with settings of its own"
                raise CompileError(None, f"{self._function.__name__} is already a kernel", hint)
            source.read(self._function)  # now, before its file can be edited
        except CompileError as error:
            raise error.with_traceback(None) from None
        for name in ("__module__", "__name__", "__qualname__", "__doc__"):
            setattr(self, name, getattr(self._function, name))
        teach_autoreload(Kernel, Kernel._become)
        shield_from_beartype(self, self._function)
        self._parameters = Parameters(self._function, self.__name__, keywords)
        self._plain_count = -1 if self._bound else self._parameters.plain_count
        self._pitfalls = Pitfalls(self.__name__)
        self._warn = self._pitfalls.beyond_float32
        self._find_device = find_device
        self._functions: dict[str, Any] = {}
        self._mapped: tuple[str, ...] = ()
        self._thread = _Thread()
        self._stream = Stream(None)
        self._counts = steady.Counts()
        self._demand = Demand()  # on the present engine
        self._latest: Latest = None
        self._read_back: object = None  # the outputs that last became NumPy arrays
        self._destroyed = False
        # What the last call used, and what that depended on: settings, engine, and two sets of functions.
        self._warm: tuple[Any, ...] = (None,) * 7
        self._settings = Settings()
        self._configure(**settings)

    def _configure(self: K, **changes: Any) -> K:
        self._settings = self._settings.updated(changes)
        self._warm = (None, *self._warm[1:])  # the old settings may hold textures
        if "seed" in changes or "randomSeed" in changes:
            self._stream = Stream(self._settings.seed)
        return self

    @property
    def __signature__(self) -> inspect.Signature:
        return source.signature_of(partial(self._function, *self._bound, **self._parameters.keywords))

    def _become(self, new: Kernel) -> None:
        """Take on the definition that a reloaded module has given, as do the methods made from this."""
        function = self._function
        vars(self).update(vars(new), _thread=self._thread)
        if self._attribute and self._parameters.names[:1] == ("self",) and not self._bound:
            for method in gc.get_objects():
                if type(method) is Kernel and vars(method).get("_function") is function and method._bound:
                    vars(method).update(vars(new._method_of(method._bound[0])), _thread=method._thread)

    def __set_name__(self, owner: type, name: str) -> None:
        self._attribute = name

    def __set__(self, instance: object, value: object) -> None:
        """This makes `__get__` run on every access, to notice a kernel copied from another instance."""
        vars(instance)[self._attribute] = value

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """A kernel in a class body is a method. Each instance gets a kernel of its own, on first use."""
        if instance is None:
            return self
        if isinstance(instance, type) and owner in (None, instance):  # `classmethod` asks, before Python 3.13
            return MethodType(self, instance)
        overridden = getattr(owner, self._attribute, None) is not self  # and so reached through `super()`
        own = {} if overridden else getattr(instance, "__dict__", {})
        stored = own.get(self._attribute, self)
        if not isinstance(stored, Kernel) or stored._parameters.names[:1] != ("self",):
            return stored
        if stored._bound and (
            stored is self or stored._function is not self._function or stored._bound[0] is instance
        ):
            return stored
        method = own[self._attribute] = stored._method_of(instance)
        return method

    def _method_of(self, instance: object) -> Kernel:
        method = Kernel(partial(self._function, instance, **self._parameters.keywords), self._find_device, {})
        method._settings, method._functions, method._stream = self._settings, self._functions, self._stream
        return method

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != self._plain_count:
            args = self._parameters.bind(self._bound + args, kwargs)
        device = self._find_device()
        engine = device.engine
        settings, warm_engine, own, shared, functions, binding, size = self._warm
        plan = None
        if settings is self._settings and engine is warm_engine and own is self._functions:
            shape = size if size is None or type(size) is tuple else size(args)
            gathered = binding.gather(self._function, args, settings, functions, self._warn)
            if gathered is not None and shared is device.functions:
                plan = binding.plans.get((shape, gathered[2]))
        if plan is None:
            if len(args) != len(self._parameters.names):  # autoreload has changed the function's parameters
                args = self._parameters.bind(args, {})
            settings = self._settings
            binding, gathered, plan = self._resolve(device, settings, args)
        site, previous = caller(), self._thread.previous
        scalars, operands, _, held = gathered
        if binding.unusual or held:
            return self._run_with_extras(device, binding, plan, gathered, settings, site, previous, args)
        if (
            settings.pipeline
            and plan.keys is None
            and (own_results := previous.get(None))
            and not (settings.graphical or settings.debug or profiling.active or open_recording.get())
        ):
            handle = steady.step(
                engine, plan, scalars, operands, site, own_results[0], settings.immutable, self._counts
            )
            if handle is not None:
                texture = _new(Texture)  # `as_result`, without the cost of a call
                texture._handle = handle
                return texture
        return self._run(engine, plan, scalars, operands, settings, site, previous)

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
        self._counts.compiles += compiles
        if compiles and settings.debug:
            forms = ", ".join(map(str, plan.forms))
            debug.log(f"compile: kernel {self.__name__}({forms}) over {plan.shape}, at {describe(caller())}")
        return binding, gathered, plan

    async def call_async(self, *args: Any, **kwargs: Any) -> Any:
        """A call that leaves the event loop free while the kernel compiles and the device works."""
        settings, site, previous = self._settings, caller(), self._thread.previous
        args = self._parameters.bind(self._bound + args, kwargs)
        # A first call may have to start the default GPU.
        device = await in_thread(self._find_device) if self._warm[1] is None else self._find_device()
        engine = device.engine

        def call() -> Any:
            binding, gathered, plan = self._resolve(device, settings, args)
            engine.perform(engine.backend.finish)  # or the driver would wait for that work holding the GIL
            result = self._run_with_extras(device, binding, plan, gathered, settings, site, previous, args)
            if (held := gathered[3]) is not None:
                held.run_recorded()
            engine.perform(engine.backend.finish)
            return result

        return adopt(await off_the_loop(engine, call))

    def repeat(self, times: int, /, *args: Any, **kwargs: Any) -> Any:
        """Call it `times` times, feeding each result back, and return the last.

        A result goes into the first parameter. The fields of a dict or a record go into the parameters of
        their names instead, if there are such. With `times=0`, those arguments come back as they are.
        Arrays that the kernel writes to get the writes of every step, or after a fault, of none.
        """
        return self._repeat(whole_number(times, "times"), self._parameters.bind(self._bound + args, kwargs))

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

    def _prepare(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Plan:
        args = self._parameters.bind(self._bound + args, kwargs)
        return self._resolve(self._find_device(), self._settings, args)[2]

    def build(self: K, *args: Any, **kwargs: Any) -> K:
        """Compile for these arguments, without running."""
        self._prepare(args, kwargs)
        return self

    def glsl(self, *args: Any, **kwargs: Any) -> str:
        """The fragment or compute shader for these arguments. In cpu and dev modes, that for OpenGL 3.3."""
        return shader_text(self._prepare(args, kwargs))

    def explain(self, *args: Any, **kwargs: Any) -> str:
        """Types and layouts for these arguments, the checks left in the code, and what was not vectorised."""
        device, args = self._find_device(), self._parameters.bind(self._bound + args, kwargs)
        binding, _, plan = self._resolve(device, self._settings, args)
        return explain(plan, binding.lowered.double, device.engine.backend.mode)

    @property
    def stats(self) -> Stats:
        """Its `calls`, `compiles` and `clones` so far."""
        return Stats(*astuple(self._counts))

    @property
    def canvas(self) -> Canvas:
        """The latest picture of a graphical kernel."""
        return canvas_of(self._latest, self.__name__)

    def get_pixels(self, flip: bool = False) -> Array:
        """The latest picture of a graphical kernel, as `(height, width, 4)` uint8."""
        return self.canvas.get_pixels(flip)

    def destroy(self) -> None:
        """Release its compiled programs. Calling it afterwards raises; the textures it made stay valid."""
        engine, bindings = self._warm[1], self._demand.variants
        self._destroyed, self._warm, self._demand = True, (None,) * 7, Demand()
        self._settings = replace(self._settings, constants={})  # they may be textures
        if engine is not None and engine.ended is None:
            for binding in bindings:
                engine.perform(binding.discard)

    def _register(self, name: str, function: object) -> None:
        self._functions = {**self._functions, name: function}

    def _map(self, key: object, helper: Callable[..., Any]) -> None:
        """Make the helper's last value an output, as `create_kernel_map` does."""
        if key == "result" or key in self._mapped or not isinstance(key, str):
            raise ArgumentError(
                f'a kernel map needs a different string for each helper, and not "result": {key!r}'
            )
        if name_of(helper).isidentifier():
            self.add_function(helper)
        self._register(key, helper)
        self._mapped += (key,)

    def _copy_into(self, blank: Kernel, blueprint: Blueprint) -> Kernel:
        """On the same GPU. A seeded sequence goes on from where it is, as in a copied `Generator`."""
        build_from(blueprint, blank, self._find_device)
        if blueprint.settings.seed is not None:
            blank._stream = copy(self._stream)
        return blank

    def __copy__(self) -> Kernel:
        return self._copy_into(blank_kernel(), blueprint_of(self))

    def __deepcopy__(self, memo: dict[int, Any]) -> Kernel:
        twin = memo[id(self)] = blank_kernel()  # first, since its `self` may hold it
        return self._copy_into(twin, deepcopy(blueprint_of(self), memo))

    def __repr__(self) -> str:
        return f"<Kernel {self.__name__}({', '.join(self._parameters.names[len(self._bound) :])})>"


def blueprint_of(kernel: Kernel) -> Blueprint:
    if kernel._destroyed:
        raise BackendError(f"kernel {kernel.__name__} has been destroyed")
    function, keywords = kernel._function, kernel._parameters.keywords
    return Blueprint(function, kernel._bound, kernel._settings, kernel._functions, kernel._mapped, keywords)


def blank_kernel() -> Kernel:
    """One that others can refer to before `build_from` has filled it in."""
    return Kernel.__new__(Kernel)


def build_from(blueprint: Blueprint, blank: Kernel, find_device: Callable[[], Device]) -> None:
    function = partial(blueprint.function, *blueprint.bound, **blueprint.keywords or {})
    Kernel.__init__(blank, function, find_device, {})
    blank._settings, blank._functions = blueprint.settings, blueprint.functions
    blank._mapped = blueprint.mapped
