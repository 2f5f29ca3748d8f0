"""Reads a call's frame: its pointers and its uniforms. `module.py` gives the layout."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

from .. import ir
from .entries import FIRST, FRAME, LAST, entry_header, poll
from .gathers import Gathers
from .module import ENTRY
from .runs import Array, Runs
from .target import Target
from .tiling import Tiling
from .writer import FALSE, TRUE, Register, Writer, element_of, literal, stored_element_of
from .writes.copies import Copies, Copy

_STOP, _ONE = Register("ptr", 1, "%stop"), literal("i32", 1)
_ATTRIBUTES = 'attributes #0 = { nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" }'


class Frame:
    """Making one writes the start of the function."""

    def __init__(
        self, out: Writer, program: ir.Program, tiling: Tiling, target: Target, copies: Mapping[int, Copies]
    ) -> None:
        self.rank, self._writes, self._copies = program.rank, bool(program.written), copies
        self.overwrites = program.overwrites
        self.out, self.gathers, self.runs = out, Gathers(out, target), Runs(out)
        self.wide_lanes = target.lanes // 2  # 64-bit numbers in a register
        self.outputs = [Register("ptr", 1, f"%output{n}") for n in range(len(program.outputs))]
        self._inputs = [Register("ptr", 1, f"%array{n}") for n in range(len(program.arrays))]
        self.uniforms: dict[ir.Uniform, Register] = {}
        accesses = [s for s in ir.walk(program.body) if isinstance(s, ir.Load | ir.Recall | ir.Write)]
        ranks = {access.array: len(access.indices) for access in accesses}
        wanted = [ir.extent(axis) for axis in range(program.rank)]
        wanted += [ir.length(array, axis) for array, rank in ranks.items() for axis in range(rank)]
        read = [value for value in ir.values_read(program.body) if type(value) is ir.Uniform]
        for uniform in dict.fromkeys(wanted + sorted(read, key=lambda u: (u.source, u.type.name))):
            element = "i32" if uniform.type.is_bool else element_of(uniform.type)
            word = self._word(1 + len(self.outputs) + len(self._inputs) + len(self.uniforms))
            self.uniforms[uniform] = out.from_stored(
                out.pure(element, 1, out.load(word, element, 1)), uniform.type
            )
        for array, rank in ranks.items():
            if width := program.arrays[array].type.width:  # it may stand for several axes: see `join_rows`
                self.uniforms[ir.length(array, rank - 1)] = literal("i32", width)
        self.size = reduce(
            lambda a, b: out.binary("mul", a, b), [self.uniforms[e] for e in wanted[: program.rank]]
        )
        if tiling.elementwise is not None:
            self._merge_axes(program.rank, tiling.elementwise)
        self.arrays = {array: self._array(program, array, rank) for array, rank in ranks.items()}
        self.copies: dict[int, Copy] = {}
        for array, own in copies.items():
            scratch = out.pure("ptr", 1, f"load ptr, {self._word(1 + len(self.outputs) + array)}")
            self.copies[array] = Copy(out, own, self._inputs[array], scratch)

    def _word(self, number: int) -> Register:
        return self.out.offset(FRAME, "i64", number)

    def _merge_axes(self, rank: int, arrays: tuple[int, ...]) -> None:
        """If the arrays have the output's shape, give them all the shape of one long row."""
        out, extents = self.out, [ir.extent(axis) for axis in reversed(range(rank))]
        shapes = [[ir.length(array, axis) for axis in range(rank)] for array in arrays]
        alike = TRUE
        for shape in shapes:
            for length, extent in zip(shape, extents, strict=True):
                alike = out.both(alike, out.compare("eq", self.uniforms[length], self.uniforms[extent]))
        for shape in (extents, *shapes):
            for length in shape:
                merged = self.size if length is shape[-1] else _ONE
                self.uniforms[length] = out.select(alike, merged, self.uniforms[length])

    def _array(self, program: ir.Program, number: int, rank: int) -> Array:
        out, type = self.out, program.arrays[number].type
        nothing = out.constant(
            stored_element_of(type.element), [0] * max(type.width or 0, 4) * type.element.parts
        )
        lengths = [self.uniforms[ir.length(number, axis)] for axis in range(rank)]
        is_empty = out.any([FALSE, *[out.compare("eq", length, 0) for length in lengths]])
        pointer = out.select(is_empty, nothing, self._inputs[number])
        lengths = [out.select(is_empty, literal("i32", 0), length) for length in lengths]
        lasts = [out.binary("smax", out.binary("sub", length, 1), 0) for length in lengths]
        strides = [literal("i64", 1)] * min(rank, 1)
        for length in reversed(lengths[1:]):
            if type.width and len(strides) == 1:
                strides.insert(0, literal("i64", type.width))
            else:
                strides.insert(0, out.binary("mul", strides[0], out.cast("zext", length, "i64")))
        return Array(pointer, type.element, type.width, lengths, lasts, strides)

    def poll(self) -> None:
        poll(self.out, _STOP)

    def functions(self, faults: Mapping[ir.Fault, int]) -> str:
        """The function, and the entry that calls it: only parameters can be marked as not overlapping."""
        pointers = [pointer.text for pointer in (*self.outputs, *self._inputs)]
        kind = "ptr" if self.overwrites else "ptr noalias"
        shared = "".join(f"{kind} {pointer}, " for pointer in pointers) + "ptr %stop, ptr %frame"
        work = self.out.function(f"define internal i32 @work({shared}, i64 %first, i64 %last) noinline #0")
        entry = Writer()
        copies = {self._inputs[array].text: own for array, own in self._copies.items()}
        for number, name in enumerate([_STOP.text, *pointers]):
            found = f"load ptr, {entry.offset(FRAME, 'i64', number)}"
            if name in copies:
                own = copies[name].take(entry, entry.effect("ptr", 1, found), _STOP)
                found = f"getelementptr i8, {own}, i64 0"
            entry.write(f"{name} = {found}")

        def run(first: Register, last: Register) -> Register:
            return entry.effect("i32", 1, f"call i32 @work({shared}, {first}, {last})")

        def run_singly(condition: Register) -> None:
            with entry.when(condition), entry.count(FIRST, LAST) as item:
                own = run(item, entry.binary("add", item, 1))
                entry.return_if(entry.compare("ne", own, 0), own)

        # Which elements share a tile depends on where a range starts, and so would the first fault among
        # them. The items are run again singly to settle that, unless it took a loop's limit to get here.
        # Those that write cannot be run again, so they go singly from the start.
        quick = [n for fault, n in faults.items() if fault.kind is not ir.FaultKind.LOOP_LIMIT]
        if self._writes and len(faults) > 1:
            code = literal("i32", 0)
            run_singly(entry.compare("slt", FIRST, LAST))
        else:
            code = run(FIRST, LAST)
            if quick and len(faults) > 1:
                run_singly(entry.any([entry.compare("eq", code, number) for number in quick]))
        return "\n".join([work, entry.function(entry_header(ENTRY), code), _ATTRIBUTES])
