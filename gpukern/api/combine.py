"""`combine` and `combine_kernels`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any, overload

from ..calls.names import warn_of_lost_names
from ..core import containers
from ..core.named_rows import with_names
from ..errors import ArgumentError
from ..lazy.recording import CompileBudget, open_recording
from ..pictures.canvas import drawn
from ..pictures.origins import origin_on
from ..runtime.handle import handle_of
from .kernels import Kernel
from .reloading import calling_module, teach_autoreload
from .unwrapping import shield_from_beartype


class Combined:
    """A function whose kernel calls stay on the device."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], pipeline: bool) -> None:
        tests = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
        if not callable(function) or any(test(function) for test in tests):
            raise ArgumentError(f"combine takes a plain function that calls kernels, not {function!r}")
        functools.update_wrapper(self, function, updated=())
        self._function, self._pipeline = function, pipeline
        self._budget = CompileBudget()
        self.__module__ = calling_module() or self.__module__
        teach_autoreload(Combined, Combined._become)
        shield_from_beartype(self, function)

    def _become(self, new: Combined) -> None:
        vars(self).update(vars(new))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<combined function {getattr(self, '__qualname__', self._function)}>"

    def __copy__(self) -> Combined:
        return self  # as for a function

    def __deepcopy__(self, memo: object) -> Combined:
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outer = open_recording.get()
        if outer is not None and outer.open:
            return self._function(*args, **kwargs)
        recording = _recording_class()(self._budget)
        try:
            open_recording.set(recording)
            result = self._function(*args, **kwargs)
            recording.draw_all()
        finally:
            open_recording.set(outer)
            recording.close()
        return result if self._pipeline else containers.mapped(_read_back, result)


@functools.cache
def _recording_class() -> Any:
    from ..lazy.promises import Recording  # here, to keep the graph out of start-up

    return Recording


def _read_back(value: Any) -> Any:
    """For a texture, what a kernel without `pipeline` would have returned."""
    if (handle := handle_of(value)) is None:
        return value
    warn_of_lost_names("a combined function", handle.form)
    if handle.form.picture and len(handle.form.shape) == 3:
        return drawn(handle.stored_values(), origin_on(handle))
    values = handle.to_array()
    return with_names(values, handle.form) if handle.form.shape else values[()]


@overload
def combine(function: Callable[..., Any], /, *, pipeline: bool = False) -> Combined: ...
@overload
def combine(*, pipeline: bool = False) -> Callable[[Callable[..., Any]], Combined]: ...
def combine(function: Callable[..., Any] | None = None, /, *, pipeline: bool = False) -> Any:
    """Wrap ordinary Python that calls kernels, so that every call stays on the device and keeps its value.

    Kernels that only read each other's results element for element become one shader. What the function
    returns is read back, or with `pipeline` stays as textures.
    """
    if function is None:
        return functools.partial(Combined, pipeline=pipeline)
    return Combined(function, pipeline)


def combine_kernels(*kernels_and_function: Any, pipeline: bool = False) -> Combined:
    """GPU.js's form of `combine`: the kernels, then the function that calls them."""
    if not kernels_and_function or not all(isinstance(k, Kernel) for k in kernels_and_function[:-1]):
        raise ArgumentError("combine_kernels takes kernels, and last the function that calls them")
    return Combined(kernels_and_function[-1], pipeline)
