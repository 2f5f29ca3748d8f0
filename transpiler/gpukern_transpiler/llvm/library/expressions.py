"""Formulas written with Python's operators, which leave LLVM instructions behind as they are evaluated."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from typing import Any, TypeAlias

from ...types import BOOL, Type
from ..target import Target

Operand: TypeAlias = "Value | float"

_INTEGER_CONSTANT = re.compile(r"(?:splat \(i\d+ )?(-?\d+)\)?")


class Code:
    """A run of instructions on vectors of one width."""

    def __init__(self, target: Target, width: int, definitions: dict[str, str], prefix: str) -> None:
        self.target, self.width = target, width
        self.definitions = definitions  # of the whole module, by name
        self.lines: list[str] = []
        self.block = "entry"
        self._prefix = prefix
        self._count = 0

    def type_name(self, type: Type) -> str:
        return _lane_name(type) if self.width == 1 else f"<{self.width} x {_lane_name(type)}>"

    def fresh_name(self) -> str:
        self._count += 1
        return f"{self._prefix}.{self._count}"

    def emit(self, type: Type, instruction: str) -> Value:
        name = self.fresh_name()
        self.lines.append(f"{name} = {instruction}")
        return Value(self, type, name)

    def constant(self, type: Type, number: float) -> Value:
        if type.is_float:  # LLVM writes a float of either size as the bits of a double
            text = "0x" + struct.pack(">d", float(type.dtype.type(number))).hex()
        else:
            text = str(int(number) if type.is_bool else type.wrap(int(number)))
        return Value(self, type, text if self.width == 1 else f"splat ({_lane_name(type)} {text})")

    def from_memory(self, constant: Value) -> Value:
        """A vector of one number, by a load of its own, which LLVM neither merges with others nor moves."""
        name = f"@gk.{self.width}x{constant.text.split()[-1].rstrip(')')}"
        self.definitions[name] = f"{name} = internal constant {constant.typed}, align 32"
        return self.emit(
            constant.type, f"load volatile {self.type_name(constant.type)}, ptr {name}, align 32"
        )

    def builtin(self, name: str, *operands: Value, flag: bool = False) -> Value:
        """One of LLVM's own intrinsics. With `flag`, it takes a last operand that would allow poison."""
        type = operands[0].type
        lane = f"{'f' if type.is_float else 'i'}{type.bits}"
        name = f"@llvm.{name}.{lane if self.width == 1 else f'v{self.width}{lane}'}"
        parameters = ", ".join([self.type_name(x.type) for x in operands] + ["i1"] * flag)
        self.definitions[name] = f"declare {self.type_name(type)} {name}({parameters})"
        arguments = ", ".join([x.typed for x in operands] + ["i1 false"] * flag)
        return self.emit(type, f"call {self.type_name(type)} {name}({arguments})")

    def lines_that_define(self, name: str, value: Value) -> list[str]:
        if self.lines and self.lines[-1].startswith(f"{value.text} = "):
            return [*self.lines[:-1], name + self.lines[-1].removeprefix(value.text)]
        return [*self.lines, f"{name} = bitcast {value.typed} to {self.type_name(value.type)}"]


def _lane_name(type: Type) -> str:
    if type.is_float:
        return {32: "float", 64: "double"}[type.bits]
    return "i1" if type.is_bool else f"i{type.bits}"


def _operator(integer: str, real: str = "") -> tuple[Callable[[Value, Operand], Value], ...]:
    """The method for an operator, and the one for its reflection."""

    def forward(a: Value, b: Operand) -> Value:
        return a.binary(real if a.type.is_float else integer, b)

    return forward, lambda b, a: forward(b.like(a), b)


class Value:
    """A scalar or a vector. A Python number that meets one takes its type. Integers wrap."""

    def __init__(self, code: Code, type: Type, text: str) -> None:
        self.code, self.type, self.text = code, type, text

    @property
    def typed(self) -> str:
        return f"{self.code.type_name(self.type)} {self.text}"

    @property
    def known(self) -> int | None:
        """The integer in every lane, if it is a constant."""
        match = _INTEGER_CONSTANT.fullmatch(self.text)
        return self.type.wrap(int(match[1])) if match else None

    def like(self, other: Operand) -> Value:
        return other if isinstance(other, Value) else self.code.constant(self.type, other)

    def binary(self, instruction: str, other: Operand) -> Value:
        return self.code.emit(self.type, f"{instruction} {self.typed}, {self.like(other).text}")

    __add__, __radd__ = _operator("add", "fadd")
    __sub__, __rsub__ = _operator("sub", "fsub")
    __mul__, __rmul__ = _operator("mul", "fmul")
    __truediv__, __rtruediv__ = _operator("", "fdiv")
    __and__, __rand__ = _operator("and")
    __or__, __ror__ = _operator("or")
    __xor__, __rxor__ = _operator("xor")

    def __lshift__(self, count: Operand) -> Value:
        """The count must be less than the number of bits, here and in `>>`."""
        return self.binary("shl", count)

    def __rshift__(self, count: Operand) -> Value:
        return self.binary("ashr" if self.type.is_signed else "lshr", count)

    def __neg__(self) -> Value:
        return self.code.emit(self.type, f"fneg {self.typed}") if self.type.is_float else 0 - self

    def __invert__(self) -> Value:
        return self ^ (True if self.type.is_bool else -1)

    def __abs__(self) -> Value:
        if self.type.is_float:
            return self.code.builtin("fabs", self)
        return self.code.builtin("abs", self, flag=True) if self.type.is_signed else self

    def _compare(self, relation: str, other: Operand) -> Value:
        if self.type.is_float:
            test = "fcmp une" if relation == "ne" else f"fcmp o{relation}"
        else:
            sign = "" if relation in ("eq", "ne") else "s" if self.type.is_signed else "u"
            test = f"icmp {sign}{relation}"
        return self.code.emit(BOOL, f"{test} {self.typed}, {self.like(other).text}")

    def __lt__(self, other: Operand) -> Value:
        return self._compare("lt", other)

    def __le__(self, other: Operand) -> Value:
        return self._compare("le", other)

    def __gt__(self, other: Operand) -> Value:
        return self._compare("gt", other)

    def __ge__(self, other: Operand) -> Value:
        return self._compare("ge", other)

    def __eq__(self, other: Any) -> Value:  # type: ignore[override]
        return self._compare("eq", other)

    def __ne__(self, other: Any) -> Value:  # type: ignore[override]
        return self._compare("ne", other)

    def __bool__(self) -> bool:
        raise TypeError("a value is not known until the code runs: use `where`")

    def to(self, type: Type) -> Value:
        """Converted, as by NumPy's `astype`. A float that an integer type cannot hold gives any value."""
        source = self.type
        if source.is_float and not type.is_float:
            whole = self._cast("fptosi" if type.is_signed else "fptoui", type)
            return self.code.emit(type, f"freeze {whole.typed}")
        if type.is_float and not source.is_float:
            return self._cast("sitofp" if source.is_signed else "uitofp", type)
        if type.bits == source.bits:
            return Value(self.code, type, self.text)
        if type.bits < source.bits:
            return self._cast("fptrunc" if type.is_float else "trunc", type)
        return self._cast("fpext" if type.is_float else "sext" if source.is_signed else "zext", type)

    def view(self, type: Type) -> Value:
        """The same bits, as another type of the same size."""
        return self._cast("bitcast", type)

    def _cast(self, instruction: str, type: Type) -> Value:
        return self.code.emit(type, f"{instruction} {self.typed} to {self.code.type_name(type)}")


def where(condition: Value, yes: Operand, no: Operand) -> Value:
    """At least one of the choices is a `Value`."""
    model = yes if isinstance(yes, Value) else no
    assert isinstance(model, Value)
    choices = f"{model.like(yes).typed}, {model.like(no).typed}"
    return model.code.emit(model.type, f"select {condition.typed}, {choices}")


def at_most(x: Value, limit: Operand) -> Value:
    """A NaN in `x` stays, here and in `at_least`."""
    return where(x > limit, limit, x)


def at_least(x: Value, limit: Operand) -> Value:
    return where(x < limit, limit, x)


def clamp(x: Value, low: Operand, high: Operand) -> Value:
    return at_most(at_least(x, low), high)


def multiply_add(a: Value, b: Operand, c: Operand) -> Value:
    """a * b + c, rounded once where the processor can and twice elsewhere."""
    return a.code.builtin("fma", a, a.like(b), a.like(c)) if a.code.target.has_fma else a * b + c
