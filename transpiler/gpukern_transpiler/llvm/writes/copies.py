"""The threads' private copies of an array's totals: where they lie, and how they are set up and merged.

A call has one block of scratch memory for each such array. It holds a header of 8-byte words, the keys of the
hash table if there is one, and the copies. A thread sets up its own when it first takes part. A small array
has several replicas for each thread, so that lanes which write to one cell need not wait for each other.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from ... import ir
from ..conversions import Conversions
from ..entries import FIRST, FRAME, LAST, SEAT, entry_header, poll
from ..writer import Register, Writer, literal, stored_element_of
from .plans import Plan
from .totals import Totals, totals_for

SPARE_SLOTS = 16  # after those of the cells: one for each lane that has nothing to write
_CACHE_LINE, _PAGE = 64, 4096
_MOST_REPLICAS, _REPLICATED_BYTES = 8, 20 * 1024
_WRITES_FOR_A_REPLICA = 16  # to each cell, if it is to repay setting up and merging
_WORK_FOR_A_SLOT = 16  # in additions
_MOST_BYTES, _FEWEST_COPIES = 256 * 2**20, 4  # threads are left out to keep to one of these
_SHARE_OF_A_LIMIT = 8  # the copies beyond the first may take an eighth of `memory_limit`
_ITEM = 1024  # the slots in a work item of a merge
_ZERO = literal("i64", 0)

# A key is a cell's number plus one. The table is at most half full. An idle lane asks for cell -1.
_FIND_SLOT = """\
define internal i32 @gk.slot(ptr %keys, i32 %slots, i32 %cell) noinline {
entry:
%key = add i32 %cell, 1
%is.idle = icmp eq i32 %key, 0
%mixed = mul i32 %key, u0x9E3779B1
%fraction = zext i32 %mixed to i64
%length = zext i32 %slots to i64
%scaled = mul i64 %fraction, %length
%whole = lshr i64 %scaled, 32
%first = trunc i64 %whole to i32
br i1 %is.idle, label %done, label %look
look:
%slot = phi i32 [%first, %entry], [%next, %other]
%place = getelementptr i32, ptr %keys, i32 %slot
%seen = load atomic i32, ptr %place monotonic, align 4
%is.free = icmp eq i32 %seen, 0
br i1 %is.free, label %claim, label %compare
claim:
%attempt = cmpxchg ptr %place, i32 0, i32 %key monotonic monotonic
%rival = extractvalue { i32, i1 } %attempt, 0
%claimed = extractvalue { i32, i1 } %attempt, 1
br i1 %claimed, label %done, label %compare
compare:
%holder = phi i32 [%seen, %look], [%rival, %claim]
%is.mine = icmp eq i32 %holder, %key
br i1 %is.mine, label %done, label %other
other:
%after = add i32 %slot, 1
%wraps = icmp eq i32 %after, %slots
%next = select i1 %wraps, i32 0, i32 %after
br label %look
done:
%found = phi i32 [%slots, %entry], [%slot, %claim], [%slot, %compare]
ret i32 %found
}"""


class Header(IntEnum):
    TAKEN = 0  # the threads that have a copy
    SLOTS = 1
    PITCH = 2  # the slots from one replica to the next
    REPLICAS = 3
    KEYS = 4  # where they start, in bytes
    COPIES = 5  # likewise, but to be rounded up to a cache line
    SEATS = 6  # from here on, for each thread: the number of its copy, from 1


@dataclass(frozen=True, slots=True)
class Scratch:
    """The memory that a call needs for one array."""

    header: list[int]
    words: int
    zeros: int  # the words after the header that have to be zero
    threads: int  # the most that it has room for
    items: int  # of the merge
    work: int  # of the merge, in additions


class Copies:
    def __init__(self, array: ir.ArrayInput, plan: Plan) -> None:
        self.array, self.is_hashed = array, plan.way == "hashed"
        self.totals: Totals = totals_for(array, plan)
        self.parts = array.type.element.parts
        self.slot = f"[{self.parts} x {self.totals.element}]"

    def scratch(self, cells: int, writes: int, work: float, threads: int, limit: int | None) -> Scratch:
        """For at most that many writes and threads, in a call that is expected to do that much work.

        `limit` is that on all the GPU's memory, if there is one.
        """
        slots, size = 2 * writes if self.is_hashed else cells, self.parts * self.totals.size
        pitch = slots + SPARE_SLOTS + -slots % SPARE_SLOTS
        if pitch * size % _PAGE == 0:  # a processor takes addresses a page apart for the same, at first
            pitch += SPARE_SLOTS
        replicas = 1
        if self.array.use != "store":  # an element's own stores are in order only within one replica
            most = min(_REPLICATED_BYTES // (pitch * size), writes // (_WRITES_FOR_A_REPLICA * pitch))
            replicas = min(1 << max(most, 1).bit_length() - 1, _MOST_REPLICAS)
        each = replicas * pitch
        affordable = max(_MOST_BYTES // (each * size), _FEWEST_COPIES)
        if limit is not None:
            affordable = min(affordable, limit // (_SHARE_OF_A_LIMIT * each * size))
        threads = max(min(threads, affordable, int(work) // (_WORK_FOR_A_SLOT * each)), 1)
        keys = 8 * (Header.SEATS + threads)
        copies = keys + 4 * slots * self.is_hashed
        return Scratch(
            header=[0, slots, pitch, replicas, keys, copies, *[0] * threads],
            words=(copies + _CACHE_LINE + threads * each * size) // 8,
            zeros=(copies - keys) // 8,
            threads=threads,
            items=-(-slots // _ITEM),
            work=_WORK_FOR_A_SLOT * threads * each,
        )

    def take(self, out: Writer, scratch: Register, stop: Register) -> Register:
        """A thread's copy."""
        totals, first = self.totals, _copies(out, scratch)
        each = out.binary("mul", *[_word(out, scratch, word) for word in (Header.PITCH, Header.REPLICAS)])

        def copy(number: Register) -> Register:
            return out.offset(first, self.slot, out.binary("mul", number, each))

        mine = out.offset(out.offset(scratch, "i64", int(Header.SEATS)), "i64", SEAT)
        with out.when(out.compare("eq", out.effect("i64", 1, out.load(mine, "i64", 1)), 0)):
            number = out.effect("i64", 1, f"atomicrmw add {scratch}, i64 1 monotonic")
            out.store(mine, out.binary("add", number, 1))
            start = copy(number)
            with out.count(_ZERO, out.binary("mul", each, self.parts), SPARE_SLOTS) as at:
                poll(out, stop)
                width = SPARE_SLOTS if totals.fit_lanes else 1
                for k in range(0, SPARE_SLOTS, width):
                    place = out.offset(start, totals.element, out.binary("add", at, k))
                    totals.store(out, place, out.splat(totals.nothing, width))
        return copy(out.binary("sub", out.effect("i64", 1, out.load(mine, "i64", 1)), 1))

    def merge(
        self, code: Conversions, array: Register, scratch: Register, item: Register, fault: int
    ) -> None:
        """One item's slots. Given the code of a `fault`, it only checks that each total would fit."""
        out, totals, stored = code.out, self.totals, stored_element_of(self.array.type.element)
        taken, slots, pitch, replicas = (_word(out, scratch, Header(n)) for n in range(4))
        keys, copies, count = _keys(out, scratch), _copies(out, scratch), out.binary("mul", taken, replicas)

        def settle(slot: Register, cell: Register) -> None:
            for part in range(self.parts):
                start = out.offset(out.offset(copies, self.slot, slot), totals.element, part)
                with out.loop(_ZERO, start, totals.nothing) as loop:
                    number, place, total = loop.carried
                    total = totals.join(out, total, totals.load(out, place))
                    loop.following = out.binary("add", number, 1), out.offset(place, self.slot, pitch), total
                    loop.again = out.compare("slt", loop.following[0], count)
                with out.when(totals.is_something(out, total)):
                    place = out.offset(out.offset(array, f"[{self.parts} x {stored}]", cell), stored, part)
                    new, fits = totals.settle(code, out.effect(stored, 1, out.load(place, stored, 1)), total)
                    if fault:
                        out.return_if(out.negate(fits), fault)
                    else:
                        out.store(place, new)

        begin = out.binary("mul", item, _ITEM)
        end = out.binary("smin", out.binary("add", begin, _ITEM), slots)
        has_work = out.both(out.compare("slt", begin, end), out.compare("ne", count, 0))
        with out.when(has_work), out.count(begin, end) as slot:
            if self.is_hashed:
                key = out.effect("i32", 1, out.load(out.offset(keys, "i32", slot), "i32", 1))
                with out.when(out.compare("ne", key, 0)):
                    settle(slot, out.cast("zext", out.binary("sub", key, 1), "i64"))
            else:
                settle(slot, slot)


class Copy:
    """A thread's own, as a kernel's code sees it. Making one writes the loads of the header."""

    def __init__(self, out: Writer, copies: Copies, pointer: Register, scratch: Register) -> None:
        self.out, self.pointer, self.keys = out, pointer, _keys(out, scratch)
        self.totals, self.parts, self.slot = copies.totals, copies.parts, copies.slot
        self.is_hashed = copies.is_hashed
        self.slots, self.pitch, self.replicas = (
            out.cast("trunc", _word(out, scratch, word), "i32")
            for word in (Header.SLOTS, Header.PITCH, Header.REPLICAS)
        )

    def find_slot(self, cell: Register) -> Register:
        self.out.globals[_FIND_SLOT] = None
        return self.out.pure("i32", 1, f"call i32 @gk.slot({self.keys}, {self.slots}, {cell})")


def merging(
    name: str, code: Conversions, arrays: Sequence[Copies], faults: Sequence[int] | None = None
) -> str:
    """The function that merges. With a code for each array, or 0, it is the one that checks first."""
    out = code.out
    stop, *pointers = (
        out.effect("ptr", 1, f"load ptr, {out.offset(FRAME, 'i64', n)}") for n in range(1 + 2 * len(arrays))
    )
    out.return_if(out.compare("sge", FIRST, LAST), 0)
    with out.count(FIRST, LAST) as item:
        poll(out, stop)
        for number, copies in enumerate(arrays):
            if faults is None or faults[number]:
                array, scratch = pointers[number], pointers[len(arrays) + number]
                copies.merge(code, array, scratch, item, faults[number] if faults else 0)
    return out.function(entry_header(name))


def _word(out: Writer, scratch: Register, word: Header) -> Register:
    return out.pure("i64", 1, out.load(out.offset(scratch, "i64", int(word)), "i64", 1))


def _keys(out: Writer, scratch: Register) -> Register:
    return out.offset(scratch, "i8", _word(out, scratch, Header.KEYS))


def _copies(out: Writer, scratch: Register) -> Register:
    start = out.offset(scratch, "i8", _word(out, scratch, Header.COPIES))
    gap = out.binary("and", out.binary("sub", _ZERO, out.cast("ptrtoint", start, "i64")), _CACHE_LINE - 1)
    return out.offset(start, "i8", gap)
