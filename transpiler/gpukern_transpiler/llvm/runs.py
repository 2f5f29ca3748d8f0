"""Reads runs of neighbouring elements, of which only some need be inside their array.

Few processors can mask a load of 8- or 16-bit numbers, and LLVM would branch on each one. So those are read
whole wherever that stays inside the array, and through a copy at its two ends.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..types import Type
from .writer import TRUE, Register, Writer, bytes_of, literal, literals, stored_element_of

_LONGEST_RUN = 128  # bytes: sixteen lanes, four numbers apart, of two bytes each

_COPY_INSIDE = """\
define internal void @gk.copy_inside(ptr %to, ptr %array, i64 %size, i64 %start, i64 %count) noinline cold {
entry:
br label %each
each:
%n = phi i64 [0, %entry], [%next, %each]
%wanted = add i64 %start, %n
%is.inside = icmp ult i64 %wanted, %size
%safe = select i1 %is.inside, i64 %wanted, i64 0
%source = getelementptr i8, ptr %array, i64 %safe
%target = getelementptr i8, ptr %to, i64 %n
%byte = load i8, ptr %source
store i8 %byte, ptr %target
%next = add i64 %n, 1
%more = icmp ult i64 %next, %count
br i1 %more, label %each, label %done
done:
ret void
}"""


@dataclass(frozen=True, slots=True)
class Array:
    """An input. An empty one points at a few zeros instead, and all its lengths are zero."""

    pointer: Register
    type: Type  # as it is stored
    width: int | None  # the length of the last axis, if the code is compiled for it
    lengths: list[Register]
    lasts: list[Register]  # the highest index that is safe to read, on each axis
    strides: list[Register]  # in elements, as i64

    @property
    def number(self) -> str:
        """LLVM's type of the numbers in memory."""
        return stored_element_of(self.type)

    @property
    def parts(self) -> int:
        return self.type.parts

    @property
    def element(self) -> str:
        return self.number if self.parts == 1 else f"[{self.parts} x {self.number}]"

    @property
    def is_narrow(self) -> bool:
        return self.type.bits < 32


class Runs:
    """Each method gives the numbers of `count` elements, in the order of memory."""

    def __init__(self, out: Writer) -> None:
        self.out = out
        self._copy: Register | None = None

    def whole(self, array: Array, pointer: Register, count: int) -> Register:
        return self._load(array, pointer, count, TRUE)

    def spaced(self, array: Array, pointer: Register, count: int, wanted: int, stride: int) -> Register:
        """Only the first `wanted` of each `stride` elements are known to be there, and are right."""
        out, half, gap = self.out, count // 2, stride - wanted
        if not gap or not array.is_narrow:
            mask = literals("i1", [k % stride < wanted for k in range(count)]) if gap else TRUE
            return self._load(array, pointer, count, mask)
        first = self.whole(array, pointer, half)
        second = self.whole(array, out.offset(pointer, array.element, half - gap), half)
        return out.shuffle(first, [k if k < half else min(k + gap, count - 1) for k in range(count)], second)

    def masked(self, array: Array, pointer: Register, mask: Register) -> Register:
        """Elements outside the mask may be outside the array, and have any value."""
        out, key = self.out, ("inside", pointer, mask.width)
        if not array.is_narrow:
            return self._load(array, pointer, mask.width, mask)
        inside = out.recall(key) or out.remember(key, self._inside(array, pointer, mask.width))
        return self.whole(array, inside, mask.width)

    def _load(self, array: Array, pointer: Register, count: int, mask: Register) -> Register:
        out, width = self.out, count * array.parts
        if array.parts > 1 and mask != TRUE:
            mask = out.shuffle(mask, [k // array.parts for k in range(width)])
        return out.pure(array.number, width, out.load(pointer, array.number, width, mask))

    def _inside(self, array: Array, pointer: Register, count: int) -> Register:
        """The pointer itself, or one to a copy, which must be read before the next is made."""
        out, unit = self.out, bytes_of(array.number)
        assert count * unit <= _LONGEST_RUN
        self._copy = copy = self._copy or out.allocate(f"[{_LONGEST_RUN} x i8]")
        size, wanted = literal("i64", unit), literal("i64", count * unit)
        for length in array.lengths:  # not from the strides, which miss a short last axis that was merged
            size = out.binary("mul", size, out.cast("zext", length, "i64"))
        start = out.binary("sub", *[out.cast("ptrtoint", p, "i64") for p in (pointer, array.pointer)])
        starts = out.binary("smax", out.binary("sub", size, count * unit - 1), 0)
        before = out.label
        with out.when(out.compare("uge", start, starts)):
            out.globals[_COPY_INSIDE] = None
            out.write(f"call void @gk.copy_inside({copy}, {array.pointer}, {size}, {start}, {wanted})")
            end = out.label
        return out.phi((copy, end), (pointer, before))
