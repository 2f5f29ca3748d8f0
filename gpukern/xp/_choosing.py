"""Values chosen element by element, from arrays or from functions."""

from __future__ import annotations

from typing import Any

from ._array import Array, engine_of, node_of
from ._assembling import stack
from ._creation import zeros_like
from ._fallback import in_place
from ._operands import as_array, as_arrays, asarray, deliver, engine_for
from ._positions import ravel_multi_index
from ._ranges import arange
from ._shaping import broadcast_arrays, broadcast_to
from ._taking import put

__all__ = ["choose", "piecewise", "place"]


def choose(a: Any, choices: Any, out: Any = None, mode: str = "raise") -> Any:
    """For each element, that of the choice whose number `a` has."""
    a, *options = broadcast_arrays(*as_arrays([a, *choices]))
    table = stack(options)
    places = ravel_multi_index(
        [a.ravel(), arange(a.size, device=a.device)], (len(table), a.size), (mode, "clip")
    )
    return deliver(engine_of(a), node_of(table.ravel()[places].reshape(a.shape)), out)


@in_place
def place(arr: Any, mask: Any, vals: Any) -> None:
    """Put the values, over and over, in the places where the mask is true."""
    mask, vals = as_arrays([mask, vals], engine_for(arr, mask, vals))
    if mask.size != arr.size:
        raise ValueError(f"a mask of {mask.size} elements does not fit an array of {arr.size}")
    (places,) = mask.ravel().nonzero()
    if places.size and not vals.size:
        raise ValueError("there are no values to place")
    put(arr, places, vals)


def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Array:
    """Each function or number where its condition holds, the last one winning. One more is for the rest."""
    x = as_array(x)
    conditions = asarray(condlist, bool, device=x.device)
    is_one = not conditions.ndim or (conditions.ndim == 1 and x.ndim)
    masks = [broadcast_to(each, x.shape) for each in ([conditions] if is_one else conditions)]
    if len(funclist) == len(masks) + 1:
        masks.append(~stack(masks).any(0))
    if len(funclist) != len(masks):
        raise ValueError(f"{len(masks)} conditions take as many functions or one more, not {len(funclist)}")
    result = zeros_like(x)
    for mask, function in zip(masks, funclist, strict=True):
        if not callable(function):
            result[mask] = function
        elif (chosen := x[mask]).size:
            result[mask] = function(chosen, *args, **kw)
    return result
