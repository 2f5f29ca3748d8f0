"""What a picture keeps of the file that it was made from."""

from __future__ import annotations

from typing import NamedTuple


class Origin(NamedTuple):
    profile: bytes | None = None
    """The ICC profile, RGB or grey, that its numbers are in. With none, viewers take them as sRGB."""
    depth: int = 8
    """The bits of a sample: 8 or 16 for levels, and 32 for floats."""


ORDINARY = Origin()
