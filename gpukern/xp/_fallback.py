"""What NumPy has and this namespace lacks runs on the host, on copies."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from gpukern_transpiler.language.synonyms import add_synonyms
from gpukern_transpiler.types import STORED_TYPES

from ..api.gpu import gpu_of
from ..core.sites import warn
from ..errors import BackendError, FallbackWarning
from ..runtime.engine import Engine
from ._array import Array, engine_of, is_scalar, to_numpy, view_of, window_of
from ._methods import Flat
from ._operands import asarray, engine_for

# These only show, check or save values, which have to come to the host for that anyway.
_READERS = ("testing.", "save", "array2string", "array_repr", "array_str", "format_float")
_Function = TypeVar("_Function", bound=Callable[..., Any])
_warned: set[str] = set()


def warn_once(name: str) -> None:
    if name not in _warned and not name.startswith(_READERS):
        warn(
            f"gpukern.xp cannot run {name} on the device, so NumPy runs it on a copy.\n"
            "Hint: to do that without this warning, give it numpy.asarray(array).",
            FallbackWarning,
        )
        _warned.add(name)


def _mapped(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make([_mapped(function, each) for each in value])
    if type(value) in (list, tuple):
        return type(value)([_mapped(function, each) for each in value])
    if type(value) is dict:
        return {key: _mapped(function, each) for key, each in value.items()}
    return function(value)


def fall_back(name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """The arrays in its result go back to the device. Of ours, it can write only to those given as `out`."""
    engines: list[Engine] = []
    given: dict[int, Any] = {}  # by the identity of what the function got
    outs: list[tuple[Array, Any]] = []

    def to_host(value: Any, is_out: bool = False) -> Any:
        value = value.copy() if type(value) is Flat else value
        if type(value) is not Array:
            if is_out and isinstance(value, np.ndarray):
                given[id(value)] = value
            return value
        engines.append(engine_of(value))
        copy = to_numpy(value)
        copy.flags.writeable, given[id(copy)] = is_out, value
        if is_out:
            outs.append((value, copy))
        return copy[()] if is_scalar(value) and not is_out else copy

    def to_device(value: Any) -> Any:
        if type(value) is not np.ndarray or value.dtype not in STORED_TYPES:
            return value
        if id(value) in given:
            return given[id(value)]
        try:
            array = asarray(value, device=gpu_of(engines[0] if engines else engine_for()))
        except BackendError:  # float64, where the driver has none
            return value
        return view_of(array, window_of(array), value.flags.writeable)

    count = function.nin if isinstance(function, np.ufunc) else len(args)
    args = [_mapped(functools.partial(to_host, is_out=k >= count), each) for k, each in enumerate(args)]
    kwargs = {k: _mapped(functools.partial(to_host, is_out=k == "out"), each) for k, each in kwargs.items()}
    if engines:
        warn_once(name)
    try:
        result = function(*args, **kwargs)
    except ValueError as error:
        if engines and "read-only" in str(error):
            raise ValueError(
                f"{name} runs on a copy on the host, so it cannot change an array on a GPU"
            ) from error
        raise
    for array, copy in outs:
        array[...] = copy
    return _mapped(to_device, result)


def in_place(ours: _Function) -> _Function:
    """For a function that changes its first argument. If that is one of NumPy's arrays, NumPy does it."""
    numpys = getattr(np, ours.__name__)

    @functools.wraps(ours)
    def function(*args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], np.ndarray):
            return fall_back(f"{ours.__name__} of an ndarray", numpys, args, kwargs)
        return ours(*args, **kwargs)

    return cast(_Function, function)


class vectorize(np.vectorize):
    """NumPy's, which calls a Python function for each element, on the host."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return fall_back("vectorize", super().__call__, args, kwargs)


class _Module(ModuleType):
    """One of NumPy's own modules, whose functions take and give our arrays."""

    def __init__(self, module: ModuleType) -> None:
        super().__init__(module.__name__.replace("numpy", "gpukern.xp", 1))
        vars(self).update(__getattr__=fallback_for(module), __dir__=lambda: dir(module))


def fallback_for(module: ModuleType) -> Callable[[str], Any]:
    """A `__getattr__` for the module that stands for this one of NumPy's."""

    @functools.cache
    def find(name: str) -> Any:
        found = None if name.startswith("_") else getattr(module, name, None)
        if found is None or found is np.longdouble or found is np.clongdouble:  # clients look for these
            raise AttributeError(f"gpukern.xp has no {name!r}")
        if isinstance(found, ModuleType):
            return _Module(found)
        if not (inspect.isroutine(found) or isinstance(found, np.ufunc) or found is np.nditer):
            return found
        full = f"{module.__name__}.{name}".removeprefix("numpy.")

        def function(*args: Any, **kwargs: Any) -> Any:
            return fall_back(full, found, args, kwargs)

        if isinstance(found, np.ufunc):
            vars(function).update({each: getattr(found, each) for each in _OF_UFUNCS})
        add_synonyms({name: function}, module)
        return functools.update_wrapper(function, found, updated=())

    return find


_OF_UFUNCS = ("reduce", "reduceat", "accumulate", "outer", "at", "nin", "nout", "identity")
