"""Arithmetic, comparisons and conversions, and the predicates that checks are made of."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..types import BOOL, F32, I32, INT_MAX, INT_MIN, U32, Type
from .record import Intrinsic


def _fits(operation: Callable[..., Any]) -> Callable[..., Any]:
    def fits(a: Any, b: Any) -> Any:
        exact = operation(a, b, dtype=np.int64)
        return (exact >= INT_MIN) & (exact <= INT_MAX)

    return fits


def _cast(to: Type) -> Callable[..., Any]:
    return lambda a: a.astype(to.dtype)


def _arithmetic() -> Iterator[Intrinsic]:
    """Integer results wrap."""
    for t in (F32, I32, U32):
        yield Intrinsic("add", (t, t), t, "{0} + {1}", np.add)
        yield Intrinsic("sub", (t, t), t, "{0} - {1}", np.subtract)
        yield Intrinsic("mul", (t, t), t, "{0} * {1}", np.multiply)
        yield Intrinsic("neg", (t,), t, "-{0}", np.negative)
        # Python's floor division and remainder; by an integer zero, any value.
        cost = 100 if t is F32 else 12
        for name, function in (("floordiv", np.floor_divide), ("mod", np.remainder)):
            yield Intrinsic(name, (t, t), t, f"gk_{name}_{t.glsl}({{0}}, {{1}})", function, cost=cost)
    yield Intrinsic("div", (F32, F32), F32, "gk_div({0}, {1})", np.divide, cost=4)
    yield Intrinsic("abs", (F32,), F32, "abs({0})", np.abs)
    yield Intrinsic("abs", (I32,), I32, "abs({0})", np.abs)
    for t in (I32, U32):
        yield Intrinsic("min", (t, t), t, "min({0}, {1})", np.minimum, (np.minimum, np.fmin))
        yield Intrinsic("max", (t, t), t, "max({0}, {1})", np.maximum, (np.maximum, np.fmax))
        yield Intrinsic("and", (t, t), t, "{0} & {1}", np.bitwise_and)
        yield Intrinsic("or", (t, t), t, "{0} | {1}", np.bitwise_or)
        yield Intrinsic("xor", (t, t), t, "{0} ^ {1}", np.bitwise_xor)
        yield Intrinsic("not", (t,), t, "~{0}", np.invert)
        # A count of 32 or more shifts every bit out; a negative one gives any value.
        yield Intrinsic("shl", (t, t), t, f"gk_shl_{t.glsl}({{0}}, {{1}})", np.left_shift)
        yield Intrinsic("shr", (t, t), t, f"gk_shr_{t.glsl}({{0}}, {{1}})", np.right_shift)


def _logic() -> Iterator[Intrinsic]:
    comparisons = {
        "lt": ("<", np.less),
        "le": ("<=", np.less_equal),
        "gt": (">", np.greater),
        "ge": (">=", np.greater_equal),
        "eq": ("==", np.equal),
        "ne": ("!=", np.not_equal),
    }
    for t in (F32, I32, U32):
        for name, (symbol, function) in comparisons.items():
            yield Intrinsic(name, (t, t), BOOL, f"{{0}} {symbol} {{1}}", function)
    yield Intrinsic("and", (BOOL, BOOL), BOOL, "{0} && {1}", np.logical_and)
    yield Intrinsic("or", (BOOL, BOOL), BOOL, "{0} || {1}", np.logical_or)
    yield Intrinsic("xor", (BOOL, BOOL), BOOL, "{0} != {1}", np.logical_xor)
    yield Intrinsic("not", (BOOL,), BOOL, "!{0}", np.logical_not)
    for t in (F32, I32, U32, BOOL):
        yield Intrinsic("select", (BOOL, t, t), t, "{0} ? {1} : {2}", np.where)


def _conversions() -> Iterator[Intrinsic]:
    """Named `to_float32` and so on. A float is truncated; if it does not fit, any value."""
    for to in (F32, I32, U32):
        for source in (F32, I32, U32, BOOL):
            if source is not to:
                yield Intrinsic(f"to_{to.name}", (source,), to, f"{to.glsl}({{0}})", _cast(to))


def _predicates() -> Iterator[Intrinsic]:
    """Whether an int32 operation gives the exact result, or an index lies in `range(length)`."""
    pair = (I32, I32)
    yield Intrinsic("add_fits", pair, BOOL, "gk_add_fits({0}, {1})", _fits(np.add), cost=4)
    yield Intrinsic("sub_fits", pair, BOOL, "gk_sub_fits({0}, {1})", _fits(np.subtract), cost=4)
    yield Intrinsic("mul_fits", pair, BOOL, "gk_mul_fits({0}, {1})", _fits(np.multiply), cost=6)
    yield Intrinsic("in_range", pair, BOOL, "uint({0}) < uint({1})", lambda i, n: (i >= 0) & (i < n))


def _indexing() -> Iterator[Intrinsic]:
    pair = (I32, I32)
    yield Intrinsic(
        "from_end", pair, I32, "{0} < 0 ? {0} + {1} : {0}", lambda i, n: np.where(i < 0, i + n, i)
    )
    # The passes make the rest. `quad` is four times a number small enough not to overflow.
    yield Intrinsic("quad", (I32,), I32, "4 * {0}", lambda a: a * np.int32(4))
    yield Intrinsic("natural_div", pair, I32, "int(uint({0}) / uint({1}))", np.floor_divide, cost=8)
    yield Intrinsic("natural_mod", pair, I32, "int(uint({0}) % uint({1}))", np.remainder, cost=8)
    yield Intrinsic("short_shr", pair, I32, "{0} >> {1}", np.right_shift)


OPERATORS = (*_arithmetic(), *_logic(), *_conversions(), *_predicates(), *_indexing())
