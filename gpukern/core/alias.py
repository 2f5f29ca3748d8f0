"""A second name for a method."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class Alias:
    """It looks the method up on each use, and so finds a subclass's own."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> Callable[..., Any]:
        method: Callable[..., Any] = getattr(owner if instance is None else instance, self.name)
        return method
