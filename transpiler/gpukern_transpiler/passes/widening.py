"""Finds the integer products that exist only to become floats, as `C**2` does in `H * C**2`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container
from typing import Any

from .. import ir

_LONGEST_POWER = 1024  # even 2 to this power is beyond float64


def _power(base: int, exponent: int) -> int:
    if exponent > _LONGEST_POWER:
        exponent = _LONGEST_POWER + exponent % 2
    return int(base ** max(exponent, 0))  # a negative one has a check of its own


UNBOUNDED: dict[str, Callable[..., Any]] = {
    "add": int.__add__,
    "sub": int.__sub__,
    "mul": int.__mul__,
    "ipow": _power,
}


def only_for_floats(body: ir.Block, on_host: Container[ir.Value]) -> dict[ir.Op, list[ir.Check]]:
    """The checked integer operations, among those `on_host`, whose results only lead to floats.

    The host can do them in Python's unbounded integers, and their checks can then go.
    """
    products = (s for s in ir.walk(body) if type(s) is ir.Op and s.name in ("mul", "ipow"))
    if not any(op.type.is_integer and op in on_host for op in products):
        return {}
    users: defaultdict[ir.Value, list[object]] = defaultdict(list)
    checks: defaultdict[object, list[ir.Check]] = defaultdict(list)
    operations = []
    for value in body.yields:
        users[value].append(body)
    for statement in ir.walk(body):
        for value in ir.operands_of(statement):
            users[value].append(statement)
        for block in ir.blocks_of(statement):
            for value in block.yields:
                users[value].append(block)
        if type(statement) is ir.Check and type(test := statement.holds) is ir.Op:
            checks[test.name, test.args].append(statement)
        elif type(statement) is ir.Op and statement.name in UNBOUNDED and statement in on_host:
            operations.append(statement)

    found: dict[ir.Op, list[ir.Check]] = {}
    tests: set[object] = set()  # what the checks of those operations compute
    for op in reversed(operations):
        own = checks[f"{op.name}_fits", op.args]
        if (
            own
            and users[op]
            and all(user in found or user in tests or _is_to_float(user) for user in users[op])
        ):
            found[op] = own
            tests.update(check.holds for check in own)
    # A sum cannot be far beyond int32, so it is not worth the host's time unless a product is part of it.
    return found if any(op.name in ("mul", "ipow") for op in found) else {}


def _is_to_float(user: object) -> bool:
    return type(user) is ir.Op and user.name.startswith("to_") and user.type.is_float
