"""The table of the functions that a kernel can call without their being inlined from source."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from ..context import Context
from ..values import Value

Handler = TypeVar("Handler", bound=Callable[..., Value])


class BuiltIn(NamedTuple):
    function: Any  # what the user calls
    lower: Callable[..., Value]  # takes the context, then the call's arguments as values

    def call(self, ctx: Context, name: str, args: Sequence[Value], keywords: dict[str, Value]) -> Value:
        try:
            _signature(self.lower).bind(ctx, *args, **keywords)
        except TypeError as error:
            form = ", ".join(
                str(p).split(":")[0] for p in list(_signature(self.lower).parameters.values())[1:]
            )
            raise ctx.error(f"wrong arguments for `{name}`: {error}", f"it takes ({form})") from None
        return self.lower(ctx, *args, **keywords)


BUILT_INS: dict[int, BuiltIn] = {}  # by `id`, since what a kernel tries to call need not be hashable

_signature = cache(inspect.signature)


def implements(*functions: Any) -> Callable[[Handler], Handler]:
    def register(lower: Handler) -> Handler:
        for function in functions:
            BUILT_INS[id(function)] = BuiltIn(function, lower)
        return lower

    return register
