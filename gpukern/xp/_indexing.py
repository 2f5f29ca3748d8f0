"""Reading and assigning through arrays of integers and of bools, by NumPy's rules."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpukern_transpiler import ir
from gpukern_transpiler.types import I32, I64, INT_MAX

from ..core.form import Shape
from ..core.sites import caller
from ..lazy.elementwise import iota
from ..lazy.moves import filled, gather, reshape, view
from ..lazy.nodes import Node, Number, number
from ..lazy.transfers import item, on_host, upload
from ..lazy.windows import Window
from ..runtime.engine import Engine
from ._apply import ALIASES, apply_ufunc, cast, number_of
from ._array import (
    PYTHON_NUMBERS,
    Array,
    assign,
    cell_of,
    engine_of,
    is_scalar,
    plain_node,
    require_writable,
    selection_of,
    window_of,
    wrap,
)
from ._cells import Selection
from ._compaction import true_places, unravelled
from ._fallback import warn_once
from ._faults import fault_at
from ._operands import arrays_in, as_node, assigned, operands_of
from ._promotion import promote
from ._scatter import scatter
from ._selections import are_equal, selected
from ._windows import NOT_AN_INDEX, fits, indexed, out_of_bounds, spare_axes

_ALL = slice(None)
_USES: dict[str, dict[str, Any]] = {  # how a kernel's writes can stand for a ufunc, by the kind of number
    "add": {**dict.fromkeys("iufc", "add"), "b": "max"},
    "subtract": dict.fromkeys("iufc", "add"),
    "minimum": {**dict.fromkeys("biu", "min"), "f": "minimum"},
    "maximum": {**dict.fromkeys("biu", "max"), "f": "maximum"},
    **{name: {"b": "max"} for name in ("logical_or", "bitwise_or")},
    **{name: {"b": "min"} for name in ("logical_and", "bitwise_and")},
}
_NUMPY_NAMES = {ours: numpys for numpys, ours in ALIASES.items()}


class Index(NamedTuple):
    """An array in an index, of integers or of bools."""

    values: Any  # a node, or an array on the host
    shape: Shape
    is_mask: bool
    is_scalar: bool = False

    @property
    def axes(self) -> int:
        return len(self.shape) if self.is_mask else 1


class Key(NamedTuple):
    """An index with its ints and slices applied."""

    window: Window
    arrays: list[tuple[int, int, Index]]  # the first axis of each in the window, and in the array
    place: int  # how many of the window's other axes come before the arrays' own in the result


def _item(engine: Engine, given: Any) -> Any:
    """An int, a slice of ints, None, `...`, or an `Index`."""
    if given is None or given is ... or type(given) is int:
        return given
    if type(given) is slice:
        return slice(*[n if n is None else operator.index(n) for n in (given.start, given.stop, given.step)])
    if arrays_in(given):
        node = as_node(engine, given)
        element, scalar = node.form.element, type(given) is Array and is_scalar(given)
        if element.is_integer and scalar and type(node.operation) is Number:
            return node.value
        if element.is_integer or element.is_bool:
            return Index(node, node.form.shape, element.is_bool, scalar and element.is_integer)
    elif hasattr(given, "__index__") and not isinstance(given, bool | np.bool_ | np.ndarray):
        return operator.index(given)
    else:
        values = np.asarray(given)
        if not values.size and not isinstance(given, np.ndarray):
            values = values.astype(np.int32)
        if values.dtype.kind in "biu":
            return Index(values, values.shape, values.dtype.kind == "b")
    raise IndexError(NOT_AN_INDEX)


def _items(array: Array, key: Any, reading: bool) -> list[Any]:
    engine = engine_of(array)
    items = [_item(engine, given) for given in (key if isinstance(key, tuple) else (key,))]
    scalars = [type(each) is Index and each.is_scalar for each in items]
    if any(scalars) and all(s or type(each) is not Index for s, each in zip(scalars, items, strict=True)):
        # As in NumPy they give a view, whose place the host must know. One element can be had without that.
        gives_element = len(items) == array.ndim and all(type(each) in (int, Index) for each in items)
        if not (reading and gives_element):
            return [item(engine, each.values) if type(each) is Index else each for each in items]
    return items


def _key(window: Window, items: Sequence[Any]) -> Key:
    counts = [each.axes if type(each) is Index else int(type(each) in (int, slice)) for each in items]
    spare = spare_axes(len(window.shape), sum(counts), items)
    basic: list[Any] = []
    arrays, places = [], []
    axis = source = others = 0
    for position, (each, count) in enumerate(zip(items, counts, strict=True)):
        if type(each) in (int, Index):
            places.append((position, others))
        if type(each) is Index:
            lengths = window.shape[source : source + count]
            if each.is_mask and any(n not in (0, m) for n, m in zip(each.shape, lengths, strict=True)):
                raise IndexError(f"a mask of shape {each.shape} does not match axes of lengths {lengths}")
            arrays.append((axis, source, each))
            basic += [_ALL] * count or [None]
            axis += count or 1
        else:
            basic.append(each)
            made = spare if each is ... else int(type(each) is not int)
            axis, others = axis + made, others + made
        source += spare if each is ... else count
    are_together = places[-1][0] - places[0][0] == len(places) - 1
    return Key(indexed(window, basic), arrays, places[0][1] if are_together else 0)


def _true_places(engine: Engine, mask: Any) -> list[Node]:
    if type(mask) is not Node:
        return [upload(engine, places.astype(np.int32)) for places in np.atleast_1d(mask).nonzero()]
    return unravelled(true_places(engine, mask), mask.form.shape or (1,))


def as_index(node: Node) -> Node:
    """Integers of any type as those that `gather` takes. One that is out of range stays so."""
    element = node.form.element
    if element.is_unsigned and element.bits == 32:
        node = apply_ufunc("minimum", node, INT_MAX)
    return cast(node, I64 if element.is_wide else I32)


def along(length: int, axis: int, rank: int) -> Node:
    """The index along one of that many axes."""
    return reshape(iota(length), (length, *[1] * (rank - 1 - axis)))


def _gathered(engine: Engine, node: Node, key: Key) -> Node:
    """`node` has the shape of the key's window."""
    lengths, indices, is_checked = key.window.shape, dict[int, Node](), True
    hosts = []
    for axis, source, index in key.arrays:
        if index.is_mask:
            indices.update(enumerate(_true_places(engine, index.values), axis))
        elif type(index.values) is Node:
            indices[axis], is_checked = as_index(index.values), False
        else:
            hosts.append((axis, source, index.values))
    shapes = [index.form.shape for index in indices.values()] + [values.shape for _, _, values in hosts]
    try:
        common = np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " ".join(map(str, shapes))
        raise IndexError(f"indexing arrays could not be broadcast together with shapes {listed}") from None
    for axis, source, values in hosts:
        for extreme in (int(values.min()), int(values.max())) if all(common) else ():
            if not -lengths[axis] <= extreme < lengths[axis]:
                raise out_of_bounds(extreme, source, lengths[axis])
        values = values.astype(np.int32)
        indices[axis] = upload(engine, np.where(values < 0, values + np.int32(lengths[axis]), values))
    if all(common) and not all(lengths[axis] for axis in indices):
        raise IndexError("an axis of length 0 has no element to index")
    others = [axis for axis in range(len(lengths)) if axis not in indices]
    before, after = others[: key.place], others[key.place :]
    shape = (*[lengths[axis] for axis in before], *common, *[lengths[axis] for axis in after])
    if not all(shape):
        return filled(shape, number(0, node.form.element))
    indices = {axis: reshape(index, index.form.shape + (1,) * len(after)) for axis, index in indices.items()}
    indices |= {axis: along(lengths[axis], k, len(shape)) for k, axis in enumerate(before)}
    indices |= {axis: along(lengths[axis], k, len(after)) for k, axis in enumerate(after)}
    fault = (
        None
        if is_checked
        else fault_at(caller(), ir.FaultKind.INDEX, "an index is out of bounds", "indexing")
    )
    return gather(node, [indices[axis] for axis in range(len(lengths))], fault)


def compacted(engine: Engine, node: Node, mask: Node) -> Node:
    """`node[mask]`, where the mask has the node's first axes."""
    index = Index(mask, mask.form.shape, True)
    return _gathered(engine, node, Key(Window(node.form.shape, ()), [(0, 0, index)], 0))


def _leading_mask(key: Key) -> Node | None:
    """The key's only array, if that is a mask on the device over the window's first axes."""
    axis, _, index = key.arrays[0]
    is_leading = len(key.arrays) == 1 and index.is_mask and index.shape and not axis and not key.place
    fills = index.shape == key.window.shape[: len(index.shape)]
    return index.values if is_leading and fills and type(index.values) is Node else None


def _whole_mask(array: Array, given: Any) -> tuple[Node, Node] | None:
    """The array's values and the index's, if that is the usual mask, with a bool for each element."""
    node, mask = plain_node(array), plain_node(given)
    if node is None or mask is None or engine_of(given) is not engine_of(array):
        return None
    return (node, mask) if mask.form.element.is_bool and mask.form.shape == node.form.shape != () else None


def get(array: Array, given: Any) -> Any:
    if (both := _whole_mask(array, given)) is not None:
        return selected(engine_of(array), both[0], Selection(both[1]))
    items = _items(array, given, True)
    if not any(type(each) is Index for each in items):
        return array[tuple(items)]
    engine, key = engine_of(array), _key(window_of(array), items)
    node = view(cell_of(array).node, key.window)
    if (mask := _leading_mask(key)) is not None:
        return selected(engine, node, Selection(mask))
    return wrap(engine, _gathered(engine, node, key))


def set(array: Array, given: Any, value: Any) -> None:
    if type(value) in PYTHON_NUMBERS:
        with (engine := engine_of(array)).lock:
            if (both := _whole_mask(array, given)) is not None:
                one = assigned(engine, value, both[0].form.element, ())
                return assign(array, apply_ufunc("where", both[1], one, both[0]))
    items = _items(array, given, False)
    if not any(type(each) is Index for each in items):
        array[tuple(items)] = value
        return
    require_writable(array)
    engine, cell, key = engine_of(array), cell_of(array), _key(window_of(array), items)
    with engine.lock:
        if (chosen := _as_choice(array, key, value)) is not None:
            return assign(array, apply_ufunc("where", *chosen, view(cell.node, key.window)), key.window)
    places = _places(array, key)
    scatter(cell, places, assigned(engine, value, cell.node.form.element, places.form.shape), "store")


def _as_choice(array: Array, key: Key, value: Any) -> tuple[Node, Node] | None:
    """A mask and values that broadcast to the key's window, if the assignment needs no counting."""
    (axis, _, index), shape = key.arrays[0], key.window.shape
    if len(key.arrays) > 1 or not index.is_mask or index.shape != shape[axis : axis + len(index.shape)]:
        return None
    engine, element = engine_of(array), cell_of(array).node.form.element
    row = shape[axis + (len(index.shape) or 1) :]
    if (selection := selection_of(value)) is not None:
        mask, values = _leading_mask(key), cell_of(value).node
        if mask is None or values.form.shape != shape or not are_equal(mask, selection.mask):
            return None
        if engine_of(value) is not engine or (values.form.element.is_complex and not element.is_complex):
            return None
        values = cast(values, element)
    elif len(np.shape(value)) <= len(row):
        mask = index.values if type(index.values) is Node else upload(engine, index.values)
        values = assigned(engine, value, element, row)
    else:
        return None
    return reshape(mask, index.shape + (1,) * len(row)), values


def _places(array: Array, key: Key) -> Node:
    return _gathered(engine_of(array), view(iota(cell_of(array).node.form.size), key.window), key)


def combine_at(name: str, array: Array, given: Any, values: Any = None) -> None:
    """`ufunc.at`, for the ufunc of NumPy's that has that name."""
    if type(array) is not Array:
        raise TypeError(f"{name}.at changes an array on a GPU, not {type(array).__name__}")
    require_writable(array)
    cell, places, ufunc = cell_of(array), places_of(array, given), getattr(np, _NUMPY_NAMES.get(name, name))
    engine, element, name = cell.engine, cell.node.form.element, ufunc.__name__
    if (values is None) != (ufunc.nin == 1):
        raise ValueError(f"{name}.at takes {'no' if ufunc.nin == 1 else 'an array of'} values")
    operands = []
    if values is not None:
        values = operands_of(array, values)[1][1]
        own = promote([element, values.form.element if type(values) is Node else type(values)])
        operands = [cast(values, own) if type(values) is Node else number_of(values, own)]
        if not fits(operands[0].form.shape, places.form.shape):
            raise ValueError(
                f"values of shape {operands[0].form.shape} do not broadcast to {places.form.shape}"
            )
        use = _USES.get(name, {}).get(element.kind.value)
        # Integers wrap, so they can be added in the array's own type.
        if use and (own is element or (own.kind is element.kind and (use == "add" or own.is_float))):
            node = cast(values if type(values) is Node else operands[0], element)
            node = apply_ufunc("negative", node) if name == "subtract" else node
            return scatter(cell, places, node, use)

    def with_numpy(cells: Any, *arrays: Any) -> Any:
        result = np.array(cells, order="C")
        ufunc.at(result.reshape(-1), *arrays)
        return result

    if not engine.backend.in_host_memory:
        warn_once(f"{name}.at")
    with engine.lock:
        return cell.assign(on_host(engine, f"{name}.at", with_numpy, cell.node, places, *operands)[0])


def places_of(array: Array, given: Any) -> Node:
    """Where the elements of `array[given]` are in its cell, in C order."""
    items, window = _items(array, given, False), window_of(array)
    if any(type(each) is Index for each in items):
        return _places(array, _key(window, items))
    return view(iota(cell_of(array).node.form.size), indexed(window, items))
