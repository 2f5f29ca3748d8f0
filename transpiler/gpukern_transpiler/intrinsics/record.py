"""The record in which each built-in operation is declared."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..types import Type


@dataclass(frozen=True, slots=True)
class Intrinsic:
    """One operation for one list of operand types. It is total: no operands make it fail."""

    name: str
    parameters: tuple[Type, ...]
    result: Type
    numpy: Callable[..., Any]  # on arrays or NumPy scalars of exactly those types; gives `result`'s dtype
    python: tuple[Callable[..., Any], ...] = ()  # the functions that a kernel calls to get it
    cost: int = 1  # roughly, in additions
