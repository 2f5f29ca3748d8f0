"""Functions that mean one of NumPy's in a kernel, so that its `np` may be another namespace of arrays."""

from __future__ import annotations

from collections.abc import Mapping
from types import ModuleType
from typing import Any

# By the synonym's identity. It is kept too, so that no other object gets that identity.
_MEANINGS: dict[int, tuple[object, object]] = {}


def add_synonyms(names: Mapping[str, object], module: ModuleType) -> None:
    """Each function stands for the module's of that name. One with several names keeps its first meaning."""
    for name, value in names.items():
        meaning = None if name.startswith("_") else vars(module).get(name)
        if callable(value) and callable(meaning) and meaning is not value:
            _MEANINGS.setdefault(id(value), (value, meaning))


def meaning_of(value: Any) -> Any:
    """What a kernel takes `value` for: mostly `value` itself."""
    return _MEANINGS.get(id(value), (value, value))[1]
