"""Checks, branches and loops over lanes that may disagree."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpukern_transpiler import ir

from .lanes import Lanes, choose, either

_MOVE_COST = 8  # of gathering or scattering one value, in additions
_LEAST_OCCUPANCY = 0.75  # of a loop's lanes, below which the finished ones are dropped
_FIRST_REHEARSAL = 256  # in passes
_ONE = np.int32(1)


class FailedCheck(Exception):
    def __init__(self, fault: ir.Fault) -> None:
        self.fault = fault


class Arm(NamedTuple):
    run: Callable[..., Sequence[Any]]  # of the lanes, then the inputs
    cost: int  # for one lane, in additions
    defined: tuple[bool, ...]  # for each yield, whether anything will look at it


class Body(NamedTuple):
    run: Callable[..., Sequence[Any]]  # of the lanes, the index, the carried values, then the inputs
    wanted: tuple[int, ...]  # the carried values that are read after the loop
    open_ended: bool


def check(lanes: Lanes, holds: Any, fault: ir.Fault) -> None:
    if not holds.ndim:
        if not holds:
            raise FailedCheck(fault)
    elif np.count_nonzero(holds) < holds.size and lanes.among_live(~holds).any():
        raise FailedCheck(fault)


def branch(
    lanes: Lanes, condition: Any, arms: tuple[Arm, Arm], inputs: tuple[Sequence[Any], Sequence[Any]]
) -> Sequence[Any]:
    """An `If` whose condition is an array. An arm runs under a mask, or on its own lanes if that pays."""
    masks = lanes.among_live(condition), lanes.among_live(~condition)
    counts = lanes.count(masks[0]), lanes.count(masks[1])
    if 0 in counts:
        side = counts.index(max(counts))
        return arms[side].run(lanes, *inputs[side])

    def run(side: int) -> tuple[Sequence[Any], Any]:
        arm, share = arms[side], counts[side] / lanes.size
        moves = len(inputs[side]) + len(arm.defined)
        if share * (arm.cost + _MOVE_COST * moves) + _MOVE_COST >= arm.cost + 3 * len(arm.defined):
            return arm.run(lanes.masked(masks[side]), *inputs[side]), None
        positions = lanes.where(masks[side])
        picked = [lanes.pick(value, positions) for value in inputs[side]]
        return arm.run(lanes.only(positions), *picked), positions

    (firsts, first_at), (seconds, second_at) = run(0), run(1)
    results = []
    for a, b, has_a, has_b in zip(firsts, seconds, arms[0].defined, arms[1].defined, strict=True):
        parts = [(value, at) for value, at, has in ((a, first_at, has_a), (b, second_at, has_b)) if has]
        results.append(_merge(lanes, condition, parts) if parts else a)
    return results


def _merge(lanes: Lanes, condition: Any, parts: list[tuple[Any, Any]]) -> Any:
    """One value out of each arm's, which comes with its lanes' positions unless it covers all lanes."""
    masked = [value for value, positions in parts if positions is None]
    if len(masked) == 2:
        return choose(condition, *masked)
    if len(parts) == 1 and (masked or not parts[0][0].ndim):
        return parts[0][0]
    merged = np.zeros(lanes.shape, parts[0][0].dtype)
    for value, positions in sorted(parts, key=lambda part: part[1] is not None):
        if positions is None:
            merged[...] = value
        else:
            merged.ravel()[positions] = value
    return merged


def loop(lanes: Lanes, body: Body, count: Any, carried: Sequence[Any], inputs: Sequence[Any]) -> list[Any]:
    """Run a `Loop`, and give the wanted results.

    A whole chunk would take minutes to reach the limit of a `while` that never ends. So as one drags on,
    `lanes.rehearse` is now and then given the number of passes and a lane that is still running, to
    compute that element alone. On scalars that is quick, and if it faults, so does the call.
    """
    state = _Looping(lanes, body.wanted, count, carried, inputs)
    running = not state.retire(count <= 0)
    soonest = int(count.min()) if count.ndim else int(count)
    rehearsal = _FIRST_REHEARSAL if body.open_ended else -1
    run, index, passes = body.run, np.int32(0), 0
    while running:
        *state.carried, stop = run(state.lanes, index, *state.carried, *state.inputs)
        index += _ONE
        passes += 1
        if passes >= soonest:
            stop = either(stop, state.count <= index)
        if stop is not np.False_:
            running = not state.retire(stop)
        if passes == rehearsal and running:
            rehearsal *= 4
            lanes.rehearse(passes, state.straggler())
    return state.results


class _Looping:
    """The lanes that are still in a loop, and the results of those that have left it."""

    __slots__ = ("carried", "count", "entry", "inputs", "lanes", "left", "origins", "results", "wanted")

    def __init__(
        self, lanes: Lanes, wanted: Sequence[int], count: Any, carried: Sequence[Any], inputs: Sequence[Any]
    ) -> None:
        self.entry = self.lanes = lanes
        self.wanted = wanted
        self.count = count
        self.carried = carried
        self.inputs = inputs
        self.left = lanes.size if lanes.live is None else lanes.count(lanes.live)
        self.origins: Any = None  # each lane's position on entry, once some have been dropped
        self.results: list[Any] = []

    def retire(self, stop: Any) -> bool:
        """Take the lanes in `stop` out of the loop, and say whether that was all of them."""
        lanes = self.lanes
        if stop.ndim:
            stop = lanes.among_live(stop)
            leaving = lanes.count(stop)
        else:
            leaving, stop = self.left if stop else 0, lanes.live
        if not leaving:
            return False
        self.left -= leaving
        values = [self.carried[number] for number in self.wanted]
        if not self.left and not self.results and self.origins is None:
            self.results = values
            return True
        self.results = self.results or [np.zeros(self.entry.shape, value.dtype) for value in values]
        positions = lanes.where(stop)
        origins = positions if self.origins is None else self.origins.take(positions)
        for result, value in zip(self.results, values, strict=True):
            result.ravel()[origins] = lanes.pick(value, positions)
        if self.left:
            self._continue_with(lanes.among_live(~stop))
        return not self.left

    def _continue_with(self, live: Any) -> None:
        lanes = self.lanes
        if self.left >= _LEAST_OCCUPANCY * lanes.size:
            self.lanes = lanes.masked(live)
            return
        positions = lanes.where(live)
        self.lanes = lanes.only(positions)
        self.origins = positions if self.origins is None else self.origins.take(positions)
        self.count = lanes.pick(self.count, positions)
        self.carried = [lanes.pick(value, positions) for value in self.carried]
        self.inputs = [lanes.pick(value, positions) for value in self.inputs]

    def straggler(self) -> int:
        """The place in its chunk of a lane that is still running."""
        position = self.lanes.where(self.lanes.live)[self.left // 2]
        return int(position if self.lanes.places is None else self.lanes.places[position])
