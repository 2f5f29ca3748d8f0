"""Chooses how many elements are computed together, and in what order the output is visited."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, replace

from .. import ir
from ..building.cost import cost_of, own_weight, weight_of
from ..compiler import Declined, Optimisations
from ..errors import CompileError
from ..passes.variance import dependents, varying_values
from .affine import X, Y
from .module import Slabs
from .target import Target

_MOST_STACK = 192 * 1024  # bytes of local lists
_CACHED_LISTS = 16 * 1024  # bytes of them that leave room in the first-level cache
_HEAVIEST_TILE = 2000  # all the copies of a program together, as `cost.py` weighs them
_HEAVIEST_INTERIOR = 3000  # a heavier program is compiled only once
_LONG_PASS = 120  # the weight of a loop's body that keeps the processor busy without a second vector
_LONG_CHAIN = 15  # the weight of `exp`
_WIDE_STORE_WEIGHT = 12  # for each number
_CHEAP_ITEM = 256  # elements
_WRITING_ITEM = 1024  # longer, since such items may be run singly: see `frame.py`
_FEWEST_LANES = 4  # that `loads.py` can transpose


@dataclass(frozen=True, slots=True)
class Tiling:
    """A tile is `rows` by `vectors` of `lanes`. The output is visited in blocks of `band` rows by `stretch`.

    A work item is `grain` columns of a band; the last one of a band also takes what is left over.
    """

    lanes: int
    vectors: int = 1
    rows: int = 1
    has_interior: bool = False  # there is code for whole tiles, beside the general code for one vector
    band: int = 1
    stretch: int = 8192
    grain: int = _CHEAP_ITEM
    # The arrays that are used only at the element's own position, if nothing else depends on that position.
    # Where they have the output's shape, it is all one long row, and a work item is `grain` elements of it.
    elementwise: tuple[int, ...] | None = None

    @property
    def columns(self) -> int:
        return self.lanes * self.vectors

    def items(self, shape: tuple[int, ...]) -> int:
        if self.elementwise is not None or 0 in shape:
            return -(-math.prod(shape) // self.grain)
        *planes, height, width = 1, *shape
        return math.prod(planes) * -(-height // self.band) * max(width // self.grain, 1)

    def slabs(self, shape: tuple[int, ...]) -> Slabs:
        items = self.items(shape)
        if shape[0] == 1 or 0 in shape:
            return Slabs(1, items, 1)
        if self.elementwise is not None or len(shape) == 1:
            return Slabs(items, 1, self.grain if self.elementwise is None else None)
        if len(shape) > 2:
            return Slabs(shape[0], items // shape[0], 1)
        # The tiles of a short last band may overlap the band before, so those two are one slab.
        return Slabs(max(shape[0] // self.band, 1), items // -(-shape[0] // self.band), self.band)


def choose_tiling(
    program: ir.Program, target: Target, optimisations: Optimisations
) -> tuple[Tiling, list[Declined]]:
    tables = [s for s in ir.walk(program.body) if type(s) is ir.Table and not s.is_constant]
    stack = sum(len(table.items) * table.type.dtype.itemsize for table in tables)  # for one lane
    lanes, declined = _lanes_for(program, target) if optimisations.lanes else 1, []
    if stack * lanes > _MOST_STACK:
        span = max(tables, key=lambda table: len(table.items)).span
        if stack > _MOST_STACK:
            cause = f"the local lists take {stack:,} bytes, and machine code has room for {_MOST_STACK:,}"
            raise CompileError(span, cause, 'use fewer or shorter lists, or stage="numpy"')
        lanes = next(n for n in (8, 4, 1) if stack * n <= _MOST_STACK)
        declined.append(
            Declined(span, f"the local lists are so long that there is room for {lanes} at a time")
        )
    tiling = Tiling(lanes, elementwise=elementwise_arrays(program))
    if cost_of(program.body) == math.inf:
        tiling = replace(tiling, grain=lanes)
    elif program.written:
        tiling = replace(tiling, grain=_WRITING_ITEM)
    weight = weight_of(program.body.statements) + _weight_of_stores(program)
    if (
        lanes == 1
        or not optimisations.interior
        or weight > _HEAVIEST_INTERIOR
        or 2 * stack * lanes > _MOST_STACK
    ):
        return tiling, declined
    tiling = replace(tiling, has_interior=True)
    if optimisations.tiles:
        copies = min(_HEAVIEST_TILE // _weight_of_a_copy(program), _CACHED_LISTS // max(stack * lanes, 1))
        tiling = _with_tiles(tiling, program, target, max(copies, 1))
    return tiling, declined


def _lanes_for(program: ir.Program, target: Target) -> int:
    """As many as fill a register with the numbers that most of the work is done on."""
    work = {32: 0, 64: 0}
    for value in varying_values(program.body):
        if isinstance(value, ir.Op | ir.Load | ir.Recall):
            bits = max(operand.type.bits for operand in (value, *ir.operands_of(value)))
            work[max(bits, 32)] += own_weight(value)
    return max(target.lanes // 2, _FEWEST_LANES) if 2 * work[64] > work[32] else target.lanes


def _weight_of_a_copy(program: ir.Program) -> int:
    """The vectors of a tile share its loops."""
    own = sum(own_weight(s) for s in ir.walk(program.body) if type(s) is not ir.Loop)
    return 1 + own + _weight_of_stores(program)


def _weight_of_stores(program: ir.Program) -> int:
    """A wide result is transposed, and stored lane by lane. An element's own cell is lighter than others."""
    wide = sum(_WIDE_STORE_WEIGHT * output.yields for output in program.outputs if output.yields > 4)
    accesses = [s for s in ir.walk(program.body) if isinstance(s, ir.Recall | ir.Write)]
    return wide - sum(own_weight(s) - 1 for s in accesses if s.indices[-1] is X)


def _power_of_two(most: int) -> int:
    return 1 << max(most, 1).bit_length() - 1


def _with_tiles(tiling: Tiling, program: ir.Program, target: Target, copies: int) -> Tiling:
    along_x = varying_values(program.body)
    along_y = dependents(program.body, [Y])
    loops = [s for s in ir.walk(program.body) if type(s) is ir.Loop]
    wide = 2 if tiling.lanes < target.lanes else 1
    may_stack = tiling.elementwise is None and program.rank > 1
    if not loops:
        if may_stack and any(_is_transposed(s, along_x, along_y) for s in ir.walk(program.body)):
            return replace(tiling, rows=4 if copies >= 4 else 1, band=256, stretch=32, grain=32)
        if copies > 100 and (tiling.elementwise is not None or program.rank == 1):
            return replace(tiling, vectors=2 * wide)  # so light that the loop's own steps count
        if wide > 1 and copies >= 4 and any(_is_term(s) and s in along_x for s in program.body.statements):
            return replace(tiling, vectors=4)  # the polynomials of doubles are the longest chains
        # Functions are long chains of steps, and a second vector fills the gaps in them.
        has_chains = wide > 1 or any(
            type(s) is ir.Op and s in along_x and own_weight(s) >= _LONG_CHAIN for s in ir.walk(program.body)
        )
        return replace(tiling, vectors=2 if has_chains and copies >= 2 else 1)

    innermost = [loop for loop in loops if not any(type(s) is ir.Loop for s in ir.walk(loop.body))]
    room = 32 * target.lanes // tiling.lanes  # the bits of a register that are each lane's
    held = max(
        sum(-(-variable.type.bits // room) for variable in loop.carried if variable in along_x)
        for loop in innermost
    )
    copies = min(copies, target.registers // 2 // max(held, 1))
    is_shared = any(
        type(load) is ir.Load and load in along_x and load not in along_y
        for loop in innermost
        if loop not in along_x and not along_y.isdisjoint(loop.carried)
        for load in ir.walk(loop.body)
    )
    if may_stack and is_shared and copies >= 2:
        rows = min(_power_of_two(copies), 4)
        tiling = replace(
            tiling, rows=rows, vectors=min(_power_of_two(copies // rows), 4), band=8 * rows * wide
        )
        stretch = max(tiling.columns, 64 // wide)
        return replace(tiling, stretch=stretch, grain=stretch)
    lightest = min(weight_of(loop.body.statements) for loop in innermost)
    vectors = min(_power_of_two(min(copies, 2 * _LONG_PASS // max(lightest, 1))), 4)
    if any(_has_row_each(s, program) for loop in innermost for s in ir.walk(loop.body)):
        vectors = 1  # more rows would put each other out of the cache
    return replace(tiling, vectors=vectors, grain=vectors * tiling.lanes)


def _is_term(statement: ir.Statement) -> bool:
    return type(statement) is ir.Op and statement.name == "multiply_add"


def _has_row_each(write: ir.Statement, program: ir.Program) -> bool:
    """Whether it writes to a row of each lane's own."""
    return type(write) is ir.Write and X in write.indices[:-1] and not program.arrays[write.array].type.width


def _is_transposed(load: ir.Statement, along_x: set[object], along_y: set[object]) -> bool:
    """Whether it is the next row of the output, and not the next lane, that reads the neighbouring memory."""
    if type(load) is not ir.Load:
        return False
    moving = [index for index in load.indices if index in along_x or index in along_y]
    return len(moving) > 1 and moving[-1] not in along_x and not along_x.isdisjoint(moving)


def elementwise_arrays(program: ir.Program) -> tuple[int, ...] | None:
    """See `Tiling.elementwise`."""
    position = tuple(ir.coord(axis) for axis in reversed(range(program.rank)))
    own: defaultdict[int, list[bool]] = defaultdict(list)
    read = set(program.body.yields)
    for statement in ir.walk(program.body):
        operands = ir.operands_of(statement)
        if isinstance(statement, ir.Load | ir.Recall | ir.Write):
            own[statement.array].append(statement.indices[: program.rank] == position)
            operands = operands[program.rank :] if own[statement.array][-1] else operands
        read.update(operands, *[block.yields for block in ir.blocks_of(statement)])
    arrays = tuple(array for array, uses in own.items() if any(uses))
    sizes = [ir.length(array, axis) for array in arrays for axis in range(program.rank)]
    sizes += [ir.extent(axis) for axis in range(program.rank)]
    is_pure = read.isdisjoint([X, *position, *sizes]) and all(all(own[array]) for array in arrays)
    return arrays if is_pure and program.rank > 1 else None
