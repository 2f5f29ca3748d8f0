"""Leaves to the host the float arithmetic that is the same for every element.

The host does it in float64 before each call, and sends only the results. So `H * H / (K * K * K)` comes out
right for physical constants, although neither product fits in float32.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .. import ir
from ..errors import Span
from ..interface import Formula, Lowered, Path, Term
from ..intrinsics import INTRINSICS
from ..intrinsics.scalar import on_scalars
from .prune import prune
from .rewrite import Rewriter

# Each operation costs the host time on every call, and each result takes one of the device's uniforms.
_MOST_OPERATIONS = 512
_DEEPEST = 200


class _Known(NamedTuple):
    """How the host can work out a value."""

    term: Term
    names: frozenset[str] = frozenset()  # of the scalars that it is made from
    has_floats: bool = False  # whether any of its operations takes a float
    depth: int = 0


def precompute(lowered: Lowered) -> Lowered:
    """The program with a scalar in place of each such result, and without the floats that only fed them."""
    program = lowered.program
    search = _Search(lowered)
    if program.scalars:
        search.block(program.body)
    if not search.moved:
        return lowered
    scalars, paths = list(program.scalars), list(lowered.scalars)
    uniforms: dict[ir.Value, ir.Value] = {}
    for value, known in search.moved.items():
        uniforms[value] = _scalar(value.type, len(scalars))
        scalars.append(ir.ScalarInput(" and ".join(sorted(known.names)), value.type))
        paths.append(Path(None, "formula", known.term))
    program = prune(_Substitution(uniforms).program(program))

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


def _item(index: int, *items: Any) -> Any:
    return items[index % len(items)]  # outside the table, any item will do


class _Search:
    """Finds the values that the host can work out. `moved` are those that it is better for it to."""

    def __init__(self, lowered: Lowered) -> None:
        self.known: dict[ir.Value, _Known] = {}
        self.moved: dict[ir.Value, _Known] = {}
        classes = {guard.path: guard.expected for guard in lowered.guards if guard.test == "class"}
        for slot, (path, scalar) in enumerate(zip(lowered.scalars, lowered.program.scalars, strict=True)):
            # NumPy's own arithmetic on a float32 is in float32, so `np.float32(0.1) == 0.1` must stay true.
            if path.step != "runtime" and classes.get(path) not in (np.float16, np.float32):
                self.known[_scalar(scalar.type, slot)] = _Known((path, scalar), frozenset([scalar.name]))

    def block(self, block: ir.Block) -> None:
        for statement in block.statements:
            for inner in ir.blocks_of(statement):
                self.block(inner)
            if type(statement) is ir.Op:
                self._operation(statement, statement.name, statement.args, statement.span)
            elif type(statement) is ir.If:
                arms = zip(statement.results, statement.then.yields, statement.otherwise.yields, strict=True)
                for result, a, b in arms:
                    self._operation(result, "select", (statement.condition, a, b), statement.span)
            elif type(statement) is ir.Read and not statement.table.written:
                operands = (statement.index, *statement.table.items)
                self._note(statement, lambda: _item, operands, statement.span)

    def _operation(self, value: ir.Value, name: str, args: Sequence[ir.Value], span: Span | None) -> None:
        self._note(value, lambda: on_scalars(INTRINSICS[name, tuple(arg.type for arg in args)]), args, span)

    def _note(
        self,
        value: ir.Value,
        function: Callable[[], Callable[..., Any]],
        args: Collection[ir.Value],
        span: Span | None,
    ) -> None:
        parts = []
        for arg in args:
            if (part := self.known.get(arg) or _leaf(arg)) is None:
                return
            parts.append(part)
        depth = 1 + max(part.depth for part in parts)
        if depth > _DEEPEST or len(self.moved) >= _MOST_OPERATIONS:
            return
        takes_floats = any(arg.type.is_float for arg in args)
        known = self.known[value] = _Known(
            Formula(function(), tuple(part.term for part in parts), span),
            frozenset().union(*[part.names for part in parts]),
            takes_floats or any(part.has_floats for part in parts),
            depth,
        )
        if known.names and known.has_floats and (takes_floats or value.type.is_float):
            self.moved[value] = known


def _leaf(value: ir.Value) -> _Known | None:
    if type(value) is ir.Const:
        return None if value.exact is None else _Known(value.exact)
    if type(value) is ir.Undefined:
        return _Known(value.type.dtype.type(0).item())
    return _Known(value.source) if type(value) is ir.Uniform and value.source.kind == "length" else None


class _Substitution(Rewriter):
    def __init__(self, replacements: dict[ir.Value, ir.Value]) -> None:
        super().__init__()
        self.replacements = replacements

    def value(self, old: ir.Value) -> ir.Value:
        return self.replacements.get(old) or super().value(old)
