"""Finds the programs that treat every channel of a pixel alike, which need not take pixels apart.

Three vectors of neighbouring pixels hold r g b r g b r g, b r g b r g b r and g b r g b r g b. If red, green
and blue are computed by the same steps, each from its own channel, then the code for each channel can as well
be given one of those vectors, and its result be stored in that vector's place. That saves every shuffle.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from ... import ir
from ...passes.variance import dependents, varying_values
from ..affine import AffineForms, X
from .interior import Interior

_Control: TypeAlias = ir.If | ir.Loop
_Path: TypeAlias = tuple[tuple[_Control, int], ...]  # the enclosing statements, and which block of each
_Pairs: TypeAlias = Sequence[tuple[ir.Value, ir.Value]]


def interleaved_loads(interior: Interior) -> frozenset[ir.Load]:
    """The loads that may leave their channels interleaved, as every output then must. Usually none may."""
    program = interior.program
    width = program.outputs[0].size if program.outputs else 1
    if (
        program.written
        or width == 1
        or any(output.size != width or output.type.parts > 1 for output in program.outputs)
    ):
        return frozenset()
    channels = _Channels(interior, width)
    return frozenset(channels.of_load if channels.of_load and channels.are_alike() else ())


def _with_paths(block: ir.Block, path: _Path = ()) -> Iterator[tuple[ir.Statement, _Path]]:
    for statement in block.statements:
        yield statement, path
        if isinstance(statement, ir.If | ir.Loop):
            for number, inner in enumerate(ir.blocks_of(statement)):
                yield from _with_paths(inner, (*path, (statement, number)))


def _deciding(control: _Control) -> tuple[ir.Value, ...]:
    return (control.condition,) if isinstance(control, ir.If) else (control.count, control.body.yields[-1])


class _Channels:
    def __init__(self, interior: Interior, width: int) -> None:
        self.interior, self.body, self.width = interior, interior.program.body, width
        self.varying, self.forms = varying_values(self.body), AffineForms()
        self.paths = dict(_with_paths(self.body))
        self.of_load = {
            load: load.indices[-1].value
            for load in self.paths
            if type(load) is ir.Load and self.reads_pixels(load) and type(load.indices[-1]) is ir.Const
        }
        # For each variable, what tells it from others at a glance, and the values that it is made of.
        self.origins: dict[ir.Value, tuple[object, tuple[ir.Value, ...]]] = {}
        for statement, path in self.paths.items():
            if type(statement) is ir.If:
                arms = statement.then.yields, statement.otherwise.yields
                for result, *sources in zip(statement.results, *arms, strict=True):
                    self.origins[result] = "chosen", (statement.condition, *sources)
            elif type(statement) is ir.Loop:
                passes = _deciding(statement)
                self.origins[statement.index] = ("index", len(path)), ()
                flows = statement.carried, statement.results, statement.initial, statement.body.yields
                for carried, result, *sources in zip(*flows, strict=False):
                    self.origins[carried] = ("carried", len(path)), tuple(sources)
                    self.origins[result] = "left", (carried, *passes)

    def reads_pixels(self, load: ir.Load) -> bool:
        """Whether neighbouring lanes read neighbouring pixels of the output's width, inside the array."""
        type = self.interior.program.arrays[load.array].type
        if type.width != self.width or type.element.parts > 1 or len(load.indices) < 2:
            return False
        *rows, column, channel = load.indices
        form = self.forms[column]
        return (
            (load, len(rows)) in self.interior.inside
            and 0 <= getattr(channel, "value", -1) < self.width
            and form.factor(X) == 1
            and self.varying.isdisjoint([*rows, *form.without(X).terms])
        )

    def are_alike(self) -> bool:
        if any(type(statement) is ir.Store for statement in self.paths):
            return False
        checks: list[list[ir.Check]] = []
        for channel in range(self.width):
            fed = dependents(self.body, [load for load, own in self.of_load.items() if own == channel])
            checks.append(
                [s for s in self.paths if type(s) is ir.Check and not fed.isdisjoint(self.deciding(s))]
            )
        for channel, own in enumerate(checks[1:], 1):
            if list(map(self.outline, own)) != list(map(self.outline, checks[0])):
                return False
            pairs = list(
                zip(self.body.yields[:: self.width], self.body.yields[channel :: self.width], strict=True)
            )
            for first, other in zip(checks[0], own, strict=True):
                pairs += zip(self.deciding(first), self.deciding(other), strict=True)
            if not self.correspond(pairs, channel):
                return False
        return True

    def deciding(self, check: ir.Check) -> list[ir.Value]:
        return [check.holds, *[value for control, _ in self.paths[check] for value in _deciding(control)]]

    def outline(self, check: ir.Check) -> object:
        return check.fault, [(type(control), block) for control, block in self.paths[check]]

    def correspond(self, pairs: _Pairs, channel: int) -> bool:
        """Whether the second of each pair is to this channel what the first is to channel 0."""
        pending, seen = list(pairs), set()
        while pending:
            pair = pending.pop()
            if pair not in seen:
                seen.add(pair)
                operands = self.operands(*pair, channel)
                if operands is None:
                    return False
                pending += operands
        return True

    def operands(self, a: ir.Value, b: ir.Value, channel: int) -> _Pairs | None:
        """What has to correspond if these two are to. None if they cannot."""
        if a is b:
            return None if a in self.varying else ()
        first: Sequence[ir.Value]
        match a, b:
            case ir.Op(), ir.Op() if a.name == b.name and a.type is b.type:
                first, second = a.args, b.args
            case ir.Load(), ir.Load() if a in self.of_load or b in self.of_load:
                if (a.array, self.of_load.get(a), self.of_load.get(b)) != (b.array, 0, channel):
                    return None
                p, q = (self.forms[load.indices[-2]].without(X) for load in (a, b))
                if (p.constant, *p.terms.values()) != (q.constant, *q.terms.values()):
                    return None
                first, second = (*a.indices[:-2], *p.terms), (*b.indices[:-2], *q.terms)
            case ir.Load(), ir.Load() if (a.array, a.part) == (b.array, b.part):
                first, second = a.indices, b.indices
            case ir.Read(), ir.Read() if len(a.table.items) == len(b.table.items):
                first, second = (a.index, *a.table.items), (b.index, *b.table.items)
            case ir.Variable(), ir.Variable() if self.origins[a][0] == self.origins[b][0]:
                first, second = self.origins[a][1], self.origins[b][1]
            case _:
                return None
        return list(zip(first, second, strict=True))
