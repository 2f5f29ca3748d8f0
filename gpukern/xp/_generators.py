"""The generators of `xp.random`."""

from __future__ import annotations

import math
from collections.abc import Callable, MutableSequence
from functools import partial
from operator import index
from typing import Any

import numpy as np

from gpukern_transpiler.types import F32, F64, I32, I64, U32, U64, Type

from ..core.form import Shape
from ..lazy.elementwise import iota
from ..lazy.moves import broadcast_to, gather, reshape
from ..lazy.nodes import Node, number
from ..runtime.engine import Engine
from ._apply import apply_ufunc, cast
from ._arithmetic import COMPARISONS
from ._array import Array, assign, node_of, wrap
from ._draws import Draws
from ._fallback import fall_back, warn_once
from ._faults import required
from ._operands import as_node, deliver, engine_for
from ._promotion import promote, stored_type
from ._reducers import reduced
from ._scans import accumulated
from ._sorting import argsort, searchsorted
from ._windows import axis_from, shape_from

_WEIGHT = 2.0**61  # of a probability of 1, once it is an integer


def _plain(value: Any) -> Any:
    """A parameter that is one number on the host is weak, so `np.sqrt(dt)` does not make draws float64."""
    return value.item() if isinstance(value, np.generic | np.ndarray) and not value.ndim else value


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _shape_for(size: Any, operands: list[Any]) -> Shape:
    shapes = [each.form.shape for each in operands if type(each) is Node]
    if size is None:
        return np.broadcast_shapes(*shapes)
    shape = shape_from(size)
    if np.broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"parameters of shapes {shapes} do not broadcast to the size {shape}")
    return shape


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


class Generator:
    """Draws arrays on a device, which by default is that of its operands, or else the default GPU.

    Floats are float32 and integers int32, unless a `dtype` or an array among the parameters says otherwise.
    """

    def __init__(self, seed: Any = None, *, device: Any = None) -> None:
        self._device = device
        self._seed(seed)

    def _seed(self, seed: Any) -> None:
        seed = seed._host if isinstance(seed, Generator) else seed
        self._host: np.random.Generator = np.random.default_rng(
            np.asarray(seed).tolist() if type(seed) is Array else seed
        )

    def _draws(self, shape: Shape) -> Draws:
        return Draws(self._host.bit_generator, shape)

    def _engine(self, *values: Any) -> Engine:
        return engine_for(*values, device=self._device)

    def __getattr__(self, name: str) -> Any:
        """The other distributions of NumPy's generator are drawn on the host, and uploaded."""
        if name.startswith("_") or not hasattr(np.random.Generator, name):
            raise AttributeError(f"a generator has no {name!r}")
        if name == "bit_generator":
            return self._host.bit_generator

        return partial(self._drawn_on_host, name)

    def _drawn_on_host(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        def draw(*args: Any, **kwargs: Any) -> Any:
            values = getattr(self._host, name)(*args, **kwargs)
            if not isinstance(values, np.ndarray) or "out" in kwargs:
                return values
            warn_once(f"random.{name}")
            if name != "permuted" and "dtype" not in kwargs:
                is_small = values.dtype.kind == "i" and np.array_equal(values, values.astype(np.int32))
                values = values.astype(
                    "f4" if values.dtype.kind == "f" else "i4" if is_small else values.dtype
                )
            return wrap(engine, as_node(engine, values))

        engine = self._engine(*args, *kwargs.values())
        return fall_back(f"random.{name}", draw, args, kwargs)

    def spawn(self, n_children: int) -> list[Generator]:
        """Generators whose streams are independent of this one's, and of each other's."""
        return [type(self)(child, device=self._device) for child in self._host.spawn(n_children)]

    def _floats(
        self,
        name: str,
        make: Callable[..., Node],
        parameters: tuple[Any, ...],
        size: Any,
        dtype: Any,
        out: Any = None,
    ) -> Any:
        """`make` takes the draws, the type and the parameters."""
        parameters = tuple(map(_plain, parameters))
        if size is None and out is None and all(map(_is_number, parameters)):
            return getattr(self._host, name)(*parameters)
        engine = self._engine(out, *parameters)
        operands = [each if _is_number(each) else as_node(engine, each) for each in parameters]
        if out is not None:
            dtype = out.dtype if dtype is None else dtype
            if size is not None and shape_from(size) != out.shape:
                raise ValueError(f"`size` is {size}, but `out` has shape {out.shape}")
            size = out.shape
        types = [each.form.element for each in operands if type(each) is Node]
        to = promote([F32, *[t for t in types if not t.is_integer]]) if dtype is None else stored_type(dtype)
        if to not in (F32, F64):
            raise TypeError(f"{name} draws float32 or float64, not {to}")
        operands = [cast(each, to) if type(each) is Node else each for each in operands]
        return deliver(engine, make(self._draws(_shape_for(size, operands)), to, *operands), out)

    def random(self, size: Any = None, dtype: Any = None, out: Any = None) -> Any:
        """Uniform from 0 up to, but never, 1."""
        return self._floats("random", Draws.uniform, (), size, dtype, out)

    def standard_normal(self, size: Any = None, dtype: Any = None, out: Any = None) -> Any:
        """Normal, with a mean of 0 and a standard deviation of 1."""
        return self._floats("standard_normal", Draws.normal, (), size, dtype, out)

    def standard_exponential(self, size: Any = None, dtype: Any = None, *, out: Any = None) -> Any:
        """Exponential, with a mean of 1."""
        return self._floats("standard_exponential", Draws.exponential, (), size, dtype, out)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None, *, dtype: Any = None) -> Any:
        """Uniform from `low` to `high`, which only rounding can reach."""

        def make(draws: Draws, to: Type, low: Any, high: Any) -> Node:
            width = high - low if _is_number(low) and _is_number(high) else apply_ufunc("subtract", high, low)
            if _is_number(width) and not abs(width) <= to.limits[1]:
                raise OverflowError(f"the range from {low} to {high} does not fit in {to}")
            return apply_ufunc("add", apply_ufunc("multiply", draws.uniform(to), width), low)

        return self._floats("uniform", make, (low, high), size, dtype)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, dtype: Any = None) -> Any:
        """Normal, with a mean of `loc` and a standard deviation of `scale`."""
        return self._floats("normal", _normal, (loc, scale), size, dtype)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, *, dtype: Any = None) -> Any:
        """Numbers whose logarithms are normal, with that mean and standard deviation."""
        return self._floats(
            "lognormal", lambda *given: apply_ufunc("exp", _normal(*given)), (mean, sigma), size, dtype
        )

    def exponential(self, scale: Any = 1.0, size: Any = None, *, dtype: Any = None) -> Any:
        """Exponential, with a mean of `scale`."""

        def make(draws: Draws, to: Type, scale: Any) -> Node:
            return apply_ufunc("multiply", draws.exponential(to), _scale(scale, "exponential"))

        return self._floats("exponential", make, (scale,), size, dtype)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = None, endpoint: bool = False
    ) -> Any:
        """Each from `low` up to `high`, or from 0 up to `low`, is as likely. `endpoint` includes the last."""
        ends = [
            int(end) if _is_number(end) else end
            for end in map(_plain, (0, low) if high is None else (low, high))
        ]
        are_numbers = all(map(_is_number, ends))
        if size is None and are_numbers:
            return self._host.integers(ends[0], ends[1], None, dtype or np.int64, endpoint).item()
        engine = self._engine(*ends)
        low, high = [end if _is_number(end) else as_node(engine, end) for end in ends]
        if dtype is not None:
            to = stored_type(dtype)
        else:
            pairs = zip((low, high), (0, not endpoint), strict=True)
            types = [
                end.form.element if type(end) is Node else I32 if I32.holds(end - less) else I64
                for end, less in pairs
            ]
            to = I64 if any(each.is_wide or each is U32 for each in types) else I32
        if not (to.is_integer or to.is_bool):
            raise TypeError(f"integers draws integers or bools, not {to}")
        draws, word = self._draws(_shape_for(size, [low, high])), U64 if to.is_wide else U32
        low, high = _bounds(low, high, endpoint, to, word)
        if are_numbers:
            most = (high.value - low.value) % 2**word.bits
            offsets = draws.up_to(number(most, U32 if U32.holds(most) else U64))
        else:
            offsets = draws.up_to(apply_ufunc("subtract", high, low))
        return wrap(engine, cast(apply_ufunc("add", offsets, low), to))

    def _order(self, engine: Engine, count: int) -> Node:
        """The keys have 64 bits, so that ties, which would keep their order, are too rare to matter."""
        return node_of(argsort(wrap(engine, self._draws((count,)).bits(U64))))

    def permutation(self, x: Any, axis: int = 0) -> Any:
        """A copy in random order along an axis. An integer stands for `arange(x)`."""
        engine = self._engine(x)
        if not (node := as_node(engine, x)).form.shape:
            return wrap(engine, self._order(engine, max(index(x), 0)))
        axis = axis_from(axis, len(node.form.shape))
        return wrap(engine, _taken(node, self._order(engine, node.form.shape[axis]), axis))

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
        on_host = not any(type(each) is Array for each in (a, p))
        if on_host and (size is None or np.asarray(a).dtype.kind not in "biufc"):
            chosen = self._host.choice(a, size, replace, p, axis)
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
        elif p is not None:
            places = self._weighted(
                engine, _weights(engine, p, count, 1 if replace else wanted), shape, replace
            )
        elif replace:
            word, to = (U32, I32) if I32.holds(count) else (U64, I64)
            places = cast(self._draws(shape).up_to(number(count - 1, word)), to)
        else:
            places = reshape(self._order(engine, count), shape)
        return wrap(engine, _taken(items, places, axis) if items.form.shape else places)

    def _weighted(self, engine: Engine, weights: Node, shape: Shape, replace: bool) -> Node:
        if not replace:  # the first to ring, of clocks that ring at those rates
            waits = self._draws(weights.form.shape).exponential(F32)
            times = apply_ufunc("divide", waits, cast(weights, F32))
            return reshape(node_of(argsort(wrap(engine, times))), shape)
        totals = accumulated(engine, "add", weights, 0)
        most = apply_ufunc("subtract", reduced("add", weights, (0,), U64), 1)
        marks = self._draws(shape).up_to(most)
        return node_of(searchsorted(wrap(engine, totals), wrap(engine, marks), side="right"))


def _scale(scale: Any, name: str) -> Any:
    cause = f"the scale of {name} cannot be negative"
    if type(scale) is Node:
        return required(scale, apply_ufunc("logical_not", apply_ufunc("less", scale, 0)), name, cause)
    if scale < 0:
        raise ValueError(cause)
    return scale


def _normal(draws: Draws, to: Type, loc: Any, scale: Any) -> Node:
    return apply_ufunc("add", apply_ufunc("multiply", draws.normal(to), _scale(scale, "normal")), loc)


def _bounds(low: Any, high: Any, endpoint: bool, to: Type, word: Type) -> tuple[Node, Node]:
    """The least and the greatest integer to draw, as the bits of unsigned words."""
    (least, most), spare = to.limits, int(not endpoint)
    cause = f"the range of integers is empty, or does not fit in {to}"
    if any(type(end) is Node and not end.form.element.is_integer for end in (low, high)):
        raise TypeError("the bounds of integers are integers")
    tests = [("greater_equal", low, least), ("less_equal", high, most + spare)]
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


def _weights(engine: Engine, p: Any, count: int, needed: int) -> Node:
    """Probabilities as integers, whose running totals are exact: so one of zero is never chosen."""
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
    return as_node(engine, np.ceil(values * _WEIGHT).astype(np.uint64))


class RandomState(Generator):
    """A generator that also has the names which older programs use."""

    def seed(self, seed: Any = None) -> None:
        """Start again from a seed."""
        self._seed(seed)

    def rand(self, *shape: int) -> Any:
        """As `random`, with the lengths as separate arguments."""
        return self.random(shape or None)

    def randn(self, *shape: int) -> Any:
        """As `standard_normal`, with the lengths as separate arguments."""
        return self.standard_normal(shape or None)

    randint = Generator.integers
    random_sample = Generator.random


def default_rng(seed: Any = None, *, device: Any = None) -> Generator:
    """A generator, from any seed that NumPy's takes. One that is given is returned as it is."""
    return seed if isinstance(seed, Generator) and device is None else Generator(seed, device=device)
