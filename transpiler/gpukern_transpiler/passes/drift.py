"""Bounds an integer that is updated again and again: a loop's variable, or the items of a list."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from .. import ir
from .intervals import Interval, hull

_DEEPEST = 200


class Drift(NamedTuple):
    """A new value is an old one plus one of `steps`, or it is one of `starts`. None is an empty interval.

    That holds modulo the type's range, so it is exact once the outcome is known to lie within that.
    """

    steps: Interval | None = None
    starts: Interval | None = None

    def plus(self, amount: Interval) -> Drift:
        steps, starts = (part and (part[0] + amount[0], part[1] + amount[1]) for part in self)
        return Drift(steps, starts)

    def reach(self, times: int) -> Interval:
        """What the steps can add up to, in that many updates."""
        low, high = self.steps or (0, 0)
        return min(low, 0) * times, max(high, 0) * times


def _union(drifts: Iterable[Drift]) -> Drift:
    steps = starts = None
    for drift in drifts:
        steps = hull(steps, drift.steps) if steps and drift.steps else steps or drift.steps
        starts = hull(starts, drift.starts) if starts and drift.starts else starts or drift.starts
    return Drift(steps, starts)


class Drifts:
    """Follows values back to the ones that they update, given a function that bounds any value."""

    def __init__(self, interval: Callable[[ir.Value], Interval], body: ir.Block) -> None:
        self._interval = interval
        self._arms: dict[ir.Value, Sequence[ir.Value]] = {}  # a variable is one of these
        self._slots: dict[ir.Value, tuple[ir.Loop, int]] = {}
        for statement in ir.walk(body):
            if type(statement) is ir.If:
                arms = zip(statement.then.yields, statement.otherwise.yields, strict=True)
                self._arms.update(zip(statement.results, arms, strict=True))
            elif type(statement) is ir.Loop:
                self._slots.update((result, (statement, n)) for n, result in enumerate(statement.results))
                sources = zip(statement.initial, statement.body.yields, strict=False)
                self._arms.update(zip(statement.carried, sources, strict=True))

    def of_variable(self, loop: ir.Loop, number: int) -> Interval | None:
        """All that one of a loop's variables can hold, before it wraps."""
        return self._after(loop, number, self._of(loop.initial[number], (), {}, 0), 0).starts

    def of_table(
        self, table: ir.Table, reads: Container[ir.Value], stores: Mapping[ir.Store, int]
    ) -> Interval | None:
        """All that a table can hold, before it wraps. `stores` says how often each of those can run."""
        seen: dict[ir.Value, Drift] = {}
        updates = [(self._of(store.value, reads, seen, 0), times) for store, times in stores.items()]
        first = [self._of(item, (), {}, 0) for item in set(table.items)]
        whole = _union([*first, *[update for update, _ in updates]])
        for update, times in updates:
            whole = whole.plus(update.reach(times))
        return whole.starts

    def _after(self, loop: ir.Loop, number: int, initial: Drift, depth: int) -> Drift:
        one = self._of(loop.body.yields[number], (loop.carried[number],), {}, depth)
        passes = max(self._interval(loop.count)[1], 0)
        return _union([initial, Drift(None, one.starts)]).plus(one.reach(passes))

    def _of(
        self, value: ir.Value, old: Container[ir.Value], seen: dict[ir.Value, Drift], depth: int
    ) -> Drift:
        if value in old:
            return Drift((0, 0))
        if type(value) is ir.Undefined:
            return Drift()
        if value not in seen:
            seen[value] = Drift(None, self._interval(value))  # first, as a variable may lead back to itself
            drift = self._follow(value, old, seen, depth + 1) if old and depth < _DEEPEST else None
            if drift and drift.steps:
                seen[value] = drift
        return seen[value]

    def _follow(
        self, value: ir.Value, old: Container[ir.Value], seen: dict[ir.Value, Drift], depth: int
    ) -> Drift | None:
        if value in self._slots:
            loop, number = self._slots[value]
            initial = self._of(loop.initial[number], old, seen, depth)
            return initial.steps and self._after(loop, number, initial, depth)
        if type(value) is not ir.Op:
            return _union([self._of(arm, old, seen, depth) for arm in self._arms.get(value, ())])
        if value.name in ("select", "min", "max"):
            return _union([self._of(choice, old, seen, depth) for choice in value.args[-2:]])
        if value.name not in ("add", "sub"):
            return None
        (a, b), (first, second) = value.args, [self._of(arg, old, seen, depth) for arg in value.args]
        if value.name == "add":
            return first.plus(self._interval(b)) if first.steps else second.plus(self._interval(a))
        low, high = self._interval(b)
        return first.plus((-high, -low))
