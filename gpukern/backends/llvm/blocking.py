"""Temporal blocking: how many steps of a repetition to take over one part of its arrays, before the next.

launcher/blocks.ll follows the plan, and draws it. The sizes of the caches are the least that are usual.
"""

from __future__ import annotations

from gpukern_transpiler.llvm.module import Slabs

from .launcher import Blocking

_FIRST_LEVEL = 16 * 2**10  # bytes, for one thread, with room left for all else
_SECOND_LEVEL = 256 * 2**10
_LAST_LEVEL = 4 * 2**20
_DEEPEST = 1024  # steps in a pass; a fault in one part is found only after the parts before it
_DEEP_ENOUGH = 8  # for the trips to memory to count for little
_SECTIONS_EACH = 4  # for a thread, so that the others can make up for a slow one


def blocking_for(slabs: Slabs, reach: int, nbytes: int, times: int, threads: int) -> Blocking | None:
    """`reach` is in indexes of the first axis, and `nbytes` is all that one step reads and writes."""
    each = -(-nbytes // slabs.count)
    if not reach:
        block = max(min(_FIRST_LEVEL // each, slabs.count // threads), 1)
        if slabs.count < threads or each > _LAST_LEVEL:
            return None
        return Blocking(min(times, _DEEPEST), slabs.count, slabs.items, 0, block, -(-slabs.count // block))
    if slabs.thickness is None or nbytes <= threads * _SECOND_LEVEL:
        return None
    skew = -(-reach // slabs.thickness)
    block = max(_SECOND_LEVEL // 4 // each, 1)

    def depth_in(cache: int) -> int:
        return (cache // each - block) // skew

    depth = max(depth_in(_SECOND_LEVEL), min(depth_in(_LAST_LEVEL), _DEEP_ENOUGH))
    depth = min(depth, times, _DEEPEST, slabs.count // (2 * skew * threads))
    if depth < 2:
        return None
    depth = -(-times // -(-times // depth))  # so that the last pass is not a short one
    each_thread = max(min(slabs.count // (8 * skew * depth * threads), _SECTIONS_EACH), 1)
    return Blocking(depth, slabs.count, slabs.items, skew, block, each_thread * threads)
