"""The part of a generator that has its seed, and draws floats."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gpukern_transpiler.types import F32, Type

from ..core.form import Shape
from ..lazy.nodes import Node
from ..runtime.engine import Engine
from ._apply import apply_ufunc, cast
from ._array import Array, wrap
from ._draws import Draws
from ._fallback import fall_back, warn_once
from ._faults import required
from ._operands import as_node, deliver, engine_for
from ._products import matmul
from ._promotion import promote, stored_type
from ._windows import shape_from

Standard = Callable[[Draws, Type], Node]  # a distribution, before it is moved and scaled


def plain(value: Any) -> Any:
    """A parameter that is one number on the host is weak, so `np.sqrt(dt)` does not make draws float64."""
    return value.item() if isinstance(value, np.generic | np.ndarray) and not value.ndim else value


def is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def shape_for(size: Any, operands: list[Any]) -> Shape:
    shapes = [each.form.shape for each in operands if type(each) is Node]
    if size is None:
        return np.broadcast_shapes(*shapes)
    shape = shape_from(size)
    if np.broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"parameters of shapes {shapes} do not broadcast to the size {shape}")
    return shape


class Distributions:
    def __init__(self, seed: Any = None, *, device: Any = None) -> None:
        self._device = device
        self._seed(seed)

    def _seed(self, seed: Any) -> None:
        seed = seed._host if isinstance(seed, Distributions) else seed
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
        parameters = tuple(map(plain, parameters))
        if size is None and out is None and all(map(is_number, parameters)):
            return getattr(self._host, name)(*parameters)
        engine = self._engine(out, *parameters)
        operands = [each if is_number(each) else as_node(engine, each) for each in parameters]
        if out is not None:
            dtype = out.dtype if dtype is None else dtype
            if size is not None and shape_from(size) != out.shape:
                raise ValueError(f"`size` is {size}, but `out` has shape {out.shape}")
            size = out.shape
        types = [each.form.element for each in operands if type(each) is Node]
        common = promote([F32, *[each for each in types if not each.is_integer]])
        to = _float_type(name, common.dtype if dtype is None else dtype)
        operands = [cast(each, to) if type(each) is Node else each for each in operands]
        return deliver(engine, make(self._draws(shape_for(size, operands)), to, *operands), out)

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
        """Uniform from `low` to `high`, but never `high`."""

        def make(draws: Draws, to: Type, low: Any, high: Any) -> Node:
            are_numbers = is_number(low) and is_number(high)
            width: Any = high - low if are_numbers else apply_ufunc("subtract", high, low)
            if are_numbers and not abs(width) <= to.limits[1]:
                raise OverflowError(f"the range from {low} to {high} does not fit in {to}")
            values = apply_ufunc("add", apply_ufunc("multiply", draws.uniform(to), width), low)
            # In float32, rounding would reach `high` once in a few million draws.
            rises = width > 0 if are_numbers else apply_ufunc("greater", width, 0)
            is_over = apply_ufunc("logical_and", rises, apply_ufunc("greater_equal", values, high))
            return apply_ufunc("where", is_over, low, values)

        return self._floats("uniform", make, (low, high), size, dtype)

    def _scaled(
        self,
        name: str,
        standard: Standard,
        given: tuple[Any, ...],
        size: Any,
        dtype: Any,
    ) -> Any:
        """The parameters that are `given` are a scale, or a place and a scale."""
        return self._floats(name, partial(_stretched, name, standard), given, size, dtype)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, dtype: Any = None) -> Any:
        """Normal, with a mean of `loc` and a standard deviation of `scale`."""
        return self._scaled("normal", Draws.normal, (loc, scale), size, dtype)

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, dtype: Any = None) -> Any:
        """Exponential on both sides of `loc`."""
        return self._scaled("laplace", Draws.laplace, (loc, scale), size, dtype)

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, dtype: Any = None) -> Any:
        """Logistic, with a mean of `loc`."""
        return self._scaled("logistic", Draws.logistic, (loc, scale), size, dtype)

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, dtype: Any = None) -> Any:
        """Gumbel's distribution of maxima, with its mode at `loc`."""
        return self._scaled("gumbel", Draws.gumbel, (loc, scale), size, dtype)

    def exponential(self, scale: Any = 1.0, size: Any = None, *, dtype: Any = None) -> Any:
        """Exponential, with a mean of `scale`."""
        return self._scaled("exponential", Draws.exponential, (scale,), size, dtype)

    def rayleigh(self, scale: Any = 1.0, size: Any = None, *, dtype: Any = None) -> Any:
        """The lengths of pairs of normal numbers, whose standard deviation is `scale`."""
        return self._scaled("rayleigh", Draws.rayleigh, (scale,), size, dtype)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, *, dtype: Any = None) -> Any:
        """Numbers whose logarithms are normal, with that mean and standard deviation."""

        def make(*given: Any) -> Node:
            return apply_ufunc("exp", _stretched("lognormal", Draws.normal, *given))

        return self._floats("lognormal", make, (mean, sigma), size, dtype)

    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Any = None,
        check_valid: Any = "warn",
        tol: float = 1e-8,
        *,
        method: Any = "svd",
        dtype: Any = None,
    ) -> Any:
        """Vectors along the last axis. The host checks and factors `cov`, which it has to read."""
        engine = self._engine(mean, cov)
        if dtype is None:
            dtype = promote([F32, *[stored_type(x.dtype) for x in (mean, cov) if _is_float_array(x)]]).dtype
        mean, cov = np.asarray(mean, np.float64), np.asarray(cov, np.float64)
        self._host.multivariate_normal(mean, cov, 0, check_valid, tol, method=method)
        variances, axes = np.linalg.eigh(cov)
        root = axes * np.sqrt(abs(variances)) @ axes.T  # unlike the axes, it is the same with any LAPACK
        shape = (*(() if size is None else shape_from(size)), len(mean))
        to = _float_type("multivariate_normal", dtype)
        normals, root, mean = [
            wrap(engine, node)
            for node in (self._draws(shape).normal(to), as_node(engine, root, to), as_node(engine, mean, to))
        ]
        return matmul(normals, root) + mean


def _is_float_array(value: Any) -> bool:
    return hasattr(value, "dtype") and value.dtype.kind == "f"


def _float_type(name: str, dtype: Any) -> Type:
    if not (to := stored_type(dtype)).is_float or to.is_half:
        raise TypeError(f"{name} draws float32 or float64, not {to}")
    return to


def _scale(scale: Any, name: str) -> Any:
    cause = f"the scale of {name} cannot be negative"
    if type(scale) is Node:
        return required(scale, apply_ufunc("logical_not", apply_ufunc("less", scale, 0)), name, cause)
    if scale < 0:
        raise ValueError(cause)
    return scale


def _stretched(name: str, standard: Standard, draws: Draws, to: Type, *given: Any) -> Node:
    values = apply_ufunc("multiply", standard(draws, to), _scale(given[-1], name))
    return apply_ufunc("add", values, given[0]) if len(given) > 1 else values
