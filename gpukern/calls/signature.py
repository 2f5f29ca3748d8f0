"""Matches a call's arguments to a kernel's parameters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gpukern_transpiler.source import signature_of

from ..errors import ArgumentError


class Parameters:
    def __init__(self, function: Callable[..., Any], name: str, keywords: dict[str, Any]) -> None:
        """`keywords` are those that a `functools.partial` has fixed."""
        code = function.__code__
        self.function, self.name, self.keywords = function, name, keywords
        # So many positional arguments need no matching.
        self.plain_count = -1 if code.co_kwonlyargcount or keywords else code.co_argcount

    @property
    def names(self) -> tuple[str, ...]:
        code = self.function.__code__  # which autoreload may replace
        return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """A value for each of `names`."""
        function = self.function
        code, defaults = function.__code__, function.__defaults__ or ()
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        if self.keywords:
            kwargs = self.keywords | kwargs
        values = list(args)
        unused = len(kwargs)
        for number in range(len(args), len(names)):
            name = names[number]
            if name in kwargs and number >= code.co_posonlyargcount:
                values.append(kwargs[name])
                unused -= 1
            elif code.co_argcount - len(defaults) <= number < code.co_argcount:
                values.append(defaults[number - code.co_argcount])
            elif name in (function.__kwdefaults__ or ()):
                values.append(function.__kwdefaults__[name])  # type: ignore[index]
        if unused or len(values) != len(names) or len(args) > code.co_argcount:
            self._complain(args, kwargs)
        return tuple(values)

    def _complain(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """Returns for a function with `*args` or `**kwargs`, which the compiler refuses at its line."""
        try:
            signature_of(self.function).bind(*args, **kwargs)
        except TypeError as error:
            given = f" ({len(args)} given)" if "too many" in str(error) else ""
            raise ArgumentError(f"kernel {self.name}({', '.join(self.names)}): {error}{given}") from None
