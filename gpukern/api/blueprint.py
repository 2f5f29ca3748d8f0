"""What defines a kernel, as opposed to what its calls have left behind."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..core.settings import Settings


class Blueprint(NamedTuple):
    """Copies and pickles are made from it. Stored pickles hold these by position, so a new one goes last."""

    function: Callable[..., Any]
    bound: tuple[object, ...]
    settings: Settings
    functions: dict[str, Any]
    mapped: tuple[str, ...]
    keywords: dict[str, Any] | None = None  # format 1 has none
