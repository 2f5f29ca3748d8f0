"""Chooses how each written array is changed, from a call's sizes.

    direct    Each element has cells of its own, and changes them where they are (`in_place.py`).
    serial    The same code, one element at a time and on one thread, so that the last store stays.
    dense     Each thread has a total for every cell (`scatters.py`), and they are merged (`copies.py`).
    hashed    The same, but only for the cells that are written, which a shared table numbers.

The number of threads plays no part, so it cannot change which fault is found first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from ... import ir
from ..affine import AffineForms

_FEWEST_HASHED = 4096  # cells; fewer are quickly set up and merged
_CELLS_FOR_A_HASH = 16  # that take as long to set up and merge as one write takes to look up
_FEWEST_SERIAL = 2**16  # cells; copies of fewer stay in a cache
_HEAVIEST_SERIAL = 64  # the work for each store
_MOST_ALONE = 3  # elements, which are quicker one at a time than in a vector that is mostly empty


class Plan(NamedTuple):
    way: Literal["direct", "serial", "dense", "hashed"]
    is_long: bool = False  # there may be so many writes that 64 bits cannot hold a total of 32-bit integers

    @property
    def has_copies(self) -> bool:
        return self.way in ("dense", "hashed")


Plans: TypeAlias = tuple[tuple[int, Plan], ...]  # with the number of each array


def plan_for(
    array: ir.ArrayInput, is_apart: bool, elements: int, cells: int, writes: int, work: float
) -> Plan:
    """`writes` is the most that the call can make, and `work` all that it does, in additions."""
    if array.use == "own" or is_apart or not writes:
        return Plan("serial" if elements <= _MOST_ALONE and writes >= _FEWEST_SERIAL else "direct")
    if cells >= max(_FEWEST_HASHED, _CELLS_FOR_A_HASH * writes):
        return Plan("hashed")
    if (
        array.use == "store"
        and cells >= max(_FEWEST_SERIAL, writes // 2)
        and work <= _HEAVIEST_SERIAL * writes
    ):
        return Plan("serial")
    return Plan("dense", array.overflow is not None and writes >= 2**31)


def most_writes(block: ir.Block, array: int, passes: Mapping[ir.Loop, int]) -> int:
    """By one element, if it takes both arms of each branch."""
    total = 0
    for statement in block.statements:
        total += type(statement) is ir.Write and statement.array == array
        times = max(passes.get(statement, 2**31), 0) if type(statement) is ir.Loop else 1
        total += times * sum(most_writes(inner, array, passes) for inner in ir.blocks_of(statement))
    return total


def spacings(program: ir.Program) -> dict[int, int]:
    """The arrays in which no two elements store to one cell, as in `out[x + 1, 2 * y]`.

    Each comes with the largest factor of a coordinate: this holds only while such a product cannot wrap.
    """
    writes: defaultdict[int, list[ir.Write]] = defaultdict(list)
    shared: set[ir.Value] = set()

    def is_shared(value: ir.Value) -> bool:
        return value in shared or isinstance(value, ir.Const | ir.Uniform)

    for statement in ir.walk(program.body):
        if type(statement) is ir.Write and program.arrays[statement.array].use == "store":
            writes[statement.array].append(statement)
        elif isinstance(statement, ir.Op | ir.Load) and all(map(is_shared, ir.operands_of(statement))):
            shared.add(statement)
    forms, found = AffineForms(), {}

    def spacing(indices: Sequence[ir.Value]) -> dict[ir.Value, int]:
        """The coordinate that every one of these indexes gives away, if there is one."""
        terms, constants = forms[indices[0]].terms, [forms[index].constant for index in indices]
        own = {value: abs(factor) for value, factor in terms.items() if not is_shared(value)}
        is_alike = all(forms[index].terms == terms for index in indices)
        return (
            own if is_alike and len(own) == 1 and max(constants) - min(constants) < sum(own.values()) else {}
        )

    for array, own in writes.items():
        factors: dict[ir.Value, int] = {}
        for indices in zip(*[write.indices for write in own], strict=True):
            factors |= spacing(indices)
        if all(ir.coord(axis) in factors for axis in range(program.rank)):
            found[array] = max(factors.values())
    return found
