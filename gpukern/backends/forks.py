"""A driver's threads do not survive `fork`, so a child that draws hangs, even in a context of its own."""

from __future__ import annotations

import os
import sys

from ..errors import BackendError

FORKED = (
    "this process was forked from one that had used OpenGL, and a driver hangs in such a child.\n"
    'Hint: start workers with spawn, as in multiprocessing.get_context("spawn"), or use GPU(mode="cpu").'
)

_driver_started = False
_driver_inherited = False


def note_driver_started() -> None:
    global _driver_started
    _driver_started = True


def refuse_inherited_driver() -> None:
    if _driver_inherited:
        raise BackendError(FORKED)


def _after_fork() -> None:
    global _driver_inherited
    store = getattr(sys.modules.get("moderngl"), "_store", None)  # the program may have contexts of its own
    if _driver_started or getattr(store, "default_context", None) is not None:
        _driver_inherited = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
