"""From any mixture of arrays, textures, lists and numbers to nodes of one engine, and back to arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.exceptions import ComplexWarning

from gpukern_transpiler.types import BOOL, C64, F32, I32, I64, Type

from ..api.default import default_device
from ..api.gpu import GPU, device_of
from ..core.form import Array as HostArray
from ..core.form import Shape
from ..core.sites import warn
from ..lazy import transfers
from ..lazy.moves import reshape
from ..lazy.nodes import Node, number
from ..runtime.engine import Engine
from ..runtime.handle import Face, handle_of
from ._apply import apply_ufunc, cast, number_of
from ._array import (
    PYTHON_NUMBERS,
    Array,
    assign,
    cell_of,
    engine_of,
    is_scalar,
    new_array,
    node_of,
    require_writable,
    selection_of,
    to_numpy,
    wrap,
)
from ._cells import Selection
from ._joining import stacked
from ._promotion import HostOnlyError, Sort, promote, stored_type
from ._selections import selected, shared_selection, stays_whole
from ._windows import fits

_SEQUENCES = (list, tuple, range)
_MOST_AXES = 64  # NumPy's limit, which ends the search of a list that holds itself


def is_operand(value: Any) -> bool:
    """Whether an operator should take it. Any other class may know better what to do with an array."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biufc" and not hasattr(value, "mask")
    return isinstance(value, (Array, Face, int, float, complex, *_SEQUENCES))


def _levels(items: Sequence[Any]) -> Iterator[tuple[Sequence[Any], set[type]]]:
    """The items at each depth of nested lists, and their classes."""
    for _ in range(_MOST_AXES):
        kinds = set(map(type, items))
        yield items, kinds
        if not any(issubclass(kind, _SEQUENCES) for kind in kinds):
            return
        lists = {id(item): item for item in items if isinstance(item, _SEQUENCES)}
        items = list(chain.from_iterable(lists.values()))


def arrays_in(value: Any) -> list[Any]:
    """The arrays and textures that it is, or that it holds in nested lists."""
    if not isinstance(value, list | tuple):
        return [value] if isinstance(value, Array | Face) else []
    levels = [items for items, kinds in _levels(value) if any(issubclass(k, Array | Face) for k in kinds)]
    return [item for items in levels for item in items if isinstance(item, Array | Face)]


def engine_for(*values: Any, device: Any = None) -> Engine:
    """That of `device`, or else of the arrays and textures among the values, or else the default one."""
    if device is not None:
        if not isinstance(device, GPU):
            raise ValueError(f"a device is a gpukern.GPU, not {device!r}")
        return device_of(device).engine
    found = None
    for value in values:
        if type(value) in PYTHON_NUMBERS:
            continue
        for array in (value,) if type(value) is Array else arrays_in(value):
            engine = engine_of(array) if (handle := handle_of(array)) is None else handle.engine
            found = engine if found is None else _same(engine, found)
    return found or default_device().engine


def _same(engine: Engine, other: Engine) -> Engine:
    if engine is not other:
        for error, message in filter(None, (engine.ended, other.ended)):
            raise error(message)
        raise ValueError("these arrays are on different GPUs; move one with to_device()")
    return engine


def _is_pythons(value: Any) -> bool:
    """Whether it is a number of Python's, or nested lists of them."""
    kinds = (
        {type(value)} if not isinstance(value, list | tuple) else set().union(*[k for _, k in _levels(value)])
    )
    return all(
        issubclass(k, (int, float, complex, *_SEQUENCES)) and not issubclass(k, np.generic) for k in kinds
    )


def on_the_host(value: Any, element: Type | None = None, wide: bool = False) -> HostArray:
    """Python's numbers take the default types, or with `wide` keep their 64 bits if they are not integers."""
    if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
        raise HostOnlyError("an array on a GPU has no mask; give it the masked array's filled()")
    with np.errstate(all="ignore"):
        if element is not None:
            return np.asarray(value, element.dtype)
        values = np.asarray(value)
        kind = values.dtype.kind
        if kind == "O" and _is_pythons(value):
            raise OverflowError("a Python integer here does not fit in 64 bits")
        element = stored_type(values.dtype)
        if kind in "ifc" and _is_pythons(value):
            if kind == "i":
                element = (
                    I32 if not values.size or (I32.holds(values.min()) and I32.holds(values.max())) else I64
                )
            elif not wide:
                element = F32 if kind == "f" else C64
        return values.astype(element.dtype, copy=False)


def as_node(engine: Engine, value: Any, element: Type | None = None, wide: bool = False) -> Node:
    """The value's own type is kept, unless an `element` is given. Then it is cast, as in an assignment."""
    kind = type(value)
    if kind is Array:
        _same(engine_of(value), engine)
        node = node_of(value)
    elif element is not None and (kind is int or (kind is float and element.is_float)):
        return number_of(value, element)
    elif (handle := handle_of(value)) is not None:
        _same(handle.engine, engine)
        node = transfers.node_of(handle)
        if handle.form.picture and node.form.element.is_integer:  # as colours, like its dtype and its kernels
            node = apply_ufunc("divide", cast(node, F32), node.form.element.limits[1])
    elif isinstance(value, list | tuple) and arrays_in(value):
        return _from_nested(engine, value, element)
    else:
        return transfers.upload(engine, on_the_host(value, element, wide))
    if element is None or element is node.form.element:
        return node
    if node.form.element.is_complex and not (element.is_complex or element.is_bool):
        warn(f"casting complex numbers to {element} discards their imaginary parts", ComplexWarning)
    return cast(node, element)


def _from_nested(engine: Engine, items: Sequence[Any], element: Type | None) -> Node:
    if element is None:
        leaves = [item for level, _ in _levels(items) for item in level if not isinstance(item, _SEQUENCES)]
        types = {(leaf if type(leaf) is Array else on_the_host(leaf)).dtype for leaf in leaves}
        element = promote(map(stored_type, types))
    return stacked(engine, [as_node(engine, item, element) for item in items], 0)


def nodes_of(*values: Any) -> tuple[Engine, list[Node]]:
    engine = engine_for(*values)
    return engine, _converted(engine, values, False)


def operands_of(*values: Any) -> tuple[Engine, list[Any]]:
    """As `nodes_of`, but Python's numbers stay as they are, to take their type from the others."""
    engine = engine_for(*values)
    return engine, _converted(engine, values, True)


def sort_of(operand: Any) -> Sort:
    """Of what `operands_of` gives."""
    return operand.form.element if type(operand) is Node else type(operand)


def _converted(engine: Engine, values: Sequence[Any], weak: bool) -> list[Any]:
    operands = []
    for value in values:
        if type(value) is Array:
            operands.append(node_of(value))
        elif weak and type(value) in PYTHON_NUMBERS:
            operands.append(value)
        else:
            operands.append(as_node(engine, value, wide=not hasattr(value, "dtype") and _any_is_wide(values)))
    return operands


def _any_is_wide(values: Sequence[Any]) -> bool:
    """Python's floats are not rounded to 32 bits on their way to a result that has 64."""
    arrays: list[Any] = [each for each in values if isinstance(each, Array | Face | np.ndarray | np.generic)]
    return any(promote([stored_type(dtype), F32]).is_wide for dtype in {array.dtype for array in arrays})


def assigned(engine: Engine, value: Any, element: Type, shape: Shape) -> Node:
    """The value as a node that can be assigned to that many elements of that type."""
    node = as_node(engine, value, element)
    own = node.form.shape
    if not own or own == shape:
        return node
    extra = max(len(own) - len(shape), 0)
    if not fits(own[extra:], shape) or any(length != 1 for length in own[:extra]):
        raise ValueError(f"could not broadcast input array from shape {own} into shape {shape}")
    return reshape(node, own[extra:])


def require_castable(source: Type, to: Type, casting: Any = "same_kind") -> None:
    if not np.can_cast(source.dtype, to.dtype, casting):
        raise TypeError(f"cannot cast a result of {source} to {to} by the rule {casting!r}")


def mask_of(engine: Engine, where: Any) -> Node:
    """For the keyword `where`. A list may hold any numbers, as in NumPy."""
    mask = as_node(engine, where, None if type(where) is Array else BOOL)
    if not mask.form.element.is_bool:
        raise TypeError(f"`where` is an array of bools, not of {mask.form.element}")
    return mask


def deliver(
    engine: Engine, node: Node, out: Any = None, where: Any = True, casting: str = "same_kind"
) -> Any:
    """A new array of the node, or `out` with its values. Only those change for which `where` is true."""
    if type(out) is tuple:
        (out,) = out
    if out is None and where is True:
        return wrap(engine, node)
    mask = None if where is True else mask_of(engine, where)
    if out is None:
        return wrap(engine, apply_ufunc("where", mask, node, number(0, node.form.element)))
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(f"`out` is an array, not {type(out).__name__}")
    require_castable(node.form.element, element := stored_type(out.dtype), casting)
    for shape in [each.form.shape for each in (node, mask) if each is not None]:
        if not fits(shape, out.shape):
            raise ValueError(f"a result of shape {shape} cannot be stored in an array of shape {out.shape}")
    if isinstance(out, np.ndarray):
        chosen = True if mask is None else transfers.read(engine, mask)
        np.copyto(out, transfers.read(engine, node), "unsafe", chosen)
    else:
        _same(engine_of(out), engine)
        node = cast(node, element)
        with engine.lock:
            assign(out, node if mask is None else apply_ufunc("where", mask, node, node_of(out)))
    return out


def mapped(compute: Callable[..., Node], *values: Any, out: Any = None, where: Any = True) -> Any:
    """The result of an element-wise function, which is given what `operands_of` makes of the values."""
    if out is None and where is True:
        engine = engine_for(*values)
        if any(map(selection_of, values)) and (whole := _mapped_whole(engine, compute, values)):
            return selected(engine, *whole)
    else:
        engine = engine_for(*values, out, where)
    return deliver(engine, compute(*_converted(engine, values, True)), out, where)


def _mapped_whole(
    engine: Engine, compute: Callable[..., Node], values: Sequence[Any]
) -> tuple[Node, Selection] | None:
    """`f(a[mask])` as `f(a)[mask]`, if nobody could tell the two apart."""
    with engine.lock:
        if (selection := shared_selection(values)) is None:
            return None
        operands = [cell_of(v).node if selection_of(v) else _converted(engine, [v], True)[0] for v in values]
    node = compute(*operands)
    return (node, selection) if stays_whole(node, operands) else None


def operate(name: str, style: str, array: Array, *others: Any) -> Any:
    """An operator, with operands of any kind."""
    if others and not is_operand(others[0]):
        return NotImplemented
    scalar, compute = is_scalar(array), partial(apply_ufunc, name)
    if scalar and name == "multiply" and array.dtype.kind in "iu" and isinstance(others[0], list | tuple):
        return others[0] * int(array)
    if style == "reflected":
        return mapped(compute, *others, array)
    if style == "plain" or scalar:
        return mapped(compute, array, *others)
    if selection_of(array):
        require_writable(array)
        cell, engine = cell_of(array), engine_for(array, *others)
        with engine.lock:
            if selection_of(array) and (whole := _mapped_whole(engine, compute, [array, *others])):
                require_castable(whole[0].form.element, cell.node.form.element)
                cell.assign(cast(whole[0], cell.node.form.element))
                return array
    return mapped(compute, array, *others, out=array)


def as_type(array: Array, dtype: Any, copy: bool = True) -> Array:
    element, engine = stored_type(dtype), engine_of(array)
    if not copy and element.dtype == array.dtype:
        return array
    if selection_of(array) and array.dtype.kind != "c":
        with engine.lock:
            if selection := selection_of(array):
                return selected(engine, cast(cell_of(array).node, element), selection)
    return (wrap if is_scalar(array) else new_array)(engine, as_node(engine, array, element))


def as_array(value: Any) -> Array:
    """For a function's operand: an array as it is, even if it is a scalar."""
    return value if type(value) is Array else asarray(value)


def as_arrays(values: Sequence[Any], engine: Engine | None = None) -> list[Array]:
    """As `as_array`, on one engine."""
    engine = engine or engine_for(*values)
    wide = any(type(value) is not Array for value in values) and _any_is_wide(values)
    return [v if type(v) is Array else new_array(engine, as_node(engine, v, wide=wide)) for v in values]


def as_shaped(value: Any) -> Any:
    """An array of ours if the value holds any, and otherwise one of NumPy's."""
    return as_array(value) if arrays_in(value) else np.asarray(value)


def asarray(
    obj: Any, /, dtype: Any = None, order: Any = None, *, device: Any = None, copy: bool | None = None
) -> Array:
    """An array of the values, with their dtype if they have one. Those on the host are always copied."""
    element = None if dtype is None else stored_type(dtype)
    engine = engine_for(obj, device=device)
    is_here = type(obj) is Array and engine_of(obj) is engine
    if is_here and not copy and (element is None or element.dtype == obj.dtype):
        if copy is False or not is_scalar(obj):
            return obj  # type: ignore[no-any-return]
    elif copy is False and not _can_share(obj, engine, element):
        raise ValueError("copy=False, but values must be copied to another device or to another dtype")
    if device is not None and not is_here and arrays_in(obj) and (source := engine_for(obj)) is not engine:
        obj = to_numpy(new_array(source, as_node(source, obj)))
    return new_array(engine, as_node(engine, obj, element))


def _can_share(value: Any, engine: Engine, element: Type | None) -> bool:
    if (handle := handle_of(value)) is None or handle.engine is not engine:
        return False
    return handle.form.element is (element or handle.form.value_type)
