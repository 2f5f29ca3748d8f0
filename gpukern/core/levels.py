"""A picture's colours, which run from 0 to 1, and the uint8 or uint16 levels that it may be stored as."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .form import Array, Form

_CHUNK = 2**14  # numbers


def _white(levels: Array) -> np.float32:
    return np.float32(np.iinfo(levels.dtype.name).max)


def as_colours(levels: Array) -> Array:
    """In float32. Floats are colours already, and are not copied."""
    colours: Array = levels if levels.dtype.kind == "f" else np.divide(levels, _white(levels), order="C")
    return colours


def to_bytes(colours: Array, overwrite: bool = True) -> Array:
    """Colours from 0 to 1, clamped and rounded; NaN becomes 0. They may also be a picture's levels."""
    if colours.dtype == np.uint8:
        return colours
    colours = as_colours(colours)
    colours = np.fmax(colours, 0, out=colours if overwrite else None)
    np.fmin(colours, 1, out=colours)
    colours *= 255
    pixels: Array = np.rint(colours, out=colours).astype(np.uint8)
    return pixels


def to_words(colours: Array) -> Array:
    """As `to_bytes`, but in uint16, and never overwriting."""
    if colours.dtype == np.uint16:
        return np.ascontiguousarray(colours)
    levels = np.fmin(np.fmax(as_colours(colours), 0), 1) * np.float32(65535)
    return np.ascontiguousarray(np.rint(levels, out=levels), np.uint16)


def as_levels(colours: Array) -> Array:
    """In uint16 if that changes none of them, and otherwise as they are."""
    if colours.dtype.kind != "f":
        return colours
    with np.errstate(all="ignore"):
        levels: Array = np.rint(colours * np.float32(65535)).astype(np.uint16)
    return levels if np.array_equal(as_colours(levels).view(np.uint32), colours.view(np.uint32)) else colours


def read_as_colours(read: Callable[[Array], object], form: Form, out: Array | None) -> Array:
    """`read` fills an array with the levels. They go into the end of the result, and spread from there."""
    colours = np.empty(form.shape, np.float32) if out is None else out
    flat = colours.reshape(-1)
    room = flat.view(form.element.dtype)
    levels, white = room[len(room) - form.size :], _white(room)
    read(levels.reshape(form.shape))
    for start in range(0, form.size, _CHUNK):
        np.divide(levels[start : start + _CHUNK], white, out=flat[start : start + _CHUNK])
    return colours
