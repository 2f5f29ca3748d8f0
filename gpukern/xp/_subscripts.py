"""What the subscripts of `einsum` mean. From here on an index is only a number, never the user's text."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import lru_cache
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple, TypeAlias

from ..core.form import Shape

Labels: TypeAlias = tuple[int, ...]  # a letter's place in `LETTERS`; the axes of an ellipsis count up to -1

LETTERS = ascii_uppercase + ascii_lowercase  # in the order of an implicit result, and of sublists' numbers


class Sum(NamedTuple):
    terms: tuple[Labels, ...]  # a label for each axis of each operand
    result: Labels
    lengths: dict[int, int]


def subscripts_and_operands(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """Operands may also alternate with lists of numbers."""
    if len(arguments) < 2:
        raise ValueError("einsum takes subscripts and operands, or else each operand followed by its sublist")
    if isinstance(arguments[0], str):
        return arguments[0], arguments[1:]
    end = len(arguments) // 2 * 2
    terms = ",".join(map(_spelled, arguments[1:end:2]))
    return "->".join([terms, *map(_spelled, arguments[end:])]), arguments[:end:2]


def _spelled(sublist: Any) -> str:
    numbers = [each if each is ... else operator.index(each) for each in sublist]
    if any(each is not ... and not 0 <= each < len(LETTERS) for each in numbers):
        raise ValueError(f"einsum: the numbers in a sublist are from 0 to 51, but this is {numbers}")
    return "".join("..." if each is ... else LETTERS[each] for each in numbers)


def _split(term: str) -> tuple[Labels, bool, Labels]:
    """The labels before its ellipsis, whether it has one, and those after."""
    before, dots, after = (each.replace(" ", "") for each in term.partition("..."))
    if others := [each for each in before + after if each not in LETTERS]:
        raise ValueError(f"einsum: a term has letters and at most one '...', but {term!r} has {others[0]!r}")
    return tuple(map(LETTERS.index, before)), bool(dots), tuple(map(LETTERS.index, after))


def _name(label: int) -> str:
    return repr(LETTERS[label]) if label >= 0 else "an axis of '...'"


def _labels(number: int, term: str, shape: Shape) -> Labels:
    before, has_dots, after = _split(term)
    spare = len(shape) - len(before) - len(after)
    if spare < 0 or (spare and not has_dots):
        raise ValueError(f"einsum: the subscripts {term!r} do not fit operand {number}, of shape {shape}")
    labels = (*before, *range(-spare, 0), *after)
    for label, length in zip(labels, shape, strict=True):
        if length != shape[labels.index(label)]:
            raise ValueError(f"einsum: the axes {_name(label)} of operand {number}, of shape {shape}, differ")
    return labels


def _result(term: str | None, labels: list[int]) -> Labels:
    dots = range(min([0, *labels]), 0)
    if term is None:
        return (*dots, *sorted(label for label in labels if label >= 0 and labels.count(label) == 1))
    before, has_dots, after = _split(term)
    if dots and not has_dots:
        raise ValueError("einsum: the operands' '...' stands for some axes, so the result needs one too")
    for label in before + after:
        if label not in labels:
            raise ValueError(f"einsum: the result has {_name(label)}, which no operand has")
        if (before + after).count(label) > 1:
            raise ValueError(f"einsum: the result has {_name(label)} more than once")
    return (*before, *dots, *after)


@lru_cache(256)
def sum_of(subscripts: str, shapes: tuple[Shape, ...]) -> Sum:
    inputs, arrow, output = subscripts.partition("->")
    if len(texts := inputs.split(",")) != len(shapes):
        raise ValueError(f"einsum: {subscripts!r} is for {len(texts)} operands, but there are {len(shapes)}")
    terms = tuple(map(_labels, range(len(shapes)), texts, shapes))
    lengths: dict[int, int] = {}
    for labels, shape in zip(terms, shapes, strict=True):
        for label, length in zip(labels, shape, strict=True):
            if lengths.get(label, 1) == 1:
                lengths[label] = length
            elif length not in (1, lengths[label]):
                both = f"{lengths[label]} and {length}"
                raise ValueError(f"einsum: {_name(label)} has the lengths {both}, which cannot be broadcast")
    return Sum(terms, _result(output if arrow else None, [each for own in terms for each in own]), lengths)
