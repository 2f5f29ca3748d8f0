"""Lets a forked child import what another thread of its parent was in the middle of importing.

gpukern and its dependencies import much on first use. Python leaves such a module half made in the child,
and locked by a thread that does not exist there, so the child would wait for ever. Making the fork wait for
the import is no way out: by then `logging` holds its lock for the fork, and many imports need that lock.
"""

from __future__ import annotations

import os
import sys
import threading
from typing import Any


def _forget_unfinished_imports() -> None:
    locks: dict[str, Any] = vars(sys.modules["_frozen_importlib"]).get("_module_locks", {})
    for name, reference in list(locks.items()):
        lock = reference()
        if lock is None or lock.owner == threading.get_ident():
            continue
        del locks[name]
        if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
            # A package's modules go too, or importing it again would not make them its attributes.
            for module in [module for module in sys.modules if f"{module}.".startswith(f"{name}.")]:
                del sys.modules[module]


def make_safe_to_fork() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forget_unfinished_imports)
