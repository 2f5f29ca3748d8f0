"""Turns four neighbouring items of each lane into four vectors, and back."""

from __future__ import annotations

from collections.abc import Sequence

from .writer import Register, Writer


def columns_of(out: Writer, rows: Sequence[Register]) -> list[Register]:
    """The four columns of a short row for each lane."""
    if rows[0].width < 4:
        rows = [out.shuffle(row, range(4)) for row in rows]
    return _in_fours(out, *[out.concatenate(rows[k::4]) for k in range(4)])


def rows_of(out: Writer, columns: Sequence[Register]) -> list[Register]:
    """Each lane's items of four vectors."""
    fours, lanes = _in_fours(out, *columns), columns[0].width
    return [out.shuffle(four, range(first, first + 4)) for first in range(0, lanes, 4) for four in fours]


def _in_fours(out: Writer, a: Register, b: Register, c: Register, d: Register) -> list[Register]:
    """Transposes each square of four lanes. No shuffle crosses from one to another, which would be slow."""
    lanes = a.width

    def mix(a: Register, b: Register, *picks: int) -> Register:
        order = [group + k if k < 4 else lanes + group + k - 4 for group in range(0, lanes, 4) for k in picks]
        return out.shuffle(a, order, b)

    halves = [(mix(a, b, *picks), mix(c, d, *picks)) for picks in ((0, 4, 1, 5), (2, 6, 3, 7))]
    return [mix(*half, *picks) for half in halves for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]
