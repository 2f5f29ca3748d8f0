"""Calls into LLVM, kept safe from Ctrl-C and from `fork`.

llvmlite has one lock for the process, which Numba uses too. An exception from a signal handler could leave
it held, and a fork could copy it held, with LLVM's own state half changed.
"""

from __future__ import annotations

import gc
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_SIGNALS_EVERY = 0.02  # seconds; on Windows, no signal ends a wait for a lock
_lock = threading.RLock()


def aside(work: Callable[..., T], *args: Any) -> T:
    """`work(*args)`, where no signal handler runs, and while no fork happens.

    If Ctrl-C ends the wait, the work is still finished, and its result is dropped.
    """
    if threading.current_thread() is not threading.main_thread():
        with _lock:
            return work(*args)
    results: list[T] = []
    errors: list[BaseException] = []
    done, process = threading.Lock(), os.getpid()
    done.acquire()

    def run() -> None:
        with _lock:
            try:
                results.append(work(*args))
            except BaseException as error:
                errors.append(error)
            done.release()

    if gc.isenabled():
        gc.collect(0)  # or a finaliser might run on that thread, and wait for a lock that this one holds
    try:
        threading.Thread(target=run, name="gpukern compiler", daemon=False).start()
    except RuntimeError as error:
        if "new thread" not in str(error):  # then a signal handler raised it
            raise
        run()  # the interpreter is shutting down, or the system allows no more threads
    while not done.acquire(timeout=_SIGNALS_EVERY):
        if os.getpid() != process:  # a signal handler has forked, before the work began
            return aside(work, *args)
    if errors:
        raise errors.pop()
    return results.pop()


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _lock.acquire(), after_in_parent=lambda: _lock.release(), after_in_child=_after_fork
    )
