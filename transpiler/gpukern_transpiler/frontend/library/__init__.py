"""The built-in functions of the language. Importing a module of this package registers its functions."""

from . import (
    array_making,
    array_maths,
    complex_maths,
    conversions,
    counting,
    draws,
    element,
    geometry,
    limits,
    loops,
    maths,
    records,
    sampling,
    sequences,
    special,
    symbols,
)
from .registry import BUILT_INS, built_in_for

__all__ = [
    "BUILT_INS",
    "array_making",
    "array_maths",
    "built_in_for",
    "complex_maths",
    "conversions",
    "counting",
    "draws",
    "element",
    "geometry",
    "limits",
    "loops",
    "maths",
    "records",
    "sampling",
    "sequences",
    "special",
    "symbols",
]
