"""Integer arithmetic on the words of doubles, which stay in their lanes of 64 bits.

To gather the words into a narrower vector, and spread them out again, takes longer than the arithmetic. Here
a word is raised: it lies in the upper half of its lane, over zeros, where it wraps and compares as before.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence

from .. import ir
from ..types import Type
from .writer import Register, Writer, literal

_UPPER = -(2**32)
_PLAIN = frozenset(["add", "sub", "and", "or", "xor"])
_RELATIONS = frozenset(["lt", "le", "gt", "ge", "eq", "ne"])


def compute_raised(out: Writer, op: ir.Op, args: Sequence[Register]) -> Register | None:
    """The result, if this is the way to get it. LLVM drops the narrow words that nothing else reads."""
    name, type = op.name, op.args[-1].type
    if name in ("high_word", "low_word"):
        bits = out.cast("bitcast", args[0], "i64")
        return _lowered(
            out, out.binary("and", bits, _UPPER) if name == "high_word" else out.binary("shl", bits, 32)
        )
    if not any(out.recall(("raised", arg)) for arg in args):
        return None
    if name in ("to_int32", "to_uint32"):
        return args[0]
    if name == "select":
        return _lowered(out, out.select(args[0], _raised(out, args[1]), _raised(out, args[2])))
    a, b = _raised(out, args[0]), _raised(out, args[-1])
    if name in _PLAIN:
        return _lowered(out, out.binary(name, a, b))
    if name in _RELATIONS:
        return out.compare(name if name in ("eq", "ne") else "su"[type.is_unsigned] + name, a, b)
    if name == "from_words":
        return out.cast("bitcast", out.binary("or", a, out.binary("lshr", b, 32)), "double")
    if name == "to_float64":  # as the last bits of a large double
        large = 2.0**52 + 2**31 * type.is_signed
        bits = out.binary("xor", out.binary("lshr", a, 32), struct.unpack("q", struct.pack("d", large))[0])
        return out.binary("fsub", out.cast("bitcast", bits, "double"), literal("double", large))
    count = op.args[-1]
    if name in ("shl", "shr", "short_shr") and isinstance(count, ir.Const) and 0 <= count.value < 32:
        shift = "shl" if name == "shl" else "ashr" if type.is_signed else "lshr"
        return _lowered(out, out.binary("and", out.binary(shift, a, count.value), _UPPER))
    return None


def like(out: Writer, model: Register, value: Register) -> Register:
    """The value, raised if the model is a word that has been. `restored` undoes that."""
    return _raised(out, value) if out.recall(("raised", model)) else value


def restored(out: Writer, value: Register, type: Type) -> Register:
    return _lowered(out, value) if value.element == "i64" and type.bits == 32 else value


def _raised(out: Writer, word: Register) -> Register:
    return out.recall(("raised", word)) or out.binary("shl", out.cast("zext", word, "i64"), 32)


def _lowered(out: Writer, raised: Register) -> Register:
    word = out.cast("trunc", out.binary("lshr", raised, 32), "i32")
    out.remember(("raised", word), raised)
    return word
