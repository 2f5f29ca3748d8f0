"""Leaves to the host the float arithmetic that is the same for every element.

The host does it in float64 before each call, and sends only the results. So `H * H / (K * K * K)` comes out
right for physical constants, although neither product fits in float32.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .. import ir
from ..errors import Span
from ..interface import ExactValues, Formula, Guard, Lowered, Path, Term
from ..intrinsics import INTRINSICS
from ..intrinsics.scalar import on_scalars
from .prune import prune
from .rewrite import Rewriter
from .widening import UNBOUNDED, only_for_floats

# Each operation costs the host time on every call, and each result takes one of the device's uniforms.
_MOST_OPERATIONS = 512
_MOST_SCALES = _MOST_ARRAYS = 16
_DEEPEST = 200
_DECAYS = ("exp", "exp2", "erfc")  # it is in their nature to come close to zero


class _Known(NamedTuple):
    """How the host can work out a value."""

    term: Term
    names: frozenset[str] = frozenset()  # of the scalars and arrays that it is made from
    has_floats: bool = False  # whether any of its operations takes a float
    depth: int = 0
    arrays: frozenset[int] = frozenset()  # whose elements it is made from
    decays: bool = False


def precompute(lowered: Lowered, exact: Collection[int] = ()) -> Lowered:
    """The program with a scalar in place of each such result, and without the floats that only fed them.

    The host can read the elements of the `exact` arrays too.
    """
    program = lowered.program
    search = _Search(lowered, range(len(program.arrays)))
    # For these arrays, and no others, it matters to the program whether they are exact.
    wanted = {array for known in (*search.moved.values(), *search.scales) for array in known.arrays}
    if len(wanted) > _MOST_ARRAYS:
        search, wanted = _Search(lowered, ()), set()
    elif not wanted.issubset(exact):
        search = _Search(lowered, wanted.intersection(exact))
    if widened := only_for_floats(program.body, {v for v, known in search.known.items() if known.names}):
        search = _Search(lowered, wanted.intersection(exact), widened)
        if not widened.keys() <= search.known.keys() or len(search.moved) >= _MOST_OPERATIONS:
            search, widened = _Search(lowered, wanted.intersection(exact)), {}
    guards = [Guard(lowered.arrays[array], "exact", array in exact) for array in sorted(wanted)]
    scales = [(known.term, _label(known)) for known in search.scales if isinstance(known.term, Formula)]
    lowered = replace(lowered, guards=(*lowered.guards, *guards), scales=tuple(scales))
    if not search.moved and not search.has_marks:
        return lowered
    scalars, paths = list(program.scalars), list(lowered.scalars)
    uniforms: dict[ir.Value, ir.Value] = {}
    for value, known in search.moved.items():
        uniforms[value] = _scalar(value.type, len(scalars))
        scalars.append(ir.ScalarInput(_label(known), value.type))
        paths.append(Path(None, "formula", known.term))
    dropped = {check for checks in widened.values() for check in checks}
    program = prune(_Substitution(uniforms, dropped).program(program))

    used = ir.values_read(program.body)
    kept = [
        slot
        for slot, scalar in enumerate(scalars)
        # An integer that is given is always sent, because sending it checks that it fits.
        if _scalar(scalar.type, slot) in used or (not scalar.type.is_float and paths[slot].step != "formula")
    ]
    places = {
        _scalar(scalars[old].type, old): _scalar(scalars[old].type, new) for new, old in enumerate(kept)
    }
    program = replace(_Substitution(places).program(program), scalars=tuple(scalars[slot] for slot in kept))
    return replace(lowered, program=program, scalars=tuple(paths[slot] for slot in kept))


def _scalar(type: Any, slot: int) -> ir.Value:
    return ir.uniform(type, ir.Source("scalar", slot))


def _label(known: _Known) -> str:
    return " and ".join(sorted(known.names))


def _is_mark(op: ir.Op) -> bool:
    """Whether it converts a float to its own type, as `np.float32(x)` does, to stay in that type."""
    return op.name == f"to_{op.type}" and op.args[0].type is op.type


def _item(index: int, *items: Any) -> Any:
    return items[index % len(items)]  # outside the table, any item will do


def _element(values: np.ndarray[Any, Any], *indices: int) -> float:
    inside = len(indices) == values.ndim and all(
        0 <= i < n for i, n in zip(indices, values.shape, strict=True)
    )
    return float(values[indices]) if inside else 0.0  # outside the array, any value will do


def _nearest_float(number: int) -> float:
    return float(number) if abs(number) <= sys.float_info.max else math.inf if number > 0 else -math.inf


class _Search:
    """Finds the values that the host can work out. `moved` are those that it is better for it to."""

    def __init__(self, lowered: Lowered, exact: Container[int], widened: Container[ir.Value] = ()) -> None:
        self.known: dict[ir.Value, _Known] = {}
        self.moved: dict[ir.Value, _Known] = {}
        self.scales: list[_Known] = []  # as in `Lowered`
        self.has_marks = False
        self._arrays, self._exact, self._widened = lowered.program.arrays, exact, widened
        self._factors: dict[ir.Value, _Known] = {}  # by which a value that varies has been scaled so far
        classes = {guard.path: guard.expected for guard in lowered.guards if guard.test == "class"}
        for slot, (path, scalar) in enumerate(zip(lowered.scalars, lowered.program.scalars, strict=True)):
            # NumPy's own arithmetic on a float32 is in float32, so `np.float32(0.1) == 0.1` must stay true.
            if path.step != "runtime" and classes.get(path) not in (np.float16, np.float32):
                self.known[_scalar(scalar.type, slot)] = _Known((path, scalar), frozenset([scalar.name]))
        self._block(lowered.program.body)

    def _block(self, block: ir.Block) -> None:
        for statement in block.statements:
            for inner in ir.blocks_of(statement):
                self._block(inner)
            if type(statement) is ir.Op:
                self._op(statement)
            elif type(statement) is ir.If:
                arms = zip(statement.results, statement.then.yields, statement.otherwise.yields, strict=True)
                for result, a, b in arms:
                    self._operation(result, "select", (statement.condition, a, b), statement.span)
            elif type(statement) is ir.Read and not statement.table.written:
                operands = (statement.index, *statement.table.items)
                self._note(statement, lambda: _item, operands, statement.span)
            elif type(statement) is ir.Load and statement.type.is_float and statement.array in self._exact:
                self._load(statement)

    def _op(self, op: ir.Op) -> None:
        if _is_mark(op):
            self.has_marks = True
        elif op in self._widened:
            self._note(op, lambda: UNBOUNDED[op.name], op.args, op.span)
        elif op.type.is_float and op.args[0] in self._widened:
            self._note(op, lambda: _nearest_float, op.args, op.span, has_floats=True)
        else:
            self._operation(op, op.name, op.args, op.span)
            if (
                op.name in ("mul", "div")
                and op.type.is_float
                and not op.type.is_wide
                and op not in self.known
            ):
                self._scaling(op)

    def _load(self, load: ir.Load) -> None:
        array = load.array
        values = _Known(ExactValues(array), frozenset([self._arrays[array].name]), arrays=frozenset([array]))
        if (indices := self._parts(load.indices)) and load.indices:
            self.known[load] = _combined(_element, [values, *indices], load.span)

    def _scaling(self, op: ir.Op) -> None:
        for scaled, by in (op.args, op.args[::-1]) if op.name == "mul" else (op.args,):
            if (factor := self._parts([by])) is None:
                continue
            step = on_scalars(INTRINSICS[op.name, (op.type, op.type)])
            before = self._factors.get(scaled)
            parts = [before or _Known(1.0), *factor]
            product = _combined(step, parts, op.span)
            numbers = [part.term for part in parts]
            if all(isinstance(number, float) for number in numbers):
                self._factors[op] = _Known(value := step(*numbers))
                if not value or op.type.underflow <= abs(value) < op.type.overflow:
                    continue  # so literals cost a call nothing
            elif product.depth <= _DEEPEST:
                self._factors[op] = product
            if before is not None and len(self.scales) < _MOST_SCALES:
                self.scales.append(product)

    def _operation(self, value: ir.Value, name: str, args: Sequence[ir.Value], span: Span | None) -> None:
        def function() -> Callable[..., Any]:
            return on_scalars(INTRINSICS[name, tuple(arg.type for arg in args)])

        self._note(value, function, args, span, decays=name in _DECAYS)

    def _parts(self, values: Iterable[ir.Value]) -> list[_Known] | None:
        parts = []
        for value in values:
            if (part := self.known.get(value) or _leaf(value)) is None:
                return None
            parts.append(part)
        return parts

    def _note(
        self,
        value: ir.Value,
        function: Callable[[], Callable[..., Any]],
        args: Collection[ir.Value],
        span: Span | None,
        has_floats: bool = False,
        decays: bool = False,
    ) -> None:
        parts = self._parts(args)
        if parts is None or len(self.moved) >= _MOST_OPERATIONS:
            return
        takes_floats = any(arg.type.is_float for arg in args)
        known = _combined(function(), parts, span, has_floats or takes_floats, decays)
        if known.depth <= _DEEPEST or has_floats:
            self.known[value] = known
            if known.names and known.has_floats and (takes_floats or value.type.is_float):
                self.moved[value] = known


def _combined(
    function: Callable[..., Any],
    parts: Sequence[_Known],
    span: Span | None,
    has_floats: bool = False,
    decays: bool = False,
) -> _Known:
    decays = decays or any(part.decays for part in parts)
    return _Known(
        Formula(function, tuple(part.term for part in parts), span, decays),
        frozenset().union(*[part.names for part in parts]),
        has_floats or any(part.has_floats for part in parts),
        1 + max(part.depth for part in parts),
        frozenset().union(*[part.arrays for part in parts]),
        decays,
    )


def _leaf(value: ir.Value) -> _Known | None:
    if type(value) is ir.Const:
        return None if value.exact is None else _Known(value.exact)
    if type(value) is ir.Undefined:
        return _Known(value.type.dtype.type(0).item())
    return _Known(value.source) if type(value) is ir.Uniform and value.source.kind == "length" else None


class _Substitution(Rewriter):
    def __init__(self, replacements: dict[ir.Value, ir.Value], dropped: Container[ir.Check] = ()) -> None:
        super().__init__()
        self.replacements, self.dropped = replacements, dropped

    def value(self, old: ir.Value) -> ir.Value:
        return self.replacements.get(old) or super().value(old)

    def op(self, op: ir.Op) -> ir.Value:
        return self.value(op.args[0]) if _is_mark(op) else super().op(op)

    def check(self, check: ir.Check) -> None:
        if check not in self.dropped:
            super().check(check)
