"""Finds the integer operations that may join some bits of one number to the other bits of a second.

With AVX-512, LLVM makes `(a & M) | (b & ~M)` one instruction. If a branch then chooses between that and `a`,
releases before July 2026 give it the wrong truth table (https://github.com/llvm/llvm-project/issues/157929).
An OR with `gk_zero` keeps the two apart; two XORs could cancel.

Optimisers bring many spellings to that form, such as `a // 256 * 256 + b % 256`, and unrolling makes
variables constant. So this looks for any meeting of two numbers of which one may have been masked.
"""

from __future__ import annotations

from collections import defaultdict

from .. import ir

_MASKS = ("and", "or", "mod", "natural_mod")
_SHIFTS_DOWN = ("shr", "floordiv", "natural_div")
_SHIFTS_UP = ("shl", "mul")  # after a shift down, they mask
_JOINS = ("add", "sub", "and", "or", "xor")


def possible_merges(block: ir.Block) -> set[ir.Op]:
    feeds: defaultdict[object, list[object]] = defaultdict(list)
    operations: list[ir.Op] = []
    from_natives: list[object] = []

    def flows(target: ir.Value | ir.Table, *sources: object) -> None:
        if target.type.is_integer:
            for source in sources:
                feeds[source].append(target)

    for statement in ir.walk(block):
        match statement:
            case ir.Op():
                if statement.type.is_integer:
                    operations.append(statement)
                    flows(statement, *statement.args)
            case ir.Table():
                flows(statement, *statement.items)
            case ir.Store():
                flows(statement.table, statement.value)
            case ir.Read():
                flows(statement, statement.table)
            case ir.Call():
                from_natives += statement.results
            case ir.If(_, then, otherwise, results):
                for result, *arms in zip(results, then.yields, otherwise.yields, strict=True):
                    flows(result, *arms)
            case ir.Loop(_, _, carried, initial, body, results):
                for variable, result, *values in zip(carried, results, initial, body.yields, strict=False):
                    flows(variable, *values)
                    flows(result, variable)
            case ir.Load() | ir.Recall() | ir.Write() | ir.TargetOp() | ir.Check():
                pass
            case _:
                ir.assert_never(statement)

    shifted = ir.reachable([op for op in operations if op.name in _SHIFTS_DOWN], feeds)
    masks = [op for op in operations if op.name in _MASKS or (op.name in _SHIFTS_UP and op in shifted)]
    masked = ir.reachable([*masks, *from_natives], feeds)
    return {
        op
        for op in operations
        if op.name in _JOINS and ir.Const not in map(type, op.args) and not masked.isdisjoint(op.args)
    }
