"""Arithmetic, comparisons and conversions, and the predicates that checks are made of."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..types import (
    BOOL,
    F32,
    F64,
    FLOATS,
    I32,
    I64,
    INT_MAX,
    INT_MIN,
    INTEGERS,
    NUMBERS,
    SIGNED,
    TYPES,
    U32,
    Type,
)
from .record import Intrinsic

_ZERO = np.int32(0)


def _add_fits(a: Any, b: Any) -> Any:
    if not b.ndim:  # a counter's step, usually
        limits, same = np.iinfo(b.dtype), b.dtype.type
        return a <= same(limits.max) - b if b >= _ZERO else a >= same(limits.min) - b
    return (a + b < a) == (b < _ZERO)


def _sub_fits(a: Any, b: Any) -> Any:
    return (a - b > a) == (b < _ZERO)


def _mul_fits(a: Any, b: Any) -> Any:
    if not a.ndim and not b.ndim:
        return np.bool_(int(a) * int(b) == int(a * b))
    # A product that wrapped is off by the type's whole range or more, which even a float can see.
    error = a.astype(np.float32) * b.astype(np.float32) - (a * b).astype(np.float32)
    return np.abs(error) < np.float32(np.iinfo(a.dtype).max)


def _to_index(a: Any) -> Any:
    return np.minimum(np.maximum(a, np.int64(INT_MIN)), np.int64(INT_MAX)).astype(np.int32)


def _to_half(a: Any) -> Any:
    return a.astype(np.float16).astype(np.float32)


def _word(shift: int) -> Callable[..., Any]:
    return lambda a: (a.view(np.uint64) >> np.uint64(shift)).astype(np.uint32)


def _from_words(high: Any, low: Any) -> Any:
    return (high.astype(np.uint64) << np.uint64(32) | low.astype(np.uint64)).view(np.float64)


def _integer_remainder(a: Any, b: Any) -> Any:
    return a % b if b.ndim else a - a // b * b  # NumPy vectorises `//` by a scalar, but not `%`


def _from_end(index: Any, length: Any) -> Any:
    return index + (length & (index >> np.int32(31)))


def _cast(to: Type) -> Callable[..., Any]:
    return lambda a: a.astype(to.dtype)


def _arithmetic() -> Iterator[Intrinsic]:
    """Integer results wrap."""
    for t in NUMBERS:
        yield Intrinsic("add", (t, t), t, np.add)
        yield Intrinsic("sub", (t, t), t, np.subtract)
        yield Intrinsic("mul", (t, t), t, np.multiply)
        yield Intrinsic("neg", (t,), t, np.negative)
        # Python's floor division and remainder; by an integer zero, any value.
        cost, remainder = (100, np.remainder) if t.is_float else (12, _integer_remainder)
        for name, function in (("floordiv", np.floor_divide), ("mod", remainder)):
            yield Intrinsic(name, (t, t), t, function, cost=cost)
        if t.is_float:
            yield Intrinsic("div", (t, t), t, np.divide, cost=4)
        if not t.is_unsigned:
            yield Intrinsic("abs", (t,), t, np.abs)
    for t in INTEGERS:
        yield Intrinsic("min", (t, t), t, np.minimum, (np.minimum, np.fmin))
        yield Intrinsic("max", (t, t), t, np.maximum, (np.maximum, np.fmax))
        yield Intrinsic("and", (t, t), t, np.bitwise_and)
        yield Intrinsic("or", (t, t), t, np.bitwise_or)
        yield Intrinsic("xor", (t, t), t, np.bitwise_xor)
        yield Intrinsic("not", (t,), t, np.invert)
        # A count of `t.bits` or more shifts every bit out; a negative one gives any value.
        yield Intrinsic("shl", (t, t), t, np.left_shift)
        yield Intrinsic("shr", (t, t), t, np.right_shift)


def _logic() -> Iterator[Intrinsic]:
    comparisons = {
        "lt": np.less,
        "le": np.less_equal,
        "gt": np.greater,
        "ge": np.greater_equal,
        "eq": np.equal,
        "ne": np.not_equal,
    }
    for t in NUMBERS:
        for name, function in comparisons.items():
            yield Intrinsic(name, (t, t), BOOL, function)
    yield Intrinsic("and", (BOOL, BOOL), BOOL, np.logical_and)
    yield Intrinsic("or", (BOOL, BOOL), BOOL, np.logical_or)
    yield Intrinsic("xor", (BOOL, BOOL), BOOL, np.logical_xor)
    yield Intrinsic("not", (BOOL,), BOOL, np.logical_not)
    for t in TYPES:
        yield Intrinsic("select", (BOOL, t, t), t, np.where)


def _conversions() -> Iterator[Intrinsic]:
    """Named `to_float32` and so on. A float is truncated; if it does not fit, any value.

    From a float type to itself, it marks where the host's float64 arithmetic ends: see `precompute`.
    """
    for to in NUMBERS:
        for source in TYPES:
            if source is not to or to.is_float:
                yield Intrinsic(f"to_{to.name}", (source,), to, _cast(to))
    yield Intrinsic("clamp_to_index", (I64,), I32, _to_index, cost=2)
    for t in FLOATS:  # rounded once, to the nearest float16, which a float32 carries
        yield Intrinsic("round_to_half", (t,), F32, _to_half, cost=10)


def _building_blocks() -> Iterator[Intrinsic]:
    """What `formulas/` makes the functions of doubles from."""
    yield Intrinsic("high_word", (F64,), U32, _word(32))
    yield Intrinsic("low_word", (F64,), U32, _word(0))
    yield Intrinsic("from_words", (U32, U32), F64, _from_words)
    # A target rounds it once or twice, whichever is faster.
    yield Intrinsic("multiply_add", (F64, F64, F64), F64, lambda a, b, c: a * b + c)


def _predicates() -> Iterator[Intrinsic]:
    """Whether a signed operation gives the exact result, or an index lies in `range(length)`."""
    for t in SIGNED:
        yield Intrinsic("add_fits", (t, t), BOOL, _add_fits, cost=4)
        yield Intrinsic("sub_fits", (t, t), BOOL, _sub_fits, cost=4)
        yield Intrinsic("mul_fits", (t, t), BOOL, _mul_fits, cost=6)
    yield Intrinsic("in_range", (I32, I32), BOOL, lambda i, n: (i >= 0) & (i < n))


def _indexing() -> Iterator[Intrinsic]:
    pair = (I32, I32)
    yield Intrinsic("from_end", pair, I32, _from_end)
    # The passes make the rest. `quad` is four times a number small enough not to overflow.
    yield Intrinsic("quad", (I32,), I32, lambda a: a * np.int32(4))
    yield Intrinsic("natural_div", pair, I32, np.floor_divide, cost=8)
    yield Intrinsic("natural_mod", pair, I32, _integer_remainder, cost=8)
    yield Intrinsic("short_shr", pair, I32, np.right_shift)


OPERATORS = (*_arithmetic(), *_logic(), *_conversions(), *_building_blocks(), *_predicates(), *_indexing())
