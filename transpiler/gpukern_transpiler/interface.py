"""What the runtime asks of the front end, and what it gets back.

The front end compiles against the present values of a kernel's arguments and captures. It records how
it reached each one (a `Path`) and what it relied on (a `Guard`), so that a later call can tell whether
the program still applies. Paths start from the call, never from an object, so one program serves every
function made from the same code.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .errors import ArgumentError, Span
from .ir import Number, Program, ScalarInput, Source
from .types import ArrayType, Type

Rule: TypeAlias = Literal["raise", "clamp", "wrap", "zero", "reflect", "symmetric"]
Rules: TypeAlias = Rule | tuple[Rule, ...]  # for all axes, or for each
Bounds: TypeAlias = Rules | Mapping[str, Rules]
Test: TypeAlias = Literal[
    "same", "code", "class", "equal", "length", "array", "written", "axis", "exact", "records"
]
Overflow: TypeAlias = Literal["raise", "wrap"]
Precision: TypeAlias = Literal["single", "double"]


class Path(NamedTuple):
    """A way to a value. With no parent, `step` is one of

    function    the kernel's function
    argument    the call's argument number `key`, after defaults and keywords are bound
    constant    `constants[key]`
    registered  `functions.get(key)`: a function added by name, which hides a global of that name
    class       `key` itself, which is the class of a named tuple or an enum
    runtime     a number of the runtime's own: "loop_limit" (int32), "key0" or "key1" (uint32, for `random`)
    literal     the float `key` itself, which the kernel has written out but float32 cannot hold
    formula     the result of the `Formula` that `key` is

    and with one, applied to the parent's value,

    global      the name `key` in a function's globals, else in its builtins
    cell        the contents of a function's closure cell number `key`
    attribute   `getattr(parent, key)`
    item        `parent[key]`
    columns     `records.columns_of(parent)`, for a list of records
    """

    parent: Path | None
    step: Literal[
        "function", "argument", "constant", "registered", "class", "runtime", "literal", "formula",
        "global", "cell", "attribute", "item", "columns",
    ]  # fmt: skip
    key: Any = None


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Formula:
    """A number that the host works out before each call, with floats in float64."""

    function: Callable[..., Any]
    operands: tuple[Term, ...]
    span: Span | None
    decays: bool = False  # it has a part like `exp(-x)`, so it is no surprise if it is too small for float32


class ExactValues(NamedTuple):
    """The elements of `Program.arrays[array]`, of which `Request.is_exact` holds, as a float64 array."""

    array: int


# Another formula, a number of the host with the type that it is read as, an array's values or the length of
# one of its axes, or a constant.
Term: TypeAlias = Formula | tuple[Path, ScalarInput] | ExactValues | Source | Number


class Guard(NamedTuple):
    """What must be true of the value at `path`. Guards are tried in order.

    same    it `is` the expected object (a module, a built-in, None)
    code    it is a plain function, and its `__code__` is the expected one
    class   its `type` is the expected class (every number has such a guard)
    equal   it has the expected value's class, and equals it (a number that sizes a list)
    length  its `len` is the expected one (follows a class guard)
    array   it is an array of the expected `ArrayType`
    written it is an array that can be written, and `Request.stored_type` gives the expected `ArrayType`
    axis    the array has the expected length along an axis, given as `(axis, length)`
    exact   whether `Request.is_exact` holds of the array is as expected
    records it is read as an array of records with the expected `Layout`, whose fields are equally long
    """

    path: Path
    test: Test
    expected: Any


@dataclass(frozen=True, slots=True)
class Options:
    """The settings that change the program."""

    name: str
    rank: int | None = None  # of the output; None to work it out from what the kernel addresses
    bounds: Rules = "raise"
    argument_bounds: tuple[Rules, ...] = ()  # for each argument, if they do not follow `bounds`
    overflow: Overflow = "raise"
    # None means single, unless the kernel reads an array whose `ArrayType` has 64-bit numbers.
    precision: Precision | None = None
    dtype: Type | None = None  # of the outputs, as they are stored
    # The integer dtype that the caller will get, which may be wider or narrower than any `Type`.
    integer_result: np.dtype[Any] | None = None
    graphical: bool = False
    # A kernel map: the last value of each registered function named here is an output, beside "result".
    mapped: tuple[str, ...] = ()
    # The function itself will run, so calls of `print` and `breakpoint` are skipped instead of refused.
    python_only: bool = False

    def rules(self, path: Path, type: ArrayType, name: str) -> tuple[Rule, ...]:
        """The rule for each axis of an array. An error's second line is its hint."""
        is_part = path.parent is not None
        while path.parent is not None:
            path = path.parent
        is_named = path.step == "argument" and bool(self.argument_bounds)
        given = self.argument_bounds[path.key] if is_named else self.bounds
        rank = type.rank - type.picture  # a pixel is a vector, so it follows Python's rule
        rules = list(given) if isinstance(given, tuple) else [given] * rank
        if len(rules) > type.rank and not is_named:
            rules = []  # such as a table of weights beside a grid
        elif len(rules) < rank and is_part and path.step == "argument":
            pass  # a field of an array of records may have axes of its own
        elif len(rules) != rank:
            raise ArgumentError(
                f"`{name}` has {rank} {'axis' if rank == 1 else 'axes'}, but `bounds` has "
                f"{len(rules)} {'rule' if len(rules) == 1 else 'rules'} for it\n"
                'give one for each axis, with "raise" for channels, or a dict with rules by parameter'
            )
        return tuple([rules[axis] if axis < len(rules) else "raise" for axis in range(type.rank)])


def _unwritable(value: Any, name: str) -> ArrayType:
    raise ArgumentError(f"`{name}` is read-only here\n`return` the element in place of assigning it")


@dataclass(frozen=True, slots=True)
class Request:
    """One call, as the front end sees it."""

    function: Callable[..., Any]  # a plain function: source text has been through `source.define`
    arguments: tuple[Any, ...]  # one for each parameter, keyword-only ones too, in the order written
    options: Options
    # The type of an array, texture, picture or nested list; None for anything else. It is given the
    # value, its name, and whether the program is in double precision: if not, 64-bit data on the host is
    # narrowed. It raises ArgumentError for data that it refuses (ragged, strings, ...).
    array_type: Callable[[Any, str, bool], ArrayType | None]
    constants: Mapping[str, Any] = field(default_factory=dict)
    functions: Mapping[str, Any] = field(default_factory=dict)
    # The shape of anything that `array_type` accepts.
    array_shape: Callable[[Any, str], tuple[int, ...]] = lambda value, name: np.shape(value)
    # Whether such a value is a few of Python's floats, which the host can use as it does scalars.
    is_exact: Callable[[Any, str], bool] = lambda value, name: False
    # Each record in a list is read by itself, as it must be if the kernel needs more of it than numbers.
    takes_lists_apart: bool = False
    # The type of an array that the kernel writes, as it is stored. It raises ArgumentError, with a hint as
    # its second line, for one that cannot be written.
    stored_type: Callable[[Any, str], ArrayType] = _unwritable


class DirectIndex(NamedTuple):
    """`Coord(coord)`, unchanged, indexes this axis (NumPy's numbering) of `Program.arrays[array]`."""

    coord: int
    array: int
    axis: int


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Lowered:
    program: Program
    guards: tuple[Guard, ...]
    scalars: tuple[Path, ...]  # beside `program.scalars`; the runtime converts each and checks that it fits
    arrays: tuple[Path, ...]  # beside `program.arrays`; every array argument is listed, read or not
    direct: tuple[DirectIndex, ...]
    double: bool  # the precision in which it computes, and for which `Request.array_type` was asked
    varies: bool  # whether the kernel reads `thread` or draws a random number
    # The products so far of the factors by which a value is scaled in turn, as in `a[i] * H * H`, each with
    # the factors' names. The device never holds them, but one that float32 cannot hold is worth a warning.
    scales: tuple[tuple[Formula, str], ...] = ()
    follows_textures: bool = False  # no precision was set, so `double` holds only for such textures as these
