"""How GLSL writes each type, constant and intrinsic."""

from __future__ import annotations

import math
import struct
from functools import cache
from typing import NamedTuple

from .. import ir
from ..intrinsics import INTRINSICS, Intrinsic
from ..types import BOOL, F32, I32, U32, Type


class TypeSpelling(NamedTuple):
    """A word is one of the four unsigned 32-bit numbers of a texel."""

    scalar: str
    vector: str  # without its width
    from_word: str
    from_texel: str
    to_word: str


TYPE_SPELLINGS = {
    BOOL: TypeSpelling("bool", "bvec", "({} != 0u)", "bvec4({})", "uint({})"),
    I32: TypeSpelling("int", "ivec", "int({})", "ivec4({})", "uint({})"),
    U32: TypeSpelling("uint", "uvec", "{}", "uvec4({})", "{}"),
    F32: TypeSpelling("float", "vec", "uintBitsToFloat({})", "uintBitsToFloat({})", "floatBitsToUint({})"),
}

# An intrinsic that is not named in these tables is the function `gk_<name>` of library/.
# Operands are names or literals, so a spelling may repeat them.
_OPERATORS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "neg": "-{0}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "not": "~{0}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "gt": "{0} > {1}",
    "ge": "{0} >= {1}",
    "eq": "{0} == {1}",
    "ne": "{0} != {1}",
    "select": "{0} ? {1} : {2}",
    "in_range": "uint({0}) < uint({1})",
    "from_end": "{0} < 0 ? {0} + {1} : {0}",
    "quad": "4 * {0}",
    "natural_div": "int(uint({0}) / uint({1}))",
    "natural_mod": "int(uint({0}) % uint({1}))",
    "short_shr": "{0} >> {1}",
}
_OPERATORS_ON_BOOLS = {"and": "{0} && {1}", "or": "{0} || {1}", "xor": "{0} != {1}", "not": "!{0}"}
_BUILT_IN_FUNCTIONS = {
    "abs": "abs",
    "fabs": "abs",
    "min": "min",
    "max": "max",
    "floor": "floor",
    "ceil": "ceil",
    "trunc": "trunc",
    "rint": "roundEven",
    **{f"to_{type.name}": spelling.scalar for type, spelling in TYPE_SPELLINGS.items()},
}
# The library has no overloads, so it has one of these for each type, such as `gk_mod_int`.
_BY_TYPE = {"floordiv", "mod", "shl", "shr", "ipow", "gcd", "isqrt"}


@cache
def template(intrinsic: Intrinsic) -> str:
    """The intrinsic as a format string, with a field for each operand."""
    name, first = intrinsic.name, intrinsic.parameters[0]
    if first.is_bool and name in _OPERATORS_ON_BOOLS:
        return _OPERATORS_ON_BOOLS[name]
    if name in _OPERATORS:
        return _OPERATORS[name]
    function = f"gk_{name}_{type_name(first)}" if name in _BY_TYPE else f"gk_{name}"
    operands = ", ".join(f"{{{number}}}" for number in range(len(intrinsic.parameters)))
    return f"{_BUILT_IN_FUNCTIONS.get(name, function)}({operands})"


def operation(op: ir.Op, operands: list[str]) -> str:
    return template(INTRINSICS[op.name, tuple([arg.type for arg in op.args])]).format(*operands)


def type_name(type: Type, width: int = 1) -> str:
    spelling = TYPE_SPELLINGS[type]
    return spelling.scalar if width == 1 else f"{spelling.vector}{width}"


def declared(type: Type) -> str:
    """The type of a variable. Compilers may not rearrange the arithmetic of a float."""
    return f"gk_precise {type_name(type)}" if type.is_float else type_name(type)


def from_word(type: Type, word: str) -> str:
    return TYPE_SPELLINGS[type].from_word.format(word)


def from_texel(type: Type, texel: str) -> str:
    return TYPE_SPELLINGS[type].from_texel.format(texel)


def to_word(type: Type, value: str) -> str:
    return TYPE_SPELLINGS[type].to_word.format(value)


def literal(constant: ir.Const) -> str:
    type, value = constant.type, constant.value
    assert type.bits <= 32, f"GLSL has no literal for {type}"
    if type.is_bool:
        return "true" if value else "false"
    if type.is_unsigned:
        return f"{value}u"
    if type.is_signed:
        return "int(0x80000000u)" if value == type.limits[0] else str(value) if value >= 0 else f"({value})"
    if not math.isfinite(value) or abs(value) < type.underflow:
        # Compilers fold `x * 0.0` and `x / 0.0` wrongly even under `precise`, so they must not see a zero.
        (bits,) = struct.unpack("<I", struct.pack("<f", value))
        return from_word(type, f"{bits:#x}u ^ gk_zero")
    text = f"{value:.9g}"
    text += "" if "." in text or "e" in text else ".0"
    return text if value > 0 else f"({text})"
