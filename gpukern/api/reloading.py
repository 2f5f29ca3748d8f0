"""IPython's `%autoreload`, which brings the objects of a reloaded module up to date in place."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from ..core.sites import callers_frame

_taught: set[type] = set()


def teach_autoreload(kind: type, update: Callable[[Any, Any], None]) -> None:
    """Have it call `update(old, new)` for objects of this class; by itself it knows functions and classes.

    Call this whenever one is made. The extension may be loaded late, but a reload always makes new objects.
    """
    rules = getattr(sys.modules.get("IPython.extensions.autoreload"), "UPDATE_RULES", None)
    if rules is not None and kind not in _taught:
        rules.append((lambda old, new: type(old) is type(new) is kind and old is not new, update))
        _taught.add(kind)


def calling_module() -> str | None:
    """The module whose top level is calling gpukern. Autoreload only follows that module's own objects."""
    frame, _ = callers_frame()
    return frame.f_globals.get("__name__") if frame.f_code.co_name == "<module>" else None
