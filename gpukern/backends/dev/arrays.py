"""NumPy's arrays as a kernel has them: narrow types widen in arithmetic, and elements are its own numbers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpukern_transpiler.language import Matrix, Vector
from gpukern_transpiler.language.vectors import Equality, is_swizzle, vector_of
from gpukern_transpiler.types import I32, I64, STORED_TYPES, computed

from .numbers import Typed, fitted, in_force, is_unsigned

Plain = np.ndarray[Any, Any]

# These only move elements about, so they keep a narrow dtype.
_MOVING = re.compile(
    r"append|(as|ascontiguous)?array|atleast_.d|broadcast_to|concatenate|copy|diag(onal)?|expand_dims|flatten"
    r"|flip.*|full|moveaxis|ravel|repeat|reshape|roll|rot90|sort|squeeze|.*stack|swapaxes|take|tile|transpose"
    r"|.*_like|real|imag"
)
_VIEWING = re.compile(r"expand_dims|flip.*|moveaxis|reshape|squeeze|swapaxes|transpose")
_GROWING = re.compile(r"add|(cum)?(prod|sum)|dot|matmul|multiply|outer|power|square|subtract")
_DIVIDING = ("divmod", "floor_divide", "remainder")
_METHODS = (
    "all any argmax argmin argsort clip conj conjugate cumprod cumsum dot max mean min prod round "
    "searchsorted std sum trace var"
)
BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "divmod": np.divmod,
    "pow": np.power,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "matmul": np.matmul,
}
_COMPARISONS = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}
_UNARY = {"neg": np.negative, "pos": np.positive, "abs": np.absolute, "invert": np.invert}


class Operators:
    """NumPy's operators, for whatever `plain` can read."""

    __array_priority__ = 1.0  # so that a vector leaves an operation to the array

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return apply(ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **options)


class Local(Operators, Plain):
    """An array that a kernel has made, or a slice of one that it was given."""

    def __getitem__(self, index: Any) -> Any:
        return own(np.asarray(self)[plain_index(index)])

    def __setitem__(self, index: Any, value: Any) -> None:
        np.asarray(self)[plain_index(index)] = stored(value, self.dtype, is_cast=False)

    def __iter__(self) -> Iterator[Any]:
        return map(own, np.asarray(self))

    def __getattr__(self, name: str) -> Any:
        if self.ndim == 1 and 2 <= len(self) <= 4 and is_swizzle(name, len(self)):
            return getattr(vector_of(self), name)
        raise AttributeError(f"an array has no attribute {name!r}")

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __str__(self) -> str:
        return str(np.asarray(self))

    def astype(self, dtype: Any, *args: Any, **keywords: Any) -> Any:
        return own(stored(self, np.dtype(dtype)).astype(dtype, *args, **keywords))

    def fill(self, value: Any) -> None:
        self[...] = value


def is_array(value: Any) -> bool:
    """Whether it is an array that operators do not read as a vector."""
    return isinstance(value, Operators | np.ndarray)


def own(result: Any) -> Any:
    """What NumPy gave, as a kernel's own value."""
    if isinstance(result, np.ndarray) and result.ndim:
        return result.view(Local)
    return tuple(map(own, result)) if isinstance(result, tuple) else in_force.get().from_numpy(result)


def local(value: Any) -> Local:
    return np.asarray(plain(value)).view(Local)


def plain(value: Any) -> Any:
    """A kernel's value as NumPy should see it. An array shares its memory."""
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    if hasattr(type(value), "_elements"):
        return value._elements()
    if isinstance(value, Equality):
        return plain(value.each)
    if isinstance(value, Vector | Matrix):
        return np.array(plain(list(value)))
    if isinstance(value, list | tuple):
        items = list(map(plain, value))
        if unsigned := [item.type for item in value if is_unsigned(item)]:
            adapt = max(unsigned, key=lambda type: type.bits).dtype.type
            items = [adapt(item) if type(item) is int and item >= 0 else item for item in items]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, Typed):
        return value.type.dtype.type(int(value)) if value.type.is_unsigned else int(value)
    return value


def plain_index(index: Any) -> Any:
    return index if type(index) in (int, slice) else plain(index)


def stored(value: Any, dtype: np.dtype[Any], is_cast: bool = True) -> Plain:
    """Floats are truncated, and have to fit what the kernel computes in. Then integers wrap."""
    data, numbers = np.asarray(plain(value)), in_force.get()
    if dtype.kind in "iu" and data.size:
        type = STORED_TYPES[dtype]
        if data.dtype.kind == "f":
            room = type.carrier if numbers.double else computed(type, False)
            for end in (data.min(), data.max()):
                fitted(end, room)
            data = data.astype(room.dtype)
        elif data.dtype.kind == "O":  # beyond 64 bits
            ints = [type.wrap(n) if numbers.wraps else fitted(n, type) for n in data.flat]
            data = np.array(ints, dtype).reshape(data.shape)
        elif (
            data.dtype.kind == "i" and dtype == np.int32 and not (is_cast or numbers.double or numbers.wraps)
        ):
            for end in (data.min(), data.max()):
                fitted(end, I32)
    return data.astype(dtype, copy=False)


def _widened(values: list[Any], keeps_bools: bool) -> list[Any]:
    numbers = [x for x in values if isinstance(x, np.ndarray | np.generic)]
    is_beside_unsigned = any(x.dtype.kind == "u" and x.itemsize >= 4 for x in numbers)

    def wide(x: Any) -> Any:
        if not isinstance(x, np.ndarray):
            return int(x) if isinstance(x, bool) and not keeps_bools else x
        kind = x.dtype.kind
        if (kind == "u" and is_beside_unsigned) or (kind == "b" and keeps_bools) or kind == "O":
            return x
        return x.astype({"f": np.float64, "c": np.complex128}.get(kind, np.int64), copy=False)

    return list(map(wide, values))


def _view_of(function: Callable[..., Any], array: Any, /, *args: Any, **keywords: Any) -> list[Any]:
    """The view of a written array that this call gives in NumPy, if it gives one."""
    if function is np.asarray or function is np.asanyarray:
        dtype = (*args, keywords.get("dtype"))[0]
        return [array] if dtype is None or np.dtype(dtype) == array.dtype else []
    if function is np.real:
        return [] if array.dtype.kind == "c" else [array]
    if function is np.ravel:
        return [array.ravel()]
    return [array._rearranged(function, *args, **keywords)] if _VIEWING.fullmatch(function.__name__) else []


def apply(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """Call a function of NumPy's on a kernel's values."""
    name = function.__name__
    if args and hasattr(type(args[0]), "_rearranged") and (same := _view_of(function, *args, **keywords)):
        return same[0]
    values = list(map(plain, args))
    options = {key: plain(value) for key, value in keywords.items()}
    if name in ("array", "asarray") and (dtype := (*values[1:], options.get("dtype"))[0]) is not None:
        values[0] = stored(values[0], np.dtype(dtype))
    if not _MOVING.fullmatch(name):
        is_ufunc = isinstance(function, np.ufunc)
        values = _widened(values, not is_ufunc or any(t[0] == "?" for t in getattr(function, "types", ())))
    result = function(*values, **options)
    first = result[0] if isinstance(result, tuple) and result else result
    kind = first.dtype.kind if isinstance(first, np.ndarray | np.generic) else ""
    if name in _DIVIDING and kind in ("i", "u") and np.size(first) and not np.all(values[1]):
        raise ZeroDivisionError("integer division or modulo by zero")
    if name.endswith("_shift") and np.size(first) and np.min(values[1]) < 0:
        raise ValueError("negative shift count")
    if _GROWING.fullmatch(name) and kind == "i" and not in_force.get().wraps and "dtype" not in options:
        rough = function(np.asarray(values[0], float), *values[1:], **options)
        if np.any(abs(rough - result) > 2.0**62):
            raise OverflowError(f"the result of `{name}` does not fit in {I64}")
    return own(result)


def each(function: Callable[..., Any], *args: Any) -> Local:
    """A function of numbers, broadcast over arrays."""
    arrays = np.broadcast_arrays(*map(plain, args))
    results = [function(*map(own, numbers)) for numbers in zip(*[a.flat for a in arrays], strict=True)]
    return local(results).reshape(arrays[0].shape).view(Local)


def _is_operand(value: Any) -> bool:
    return isinstance(value, int | float | complex | list | tuple) or hasattr(type(value), "__array__")


def _operator(ufunc: np.ufunc, is_reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        if not all(map(_is_operand, operands)):
            return NotImplemented
        return apply(ufunc, *(operands[::-1] if is_reflected else operands))

    return method


def _in_place(ufunc: np.ufunc) -> Callable[..., Any]:
    def method(self: Local, other: Any) -> Any:
        self[...] = apply(ufunc, self, other)
        return self

    return method


def _method(name: str) -> Callable[..., Any]:
    unbound = getattr(np.ndarray, name)
    if name.startswith("conj"):
        return lambda self: apply(unbound, self) if self.dtype.kind == "c" else self
    return lambda self, *args, **keywords: apply(unbound, self, *args, **keywords)


for _name, _ufunc in {**BINARY, **_COMPARISONS, **_UNARY}.items():
    setattr(Operators, f"__{_name}__", _operator(_ufunc))
for _name, _ufunc in BINARY.items():
    setattr(Operators, f"__r{_name}__", _operator(_ufunc, is_reflected=True))
    setattr(Local, f"__i{_name}__", _in_place(_ufunc))
for _name in _METHODS.split():
    setattr(Local, _name, _method(_name))
