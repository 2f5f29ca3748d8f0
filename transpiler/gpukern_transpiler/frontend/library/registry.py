"""The table of the functions that a kernel can call without their being inlined from source."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from ..context import Context
from ..values import Value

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


@lru_cache(maxsize=512)
def _mismatch(lower: Callable[..., Value], count: int, *keywords: str) -> str | None:
    try:
        inspect.signature(lower).bind(*range(1 + count), **dict.fromkeys(keywords))
    except TypeError as error:
        return str(error)
    return None


def implements(*functions: Any) -> Callable[[Handler], Handler]:
    def register(lower: Handler) -> Handler:
        for function in functions:
            BUILT_INS[id(function)] = BuiltIn(function, lower)
        return lower

    return register
