"""Draws a listing shader over all the elements, a bufferful of writes at a time. The context is current."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gpukern_transpiler.glsl.listing.geometry import FIRST_TRY, LAST_POINT, Listing, Note
from gpukern_transpiler.types import INT_MAX

from ....core.form import Array
from ....core.verdicts import Verdict
from ...base import Scalars
from ..draws import Draw
from ..session import Session
from ..signals import signals_deferred
from ..watch import dropped
from .feedback import MOST_POINTS, WORDS, Feedback

_GROWTH = 8
_ELEMENT, _FIRST_WRITE, _FIRST_STEP, _END_STEP = range(4)  # the columns of a point


class Lister:
    """Its shader changes nothing, so a draw that turns out to list too much is simply made again."""

    def __init__(self, session: Session, listing: Listing, draw: Draw, elements: int) -> None:
        self._session, self._listing, self._elements = session, listing, elements
        self.draw = draw
        self._room = WORDS // listing.words - 1
        most = listing.batch + listing.notes
        self._sure = min(self._room // most, MOST_POINTS)  # points whose records must fit

    def writes(self, scalars: Scalars, inputs: Sequence[Any], verdict: Verdict) -> Iterator[Array]:
        """Their records, in the order of the elements and then of the program. It stops at a fault."""
        session, draw = self._session, self.draw
        program = session.load(draw)
        program.set_words(draw.words(scalars))
        for unit, array in draw.units:
            inputs[array].bind(unit)
        if session.feedback is None:
            with signals_deferred():
                session.feedback = Feedback(session.context)

        yield from self._list(self._elements, lambda at: _first_tries(np.arange(at.start, at.stop)), verdict)

    def _list(self, total: int, points: Callable[[slice], Array], verdict: Verdict) -> Iterator[Array]:
        for part, records in self._draws(total, points, verdict):
            long = np.flatnonzero(records[:, 0] == np.uint32(Note.MORE))
            if not len(long):
                yield records
                continue
            elements, writes = records[long, 1:3].astype(np.int64).T
            first, last = records[long + 1, 1:3].T if self._listing.notes > 1 else np.zeros((2, 1), np.int64)
            keys = part[:, _ELEMENT].astype(np.int64) << 32 | part[:, _FIRST_STEP]
            at = np.searchsorted(keys, elements << 32 | first)
            shorter = _divided(part, at, writes, last, self._listing.batch)
            yield from self._list(len(shorter), shorter.__getitem__, verdict)

    def _draws(
        self, total: int, points: Callable[[slice], Array], verdict: Verdict
    ) -> Iterator[tuple[Array, Array]]:
        """Each takes as many points as the one before suggests will fit."""
        # Elements cannot see each other's faults, so an endless loop is best found on a few of them.
        done, count = 0, 1 if self.draw.shader.open_ended else self._sure
        while done < total and verdict.fault is None:
            part = points(slice(done, min(done + count, total)))
            records = self._record(part)
            if records is None:
                count = max(count // _GROWTH, self._sure)
                continue
            codes = records[records[:, 0] == np.uint32(Note.FAULT), 1]
            if len(codes):
                self._session.reports.record(verdict, self.draw, int(codes[0]))
                return
            yield part, records
            likely = count * self._room * 3 // (4 * len(records) + 1)
            done, count = done + len(part), min(max(likely, self._sure), _GROWTH * count, MOST_POINTS)

    def _record(self, points: Array) -> Array | None:
        """None if they did not all fit."""
        session, program = self._session, self.draw.program
        assert session.feedback is not None and program is not None
        points = np.concatenate([points, _first_tries(np.array([LAST_POINT]))])
        session.memory.use_scratch()
        records: Array = session.feedback.record(program, points, self._listing.words)
        session.context.check()
        if len(records) and int(records[-1, 0]) == Note.END:
            return records[:-1]
        if len(records) < self._room or len(points) <= self._sure + 1:
            raise dropped(f"kernel {self.draw.name}")
        return None


def _first_tries(elements: Array) -> Array:
    points = np.empty((len(elements), 4), np.int32)
    points[:] = 0, FIRST_TRY, 0, INT_MAX
    points[:, _ELEMENT] = elements
    return points


def _divided(points: Array, at: Array, writes: Array, last_steps: Array, batch: int) -> Array:
    """The points, with several in place of each one that has too many `writes`.

    Those share its steps. A single step is run again for each batch of its writes.
    """
    own = points.astype(np.int64)
    own[at, _END_STEP] = np.minimum(own[at, _END_STEP], last_steps.astype(np.int64) + 1)
    steps = own[at, _END_STEP] - own[at, _FIRST_STEP]
    lengths, counts = np.zeros(len(own), np.int64), np.ones(len(own), np.int64)
    lengths[at] = each = np.maximum(steps * batch // writes, 1)
    counts[at] = np.where(steps > 1, -(-steps // each), -(-writes // batch))
    is_batched = np.zeros(len(own), bool)
    is_batched[at] = steps == 1

    own, lengths, is_batched = (np.repeat(column, counts, 0) for column in (own, lengths, is_batched))
    turns = np.arange(len(own)) - np.repeat(np.cumsum(counts) - counts, counts)
    own[is_batched, _FIRST_WRITE] = turns[is_batched] * batch
    is_cut = (lengths > 0) & ~is_batched
    own[is_cut, _FIRST_STEP] += (turns * lengths)[is_cut]
    own[is_cut, _END_STEP] = np.minimum(own[:, _END_STEP], own[:, _FIRST_STEP] + lengths)[is_cut]
    return own.astype(np.int32)
