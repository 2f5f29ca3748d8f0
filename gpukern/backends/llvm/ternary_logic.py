"""Keeps clear of a fault in LLVM's code for AVX-512 (https://github.com/llvm/llvm-project/issues/157929).

LLVM makes one instruction, `vpternlog`, of several operations on bits. If it also folds in a choice between
their result and one of their operands, releases before July 2026 may give it the wrong truth table. Many
spellings are optimised to that form, so it is the finished code that is searched.
"""

from __future__ import annotations

import re
from itertools import count


def _byte(mask: int, *values: int) -> bytes:
    return b"[%s]" % re.escape(bytes(byte for byte in range(256) if byte & mask in values))


# EVEX; opcode map 3; prefix 66; a mask register that merges, and does not zero; and the opcode.
_MASKED = re.compile(b"\x62" + _byte(0x07, 3) + _byte(0x03, 1) + _byte(0x87, *range(1, 8)) + b"\x25")
_SELECT = re.compile(r"^.* = select .*<\d+ x i1>.*$", re.MULTILINE)
_ARM = re.compile(r"<(\d+) x (i32|float|i64|double)> (%[\w.$-]+)")


def may_be_wrong(image: bytes) -> bool:
    return _MASKED.search(image) is not None


def with_choices_fenced(text: str) -> str:
    """An optimised module, with a fence that costs no instruction before each arm of each choice."""
    numbers = count()

    def fence_select(select: re.Match[str]) -> str:
        lines = []

        def fence_arm(arm: re.Match[str]) -> str:
            lanes, element, value = arm.groups()
            real, bits = ("float", 32) if element in ("i32", "float") else ("double", 64)
            own, floats, name = f"<{lanes} x {element}>", f"<{lanes} x {real}>", f"%fence.{next(numbers)}"
            lines.append(f"  {name}.in = bitcast {own} {value} to {floats}")
            lines.append(
                f"  {name} = call {floats} @llvm.arithmetic.fence.v{lanes}f{bits}({floats} {name}.in)"
            )
            lines.append(f"  {name}.out = bitcast {floats} {name} to {own}")
            return f"{own} {name}.out"

        lines.append(_ARM.sub(fence_arm, select[0]))
        return "\n".join(lines)

    return _SELECT.sub(fence_select, text)
