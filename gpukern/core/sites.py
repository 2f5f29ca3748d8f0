"""The line of the user's program that asked for something."""

from __future__ import annotations

import os
import sys
import warnings
from types import CodeType, FrameType
from typing import TypeAlias

# Code and an offset in it. Finding the line takes a search, so it is left until someone asks.
Site: TypeAlias = tuple[CodeType, int]

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep  # the folder of all gpukern
_outside = ""  # the last file found to be outside it, which is likely to be the next


def caller(skip: int = 2) -> Site:
    """The innermost frame outside gpukern; the first `skip` are known to be inside."""
    global _outside
    try:
        frame = sys._getframe(skip)
    except ValueError:  # called straight from C, as by a thread's start
        frame = sys._getframe(1)
    while (code := frame.f_code).co_filename is not _outside:
        if not code.co_filename.startswith(PACKAGE):
            _outside = code.co_filename
            break
        if frame.f_back is None:
            break
        frame = frame.f_back
    return code, frame.f_lasti


def callers_frame() -> tuple[FrameType, int]:
    """The innermost frame outside gpukern, and its `stacklevel` as seen from the function that asks."""
    frame, level = sys._getframe(1), 1
    while frame.f_code.co_filename.startswith((PACKAGE, "<gpukern")) and frame.f_back is not None:
        frame, level = frame.f_back, level + 1
    return frame, level


def warn(message: str, category: type[Warning]) -> None:
    """A warning that points at the user's own line."""
    warnings.warn(message, category, stacklevel=callers_frame()[1])


def file_and_line(site: Site) -> tuple[str, int]:
    code, offset = site
    lines = (line for start, end, line in code.co_lines() if start <= offset < end)
    return code.co_filename, next(lines, None) or code.co_firstlineno


def describe(site: Site) -> str:
    return "{}:{}".format(*file_and_line(site))
