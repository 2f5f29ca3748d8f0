"""A Python function that runs once per element of its output."""

from __future__ import annotations

import gc
import inspect
from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import astuple, dataclass, replace
from functools import partial
from types import MethodType
from typing import Any, TypeVar

from gpukern_transpiler import source

from ..backends.programs import Demand
from ..calls import steady
from ..calls.bindings import Binding
from ..calls.pitfalls import Pitfalls
from ..calls.plans import Plan
from ..calls.replay import Replayer
from ..calls.signature import Parameters
from ..core import profiling
from ..core.form import Array
from ..core.settings import Settings, whole_number
from ..core.sites import caller
from ..core.streams import Stream
from ..errors import ArgumentError, BackendError, CompileError
from ..lazy.recording import open_recording
from ..pictures.canvas import Canvas
from ..runtime.device import Device
from ..runtime.replays import Counts
from ..runtime.waiting import adopt, in_thread, off_the_loop
from .aliases import KernelAliases
from .blueprint import Blueprint
from .configurable import Configurable
from .explain import explain, shader_text
from .latest import canvas_of
from .registry import Registry, name_of
from .reloading import teach_autoreload
from .repeatable import Repeatable
from .runnable import PerThread
from .texture import Texture
from .unwrapping import shield_from_beartype, unwrap

K = TypeVar("K", bound="Kernel")
_new = object.__new__


@dataclass(frozen=True, slots=True)
class Stats:
    calls: int
    compiles: int
    clones: int


class Kernel(Configurable, Registry, KernelAliases, Repeatable):
    """Made by `kernel` or `GPU.kernel`. Calling it runs the function once for each element of the output."""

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
        self._functions = {}
        self._mapped = ()
        self._thread = PerThread()
        self._stream = Stream(None)
        self._counts = Counts()
        self._demand = Demand()
        self._latest = None
        self._read_back = None
        self._destroyed = False
        self._warm = (None,) * 7
        self._settings = Settings()
        self._configure(**settings)

    def _cool(self) -> None:
        """Make the next call look everything up again."""
        self._warm, self._replayer = (None, *self._warm[1:]), None

    def _configure(self: K, **changes: Any) -> K:
        self._settings = self._settings.updated(changes)
        self._cool()  # the old settings may hold textures
        if "seed" in changes or "randomSeed" in changes:
            self._stream = Stream(self._settings.seed)
        return self

    @property
    def __signature__(self) -> inspect.Signature:
        return source.signature_of(partial(self._function, *self._bound, **self._parameters.keywords))

    def _become(self, new: Kernel) -> None:
        """Take on the definition that a reloaded module has given, as do the methods made from this."""
        function = self._function
        vars(self).update(vars(new), _thread=self._thread, _replayer=None)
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
        if (replayer := self._replayer) is not None and (handle := replayer.replay(args)) is not None:
            texture = _new(Texture)  # `as_result`, without the cost of a call
            texture._handle = handle
            return texture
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
            replays = engine.replays
            replayer = self._replayer_for(settings, binding) if replays.streak >= replays.warm_up else None
            handle = steady.step(
                engine, plan, gathered, site, own_results[0], settings.immutable, self._counts, replayer
            )
            if handle is not None:
                texture = _new(Texture)
                texture._handle = handle
                return texture
        return self._run(engine, plan, scalars, operands, settings, site, previous)

    def _replayer_for(self, settings: Settings, binding: Binding) -> Replayer | None:
        _, engine, _, _, functions, _, size = warm = self._warm
        if callable(size) or warm[0] is not settings or warm[5] is not binding:  # after another thread
            return None
        if (replayer := self._replayer) is None or replayer.keyed is not binding.keyed:
            match = binding.match(Texture, self._function, settings, functions, self._warn)
            replayer = Replayer(engine, binding.keyed, match, self._counts, open_recording.get)
            self._replayer = replayer
            if self._warm is not warm:
                replayer = self._replayer = None
        return replayer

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
        if (engine := self._warm[1]) is not None and engine.replays.steps:
            with engine.lock:
                engine.replays.add_up(engine.pool)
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
        self._replayer = None
        self._settings = replace(self._settings, constants={})  # they may be textures
        if engine is not None and engine.ended is None:
            for binding in bindings:
                engine.perform(binding.discard)

    def _register(self, name: str, function: object) -> None:
        self._functions = {**self._functions, name: function}
        self._cool()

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
