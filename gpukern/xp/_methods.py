"""What an array can do by way of the namespace's functions, or of its values on the host."""

from __future__ import annotations

import copyreg
import math
import operator
import sys
from collections.abc import Callable
from functools import cache
from types import GenericAlias
from typing import Any

import numpy as np

from ..core.form import Array as HostArray
from ..errors import BackendError, DeletedTextureError
from ..lazy.windows import strides_of
from ..runtime.handle import Holder

_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


@cache
def namespace(module: str = "") -> Any:
    """The namespace, or one of its modules. They are built on the array, so it cannot import them."""
    return sys.modules["gpukern.xp" + module]


def _function(name: str) -> Callable[..., Any]:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(namespace(), name)(self, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"`xp.{name}` of this array."
    return method


def _in_place(name: str) -> Callable[..., None]:
    def method(self: Any, *args: Any, **kwargs: Any) -> None:
        self[...] = getattr(namespace(), name)(self, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"Replace its values by `xp.{name}` of them."
    return method


def _of_number(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def method(self: Any) -> Any:
        if self.size != 1:
            raise TypeError(f"only an array of one element is a number, but this has shape {self.shape}")
        return function(self.item())

    return method


def _of_ravel(comparison: str) -> Any:
    return lambda self, other: getattr(operator, comparison)(self.base.ravel(), other)


class Flat:
    """An array's elements in C order, to read, assign and iterate over."""

    def __init__(self, base: Any) -> None:
        self.base = base

    def __len__(self) -> int:
        return int(self.base.size)

    def __iter__(self) -> Any:
        return iter(self.base.ravel())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        return np.asarray(self.base.ravel(), dtype)

    def __getitem__(self, key: Any) -> Any:
        return self.base.ravel()[key].copy()

    def __setitem__(self, key: Any, values: Any) -> None:
        xp, flat = namespace(), self.base.flatten()
        values = xp.asarray(values, flat.dtype, device=flat.device)
        if values.size:
            flat[key] = values.reshape(()) if values.size == 1 else xp.resize(values, flat[key].shape)
            self.base[...] = flat.reshape(self.base.shape)

    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(_of_ravel, ("eq", "ne", "lt", "le", "gt", "ge"))

    def copy(self) -> Any:
        return self.base.flatten()


class Methods:
    __slots__ = ()
    __array_priority__ = 100.0

    def __class_getitem__(cls, parameters: Any) -> GenericAlias:
        return GenericAlias(cls, parameters)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version is not None and api_version not in _VERSIONS:
            raise ValueError(f"the array API versions are {', '.join(_VERSIONS)}, not {api_version!r}")
        return namespace()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
        return namespace("._protocols").call_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return namespace("._protocols").call_function(function, types, args, kwargs)

    @property
    def __array_interface__(self: Any) -> dict[str, Any]:
        """Only for Pillow, which knows no other protocol. NumPy would take it as a promise of no copy."""
        if not sys._getframe(1).f_globals.get("__name__", "").startswith("PIL."):
            raise AttributeError("an array's values are on the device, so it has no __array_interface__")
        values = self.__array__()
        return {**values.__array_interface__, "strides": values.strides, "data": values}

    def __dlpack__(
        self: Any, /, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> Any:
        """A copy on the host."""
        if copy is False:
            raise BufferError("an array's values cannot be had without a copy")
        if dl_device is not None and tuple(dl_device) != (1, 0):
            raise BufferError(f"an array can be exported only to the host, not to the device {dl_device}")
        versioned = {"max_version": max_version} if hasattr(np.ndarray, "device") else {}  # NumPy 2
        try:
            return self.__array__().__dlpack__(stream=stream, **versioned)
        except TypeError:  # NumPy 2.0
            return self.__array__().__dlpack__(stream=stream)

    def __dlpack_device__(self) -> tuple[int, int]:
        """The host, where its values are read back to."""
        return 1, 0

    def to_device(self, device: Any, /, *, stream: Any = None) -> Any:
        if stream is not None:
            raise ValueError("a GPU has no streams")
        return namespace().asarray(self, device=device)

    def __bool__(self: Any) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth of an array of {self.size} elements is ambiguous; use any() or all()"
            )
        return bool(self.item())

    __int__, __float__, __complex__ = _of_number(int), _of_number(float), _of_number(complex)
    __trunc__, __floor__, __ceil__ = _of_number(math.trunc), _of_number(math.floor), _of_number(math.ceil)

    def __index__(self: Any) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError(
                f"only an integer with no axes is an index, not a {self.shape} {self.dtype} array"
            )
        return operator.index(self.item())

    def __round__(self: Any, digits: int | None = None) -> Any:
        return _of_number(round)(self) if digits is None else self.round(digits)

    def __len__(self: Any) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return int(self.shape[0])

    def __contains__(self: Any, value: object) -> bool:
        equal = self == value
        return equal is not False and bool(equal.any())

    def __repr__(self: Any) -> str:
        try:
            values = self.__array__()
        except (DeletedTextureError, BackendError) as error:
            return f"<Array: {str(error).splitlines()[0]}>"
        text = np.array2string(values, separator=", ", prefix="Array(")
        shape = f"shape={values.shape}, " if "..." in text or (not values.size and values.ndim > 1) else ""
        return f"Array({text}, {shape}dtype={values.dtype})"

    def __str__(self: Any) -> str:
        return str(self.__array__())

    def __format__(self: Any, spec: str) -> str:
        return format(self.__array__()[()], spec) if spec else str(self)

    def __copy__(self: Any) -> Any:
        return self.copy()

    def __deepcopy__(self: Any, memo: object) -> Any:
        return self.copy()

    def __reduce__(self: Any) -> tuple[Any, ...]:
        """`transport` has registered this for the base class, so that it need not import arrays."""
        return copyreg.dispatch_table[Holder](self)  # type: ignore[return-value]

    def __matmul__(self, other: Any) -> Any:
        return (
            namespace().matmul(self, other) if namespace("._operands").is_operand(other) else NotImplemented
        )

    def __rmatmul__(self, other: Any) -> Any:
        return (
            namespace().matmul(other, self) if namespace("._operands").is_operand(other) else NotImplemented
        )

    def __imatmul__(self: Any, other: Any) -> Any:
        product = namespace().matmul(self, other)
        if product.shape != self.shape:
            raise ValueError(f"a product of shape {product.shape} cannot replace an array of {self.shape}")
        namespace().copyto(self, product)
        return self

    def __divmod__(self: Any, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Any) -> Any:
        return other // self, other % self

    @property
    def itemsize(self: Any) -> int:
        return int(self.dtype.itemsize)

    @property
    def nbytes(self: Any) -> int:
        return int(self.size * self.dtype.itemsize)

    @property
    def strides(self: Any) -> tuple[int, ...]:
        """Those of its copy on the host, which is what NumPy's `as_strided` would apply them to."""
        return tuple(stride * self.itemsize for stride in strides_of(self.shape))

    @property
    def flags(self) -> Any:
        return namespace("._flags").Flags(self)

    def setflags(self, write: bool | None = None) -> None:
        if write is not None:
            self.flags.writeable = write

    @property
    def T(self) -> Any:
        return namespace().transpose(self)

    @property
    def mT(self) -> Any:
        return namespace().matrix_transpose(self)

    @property
    def flat(self) -> Flat:
        return Flat(self)

    @flat.setter
    def flat(self, values: Any) -> None:
        Flat(self)[:] = values

    def to_numpy(self: Any) -> HostArray:
        """As `np.asarray`. Matplotlib looks for it, and would otherwise take a matrix for a list of rows."""
        return np.asarray(self)

    def tolist(self: Any) -> Any:
        return self.__array__().tolist()

    def tobytes(self: Any, order: Any = "C") -> bytes:
        return bytes(self.ravel(order).__array__().tobytes())

    def tofile(self: Any, *args: Any, **kwargs: Any) -> None:
        self.__array__().tofile(*args, **kwargs)

    def is_integer(self: Any) -> bool:
        return bool(_of_number(lambda number: number % 1 == 0)(self))

    def fill(self: Any, value: Any) -> None:
        if np.ndim(value):
            raise ValueError("an array is filled with one number; for several, assign to a[...]")
        self[...] = value

    def flatten(self: Any, order: str = "C") -> Any:
        return self.ravel(order).copy()

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Any:
        return namespace().reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)

    def transpose(self, *axes: Any) -> Any:
        return namespace().transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def astype(
        self: Any,
        dtype: Any,
        order: Any = "K",
        casting: Any = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Any:
        if not np.can_cast(self.dtype, dtype, casting):
            raise TypeError(f"cannot cast {self.dtype} to {np.dtype(dtype)} by the rule {casting!r}")
        return namespace("._operands").as_type(self, dtype, copy)

    def compress(self, condition: Any, axis: int | None = None, out: Any = None) -> Any:
        return namespace().compress(condition, self, axis, out)

    all, any, argmax, argmin = _function("all"), _function("any"), _function("argmax"), _function("argmin")
    max, mean, min, prod = _function("max"), _function("mean"), _function("min"), _function("prod")
    std, sum, var, trace = _function("std"), _function("sum"), _function("var"), _function("trace")
    cumprod, cumsum, dot = _function("cumprod"), _function("cumsum"), _function("dot")
    clip, conj, conjugate, round = _function("clip"), _function("conj"), _function("conj"), _function("round")
    argpartition, argsort, nonzero = _function("argpartition"), _function("argsort"), _function("nonzero")
    searchsorted, partition, sort = _function("searchsorted"), _in_place("partition"), _in_place("sort")
    choose, put, repeat, take = _function("choose"), _function("put"), _function("repeat"), _function("take")
    diagonal, ravel = _function("diagonal"), _function("ravel")
    squeeze, swapaxes = _function("squeeze"), _function("swapaxes")
