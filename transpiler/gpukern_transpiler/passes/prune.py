"""Removes what no result, write or check depends on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from .. import ir

T = TypeVar("T")


def prune(program: ir.Program) -> ir.Program:
    needs: defaultdict[object, list[Any]] = defaultdict(list)
    roots: list[object] = list(program.body.yields)
    _note_needs(program.body, None, needs, roots)
    live = ir.reachable(roots, needs)
    if live.issuperset(needs):
        return program
    return replace(program, body=_keep(program.body, program.body.yields, live))


def _note_needs(
    block: ir.Block, parent: object, needs: defaultdict[object, list[Any]], effects: list[object]
) -> None:
    for statement in block.statements:
        if type(statement) is ir.Op:
            needs[statement] = [parent, *statement.args]
            continue
        own = needs[statement]
        own.append(parent)
        if type(statement) is ir.Loop:
            own += statement.count, statement.body.yields[-1]
            slots = zip(
                statement.carried, statement.results, statement.initial, statement.body.yields, strict=False
            )
            for carried, result, initial, following in slots:
                needs[carried] += statement, initial, following
                needs[result].append(carried)
        else:
            own += ir.operands_of(statement)
        match statement:
            case ir.Check() | ir.Write():
                effects.append(statement)
            case ir.Read():
                own.append(statement.table)
            case ir.Store():
                needs[statement.table].append(statement)
            case ir.Call() | ir.TargetOp():
                for result in statement.results:
                    needs[result].append(statement)
            case ir.If(_, then, otherwise, results):
                for result, a, b in zip(results, then.yields, otherwise.yields, strict=True):
                    needs[result] += statement, a, b
            case ir.Load() | ir.Recall() | ir.Table() | ir.Loop() | ir.Op():
                pass
            case _:
                ir.assert_never(statement)
        for inner in ir.blocks_of(statement):
            _note_needs(inner, statement, needs, effects)


def _keep(block: ir.Block, yields: tuple[ir.Value, ...], live: set[object]) -> ir.Block:
    def only(items: Sequence[T], variables: Sequence[ir.Variable]) -> tuple[T, ...]:
        return tuple(item for item, variable in zip(items, variables, strict=False) if variable in live)

    statements: list[ir.Statement] = []
    for statement in block.statements:
        if statement not in live:
            continue
        if type(statement) is ir.If:
            results = statement.results
            then, otherwise = (_keep(arm, only(arm.yields, results), live) for arm in ir.blocks_of(statement))
            statement = ir.If(statement.condition, then, otherwise, only(results, results), statement.span)
        elif type(statement) is ir.Loop:
            carried, body = statement.carried, statement.body
            statement = replace(
                statement,
                carried=only(carried, carried),
                initial=only(statement.initial, carried),
                body=_keep(body, (*only(body.yields, carried), body.yields[-1]), live),
                results=only(statement.results, carried),
            )
        statements.append(statement)
    return ir.Block(tuple(statements), yields)
