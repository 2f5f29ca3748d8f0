"""Kernel code for what each reduction computes.

A *state* sums up some elements in one or two numbers, its *words*. A rule says how an element becomes a
state, how two states merge, and how the last state becomes the result.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from gpukern_transpiler.types import BOOL, F32, F64, I32, I64, U32, U64, Type

State: TypeAlias = tuple[Any, ...]


@dataclass(frozen=True)
class Rule:
    lift: Callable[[State, Any], State]  # from an element, as a tuple of one, and its index
    merge: Callable[[State, State], State]
    finish: Callable[[State, Any], State]  # from a state and the number of elements in it
    result: Type | None = None  # as it is stored, if that is not what `finish` gives
    double: bool = False  # it needs 64-bit arithmetic, even on elements that have fewer

    def on_states(self) -> Rule:
        """For a pass that reads what an earlier one wrote."""
        return replace(self, lift=_unchanged)

    def to_states(self) -> Rule:
        """For a pass that leaves the result to a later one."""
        return replace(self, finish=_unchanged, result=None)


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


def _complex_total(element: State, index: Any) -> State:
    return element[0], 0j


def _complex_sum(total: State, count: Any) -> State:
    real = float_sum((total[0].real, total[1].real), count)[0]
    return (complex(real, float_sum((total[0].imag, total[1].imag), count)[0]),)


def _complex_mean(total: State, count: Any) -> State:
    whole = _complex_sum(total, count)[0]
    return (complex(whole.real / float(count), whole.imag / float(count)),)


# An integer total is the low and high words of a number with twice the bits.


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


def _unsigned_sum(total: State, count: Any) -> State:
    assert total[1] == 0
    return (total[0],)


def _count(total: State, count: Any) -> State:
    return (np.int32(total[0]),)


def _integer_mean(total: State, count: Any) -> State:
    # With a signed low word, a small negative total is not the difference of two large floats.
    high, low = np.int32(total[1] + (total[0] >> 31)), np.int32(total[0])
    return ((float(high) * 4294967296.0 + float(low)) / float(count),)


def _int64_total(element: State, index: Any) -> State:
    return np.uint64(element[0]), np.uint64(element[0] >> 63)


def _uint64_total(element: State, index: Any) -> State:
    return element[0], np.uint64(0)


def _add_wide_integers(a: State, b: State) -> State:
    low = a[0] + b[0]
    return low, a[1] + b[1] + np.uint64(low < a[0])


def _int64_sum(total: State, count: Any) -> State:
    assert np.int64(total[1]) == np.int64(total[0]) >> 63
    return (np.int64(total[0]),)


def _wide_integer_mean(total: State, count: Any) -> State:
    high, low = np.int64(total[1] + (total[0] >> 63)), np.int64(total[0])
    return ((float(high) * 18446744073709551616.0 + float(low)) / float(count),)


# No texture has enough 8- or 16-bit integers to overflow an int64, so their total needs only the one word.


def _add(a: State, b: State) -> State:
    return (a[0] + b[0],)


def _narrow_mean(total: State, count: Any) -> State:
    return (float(total[0]) / float(count),)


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
    return element[0], index


def _bool_candidate(element: State, index: Any) -> State:
    return int(element[0]), index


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


def _value(candidate: State, count: Any) -> State:
    return (candidate[0],)


# NumPy orders complex numbers by their real parts, and then by their imaginary ones.


def _has_nan(z: Any) -> Any:
    return math.isnan(z.real) or math.isnan(z.imag)


def _is_before(z: Any, w: Any) -> Any:
    return z.real < w.real or (z.real == w.real and z.imag < w.imag)


def _complex_winner(a: State, b: State, b_is_better: Any) -> State:
    tie = a[0] == b[0] or (_has_nan(a[0]) and _has_nan(b[0]))
    b_wins = b[1] < a[1] if tie else _has_nan(b[0]) or (b_is_better and not _has_nan(a[0]))
    return b if b_wins else a


def _first_smallest_complex(a: State, b: State) -> State:
    return _complex_winner(a, b, _is_before(b[0], a[0]))


def _first_largest_complex(a: State, b: State) -> State:
    return _complex_winner(a, b, _is_before(a[0], b[0]))


_INTEGER_SUMS = {
    BOOL: Rule(_unsigned_total, _add_integers, _count),
    I32: Rule(_signed_total, _add_integers, _int32_sum),
    U32: Rule(_unsigned_total, _add_integers, _unsigned_sum),
    I64: Rule(_int64_total, _add_wide_integers, _int64_sum),
    U64: Rule(_uint64_total, _add_wide_integers, _unsigned_sum),
}
_OTHERS = {
    "min": Rule(_unchanged, _smaller, _unchanged),
    "max": Rule(_unchanged, _larger, _unchanged),
    "argmin": Rule(_candidate, _first_smallest, _index),
    "argmax": Rule(_candidate, _first_largest, _index),
    "any": Rule(_truth, _either, _unchanged),
    "all": Rule(_truth, _both, _unchanged),
}
_OF_BOOLS = {
    "min": _OTHERS["all"],
    "max": _OTHERS["any"],
    "argmin": Rule(_bool_candidate, _first_smallest, _index),
    "argmax": Rule(_bool_candidate, _first_largest, _index),
}
_OF_COMPLEX = {
    "sum": Rule(_complex_total, add_floats, _complex_sum),
    "mean": Rule(_complex_total, add_floats, _complex_mean),
    "min": Rule(_candidate, _first_smallest_complex, _value),
    "max": Rule(_candidate, _first_largest_complex, _value),
    "argmin": Rule(_candidate, _first_smallest_complex, _index),
    "argmax": Rule(_candidate, _first_largest_complex, _index),
}


def stored_type(name: str, element: Type) -> Type:
    """That of a result that stays a texture: NumPy's, but 32 bits for bools, int32, uint32 and indexes."""
    if name in ("argmin", "argmax"):
        return I32
    if name in ("any", "all"):
        return BOOL
    if name not in ("sum", "mean") or element.is_float or element.is_complex:
        return element
    if element.is_bool or (element.is_integer and element.bits == 32):
        return F32 if name == "mean" else U32 if element.is_unsigned else I32
    return F64 if name == "mean" else U64 if element.is_unsigned else I64


def rule_for(name: str, element: Type) -> Rule:
    """For a result of the `stored_type`."""
    special = _OF_BOOLS if element.is_bool else _OF_COMPLEX if element.is_complex else {}
    rule = special.get(name) or _OTHERS.get(name) or _total_rule(name == "mean", element)
    return replace(rule, result=stored_type(name, element))


def _total_rule(is_mean: bool, element: Type) -> Rule:
    if element.is_float:
        return Rule(_float_total, add_floats, _float_mean if is_mean else float_sum)
    if element not in _INTEGER_SUMS:
        return Rule(_unchanged, _add, _narrow_mean if is_mean else _unchanged, double=True)
    mean = _wide_integer_mean if element.is_wide else _integer_mean
    return replace(_INTEGER_SUMS[element], finish=mean) if is_mean else _INTEGER_SUMS[element]


def total_in_words(element: Type) -> Rule:
    """For a total of integers or bools that the host will put together."""
    return _INTEGER_SUMS[element.carrier].to_states()


def may_overflow(name: str, element: Type) -> bool:
    """Whether the last pass of its rule asserts that the totals fit."""
    return name == "sum" and element.is_integer and element.bits >= 32
