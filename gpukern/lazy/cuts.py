"""Where to cut a run of steps in two, so that few and small arrays pass from the first part to the second.

In a loop, the narrowest place is between two passes. Cutting there stores only what the passes hand on, and
makes all of the loop's batches alike.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import accumulate

from .nodes import Source
from .steps import Step, far_moved, in_order

_OVERHEAD = 4096  # what it takes to store an array of any size, in bytes


class Timeline:
    """The steps that the held ones need, in the order in which the program asked for them."""

    def __init__(self, steps: Sequence[Step], held: Collection[int]) -> None:
        self.steps = steps
        order = in_order(steps, held)
        moved = far_moved(steps, order)
        self.times = times = {slot: steps[slot].time for slot in order}
        for slot in reversed(order):
            for operand in steps[slot].operands:
                if times.get(operand, 0) > times[slot]:
                    times[operand] = times[slot]
        order.sort(key=times.__getitem__)

        def takes_room(slot: int) -> bool:
            operation = steps[slot].operation
            return type(operation) is Source or slot in held or slot in moved or not operation.is_free

        self.sources = [slot for slot in order if type(steps[slot].operation) is Source]
        self.slots = [
            slot for slot in order if takes_room(slot) and type(steps[slot].operation) is not Source
        ]
        places = {slot: place for place, slot in enumerate(self.slots)}
        # The last place at which each step is read, directly or through views.
        self.ends = ends = dict.fromkeys(order, -1) | dict.fromkeys(held, len(places))
        for slot in reversed(order):
            for operand in steps[slot].operands:
                ends[operand] = max(ends.get(operand, -1), places.get(slot, ends[slot]))

    def narrowest(self, places: Sequence[int]) -> int:
        """The last of these places through which the fewest bytes pass."""
        changes = [0] * (len(self.slots) + 2)
        for place, slot in enumerate(self.slots):
            size = self.steps[slot].operation.form.nbytes + _OVERHEAD
            changes[place + 1] += size
            changes[max(self.ends[slot], place) + 1] -= size
        return min(reversed(places), key=list(accumulate(changes)).__getitem__)

    def passing(self, place: int) -> list[int]:
        """The steps before a place that are needed after it."""
        return [slot for slot in self.slots[:place] if self.ends[slot] >= place]
