"""The elements that are being computed together, and the registers that hold their values.

A tile has one part for each of its vectors. A value has a register for each part: a scalar if all its lanes
agree, else a vector. Parts that agree get the same register, because the writer repeats no instruction.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from .. import ir
from ..building.cost import intrinsic_of
from .affine import Affine, X, Y
from .conversions import Conversions
from .frame import Frame
from .library import Library
from .words import compute_raised
from .writer import Register, element_of, literal, literals

Parts: TypeAlias = Sequence[Register]


class Tile(Conversions):
    def __init__(
        self, frame: Frame, library: Library, corner: Sequence[Register], lanes: int, vectors: int, rows: int
    ) -> None:
        """`corner` has the first element's coordinates, as i64, from `thread.x` on."""
        super().__init__(frame.out, library)
        self.frame, self.lanes, self.rows = frame, lanes, rows
        self.places = [(row, vector * lanes) for row in range(rows) for vector in range(vectors)]
        self.parts = range(len(self.places))
        self._values: dict[ir.Value, Parts] = {}
        # Coordinates and loops count in 64 bits, so that addresses need no conversions.
        self._counters: dict[ir.Value, Register] = {}
        for axis, position in enumerate(corner):
            self.set_counter(ir.coord(axis), position)
        out = self.out
        if lanes > 1:
            ramps = [literals("i32", range(column, column + lanes)) for _, column in self.places]
            self[X] = [out.binary("add", self[X][0], ramp) for ramp in ramps]
        if rows > 1:
            self[Y] = [out.binary("add", self[Y][0], row) for row, _ in self.places]

    def __getitem__(self, value: ir.Value) -> Parts:
        parts = self._values.get(value)
        if parts is not None:
            return parts
        if type(value) is ir.Uniform:
            return [self.frame.uniforms[value]] * len(self.parts)
        assert isinstance(value, ir.Const | ir.Undefined | ir.Coord), f"nothing defines this {type(value)}"
        return [literal(element_of(value.type), getattr(value, "value", 0))] * len(self.parts)

    def __setitem__(self, value: ir.Value, parts: Parts) -> None:
        self._values[value] = parts

    def set_counter(self, value: ir.Value, wide: Register) -> None:
        self._counters[value] = wide
        self[value] = [self.out.cast("trunc", wide, "i32")] * len(self.parts)

    def at_first_lane(self, form: Affine, part: int) -> tuple[Register, int]:
        """A form's exact value, as an i64 and a constant to add. Only `thread.x` may differ between lanes."""
        out, (row, column) = self.out, self.places[part]
        total = None
        for value, factor in form.terms.items():
            wide = self._counters.get(value) or out.cast("sext", self[value][part], "i64")
            term = out.binary("mul", wide, factor)
            total = out.binary("add", total, term) if total else term
        return total or literal("i64", 0), form.constant + form.factor(X) * column + form.factor(Y) * row

    def compute(self, op: ir.Op) -> None:
        out, results = self.out, []
        intrinsic = intrinsic_of(op)
        for args in zip(*[self[arg] for arg in op.args], strict=True):
            key = op.name, intrinsic.parameters, args
            width = max([arg.width for arg in args])
            result = compute_raised(out, op, args) if 1 < width <= self.frame.wide_lanes else None
            result = result or (out.select(*args) if op.name == "select" else out.recall(key))
            if result is None:
                operands = [out.splat(arg, width).text for arg in args]
                result = out.remember(key, Register(element_of(op.type), width, out.name()))
                out.define(result, self.library.spell(intrinsic, operands, width, result.text), args)
            results.append(result)
        self[op] = results
