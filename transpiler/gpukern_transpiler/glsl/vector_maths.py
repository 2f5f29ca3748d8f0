"""Gathers operations that the library does faster four at a time than one by one."""

from __future__ import annotations

from collections.abc import Iterable

from .. import ir

_BY_FOUR = ("sin", "cos", "tan")  # each has a `gk_<name>4`, from `vec4` to `vec4`


def groups_of_four(statements: Iterable[ir.Statement]) -> dict[ir.Statement, list[ir.Op]]:
    """For each such operation, its group: up to four neighbours of one kind, none of which needs another."""
    groups: dict[ir.Statement, list[ir.Op]] = {}
    group: list[ir.Op] = []
    for statement in statements:
        if type(statement) is not ir.Op or statement.name not in _BY_FOUR:
            group = []
            continue
        if len(group) in (0, 4) or group[0].name != statement.name or statement.args[0] in group:
            group = []
        group.append(statement)
        groups[statement] = group
    return groups
