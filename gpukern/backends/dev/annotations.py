"""Annotations that convert: `float`, `int` or `vec3` on a parameter, a result or an assignment."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from gpukern_transpiler.language import mat2, mat3, mat4, vec2, vec3, vec4
from gpukern_transpiler.source import annotations_of, signature_of

from .library import stand_in

_NUMBERS = (float, int, bool, np.float32, np.float64, np.int32, np.int64, np.uint32, np.bool_)
_KINDS: tuple[type, ...] = (*_NUMBERS, vec2, vec3, vec4, mat2, mat3, mat4)
_CONVERSIONS = {kind: stand_in(kind) for kind in _KINDS}
_BY_NAME = {kind.__name__: kind for kind in reversed(_KINDS)}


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
        if isinstance(annotation, str):
            annotation = self._named(annotation.strip(" '\"").split("."))
        kind = getattr(annotation, "__wrapped__", annotation)  # a stand-in is not the class itself
        return _CONVERSIONS.get(kind) if isinstance(kind, type) else None

    def _named(self, parts: list[str]) -> object:
        host, free = self._host, self._host.__code__.co_freevars
        if parts[0] in free and host.__closure__:
            found = host.__closure__[free.index(parts[0])].cell_contents
        else:
            found = host.__globals__.get(parts[0], getattr(builtins, parts[0], None))
        if found is None:  # a name used only in an annotation is not in the closure
            return _BY_NAME.get(parts[-1])
        for name in parts[1:]:
            found = getattr(found, name, None)
        return found
