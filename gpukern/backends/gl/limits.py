"""The most that the driver allows. The context is current."""

from __future__ import annotations

from bisect import bisect_left
from ctypes import byref, c_int, c_uint, c_void_p
from dataclasses import dataclass

from . import enums
from .context import Context

_MOST_TEXELS = 2**29 - 1  # a shader counts an array's numbers, four to a texel, in an int
_RESERVED_NUMBERS = 64  # for our own uniforms, and the driver's


@dataclass(frozen=True, slots=True)
class Limits:
    side: int  # of a texture
    texels: int  # in one texture
    arrays: int  # this and the rest are for one kernel
    outputs: int  # textures that one draw writes
    numbers: int


def limits_of(context: Context, compute: bool) -> Limits:
    limit = context.integer
    side = min(limit(enums.MAX_TEXTURE_SIZE), *context.integers(enums.MAX_VIEWPORT_DIMS)[:2])
    if compute:
        arrays = limit(enums.MAX_COMPUTE_TEXTURE_IMAGE_UNITS)
        outputs = min(limit(enums.MAX_COMPUTE_IMAGE_UNIFORMS), limit(enums.MAX_IMAGE_UNITS))
        numbers = limit(enums.MAX_COMPUTE_UNIFORM_COMPONENTS)
    else:
        arrays = limit(enums.MAX_TEXTURE_IMAGE_UNITS)
        outputs = limit(enums.MAX_DRAW_BUFFERS)
        numbers = limit(enums.MAX_FRAGMENT_UNIFORM_COMPONENTS)
    return Limits(side, side * _most_rows(context, side), arrays, outputs, numbers - _RESERVED_NUMBERS)


def _most_rows(context: Context, side: int) -> int:
    """Drivers also limit a texture's bytes. A proxy texture tries a size without allocating it."""
    propose = context.function("glTexImage2D", None, c_uint, *[c_int] * 5, c_uint, c_uint, c_void_p)
    describe = context.function("glGetTexLevelParameteriv", None, c_uint, c_int, c_uint, c_void_p)
    proxy, width = enums.PROXY_TEXTURE_2D, c_int()

    def refused(rows: int) -> bool:
        propose(proxy, 0, enums.RGBA32UI, side, rows, 0, enums.RGBA_INTEGER, enums.UNSIGNED_INT, None)
        describe(proxy, 0, enums.TEXTURE_WIDTH, byref(width))
        return not width.value

    heights = range(1, min(side, _MOST_TEXELS // side) + 1)
    accepted = bisect_left(heights, True, key=refused)
    context.clear_errors()
    return accepted or len(heights)  # a driver that refuses even one row does not answer proxies
