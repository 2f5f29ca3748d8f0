"""The generators of `xp.random`."""

from __future__ import annotations

import math
from collections.abc import MutableSequence
from functools import partial, reduce
from operator import index
from typing import Any

import numpy as np

from gpukern_transpiler.types import F32, I32, I64, U32, U64, Type

from ..lazy.elementwise import iota
from ..lazy.moves import broadcast_to, gather, reshape
from ..lazy.nodes import Node, number
from ..runtime.engine import Engine
from ._apply import apply_ufunc, cast
from ._arithmetic import COMPARISONS
from ._array import Array, assign, node_of, wrap
from ._distributions import Distributions, is_number, plain, shape_for
from ._faults import required
from ._operands import arrays_in, as_node
from ._promotion import stored_type
from ._sorting import searchsorted
from ._windows import axis_from, shape_from

_MOST_TRIALS = 16
_WEIGHT = 2.0**61  # of a probability of 1, once it is an integer


def _taken(node: Node, places: Node, axis: int) -> Node:
    """`take`, with places that are known to be in range."""
    shape, rank = node.form.shape, len(places.form.shape)
    after = len(shape) - axis - 1
    indices = [
        reshape(iota(length), (length, *[1] * (len(shape) - k - 1 + (rank - 1) * (k < axis))))
        for k, length in enumerate(shape)
    ]
    indices[axis] = reshape(places, places.form.shape + (1,) * after)
    return gather(node, indices, None)


class Generator(Distributions):
    """Draws arrays on a device, which by default is that of its operands, or else the default GPU.

    Floats are float32 and integers int32, unless a `dtype` or an array among the parameters says otherwise.
    """

    def spawn(self, n_children: int) -> list[Generator]:
        """Generators whose streams are independent of this one's, and of each other's."""
        return [type(self)(child, device=self._device) for child in self._host.spawn(n_children)]

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = None, endpoint: bool = False
    ) -> Any:
        """Each from `low` up to `high`, or from 0 up to `low`, is as likely. `endpoint` includes the last."""
        ends = [
            int(end) if is_number(end) else end
            for end in map(plain, (0, low) if high is None else (low, high))
        ]
        are_numbers = all(map(is_number, ends))
        if size is None and are_numbers:
            return self._host.integers(ends[0], ends[1], None, dtype or np.int64, endpoint).item()
        engine = self._engine(*ends)
        low, high = [end if is_number(end) else as_node(engine, end) for end in ends]
        if dtype is not None:
            to = stored_type(dtype)
        else:
            pairs = zip((low, high), (0, not endpoint), strict=True)
            types = [
                end.form.element if type(end) is Node else I32 if I32.holds(end - less) else I64
                for end, less in pairs
            ]
            to = I64 if any(not I32.holds(each.limits[1]) for each in types) else I32
        if not (to.is_integer or to.is_bool):
            raise TypeError(f"integers draws integers or bools, not {to}")
        draws, word = self._draws(shape_for(size, [low, high])), U64 if to.is_wide else U32
        low, high = _bounds(low, high, endpoint, to, word)
        if are_numbers:
            most = (high.value - low.value) % 2**word.bits
            offsets = draws.up_to(number(most, U32 if U32.holds(most) else U64))
        else:
            offsets = draws.up_to(apply_ufunc("subtract", high, low))
        return wrap(engine, cast(apply_ufunc("add", offsets, low), to))

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        """How many of `n` trials succeed. The device draws them for one `n` of up to 16."""
        n, p = plain(n), plain(p)
        if type(n) is not int or not 0 < n <= _MOST_TRIALS or (size is None and is_number(p)):
            return self._drawn_on_host("binomial", n, p, size)
        engine, cause = self._engine(p), "a probability is from 0 to 1"
        if not is_number(p):
            p = as_node(engine, p, F32)
            ends = apply_ufunc("greater_equal", p, 0), apply_ufunc("less_equal", p, 1)
            p = required(p, apply_ufunc("logical_and", *ends), "binomial", cause)
        elif not 0 <= p <= 1:
            raise ValueError(cause)
        draws = self._draws(shape_for(size, [p]))
        trials = [cast(draws.trial(p), I32) for _ in range(n)]
        return wrap(engine, reduce(partial(apply_ufunc, "add"), trials))

    def permutation(self, x: Any, axis: int = 0) -> Any:
        """A copy in random order along an axis. An integer stands for `arange(x)`.

        The host draws the order, in less time than a sort of random keys would take.
        """
        if not _holds_numbers(x):
            return self._host.permutation(x, axis)
        engine = self._engine(x)
        if not (node := as_node(engine, x)).form.shape:
            return wrap(engine, _places(engine, self._host.permutation(index(x)), index(x)))
        count = node.form.shape[axis := axis_from(axis, len(node.form.shape))]
        return wrap(engine, _taken(node, _places(engine, self._host.permutation(count), count), axis))

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Put an array or a list in random order, in place."""
        if isinstance(x, MutableSequence | np.ndarray):
            self._host.shuffle(x, axis)  # type: ignore[arg-type]
        elif type(x) is not Array or not x.shape:
            raise TypeError("shuffle changes a list, or an array that has an axis")
        else:
            assign(x, node_of(self.permutation(x, axis)))

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        """Samples along an axis, with the probabilities `p`. An integer stands for `arange(a)`."""
        if not _holds_numbers(a) or (size is None and not arrays_in([a, p])):
            chosen = self._host.choice(a, size, replace, None if p is None else np.asarray(p), axis, shuffle)
            return chosen.item() if isinstance(chosen, np.generic) else chosen
        engine, shape = self._engine(a, p), () if size is None else shape_from(size)
        items, wanted = as_node(engine, a), math.prod(shape)
        if items.form.shape:
            axis = axis_from(axis, len(items.form.shape))
        count = items.form.shape[axis] if items.form.shape else index(a)
        if count <= 0 < wanted:
            raise ValueError("there is nothing to choose from")
        if not replace and wanted > count:
            raise ValueError(f"cannot choose {wanted} of {count} without replacement")
        if not wanted:
            places = broadcast_to(number(0, I32), shape)
        elif not replace:
            chances = None if p is None else _chances(p, count, wanted)
            places = _places(engine, self._host.choice(count, shape, False, chances, 0, shuffle), count)
        elif p is not None:  # as integers their running totals are exact, so a zero is never chosen
            totals = np.cumsum(np.ceil(_chances(p, count, 1) * _WEIGHT).astype(np.uint64))
            marks = self._draws(shape).up_to(number(int(totals[-1]) - 1, U64))
            ends = wrap(engine, as_node(engine, totals))
            places = node_of(searchsorted(ends, wrap(engine, marks), side="right"))
        else:
            word, to = (U32, I32) if I32.holds(count) else (U64, I64)
            places = cast(self._draws(shape).up_to(number(count - 1, word)), to)
        return wrap(engine, _taken(items, places, axis) if items.form.shape else places)


def _holds_numbers(x: Any) -> bool:
    return bool(arrays_in(x)) or np.asarray(x).dtype.kind in "biufc"


def _places(engine: Engine, places: Any, count: int) -> Node:
    return as_node(engine, places, I32 if I32.holds(count) else I64)


def _bounds(low: Any, high: Any, endpoint: bool, to: Type, word: Type) -> tuple[Node, Node]:
    """The least and the greatest integer to draw, as the bits of unsigned words."""
    (least, most), spare = to.limits, int(not endpoint)
    cause = f"the range of integers is empty, or does not fit in {to}"
    if any(type(end) is Node and not end.form.element.is_integer for end in (low, high)):
        raise TypeError("the bounds of integers are integers")
    tests: list[tuple[str, Any, Any]] = [("greater_equal", low, least), ("less_equal", high, most + spare)]
    tests.append(("less" if spare else "less_equal", low, high))
    first, last = [
        cast(end, word) if type(end) is Node else number(word.wrap(end), word) for end in (low, high)
    ]
    last = (
        apply_ufunc("subtract", last, spare) if type(high) is Node else number(word.wrap(high - spare), word)
    )
    for name, a, b in tests:
        if type(a) is Node or type(b) is Node:
            last = required(last, apply_ufunc(name, a, b), "integers", cause)
        elif not COMPARISONS[name](a, b):
            raise ValueError(cause)
    return first, last


def _chances(p: Any, count: int, needed: int) -> Any:
    """Probabilities, on the host, of which so many have to be above zero."""
    values = np.asarray(p)
    slack = math.sqrt(np.finfo(values.dtype if values.dtype.kind == "f" else float).eps)
    values = values.astype(np.float64)
    if values.shape != (count,):
        raise ValueError(f"`p` has shape {values.shape}, but there are {count} things to choose from")
    if not (values >= 0).all() or not abs(values.sum() - 1) <= slack:
        raise ValueError("probabilities are never negative or NaN, and add up to 1")
    if np.count_nonzero(values) < needed:
        raise ValueError(
            f"cannot choose {needed} without replacement, since fewer have a probability above 0"
        )
    return values / values.sum()


class RandomState(Generator):
    """A generator that also has the names which older programs use."""

    def seed(self, seed: Any = None) -> None:
        """Start again from a seed."""
        self._seed(seed)

    def get_state(self) -> Any:
        """What `set_state` takes, to go on from here."""
        return self._host.bit_generator.state

    def set_state(self, state: Any) -> None:
        """Go on from where `get_state` was called."""
        self._host.bit_generator.state = state

    def rand(self, *shape: int) -> Any:
        """As `random`, with the lengths as separate arguments."""
        return self.random(shape or None)

    def randn(self, *shape: int) -> Any:
        """As `standard_normal`, with the lengths as separate arguments."""
        return self.standard_normal(shape or None)

    def random_integers(self, low: Any, high: Any = None, size: Any = None) -> Any:
        """From `low` to `high`, or from 1 to `low`, with both ends."""
        low, high = (1, low) if high is None else (low, high)
        return self.integers(low, high, size, endpoint=True)

    randint = Generator.integers
    random_sample = Generator.random


def default_rng(seed: Any = None, *, device: Any = None) -> Generator:
    """A generator, from any seed that NumPy's takes. One that is given is returned as it is."""
    return seed if isinstance(seed, Generator) and device is None else Generator(seed, device=device)
