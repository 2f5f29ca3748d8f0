"""What a thread keeps for one number of an array: all that has been written to it so far.

Totals can be joined in any order. For integers and stores, every order gives the same bits.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

from ... import ir
from ...types import F16, Type
from ..conversions import Conversions
from ..writer import TRUE, Register, Writer, bytes_of, element_of, literal
from .plans import Plan


class Totals(ABC):
    """Their methods take scalars, and also vectors if they `fit_lanes`."""

    def __init__(self, type: Type, nothing: Register, size: int = 0) -> None:
        self.type, self.nothing = type, nothing  # the total of no writes
        self.element, self.size = nothing.element, size or bytes_of(nothing.element)
        self.fit_lanes = self.size <= 8

    @abstractmethod
    def lift(self, out: Writer, value: Register, order: Callable[[], Register]) -> Register:
        """The total of one write. `order` gives the writing element's flat index."""

    @abstractmethod
    def join(self, out: Writer, earlier: Register, later: Register) -> Register: ...

    @abstractmethod
    def settle(self, code: Conversions, cell: Register, total: Register) -> tuple[Register, Register]:
        """What a number in memory becomes, and whether that fits."""

    def is_something(self, out: Writer, total: Register) -> Register:
        return out.compare("ne", _bits(out, total), _bits(out, self.nothing))

    def load(self, out: Writer, pointer: Register, width: int = 1) -> Register:
        blank = Register(self.element, width, "")
        return out.effect(self.element, width, f"load {blank.type}, {pointer}, align {self.size}")

    def store(self, out: Writer, pointer: Register, total: Register) -> None:
        out.write(f"store {total}, {pointer}, align {self.size}")

    def update(self, out: Writer, pointer: Register, later: Register) -> None:
        self.store(out, pointer, self.join(out, self.load(out, pointer, later.width), later))


def totals_for(array: ir.ArrayInput, plan: Plan) -> Totals:
    type = array.type.element
    carrier = type.carrier
    if array.use == "store":
        return _Latest(type, literal("i128" if type.is_wide else "i64", -1))
    if array.use != "add":
        assert array.use is not None
        return _Extreme(type, array.use)
    if carrier.is_float:
        return _SumOfDoubles(type) if type.is_wide else _SumOfFloats(type, literal("double", -0.0))
    bits = carrier.bits if array.overflow is None else 128 if plan.is_long else 2 * carrier.bits
    return _SumOfIntegers(type, literal(f"i{bits}", 0))


def _bits(out: Writer, value: Register) -> Register:
    return value if value.element[0] == "i" else out.cast("bitcast", value, f"i{8 * bytes_of(value.element)}")


def _resized(out: Writer, value: Register, element: str, is_signed: bool = False) -> Register:
    growth = int(element[1:]) - int(value.element[1:])
    name = "trunc" if growth < 0 else "sext" if is_signed else "zext"
    return out.cast(name, value, element) if growth else value


def _floats(out: Writer, relation: str, a: Register, b: Register) -> Register:
    return out.pure("i1", a.width, f"fcmp {relation} {a}, {b.text}")


def _magnitude(out: Writer, value: Register) -> Register:
    return out.pure(value.element, 1, out.call(value.type, "fabs", [value], value))


class _SumOfIntegers(Totals):
    def lift(self, out: Writer, value: Register, order: Callable[[], Register]) -> Register:
        return _resized(out, value, self.element, is_signed=True)

    def join(self, out: Writer, earlier: Register, later: Register) -> Register:
        return out.binary("add", earlier, later)

    def settle(self, code: Conversions, cell: Register, total: Register) -> tuple[Register, Register]:
        out, is_signed = code.out, self.type.is_signed
        exact = out.binary("add", _resized(out, cell, self.element, is_signed), total)
        kept = _resized(out, exact, cell.element)
        return kept, out.compare("eq", _resized(out, kept, self.element, is_signed), exact)


class _SumOfFloats(Totals):
    """In double precision. It starts from -0.0, which is the zero that changes nothing."""

    def lift(self, out: Writer, value: Register, order: Callable[[], Register]) -> Register:
        return out.cast("fpext", value, "double")

    def join(self, out: Writer, earlier: Register, later: Register) -> Register:
        return out.binary("fadd", earlier, later)

    def settle(self, code: Conversions, cell: Register, total: Register) -> tuple[Register, Register]:
        out = code.out
        total = out.binary("fadd", out.cast("fpext", code.widen(cell, self.type), "double"), total)
        total = _rounded_to_half(out, total) if self.type.is_half else total
        return code.narrow(out.cast("fptrunc", total, "float"), self.type), TRUE


def _rounded_to_half(out: Writer, value: Register) -> Register:
    """By adding a number whose last bit is worth as much as the float16's. LLVM would call the C library."""
    size = _magnitude(out, value)
    exponent = out.binary("smax", out.binary("lshr", _bits(out, size), 52), 1023 - 14)
    large = out.binary("shl", out.binary("add", out.binary("smin", exponent, 1023 + 15), 52 - 10), 52)
    large = out.cast("bitcast", large, "double")
    size = out.binary("fsub", out.binary("fadd", size, large), large)
    is_beyond = _floats(out, "ogt", size, literal("double", F16.limits[1]))
    size = out.select(is_beyond, literal("double", math.inf), size)
    return out.pure("double", 1, out.call("double", "copysign", [size], size, value))


class _SumOfDoubles(Totals):
    """A rounded sum, and what the roundings lost."""

    def __init__(self, type: Type) -> None:
        self._zero = zero = literal("double", -0.0)
        super().__init__(type, Register("[2 x double]", 1, f"[{zero}, {zero}]"), 16)

    def _halves(self, out: Writer, total: Register) -> list[Register]:
        return [out.pure("double", 1, f"extractvalue {total}, {n}") for n in range(2)]

    def _with(self, out: Writer, total: Register, half: Register, number: int) -> Register:
        return out.pure(self.element, 1, f"insertvalue {total}, {half}, {number}")

    def lift(self, out: Writer, value: Register, order: Callable[[], Register]) -> Register:
        return self._with(out, self.nothing, value, 0)

    def join(self, out: Writer, earlier: Register, later: Register) -> Register:
        (a, lost), (b, also_lost) = self._halves(out, earlier), self._halves(out, later)
        rounded = out.binary("fadd", a, b)
        of_b = out.binary("fsub", rounded, a)
        of_a = out.binary("fsub", rounded, of_b)
        error = out.binary("fadd", out.binary("fsub", a, of_a), out.binary("fsub", b, of_b))
        lost = out.binary("fadd", lost, out.binary("fadd", error, also_lost))
        return self._with(out, self._with(out, self.nothing, rounded, 0), lost, 1)

    def is_something(self, out: Writer, total: Register) -> Register:
        return out.compare("ne", _bits(out, self._halves(out, total)[0]), _bits(out, self._zero))

    def settle(self, code: Conversions, cell: Register, total: Register) -> tuple[Register, Register]:
        out = code.out
        rounded, lost = self._halves(out, self.join(out, self._with(out, self.nothing, cell, 0), total))
        matters = _floats(out, "one", lost, self._zero)  # beside an infinity, it is NaN
        return out.select(matters, out.binary("fadd", rounded, lost), rounded), TRUE


class _Extreme(Totals):
    def __init__(self, type: Type, use: ir.Use) -> None:
        carrier, self._is_least = type.carrier, "min" in use
        self._takes_nan, self._fills_nan = use.endswith("imum"), use.startswith("f")
        far = math.nan if self._fills_nan else math.inf
        limits = (-far, far) if carrier.is_float else carrier.limits
        super().__init__(
            type, literal("i32" if type.is_bool else element_of(carrier), limits[self._is_least])
        )

    def lift(self, out: Writer, value: Register, order: Callable[[], Register]) -> Register:
        return _resized(out, value, self.element) if self.type.is_bool else value

    def join(self, out: Writer, earlier: Register, later: Register) -> Register:
        carrier, relation = self.type.carrier, "lt" if self._is_least else "gt"
        if not carrier.is_float:
            return out.select(
                out.compare("su"[carrier.is_unsigned] + relation, later, earlier), later, earlier
            )
        kept = out.select(_floats(out, "o" + relation, later, earlier), later, earlier)
        if self._fills_nan:
            return out.select(_floats(out, "uno", earlier, earlier), later, kept)
        return out.select(_floats(out, "uno", later, later), later, kept) if self._takes_nan else kept

    def settle(self, code: Conversions, cell: Register, total: Register) -> tuple[Register, Register]:
        out, type = code.out, self.type
        kept = self.join(out, self.lift(out, code.widen(cell, type), lambda: TRUE), total)
        return code.narrow(out.from_stored(kept, type), type), TRUE


class _Latest(Totals):
    """The index of the element that stored, above the bits of what it stored."""

    def lift(self, out: Writer, value: Register, order: Callable[[], Register]) -> Register:
        above = out.binary("shl", _resized(out, order(), self.element), 4 * self.size)
        return out.binary("or", above, _resized(out, _bits(out, value), self.element))

    def join(self, out: Writer, earlier: Register, later: Register) -> Register:
        stays = out.compare("sge", out.binary("or", later, 2 ** (4 * self.size) - 1), earlier)
        return out.select(stays, later, earlier)

    def settle(self, code: Conversions, cell: Register, total: Register) -> tuple[Register, Register]:
        out, carrier = code.out, self.type.carrier
        value = _resized(out, total, "i1" if carrier.is_bool else f"i{carrier.bits}")
        value = out.cast("bitcast", value, element_of(carrier)) if carrier.is_float else value
        return code.narrow(value, self.type), TRUE
