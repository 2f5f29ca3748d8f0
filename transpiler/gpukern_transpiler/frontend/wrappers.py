"""Callable objects that only pass a call on: `functools.partial`, and what Numba and type checkers make."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from types import FunctionType
from typing import Any

from ..interface import Path
from ..source import is_checker
from .captures import host_attribute, is_partial, reach, whole_record
from .choices import is_portable
from .context import Context
from .iteration import storable
from .library.registry import implements
from .numbers import type_of
from .values import Host, Number, Partial, Value

_COMPILERS = ("numba", "jax", "jaxlib")  # their decorators leave a function's meaning as it is


def _package(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def is_wrapper(value: object) -> bool:
    """Whether it is one of the objects that `unwrapped` sees through."""
    if is_partial(value):
        return True
    is_known = _package(value) in _COMPILERS or (isinstance(value, FunctionType) and is_checker(value))
    return is_known and isinstance(getattr(value, "__wrapped__", None), FunctionType)


@implements(partial)
def _partial(ctx: Context, function: Value, /, *args: Value, **keywords: Value) -> Value:
    parts = [storable(ctx, part) for part in (function, *args, *keywords.values())]
    return Partial(function, args, keywords, 0 if all(map(is_portable, parts)) else ctx.journal.depth)


def unwrapped(ctx: Context, host: Host) -> Partial | None:
    """What a call of `host` comes to, if it is such an object."""
    wrapper = host.value
    if is_partial(wrapper):
        function = reach(ctx, Path(host.path, "attribute", "func"), f"{host.name}.func", wrapper.func)
        given = Path(host.path, "attribute", "args")
        ctx.bindings.guard(given, "length", len(wrapper.args))
        args = [
            reach(ctx, Path(given, "item", k), f"{host.name}.args[{k}]", arg)
            for k, arg in enumerate(wrapper.args)
        ]
        return Partial(
            function, tuple(args), whole_record(ctx, host_attribute(ctx, host, "keywords")).entries, 0
        )
    if is_wrapper(wrapper):
        function = reach(ctx, Path(host.path, "attribute", "__wrapped__"), host.name, wrapper.__wrapped__)
        return Partial(function, (), {}, 0)
    return None


def refuse_casts(ctx: Context, host: Host, args: Sequence[Value], result: Value) -> None:
    """Numba converts to the signatures that its decorator is given, which the plain function does not."""
    # Nothing public tells these signatures from those that Numba has inferred.
    if _package(host.value) != "numba" or getattr(host.value, "_can_compile", True):
        return
    for signature in host.value.nopython_signatures:
        if all(map(partial(_holds, ctx), (signature.return_type, *signature.args), (result, *args))):
            return
    cause = f"the Numba signature of `{host.name}` converts an argument or the result, and a kernel would not"
    raise ctx.error(cause, "convert inside the function, as with `int(...)`, and remove the signature")


def _holds(ctx: Context, declared: Any, value: Value) -> bool:
    name = str(declared)
    if name in ("float32", "complex64") and ctx.double:
        return False
    if not isinstance(value, Number) or name.startswith("float"):
        return True
    type = type_of(ctx, value)
    return type.is_bool or name == type.name or (name == "int64" and type.is_signed)
