"""`np.finfo` and `np.iinfo`, whose attributes are literals."""

from __future__ import annotations

from collections import namedtuple
from functools import cache
from typing import Any

import numpy as np

from ...classes.schema import Schema
from ..context import Context
from ..descriptions import describe
from ..values import Host, Items, Literal, Text, Value
from .registry import implements

_FIELDS: dict[Any, str] = {
    np.iinfo: "bits max min",
    np.finfo: "bits eps epsneg iexp machep max maxexp min minexp negep nexp nmant precision resolution "
    "smallest_normal smallest_subnormal tiny",
}


def _register(function: Any, fields: list[str]) -> None:
    name, kinds = function.__name__, "iu" if function is np.iinfo else "fc"

    @implements(function)
    def lower(ctx: Context, dtype: Value) -> Value:
        named = isinstance(dtype, Text) or (
            isinstance(dtype, Host) and isinstance(dtype.value, type | np.dtype)
        )
        try:
            given = np.dtype(dtype.value if named and isinstance(dtype, Text | Host) else object)
        except TypeError:
            given = np.dtype(object)
        if given.kind not in kinds:
            kind, example = ("an integer", "int32") if function is np.iinfo else ("a float", "float32")
            cause = f"`np.{name}` needs {kind} dtype, not {describe(dtype)}"
            raise ctx.error(cause, f"give one such as `np.{example}`", dtype)
        facts = [getattr(function(given), field) for field in fields]
        items = [Literal(float(fact) if isinstance(fact, np.floating) else int(fact)) for fact in facts]
        return Items(tuple(items), schema=Schema(frozenset([_record(name, *fields)])))


@cache
def _record(name: str, *fields: str) -> type:
    return namedtuple(name, fields)


for _function, _names in _FIELDS.items():
    _register(_function, _names.split())
