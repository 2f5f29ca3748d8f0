"""The state of one attempt at lowering a kernel."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .. import ir
from ..building.builder import Builder
from ..errors import ArgumentError, CompileError, Span
from ..interface import DirectIndex, Guard, Path, Request, Test
from ..types import F32, F64, I32, I64, U32, ArrayType, Type
from .descriptions import is_argument
from .journal import Journal
from .values import NONE, Array, Cell, Host, Known, Scalar, Scope, Storage, Value

if TYPE_CHECKING:
    from ..source import FunctionSource
    from .arrays.sharing import Event

MAX_SIZE = 150_000  # expressions plus operations, after inlining and unrolling
MAX_NESTING = 200  # blocks, expressions and calls inside each other
MAX_ITEMS = 4096  # in one list or tuple


class ArgumentKindError(CompileError, ArgumentError):
    """The kernel and an argument do not fit each other, and either may be the one to change."""


class Restart(Exception):
    """Lowering has learned something that changes what it has already done."""


class NeedsDouble(Exception):
    """The precision is left open, and the kernel reads a texture of 64-bit numbers."""


@dataclass(slots=True)
class Hints:
    """What earlier attempts learned."""

    rank: int | None  # of the output, once it is certain
    double: bool  # the precision
    least_rank: int = 0  # that the coordinates in use need
    indexed_rank: int | None = None  # the lowest of the arrays that `thread.index` indexes
    lists: dict[int, Value] = field(default_factory=dict)  # site of a written list -> kind of its items
    sites: dict[tuple[int, ast.AST, int], int] = field(default_factory=dict)
    # For a node and a number of copies that are too heavy: whether a loop can take their place.
    rolled: dict[tuple[ast.AST, int], bool] = field(default_factory=dict)
    may_roll: bool = True
    int_fields: bool = False  # a named tuple's ints are read as ints, though its array holds floats
    # Long lists that are swapped get tables as if they were written, unless the kernel is then refused.
    may_store_swapped: bool = True
    stored_swapped: bool = False
    written_arrays: set[int] = field(default_factory=set)  # the sites of small arrays that need tables
    copies_long_arrays: bool = False  # where paths meet
    record_arrays: set[Path] = field(default_factory=set)  # records of arrays that are indexed as one array
    assigned: dict[tuple[int, str], int] = field(default_factory=dict)  # see `fields`
    written: dict[Path, ArrayType] = field(default_factory=dict)  # the arguments that the kernel writes
    # Those that are used outside each element's own part, and the first place where that is so.
    scattered: dict[Path, Span] = field(default_factory=dict)


@dataclass(eq=False, repr=False, slots=True)
class Exit:
    """A place that `break`, `continue` or `return` jumps to."""

    taken: Cell
    saved: Sequence[Cell]  # the variables that matter there
    slots: dict[Cell, Cell] = field(default_factory=dict)  # their values when the jump was made


@dataclass(eq=False, repr=False, slots=True)
class Frame:
    """A call that is being inlined."""

    function: object  # equal for two frames only if the call is recursive
    source: FunctionSource
    name: str
    caller: Span | None
    parent: Frame | None
    result: Cell
    finish: Callable[[Value], Value] = field(init=False)  # applied to each returned value
    exits: list[Exit] = field(default_factory=list)  # `return`'s comes first
    loops: list[tuple[Exit, Exit]] = field(default_factory=list)  # where `break` and `continue` go


@dataclass(slots=True)
class Bindings:
    """What the program takes from the host."""

    guards: dict[tuple[Path, object], Guard] = field(default_factory=dict)
    scalars: dict[tuple[Path, Type], tuple[int, str]] = field(default_factory=dict)  # -> slot, name
    arrays: dict[Path, Array] = field(default_factory=dict)
    given: dict[Path, Any] = field(default_factory=dict)  # the host's value of each of those
    exact: set[int] = field(default_factory=set)  # the arrays of which `Request.is_exact` holds
    direct: dict[DirectIndex, None] = field(default_factory=dict)

    def guard(self, path: Path, test: Test, expected: Any) -> None:
        key = path, expected if test == "axis" else test  # an array has several axes
        if key not in self.guards:
            self.guards[key] = Guard(path, test, expected)

    def scalar(self, path: Path, name: str, type: Type) -> ir.Value:
        slot, _ = self.scalars.setdefault((path, type), (len(self.scalars), name))
        return ir.uniform(type, ir.Source("scalar", slot))


class Context:
    frame: Frame
    scope: Scope
    node: ast.AST  # what an error or a fault would point at

    def __init__(
        self,
        request: Request,
        hints: Hints,
        run_body: Callable[[Context, ast.FunctionDef | ast.Lambda], None],
        apply: Callable[[Context, Value, Sequence[Value], dict[str, Value]], Value],
    ) -> None:
        self._scopes: list[Scope] = []
        self.request = request
        self.options = request.options
        self.hints = hints
        self.double = hints.double
        self.int_type, self.float_type = (I64, F64) if hints.double else (I32, F32)
        # Calls contain statements, which contain calls. These two close that circle.
        self.run_body = run_body
        self.apply = apply

        self.build = Builder()
        self.journal = Journal()
        self.bindings = Bindings()
        self.dead = False  # every element has jumped away from this point
        self.stale = False  # the hints have changed, so this attempt goes on only to learn more
        self.site = 0  # stands for the chain of calls and unrolled passes that led here
        self.work = 0
        self.nesting = 0
        self.loop_kinds: dict[tuple[int, str], Value] = {}
        self.deferred: list[CompileError] = []  # from a loop pass whose types may yet widen
        self.too_large: dict[Path, CompileError] = {}  # for each such literal that gets to the device
        self.collecting: list[list[Value]] = []  # the items so far of each list that is being made
        self.rolled: set[ir.Value] = set()  # the indexes of the loops that take the place of copies
        self.read_int_as_float = False  # for want of `hints.int_fields`
        self.may_take_lists_apart = False  # a list of records was read as an array, and need not be
        self.sequence_fields: set[Path] = set()  # the fields of such records that hold lists or tuples
        self.constructing: dict[int, int] = {}  # the `id` of each record that is being made -> its depth
        self.left_long_array = False  # for want of `hints.copies_long_arrays`
        self.outermost_tables: list[ir.Table] = []  # they outlive the blocks that write them
        self.sharing: list[Event] = []  # what has happened to small arrays
        self.knowns: dict[ir.Value, Known] = {}  # the host's ints that were added to ones that vary
        self.writes: dict[ir.Write, ir.Use] = {}  # each one made, even if it was then thrown away
        self.unclear: CompileError | None = None  # to raise if the kernel writes to any array
        self._contents: dict[int, Storage] = {}
        self.argument_rank = 0
        self.none_argument: str | None = None
        self.assumed_rank: int | None = None
        self.has_xy_vectors = False  # it has a shader's vectors, whose x comes first
        self.vector_index: CompileError | None = None  # to raise if so, where a vector is an index
        self.has_rankless_draw = False  # `random()` took the output for 1-D, not knowing better

        self.draws = self.journal.cell("draws", Scalar(ir.const(U32, 0)))
        self.color = self.journal.cell("color")
        self.mapped = {name: self.journal.cell(f"last_{name}") for name in self.options.mapped}
        self.hidden = [self.draws, self.color, *self.mapped.values()]

    def new_scope(self, host: Host, parent: Scope | None, depth: int) -> Scope:
        self._scopes.append(Scope(host, parent, depth))
        return self._scopes[-1]

    def is_written(self, array: Array) -> bool:
        return bool(self.hints.written) and array.path in self.hints.written

    def contents(self, array: Array) -> Storage:
        """What stands in `sharing` for all the elements of a written array."""
        return self._contents.setdefault(array.slot, Storage((), 0, 0))

    def close(self) -> None:
        """Break the cycles that would keep the user's captured textures alive until a garbage collection."""
        for scope in self._scopes:
            scope.cells.clear()
            del scope.host
        vars(self).clear()

    def span(self, node: ast.AST | None = None) -> Span:
        frame = self.frame
        span: Span = frame.source.span(node or self.node, frame.name, frame.caller)
        return span

    def error(self, cause: str, hint: str | None = None, *about: Value) -> CompileError:
        """An error at the current node. `about` are the values whose kind is at fault."""
        if self.none_argument and NONE in about:
            cause += f" (the argument `{self.none_argument}` is None)"
            return ArgumentKindError(self.span(), cause, hint)
        kind = ArgumentKindError if any(map(is_argument, about)) else CompileError
        return kind(self.span(), cause, hint)

    def check(self, holds: ir.Value, kind: ir.FaultKind, cause: str, hint: str | None = None) -> None:
        if holds is not ir.TRUE:
            self.build.check(holds, ir.Fault(kind, cause, self.span(), self.options.name, hint))

    def site_of(self, node: ast.AST, step: int = 0) -> int:
        """A number for this place in the inlined, unrolled kernel; the same in every attempt."""
        sites = self.hints.sites
        return sites.setdefault((self.site, node, step), len(sites) + 1)

    def spend(self, work: int) -> None:
        self.work += work
        if self.work + self.build.size > MAX_SIZE:
            raise self.error(
                f"the kernel is too large: over {MAX_SIZE:,} operations once its helpers are inlined",
                "use loops over `range` in place of repeated code, or split it into several kernels",
            )

    def descend(self, node: ast.AST) -> None:
        """Go one level into the source. The caller decreases `nesting` on the way out."""
        self.node = node
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise self.error(
                f"the kernel is nested too deeply: over {MAX_NESTING} blocks, expressions and calls",
                "give inner parts names of their own, and replace long `elif` chains with a table",
            )
        self.spend(1)


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    import difflib  # here, to keep it out of start-up

    nearest = difflib.get_close_matches(name, [c for c in candidates if isinstance(c, str)], n=1)
    return f"did you mean `{nearest[0]}`?" if nearest else None
