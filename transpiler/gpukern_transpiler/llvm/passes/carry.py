"""Keeps in a variable the cell that one pass of a loop writes and the next reads back.

That is `out[x, k - 1]` in a recurrence, or `out[y, x]` in a sum, which is then written once, after the loop.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ... import ir
from ...passes.prune import prune
from ...passes.rewrite import Rewriter, fresh
from ...passes.unroll import has_loops
from ...types import INDEX
from ..affine import Affine, AffineForms

_MOST_CELLS = 8  # in one loop


def carry_cells(program: ir.Program) -> ir.Program:
    recalls = any(type(statement) is ir.Recall for statement in ir.walk(program.body))
    return prune(_Carrier().program(program)) if recalls and has_loops(program.body) else program


def changing_in(loop: ir.Loop) -> set[object]:
    """The values that may differ from pass to pass, apart from its index."""
    inside = list(ir.walk(loop.body))
    return {*loop.carried, *inside, *[value for s in inside for value in getattr(s, "results", ())]}


def value_of(rewriter: Rewriter, form: Affine) -> ir.Value:
    """An index with this form, in the copy of a program."""
    op = rewriter.build.op
    total: ir.Value = ir.const(INDEX, form.constant)
    for value, factor in form.terms.items():
        total = op("add", op("mul", rewriter.value(value), ir.const(INDEX, factor)), total)
    return total


@dataclass(frozen=True, slots=True)
class _Cell:
    write: ir.Write
    before: list[Affine]  # where the pass before wrote
    recalls: list[ir.Recall]  # of that
    can_wait: bool  # every pass writes it, and nothing else in the loop looks at it


class _Carrier(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.forms = AffineForms()
        self.known: dict[ir.Recall, ir.Value] = {}
        self.waiting: set[ir.Write] = set()

    def recall(self, recall: ir.Recall) -> ir.Value:
        return self.known.get(recall) or super().recall(recall)

    def write(self, write: ir.Write) -> None:
        if write not in self.waiting:
            super().write(write)

    def place(self, access: ir.Recall | ir.Write) -> list[Affine]:
        return [self.forms[index] for index in access.indices]

    def cells(self, loop: ir.Loop) -> list[_Cell]:
        changing = changing_in(loop)
        accesses = [s for s in ir.walk(loop.body) if isinstance(s, ir.Recall | ir.Write)]

        def is_apart(a: Sequence[Affine], b: Sequence[Affine]) -> bool:
            """On any two passes."""
            return any(
                not p.terms and not q.terms and INDEX.wrap(p.constant - q.constant)
                for p, q in zip(a, b, strict=True)
            )

        found = []
        for write in loop.body.statements:
            if type(write) is not ir.Write:
                continue
            place = self.place(write)
            near = [s for s in accesses if s.array == write.array and not is_apart(self.place(s), place)]
            if sum(type(s) is ir.Write for s in near) > 1 or any(changing & f.terms.keys() for f in place):
                continue
            before = [form - form.factor(loop.index) for form in place]
            is_fixed = before == place
            earlier = near[: near.index(write)] if is_fixed else near
            recalls = [s for s in earlier if type(s) is ir.Recall and self.place(s) == before]
            if recalls:
                found.append(_Cell(write, before, recalls, is_fixed and len(near) == len(recalls) + 1))
        return found[:_MOST_CELLS]

    def loop(self, loop: ir.Loop) -> Sequence[ir.Value]:
        cells = self.cells(loop)
        if not cells:
            return super().loop(loop)
        build, count, own = self.build, self.value(loop.count), len(loop.carried)
        index, *carried = fresh((loop.index, *loop.carried))
        initial = self.each(loop.initial)
        places = [[value_of(self, form.without(loop.index)) for form in cell.before] for cell in cells]
        for cell, place in zip(cells, places, strict=True):
            for part, value in enumerate(cell.write.values):
                initial.append(build.recall(value.type, cell.write.array, place, part))
                carried.append(ir.Variable(value.type))
                self.known |= {recall: carried[-1] for recall in cell.recalls if recall.part == part}
            if cell.can_wait:
                self.waiting.add(cell.write)
        build.begin()
        *following, stop = self.one_pass(loop, index, carried[:own])
        following += [self.value(value) for cell in cells for value in cell.write.values]
        body = build.end([*following, stop])
        build.span = loop.span
        results = build.loop(count, index, carried, initial, body, loop.open_ended, loop.rolled)
        last = iter(results[own:])
        for cell, place in zip(cells, places, strict=True):
            values = [next(last) for _ in cell.write.values]
            if cell.can_wait:
                build.begin()
                build.write(cell.write.array, place, values)
                written = build.end([])
                build.branch(build.op("gt", count, ir.ZERO), written, ir.Block((), ()), [])
        return results[:own]
