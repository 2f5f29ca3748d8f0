"""Annotations that convert: `float`, `int` or `vec3` on a parameter, a result or an assignment."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any

from gpukern_transpiler.language import Vector
from gpukern_transpiler.language.declared import DECLARED, declared_class
from gpukern_transpiler.source import annotations_of, signature_of

from .library import stand_in
from .numbers import Numbers, fitted
from .views import named_vector


@cache
def _conversion_to(kind: type, numbers: Numbers) -> Callable[[Any], Any] | None:
    if issubclass(kind, Vector):
        return partial(named_vector, kind)
    type = DECLARED[kind].type
    if type.is_unsigned and type.is_wide and not numbers.double:
        return None
    convert: Callable[[Any], Any] = stand_in(kind, numbers)
    if type.is_complex:
        return lambda value: convert(value) if isinstance(value, complex) else value
    if type.is_signed and not type.is_wide and numbers.double:  # unlike `np.int32(x)`, it does not wrap
        return lambda value: convert(fitted(value, type))
    return convert


class Annotations:
    """Applies the annotations of one of the user's functions, and of the code inside it."""

    def __init__(self, host: FunctionType, numbers: Numbers) -> None:
        self._host, self._numbers = host, numbers

    def converted(self, value: Any, annotation: object) -> Any:
        convert = self._conversion(annotation)
        return convert(value) if convert else value

    def converting(self, function: FunctionType) -> Callable[..., Any]:
        """The function, or a wrapper that applies its annotations if any of them converts."""
        code = function.__code__
        names = ("return", *code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
        written = annotations_of(function)
        found = {name: self._conversion(written.get(name)) for name in names}
        conversions = {name: convert for name, convert in found.items() if convert}
        if not conversions:
            return function
        signature, finish = signature_of(function), conversions.pop("return", None)

        def call(*args: Any, **keywords: Any) -> Any:
            bound = signature.bind(*args, **keywords)
            bound.apply_defaults()
            for name, convert in conversions.items():
                bound.arguments[name] = convert(bound.arguments[name])
            result = function(*bound.args, **bound.kwargs)
            return finish(result) if finish and result is not None else result

        return call

    def _conversion(self, annotation: object) -> Callable[[Any], Any] | None:
        original = getattr(annotation, "__wrapped__", annotation)  # a stand-in is not the class itself
        kind = declared_class(original, self._host)
        return _conversion_to(kind, self._numbers) if kind else None
