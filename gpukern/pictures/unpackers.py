"""Changing how Pillow unpacks a file's samples: what it calls the raw mode."""

from __future__ import annotations

from typing import Any


def with_unpacker(tile: Any, unpacker: str) -> Any:
    """An entry of `ImageFile.tile`, which older Pillows give as a plain tuple."""
    *place, arguments = tile
    parts = (*place, unpacker if isinstance(arguments, str) else (unpacker, *arguments[1:]))
    return tile._make(parts) if hasattr(tile, "_make") else parts
