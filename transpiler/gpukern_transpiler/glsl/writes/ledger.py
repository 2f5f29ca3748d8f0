"""How writes that may land anywhere are combined.

They cannot go to the array's own textures, where a texel is four elements and has no atomic operations. They
go to the *ledger*, an image of single words that starts as zeros, and a second shader *settles* each array's
*account* in it. Shared totals are integers, so they are the same in any order.

A cell has a *total* of some words. For most uses it also has a *mark*, which says how to enter a value in the
total. Marks are found by a first run of the kernel, the *survey*:

    use                    mark                           total
    add, of integers       none                           the sum, with a word more if it is checked
    add, of floats         the largest exponent           the sum, in fixed point below that exponent
      if it is private     none                           the sum as a double, or for doubles as a pair
    min or max, 32 bits    none                           the highest key
    min or max, 64 bits    the high word of that key      its low word
    store                  the last element that stores   what that element stored last
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from ... import ir
from ...types import Type
from ..layout import Layout
from ..spellings import from_bits, to_bits, type_name, word_count

LEDGER_WIDTH = 16384  # as in library/ledger.glsl. OpenGL 4.3 promises textures this wide

# How an account is kept. Work groups share the copies of a "dense" account's totals, each invocation has
# its own copy of a "private" one's, and a "hashed" one has cells only for the texels that are written.
Keeping: TypeAlias = Literal["dense", "private", "hashed"]


class AccountWord:
    """Further numbers that describe a layout to a shader, after those of `LayoutWord`."""

    MARKS, TOTALS, COPY_WORDS, LAST_COPY, GROUP_SHIFT, KEYS, LAST_SLOT = range(5, 12)


@dataclass(frozen=True, slots=True)
class Account(Layout):
    """An array's layout, and where its cells are in the ledger.

    Totals of sums may have several copies, so that processors do not contend for them. An account with few
    writes has a hash table of texels, and cells only for its slots.
    """

    places: tuple[int, ...]  # by `AccountWord`

    @property
    def words(self) -> tuple[int, ...]:
        return (*Layout.words.__get__(self), *self.places)


class Cell(NamedTuple):
    """GLSL for where a cell's first mark and first word of its total are."""

    mark: str
    total: str


class Rule(ABC):
    """The GLSL of one use on one type. Values are names or literals, one for each part of an element."""

    marks = 0  # for each cell
    words: int  # of a cell's total

    def __init__(self, array: ir.ArrayInput, keeping: Keeping) -> None:
        self.array, self.element, self.alone = array, array.type.element, keeping == "private"
        self.carrier = self.element.carrier
        self.width = word_count(self.carrier)  # of one part, in words

    def survey(self, cell: Cell, values: Sequence[str], turn: str) -> list[str]:
        """`turn` is above zero, and grows with the element's place in the order."""
        return []

    @abstractmethod
    def enter(self, cell: Cell, values: Sequence[str], turn: str) -> list[str]:
        """Statements that make a write."""

    @abstractmethod
    def settle(self, cell: Cell, values: Sequence[str], each_copy: str) -> list[str]:
        """Statements that update the variables `values`. `each_copy` is a loop that moves `cell.total` on."""


def rule_for(array: ir.ArrayInput, keeping: Keeping) -> Rule:
    if array.use != "add":
        return (_LastStore if array.use == "store" else _Extreme)(array, keeping)
    if not array.type.element.carrier.is_float:
        return _IntegerSum(array, keeping)
    return (_PrivateFloatSum if keeping == "private" else _FloatSum)(array, keeping)


def _entries(at: str, count: int) -> list[str]:
    return [f"gk_entry({at} + {k})" for k in range(count)]


def _add(at: str, addend: str, words: int, alone: bool) -> list[str]:
    carry = "0u"
    for k, word in enumerate("xyzw"[:words]):
        carry = f"gk_add_word({at} + {k}, addend.{word}, {carry}, {str(alone).lower()})"
    return [f"{{ uvec4 addend = {addend};", f"  {carry}; }}"]


def _gather(at: str, parts: int, words: int, each_copy: str) -> list[str]:
    """Add up the copies of each part's total, in `total0` and so on."""
    lines = [*(f"uvec4 total{part} = uvec4(0);" for part in range(parts)), f"{each_copy} {{"]
    for part in range(parts):
        copy = ", ".join([*_entries(f"{at} + {part * words}", words), *["0u"] * (4 - words)])
        lines.append(f"    total{part} = gk_add128(total{part}, uvec4({copy}));")
    return [*lines, "}"]


def _rounded(element: Type, double: str) -> str:
    return f"{'gk_nearest_half' if element.dtype.itemsize == 2 else type_name(element.carrier)}({double})"


class _IntegerSum(Rule):
    def __init__(self, array: ir.ArrayInput, keeping: Keeping) -> None:
        super().__init__(array, keeping)
        self.words = self.width + (array.overflow is not None)

    def enter(self, cell: Cell, values: Sequence[str], turn: str) -> list[str]:
        addend = f"gk_extended{self.carrier.bits}({to_bits(self.carrier, values[0])})"
        return _add(cell.total, addend, self.words, self.alone)

    def _extended(self, value: str) -> str:
        bits = to_bits(self.carrier, value)
        if self.element.is_signed:
            return f"gk_extended{self.carrier.bits}({bits})"
        return f"uvec4({bits}, uvec{4 - self.width}(0))"

    def settle(self, cell: Cell, values: Sequence[str], each_copy: str) -> list[str]:
        (value,), spare = values, 8 * (4 * self.width - self.element.dtype.itemsize)
        low = from_bits(self.carrier, "sum." + "xy"[: self.width])
        if spare:
            narrow = f"int(sum.x << {spare})" if self.element.is_signed else f"(sum.x << {spare})"
            low = f"{type_name(self.carrier)}({narrow} >> {spare})"
        lines = _gather(cell.total, 1, self.words, each_copy)
        lines += [f"uvec4 sum = gk_add128(total0, {self._extended(value)});", f"{value} = {low};"]
        if self.array.overflow is not None:
            words = "xyz"[: self.words]
            lines.append(f"overflow = overflow || sum.{words} != {self._extended(value)}.{words};")
        return lines


class _FloatSum(Rule):
    def __init__(self, array: ir.ArrayInput, keeping: Keeping) -> None:
        super().__init__(array, keeping)
        self.marks, self.words = self.element.parts, self.element.parts * (self.width + 2)

    def survey(self, cell: Cell, values: Sequence[str], turn: str) -> list[str]:
        return [
            f"gk_raise({cell.mark} + {part}, gk_exponent{self.carrier.bits}({to_bits(self.carrier, value)}));"
            for part, value in enumerate(values)
        ]

    def enter(self, cell: Cell, values: Sequence[str], turn: str) -> list[str]:
        lines, words = [], self.width + 2
        for part, (value, top) in enumerate(zip(values, _entries(cell.mark, self.marks), strict=True)):
            addend = f"gk_fixed{self.carrier.bits}({to_bits(self.carrier, value)}, {top})"
            lines += _add(f"{cell.total} + {part * words}", addend, words, alone=False)
        return lines

    def settle(self, cell: Cell, values: Sequence[str], each_copy: str) -> list[str]:
        lines = _gather(cell.total, self.marks, self.width + 2, each_copy)
        for part, (value, top) in enumerate(zip(values, _entries(cell.mark, self.marks), strict=True)):
            total = _rounded(self.element, f"gk_settled{self.carrier.bits}({value}, total{part}, top{part})")
            lines += [f"uint top{part} = {top};", f"if (top{part} != 0u) {value} = {total};"]
        return lines


class _PrivateFloatSum(Rule):
    def __init__(self, array: ir.ArrayInput, keeping: Keeping) -> None:
        super().__init__(array, keeping)
        self.words = self.element.parts * 2 * self.width

    def _totals(self, cell: Cell) -> list[str]:
        return [f"{cell.total} + {start}" for start in range(0, self.words, 2 * self.width)]

    def enter(self, cell: Cell, values: Sequence[str], turn: str) -> list[str]:
        pairs = zip(self._totals(cell), values, strict=True)
        return [f"gk_add_alone{self.carrier.bits}({at}, {value});" for at, value in pairs]

    def settle(self, cell: Cell, values: Sequence[str], each_copy: str) -> list[str]:
        add, entry = (
            ("gk_pair_plus", "gk_double_entry") if self.width == 1 else ("gk_pair_sum", "gk_pair_entry")
        )
        before, each, after = [], [], []
        for part, (at, value) in enumerate(zip(self._totals(cell), values, strict=True)):
            before += [f"dvec2 sum{part} = dvec2({value}, 0);", f"uint touched{part} = 0u;"]
            each.append(f"    sum{part} = {add}(sum{part}, {entry}({at}));")
            each.append(f"    touched{part} |= gk_entry({at} + 1);")
            total = _rounded(self.element, f"gk_pair_rounded(sum{part})")
            after.append(f"if (touched{part} != 0u) {value} = {total};")
        return [*before, f"{each_copy} {{", *each, "}", *after]


class _Extreme(Rule):
    """A key is higher the more its value should stay. None is lower than the zeros of the empty ledger."""

    words = 1

    def __init__(self, array: ir.ArrayInput, keeping: Keeping) -> None:
        super().__init__(array, keeping)
        self.marks = self.width - 1
        self.key_type = "uint" if self.width == 1 else "uvec2"
        self.flip = "~" if array.use in ("min", "minimum", "fmin") else ""

    def _key(self, value: str) -> str:
        return self.flip + _in_order(self.carrier, to_bits(self.carrier, value), "key")

    def _is_nan(self, value: str) -> str:
        return f"gk_isnan{'_float64' if self.width == 2 else ''}({value})"

    def _key_to_enter(self, value: str) -> str:
        if not self.carrier.is_float:
            return self._key(value)
        of_nan = "~0u" if self.array.use in ("minimum", "maximum") else "0u"  # the highest key is a NaN's
        return f"({self._is_nan(value)} ? {self.key_type}({of_nan}) : {self._key(value)})"

    def survey(self, cell: Cell, values: Sequence[str], turn: str) -> list[str]:
        return [f"gk_raise({cell.mark}, ({self._key_to_enter(values[0])}).y);"] if self.marks else []

    def enter(self, cell: Cell, values: Sequence[str], turn: str) -> list[str]:
        key = self._key_to_enter(values[0])
        if not self.marks:
            return [f"gk_raise({cell.total}, {key});"]
        return [
            f"{{ uvec2 key = {key}; if (key.y == gk_entry({cell.mark})) gk_raise({cell.total}, key.x); }}"
        ]

    def settle(self, cell: Cell, values: Sequence[str], each_copy: str) -> list[str]:
        (value,), key = values, f"gk_entry({cell.total})"
        wins = f"key > {self._key(value)}"
        if self.marks:
            key, wins = f"uvec2({key}, gk_entry({cell.mark}))", f"gk_lt_uint64({self._key(value)}, key)"
        if self.array.use in ("fmin", "fmax"):
            wins = f"{self._is_nan(value)} ? key != {self.key_type}(0u) : {wins}"
        elif self.carrier.is_float:
            wins += f" && !{self._is_nan(value)}"
        winner = from_bits(self.carrier, _in_order(self.carrier, f"{self.flip}key", "from_key"))
        return [f"{self.key_type} key = {key};", f"if ({wins}) {value} = {winner};"]


def _in_order(carrier: Type, bits: str, direction: str) -> str:
    """From a number's bits to an unsigned integer in the same order ("key"), or back ("from_key")."""
    if carrier.is_float:
        return f"gk_{direction}{carrier.bits}({bits})"
    if carrier.is_signed:
        return f"({bits} ^ {'0x80000000u' if word_count(carrier) == 1 else 'uvec2(0, 0x80000000u)'})"
    return f"({bits})"


class _LastStore(Rule):
    marks = 1

    def __init__(self, array: ir.ArrayInput, keeping: Keeping) -> None:
        super().__init__(array, keeping)
        self.words = self.element.parts * self.width

    def survey(self, cell: Cell, values: Sequence[str], turn: str) -> list[str]:
        return [f"gk_raise({cell.mark}, uint({turn}));"]

    def enter(self, cell: Cell, values: Sequence[str], turn: str) -> list[str]:
        halves = [""] if self.width == 1 else [".x", ".y"]
        words = [to_bits(self.carrier, value) + half for value in values for half in halves]
        stores = " ".join(f"gk_enter({cell.total} + {k}, {word});" for k, word in enumerate(words))
        return [f"if (gk_entry({cell.mark}) == uint({turn})) {{ {stores} }}"]

    def settle(self, cell: Cell, values: Sequence[str], each_copy: str) -> list[str]:
        words = iter(_entries(cell.total, self.words))
        lines = [f"bool is_stored = gk_entry({cell.mark}) != 0u;"]
        for value in values:
            bits = next(words) if self.width == 1 else f"uvec2({next(words)}, {next(words)})"
            lines.append(f"if (is_stored) {value} = {from_bits(self.carrier, bits)};")
        return lines
