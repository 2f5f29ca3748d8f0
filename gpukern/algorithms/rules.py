"""Kernel code for what each reduction computes.

A *state* sums up some elements in one or two 32-bit words. A rule says how an element becomes a state, how
two states merge, and how the last state becomes the result.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler.types import BOOL, F32, I32, U32, Type

State: TypeAlias = tuple[Any, ...]


@dataclass(frozen=True)
class Rule:
    lift: Callable[[State, Any], State]  # from an element, as a tuple of one, and its index
    merge: Callable[[State, State], State]
    finish: Callable[[State, Any], State]  # from a state and the number of elements in it

    def on_states(self) -> Rule:
        """For a pass that reads what an earlier one wrote."""
        return replace(self, lift=_unchanged)

    def to_states(self) -> Rule:
        """For a pass that leaves the result to a later one."""
        return replace(self, finish=_unchanged)


def _unchanged(state: State, number: Any) -> State:
    return state


def outputs(state: State) -> dict[str, Any]:
    """A state, as a kernel returns it."""
    return {"first": state[0]} if len(state) == 1 else {"first": state[0], "second": state[1]}


# A float total is the rounded sum, and the sum of all that the rounding lost.


def _float_total(element: State, index: Any) -> State:
    return element[0], 0.0


def add_floats(a: State, b: State) -> State:
    rounded = a[0] + b[0]
    of_b = rounded - a[0]
    lost = (a[0] - (rounded - of_b)) + (b[0] - of_b)  # Knuth's two-sum: this is exact
    return rounded, (a[1] + b[1]) + lost


def float_sum(total: State, count: Any) -> State:
    return (total[0] + total[1] if math.isfinite(total[1]) else total[0],)


def _float_mean(total: State, count: Any) -> State:
    return (float_sum(total, count)[0] / float(count),)


# An integer total is the low and high words of a 64-bit number.


def _signed_total(element: State, index: Any) -> State:
    return np.uint32(element[0]), np.uint32(element[0] >> 31)


def _unsigned_total(element: State, index: Any) -> State:
    return np.uint32(element[0]), np.uint32(0)


def _add_integers(a: State, b: State) -> State:
    low = a[0] + b[0]
    return low, a[1] + b[1] + np.uint32(low < a[0])


def _int32_sum(total: State, count: Any) -> State:
    assert np.int32(total[1]) == np.int32(total[0]) >> 31
    return (np.int32(total[0]),)


def _uint32_sum(total: State, count: Any) -> State:
    assert total[1] == 0
    return (total[0],)


def _count(total: State, count: Any) -> State:
    return (np.int32(total[0]),)


def _integer_mean(total: State, count: Any) -> State:
    # With a signed low word, a small negative total is not the difference of two large floats.
    high, low = np.int32(total[1] + (total[0] >> 31)), np.int32(total[0])
    return ((float(high) * 4294967296.0 + float(low)) / float(count),)


def _smaller(a: State, b: State) -> State:
    return (np.minimum(a[0], b[0]),)


def _larger(a: State, b: State) -> State:
    return (np.maximum(a[0], b[0]),)


def _truth(element: State, index: Any) -> State:
    return (bool(element[0]),)


def _either(a: State, b: State) -> State:
    return (a[0] or b[0],)


def _both(a: State, b: State) -> State:
    return (a[0] and b[0],)


# A candidate for `argmin` or `argmax` is a value and its index.


def _candidate(element: State, index: Any) -> State:
    return element[0] * 1, index  # which makes a number of a bool


def _winner(a: State, b: State, b_is_better: Any) -> State:
    """As in NumPy, NaN beats every number, and the first of equals wins."""
    tie = a[0] == b[0] or (math.isnan(a[0]) and math.isnan(b[0]))
    b_wins = b[1] < a[1] if tie else b_is_better or math.isnan(b[0])
    return b if b_wins else a


def _first_smallest(a: State, b: State) -> State:
    return _winner(a, b, b[0] < a[0])


def _first_largest(a: State, b: State) -> State:
    return _winner(a, b, b[0] > a[0])


def _index(candidate: State, count: Any) -> State:
    return (candidate[1],)


_SUMS = {
    F32: Rule(_float_total, add_floats, float_sum),
    I32: Rule(_signed_total, _add_integers, _int32_sum),
    U32: Rule(_unsigned_total, _add_integers, _uint32_sum),
    BOOL: Rule(_unsigned_total, _add_integers, _count),
}
_OTHERS = {
    "min": Rule(_unchanged, _smaller, _unchanged),
    "max": Rule(_unchanged, _larger, _unchanged),
    "argmin": Rule(_candidate, _first_smallest, _index),
    "argmax": Rule(_candidate, _first_largest, _index),
    "any": Rule(_truth, _either, _unchanged),
    "all": Rule(_truth, _both, _unchanged),
}


def rule_for(name: str, element: Type) -> Rule:
    """Its result is of a type that a texture can hold."""
    if name == "sum":
        return _SUMS[element]
    if name == "mean":
        return replace(_SUMS[element], finish=_float_mean if element.is_float else _integer_mean)
    if element.is_bool:
        name = {"min": "all", "max": "any"}.get(name, name)
    return _OTHERS[name]
