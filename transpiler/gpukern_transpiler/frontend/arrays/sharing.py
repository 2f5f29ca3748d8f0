"""Makes sure that no kernel can tell where an array was copied, or computed late.

Where paths meet, a variable that may be one of several arrays gets a copy, though in NumPy it is still one
of them. That shows only if one of the two is written and the other is then read. Lowering records what
happens to each array, and `check` goes through the record to look for that.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from ...errors import CompileError, Span
from ..values import ArrayKind, Storage


class Made(NamedTuple):
    storage: Storage
    kind: ArrayKind | None = None  # if it is a copy of whatever was last given to this


class Given(NamedTuple):
    kind: ArrayKind
    storage: Storage


class Used(NamedTuple):
    storage: Storage
    span: Span
    writes: bool


class Either(NamedTuple):
    first: Sequence[Event]
    second: Sequence[Event]


class Repeated(NamedTuple):
    body: Sequence[Event]


Event: TypeAlias = Made | Given | Used | Either | Repeated
_Holder: TypeAlias = Storage | ArrayKind


def take_since(events: list[Event], mark: int) -> list[Event]:
    taken, events[mark:] = events[mark:], []
    return taken


@dataclass(slots=True)
class _State:
    same: set[tuple[_Holder, _Holder]] = field(default_factory=set)  # may be one in NumPy; in both orders
    behind: dict[_Holder, Span] = field(default_factory=dict)  # has missed the write at that line

    def copy(self) -> _State:
        return _State(set(self.same), dict(self.behind))

    def join(self, other: _State) -> bool:
        """Says whether that added anything."""
        before = len(self.same) + len(self.behind)
        self.same |= other.same
        self.behind = other.behind | self.behind
        return len(self.same) + len(self.behind) > before

    def twins(self, holder: _Holder) -> list[_Holder]:
        return [b for a, b in self.same if a is holder]

    def forget(self, holder: _Holder) -> None:
        self.same -= {pair for pair in self.same if holder in pair}
        self.behind.pop(holder, None)

    def follow(self, holder: _Holder, source: _Holder) -> None:
        for twin in (source, *self.twins(source)):
            self.same |= {(holder, twin), (twin, holder)} if twin is not holder else set()
        if source in self.behind:
            self.behind[holder] = self.behind[source]


def _each(events: Sequence[Event]) -> Iterator[Event]:
    for event in events:
        yield event
        for inner in event if isinstance(event, Either | Repeated) else ():
            yield from _each(inner)


def check(events: Sequence[Event]) -> set[int]:
    """Refuses a copy that shows. Gives the sites of the arrays that may not be computed as they are read."""
    if not any(isinstance(event, Used) and event.writes for event in _each(events)):
        return set()
    too_late: set[int] = set()
    readers: defaultdict[Storage, list[Storage]] = defaultdict(list)
    for event in _each(events):
        if isinstance(event, Made):
            for operand in event.storage.operands:
                readers[operand].append(event.storage)

    def use(storage: Storage, span: Span | None, state: _State) -> None:
        if storage in state.behind and storage.operands:
            too_late.add(storage.site)
        elif storage in state.behind and span is not None:
            raise CompileError(
                span,
                f"on some paths this array is the one that line {state.behind[storage].line} writes, "
                "and on others it is not",
                "where a name is given another array in a branch or a loop, give it a `.copy()`, "
                "or fill it with `a[:] = b`",
            )

    def run(steps: Sequence[Event], state: _State) -> None:
        for event in steps:
            match event:
                case Made(storage, kind):
                    state.forget(storage)
                    if kind is not None:
                        state.follow(storage, kind)
                        state.forget(kind)
                case Given(kind, storage):
                    use(storage, None, state)
                    state.follow(kind, storage)
                case Used(storage, span, writes):
                    use(storage, span, state)
                    if writes:
                        state.behind.update(dict.fromkeys([*state.twins(storage), *readers[storage]], span))
                case Either(first, second):
                    other = state.copy()
                    run(first, state)
                    run(second, other)
                    state.join(other)
                case Repeated(body):
                    # What only leaves the loop is taken from its last pass.
                    leaving = {step.kind for step in body if isinstance(step, Given)}
                    leaving -= {step.kind for step in body if isinstance(step, Made)}
                    while True:
                        after = state.copy()
                        for holder in leaving:
                            after.forget(holder)
                        run(body, after)
                        if not state.join(after):
                            break

    run(events, _State())
    return too_late
