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
_SMALL = 2**13  # bytes; a texture of so few is padded whole, which takes fewer steps
_CHANNELS = {1: enums.UNSIGNED_BYTE, 2: enums.UNSIGNED_SHORT, 4: enums.UNSIGNED_INT}
_PLANE_TEXEL = np.dtype("V16")


class Transfers:
    """OpenGL 3.3 reads part of a texture only through a framebuffer, which `framebuffer_of` gives."""

    def __init__(self, context: Context, framebuffer_of: Callable[[Buffer], moderngl.Framebuffer]) -> None:
        self._framebuffer_of = framebuffer_of
        self._spare = np.zeros((2, 0), np.uint8)  # for a band, and for one of its planes
        # moderngl's own way would change how a host program's colours are clamped.
        self._bind = context.function("glBindFramebuffer", None, c_uint, c_uint)
        self._choose = context.function("glReadBuffer", None, c_uint)
        self._set = context.function("glPixelStorei", None, c_uint, c_int)
        self._read = context.function("glReadPixels", None, *[c_int] * 4, c_uint, c_uint, c_void_p)

    def write(self, buffer: Buffer, layout: Layout, values: Array) -> None:
        (width, height), textures = layout.size, buffer.textures
        line = 4 * width * values.itemsize  # the bytes of a row of texels, in all planes together
        planes = len(textures)
        if values.nbytes == line * height and planes == 1:
            textures[0].write(values)
            return
        if not values.size:
            return
        if planes == 1 and line * height <= _SMALL:
            whole = np.zeros(4 * width * height, values.dtype)
            _elements_in(whole, layout, values)[...] = values.reshape(layout.rows, -1)
            textures[0].write(whole)
            return
        data, plain = values.reshape(-1).view(np.uint8), _plain_lines(layout, values, line)
        first = plain if planes == 1 and data.size > _BAND else 0
        if first:
            textures[0].write(data[: first * line], (0, 0, width, first))
        for top, bottom, band in self._bands(data, first, plain, height, line):
            if bottom > plain:
                band.fill(0)
                for own, padded in _parts(layout, values, data, band, top * line):
                    padded[...] = own
            texels = band if planes == 1 else self._spare[1, : band.size // planes]
            for plane, texture in enumerate(textures):
                if planes > 1:
                    texels.view(_PLANE_TEXEL)[...] = band.view(_PLANE_TEXEL)[plane::planes]
                texture.write(texels, (0, top, width, bottom - top))

    def read(self, buffer: Buffer, layout: Layout, values: Array) -> None:
        """Fill `values`, which is C-contiguous."""
        (width, height), planes = layout.size, len(buffer.textures)
        line = 4 * width * values.itemsize
        if values.nbytes == line * height and planes == 1:
            buffer.textures[0].read_into(values)
            return
        if not values.size:
            return
        if planes == 1 and line * height <= _SMALL:
            buffer.textures[0].read_into(whole := np.empty(4 * width * height, values.dtype))
            values.reshape(layout.rows, -1)[...] = _elements_in(whole, layout, values)
            return
        data, plain = values.reshape(-1).view(np.uint8), _plain_lines(layout, values, line)
        first = plain if planes == 1 and data.size > _BAND else 0
        if first:
            self._read_rows(buffer, 0, 0, first, data)
        for top, bottom, band in self._bands(data, first, plain, height, line):
            texels = band if planes == 1 else self._spare[1, : band.size // planes]
            for plane in range(planes):
                self._read_rows(buffer, plane, top, bottom, texels)
                if planes > 1:
                    band.view(_PLANE_TEXEL)[plane::planes] = texels.view(_PLANE_TEXEL)
            if bottom > plain:
                for own, padded in _parts(layout, values, data, band, top * line):
                    own[...] = padded

    def read_rows(self, buffer: Buffer, top: int, into: Array) -> None:
        """Rows of texels, padding and all. `into` has a row for each, and is C-contiguous."""
        planes = len(buffer.textures)
        for plane in range(planes):
            texels = into if planes == 1 else np.empty((len(into), buffer.size[0]), _PLANE_TEXEL)
            self._read_rows(buffer, plane, top, top + len(into), texels)
            if planes > 1:
                into.view(_PLANE_TEXEL)[:, plane::planes] = texels

    def write_rows(self, buffer: Buffer, top: int, rows: Array) -> None:
        planes = len(buffer.textures)
        for plane, texture in enumerate(buffer.textures):
            texels = rows if planes == 1 else rows.view(_PLANE_TEXEL)[:, plane::planes].copy()
            texture.write(texels.view(np.uint8), (0, top, buffer.size[0], len(rows)))

    def _bands(
        self, data: Array, first: int, plain: int, height: int, line: int
    ) -> Iterator[tuple[int, int, Array]]:
        """Each band's rows, and its bytes: the array's own if it has no padding, or else spare ones."""
        step = _BAND // line or 1
        if self._spare.shape[1] < step * line:
            self._spare = np.zeros((2, max(line, _BAND)), np.uint8)
        for top in range(first, height, step):
            bottom = min(top + step, height)
            own = bottom <= plain
            yield (
                top,
                bottom,
                data[top * line : bottom * line] if own else self._spare[0, : (bottom - top) * line],
            )

    def _read_rows(self, buffer: Buffer, plane: int, top: int, bottom: int, into: Array) -> None:
        (width, height), format = buffer.size, buffer.format
        if bottom - top == height:
            buffer.textures[plane].read_into(into)
            return
        self._bind(enums.READ_FRAMEBUFFER, self._framebuffer_of(buffer).glo)
        self._choose(enums.COLOR_ATTACHMENT0 + plane)
        self._set(enums.PACK_ALIGNMENT, 1)
        kind = enums.RGBA if format.normalised else enums.RGBA_INTEGER
        self._read(0, top, width, bottom - top, kind, _CHANNELS[format.channel_bytes], into.ctypes.data)


def _elements_in(whole: Array, layout: Layout, values: Array) -> Array:
    """The part of a texture's contents that is not padding, with a row for each of the array's."""
    rows = layout.rows
    return whole[: 4 * rows * layout.row_texels].reshape(rows, -1)[:, : values.size // rows]


def _is_unpadded(layout: Layout, values: Array) -> bool:
    """Whether all the padding comes after the last element."""
    return layout.rows == 1 or not values.shape[-1] % 4


def _plain_lines(layout: Layout, values: Array, line: int) -> int:
    """How many rows of texels, from the first on, have no padding."""
    return values.nbytes // line if _is_unpadded(layout, values) else 0


def _parts(layout: Layout, values: Array, data: Array, band: Array, start: int) -> list[tuple[Array, Array]]:
    """Pairs of views to copy in turn, of the array's bytes and their places in a band at byte `start`."""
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
    size = min(length & -length, 16)
    if length > 3 * size or not count:
        return [(rows, padded[:, :length])]

    def column(start: int, size: int, count: int) -> tuple[Array, Array]:
        dtype = _PLANE_TEXEL if size == 16 else np.dtype(f"u{size}")
        own, other = (np.ndarray(count, dtype, a, start, a.strides[:1]) for a in (rows, padded))
        return own, other

    if length == 3:  # each word takes in the first byte of the next row, which the second column puts right
        return [column(0, 4, count - 1), column(0, 1, count), (rows[-1], padded[-1, :3])]
    return [column(start, size, count) for start in range(0, length, size)]
