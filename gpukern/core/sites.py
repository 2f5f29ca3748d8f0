"""The line of the user's program that asked for something."""

from __future__ import annotations

import os
import sys
import warnings
from types import FrameType
from typing import TypeAlias

Site: TypeAlias = tuple[str, int]

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep  # the folder of all gpukern


def caller(skip: int = 2) -> Site:
    """The innermost frame outside gpukern; the first `skip` are known to be inside."""
    try:
        frame = sys._getframe(skip)
    except ValueError:  # called straight from C, as by a thread's start
        frame = sys._getframe(1)
    while (file := frame.f_code.co_filename).startswith(PACKAGE) and frame.f_back is not None:
        frame = frame.f_back
    return file, frame.f_lineno


def callers_frame() -> tuple[FrameType, int]:
    """The innermost frame outside gpukern, and its `stacklevel` as seen from the function that asks."""
    frame, level = sys._getframe(1), 1
    while frame.f_code.co_filename.startswith((PACKAGE, "<gpukern")) and frame.f_back is not None:
        frame, level = frame.f_back, level + 1
    return frame, level


def warn(message: str, category: type[Warning]) -> None:
    """A warning that points at the user's own line."""
    warnings.warn(message, category, stacklevel=callers_frame()[1])


def describe(site: Site) -> str:
    return f"{site[0]}:{site[1]}"
