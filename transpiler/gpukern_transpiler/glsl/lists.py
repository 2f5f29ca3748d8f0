"""Which local lists a shader keeps in registers, and how it picks an item out of those.

One index that varies makes a driver keep the whole array in memory. llvmpipe then goes through the SIMD lanes
one by one for every access, constant ones and the first filling too, at some 8 ms of compiling for a write.
"""

from __future__ import annotations

from collections.abc import Sequence

from .. import ir

_MOST_IN_REGISTERS = 32  # items; choosing among more is slower at run time than memory


def in_registers(block: ir.Block) -> set[ir.Table]:
    """The tables that are better indexed by a select for each item."""
    return {
        table
        for table in ir.walk(block)
        if type(table) is ir.Table
        and len(table.items) <= _MOST_IN_REGISTERS
        and (table.written or not all(type(item) is ir.Const for item in table.items))
    }


def chosen(items: Sequence[str], index: str) -> str:
    """An expression for the item at `index`, bit by bit. For an index out of range it gives some item."""
    if len(items) == 1:
        return items[0]
    bit = 1 << (len(items) - 1).bit_length() - 1
    return f"(({index} & {bit}) != 0 ? {chosen(items[bit:], index)} : {chosen(items[:bit], index)})"
