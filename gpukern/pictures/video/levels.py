"""Luma and chroma of more than 8 bits as RGB. FFmpeg's own conversion makes white 65280, not 65535."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.form import Array
from ...core.levels import to_words

FULL_RANGE = 2
# The shares of red and blue in luma, by the codes of ITU-T H.273.
WEIGHTS = {
    1: (0.2126, 0.0722),
    4: (0.3, 0.11),
    5: (0.299, 0.114),
    6: (0.299, 0.114),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
}


def deep_rgb(frame: Any, matrix: int) -> Array:
    """uint16 RGB or RGBA, of a frame that has chroma for every pixel."""
    y, cb, cr, *alpha = (
        np.frombuffer(plane, "<u2").reshape(frame.height, -1)[:, : frame.width].astype(np.float32)
        for plane in frame.planes
    )
    levels, (red, blue) = 2 ** frame.format.components[0].bits, WEIGHTS[matrix]
    black, luma, chroma = (levels // 256 * level for level in (16, 219, 224))
    if frame.color_range == FULL_RANGE:
        black, luma, chroma = 0, levels - 1, levels - 1
    y = (y - black) / luma
    r, b = (
        y + (plane - levels // 2) * ((2 - 2 * share) / chroma) for plane, share in ((cr, red), (cb, blue))
    )
    g = (y - red * r - blue * b) / (1 - red - blue)
    return to_words(np.dstack([r, g, b, *(plane / (levels - 1) for plane in alpha)]))
