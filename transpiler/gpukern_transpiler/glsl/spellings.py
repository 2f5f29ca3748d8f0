"""How GLSL writes each type, constant and intrinsic."""

from __future__ import annotations

import math
import struct
from functools import cache
from typing import NamedTuple

from .. import ir
from ..building.cost import intrinsic_of
from ..intrinsics import Intrinsic
from ..types import BOOL, F32, F64, I32, I64, U32, U64, Type


class TypeSpelling(NamedTuple):
    """A value's bits are a `uint`, or at 64 bits a `uvec2` with the low word first."""

    scalar: str
    vector: str  # without its width; only 32-bit types have vectors
    from_bits: str
    from_texel: str
    to_bits: str


TYPE_SPELLINGS = {
    BOOL: TypeSpelling("bool", "bvec", "({} != 0u)", "bvec4({})", "uint({})"),
    I32: TypeSpelling("int", "ivec", "int({})", "ivec4({})", "uint({})"),
    U32: TypeSpelling("uint", "uvec", "{}", "uvec4({})", "{}"),
    F32: TypeSpelling("float", "vec", "uintBitsToFloat({})", "uintBitsToFloat({})", "floatBitsToUint({})"),
    I64: TypeSpelling("uvec2", "", "({})", "", "{}"),
    U64: TypeSpelling("uvec2", "", "({})", "", "{}"),
    F64: TypeSpelling("gk_double", "", "gk_double_of({})", "", "gk_words_of({})"),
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
    **{f"to_{type.name}": TYPE_SPELLINGS[type].scalar for type in (BOOL, I32, U32, F32)},
}
# The library has no overloads, so it has one of these for each type, such as `gk_mod_int`.
_BY_TYPE = {"floordiv", "mod", "shl", "shr", "ipow", "gcd", "isqrt"}

# At 64 bits, an intrinsic that is not named in these is the function `gk_<name>_<type>`, as `gk_mod_int64`.
_ON_DOUBLES = {
    **{name: _OPERATORS[name] for name in ("add", "sub", "mul")},
    "gt": "gk_lt_float64({1}, {0})",
    "ge": "gk_le_float64({1}, {0})",
    "fabs": "gk_abs_float64({0})",
    "high_word": "gk_words_of({0}).y",
    "low_word": "gk_words_of({0}).x",
    "to_float64": "{0}",
    **dict.fromkeys(("to_int64", "to_uint64"), "gk_double_to_whole({0})"),
}
_ON_LONG_INTEGERS = {
    **{name: _OPERATORS[name] for name in ("and", "or", "xor", "not", "eq", "ne")},
    **{name: f"gk_{name}64({{0}}, {{1}})" for name in ("add", "sub", "mul", "shl")},
    "neg": "gk_neg64({0})",
    "gt": "gk_lt_TYPE({1}, {0})",
    "le": "!gk_lt_TYPE({1}, {0})",
    "ge": "!gk_lt_TYPE({0}, {1})",
    "min": "gk_lt_TYPE({1}, {0}) ? {1} : {0}",
    "max": "gk_lt_TYPE({0}, {1}) ? {1} : {0}",
    "to_int32": "int({0}.x)",
    "to_uint32": "{0}.x",
    **dict.fromkeys(("to_int64", "to_uint64"), "{0}"),
}
_WIDENED = {
    BOOL: "uvec2({0}, 0u)",
    I32: "gk_widen({0})",
    U32: "uvec2({0}, 0u)",
    F32: "gk_float_to_whole({0})",
}
_DOUBLE_ARITHMETIC = {"add", "sub", "mul", "div", "sqrt", "multiply_add", "floor", "ceil", "trunc", "rint"}


@cache
def template(intrinsic: Intrinsic) -> str:
    """The intrinsic as a format string, with a field for each operand."""
    name, first = intrinsic.name, intrinsic.parameters[0]
    if first.is_bool and name in _OPERATORS_ON_BOOLS:
        return _OPERATORS_ON_BOOLS[name]
    operands = ", ".join(f"{{{number}}}" for number in range(len(intrinsic.parameters)))
    if (first.is_wide or intrinsic.result.is_wide) and name != "select":
        return _wide_template(name, first, intrinsic.result) or f"gk_{name}_{first.name}({operands})"
    if name in _OPERATORS:
        return _OPERATORS[name]
    function = f"gk_{name}_{type_name(first)}" if name in _BY_TYPE else f"gk_{name}"
    return f"{_BUILT_IN_FUNCTIONS.get(name, function)}({operands})"


def _wide_template(name: str, first: Type, result: Type) -> str | None:
    if first.is_wide and first.is_float:
        return _ON_DOUBLES.get(name)
    if first.is_wide:
        return _ON_LONG_INTEGERS.get(name, "").replace("TYPE", first.name)
    if result.is_integer:
        return _WIDENED[first]
    if name == "from_words":
        return "gk_double_of(uvec2({1}, {0}))"
    return "gk_to_float64_int32(int({0}))" if first.is_bool else None


def is_double_arithmetic(op: ir.Op) -> bool:
    """Whether it needs the driver's doubles. The library does the other primitives of float64 on words."""
    return op.type.is_wide and op.type.is_float and op.name in _DOUBLE_ARITHMETIC


def operation(op: ir.Op, operands: list[str]) -> str:
    return template(intrinsic_of(op)).format(*operands)


def type_name(type: Type, width: int = 1) -> str:
    spelling = TYPE_SPELLINGS[type]
    return spelling.scalar if width == 1 else f"{spelling.vector}{width}"


def declared(type: Type) -> str:
    """The type of a variable. Compilers may not rearrange the arithmetic of a float."""
    return f"gk_precise {type_name(type)}" if type.is_float else type_name(type)


def word_count(type: Type) -> int:
    return 2 if type.is_wide else 1


def from_bits(type: Type, bits: str) -> str:
    return TYPE_SPELLINGS[type].from_bits.format(bits)


def from_texel(type: Type, texel: str) -> str:
    return TYPE_SPELLINGS[type].from_texel.format(texel)


def to_bits(type: Type, value: str) -> str:
    return TYPE_SPELLINGS[type].to_bits.format(value)


def literal(constant: ir.Const) -> str:
    type, value = constant.type, constant.value
    if type.is_wide:
        return _wide_literal(type, value)
    if type.is_bool:
        return "true" if value else "false"
    if type.is_unsigned:
        return f"{value}u"
    if type.is_signed:
        return "int(0x80000000u)" if value == type.limits[0] else str(value) if value >= 0 else f"({value})"
    if not math.isfinite(value) or abs(value) < type.underflow:
        # Compilers fold `x * 0.0` and `x / 0.0` wrongly even under `precise`, so they must not see a zero.
        (bits,) = struct.unpack("<I", struct.pack("<f", value))
        return from_bits(type, f"{bits:#x}u ^ gk_zero")
    text = f"{value:.9g}"
    text += "" if "." in text or "e" in text else ".0"
    return text if value > 0 else f"({text})"


def _wide_literal(type: Type, value: ir.Number) -> str:
    """By its words, since compilers may read a double's digits with less care."""
    low, high = struct.unpack(
        "<II", struct.pack("<d", value) if type.is_float else struct.pack("<Q", value % 2**64)
    )
    if type.is_integer:
        return f"uvec2({low}u, {high}u)"
    hidden = " ^ gk_zero" if not math.isfinite(value) or abs(value) < type.underflow else ""
    return from_bits(type, f"uvec2({low:#x}u, {high:#x}u){hidden} /* {value!r} */")
