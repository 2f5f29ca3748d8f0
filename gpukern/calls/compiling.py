"""What the compiler needs of the interpreter while it runs."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_HEADROOM = 10_000
_lock = threading.Lock()
_users = 0


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Room for the compiler's recursion over the most deeply nested kernel that it accepts."""
    _adjust(1)
    try:
        yield
    finally:
        _adjust(-1)


def _adjust(change: int) -> None:
    global _users
    with _lock:
        _users += change
        if _users == max(change, 0):
            sys.setrecursionlimit(max(sys.getrecursionlimit() + change * _HEADROOM, 1000))
