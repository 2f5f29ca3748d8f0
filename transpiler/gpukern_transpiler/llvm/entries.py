"""What the functions that a back end calls have in common. `module.py` describes them."""

from __future__ import annotations

from .module import STOPPED
from .writer import Register, Writer

FRAME = Register("ptr", 1, "%frame")
FIRST, LAST, SEAT = (Register("i64", 1, name) for name in ("%first", "%last", "%seat"))


def entry_header(name: str) -> str:
    return f"define i32 @{name}({FRAME}, {FIRST}, {LAST}, {SEAT}) #0"


def poll(out: Writer, stop: Register) -> None:
    """Return if the caller has asked for that."""
    flag = out.effect("i32", 1, f"load volatile i32, {stop}, align 4")
    out.return_if(out.compare("ne", flag, 0), STOPPED)
