"""The textures that hold an array. The context is current."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import moderngl

from gpukern_transpiler.glsl.layout import Format

from .internals import unwrapped


class Buffer:
    """A texture for each plane. Shaders reinterpret the bits, so it can serve any dtype of its item size."""

    __slots__ = ("bind", "bind_image", "bind_target", "format", "framebuffer", "size", "textures")

    def __init__(self, size: tuple[int, int], format: Format) -> None:
        """It has no textures yet, so that it can have an owner before it has anything to lose."""
        self.size, self.format = size, format
        self.textures: list[moderngl.Texture] = []
        self.framebuffer: moderngl.Framebuffer | None = None

    def allocate(self, gl: moderngl.Context) -> None:
        dtype = "f1" if self.format.normalised else f"u{self.format.channel_bytes}"
        for _ in range(self.format.planes):
            self.textures.append(texture := gl.texture(self.size, self.format.channels, dtype=dtype))
            texture.filter = (gl.NEAREST, gl.NEAREST)  # with any other, an integer texture reads as zeros
        self.bind = _on_successive_units([unwrapped(texture).use for texture in self.textures])
        self.bind_image = _on_successive_units([unwrapped(texture).bind for texture in self.textures])

    def attach(self, framebuffer: moderngl.Framebuffer) -> None:
        self.bind_target = unwrapped(framebuffer).use
        self.framebuffer = framebuffer

    def release(self) -> None:
        if self.framebuffer is not None:  # which would keep the textures' memory alive
            self.framebuffer.release()
        for texture in self.textures:
            texture.release()


def _on_successive_units(binders: Sequence[Callable[..., None]]) -> Callable[..., None]:
    def bind(first: int, *args: Any) -> None:
        for unit, binder in enumerate(binders, first):
            binder(unit, *args)

    return bind if len(binders) > 1 else binders[0]


def is_small(size: tuple[int, int]) -> bool:
    """A small target has a viewport of twice its size, so that one triangle covers it without being clipped.

    On llvmpipe, clipping, or a second triangle, is up to a fifth of a small draw's time.
    """
    return max(size) <= 512
