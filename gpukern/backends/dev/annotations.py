"""Annotations that convert: `float`, `int` or `vec3` on a parameter, a result or an assignment."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

from gpukern_transpiler.language import Vector
from gpukern_transpiler.language.declared import DECLARED, declared_class
from gpukern_transpiler.source import annotations_of, signature_of

from .library import stand_in
from .views import named_vector

_CONVERSIONS = {
    kind: partial(named_vector, kind) if issubclass(kind, Vector) else stand_in(kind) for kind in DECLARED
}


class Annotations:
    """Applies the annotations of one of the user's functions, and of the code inside it."""

    def __init__(self, host: FunctionType) -> None:
        self._host = host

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
        return _CONVERSIONS[kind] if kind else None
