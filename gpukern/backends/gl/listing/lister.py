"""Draws a listing shader over all the elements, a bufferful of writes at a time. The context is current."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gpukern_transpiler.glsl.listing.geometry import FIRST_TRY, LAST_POINT, Listing, Note

from ....core.form import Array
from ....core.verdicts import Verdict
from ...base import Scalars
from ..draws import Draw
from ..session import Session
from ..signals import signals_deferred
from ..watch import dropped
from .feedback import MOST_POINTS, WORDS, Feedback

_GROWTH = 8


class Lister:
    """Its shader changes nothing, so a draw that turns out to list too much is simply made again."""

    def __init__(self, session: Session, listing: Listing, draw: Draw, elements: int) -> None:
        self._session, self._listing, self._elements = session, listing, elements
        self.draw = draw
        self._room = WORDS // listing.words - 1
        self._sure = min(self._room // (listing.batch + 1), MOST_POINTS)  # points whose records must fit

    def writes(self, scalars: Scalars, inputs: Sequence[Any], verdict: Verdict) -> Iterator[Array]:
        """Their records, in the order of the elements and then of the program. It stops at a fault."""
        session, draw, batch = self._session, self.draw, self._listing.batch
        program = session.load(draw)
        program.set_words(draw.words(scalars))
        for unit, array in draw.units:
            inputs[array].bind(unit)
        if session.feedback is None:
            with signals_deferred():
                session.feedback = Feedback(session.context)

        def first_tries(part: slice) -> Array:
            return _points(np.arange(part.start, part.stop), FIRST_TRY)

        for part, records in self._draws(self._elements, first_tries, verdict):
            long = records[records[:, 0] == np.uint32(Note.MORE)]
            if not len(long):
                yield records
                continue
            batches = np.ones(part.stop - part.start, np.intp)
            batches[long[:, 1] - part.start] = (long[:, 2] + (batch - 1)) // batch
            elements = np.repeat(np.arange(part.start, part.stop), batches)
            turns = np.arange(len(elements)) - np.repeat(np.cumsum(batches) - batches, batches)
            points = _points(elements, turns * batch)
            yield from (records for _, records in self._draws(len(points), points.__getitem__, verdict))

    def _draws(
        self, total: int, points: Callable[[slice], Array], verdict: Verdict
    ) -> Iterator[tuple[slice, Array]]:
        """Each takes as many points as the one before suggests will fit."""
        # Elements cannot see each other's faults, so an endless loop is best found on a few of them.
        done, count = 0, 1 if self.draw.shader.open_ended else self._sure
        while done < total and verdict.fault is None:
            part = slice(done, min(done + count, total))
            records = self._record(points(part))
            if records is None:
                count = max(count // _GROWTH, self._sure)
                continue
            codes = records[records[:, 0] == np.uint32(Note.FAULT), 1]
            if len(codes):
                self._session.reports.record(verdict, self.draw, int(codes[0]))
                return
            yield part, records
            likely = count * self._room * 3 // (4 * len(records) + 1)
            done, count = part.stop, min(max(likely, self._sure), _GROWTH * count, MOST_POINTS)

    def _record(self, points: Array) -> Array | None:
        """None if they did not all fit."""
        session, program = self._session, self.draw.program
        assert session.feedback is not None and program is not None
        points = np.concatenate([points, np.array([[LAST_POINT, 0]], np.int32)])
        session.use_scratch()
        records: Array = session.feedback.record(program, points, self._listing.words)
        session.check()
        if len(records) and int(records[-1, 0]) == Note.END:
            return records[:-1]
        if len(records) < self._room or len(points) <= self._sure + 1:
            raise dropped(f"kernel {self.draw.name}")
        return None


def _points(elements: Array, first_writes: Array | int) -> Array:
    points = np.empty((len(elements), 2), np.int32)
    points[:, 0], points[:, 1] = elements, first_writes
    return points
