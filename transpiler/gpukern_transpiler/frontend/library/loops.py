"""Other libraries' ways to write a loop."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from .. import advice, lists
from ..context import Context
from ..iteration import collect, indexed, product
from ..numbers import fixed_int
from ..values import Generator, Literal, Value
from .registry import BUILT_INS, FOREIGN, implements

_ONCE = Literal(1)
_DEEPEST = 32


@implements(itertools.product)
def _product(ctx: Context, *iterables: Value, repeat: Value = _ONCE) -> Value:
    times = fixed_int(ctx, repeat, "`repeat`")
    if times < 0 or times * len(iterables) > _DEEPEST:
        raise ctx.error(f"`product` makes from 0 to {_DEEPEST} loops, not {times * len(iterables)}")
    parts = []
    for iterable in iterables:
        # Python reads them all first, so later writes to a list do not count.
        is_fleeting = isinstance(iterable, Generator) or indexed(ctx, iterable).lists
        parts.append(indexed(ctx, lists.make_tuple(ctx, collect(ctx, iterable)) if is_fleeting else iterable))
    return product(ctx, parts * times)


FOREIGN["numba"] = {"prange": lambda ctx, *args: BUILT_INS[id(range)].call(ctx, "prange", args, {})}


def _refusal(name: str) -> Callable[..., Value]:
    def refuse(ctx: Context, *args: Value, **keywords: Value) -> Value:
        raise ctx.error(f"`{name}` belongs to another library's kernels", advice.THREAD)

    return refuse


for _module, _names in advice.PLACES.items():
    FOREIGN[_module] = {name: _refusal(name) for name in _names}
