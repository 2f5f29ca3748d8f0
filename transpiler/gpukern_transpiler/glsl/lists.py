"""How a shader reads and writes local lists.

One index that varies makes a driver keep the whole array in memory. llvmpipe then goes through the SIMD lanes
one by one for every access, constant ones and the first filling too, at 10 ms of compiling for a write. So a
short list is indexed by selects, which keeps it in registers, and a long one is filled in loops.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from .. import ir

_STRIP = 16  # items that one statement of a loop writes
_MOST_ASSIGNED = 64  # one by one, in a shader that has to save passes
_THRIFTY_STRIDE = 8  # items that such a shader writes in one pass

# llvmpipe clears each array first, and LLVM's time to schedule that grows with the cube of its length.
_LONGEST_ARRAY = 512
BANK_BITS = 8  # a longer list is split into banks of 256 items


def is_long(table: ir.Table) -> bool:
    """Whether a shader may keep it in memory and fill it in loops. Selects are faster up to this size."""
    return len(table.items) > 32 and not table.is_constant


def in_memory(block: ir.Block) -> set[ir.Table]:
    """The tables that the shader indexes by a number that varies."""
    accesses = (statement for statement in ir.walk(block) if isinstance(statement, ir.Read | ir.Store))
    indexed = {access.table for access in accesses if type(access.index) is not ir.Const}
    return {table for table in indexed if is_long(table) or table.is_constant}


def banks(name: str, table: ir.Table) -> dict[str, range]:
    """The arrays that hold a table in memory, each with the places of its items."""
    places, size = range(len(table.items)), 1 << BANK_BITS
    if len(places) <= _LONGEST_ARRAY or table.is_constant:
        return {name: places}
    return {f"{name}_from{start}": places[start : start + size] for start in places[::size]}


def chosen(items: Sequence[str], index: str) -> str:
    """An expression for the item at `index`, bit by bit. For an index out of range it gives some item."""
    if len(set(items)) == 1:
        return items[0]
    bit = 1 << (len(items) - 1).bit_length() - 1
    return f"(({index} & {bit}) != 0 ? {chosen(items[bit:], index)} : {chosen(items[:bit], index)})"


def fills(array: str, size: int, items: Mapping[int, str]) -> tuple[list[str], dict[int, str]]:
    """Loops that put items at their places in an array in memory, and the items left to assign after them."""
    loops, left = [], dict(items)
    if len(items) == size:
        usual, count = Counter(items.values()).most_common(1)[0]
        if 2 * count >= size:
            loops.append(f"for (int i = 0; i < {size}; i++) {array}[i] = {usual};")
            left = {place: item for place, item in items.items() if item != usual}
    strips = []
    for first in sorted(left):
        # At the end of a run of items, a strip overlaps the one before it.
        for start in range(first, first - _STRIP, -1) if first in left else ():
            places = range(start, start + _STRIP)
            if all(place in items for place in places):
                strips.append(f"{array}[{start} + i] = {chosen([items[place] for place in places], 'i')};")
                for place in places:
                    left.pop(place, None)
                break
    if strips:
        loops.append(f"for (int i = int(gk_zero); i < {_STRIP}; i++) {{ {' '.join(strips)} }}")
    return loops, left


def thrifty_fills(array: str, size: int, items: Mapping[int, str]) -> tuple[list[str], dict[int, str]]:
    """As `fills`, with the fewest passes: only a long array of mostly equal items is filled in a loop."""
    if size <= _MOST_ASSIGNED or len(items) < size:
        return [], dict(items)
    usual, count = Counter(items.values()).most_common(1)[0]
    if 2 * count < size:
        return [], dict(items)
    end = size - size % _THRIFTY_STRIDE
    stores = " ".join(f"{array}[i + {k}] = {usual};" for k in range(_THRIFTY_STRIDE))
    left = {place: item for place, item in items.items() if item != usual or place >= end}
    return [f"for (int i = int(gk_zero); i < {end}; i += {_THRIFTY_STRIDE}) {{ {stores} }}"], left
