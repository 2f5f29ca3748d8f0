"""The GPU: where kernels are made, run and keep their textures."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, overload

from gpukern_transpiler import source

from .aliases import GPUAliases
from .device import Device
from .errors import ArgumentError
from .fusion.combine import combine_kernels
from .kernels import Kernel
from .registry import Registry
from .settings import Settings

Function: TypeAlias = Callable[..., Any] | str


def make_kernel(
    function: Function | None, home: Callable[[], Device], settings: dict[str, Any]
) -> Kernel | Callable[[Function], Kernel]:
    if function is None:
        Settings().updated(settings)  # a mistake shows at the decorator
        return lambda function: Kernel(function, home, settings)
    return Kernel(function, home, settings)


class GPU(Device, Registry, GPUAliases):
    """A back end and a pool of storage. As a context manager, it is destroyed at the end of the block.

    mode          "gpu" (OpenGL), "cpu" (NumPy), "dev" (the plain function), or "auto": "gpu", else "cpu"
    device        a number from `python -m gpukern info`; by default the first, hardware before software
    context       a host program's moderngl context to draw in
    memory_limit  the most bytes that it may hold
    pool_limit    the most idle bytes that it keeps for reuse
    stage         "fragment" or "compute" shaders; "auto" tries both on a hardware device,
                  and on llvmpipe runs small calls inline
    """

    @overload
    def kernel(self, function: Function, /, **settings: Any) -> Kernel: ...
    @overload
    def kernel(self, /, **settings: Any) -> Callable[[Function], Kernel]: ...
    def kernel(self, function: Function | None = None, /, **settings: Any) -> Any:
        """Make a kernel on this GPU. It takes what `gpukern.kernel` takes."""
        return make_kernel(function, lambda: self, settings)

    create_kernel = kernel
    combine_kernels = staticmethod(combine_kernels)

    def create_kernel_map(
        self, helpers: Mapping[str, Function] | Sequence[Function], function: Function, /, **settings: Any
    ) -> Kernel:
        """A kernel that returns a dict: its own value as "result", and each helper's last value by its key.

        Helpers in a list go by their own names.
        """
        if isinstance(helpers, str) or not isinstance(helpers, Mapping | Sequence):
            raise ArgumentError("create_kernel_map takes a dict or a list of helpers, and then the function")
        kernel = self.kernel(function, **settings)
        for key, given in helpers.items() if isinstance(helpers, Mapping) else [(None, h) for h in helpers]:
            helper = source.define(given) if isinstance(given, str) else given
            source.read(helper)
            name = helper.__name__ if key is None else key
            if name == "result" or name in kernel._mapped or not isinstance(name, str):
                raise ArgumentError(
                    f'a kernel map needs a different string for each helper, and not "result": {name!r}'
                )
            if helper.__name__.isidentifier():
                kernel.add_function(helper)
            kernel._functions = {**kernel._functions, name: helper}
            kernel._mapped += (name,)
        return kernel
