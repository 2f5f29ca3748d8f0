"""Functions written in GLSL, for kernels to call."""

from __future__ import annotations

import inspect
import linecache
import re
from collections.abc import Callable
from typing import Any

from .. import ir
from ..errors import CompileError, Span


class NativeFunction:
    """A GLSL function that kernels can call. Called from Python, it runs its Python twin."""

    def __init__(
        self, source: str, python: Callable[..., Any] | None, name: str | None, origin: Span | None
    ) -> None:
        from ..native.declarations import has_state  # few programs need these, so start-up leaves them out
        from ..native.signature import read_signature

        name, parameters, result = read_signature(source, name, origin)
        self.native = ir.Native(name, source, parameters, result, python, origin, has_state(source, name))
        self.__name__ = name

    def __call__(self, *args: Any) -> Any:
        return twin_of(self.native)(*args)

    def __repr__(self) -> str:
        return f"<native function {self.native.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Types compare by identity, so the signature is read again.
        return NativeFunction, (self.native.source, self.native.python, self.native.name, self.native.origin)


def native(
    source: str, python: Callable[..., Any] | None = None, *, name: str | None = None
) -> NativeFunction:
    """A function for kernels to call, from GLSL source.

    The last function in `source` is the one called, unless `name` picks another; the rest of the source
    is there for it to use. Its parameters and result may be `float`, `int`, `uint`, `bool` or vectors of
    those. `python` is a function that does the same, for the "cpu" and "dev" modes, which run no GLSL.
    """
    if not isinstance(source, str):
        raise TypeError(f"native() takes GLSL source as a str, not {type(source).__name__}")
    if python is not None and not callable(python):
        raise TypeError(f"python= takes a function, not {type(python).__name__}")
    return NativeFunction(source, python, name, _origin(source))


def twin_of(function: ir.Native) -> Callable[..., Any]:
    """The Python function that stands in for the GLSL. Raises CompileError if there is none."""
    if function.python is None:
        raise CompileError(
            function.origin,
            f'the native function {function.name}() is GLSL, which only runs in a kernel in "gpu" mode',
            "give it a Python twin: native(source, python=function)",
        )
    return function.python


def _origin(source: str) -> Span | None:
    """Where the text stands, letter for letter, in the file of the user's call."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in (
        "gpukern",
        "gpukern_transpiler",
    ):
        frame = frame.f_back
    if frame is None or not source:
        return None
    lines = linecache.getlines(frame.f_code.co_filename, frame.f_globals)
    text = "".join(lines)
    places = [match.start() for match in re.finditer(f"{re.escape(source)}(?=['\"])", text)]
    places = [place for place in places if text.endswith(("'", '"', "\\\n"), 0, place)]
    if not places:
        return None
    call = sum(map(len, lines[: frame.f_lineno - 1]))
    place = min(places, key=lambda place: abs(place - call))
    number = text.count("\n", 0, place)
    start = place - (text.rfind("\n", 0, place) + 1)
    end = start + len(source.partition("\n")[0])
    return Span(
        frame.f_code.co_filename, number + 1, start, end, lines[number].rstrip("\n"), frame.f_code.co_name
    )
