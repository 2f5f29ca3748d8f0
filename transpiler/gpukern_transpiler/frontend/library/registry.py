"""The table of the functions that a kernel can call without their being inlined from source."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from ..arrays.core import is_array, is_array_like
from ..context import Context
from ..values import Complex, Value

Handler = TypeVar("Handler", bound=Callable[..., Value])


class BuiltIn(NamedTuple):
    function: Any  # what the user calls
    lower: Callable[..., Value]  # takes the context, then the call's arguments as values

    def call(self, ctx: Context, name: str, args: Sequence[Value], keywords: dict[str, Value]) -> Value:
        if problem := _mismatch(self.lower, len(args), *keywords):
            parameters = list(inspect.signature(self.lower).parameters.values())[1:]
            form = ", ".join(str(parameter).partition(":")[0] for parameter in parameters)
            raise ctx.error(f"wrong arguments for `{name}`: {problem}", f"it takes ({form})")
        return self.lower(ctx, *args, **keywords)


BUILT_INS: dict[int, BuiltIn] = {}  # by `id`, since what a kernel tries to call need not be hashable
FOREIGN: dict[str, dict[str, Callable[..., Value]]] = {}  # by module and name
_ON_COMPLEX: dict[int, BuiltIn] = {}  # what some of them do instead, if an argument is complex
_ON_ARRAYS: dict[int, BuiltIn] = {}  # or an array
_ON_ROWS: dict[int, BuiltIn] = {}  # or anything like an array, such as a vector


def built_in_for(function: object, args: Sequence[Value], keywords: dict[str, Value]) -> BuiltIn | None:
    key = id(function)
    for table, applies in ((_ON_ARRAYS, is_array), (_ON_ROWS, is_array_like)):
        if key in table and any(map(applies, args)):
            return table[key]
    if key in _ON_COMPLEX and Complex in map(type, (*args, *keywords.values())):
        return _ON_COMPLEX[key]
    return BUILT_INS.get(key) or foreign(function)


def foreign(function: object) -> BuiltIn | None:
    """The function of a module that gpukern does not import. The user's program has, if it calls one."""
    for module, handlers in FOREIGN.items():
        names = getattr(sys.modules.get(module), "__dict__", {})
        for name, lower in handlers.items() if names else ():
            if name in names and names[name] is function:
                return BuiltIn(function, lower)
    return None


@lru_cache(maxsize=512)
def _mismatch(lower: Callable[..., Value], count: int, *keywords: str) -> str | None:
    try:
        inspect.signature(lower).bind(*range(1 + count), **dict.fromkeys(keywords))
    except TypeError as error:
        return str(error)
    return None


def implements(*functions: Any, table: dict[int, BuiltIn] = BUILT_INS) -> Callable[[Handler], Handler]:
    def register(lower: Handler) -> Handler:
        for function in functions:
            table[id(function)] = BuiltIn(function, lower)
        return lower

    return register


def on_arrays(*functions: Any, takes_rows: bool = False) -> Callable[[Handler], Handler]:
    return implements(*functions, table=_ON_ROWS if takes_rows else _ON_ARRAYS)


def on_complex(*functions: Any) -> Callable[[Handler], Handler]:
    return implements(*functions, table=_ON_COMPLEX)
