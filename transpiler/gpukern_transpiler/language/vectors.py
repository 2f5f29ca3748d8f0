"""Immutable vectors of 2 to 4 numbers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ClassVar, SupportsIndex, TypeAlias, TypeVar, overload

import numpy as np

V = TypeVar("V", bound="Vector")
Operand: TypeAlias = "float | np.floating[Any] | np.integer[Any] | Vector | Sequence[float]"

NUMBERS = (int, float, np.integer, np.floating, np.bool_)
_ARRAY_ATTRIBUTES = """T all any argmax argmin argsort astype clip conj conjugate copy cumprod cumsum diagonal
dot dtype flatten imag item max mean min ndim prod ravel real reshape round shape size squeeze std sum
swapaxes tolist trace transpose var"""
ARRAY_ATTRIBUTES = frozenset(_ARRAY_ATTRIBUTES.split())

# What makes an array of a vector or a matrix. It is set while dev mode runs a kernel.
array_maker: ContextVar[Callable[[Any], Any] | None] = ContextVar("array_maker", default=None)


def as_array(value: Any) -> Any:
    return (array_maker.get() or np.array)(value)


def is_swizzle(name: str, width: int) -> bool:
    return 1 <= len(name) <= 4 and any(set(name) <= set(letters[:width]) for letters in ("xyzw", "rgba"))


class Equality(int):
    """`v == w` or `v != w` in a kernel: one bool, which also has the methods of an array of them."""

    each: Any

    def __getattr__(self, name: str) -> Any:
        if name not in ARRAY_ATTRIBUTES:
            raise AttributeError(f"a bool has no attribute {name!r}")
        return getattr(as_array(self.each), name)

    def __repr__(self) -> str:
        return repr(bool(self))


def _equality(function: Callable[[Any, Any], bool]) -> Any:
    def method(self: Vector, other: object) -> Any:
        in_kernel = array_maker.get() is not None
        if not isinstance(other, Vector | tuple):
            is_array = in_kernel and isinstance(other, (*NUMBERS, list))
            return function(as_array(self), other) if is_array else NotImplemented
        holds = function(self._items, tuple(other))
        if not in_kernel:
            return holds
        result = Equality(holds)
        result.each = list(map(function, self._items, other))
        return result

    return method


def componentwise(function: Callable[..., Any], *args: Any) -> Any:
    """`function` of numbers, applied to each component where some arguments are vectors."""
    widths = {len(arg) for arg in args if _has_components(arg)}
    if not widths:
        return function(*args)
    if len(widths) > 1:
        raise ValueError(f"vectors of {min(widths)} and {max(widths)} components do not go together")
    (width,) = widths
    return vector_of(map(function, *[arg if _has_components(arg) else [arg] * width for arg in args]))


def vector_of(components: Iterable[Any]) -> Any:
    """A vector of these very numbers: unlike the constructors, this keeps integers."""
    items = tuple(components)
    if len(items) not in VECTORS:
        raise ValueError(f"a vector has 2 to 4 components, not {len(items)}")
    vector = object.__new__(VECTORS[len(items)])
    object.__setattr__(vector, "_items", items)
    return vector


def flatten(parts: Iterable[Any]) -> list[float]:
    """The numbers in a mix of numbers and vectors, as floats."""
    numbers = []
    for part in parts:
        for number in part if _has_components(part) else [part]:
            if not isinstance(number, NUMBERS):
                raise TypeError(f"expected numbers and vectors, not {type(number).__name__}")
            numbers.append(float(number))
    return numbers


def _has_components(value: object) -> bool:
    return isinstance(value, Vector | tuple | list) or getattr(value, "ndim", 0) == 1


def _operators(function: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def forward(self: Vector, other: Any) -> Any:
        known = isinstance(other, NUMBERS) or _has_components(other)
        is_ours = known and getattr(other, "__array_priority__", 0) <= 0
        return componentwise(function, self, other) if is_ours else NotImplemented

    def backward(self: Vector, other: Any) -> Any:
        known = isinstance(other, NUMBERS) or _has_components(other)
        return componentwise(function, other, self) if known else NotImplemented

    return forward, backward


if TYPE_CHECKING:

    class _Operator:
        """To a type checker: a method that gives a vector of its own class."""

        def __get__(self, instance: V, owner: object = None) -> Callable[[Operand], V]: ...


class Vector:
    """What `vec2`, `vec3` and `vec4` share. Operators work on each component, as in NumPy."""

    __slots__ = ("_items",)
    _items: tuple[Any, ...]
    width: ClassVar[int]

    def __init__(self, *parts: Operand) -> None:
        numbers = flatten(parts)
        if len(numbers) == 1:
            numbers *= self.width
        if len(numbers) != self.width:
            raise TypeError(f"vec{self.width}() takes 1 or {self.width} components, not {len(numbers)}")
        object.__setattr__(self, "_items", tuple(numbers))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a vector cannot be changed: make a new one with vec{self.width}(...)")

    def __getattr__(self, name: str) -> Any:
        for letters in ("xyzw"[: self.width], "rgba"[: self.width]):
            if 1 <= len(name) <= 4 and all(letter in letters for letter in name):
                picked = [self._items[letters.index(letter)] for letter in name]
                return picked[0] if len(picked) == 1 else vector_of(picked)
        if name in ARRAY_ATTRIBUTES:
            return getattr(as_array(self), name)
        raise AttributeError(f"vec{self.width} has no attribute {name!r}")

    def __len__(self) -> int:
        return self.width

    def __iter__(self) -> Iterator[float]:
        return iter(self._items)

    @overload
    def __getitem__(self, index: SupportsIndex) -> float: ...
    @overload
    def __getitem__(self, index: slice | Sequence[Any] | None) -> Any: ...
    def __getitem__(self, index: Any) -> Any:
        if not hasattr(index, "__index__") or getattr(index, "ndim", 0) > 0:
            return as_array(self)[index]
        position = operator.index(index)
        if not -self.width <= position < self.width:
            raise IndexError(f"index {position} is outside a vector of {self.width} components")
        component: float = self._items[position]
        return component

    __eq__ = _equality(operator.eq)
    __ne__ = _equality(operator.ne)

    def __lt__(self, other: Operand) -> Any:
        return as_array(self) < other

    def __le__(self, other: Operand) -> Any:
        return as_array(self) <= other

    def __gt__(self, other: Operand) -> Any:
        return as_array(self) > other

    def __ge__(self, other: Operand) -> Any:
        return as_array(self) >= other

    def __hash__(self) -> int:
        return hash(self._items)

    def __repr__(self) -> str:
        return f"vec{self.width}({', '.join(map(repr, self._items))})"

    def __reduce__(self) -> tuple[Any, ...]:
        return vector_of, (self._items,)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, np.dtype[Any]]:
        if copy is False:
            raise ValueError("a vector cannot become an array without a copy")
        return np.array(self._items, dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """`np.sqrt(v)` and `np.float32(2) * v` are vectors; with an array, a vector acts as one."""
        elementwise = method == "__call__" and ufunc.signature is None and ufunc.nout == 1 and not options
        if elementwise and all(isinstance(value, (Vector, *NUMBERS)) for value in inputs):
            return componentwise(lambda *numbers: ufunc(*numbers).item(), *inputs)
        arrays = [np.asarray(value) if isinstance(value, Vector) else value for value in inputs]
        return getattr(ufunc, method)(*arrays, **options)

    def __matmul__(self, other: Vector) -> float:
        if not isinstance(other, Vector):
            return NotImplemented
        total: float = sum(self * other)
        return total

    def _map(self: V, function: Callable[[Any], Any]) -> V:
        result: V = vector_of(map(function, self._items))
        return result

    def __neg__(self: V) -> V:
        return self._map(operator.neg)

    def __pos__(self: V) -> V:
        return self._map(operator.pos)

    def __invert__(self: V) -> V:
        return self._map(operator.invert)

    def __abs__(self: V) -> V:
        return self._map(abs)

    def __round__(self: V, digits: int | None = None) -> V:
        return self._map(lambda number: round(number, digits))

    def __floor__(self: V) -> V:
        return self._map(math.floor)

    def __ceil__(self: V) -> V:
        return self._map(math.ceil)

    def __trunc__(self: V) -> V:
        return self._map(math.trunc)

    def __divmod__(self: V, other: Operand) -> tuple[V, V]:
        return self // other, self % other

    def __rdivmod__(self: V, other: float) -> tuple[V, V]:
        return other // self, other % self

    if TYPE_CHECKING:
        __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _Operator()
        __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _Operator()
        __pow__ = __rpow__ = __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = _Operator()
        __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = _Operator()
    else:
        __add__, __radd__ = _operators(operator.add)
        __sub__, __rsub__ = _operators(operator.sub)
        __mul__, __rmul__ = _operators(operator.mul)
        __truediv__, __rtruediv__ = _operators(operator.truediv)
        __floordiv__, __rfloordiv__ = _operators(operator.floordiv)
        __mod__, __rmod__ = _operators(operator.mod)
        __pow__, __rpow__ = _operators(operator.pow)
        __lshift__, __rlshift__ = _operators(operator.lshift)
        __rshift__, __rrshift__ = _operators(operator.rshift)
        __and__, __rand__ = _operators(operator.and_)
        __or__, __ror__ = _operators(operator.or_)
        __xor__, __rxor__ = _operators(operator.xor)


# The annotations below are for editors and type checkers; `__getattr__` serves these and every other swizzle.


class vec2(Vector):
    """Two floats: `vec2(x, y)`, `vec2(both)` or `vec2(pair)`. Read them as `.x .y`, `v[0]` or `.yx`."""

    __slots__ = ()
    width = 2
    x: float
    y: float
    r: float
    g: float
    xy: vec2
    yx: vec2


class vec3(Vector):
    """Three floats: `vec3(x, y, z)`, `vec3(all)` or `vec3(xy, z)`. Read them as `.x`, `.r`, `v[0]`, `.zy`."""

    __slots__ = ()
    width = 3
    x: float
    y: float
    z: float
    r: float
    g: float
    b: float
    xy: vec2
    xz: vec2
    yx: vec2
    yz: vec2
    zx: vec2
    zy: vec2
    xyz: vec3
    yzx: vec3
    zxy: vec3
    zyx: vec3
    rgb: vec3
    bgr: vec3


class vec4(Vector):
    """Four floats: `vec4(x, y, z, w)`, `vec4(all)` or `vec4(rgb, a)`. Read them as `.x`, `.a` or `.rgb`."""

    __slots__ = ()
    width = 4
    x: float
    y: float
    z: float
    w: float
    r: float
    g: float
    b: float
    a: float
    xy: vec2
    xz: vec2
    yx: vec2
    yz: vec2
    zw: vec2
    xyz: vec3
    yzw: vec3
    zyx: vec3
    rgb: vec3
    bgr: vec3
    xyzw: vec4
    wzyx: vec4
    rgba: vec4
    bgra: vec4


class _Integers(Vector):
    __slots__ = ()

    def __init__(self, *parts: Operand) -> None:
        super().__init__(*parts)
        pieces: Sequence[Any] = parts
        given = [number for part in pieces for number in (part if _has_components(part) else [part])]
        object.__setattr__(self, "_items", tuple(map(int, given)) * (self.width // len(given)))


class ivec2(_Integers):
    """Two ints, made as a `vec2` is. Floats are truncated."""

    __slots__ = ()
    width = 2
    x: int
    y: int


class ivec3(_Integers):
    """Three ints, made as a `vec3` is. Floats are truncated."""

    __slots__ = ()
    width = 3
    x: int
    y: int
    z: int


class ivec4(_Integers):
    """Four ints, made as a `vec4` is. Floats are truncated."""

    __slots__ = ()
    width = 4
    x: int
    y: int
    z: int
    w: int


VECTORS: dict[int, type[Vector]] = {2: vec2, 3: vec3, 4: vec4}
