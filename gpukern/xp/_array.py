"""The array: a window on a cell, which holds the present node of the graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Any, cast

import numpy as np

from gpukern_transpiler.types import STORED_TYPES

from ..api.gpu import GPU, gpu_of
from ..core.form import Array as HostArray
from ..core.form import Shape
from ..core.sites import caller
from ..lazy.graph import Cell, new_cell
from ..lazy.moves import update, view
from ..lazy.nodes import Node, number
from ..lazy.transfers import item, read
from ..lazy.windows import Window, whole
from ..runtime.engine import Engine
from ..runtime.handle import Holder
from ._apply import RECORDERS, Recorders, apply_ufunc
from ._cells import ComplexPart, Selection
from ._methods import Methods, namespace
from ._promotion import Real
from ._windows import NO_AXES, fitted_shape, indexed_plainly, plain_key, reshaped

PYTHON_NUMBERS = frozenset([bool, int, float, complex, Real])
NUMPY_NUMBERS = {dtype.type: element for dtype, element in STORED_TYPES.items()}
_new = object.__new__


def _operator(name: str, style: str = "plain") -> Callable[[Any, Any], Any]:
    """The usual operands go straight to the function's recorder, as each call more would cost a tenth."""
    recorders, is_reflected, is_in_place = RECORDERS[name], style == "reflected", style == "in place"

    def method(self: Any, other: Any) -> Any:
        kind: Any  # the other operand's class, or its form
        cell, window, kind = self._cell, self._window, type(other)
        if window is None:
            mine = cell.node
        elif type(window) is Window:
            mine = view(cell.node, window)
        else:
            return namespace("._operands").operate(name, style, self, other)
        if kind is Array and other._cell.engine is cell.engine and type(other._window) is not Selection:
            theirs = other._cell.node if other._window is None else view(other._cell.node, other._window)
            kind = theirs.form
        elif kind in PYTHON_NUMBERS:
            theirs = other
        elif kind in NUMPY_NUMBERS:
            theirs = number(other.item(), NUMPY_NUMBERS[kind])
            kind = theirs.form
        else:
            return namespace("._operands").operate(name, style, self, other)
        if is_reflected:
            node = recorders[kind, mine.form](theirs, mine)
        else:
            node = recorders[mine.form, kind](mine, theirs)
        if is_in_place and (window is not None or mine.form.shape):
            if node.form is not mine.form or not self._writable:
                return namespace("._operands").deliver(cell.engine, node, self)
            if window is None:
                cell.assign(node)
            else:
                with cell.engine.lock:
                    cell.assign(update(cell.node, window, node))
            return self
        array = _new(Array)
        array._cell, array._window, array._writable = new_cell(cell.engine, node), None, True
        return array

    return method


def _operators(name: str) -> tuple[Callable[[Any, Any], Any], ...]:
    return _operator(name), _operator(name, "reflected"), _operator(name, "in place")


def _unary(name: str) -> Callable[[Any], Any]:
    recorders = RECORDERS[name]

    def method(self: Array) -> Any:
        if type(self._window) is Selection:
            return namespace("._operands").operate(name, "plain", self)
        node = node_of(self)
        return wrap(self._cell.engine, recorders[node.form,](node))

    return method


def _complex_part(name: str) -> Any:
    def get(self: Array) -> Array:
        if self.dtype.kind != "c" and name == "real":
            return self
        if self.dtype.kind != "c" or is_scalar(self):
            zeros_or_part = wrap(self._cell.engine, apply_ufunc(name, node_of(self)))
            zeros_or_part._writable = is_scalar(self)
            zeros_or_part._window = None if is_scalar(self) else whole(self.shape)
            return zeros_or_part
        array = view_of(self, window_of(self))
        array._cell = cast(Cell, ComplexPart(self._cell, name))
        return array

    def set(self: Array, values: Any) -> None:
        if self.dtype.kind != "c" and name == "imag":
            raise TypeError(f"an array of {self.dtype} has no imaginary part to set")
        if is_scalar(self):
            raise AttributeError(f"a scalar's `{name}` cannot be set")
        get(self)[...] = values

    return property(get, set, doc="A view, as in NumPy.")


class Array(Methods, Holder):
    """An array on a GPU, with NumPy's meaning. Work on it is recorded, and run when a value is needed."""

    __slots__ = ("__weakref__", "_window", "_writable")
    _cell: Cell
    _window: Window | Selection | None  # None is all of the cell. With no axes, it marks a scalar
    _writable: bool

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise TypeError("arrays come from functions such as xp.asarray and xp.empty")

    @property
    def shape(self) -> Shape:
        return (_settled(self) or self._cell.node.form).shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        window = reshaped(window_of(self), fitted_shape(shape, self.size))
        if window is None:
            raise AttributeError("this view cannot take that shape without a copy; use reshape()")
        self._window = window

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._cell.node.form.element.dtype

    @property
    def __numpy_dtype__(self) -> np.dtype[Any]:
        """As with an `ndarray`, it is no dtype. SciPy would take an output for one, and leave it unfilled."""
        if self.shape:
            raise TypeError("an array is not a dtype; if it was to be filled, assign its result instead")
        return self.dtype

    @property
    def device(self) -> GPU:
        return gpu_of(self._cell.engine)

    real, imag = _complex_part("real"), _complex_part("imag")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("an array's values are on the device, so they cannot be had without a copy")
        asker = caller()[0]  # SciPy would fill the copy, and leave this array as it is
        if asker.co_name == "_get_output" and "ndimage" in asker.co_filename:
            raise TypeError("scipy.ndimage cannot write to an array on a GPU; assign its result instead")
        values = to_numpy(self)
        return values if dtype is None else values.astype(dtype, copy=False)

    def _as_operand(self, is_written: bool) -> Any:
        return namespace("._kernels").HeldArray(self, is_written)

    def item(self, *index: Any) -> Any:
        """An element, as a number of Python's."""
        if index:
            key = index[0] if len(index) == 1 else index
            return (self if isinstance(key, tuple) else self.ravel())[key].item()
        node = node_of(self)
        if node.form.size != 1:
            raise ValueError(f"only an array of one element is a number, but this has shape {self.shape}")
        return item(self._cell.engine, node)

    def copy(self, order: str = "C") -> Array:
        """Nothing is moved until one of the two is changed."""
        return (wrap if is_scalar(self) else new_array)(self._cell.engine, node_of(self))

    def view(self, dtype: Any = None) -> Any:
        """With another dtype it is a read-only copy, made on the host."""
        if dtype is None or dtype is Array or np.dtype(dtype) == self.dtype:
            return view_of(self, window_of(self))
        return namespace("._fallback").fall_back("ndarray.view", np.ndarray.view, (self, dtype), {})

    def __hash__(self) -> int:
        if not is_scalar(self):
            raise TypeError("unhashable type: 'Array'")
        return hash(self.item())

    def __iter__(self) -> Iterator[Array]:
        if not self.shape:
            raise TypeError("an array with no axes cannot be iterated over")
        return _elements(self) if self.ndim == 1 else (self[k] for k in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        plain, cell, window = plain_key(key), self._cell, self._window
        if plain is None:
            return namespace("._indexing").get(self, key)
        if type(window) is Selection:
            window = _settled(self)
        shape = cell.node.form.shape
        taken = indexed_plainly(shape, window, plain)
        if not taken.shape and ... not in plain:
            return wrap(cell.engine, _element(cell, taken))
        if not shape:
            return view_of(self, taken)
        array = _new(Array)
        array._cell, array._window, array._writable = cell, taken, self._writable
        return array

    def __setitem__(self, key: Any, value: Any) -> None:
        if (plain := plain_key(key)) is None:
            return namespace("._indexing").set(self, key, value)  # type: ignore[no-any-return]
        window, cell = _settled(self), self._cell
        window = indexed_plainly(cell.node.form.shape, window, plain)
        if type(value) is Array and value._cell is cell and value._window == window and self._writable:
            return None  # the last step of `a[key] += b`
        node = namespace("._operands").assigned(cell.engine, value, cell.node.form.element, window.shape)
        return assign(self, node, window)

    def __delitem__(self, key: Any) -> None:
        raise ValueError("elements cannot be deleted from an array")

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("power")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __neg__, __pos__ = _unary("negative"), _unary("positive")
    __abs__, __invert__ = _unary("absolute"), _unary("invert")


def _elements(array: Array) -> Iterator[Array]:
    """They are read together, unless the loop changes the array."""
    cell, values = array._cell, to_numpy(array)
    node = cell.node
    for k, value in enumerate(values):
        yield wrap(cell.engine, number(value.item(), node.form.element)) if cell.node is node else array[k]


def _element(cell: Cell, window: Window) -> Node:
    """A number if the host has it at hand, so that it does not hold on to the whole array."""
    node, engine = cell.node, cell.engine
    if type(node.value) is np.ndarray:
        return number(node.value.item(window.offset), node.form.element)
    storage = None if node.reference is None else node.reference.storage
    if storage is not None and storage.verdict is None and engine.backend.in_host_memory:
        values = engine.perform(engine.backend.view, storage.buffer, storage.footprint)
        return number(values.item(window.offset), node.form.element)
    return view(node, window)


def _settled(array: Array) -> Window | None:
    """Its window, once the elements that a mask selects have been gathered."""
    window = array._window
    if not isinstance(window, Selection):
        return window
    cell = array._cell
    with cell.engine.lock:
        if array._window is window:
            node = namespace("._indexing").compacted(cell.engine, cell.node, window.mask)
            cell.node, array._window = node, None
            cell.assign(node)
    return None


def wrap(engine: Engine, node: Node, selection: Selection | None = None) -> Array:
    """A new array. One with no axes acts as NumPy's scalars do: `+=` leaves it, and gives another."""
    array = _new(Array)
    array._cell, array._window, array._writable = new_cell(engine, node), selection, True
    return array


def recorded(recorders: Recorders, operands: Sequence[Any]) -> Array | None:
    """An element-wise function's result, if its operands are numbers and plain arrays of one GPU."""
    engine, nodes, key = None, [], []
    for operand in operands:
        kind: Any = type(operand)
        if kind is Array:
            cell, window = operand._cell, operand._window
            if (engine and engine is not cell.engine) or not (window is None or type(window) is Window):
                return None
            engine, operand = cell.engine, cell.node if window is None else view(cell.node, window)
            kind = operand.form
        elif kind in NUMPY_NUMBERS:
            operand = number(operand.item(), NUMPY_NUMBERS[kind])
            kind = operand.form
        elif kind not in PYTHON_NUMBERS:
            return None
        nodes.append(operand)
        key.append(kind)
    return None if engine is None else wrap(engine, recorders[tuple(key)](*nodes))


def plain_node(value: Any) -> Node | None:
    """The present values of an array, unless it is something else, or has still to be selected."""
    if type(value) is not Array or isinstance(window := value._window, Selection):
        return None
    return value._cell.node if window is None else view(value._cell.node, window)


def new_array(engine: Engine, node: Node) -> Array:
    """As `wrap`, but it is never a scalar."""
    array = wrap(engine, node)
    if not node.form.shape:
        array._window = NO_AXES
    return array


def is_scalar(array: Array) -> bool:
    return array._window is None and not array._cell.node.form.shape


def node_of(array: Array) -> Node:
    """Its present values."""
    window = array._window and _settled(array)
    return array._cell.node if window is None else view(array._cell.node, window)


def engine_of(array: Array) -> Engine:
    return array._cell.engine


def cell_of(array: Array) -> Cell:
    return array._cell


def selection_of(value: Any) -> Selection | None:
    return value._window if type(value) is Array and type(value._window) is Selection else None


def window_of(array: Array) -> Window:
    return _settled(array) or whole(array._cell.node.form.shape)


def view_of(array: Array, window: Window, writable: bool = True) -> Array:
    """Another window on the same cell. A scalar has no views, so it is copied."""
    other, cell = _new(Array), array._cell
    other._cell = new_cell(cell.engine, cell.node) if is_scalar(array) else cell
    other._window, other._writable = window, writable and array._writable
    return other


def is_writable(array: Array) -> bool:
    return array._writable


def make_read_only(array: Array) -> None:
    array._writable = False


def require_writable(array: Array) -> None:
    if not array._writable:
        raise ValueError("this array is read-only, as broadcasts and diagonals are; assign to a copy() of it")


def assign(array: Array, node: Node, window: Window | None = None) -> None:
    """Replace its values, or those in a window on its cell, by a node of its type that broadcasts to them."""
    require_writable(array)
    window, cell = window or window_of(array), array._cell
    with cell.engine.lock:  # or threads that assign to different parts would undo each other's work
        cell.assign(update(cell.node, window, node))


def to_numpy(array: Array) -> HostArray:
    """Its values, in a new array of NumPy's."""
    return read(array._cell.engine, node_of(array))
