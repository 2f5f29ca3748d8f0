"""The few functions of the launcher that differ between systems, and the addresses of all that it calls."""

from __future__ import annotations

import ctypes
import re
import sys

YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"

_RELAX = """
declare void @{intrinsic}({parameter})
define internal void @relax() {{
  call void @{intrinsic}({argument})
  ret void
}}
"""

if sys.version_info >= (3, 13):
    _CLOCK = """
declare i32 @PyTime_PerfCounterRaw(ptr)
define internal i64 @nanoseconds() {
  %now.at = alloca i64
  call i32 @PyTime_PerfCounterRaw(ptr %now.at)
  %now = load i64, ptr %now.at
  ret i64 %now
}
"""
else:
    _CLOCK = """
declare i64 @_PyTime_GetPerfCounter()
define internal i64 @nanoseconds() {
  %now = call i64 @_PyTime_GetPerfCounter()
  ret i64 %now
}
"""


def definitions(is_x86: bool) -> str:
    """A clock that needs no GIL, the instruction that tells a core that it is spinning, and `YIELD`."""
    if is_x86:
        relax = _RELAX.format(intrinsic="llvm.x86.sse2.pause", parameter="", argument="")
    else:
        relax = _RELAX.format(intrinsic="llvm.aarch64.hint", parameter="i32", argument="i32 1")
    return f"{_CLOCK}{relax}declare i32 @{YIELD}()\n"


def addresses(text: str) -> dict[str, int]:
    """Those of the functions that a module declares."""
    found = {name: ctypes.pythonapi[name] for name in re.findall(r"^declare \w+ @(_?Py\w+)", text, re.M)}
    found[YIELD] = ctypes.CDLL("kernel32" if sys.platform == "win32" else None)[YIELD]
    return {name: ctypes.cast(function, ctypes.c_void_p).value or 0 for name, function in found.items()}
