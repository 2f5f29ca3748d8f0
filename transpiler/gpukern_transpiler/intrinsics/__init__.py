"""Every operation of the IR, declared once with its types and its meaning.

The meaning is a function on NumPy's values. It is the definition: constants are folded with it, and each
target's own spelling is tested against it.
"""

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
