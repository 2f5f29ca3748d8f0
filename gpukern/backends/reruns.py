"""The one place that decides whether a draw may be made a second time.

Six things would like to make one twice, and each asks here:

- The queue of draws starts again at the draw that Ctrl-C interrupted (gl/session.py). If that is not
  allowed, it holds signals back until the draw has left the queue.
- Below OpenGL 4.3, a draw that faulted is made again to learn which check failed (gl/reports.py). If that is
  not allowed, a program that can fault is refused there.
- The profiler repeats a program's first draw to tell compiling from running (calls/launch.py). If that is
  not allowed, it counts all of the time as running.
- A recorded call is drawn again if Ctrl-C came while it was handing over its results (lazy/promises.py).
  If that is not allowed, the call is not recorded, but drawn at once.
- A call whose loops old llvmpipe cut short is tried again with a shader that saves passes (gl/retrying.py).
  If that is not allowed, it raises LoopLimitError.
- The main thread gives up a step of machine code that turns out to be long, and another thread starts it
  again (llvm/launcher/deputy.ll). If that is not allowed, the other thread runs it from the first.

Machine code also computes some elements twice within one run: where a row's last tile overlaps the one
before, and when it looks for the first element that faulted. Its generator knows only harmless statements,
and fails on any other. A program that `overwrites` its inputs has no such tiles, and cannot fault.
"""

from __future__ import annotations

from gpukern_transpiler import ir

# These change nothing but the element's own variables and outputs. A kind of statement that is not listed,
# such as a new one, is taken to have an effect that must happen only once.
_HARMLESS = (ir.Op, ir.Load, ir.Table, ir.Read, ir.Store, ir.Check, ir.If, ir.Loop, ir.Call, ir.TargetOp)


def may_rerun(program: ir.Program) -> bool:
    """Whether running it twice on the same inputs leaves what running it once does."""
    return not program.overwrites and all(
        isinstance(statement, _HARMLESS) for statement in ir.walk(program.body)
    )
