"""The typed IR: one function of scalars, in single-assignment form, with structured control flow.

Helpers are inlined and vectors are taken apart before they get here. There are no jumps: `break`,
`continue` and `return` arrive as flags. Every operation is total, so it may be computed for an element
that does not need it; what can go wrong is a separate `Check`.

Nodes compare by identity and are never changed once built. (They are not frozen, because that would
triple the cost of making one.) A value is visible after its statement, in that block and those inside it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, ClassVar, Literal, NamedTuple, NoReturn, TypeAlias, get_args
from weakref import WeakValueDictionary

import numpy as np

from .classes.records import Step
from .classes.schema import PLAIN, Schema
from .errors import Span
from .types import BOOL, INDEX, ArrayType, Type

Number: TypeAlias = bool | int | float


@dataclass(eq=False)
class Value:
    __slots__ = ("__weakref__", "type")
    type: Type


# Leaves: values that belong to no block. Make them with the functions below, which intern them.


@dataclass(eq=False, repr=False, slots=True)
class Const(Value):
    value: Any
    exact: Any  # the value before it was rounded to its type; None if rounded arithmetic has blurred that


@dataclass(eq=False, repr=False, slots=True)
class Undefined(Value):
    """A value that no element will look at, such as a variable on a path that has returned."""


@dataclass(eq=False, repr=False, slots=True)
class Coord(Value):
    """The element's position. Axes count from the last: 0 is `thread.x`, 1 is `thread.y`."""

    axis: int


class Source(NamedTuple):
    """Where the host finds a number that is the same for every element of a call.

    scalar      `Program.scalars[item]`
    length      the length of `axis` (NumPy's numbering) of `Program.arrays[item]`
    extent      the length of the output's `axis`, counted as `Coord` counts
    layout      the target's number `axis` for how it stores array `item`, or the output if `item` is negative
    """

    kind: Literal["scalar", "length", "extent", "layout"]
    item: int = 0
    axis: int = 0


@dataclass(eq=False, repr=False, slots=True)
class Uniform(Value):
    source: Source


_leaves: WeakValueDictionary[object, Any] = WeakValueDictionary()


def _intern(key: object, kind: Callable[..., Value], *fields: object) -> Any:
    leaf = _leaves.get(key)
    if leaf is None:
        leaf = _leaves.setdefault(key, kind(*fields))
    return leaf


def const(type: Type, value: Any) -> Const:
    """`value` as a constant: a float is rounded to the type, and an integer is wrapped."""
    exact: Any
    key: object
    if type.is_float:
        exact = float(value)
        if not isinstance(value, int | float) and not (exact.is_integer() and abs(exact) <= type.exact_to):
            exact = None
        with np.errstate(over="ignore"):
            value = float(type.dtype.type(value))
        key = value.hex(), repr(exact)  # tells -0.0 from 0.0, and makes NaN equal itself
    else:
        key = exact = value = bool(value) if type.is_bool else type.wrap(int(value))
    leaf: Const = _intern((type, key), Const, type, value, exact)
    return leaf


def undefined(type: Type) -> Undefined:
    leaf: Undefined = _intern(type, Undefined, type)
    return leaf


def coord(axis: int) -> Coord:
    leaf: Coord = _intern(axis, Coord, INDEX, axis)
    return leaf


def uniform(type: Type, source: Source) -> Uniform:
    leaf: Uniform = _intern((source, type), Uniform, type, source)
    return leaf


def length(array: int, axis: int) -> Uniform:
    return uniform(INDEX, Source("length", array, axis))


def extent(axis: int) -> Uniform:
    return uniform(INDEX, Source("extent", 0, axis))


TRUE, FALSE = const(BOOL, True), const(BOOL, False)
ZERO, ONE = const(INDEX, 0), const(INDEX, 1)


@dataclass(eq=False, repr=False, slots=True)
class Variable(Value):
    """A value that an `If`, `Loop` or `Call` defines."""

    name: str = ""  # the user's, to make generated code readable


# Statements that are values.


@dataclass(eq=False, repr=False, slots=True)
class Op(Value):
    """An intrinsic applied to values."""

    name: str
    args: tuple[Value, ...]
    span: Span | None


@dataclass(eq=False, repr=False, slots=True)
class Load(Value):
    """An element of `Program.arrays[array]`: one int32 index per axis. Outside the array, any value.

    Its type is the carrier of the array's.
    """

    array: int
    indices: tuple[Value, ...]
    span: Span | None
    part: int = 0  # 1 for the imaginary part of a complex element


@dataclass(eq=False, repr=False, slots=True)
class Recall(Value):
    """As a `Load`, but of the element's own part of a written array. It sees the `Write`s before it."""

    array: int
    indices: tuple[Value, ...]
    span: Span | None
    part: int = 0


@dataclass(eq=False, repr=False, slots=True)
class Table:
    """A local list, flattened, made afresh each time this statement runs."""

    type: Type
    items: tuple[Value, ...]
    written: bool  # whether any Store names it
    span: Span | None

    @property
    def is_constant(self) -> bool:
        return not self.written and all(isinstance(item, Const | Undefined) for item in self.items)


@dataclass(eq=False, repr=False, slots=True)
class Read(Value):
    """An item of a table. Outside the table, any value."""

    table: Table
    index: Value
    span: Span | None


# Statements with effects.


@dataclass(eq=False, repr=False, slots=True)
class Store:
    """Write an item of a table. Outside the table, it may write any item."""

    table: Table
    index: Value
    value: Value
    span: Span | None


@dataclass(eq=False, repr=False, slots=True)
class Write:
    """Change an element of `Program.arrays[array]`, as its `use` says: one int32 index per axis.

    It is inside the array unless a check has failed, and must even then touch no memory outside it.
    """

    array: int
    indices: tuple[Value, ...]
    values: tuple[Value, ...]  # of the array's carrier: two for a complex element
    span: Span | None


class FaultKind(Enum):
    INDEX = "index"
    OVERFLOW = "overflow"
    ZERO_DIVISION = "zero division"
    ASSERTION = "assertion"
    VALUE = "value"  # where Python raises ValueError: a negative shift, `min` of nothing
    LOOP_LIMIT = "loop limit"


@dataclass(frozen=True, slots=True)
class Fault:
    """What to tell the user when a check fails."""

    kind: FaultKind
    cause: str
    span: Span
    kernel: str
    hint: str | None = None
    caller: str | None = None  # the file and line of the kernel's call


@dataclass(eq=False, repr=False, slots=True)
class Check:
    """The call fails with `fault` if any element gets here with `holds` false."""

    holds: Value
    fault: Fault


@dataclass(eq=False, repr=False, slots=True)
class Block:
    statements: tuple[Statement, ...]
    yields: tuple[Value, ...]
    walked: list[Statement] = field(default_factory=list, init=False)  # kept by `walk`, for the next time


@dataclass(eq=False, repr=False, slots=True)
class If:
    """`results` are the yields of the arm taken."""

    condition: Value
    then: Block
    otherwise: Block
    results: tuple[Variable, ...]
    span: Span | None


@dataclass(eq=False, repr=False, slots=True)
class Loop:
    """Every loop is counted; a `while` counts up to its step limit.

    carried = initial
    for index in range(count):
        carried, stop = body.yields[:-1], body.yields[-1]
        if stop: break
    results = carried
    """

    count: Value
    index: Variable
    carried: tuple[Variable, ...]
    initial: tuple[Value, ...]
    body: Block
    results: tuple[Variable, ...]
    span: Span | None
    open_ended: bool = False  # a `while`: `count` is only a limit
    rolled: bool = False  # not the kernel's own: it takes the place of `count` copies of its body


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Native:
    """A function written in GLSL. Each type is a number type and a width: 1, or 2 to 4 for a vector."""

    name: str
    source: str
    parameters: tuple[tuple[Type, int], ...]
    result: tuple[Type, int]
    python: Callable[..., Any] | None
    origin: Span | None  # where the first line of `source` stands in the user's file
    stateful: bool = False  # it has global variables, so each element needs a copy of its own


@dataclass(eq=False, repr=False, slots=True)
class Call:
    """A call of a native function, with vectors spread over `args` and `results`."""

    function: Native
    args: tuple[Value, ...]
    results: tuple[Variable, ...]
    span: Span | None


@dataclass(eq=False, repr=False, slots=True)
class TargetOp:
    """The base of the operations that one target has for itself, and that only its own passes make.

    Like an `Op`, one is total and has no effect, so `prune` and `hoist` can drop or move it unseen.
    """

    args: tuple[Value, ...]
    results: tuple[Variable, ...]
    span: Span | None
    weight: ClassVar[int] = 1  # see `building/cost.py`


Statement: TypeAlias = Op | Load | Recall | Table | Read | Store | Write | Check | If | Loop | Call | TargetOp
_KINDS = frozenset(get_args(Statement))


@dataclass(frozen=True, slots=True)
class Output:
    key: str | None  # in the returned dict; None if the kernel returns one thing
    type: Type  # as it is stored; the program yields its carrier, and only numbers that it holds exactly
    shape: tuple[int, ...]  # the axes that it adds: none for a number. Its items are yielded in C order
    picture: bool = False
    schema: Schema = PLAIN  # of the axes that it adds
    steps: tuple[Step, ...] = ()  # the way to it in a returned dict or record

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def yields(self) -> int:
        """How many values the program yields for it. A real part comes just before its imaginary part."""
        return self.size * self.type.parts


@dataclass(frozen=True, slots=True)
class ScalarInput:
    name: str  # as the user wrote it: `dt`, `params.dt`, `constants.dt`
    type: Type


Use: TypeAlias = Literal["own", "store", "add", "min", "max", "minimum", "maximum", "fmin", "fmax"]


@dataclass(frozen=True, slots=True)
class ArrayInput:
    """An array with a `use` is written, and never loaded. A `Write` of `v` then does this to a cell:

    own       it becomes `v`. The first indices are the element's coordinates, and `Recall` may read it
    store     it becomes the last `v`, in the order of the elements and then of the program
    add       it grows by `v`. An integer's bits are a signed addend, even if the carrier is unsigned
    min       it becomes `v` if `v < cell`, as Python's `min(cell, v)` does; likewise "max"
    minimum   the same, but it also becomes a `v` that is NaN. Only for floats; likewise "maximum"
    fmin      as "min", but a cell that is NaN becomes `v`. Only for floats; likewise "fmax"

    Except for "add", `v` is a number that the stored type holds exactly.
    """

    name: str
    type: ArrayType
    use: Use | None = None
    overflow: Fault | None = None  # if an integer cell's final total does not fit; None wraps it


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Program:
    """A kernel for one combination of types. `body` yields each output's components in turn."""

    name: str
    rank: int
    scalars: tuple[ScalarInput, ...]
    arrays: tuple[ArrayInput, ...]
    outputs: tuple[Output, ...]
    body: Block
    overwrites: bool = False  # an output may lie over an array that each element reads at its own position

    @property
    def written(self) -> tuple[int, ...]:
        """The numbers of the arrays that it may change."""
        return tuple([number for number, array in enumerate(self.arrays) if array.use])


def assert_never(node: NoReturn) -> NoReturn:
    """The last case of a `match` on nodes: mypy objects if one can get here. `typing`'s needs Python 3.11."""
    raise AssertionError(f"this code does not know a {type(node).__name__}")


def blocks_of(statement: Statement) -> tuple[Block, ...]:
    if type(statement) is If:
        return statement.then, statement.otherwise
    if type(statement) is Loop:
        return (statement.body,)
    # Every walk comes by here, so no pass can overlook a new kind.
    if type(statement) not in _KINDS and not isinstance(statement, TargetOp):
        raise AssertionError(f"{type(statement).__name__} is not a statement")
    return ()


def operands_of(statement: Statement) -> tuple[Value, ...]:
    """The values that a statement reads, leaving out those read inside its blocks."""
    match statement:
        case Op() | Call() | TargetOp():
            return statement.args
        case Load() | Recall():
            return statement.indices
        case Check():
            return (statement.holds,)
        case If():
            return (statement.condition,)
        case Loop():
            return (statement.count, *statement.initial)
        case Table():
            return statement.items
        case Read():
            return (statement.index,)
        case Store():
            return statement.index, statement.value
        case Write():
            return (*statement.indices, *statement.values)
        case _:
            assert_never(statement)


def walk(block: Block) -> Iterator[Statement]:
    """Every statement, nested ones too, in program order."""
    return iter(block.walked) if block.walked else _first_walk(block)


def _first_walk(block: Block) -> Iterator[Statement]:
    pending, found = list(reversed(block.statements)), []
    while pending:
        found.append(statement := pending.pop())
        yield statement
        if type(statement) is not Op:  # as most are
            for inner in reversed(blocks_of(statement)):
                pending.extend(reversed(inner.statements))
    block.walked = found


def values_read(block: Block) -> set[Value]:
    """Every value that a statement reads or a block yields, at any depth."""
    found = set(block.yields)
    for statement in walk(block):
        if type(statement) is Op:
            found.update(statement.args)
            continue
        found.update(operands_of(statement))
        for inner in blocks_of(statement):
            found.update(inner.yields)
    return found


def reachable(starts: Iterable[object], edges: Mapping[object, Iterable[object]]) -> set[object]:
    """`starts`, and every node that `edges` lead to from them."""
    found, pending = set(), list(starts)
    for node in pending:
        if node not in found:
            found.add(node)
            if node in edges:
                pending += edges[node]
    return found
