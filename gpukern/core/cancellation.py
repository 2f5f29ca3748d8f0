"""How a task that is cancelled stops the machine code that another thread is running for it."""

from __future__ import annotations

from contextvars import ContextVar

from .form import Array

# One int32. A kernel that runs in this context stops once that is not zero.
stop_flag: ContextVar[Array] = ContextVar("stop_flag")
