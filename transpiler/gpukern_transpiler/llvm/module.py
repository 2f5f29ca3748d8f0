"""What the target hands to a back end: a module's text, and how to call it.

    i32 @gk_kernel(ptr frame, i64 first, i64 last, i64 seat)

computes the work items `first <= n < last`. It returns 0, the code of a fault, or `STOPPED`. The frame is
an array of 8-byte words: a pointer to an i32 stop flag, a pointer for each output, a pointer for each of the
program's arrays (any, if it is not read), and then each of `uniforms` in the low bytes of a word, a bool as
an i32. Arrays are C-contiguous, have fewer than 2**31 elements and may be empty. No output overlaps an input,
unless the program `overwrites`.

A written array overlaps no other. For one that has `copies`, the frame points at its scratch memory instead,
and `seat` tells the threads of a call apart, counting from 0. Once all items are done, `gk_check` says
whether every total fits, and `gk_merge` changes those arrays. They are called in the same way, with a frame
that points at the stop flag, at each such array, and then at the scratch memory of each.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from .. import ir
from ..compiler import Declined

ENTRY, MERGE, CHECK = "gk_kernel", "gk_merge", "gk_check"
STOPPED = -1


class Slabs(NamedTuple):
    """An output cut across its first axis, such that no work item writes outside its own slab."""

    count: int  # type: ignore[assignment]
    items: int  # in each, one after another; the last slab also has any that are left
    thickness: int | None  # the least, in indexes; None if they cut anywhere, as no element reads another's


@dataclass(frozen=True, slots=True)
class Module:
    text: str
    faults: tuple[ir.Fault, ...]  # code k is `faults[k - 1]`
    uniforms: tuple[ir.Uniform, ...]  # in the order of the frame
    declined: tuple[Declined, ...]
    items: Callable[[tuple[int, ...]], int]  # the number of work items in an output of this shape
    slabs: Callable[[tuple[int, ...]], Slabs]
    cost: float  # roughly, in additions for one element; infinite with a loop of unknown length
    lanes: int  # the elements in a vector
    entries: tuple[str, ...]  # as many of `ENTRY`, `MERGE` and `CHECK` as it needs
