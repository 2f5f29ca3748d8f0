"""Writes the text of one LLVM function: instructions, blocks and loops, on scalars and on vectors."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from ..types import Type

_FLOATS = {32: "float", 64: "double"}
_BITS = {name: bits for bits, name in _FLOATS.items()}
_UNLIKELY = '!prof !{!"branch_weights", i32 1, i32 2000}'


class Register(NamedTuple):
    """An operand: a name or a constant. It is a scalar if its width is 1."""

    element: str
    width: int
    text: str

    @property
    def type(self) -> str:
        return vector_type(self.element, self.width)

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def vector_type(element: str, width: int) -> str:
    return element if width == 1 else f"<{width} x {element}>"


def element_of(type: Type) -> str:
    return "i1" if type.is_bool else stored_element_of(type)


def stored_element_of(type: Type) -> str:
    """In memory a bool is a byte, a float16 is its bits, and a complex number is two floats."""
    bits = type.bits // type.parts
    return _FLOATS[bits] if type.carrier.is_float and bits in _FLOATS else f"i{bits}"


def bytes_of(element: str) -> int:
    return (_BITS.get(element) or int(element[1:])) // 8


def literal(element: str, number: float) -> Register:
    if element in _BITS:
        text = "0x" + struct.pack(">d", number).hex()
    else:
        text = str(bool(number)).lower() if element == "i1" else str(int(number))
    return Register(element, 1, text)


def literals(element: str, numbers: Sequence[float]) -> Register:
    items = ", ".join([str(literal(element, number)) for number in numbers])
    return Register(element, len(numbers), f"<{items}>")


def zeros(element: str, width: int) -> Register:
    return literal(element, 0) if width == 1 else Register(element, width, "zeroinitializer")


TRUE, FALSE = literal("i1", True), literal("i1", False)


@dataclass(slots=True)
class Loop:
    """An open loop, whose body runs at least once. The body sets `following` and `again`."""

    carried: list[Register]
    following: Sequence[Register] = ()
    again: Register = FALSE


class _Opening(NamedTuple):
    names: int  # how many were given out before the loop
    line: int  # which is kept for what moves ahead of it


class Writer:
    """An instruction without effects is written once: asking again gives the visible result."""

    def __init__(self) -> None:
        self.label = "entry"
        self.globals: dict[str, None] = {}  # the lines that the module needs outside the function
        self._allocations: list[str] = []
        self._lines: list[str] = []
        self._exits: dict[Register | int, str] = {}
        self._known: dict[object, Register] = {}
        self._count = 0
        self._open: list[_Opening] = []  # the loops that are being written, outermost first
        self._ages: dict[str, int] = {}  # the count as of which each result is known

    def function(self, header: str, result: Register | int = 0) -> str:
        exits = [f"{label}:\n{_returning(code)}" for code, label in self._exits.items()]
        return "\n".join(
            [header + " {", "entry:", *self._allocations, *self._lines, _returning(result), *exits, "}"]
        )

    def name(self) -> str:
        self._count += 1
        name = f"%v{self._count}"
        self._ages[name] = self._count
        return name

    def write(self, *lines: str) -> None:
        self._lines += lines

    def recall(self, key: object) -> Register | None:
        return self._known.get(key)

    def remember(self, key: object, result: Register) -> Register:
        self._known[key] = result
        return result

    def effect(self, element: str, width: int, instruction: str) -> Register:
        """An instruction whose result may differ each time."""
        result = Register(element, width, self.name())
        self._lines.append(f"{result.text} = {instruction}")
        return result

    def pure(self, element: str, width: int, instruction: str) -> Register:
        return self.recall(instruction) or self.remember(
            instruction, self.effect(element, width, instruction)
        )

    def _total(self, element: str, width: int, instruction: str, *operands: Register) -> Register:
        """A pure instruction that cannot trap."""
        result = self.recall(instruction)
        if result is None:
            result = self.remember(instruction, Register(element, width, self.name()))
            self.define(result, [f"{result.text} = {instruction}"], operands)
        return result

    def define(self, result: Register, lines: Sequence[str], operands: Sequence[Register]) -> None:
        """Write lines that cannot trap. Those of a scalar go ahead of the loops that do not change it.

        llvmlite has no pass for that, and the code generator leaves whatever depends on a comparison.
        """
        if result.width == 1:
            age = max([self._ages.get(operand.text, 0) for operand in operands])
            for loop in self._open:
                if loop.names >= age:
                    self._ages[result.text] = loop.names
                    self._lines[loop.line] += "\n" + "\n".join(lines)
                    return
        self._lines += lines

    def allocate(self, type: str) -> Register:
        pointer = Register("ptr", 1, self.name())
        self._allocations.append(f"{pointer.text} = alloca {type}, align 64")
        return pointer

    def constant(self, element: str, numbers: Sequence[float]) -> Register:
        """A pointer to constants."""
        name = "@" + self.name()[1:]
        items = ", ".join([str(literal(element, number)) for number in numbers])
        self.globals[f"{name} = private unnamed_addr constant [{len(numbers)} x {element}] [{items}]"] = None
        return Register("ptr", 1, name)

    def call(self, result: str, name: str, overloads: Iterable[Register], *args: Register) -> str:
        """The text of a call of one of LLVM's intrinsics, whose name includes the types of `overloads`."""
        for operand in overloads:
            element = {"float": "f32", "double": "f64", "ptr": "p0"}.get(operand.element, operand.element)
            name += f".{element}" if operand.width == 1 else f".v{operand.width}{element}"
        self.globals[f"declare {result} @llvm.{name}({', '.join([arg.type for arg in args])})"] = None
        return f"call {result} @llvm.{name}({', '.join(map(str, args))})"

    # Arithmetic. A scalar beside a vector is spread over its lanes.

    def splat(self, value: Register, width: int) -> Register:
        if value.width >= width:
            return value
        if not value.text.startswith("%"):
            return Register(value.element, width, f"splat ({value})")
        blank = zeros(value.element, width)
        return self.shuffle(
            self.pure(value.element, width, f"insertelement {blank}, {value}, i32 0"), [0] * width
        )

    def _alike(self, a: Register, b: Register | int) -> tuple[Register, Register]:
        b = literal(a.element, b) if isinstance(b, int) else b
        return self.splat(a, b.width), self.splat(b, a.width)

    def binary(self, name: str, a: Register, b: Register | int) -> Register:
        if b == {"add": 0, "sub": 0, "mul": 1, "udiv": 1}.get(name):
            return a
        a, b = self._alike(a, b)
        if name in ("smin", "smax", "umin"):
            return self._total(a.element, a.width, self.call(a.type, name, [a], a, b), a, b)
        if name.endswith(("div", "rem")):
            return self.pure(a.element, a.width, f"{name} {a}, {b.text}")
        return self._total(a.element, a.width, f"{name} {a}, {b.text}", a, b)

    def compare(self, name: str, a: Register, b: Register | int) -> Register:
        a, b = self._alike(a, b)
        return self._total("i1", a.width, f"icmp {name} {a}, {b.text}", a, b)

    def select(self, condition: Register, a: Register, b: Register) -> Register:
        if condition == TRUE or a == b:
            return a
        a, b = self._alike(self.splat(a, condition.width), b)
        return self._total(a.element, a.width, f"select {condition}, {a}, {b}", condition, a, b)

    def cast(self, name: str, value: Register, element: str) -> Register:
        type = vector_type(element, value.width)
        return self._total(element, value.width, f"{name} {value} to {type}", value)

    def shuffle(self, a: Register, picks: Sequence[int], b: Register | None = None) -> Register:
        """The lanes of `a`, followed by those of `b` or by zeros, in another order."""
        b = b or zeros(a.element, a.width)
        return self.pure(a.element, len(picks), f"shufflevector {a}, {b}, {literals('i32', picks)}")

    def concatenate(self, parts: Sequence[Register]) -> Register:
        """Vectors of one width as one. Zeros make their number up to a power of two."""
        while len(parts) > 1:
            pairs = zip(parts[::2], [*parts[1::2], None], strict=False)
            parts = [self.shuffle(a, range(2 * a.width), b) for a, b in pairs]
        return parts[0]

    # Masks. `TRUE` stands for all lanes.

    def both(self, a: Register, b: Register) -> Register:
        return b if a == TRUE else a if b == TRUE else self.binary("and", a, b)

    def negate(self, mask: Register) -> Register:
        return {TRUE: FALSE, FALSE: TRUE}.get(mask) or self.binary("xor", mask, TRUE)

    def any(self, masks: Iterable[Register]) -> Register:
        """Whether any lane of any of these is set."""
        union, *others = dict.fromkeys(masks)
        for mask in others:
            union = self.binary("or", union, mask)
        if union.width == 1:
            return union
        return self.compare("ne", self.pure(f"i{union.width}", 1, f"bitcast {union} to i{union.width}"), 0)

    # Memory. Nothing is assumed of a pointer's alignment beyond that of an element.

    def offset(self, pointer: Register, element: str, by: Register | int) -> Register:
        if by == 0:
            return pointer
        by = literal("i64", by) if isinstance(by, int) else by
        return self._total("ptr", by.width, f"getelementptr {element}, {pointer}, {by}", pointer, by)

    def load(self, pointer: Register, element: str, width: int, mask: Register = TRUE) -> str:
        """The text of a load. Lanes outside the mask read nothing. A vector of pointers is gathered."""
        blank, alignment = zeros(element, width), bytes_of(element)
        if mask == TRUE and pointer.width == 1:
            return f"load {blank.type}, {pointer}, align {alignment}"
        name = "masked.load" if pointer.width == 1 else "masked.gather"
        args = pointer, literal("i32", alignment), self.splat(mask, width), blank
        return self.call(blank.type, name, [blank, pointer], *args)

    def store(self, pointer: Register, value: Register, mask: Register = TRUE) -> None:
        alignment = bytes_of(value.element)
        if mask == TRUE and pointer.width == 1:
            self.write(f"store {value}, {pointer}, align {alignment}")
            return
        name = "masked.store" if pointer.width == 1 else "masked.scatter"
        args = value, pointer, literal("i32", alignment), self.splat(mask, value.width)
        self.write(self.call("void", name, [value, pointer], *args))

    def prefetch(self, pointer: Register) -> None:
        if self.recall(("prefetch", pointer)) is None:
            self.remember(("prefetch", pointer), pointer)
            for_reading, into_every_cache, as_data = (literal("i32", number) for number in (0, 3, 1))
            self.write(
                self.call("void", "prefetch", [pointer], pointer, for_reading, into_every_cache, as_data)
            )

    def to_stored(self, value: Register) -> Register:
        return self.cast("zext", value, "i8") if value.element == "i1" else value

    def from_stored(self, value: Register, type: Type) -> Register:
        return self.compare("ne", value, 0) if type.is_bool else value

    # Control flow.

    def new_label(self) -> str:
        return "b" + self.name()[2:]

    def begin(self, label: str) -> None:
        self.label = label
        self._lines.append(f"{label}:")

    def jump(self, label: str) -> None:
        self._lines.append(f"br label %{label}")

    def branch(self, condition: Register, then: str, otherwise: str) -> None:
        self._lines.append(f"br {condition}, label %{then}, label %{otherwise}")

    def return_if(self, condition: Register, code: Register | int) -> None:
        label, exit = self.new_label(), self._exits.setdefault(code, f"exit{len(self._exits)}")
        self._lines.append(f"br {condition}, label %{exit}, label %{label}, {_UNLIKELY}")
        self.begin(label)

    def phi(self, *incoming: tuple[Register, str]) -> Register:
        first = incoming[0][0]
        pairs = ", ".join([f"[{value.text}, %{label}]" for value, label in incoming])
        return self.pure(first.element, first.width, f"phi {first.type} {pairs}")

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Code that may not run, so that its results cannot be used again afterwards."""
        visible = len(self._known)
        yield
        while len(self._known) > visible:
            self._known.popitem()

    @contextmanager
    def when(self, condition: Register) -> Iterator[None]:
        then, after = self.new_label(), self.new_label()
        self.branch(condition, then, after)
        self.begin(then)
        with self.scope():
            yield
        self.jump(after)
        self.begin(after)

    @contextmanager
    def loop(self, *initial: Register) -> Iterator[Loop]:
        before, head, after = self.label, self.new_label(), self.new_label()
        self._open.append(_Opening(self._count, len(self._lines)))
        self._lines.append("")
        self.jump(head)
        self.begin(head)
        place = len(self._lines)
        self._lines.append("")
        loop = Loop([value._replace(text=self.name()) for value in initial])
        yield loop
        self._open.pop()
        self._lines[place] = "\n".join(
            f"{carried.text} = phi {first.type} [{first.text}, %{before}], [{next.text}, %{self.label}]"
            for carried, first, next in zip(loop.carried, initial, loop.following, strict=True)
        )
        self.branch(loop.again, head, after)
        self.begin(after)

    @contextmanager
    def count(self, start: Register, stop: Register, step: int = 1) -> Iterator[Register]:
        """A loop over a range that is not empty."""
        with self.loop(start) as loop:
            yield loop.carried[0]
            loop.following = [self.binary("add", loop.carried[0], step)]
            loop.again = self.compare("slt", loop.following[0], stop)


def _returning(code: Register | int) -> str:
    return f"ret {literal('i32', code) if isinstance(code, int) else code}"
