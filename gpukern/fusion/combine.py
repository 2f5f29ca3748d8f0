"""`combine` and `combine_kernels`."""

from __future__ import annotations

import copy
import dataclasses
import functools
import inspect
from collections import deque
from collections.abc import Callable
from types import MethodType
from typing import Any, overload

from ..errors import ArgumentError
from ..kernels import Kernel
from ..pictures.canvas import Canvas
from ..reloading import calling_module, teach_autoreload
from ..texture import Texture
from ..unwrapping import shield_from_beartype
from .chains import Allowance, Combination, open_combination


class Combined:
    """A function whose kernel calls stay on the device."""

    def __init__(self, function: Callable[..., Any], pipeline: bool) -> None:
        tests = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
        if not callable(function) or any(test(function) for test in tests):
            raise ArgumentError(f"combine takes a plain function that calls kernels, not {function!r}")
        functools.update_wrapper(self, function, updated=())
        self._function, self._pipeline = function, pipeline
        self._allowance = Allowance()
        self.__module__ = calling_module() or self.__module__
        teach_autoreload(Combined, Combined._become)
        shield_from_beartype(self, function)

    def _become(self, new: Combined) -> None:
        vars(self).update(vars(new))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        from ..transport import reduce_callable  # here, because unpickling needs the default GPU

        return reduce_callable(self)

    def __repr__(self) -> str:
        return f"<combined function {getattr(self, '__qualname__', self._function)}>"

    def __copy__(self) -> Combined:
        return self  # as for a function

    def __deepcopy__(self, memo: object) -> Combined:
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outer = open_combination.get()
        if outer is not None and outer.open:
            return self._function(*args, **kwargs)
        combination = Combination(self._allowance)
        try:
            open_combination.set(combination)
            result = self._function(*args, **kwargs)
            combination.draw_all()
        finally:
            open_combination.set(outer)
            combination.close()
        return result if self._pipeline else _read_back(result)


def _read_back(value: Any) -> Any:
    """`value`, with each texture in it replaced by what a kernel without `pipeline` would have returned."""
    if isinstance(value, Texture):
        return Canvas(value.get_pixels()) if value._form.picture and value.ndim == 3 else value.to_array()[()]
    if isinstance(value, dict):
        copied = copy.copy(value)
        copied.update({key: _read_back(item) for key, item in value.items()})
        return copied
    if isinstance(value, deque):
        return type(value)(map(_read_back, value), value.maxlen)
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(map(_read_back, value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        record = copy.copy(value)
        for field in dataclasses.fields(value):
            object.__setattr__(record, field.name, _read_back(getattr(value, field.name)))
        return record
    return value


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
