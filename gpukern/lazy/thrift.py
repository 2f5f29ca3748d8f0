"""Keeps fusion from taking more memory than running the steps one by one would.

Fusion puts work off until its result is read, and so holds on to the operands. If a loop adds an array to a
total on each pass, one program would add them all at the end. Such a run of steps is cut into shorter ones.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from typing import NamedTuple, TypeAlias

from .cuts import Timeline
from .grouping import Group
from .nodes import Source
from .steps import Step

Grouping: TypeAlias = tuple[list[Group], dict[int, str]]

_NEGLIGIBLE = 2**20  # bytes
_FEWEST_STEPS = 4  # on either side of a cut


class _Launch(NamedTuple):
    outputs: Sequence[int]
    inputs: Collection[int]
    in_place: Collection[int]  # the inputs that an output could overwrite


def thrifty(
    steps: Sequence[Step],
    wanted: Collection[int],
    group: Callable[[Sequence[Step], Collection[int]], Grouping],
    memory_limit: int | None,
) -> Grouping:
    """`group(steps, wanted)`, or the same for each part in turn if that takes less memory."""
    line, (groups, reasons) = Timeline(steps, wanted), group(steps, wanted)
    whole = _in_time(groups, line), reasons
    peak = _peak_of_groups(steps, whole[0], wanted)
    slack = _NEGLIGIBLE if memory_limit is None else min(memory_limit // 16, _NEGLIGIBLE)
    margin = max(len(line.slots) // 4, _FEWEST_STEPS)
    places = range(margin, len(line.slots) - margin + 1)
    if not places or peak <= _peak(steps, list(_one_by_one(line)), wanted) + slack:
        return whole
    passing = line.passing(line.narrowest(places))
    rest = list(steps)
    for slot in passing:
        form = steps[slot].operation.form
        rest[slot] = Step(Source(form), suspect=any(own.faults for own in whole[0] if slot in own.paths))
    first = thrifty(steps, passing, group, memory_limit)
    second = thrifty(rest, [slot for slot in wanted if slot not in passing], group, memory_limit)
    groups = first[0] + second[0]
    if _peak_of_groups(steps, groups, wanted) + slack > peak:
        return whole
    reasons = {slot: whole[1].get(slot, "putting it off would take more memory") for slot in passing}
    return groups, first[1] | second[1] | reasons


def _in_time(groups: Sequence[Group], line: Timeline) -> list[Group]:
    """In the program's own order where they can be, so that old values are read before they are replaced."""
    makers = {slot: number for number, group in enumerate(groups) for slot in group.outputs}
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for number, group in enumerate(groups):
        read = {operand for slot in group.paths for operand in line.steps[slot].operands}
        sorter.add(number, *{makers.get(slot, number) for slot in read} - {number})
    sorter.prepare()
    ready: list[tuple[int, int]] = []
    ordered = []
    while sorter.is_active():
        for number in sorter.get_ready():
            heappush(ready, (min(line.times[slot] for slot in groups[number].outputs), number))
        _, number = heappop(ready)
        ordered.append(groups[number])
        sorter.done(number)
    return ordered


def _one_by_one(line: Timeline) -> Iterable[_Launch]:
    """As NumPy at its best would run them: in place wherever it could."""
    read_last = defaultdict(list)
    for slot in line.sources + line.slots:
        read_last[line.ends[slot]].append(slot)
    for place, slot in enumerate(line.slots):
        yield _Launch([slot], read_last[place], read_last[place])


def _peak_of_groups(steps: Sequence[Step], groups: Sequence[Group], wanted: Collection[int]) -> int:
    launches = [_Launch(group.outputs, group.inputs, group.inputs - group.scanned) for group in groups]
    return _peak(steps, launches, wanted)


def _peak(steps: Sequence[Step], launches: Sequence[_Launch], wanted: Collection[int]) -> int:
    """The most bytes that they hold at once, if nothing else holds on to what they read."""

    def size(slot: int) -> int:
        return steps[slot].operation.form.nbytes

    last = {slot: number for number, launch in enumerate(launches) for slot in launch.inputs}
    made = {slot for launch in launches for slot in launch.outputs}
    held = peak = sum(size(slot) for slot in last if slot not in made)
    for number, (outputs, inputs, in_place) in enumerate(launches):
        finished = [slot for slot in inputs if last[slot] == number and slot not in wanted]
        spare = [size(slot) for slot in finished if slot in in_place]
        added = 0
        for needed in map(size, outputs):
            if needed in spare:
                spare.remove(needed)
            else:
                added += needed
        peak = max(peak, held + added)
        held += sum(map(size, outputs)) - sum(map(size, finished))
    return peak
