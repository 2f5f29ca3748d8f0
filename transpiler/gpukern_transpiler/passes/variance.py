"""Which values can differ between neighbours along `thread.x`, which a target may compute together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from .. import ir


def varying_values(block: ir.Block) -> set[object]:
    """Those values, with the tables that need a copy per lane and the loops whose lanes may part."""
    return dependents(block, [ir.coord(0)])


def dependents(block: ir.Block, starts: Iterable[object]) -> set[object]:
    """All that depends on `starts`, on a written table or array, or on a native function."""
    feeds: defaultdict[object, list[object]] = defaultdict(list)
    roots = list(starts)

    def flows(target: object, *sources: object) -> None:
        for source in sources:
            feeds[source].append(target)

    for statement in ir.walk(block):
        match statement:
            case ir.Op() | ir.Load():
                flows(statement, *ir.operands_of(statement))
            case ir.Table(_, items, written):
                flows(statement, *items)
                if written:
                    roots.append(statement)
            case ir.Read(_, table, index):
                flows(statement, table, index)
            case ir.Recall():
                roots.append(statement)
            case ir.Call(_, _, results):
                roots += results
            case ir.If(condition, then, otherwise, results):
                for result, *arms in zip(results, then.yields, otherwise.yields, strict=True):
                    flows(result, *arms)
                    if ir.Undefined not in map(type, arms):  # else every lane may as well take the other
                        flows(result, condition)
            case ir.Loop(count, _, carried, initial, body, results):
                flows(statement, count, body.yields[-1])
                for variable, result, first, following in zip(
                    carried, results, initial, body.yields, strict=False
                ):
                    flows(variable, first, following)
                    flows(result, variable, statement)
            case ir.TargetOp():
                raise AssertionError("the program is already in one target's own terms")
            case ir.Store() | ir.Write() | ir.Check():
                pass
            case _:
                ir.assert_never(statement)
    return ir.reachable(roots, feeds)
