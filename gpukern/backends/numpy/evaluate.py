"""Runs a program over its output, one chunk at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler import ir

from .control import FailedCheck
from .lanes import Lanes
from .translate import Routine, translate
from .writes import Writer, writer_for

_LARGEST_CHUNK = 1 << 18  # elements: enough to hide the cost of a NumPy call, few enough to stay in cache
_MOST_WORDS = 1 << 22  # in the temporaries and local lists of one chunk
_RAMP = np.arange(_LARGEST_CHUNK, dtype=np.int32)

_Box: TypeAlias = tuple[slice, ...]


def prepare(program: ir.Program) -> Evaluator:
    """Each native function that `program` calls must have a Python twin."""
    if any(map(_needs_formula, ir.walk(program.body))):
        from gpukern_transpiler.formulas.expansion import write_formulas  # start-up leaves it out

        program = write_formulas(program, _needs_formula)
    return Evaluator(translate(program), program.outputs, program.arrays, _may_not_end(program))


def _may_not_end(program: ir.Program) -> bool:
    return any(type(statement) is ir.Loop and statement.open_ended for statement in ir.walk(program.body))


def _needs_formula(statement: ir.Statement) -> bool:
    """NumPy lacks these functions, and Python's own are too far off in float64."""
    return type(statement) is ir.Op and statement.name in ("gamma", "lgamma") and statement.type.is_wide


@dataclass(frozen=True, slots=True)
class Evaluator:
    """A program, ready to run. It keeps nothing between calls, so threads may share it."""

    routine: Routine
    outputs: tuple[ir.Output, ...]
    arrays: tuple[ir.ArrayInput, ...]
    rehearses: bool

    def __call__(
        self,
        shape: tuple[int, ...],
        scalars: Sequence[int | float | bool],
        arrays: Sequence[np.ndarray[Any, Any]],
        outputs: Sequence[np.ndarray[Any, Any]],
    ) -> ir.Fault | None:
        """Fill `outputs` and make the writes, or stop at the first check that fails and give its fault."""
        targets = [
            target
            for array, output in zip(outputs, self.outputs, strict=True)
            for target in _targets(array, output)
        ]
        limit = min(max(_MOST_WORDS // max(self.routine.footprint, 1), 1), _LARGEST_CHUNK)
        with np.errstate(all="ignore"):
            uniforms = {
                leaf: leaf.type.dtype.type(_uniform(leaf.source, shape, scalars, arrays))
                for leaf in self.routine.inputs
                if isinstance(leaf, ir.Uniform)
            }
            writers = {n: writer_for(array, arrays[n]) for n, array in enumerate(self.arrays) if array.use}
            given = tuple([writers.get(number, array) for number, array in enumerate(arrays)])
            try:
                for box in _boxes(shape, limit):
                    for writer in writers.values():
                        writer.begin(box, self.rehearses)
                    values = _Chunk(self.routine, uniforms, given, box).run()
                    for target, value in zip(targets, values, strict=True):
                        target[box] = value
                for writer in writers.values():
                    writer.finish()
            except FailedCheck as failure:
                return failure.fault
        return None


def _targets(array: Any, output: ir.Output) -> Iterator[Any]:
    """A view of the array for each of the values that the program yields for it."""
    for index in np.ndindex(output.shape):
        numbers = array[(..., *index)]
        yield from (numbers.real, numbers.imag) if output.type.is_complex else (numbers,)


def _uniform(
    source: ir.Source, shape: tuple[int, ...], scalars: Sequence[ir.Number], arrays: Sequence[Any]
) -> Any:
    if source.kind == "scalar":
        return scalars[source.item]
    if source.kind == "length":
        return arrays[source.item].shape[source.axis]
    return shape[-1 - source.axis] if source.axis < len(shape) else 1


def _boxes(shape: tuple[int, ...], limit: int) -> Iterator[_Box]:
    """Cut `shape` into boxes of at most `limit` elements, keeping the last axes whole."""
    spans = []
    for length in reversed(shape):
        step = math.ceil(length / math.ceil(length / limit))
        spans.append([slice(start, min(start + step, length)) for start in range(0, length, step)])
        limit = max(limit // length, 1)
    return product(*reversed(spans))


@dataclass(slots=True)
class _Chunk:
    routine: Routine
    uniforms: dict[Any, Any]
    arrays: tuple[Any, ...]
    box: _Box
    rehearsed_at: int = 0  # passes
    rehearsed: set[int] = field(default_factory=set)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple([span.stop - span.start for span in self.box])

    def run(self) -> Sequence[Any]:
        inputs = [
            self.coordinate(leaf.axis) if isinstance(leaf, ir.Coord) else self.uniforms[leaf]
            for leaf in self.routine.inputs
        ]
        return self.routine.run(Lanes(self.shape, None, None, self.rehearse), self.arrays, *inputs)

    def coordinate(self, axis: int) -> Any:
        span = self.box[-1 - axis] if axis < len(self.box) else slice(0, 1)
        if span.stop - span.start == 1:
            return np.int32(span.start)
        row = _RAMP[: span.stop - span.start]
        row = row + np.int32(span.start) if span.start else row
        return row.reshape((1,) * (len(self.box) - 1 - axis) + (-1,) + (1,) * axis)

    def rehearse(self, passes: int, place: int) -> None:
        """Compute one element alone, for its faults. To bound the cost, each time takes a longer loop."""
        if passes > self.rehearsed_at and place not in self.rehearsed and math.prod(self.shape) > 1:
            self.rehearsed_at = passes
            self.rehearsed.add(place)
            offsets = np.unravel_index(place, self.shape)
            starts = [span.start + int(offset) for span, offset in zip(self.box, offsets, strict=True)]
            box = tuple(slice(n, n + 1) for n in starts)
            with ExitStack() as stack:
                arrays = [
                    stack.enter_context(array.rehearsal(box)) if isinstance(array, Writer) else array
                    for array in self.arrays
                ]
                _Chunk(self.routine, self.uniforms, tuple(arrays), box).run()
