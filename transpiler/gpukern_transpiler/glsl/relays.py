"""Finds the fetches that are the same for every fragment, which a vertex shader can make once and pass on.

On llvmpipe one fetch of a filter's weights costs as much as two of its bytes, and nothing hoists it.
"""

from __future__ import annotations

from .. import ir
from ..types import INDEX
from .dialect import Dialect
from .layout import Format
from .texels import Fetch

MOST_RELAYED = 15  # vectors, of numbers from the host or of texels; llvmpipe passes 32 between stages


def steady_fetches(program: ir.Program, dialect: Dialect) -> tuple[list[ir.Op], list[Fetch]]:
    """The operations that their positions need, and the fetches. Only a kernel that reads bytes has any.

    The draw has to wait for earlier ones, which other kernels' fetches are too slow to make up for.
    """

    def is_bytes(fetch: Fetch) -> bool:
        return Format.of(program.arrays[fetch.array].type.element, dialect.normalised_bytes).normalised

    if dialect.compute or not dialect.normalised_bytes:
        return [], []
    if not any(type(s) is Fetch and is_bytes(s) for s in ir.walk(program.body)):
        return [], []
    ops: dict[ir.Op, tuple[ir.Value, ...]] = {}
    fetches: list[Fetch] = []
    for statement in program.body.statements:
        if isinstance(statement, ir.Op | Fetch) and all(
            arg.type is INDEX and (isinstance(arg, ir.Const | ir.Uniform) or arg in ops)
            for arg in statement.args
        ):
            if isinstance(statement, ir.Op):
                ops[statement] = statement.args
            elif not is_bytes(statement) and len(fetches) < MOST_RELAYED:
                fetches.append(statement)
    needed = ir.reachable([arg for fetch in fetches for arg in fetch.args], dict(ops.items()))
    return [op for op in ops if op in needed], fetches
