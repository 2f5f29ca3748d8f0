"""Views of the arrays that a kernel writes.

Each wraps an ordinary view of the cells' numbers, so indexes, slices and `bounds` lead where they do for
reading. The numbers start at 1, which leaves 0 for what lies outside under "zero".
"""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.classes.schema import PLAIN
from gpukern_transpiler.interface import Rule
from gpukern_transpiler.language import Vector
from gpukern_transpiler.language.vectors import componentwise
from gpukern_transpiler.types import I64

from ..combining import combiner_for
from .arrays import BINARY, Operators, Plain, apply, own, plain
from .bounds import PYTHONS
from .numbers import Numbers, Typed, cast, fitted
from .views import Access, ArrayView, VectorView, view


class _Addend(Typed):
    """An int that does not wrap beside an unsigned one."""

    __slots__ = ()
    rank, type = 4, I64


class Cells:
    """The elements of one written array."""

    def __init__(self, data: Plain, array: ir.ArrayInput, numbers: Numbers) -> None:
        self.flat, self.array, self.numbers = data.reshape(-1), array, numbers
        self.type = array.type.element

    def get(self, cell: int) -> Any:
        item = self.flat.item(cell - 1) if cell else self.type.dtype.type(0).item()
        numbers = self.numbers if self.array.use == "own" else self.numbers._replace(double=True)
        return numbers.element(item, self.type, self.array.name)

    def gather(self, cells: Plain) -> Plain:
        values = np.zeros(cells.shape, self.flat.dtype)
        values[cells > 0] = self.flat[cells[cells > 0] - 1]
        return values

    def put(self, cell: int, value: Any) -> None:
        use = self.array.use
        if use not in ("own", "store"):  # `bounds` may lead several elements of a slice to one cell
            old = self.flat.item(cell - 1)
            fills_nan = use in ("fmin", "fmax")
            if fills_nan and value != value and old == old:  # only `min(v, a[i])` gives that
                raise ValueError(f"this NaN would stay in {self.array.name} only if it came last")
            if (old != old and not fills_nan) or (old <= value if "min" in str(use) else old >= value):
                return
        if self.type.is_integer:
            if isinstance(value, float) and not self.numbers.double and self.type.bits != 32:
                value = float(np.float32(value))  # 254.99999999 is 255 in the other modes
            if isinstance(value, float) or not self.numbers.wraps or use not in ("own", "store"):
                value = fitted(value, self.type)
        self.flat[cell - 1] = cast(value, self.type)

    def finish(self) -> ir.Fault | None:
        return None


class _Totals(Cells):
    """An array that is added to reads as zero, so what the kernel assigns is what it adds."""

    def __init__(self, data: Plain, array: ir.ArrayInput, numbers: Numbers) -> None:
        super().__init__(data, array, numbers)
        self._wholes: Counter[int] = Counter()
        self._floats = combiner_for(array, self.flat.view(self.flat.real.dtype))

    def get(self, cell: int) -> Any:
        return _Addend(0) if self.type.is_integer else -0.0

    def gather(self, cells: Plain) -> Plain:
        return np.zeros(cells.shape, object) if self.type.is_integer else np.full(cells.shape, -0.0)

    def put(self, cell: int, value: Any) -> None:
        if self.type.is_integer:
            self._wholes[cell - 1] += int(value)
            return
        parts = [value.real, value.imag][: self.type.parts]
        self._floats.put(np.arange(len(parts)) + (cell - 1) * len(parts), np.array(parts, float))

    def finish(self) -> ir.Fault | None:
        for cell, addend in self._wholes.items():
            total = self.flat.item(cell) + addend
            if self.array.overflow and not self.type.holds(total):
                return self.array.overflow
            self.flat[cell] = self.type.wrap(total)
        return self._floats.finish()


def written_view(data: Plain, array: ir.ArrayInput, access: Access, rank: int) -> WrittenView:
    """`rank` is that of the output."""
    cells = (_Totals if array.use == "add" else Cells)(data, array, access.numbers)
    rules: list[Rule] = list(access.rules)
    for axis in range(min(rank, len(rules))) if array.use == "own" else ():
        if rules[axis] != "zero":  # no two elements may share a part
            rules[axis] = "raise"
    numbered = np.arange(1, data.size + 1, dtype=np.int32).reshape(data.shape)
    return _over(view(numbered, access._replace(rules=tuple(rules))), cells)


def _over(places: ArrayView, cells: Cells) -> WrittenView:
    return (_WrittenVector if isinstance(places, Vector) else _WrittenArray)(places, cells)


class WrittenView(ArrayView):
    _places: ArrayView
    cells: Cells

    def __init__(self, places: ArrayView, cells: Cells) -> None:
        vars(self).update(_places=places, cells=cells, _access=places._access, _axis=places._axis)
        vars(self).update(_schema=PLAIN, width=len(places))

    @property
    def _data(self) -> Plain:  # type: ignore[override]
        return self.cells.gather(self._places._data)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._places.shape

    @property
    def ndim(self) -> int:
        return self._places.ndim

    @property
    def size(self) -> int:
        return self._places.size

    __iter__ = ArrayView.__iter__  # not a vector's, which would miss the writes of the loop

    def __len__(self) -> int:
        return len(self._places)

    @property
    def T(self) -> ArrayView:
        return _over(self._places.T, self.cells)

    @property
    def real(self) -> Any:
        return apply(np.real, self)

    @real.setter
    def real(self, value: Any) -> None:
        assert value is self  # after `row.real += v`; the compiler refuses any other assignment

    def conjugate(self) -> Any:
        return apply(np.conjugate, self) if self.cells.type.is_complex else self

    conj = conjugate

    def _elements(self) -> Plain:
        return self._narrowed(self._data) if self.cells.array.use == "own" else self._data

    def _rearranged(self, function: Callable[..., Any], *args: Any, **keywords: Any) -> ArrayView:
        """What one of NumPy's functions that give a view makes of this."""
        numbered = function(self._places._data, *plain(args), **keywords)
        access = self._access._replace(rules=PYTHONS * numbered.ndim, is_slice=True)
        return _over(view(numbered, access), self.cells)

    def reshape(self, *shape: Any) -> ArrayView:
        return self._rearranged(np.ndarray.reshape, *shape)

    def ravel(self) -> Any:
        is_view = self._places._data.flags.c_contiguous
        return self._rearranged(np.ravel) if is_view else own(self._elements().ravel())

    def transpose(self, *axes: Any) -> ArrayView:
        return self._rearranged(np.ndarray.transpose, *axes) if axes else self.T

    def fill(self, value: Any) -> None:
        self[...] = value

    def sort(self, *args: Any, **keywords: Any) -> None:
        self[...] = apply(np.sort, self, *args, **keywords)

    def __getitem__(self, index: Any) -> Any:
        places = self._places[index]
        if isinstance(places, int):
            return self.cells.get(places)
        found = _over(places, self.cells)
        parts = index if isinstance(index, tuple) else (index,)
        is_copy = places._access.is_slice and any(hasattr(part, "__len__") for part in parts)
        return own(found._elements()) if is_copy else found

    def __setitem__(self, index: Any, value: Any) -> None:
        cells, places = self.cells, self._places[index]
        if isinstance(places, int) and isinstance(value, int | float | complex):
            pairs = [(places, value)]
        else:
            numbered, values = np.asarray(plain(places)), np.asarray(plain(value))
            while values.ndim > numbered.ndim and len(values) == 1:
                values = values[0, ...]
            try:
                values = np.broadcast_to(values, numbered.shape)
            except ValueError:
                raise ValueError(f"could not broadcast {values.shape} into {numbered.shape}") from None
            pairs = list(zip(numbered.ravel().tolist(), values.ravel().tolist(), strict=True))
        for cell, item in pairs:
            if cell:
                cells.put(cell, item)


class _WrittenArray(WrittenView, Operators):
    pass


class _WrittenVector(WrittenView, VectorView):
    @property
    def _items(self) -> tuple[Any, ...]:  # type: ignore[override]
        return tuple(map(self.cells.get, self._places._data.tolist()))


def extreme(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """Python's `min` or `max`, which a kernel applies to each component of a vector."""
    if len(args) > 1 and not keywords and any(isinstance(arg, Vector) for arg in args):
        return componentwise(function, *args)
    return function(*args, **keywords)


def _in_place(name: str) -> Callable[..., Any]:
    combine = getattr(operator, f"__{name}__")

    def method(self: WrittenView, other: Any) -> Any:
        numbered = self._places._data
        if self.cells.array.use == "own" and np.unique(inside := numbered[numbered > 0]).size < inside.size:
            raise IndexError(f"this slice would update one element of {self._access.name} twice")
        self[...] = combine(self, other)
        return self

    return method


for _name in BINARY.keys() - {"divmod"}:
    setattr(WrittenView, f"__i{_name}__", _in_place(_name))
