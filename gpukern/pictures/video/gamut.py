"""HDR and wide-gamut video as sRGB, by the formulas of ITU-R BT.2100. The codes are those of ITU-T H.273."""

from __future__ import annotations

import numpy as np

from ...core.form import Array
from ...core.levels import as_colours, to_bytes, to_words
from ..profiles import from_light, to_light

_PQ, _HLG = 16, 18
_BT709 = (0.64, 0.33), (0.3, 0.6), (0.15, 0.06)
_P3 = (0.68, 0.32), (0.265, 0.69), (0.15, 0.06)
_WIDE = {9: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046)), 11: _P3, 12: _P3}
_D65 = 0.3127, 0.329
_PAPER = 203  # the cd/m² of white paper in HDR
_KNEE = 0.75  # of paper's light; all above it is pressed into the rest


def is_beyond_srgb(curve: int, primaries: int) -> bool:
    return curve in (_PQ, _HLG) or primaries in _WIDE


def as_srgb(samples: Array, curve: int, primaries: int) -> Array:
    """Of RGB or RGBA levels, and in their dtype."""
    colours = as_colours(samples)
    light = {_PQ: _from_pq, _HLG: _from_hlg}.get(curve, to_light)(colours[..., :3])
    matrix = np.linalg.solve(_to_xyz(_BT709), _to_xyz(_WIDE.get(primaries, _BT709)))
    light = light @ matrix.T.astype(np.float32)
    if curve in (_PQ, _HLG):
        peak = np.maximum(light.max(-1, keepdims=True), _KNEE)
        excess = (peak - _KNEE) / (1 - _KNEE)
        light *= (_KNEE + (1 - _KNEE) * excess / (1 + excess)) / peak
    colours[..., :3] = from_light(light)
    return to_bytes(colours) if samples.dtype == np.uint8 else to_words(colours)


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> Array:
    *columns, white = (np.array([x, y, 1 - x - y]) / y for x, y in (*primaries, _D65))
    matrix: Array = np.transpose(columns) * np.linalg.solve(np.transpose(columns), white)
    return matrix


def _from_pq(signal: Array) -> Array:
    root = signal ** (32 / 2523)
    light: Array = (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 299 / 16 * root)) ** (8192 / 1305)
    return light * (10000 / _PAPER)


def _from_hlg(signal: Array) -> Array:
    """On a display of 1,000 cd/m²."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    luminance = scene @ np.array([[0.2627], [0.678], [0.0593]], np.float32)
    light: Array = scene * luminance**0.2 * (1000 / _PAPER)
    return light
