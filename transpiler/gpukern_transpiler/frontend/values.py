"""What an expression stands for while a kernel is being compiled.

Only `Scalar` holds a number of the IR. Everything else is structure that is gone by the time the IR is done.
Variables are defined here too, because they hold values and a function or a list refers back to them.
"""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from .. import ir
from ..classes.schema import PLAIN, Schema
from ..errors import CompileError
from ..interface import Guard, Path
from ..types import ArrayType, Type

if TYPE_CHECKING:
    from ..source import FunctionSource


class Known(NamedTuple):
    """A number's value in this call, and the guards that would make it the value in every call."""

    value: Any
    guards: frozenset[Guard]


@dataclass(eq=False, repr=False, slots=True)
class Literal:
    """A Python number, in Python's precision until it meets a number of the IR."""

    value: Any
    enum: type[Enum] | None = None  # of which it is a member, such as an `IntEnum`


@dataclass(eq=False, repr=False, slots=True)
class Input:
    """A number from the host. It becomes a uniform of whichever type it is needed in."""

    path: Path
    name: str
    type: Type
    weak: bool
    value: Any
    enum: builtins.type[Enum] | None = None


@dataclass(eq=False, repr=False, slots=True)
class Scalar:
    value: ir.Value
    weak: bool = False  # made of Python numbers only, so it adapts to an unsigned type
    known: Known | None = None
    from_zero: bool = False  # a total that a loop started at 0, and that may yet prove to be a vector
    # For an int that NumPy would have kept a bool, as it does `p * q` and `p + q`: the most that it can be,
    # with 2 for anything over 1. For any other number, 0.
    bool_ceiling: int = 0

    enum: type[Enum] | None = None
    was_unsigned: bool = False  # an element of an unsigned array, read as a signed int
    each: NDArray | None = None  # for `==` of short rows, which is one bool: NumPy's bool for each element


Number: TypeAlias = Literal | Input | Scalar


@dataclass(eq=False, repr=False, slots=True)
class Complex:
    """A pair of floats. It is not a `Number`, so code that expects a real one refuses it."""

    real: Number
    imag: Number


Numeric: TypeAlias = Number | Complex


@dataclass(eq=False, repr=False, slots=True)
class Member:
    """A member of an enum whose members are not numbers."""

    kind: type[Enum]
    code: Number


@dataclass(eq=False, repr=False, slots=True)
class Vector:
    items: tuple[Scalar, ...]  # of one type
    schema: Schema = PLAIN  # if it may be a named tuple that was read from an array


@dataclass(eq=False, repr=False, slots=True)
class Matrix:
    items: tuple[Vector, ...]  # the rows


@dataclass(eq=False, repr=False, slots=True)
class ListIdentity:
    """Which list this is. Its rows share it."""

    sites: frozenset[int]  # where it may have been made
    repeats: bool = False  # one of its rows is also another row, or has a name of its own
    # Each variable that has held it, and whether only as its name: never a row of it, nor inside a tuple.
    holders: dict[Cell, bool] = field(default_factory=dict)


@dataclass(eq=False, repr=False, slots=True)
class Items:
    """A tuple, or a list that is never written."""

    items: tuple[Value, ...]
    identity: ListIdentity | None = None  # None for a tuple
    is_row: bool = False  # of the list that `identity` stands for
    schema: Schema = PLAIN  # only its classes count
    per_axis: bool = False  # `thread.index` or `thread.shape`
    size: int = field(init=False)  # how many values it holds, at any depth

    def __post_init__(self) -> None:
        self.size = 1 + sum([size_of(item) for item in self.items])


FOREIGN = frozenset([0])  # the site of a record that the kernel did not make


@dataclass(eq=False, repr=False, slots=True)
class Record:
    """A dict with string keys or an instance of a dataclass; with `axes`, an array of any records."""

    entries: dict[str, Value]
    kind: type = dict
    axes: int = 0  # the first axes of the arrays in its fields, which are equally long
    sites: frozenset[int] = FOREIGN  # where it may have been made
    boxed: frozenset[str] = frozenset()  # the entries that are assigned, each in a list of one (see `fields`)
    cells: dict[str, Array] = field(default_factory=dict)  # where a structured array keeps these entries
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = 1 + sum([size_of(item) for item in self.entries.values()])


def size_of(value: Value) -> int:
    return value.size if isinstance(value, Items | Record) else 1


@dataclass(eq=False, repr=False, slots=True)
class StoredList:
    """A list that is written, or a row of one: a table for each number in an item."""

    tables: tuple[ir.Table, ...]
    item: Value  # the kind of its items
    shape: tuple[int, ...]
    offset: ir.Value
    depth: int  # of the block that holds the tables
    identity: ListIdentity
    is_row: bool = False


@dataclass(eq=False, repr=False, slots=True)
class Array:
    """An array from the host, with its leading axes indexed."""

    slot: int
    type: ArrayType
    path: Path
    name: str
    indices: tuple[ir.Value, ...] = ()
    inside: ir.Value = ir.TRUE  # under bounds="zero": whether those indices were in range
    is_tuple: bool = False  # a long captured tuple, which ignores `bounds` as short ones do
    is_list: bool = False
    shape: tuple[int, ...] = ()  # of the whole array, in this call
    schema: Schema = PLAIN  # of the axes that are left

    @property
    def rank(self) -> int:
        return self.type.rank - len(self.indices)

    @property
    def width(self) -> int | None:
        """The size of the vector that it can be read as, if it can."""
        is_row = self.rank == 1 and not self.type.element.is_complex
        return self.type.width if is_row and not self.schema.holds_members else None


@dataclass(eq=False, repr=False, slots=True)
class Extent:
    """The length of an axis, where it is not fixed when the kernel is compiled."""

    value: ir.Value  # an int32
    known: Known | None = None
    may_be_clipped: bool = False  # by the end of an array, so that `known` is only the most that it can be


Length: TypeAlias = int | Extent
Shape: TypeAlias = tuple[Length, ...]
Index: TypeAlias = tuple[ir.Value, ...]  # an int32 for each axis
Origin: TypeAlias = tuple[Array, int] | None  # the axis of the host's array that an axis is, whole


@dataclass(eq=False, repr=False, slots=True)
class Storage:
    """The elements that an array and its views share: in `tables`, or else from `compute` or `items`."""

    shape: Shape
    site: int  # where it was made
    depth: int  # of the block that made it
    tables: tuple[ir.Table, ...] = ()
    items: tuple[Numeric, ...] = ()
    compute: Callable[[Index], Numeric] | None = None
    operands: frozenset[Storage] = frozenset()  # what `compute` reads, of that which can be written
    is_awaited: bool = False  # it is among the `operands` of another
    read_only: str | None = None  # the hint for a kernel that writes it
    host: Array | None = None  # that it is a view of


@dataclass(eq=False, repr=False, slots=True)
class NDArray:
    """A small array, a slice, or an expression of those."""

    shape: Shape
    dtype: Type
    storage: Storage
    place: Callable[[Index], Index]  # from an index of its own to one of its storage
    depth: int  # of the innermost block that it refers to
    origins: tuple[Origin, ...] = ()
    in_order: bool = True  # NumPy would have it contiguous, in C order

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def origin(self, axis: int) -> Origin:
        return self.origins[axis] if self.origins else None


@dataclass(eq=False, repr=False, slots=True)
class ArrayKind:
    """The kind of an array that is copied where paths meet."""

    shape: tuple[int, ...]
    dtype: Type
    name: str  # of its variable
    read_only: str | None = None
    in_order: bool = True
    in_tables: bool = False  # it is long, so it is handed over in a loop and not as a value for each element
    tables: tuple[ir.Table, ...] = ()  # with room for two, since `merging.choose` hands over both
    given: int = 0  # how many have been handed over


@dataclass(eq=False, repr=False, slots=True)
class Slice:
    start: Value
    stop: Value
    step: Value


@dataclass(eq=False, repr=False, slots=True)
class Range:
    start: Number
    stop: Number
    step: Number


@dataclass(eq=False, repr=False, slots=True)
class Indexed:
    """Something to iterate over, whose items can be had in any order."""

    count: Number  # may be negative
    item: Callable[[Number], Value]  # trusts its index
    unroll: bool = False
    lists: tuple[StoredList, ...] = ()  # the written lists that it reads


Visit: TypeAlias = "Callable[[Value], None]"


@dataclass(eq=False, repr=False, slots=True)
class Generator:
    """A generator expression. `run(visit, written, fixed)` is `iteration.each` for it."""

    run: Callable[[Visit, Sequence[Cell], bool], None]


@dataclass(eq=False, repr=False, slots=True)
class Text:
    value: str
    argument: str | None = None  # its name, if the kernel's caller passed it


@dataclass(eq=False, repr=False, slots=True)
class Host:
    """Any other object of the host: a module, a function, something with attributes."""

    value: Any
    path: Path
    name: str


@dataclass(eq=False, repr=False, slots=True)
class Closure:
    """A function defined inside a kernel or helper."""

    node: ast.FunctionDef | ast.Lambda
    source: FunctionSource  # of the outermost function around it
    scope: Scope
    defaults: dict[str, Value]
    depth: int  # of the innermost block that it refers to


@dataclass(eq=False, repr=False, slots=True)
class Method:
    """A function with its first argument given."""

    function: Value
    receiver: Value


@dataclass(eq=False, repr=False, slots=True)
class Partial:
    """What `functools.partial` makes."""

    function: Value
    args: tuple[Value, ...]
    keywords: dict[str, Value]
    depth: int  # of the innermost block that it refers to


@dataclass(eq=False, repr=False, slots=True)
class Choice:
    """One of several functions or objects of the host, which is picked while the kernel runs."""

    options: tuple[Value, ...]
    position: Scalar


@dataclass(eq=False, repr=False, slots=True)
class Primitive:
    """A method of one of the language's own values, such as a list's `copy`."""

    run: Callable[..., Value]


class Marker(Enum):
    NONE = "None"
    ELLIPSIS = "`...`"
    UNSET = "a variable with no value"
    DONT_CARE = "a value on a path that has been left"


NONE, UNSET, DONT_CARE = Marker.NONE, Marker.UNSET, Marker.DONT_CARE
ELLIPSIS = Marker.ELLIPSIS


@dataclass(eq=False, repr=False, slots=True)
class MaybeSet:
    """A variable that is checked when it is read, such as that of a loop which may not have run."""

    value: Value
    is_set: Scalar


@dataclass(eq=False, repr=False, slots=True)
class Unusable:
    """What is left where paths meet and cannot agree. It is an error only if it is read."""

    cause: str  # follows the name of the variable
    hint: str
    missing: bool = False  # one path has no value at all
    error: CompileError | None = None  # to raise in its place, if the mistake is not where it is read


@dataclass(eq=False, repr=False, slots=True)
class Scope:
    """The variables of one call of a function, or of one comprehension."""

    host: Host  # the outermost function around it, whose globals and closure it sees
    parent: Scope | None
    depth: int
    cells: dict[str, Cell] = field(default_factory=dict)
    live: bool = True
    escapes: bool = False  # a function that it returns may read its variables later
    returns_early: bool = False  # then its variables are not kept up to date past the `return`

    def find(self, name: str) -> Cell | None:
        scope: Scope | None = self
        while scope is not None:
            if (cell := scope.cells.get(name)) is not None:
                return cell
            scope = scope.parent
        return None


@dataclass(eq=False, repr=False, slots=True)
class Cell:
    """A variable of the user's, or one of the compiler's own."""

    name: str
    depth: int  # how many blocks were open when it was made
    value: Value = UNSET
    scope: Scope | None = None
    control: bool = False  # it records a `break`, `continue` or `return`, so it matters after one
    saves: Cell | None = None  # the variable whose value it holds for such a jump

    @property
    def is_hidden(self) -> bool:
        """Whether no name leads to it, as for a function's default."""
        return self.scope is None or self.scope.cells.get(self.name) is not self


Value: TypeAlias = (
    Number
    | Complex
    | Member
    | Vector
    | Matrix
    | Items
    | Record
    | StoredList
    | Array
    | NDArray
    | ArrayKind
    | Slice
    | Range
    | Indexed
    | Generator
    | Text
    | Host
    | Closure
    | Method
    | Partial
    | Choice
    | Primitive
    | Marker
    | MaybeSet
    | Unusable
)

TRUE, FALSE = Scalar(ir.TRUE), Scalar(ir.FALSE)
