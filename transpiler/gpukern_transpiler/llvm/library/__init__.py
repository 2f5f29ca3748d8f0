"""Every intrinsic as LLVM IR, on scalars and on vectors, with no call into the C library.

The functions of doubles are left to `formulas`. Each is total, and gives the same bits at every width.
docs/accuracy.md states the accuracy.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...intrinsics import Intrinsic
from ...types import Type
from ..target import Target
from . import (
    conversions,
    exponentials,
    floats,
    integers,
    operators,
    powers,
    remainders,
    special,
    stored,
    trigonometry,
)
from .expressions import Code, Value

_ON_FLOATS: dict[str, Callable[..., Value]] = {
    **operators.SPELLINGS,
    **conversions.SPELLINGS,
    **floats.SPELLINGS,
    **remainders.SPELLINGS,
    **exponentials.SPELLINGS,
    **powers.SPELLINGS,
    **trigonometry.SPELLINGS,
    **special.SPELLINGS,
}
_ON_INTEGERS: dict[str, Callable[..., Value]] = {
    **operators.SPELLINGS,
    **conversions.SPELLINGS,
    **integers.SPELLINGS,
}


class Library:
    """Spells the intrinsics for one module, and collects the functions that the spellings call."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._definitions: dict[str, str] = {}

    def spell(self, intrinsic: Intrinsic, args: Sequence[str], width: int, result: str) -> list[str]:
        """Straight-line instructions that define the name `result`, on vectors of `width` or scalars if 1.

        `args` are names or constants, without their types. An integer constant may get cheaper code.
        """
        code = Code(self._target, width, self._definitions, result)
        operands = [Value(code, type, text) for type, text in zip(intrinsic.parameters, args, strict=True)]
        value = (_ON_FLOATS if operands[0].type.is_float else _ON_INTEGERS)[intrinsic.name](*operands)
        return code.lines_that_define(result, value)

    def widen(self, type: Type, raw: str, width: int, result: str) -> list[str]:
        """The same for the carrier of 8- or 16-bit numbers that were stored as `type`."""
        code = Code(self._target, width, self._definitions, result)
        return code.lines_that_define(result, stored.widen(Value(code, stored.raw_type(type), raw), type))

    def narrow(self, type: Type, carrier: str, width: int, result: str) -> list[str]:
        code = Code(self._target, width, self._definitions, result)
        return code.lines_that_define(result, stored.narrow(Value(code, type.carrier, carrier), type))

    def definitions(self) -> str:
        """The declarations and functions that the spellings so far have used."""
        return "\n".join(self._definitions.values())
