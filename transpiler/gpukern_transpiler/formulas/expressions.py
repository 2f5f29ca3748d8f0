"""Formulas written with Python's operators, which leave IR behind as they are evaluated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .. import ir
from ..building.builder import Builder
from ..types import F64, U32, Type

Operand: TypeAlias = "Value | float"


def _operator(name: str) -> tuple[Callable[[Value, Operand], Value], ...]:
    """The method for an operator, and the one for its reflection."""
    return (lambda a, b: a.apply(name, b)), (lambda b, a: b.like(a).apply(name, b))


class Value:
    """A value of the IR, with its builder. A Python number that meets one takes its type."""

    def __init__(self, build: Builder, node: ir.Value) -> None:
        self.build, self.node, self.type = build, node, node.type

    @property
    def known(self) -> Any:
        """Its number if it is a constant, or else None."""
        return self.node.value if type(self.node) is ir.Const else None

    def constant(self, type: Type, number: Operand) -> Value:
        return number if isinstance(number, Value) else Value(self.build, ir.const(type, number))

    def like(self, other: Operand) -> Value:
        return self.constant(self.type, other)

    def apply(self, name: str, *others: Operand) -> Value:
        """The intrinsic of that name, with this as its first operand."""
        return Value(self.build, self.build.op(name, self.node, *[self.like(x).node for x in others]))

    def to(self, type: Type) -> Value:
        return self if type is self.type else self.apply(f"to_{type.name}")

    __add__, __radd__ = _operator("add")
    __sub__, __rsub__ = _operator("sub")
    __mul__, __rmul__ = _operator("mul")
    __truediv__, __rtruediv__ = _operator("div")
    __and__, __rand__ = _operator("and")
    __or__, __ror__ = _operator("or")
    __xor__, __rxor__ = _operator("xor")
    __lshift__, __rlshift__ = _operator("shl")
    __rshift__, __rrshift__ = _operator("shr")

    def __neg__(self) -> Value:
        return self.apply("neg")

    def __invert__(self) -> Value:
        return self.apply("not")

    def __abs__(self) -> Value:
        return self.apply("abs")

    def __lt__(self, other: Operand) -> Value:
        return self.apply("lt", other)

    def __le__(self, other: Operand) -> Value:
        return self.apply("le", other)

    def __gt__(self, other: Operand) -> Value:
        return self.apply("gt", other)

    def __ge__(self, other: Operand) -> Value:
        return self.apply("ge", other)

    def __eq__(self, other: Any) -> Value:  # type: ignore[override]
        return self.apply("eq", other)

    def __ne__(self, other: Any) -> Value:  # type: ignore[override]
        return self.apply("ne", other)

    def __bool__(self) -> bool:
        raise TypeError("a value is not known until the code runs: use `where`")


def intrinsic(name: str) -> Callable[..., Value]:
    return lambda first, *others: first.apply(name, *others)


sqrt, floor, trunc, rint, copysign = map(intrinsic, ("sqrt", "floor", "trunc", "rint", "copysign"))
isnan, isinf, isfinite, signbit = map(intrinsic, ("isnan", "isinf", "isfinite", "signbit"))
high_word, low_word = map(intrinsic, ("high_word", "low_word"))


def from_words(high: Value, low: Operand = 0) -> Value:
    return high.to(U32).apply("from_words", low)


def multiply_add(a: Value, b: Operand, c: Operand) -> Value:
    """a * b + c, rounded once or twice. A formula must be right either way."""
    return a.apply("multiply_add", b, c) if a.type.is_wide else a * b + c


def where(condition: Value, yes: Operand, no: Operand, type: Type = F64) -> Value:
    """`type` is that of the result where both choices are Python's numbers."""
    type = next((x.type for x in (yes, no) if isinstance(x, Value)), type)
    return condition.apply("select", condition.constant(type, yes), condition.constant(type, no))


def at_most(x: Value, limit: Operand) -> Value:
    """A NaN in `x` stays, here and in `at_least`."""
    return where(x > limit, limit, x)


def at_least(x: Value, limit: Operand) -> Value:
    return where(x < limit, limit, x)


def clamp(x: Value, low: Operand, high: Operand) -> Value:
    return at_most(at_least(x, low), high)


def negated_if(condition: Value, x: Value) -> Value:
    return where(condition, -x, x)


def _horner(x: Value, coefficients: Sequence[Operand]) -> Value:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = multiply_add(total, x, coefficient)
    return total


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The constant term comes first.

    Each step of Horner's rule waits for the last. So the later terms, whose roundings matter little, are
    taken in pairs, which halves the wait.
    """
    if len(coefficients) < 7:
        return _horner(x, coefficients)
    first = len(coefficients) % 2 or 2
    pairs = [_horner(x, coefficients[k : k + 2]) for k in range(first, len(coefficients), 2)]
    return _horner(x, [*coefficients[:first], _horner(x * x, pairs)])


Arm: TypeAlias = Callable[[], Sequence[Value]]


def branch(condition: Value, then: Arm, otherwise: Arm) -> Sequence[Value]:
    """As `where`, but most targets skip an arm that no neighbouring element takes."""
    if condition.known is not None:
        return then() if condition.known else otherwise()
    build = condition.build
    blocks = []
    for arm in (then, otherwise):
        build.begin()
        blocks.append(build.end([value.node for value in arm()]))
    return [Value(build, node) for node in build.branch(condition.node, blocks[0], blocks[1])]


class SharingBuilder(Builder):
    """A builder merges equal operations, but not equal branches. This one can be told to."""

    def once(self, key: object, make: Arm) -> Sequence[Value]:
        if key not in self._known:
            self._known[key] = make()
        values: Sequence[Value] = self._known[key]
        return values


def shared(formula: Callable[..., Sequence[Value]], *operands: Value) -> Sequence[Value]:
    """The results of a formula that branches. It is not written again where they are still visible."""
    build = operands[0].build
    assert isinstance(build, SharingBuilder)
    return build.once((formula, *[x.node for x in operands]), lambda: formula(*operands))
