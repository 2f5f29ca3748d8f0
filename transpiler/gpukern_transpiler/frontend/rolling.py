"""Loops in place of copies, where going through a tuple or a comprehension would copy too much code.

The first copy shows how heavy they are. That is noted in the hints, and the next attempt makes a loop. In a
copy the item is a literal, which can size a list and has Python's own arithmetic; a kernel that depends on
this gets its copies after all.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from itertools import chain

from .. import ir
from ..building.cost import lightest_weight
from ..passes.prove import Fact, prove
from ..passes.variance import dependents
from ..types import I32
from . import flow
from .context import Context
from .merging import flatten, rebuild
from .values import Cell, Value

_HEAVIEST_COPIES = 1500  # in the weights of `building/cost.py`
_HEAVIEST_ITEM = 40  # a lighter item of a list costs less to copy than to pass through a table
_MOST_LOADS = 128  # in the copies that make one list; hundreds take a driver seconds to compile


def too_heavy(first: Sequence[ir.Statement], copies: int, items: int) -> bool:
    """Whether to make a loop, given the first copy's statements and how many items of a list it made."""
    if items and copies * sum(type(statement) is ir.Load for statement in first) > _MOST_LOADS:
        return True
    weight = lightest_weight(first)
    return weight > _HEAVIEST_ITEM * items and (copies - 1) * weight > _HEAVIEST_COPIES


def collect_in_loop(
    ctx: Context,
    size: int,
    make: Callable[[ir.Value], Sequence[Value]],
    written: Sequence[Cell],
) -> list[Value]:
    """All that `make` gives for each index in turn. The numbers leave the loop through tables."""
    build = ctx.build
    kinds: list[Value] = []
    tables: list[ir.Table] = []

    def body(index: ir.Value) -> None:
        kinds[:] = make(index)
        numbers = [number for item in kinds for number in flatten(ctx, item, item, [])]
        tables[:] = [ir.Table(n.type, (ir.undefined(n.type),) * size, True, build.span) for n in numbers]
        for table, number in zip(tables, numbers, strict=True):
            build.store(table, index, number)

    build.begin()
    flow.loop(ctx, ir.const(I32, size), body, written, rolled=True)
    loop = build.end()
    for statement in (*tables, *loop.statements):  # the tables come first, but only the body knew their types
        build.add(statement)
    ctx.spend(size * len(tables))
    numbers = chain.from_iterable(zip(*map(build.seal, tables), strict=True))
    return [rebuild(ctx, kind, numbers) for _ in range(size) for kind in kinds]


def needs_literals(program: ir.Program, indexes: Collection[ir.Value]) -> bool:
    """Whether a fixed width may spoil what copies of the loops with these indexes leave to Python."""
    statements = list(ir.walk(program.body))
    loops = [statement for statement in statements if type(statement) is ir.Loop]
    leaves = ir.values_read(program.body)
    unknown: list[object] = [
        *(leaf for leaf in leaves if type(leaf) is ir.Coord),
        *(statement for statement in statements if isinstance(statement, ir.Load | ir.Recall)),
        *(
            variable
            for loop in loops
            if loop.index not in indexes
            for variable in (loop.index, *loop.carried)
        ),
    ]
    counters = [
        variable for loop in loops if loop.index in indexes for variable in (loop.index, *loop.carried)
    ]
    on_host = dependents(program.body, counters) - dependents(program.body, unknown)
    if _rounds_often([s for s in statements if type(s) is ir.Op and s in on_host], on_host):
        return True
    literal = on_host - dependents(program.body, [leaf for leaf in leaves if type(leaf) is ir.Uniform])
    checks = [s for s in statements if type(s) is ir.Check and s.holds in literal]
    suspects = {Fact(check, "true") for check in checks if check.fault.kind is not ir.FaultKind.INDEX}
    return bool(suspects) and not suspects <= prove(program, {}).facts


def _rounds_often(operations: Sequence[ir.Op], on_host: Collection[object]) -> bool:
    """Whether a float is rounded and then worked on, other than by one last product or quotient."""
    roundings: dict[ir.Value, int] = {}
    for op in operations:
        floats = [arg for arg in op.args if arg.type.is_float and arg in on_host]
        before = max(
            (roundings.get(arg, 1 if type(arg) is ir.Read else 2) for arg in floats),
            default=-1,  # it is a whole number made a float
        )
        if op.name in ("neg", "abs", "select"):
            roundings[op] = before if floats else 1
        elif before <= (1 if op.name in ("mul", "div") else 0):
            roundings[op] = before + 1
        else:
            return True
    return False
