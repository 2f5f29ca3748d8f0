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
from .reloading import calling_module
from .settings import Settings

Function: TypeAlias = Callable[..., Any] | str
Options: TypeAlias = Mapping[str, Any] | None  # settings as GPU.js takes them


def make_kernel(
    function: Function | None, home: Callable[[], Device], as_dict: Options, keywords: dict[str, Any]
) -> Kernel | Callable[[Function], Kernel]:
    if as_dict is not None and not (isinstance(as_dict, Mapping) and all(type(k) is str for k in as_dict)):
        raise ArgumentError(f"after the function come its settings, as keywords or one dict, not {as_dict!r}")
    if twice := keywords.keys() & (as_dict or ()):
        raise ArgumentError(f"the setting `{min(twice)}` is given both in the dict and as a keyword")
    settings = {**(as_dict or {}), **keywords}
    if function is None:
        Settings().updated(settings)  # a mistake shows at the decorator
        return lambda function: _new_kernel(function, home, settings)
    return _new_kernel(function, home, settings)


def _new_kernel(function: Function, home: Callable[[], Device], settings: dict[str, Any]) -> Kernel:
    kernel = Kernel(function, home, settings)
    kernel.__module__ = calling_module() or kernel.__module__
    return kernel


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
    def kernel(self, function: Function, options: Options = None, /, **settings: Any) -> Kernel: ...
    @overload
    def kernel(self, /, **settings: Any) -> Callable[[Function], Kernel]: ...
    def kernel(self, function: Function | None = None, options: Options = None, /, **settings: Any) -> Any:
        """Make a kernel on this GPU. It takes what `gpukern.kernel` takes."""
        return make_kernel(function, lambda: self, options, settings)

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
            helper = source.define(given) if isinstance(given, str) else source.without_checkers(given)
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
