"""Textures, and moving arrays in and out of them. The context is current."""

from __future__ import annotations

import moderngl
import numpy as np

from gpukern_transpiler.glsl.layout import Layout

from ...core.form import Array, Form
from .internals import unwrapped


class Buffer:
    """Four 32-bit words to a texel. Shaders reinterpret them, so any storage can serve any dtype."""

    __slots__ = ("bind", "bind_image", "bind_target", "framebuffer", "texture")

    def __init__(self, gl: moderngl.Context, size: tuple[int, int]) -> None:
        self.texture = gl.texture(size, 4, dtype="u4")
        self.texture.filter = (gl.NEAREST, gl.NEAREST)  # with any other, an integer texture reads as zeros
        self.bind, self.bind_image = unwrapped(self.texture).use, unwrapped(self.texture).bind
        self.framebuffer: moderngl.Framebuffer | None = None

    def attach(self, framebuffer: moderngl.Framebuffer) -> None:
        self.bind_target = unwrapped(framebuffer).use
        self.framebuffer = framebuffer

    def release(self) -> None:
        if self.framebuffer is not None:  # which would keep the texture's memory alive
            self.framebuffer.release()
        self.texture.release()


def is_small(size: tuple[int, int]) -> bool:
    """A small target has a viewport of twice its size, so that one triangle covers it without being clipped.

    On llvmpipe, clipping, or a second triangle, is up to a fifth of a small draw's time.
    """
    return max(size) <= 512


def write(buffer: Buffer, layout: Layout, form: Form, values: Array) -> None:
    if not values.size:
        return
    if form.element.is_bool:
        values = values.astype(np.uint32)
    (width, height), length = layout.size, form.shape[-1] if form.shape else 1
    if length % 4 and layout.rows > 1:
        padded = np.zeros((layout.rows, 4 * layout.row_texels), values.dtype)
        padded[:, :length] = values.reshape(layout.rows, length)
        values = padded
    rows, rest = divmod(values.size, 4 * width)
    if not rest and rows == height:
        buffer.texture.write(values)
        return
    flat = values.reshape(-1)
    if rows:
        buffer.texture.write(flat[: rows * 4 * width], (0, 0, width, rows))
    if rest:
        last = np.zeros(4 * width, values.dtype)
        last[:rest] = flat[-rest:]
        buffer.texture.write(last, (0, rows, width, 1))


def read(buffer: Buffer, layout: Layout, form: Form) -> Array:
    shape, dtype = form.shape, np.uint32 if form.element.is_bool else form.element.dtype
    words, size = 4 * layout.size[0] * layout.size[1], form.size
    values = np.empty(shape if words == size else words, dtype)
    buffer.texture.read_into(values)
    if words != size:
        if layout.rows > 1 and shape[-1] % 4:
            rows = values[: 4 * layout.rows * layout.row_texels].reshape(layout.rows, -1)
            values = np.ascontiguousarray(rows[:, : shape[-1]])
        values = values.reshape(-1)[:size].reshape(shape)
    return values.astype(np.bool_) if form.element.is_bool else values
