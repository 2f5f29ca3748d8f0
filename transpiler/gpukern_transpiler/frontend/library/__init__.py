"""The built-in functions of the language. Importing a module of this package registers its functions."""

from . import conversions, counting, element, geometry, maths, sequences, symbols
from .registry import BUILT_INS

__all__ = ["BUILT_INS", "conversions", "counting", "element", "geometry", "maths", "sequences", "symbols"]
