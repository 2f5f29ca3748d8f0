"""Every operation of the IR, declared once with its types and its GLSL and NumPy forms."""

from __future__ import annotations

from ..types import Type
from .maths import MATHS
from .operators import OPERATORS
from .random import RANDOM
from .record import Intrinsic

INTRINSICS: dict[tuple[str, tuple[Type, ...]], Intrinsic] = {
    (intrinsic.name, intrinsic.parameters): intrinsic for intrinsic in (*OPERATORS, *MATHS, RANDOM)
}

__all__ = ["INTRINSICS", "Intrinsic"]
