"""What the compiler needs of the interpreter while it runs."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_HEADROOM = 10_000
_lock = threading.RLock()
_users: dict[object, int] = {}  # the thread of each compile that is under way
_usual_limit: int | None = None  # while it is raised


def with_deep_recursion(work: Callable[..., T], *args: Any) -> T:
    """`work(*args)`, with room to recurse over the most deeply nested kernel that the compiler accepts.

    It is no context manager, because Ctrl-C can come between one's `__exit__` and its effect.
    """
    user = object()
    try:
        _enter(user)
        result = work(*args)
        _leave(user)
    except BaseException:
        try:
            _leave(user)
        finally:
            _leave(user)
        raise
    return result


def _enter(user: object) -> None:
    global _usual_limit
    with _lock:
        _users[user] = threading.get_ident()
        if _usual_limit is None:
            _usual_limit = sys.getrecursionlimit()
            sys.setrecursionlimit(_raised(_usual_limit))


def _leave(user: object) -> None:
    """Safe to call however far `_enter`, or an earlier `_leave`, got."""
    global _usual_limit
    with _lock:
        _users.pop(user, None)
        if not _users and _usual_limit is not None:
            if sys.getrecursionlimit() == _raised(_usual_limit):  # or else the program has set its own
                sys.setrecursionlimit(_usual_limit)
            _usual_limit = None


def _raised(limit: int) -> int:
    return min(limit + _HEADROOM, 2**31 - 1)


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    for user, thread in list(_users.items()):
        if thread != threading.get_ident():
            del _users[user]
    _leave(None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
