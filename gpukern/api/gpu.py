"""The GPU: where kernels are made, run and keep their textures."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar, cast, overload
from weakref import ref

import numpy as np

from ..backends.base import Info
from ..calls.uploading import upload, upload_fields
from ..core.settings import Settings
from ..core.sites import caller
from ..errors import ArgumentError
from ..lazy.accounts import unstored_arrays
from ..lazy.recording import draw_recorded, promised_references
from ..runtime.device import Device
from ..runtime.engine import Engine
from ..runtime.handle import face_for
from ..storage.pool import Memory
from .aliases import GPUAliases
from .combine import combine_kernels
from .kernels import Kernel
from .registry import Registry, as_helper
from .reloading import calling_module
from .texture import Texture

G = TypeVar("G", bound="GPU")
Function: TypeAlias = Callable[..., Any] | str
Options: TypeAlias = Mapping[str, Any] | None  # settings as GPU.js takes them


def make_kernel(
    function: Function | None, find_device: Callable[[], Device], as_dict: Options, keywords: dict[str, Any]
) -> Kernel | Callable[[Function], Kernel]:
    if as_dict is not None and not (isinstance(as_dict, Mapping) and all(type(k) is str for k in as_dict)):
        raise ArgumentError(f"after the function come its settings, as keywords or one dict, not {as_dict!r}")
    if twice := keywords.keys() & (as_dict or ()):
        raise ArgumentError(f"the setting `{min(twice)}` is given both in the dict and as a keyword")
    settings = {**(as_dict or {}), **keywords}
    if function is None:
        Settings().updated(settings)  # a mistake shows at the decorator
        return lambda function: _new_kernel(function, find_device, settings)
    return _new_kernel(function, find_device, settings)


def _new_kernel(function: Function, find_device: Callable[[], Device], settings: dict[str, Any]) -> Kernel:
    kernel = Kernel(function, find_device, settings)
    kernel.__module__ = calling_module() or kernel.__module__
    return kernel


class GPU(Registry, GPUAliases):
    """A back end and a pool of storage. As a context manager, it is destroyed at the end of the block.

    mode          "gpu" (OpenGL), "cpu" (machine code with the `cpu` extra, else NumPy), "dev" (the plain
                  function), "auto" ("gpu", else "cpu"), or "fastest" (a hardware GPU, else machine code,
                  else as "auto")
    device        a number from `python -m gpukern info`; by default the first, hardware before software
    context       a host program's moderngl context to draw in
    memory_limit  the most bytes that it may hold
    pool_limit    the most idle bytes that it keeps for reuse
    stage         "fragment" or "compute" shaders; "auto" tries both on a hardware device,
                  and on llvmpipe runs small calls inline. "llvm" or "numpy" insists on that kind of cpu mode
    """

    def __init__(
        self,
        mode: str = "auto",
        device: int | None = None,
        context: Any = None,
        memory_limit: int | None = None,
        pool_limit: int = 256 * 2**20,
        stage: str = "auto",
    ) -> None:
        self._device = Device(mode, device, context, memory_limit, pool_limit, stage)
        self._sign()

    def _sign(self) -> None:
        """Leave with the engine what `gpu_of` needs, but nothing that keeps the engine alive."""
        device = self._device
        device.engine.notes[GPU] = ref(self), ref(device), {**vars(device), "engine": None, "functions": {}}

    @property
    def _engine(self) -> Engine:
        return self._device.engine

    def _register(self, name: str, function: object) -> None:
        self._device.functions = {**self._device.functions, name: function}
        self._engine.catch_up()  # a replayed call does not look at the functions

    @property
    def mode(self) -> str:
        """The mode in use: "gpu", "cpu" or "dev"."""
        return self._engine.backend.mode

    @property
    def fallback_reason(self) -> str | None:
        """Why `mode="auto"` or "fastest" has fallen back from OpenGL to cpu mode; None if it has not."""
        return self._device.fallback_reason

    @property
    def info(self) -> Info:
        """The renderer, its limits, and the quirks that probing finds."""
        return self._engine.perform(self._engine.backend.info)

    @property
    def memory_limit(self) -> int | None:
        return self._device.memory_limit

    @property
    def pool_limit(self) -> int:
        return self._device.pool_limit

    @overload
    def kernel(self, function: Function, options: Options = None, /, **settings: Any) -> Kernel: ...
    @overload
    def kernel(self, /, **settings: Any) -> Callable[[Function], Kernel]: ...
    def kernel(self, function: Function | None = None, options: Options = None, /, **settings: Any) -> Any:
        """Make a kernel on this GPU. It takes what `gpukern.kernel` takes."""
        device = self._device
        return make_kernel(function, lambda: device, options, settings)

    create_kernel = kernel
    combine_kernels = staticmethod(combine_kernels)

    def create_kernel_map(
        self,
        helpers: Mapping[str, Function] | Sequence[Function],
        function: Function,
        options: Options = None,
        /,
        **settings: Any,
    ) -> Kernel:
        """A kernel that returns a dict: its own value as "result", and each helper's last value by its key.

        Helpers in a list go by their own names.
        """
        if isinstance(helpers, str) or not isinstance(helpers, Mapping | Sequence):
            raise ArgumentError("create_kernel_map takes a dict or a list of helpers, and then the function")
        kernel = self.kernel(function, options, **settings)
        for key, given in helpers.items() if isinstance(helpers, Mapping) else [(None, h) for h in helpers]:
            helper = as_helper(given)
            if key is None and not hasattr(helper, "__name__"):
                raise ArgumentError(f"{helper!r} has no name, so give the helpers in a dict")
            kernel._map(helper.__name__ if key is None else key, helper)
        return kernel

    def upload(self, array: Any, dtype: Any = None) -> Texture:
        """Copy an array, nested list or picture to the device, so that kernels need not send it each call.

        Floats become float32, complex numbers complex64, and integers other than uint32 int32, unless a
        `dtype` is given: `upload(a, dtype=a.dtype)` keeps any type. Values that do not fit are refused.
        An array of records becomes a record with a texture in each field.
        """
        engine, site = self._engine, caller()

        def one(values: Any) -> Texture:
            return face_for(Texture, upload(engine, values, dtype, site))

        record = (
            None if type(array) is np.ndarray and not array.dtype.names else upload_fields(array, one, dtype)
        )
        return one(array) if record is None else cast(Texture, record)

    def memory(self) -> Memory:
        """A snapshot of what this GPU holds. Recorded work on arrays is run first."""
        engine = self._engine
        with engine.lock:
            unstored = len(unstored_arrays(engine))
            memory, promised = engine.memory(), len(promised_references(engine)) + unstored
        return replace(memory, textures=memory.textures + promised) if promised else memory

    def trim(self) -> int:
        """Free the pool's idle storage. Returns the bytes still pooled, which is 0."""
        self._engine.perform(self._engine.trim)
        return self._engine.pool.bytes_pooled

    def finish(self) -> None:
        """Wait for all calls made so far, and raise any fault among them that has not been raised yet."""
        draw_recorded()
        if (graph := sys.modules.get("gpukern.lazy.graph")) is not None:  # or else there are no arrays
            graph.compute_all(self._engine)
        self._engine.perform(self._engine.finish)

    def reset(self) -> None:
        """Start afresh with a new context. Kernels recompile; existing textures raise ContextLostError."""
        self._device.reset()
        self._sign()

    def destroy(self) -> None:
        """Free everything that this GPU holds. Its kernels and textures raise from now on."""
        self._device.destroy()

    def __enter__(self: G) -> G:
        return self

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    def __repr__(self) -> str:
        return f"<GPU mode={self.mode!r}{', destroyed' if self._device.destroyed else ''}>"


def device_of(gpu: GPU) -> Device:
    return gpu._device


def gpu_of(engine: Engine) -> GPU:
    """The GPU that runs on an engine. If the program has dropped it and kept an array, it is made again."""
    with engine.lock:
        if engine.ended is not None:
            raise engine.ended[0](engine.ended[1])
        known, known_device, fields = engine.notes[GPU]
        gpu: GPU | None = known()
        if gpu is None:
            gpu = object.__new__(GPU)
            if (device := known_device()) is None:
                device = object.__new__(Device)
                vars(device).update(fields, engine=engine)
            gpu._device = device
            gpu._sign()
        return gpu
