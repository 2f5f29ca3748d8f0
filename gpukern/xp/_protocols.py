"""How NumPy's own functions reach those of the namespace, when they are given its arrays."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._apply import RECORDERS
from ._array import Array, recorded
from ._fallback import fall_back, fallback_for
from ._indexing import combine_at
from ._methods import namespace
from ._promotion import HostOnlyError

_from_numpy = fallback_for(np)
_RECORDERS = {
    each: RECORDERS[name]
    for name, each in vars(np).items()
    if name in RECORDERS and type(each) is np.ufunc and each.nout == 1
}


def missing_name(name: str) -> Any:
    """The namespace's `__getattr__`. Its modules are imported on first use, and NumPy has all the rest."""
    if name in ("fft", "linalg", "random", "testing"):
        return importlib.import_module(f"gpukern.xp.{name}")
    return _from_numpy(name)


def _ours(module: str, name: str) -> Any:
    ours = namespace()
    if name == "sliding_window_view":
        return ours.lib.stride_tricks.sliding_window_view
    if module in ("numpy.linalg", "numpy.fft"):
        ours = getattr(ours, module.removeprefix("numpy."))
    elif getattr(np, name, None) is None or module not in ("numpy", "numpy.core.multiarray"):
        return None
    return vars(ours).get(name)


def _takes(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _is_foreign(values: Iterable[Any]) -> bool:
    """Whether any is an array that ours cannot stand for, such as a masked one or one of dates."""
    return any(
        isinstance(value, np.ndarray | np.generic)
        and (value.dtype.kind not in "biufc" or hasattr(value, "mask"))
        for value in values
    )


def _call(name: str, ours: Any, numpys: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if ours is not None and not _is_foreign(args):
        try:
            return ours(*args, **kwargs)
        except TypeError as error:
            if not isinstance(error, HostOnlyError) and _takes(ours, args, kwargs):
                raise
    return fall_back(name, numpys, args, kwargs)


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    is_usual = method == "__call__" and not kwargs and ufunc in _RECORDERS
    if is_usual and (result := recorded(_RECORDERS[ufunc], inputs)) is not None:
        return result
    for value in (*inputs, *kwargs.get("out", ())):
        if hasattr(value, "__array_ufunc__") and not isinstance(value, Array | np.ndarray):
            return NotImplemented
    name = ufunc.__name__
    is_numpys = getattr(np, name, None) is ufunc  # SciPy has ufuncs of the same names
    if method == "at" and type(inputs[0]) is Array:
        return combine_at(name, *inputs) if is_numpys else NotImplemented
    ours = _ours("numpy", name) if is_numpys and method != "at" else None
    if method == "__call__":
        return _call(name, ours, ufunc, inputs, kwargs)
    return _call(f"{name}.{method}", getattr(ours, method, None), getattr(ufunc, method), inputs, kwargs)


def call_function(
    function: Any, types: Iterable[type], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    if not all(issubclass(kind, Array | np.ndarray) for kind in types):
        return NotImplemented
    module, name = function.__module__ or "numpy", function.__name__
    full = f"{module}.{name}".removeprefix("numpy.")
    writes_to_host = name.startswith("put") and args and type(args[0]) is not Array
    # The implementation does not ask us again, whatever is left among its arguments.
    return _call(
        full,
        None if writes_to_host else _ours(module, name),
        getattr(function, "_implementation", function),
        args,
        kwargs,
    )
