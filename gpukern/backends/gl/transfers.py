"""Moving arrays in and out of their textures. The context is current.

Bytes that lie in the array as they do in a texture go straight there. The others, which have to be padded or
dealt out to planes, pass through a band of a few texture rows, so the host never holds a second whole array.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from ctypes import c_int, c_uint, c_void_p

import moderngl
import numpy as np

from gpukern_transpiler.glsl.layout import Layout

from ...core.form import Array
from . import enums
from .buffers import Buffer
from .context import Context

_BAND = 2**18  # bytes; few enough to stay in the processor's cache
_SHORT_ROW = 32  # bytes
_CHANNELS = {1: enums.UNSIGNED_BYTE, 2: enums.UNSIGNED_SHORT, 4: enums.UNSIGNED_INT}
_PLANE_TEXEL = np.dtype("V16")


def write(buffer: Buffer, layout: Layout, values: Array) -> None:
    (width, height), textures = layout.size, buffer.textures
    line = 4 * width * values.itemsize  # the bytes of a row of texels, in all planes together
    if values.nbytes == line * height and len(textures) == 1:
        textures[0].write(values)
        return
    if not values.size:
        return
    data = values.reshape(-1).view(np.uint8)
    plain = _plain_lines(layout, values, line)
    first = plain if len(textures) == 1 and data.size > _BAND else 0
    if first:
        textures[0].write(data[: first * line], (0, 0, width, first))
    for top, bottom in _bands(first, height, line):
        if bottom <= plain:
            band = data[top * line : bottom * line]
        else:
            band = np.zeros((bottom - top) * line, np.uint8)
            for own, padded in _parts(layout, values, data, band, top * line):
                padded[...] = own
        for plane, texture in enumerate(textures):
            texels = band.view(_PLANE_TEXEL)[plane :: len(textures)].copy() if len(textures) > 1 else band
            texture.write(texels, (0, top, width, bottom - top))


class Reader:
    """OpenGL 3.3 reads part of a texture only through a framebuffer, which `framebuffer_of` gives."""

    def __init__(self, context: Context, framebuffer_of: Callable[[Buffer], moderngl.Framebuffer]) -> None:
        self._framebuffer_of = framebuffer_of
        # moderngl's own way would change how a host program's colours are clamped.
        self._bind = context.function("glBindFramebuffer", None, c_uint, c_uint)
        self._choose = context.function("glReadBuffer", None, c_uint)
        self._set = context.function("glPixelStorei", None, c_uint, c_int)
        self._read = context.function("glReadPixels", None, *[c_int] * 4, c_uint, c_uint, c_void_p)

    def read(self, buffer: Buffer, layout: Layout, values: Array) -> None:
        """Fill `values`, which is C-contiguous."""
        (width, height), planes = layout.size, len(buffer.textures)
        line = 4 * width * values.itemsize
        if values.nbytes == line * height and planes == 1:
            buffer.textures[0].read_into(values)
            return
        if not values.size:
            return
        data = values.reshape(-1).view(np.uint8)
        plain = _plain_lines(layout, values, line)
        first = plain if planes == 1 and data.size > _BAND else 0
        if first:
            self._read_rows(buffer, 0, 0, first, data)
        for top, bottom in _bands(first, height, line):
            size = (bottom - top) * line
            band = data[top * line : bottom * line] if bottom <= plain else np.empty(size, np.uint8)
            if planes == 1:
                self._read_rows(buffer, 0, top, bottom, band)
            else:
                texels = np.empty(size // planes, np.uint8)
                for plane in range(planes):
                    self._read_rows(buffer, plane, top, bottom, texels)
                    band.view(_PLANE_TEXEL)[plane::planes] = texels.view(_PLANE_TEXEL)
            if bottom > plain:
                for own, padded in _parts(layout, values, data, band, top * line):
                    own[...] = padded

    def _read_rows(self, buffer: Buffer, plane: int, top: int, bottom: int, into: Array) -> None:
        width, height = buffer.size
        if bottom - top == height:
            buffer.textures[plane].read_into(into)
            return
        self._bind(enums.READ_FRAMEBUFFER, self._framebuffer_of(buffer).glo)
        self._choose(enums.COLOR_ATTACHMENT0 + plane)
        self._set(enums.PACK_ALIGNMENT, 1)
        channel = _CHANNELS[buffer.format.channel_bytes]
        self._read(0, top, width, bottom - top, enums.RGBA_INTEGER, channel, into.ctypes.data)


def _is_unpadded(layout: Layout, values: Array) -> bool:
    """Whether all the padding comes after the last element."""
    return layout.rows == 1 or not values.shape[-1] % 4


def _plain_lines(layout: Layout, values: Array, line: int) -> int:
    """How many rows of texels, from the first on, have no padding."""
    return values.nbytes // line if _is_unpadded(layout, values) else 0


def _bands(first: int, height: int, line: int) -> Iterator[tuple[int, int]]:
    step = _BAND // line or 1
    for top in range(first, height, step):
        yield top, min(top + step, height)


def _parts(layout: Layout, values: Array, data: Array, band: Array, start: int) -> list[tuple[Array, Array]]:
    """Pairs of views, of the array's bytes and of their places in a band that lies at byte `start`."""
    if _is_unpadded(layout, values):
        own = data[start : start + band.size]
        return [(own, band[: own.size])]
    length, pitch = values.shape[-1] * values.itemsize, 4 * layout.row_texels * values.itemsize
    rows, parts = data.reshape(-1, length), []
    row, offset = divmod(start, pitch)
    if offset:  # a folded array's rows run over from one band into the next
        own = rows[row, offset : offset + band.size]
        parts.append((own, band[: own.size]))
        row, band = row + 1, band[pitch - offset :]
    count = min(band.size // pitch, layout.rows - row)
    parts += _columns(rows[row : row + count], band[: count * pitch].reshape(count, pitch))
    if row + count < layout.rows and (rest := band[count * pitch :][:length]).size:
        parts.append((rows[row + count, : rest.size], rest))
    return parts


def _columns(rows: Array, padded: Array) -> list[tuple[Array, Array]]:
    """NumPy is slow to start each short row, and quick with a column of items of 1, 2, 4, 8 or 16 bytes."""
    count, length = rows.shape
    if length > _SHORT_ROW or count < 256:
        return [(rows, padded[:, :length])]
    columns, start = [], 0
    while start < length:
        size = min(1 << (length - start).bit_length() - 1, 16)
        own, other = (np.ndarray(count, f"V{size}", a, start, a.strides[:1]) for a in (rows, padded))
        columns.append((own, other))
        start += size
    return columns
