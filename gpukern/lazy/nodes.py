"""The graph of recorded work: nodes, and the operations that say how each is computed."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from functools import cache
from math import prod
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.formulas.expressions import SharingBuilder, Value
from gpukern_transpiler.types import Type

from ..core.form import Array, Form, Shape, form_of
from ..storage.storage import Reference

T = TypeVar("T")
Parts: TypeAlias = tuple[Value, ...]  # an element as its carrier, or as two if it is complex
Position: TypeAlias = tuple[Value, ...]  # an int32 for each axis

REMEMBERED = 4096  # operations of each kind. Schedules are found by the identities of their operations
NEVER = 2**62


class Node:
    """An array's values, which never change. It is pending until it has a `reference` to their storage."""

    __slots__ = (
        "__weakref__",
        "form",
        "operands",
        "operation",
        "reference",
        "scalars",
        "seen",
        "time",
        "value",
    )
    scalars: tuple[Any, ...]  # set only for a kernel's call

    def __init__(self, operation: Operation, operands: tuple[Node, ...] = (), value: Any = None) -> None:
        self.operation = operation
        self.operands = operands
        self.form = operation.form
        self.reference: Reference | None = None
        self.value = value  # a number's, or the host's copy of a small array that it has read
        self.seen = False  # it has been computed in passing, and not stored
        self.time = NEVER  # how many nodes had been given to cells before it was


class Reach(NamedTuple):
    """How an operation reads an operand, if not simply at its own position."""

    key: Hashable  # equal for those that read the same places
    repeats: bool = False  # it reads some elements more than once
    skips: bool = False  # it may leave some unread
    passes: int = 0  # of the loop in which it reduces them


class Lowerer(Protocol):
    """What an operation can ask of the program that is being built. See `lowering.py`."""

    build: SharingBuilder
    can_fault: bool  # some operation of the program can
    in_host_memory: bool

    def element(self, slot: int, position: Position) -> Parts:
        """An operand's element, loaded or computed."""

    def flat_element(self, slot: int, index: Value) -> Parts | None:
        """The same by its index in C order, if that takes no division."""

    def constant(self, number: int) -> Value:
        """An int32 that is compiled in."""

    def size(self, number: int, along: Value | None = None) -> Value:
        """An int32 that is not. `along` is an index that it will be compared with."""

    def start(self, slot: int, length: int) -> Value:
        """An operand that is an int32 number in `range(length)`."""

    def scalars_of(self, slot: int, types: Sequence[Type], bounds: Mapping[int, Any]) -> Sequence[Value]:
        """A uniform for each of a node's `scalars`. Some have bounds, by their numbers."""

    def array(self, slot: int) -> int | None:
        """An operand's number among the program's arrays; None if it is computed."""

    def scoped(self, work: Callable[[], T]) -> T:
        """`work()`, for work inside a branch or a loop, whose elements are not visible after it."""

    def together(self, slot: int) -> list[tuple[int, Operation, tuple[int, ...]]]:
        """The slot, operation and operands of each reduction that can share this one's loop, itself first."""

    def remember(self, slot: int, position: Position, parts: Parts) -> None: ...


class Emit(Protocol):
    def __call__(self, operation: Operation, *operands: int) -> int:
        """Add a step to a schedule, and give its slot."""


class Operation:
    """A way to compute an array from operands of given forms. It holds no values, so nodes share it."""

    name: str
    form: Form
    cost = 0  # for one element, roughly in additions. One that costs nothing only moves an index
    fault: ir.Fault | None = None
    passes = 0  # of its loops
    is_kept = False  # it is always stored
    spreads = False  # if its operands are small, it takes less room to compute it again than to store it
    has_numpy = True
    own_axes = 0  # its last ones, along which one element of a program computes all the results
    family: Hashable = None  # shared by the outputs of a call that has several, as its operands are
    is_kernel = False

    @property
    def work(self) -> int:
        """How many elements it goes through."""
        return self.form.size

    @property
    def is_free(self) -> bool:
        """Whether it only moves an index, so that nothing is gained by storing it."""
        return not self.cost and type(self).expand is Operation.expand

    def interpret(self, *operands: Array) -> Array:
        """The result by NumPy, which may share an operand's memory but must not change it.

        An operation with a `fault` raises IndexError or ValueError for it.
        """
        raise NotImplementedError

    def lower(self, to: Lowerer, slot: int, operands: tuple[int, ...], position: Position) -> Parts:
        """One element of the result, as IR."""
        raise NotImplementedError

    def reach(self, operand: int) -> Reach | None:
        return None

    def why_apart(self, paths: Sequence[Sequence[Reach]], others: Iterable[Operation]) -> str | None:
        """Why it must be stored, if programs with those other operations read it by these paths."""
        return None

    def alone(self, steps: Sequence[Any], outputs: list[int], computed: Container[int]) -> Any:
        """How to launch a program whose first output it is, if that needs no compiling. It may sort them."""
        return None

    def expand(self, emit: Emit, operands: tuple[int, ...]) -> int:
        """The steps that a compiled schedule has in its place."""
        return emit(self, *operands)


class Source(Operation):
    """What a schedule has for a node that is stored."""

    name, work = "source", 0

    def __init__(self, form: Form) -> None:
        self.form = form


class Number(Operation):
    """A number from the host. It becomes a uniform, so another value needs no other program."""

    name = "number"

    def __init__(self, type: Type) -> None:
        self.form = form_of((), type)


_number_of = cache(Number)


def number(value: Any, type: Type) -> Node:
    """A node of shape (). An integer has to fit the type."""
    if type.is_float and type.bits >= 32 and -3e38 < value < 3e38:
        return Node(_number_of(type), (), float(value))  # it is rounded on its way to the device
    with np.errstate(over="ignore"):
        return Node(_number_of(type), (), type.dtype.type(value).item())


def broadcast_position(position: Position, shape: Shape, of: Shape) -> Position:
    """Where an operand of that `shape` is read, for a result whose shape is `of`."""
    extra = len(of) - len(shape)
    if not extra and shape == of:
        return position
    pairs = zip(position[extra:], shape, of[extra:], strict=True)
    return tuple(index if own == whole else index.like(0) for index, own, whole in pairs)


def broadcast_reach(form: Form, of: Shape) -> Reach | None:
    return None if form.shape == of else Reach((form.shape, of), repeats=form.size < prod(of))
