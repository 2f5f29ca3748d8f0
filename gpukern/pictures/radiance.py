"""Reading Radiance HDR files."""

from __future__ import annotations

import re
from typing import IO

import numpy as np
from PIL import Image

from .deep import deep_image
from .errors import PictureError
from .libraries import library
from .limits import check_size

_HEADER = re.compile(rb"(.*?\n)\r?\n([-+])([XY]) +(\d+) +([-+])[XY] +(\d+)\r?\n", re.S)
_LONGEST_HEADER = 2**16


def read_radiance(file: IO[bytes], name: str) -> Image.Image:
    codecs = library("imagecodecs", f"{name} is a Radiance HDR file, and reading it")
    file.seek(0)
    if (found := _HEADER.match(file.read(_LONGEST_HEADER))) is None:
        raise ValueError("its header gives no size")
    header, outer, axis, lines, inner, length = found.groups()
    if b"32-bit_rle_xyze" in header:
        raise PictureError(f"{name} is a Radiance file of XYZ, not of RGB.\nHint: export it as RGBE or EXR.")
    check_size(int(lines) * int(length))
    file.seek(found.end())
    # imagecodecs knows only the plainest header, and only rows from the top.
    plain = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %s +X %s\n" % (lines, length)
    colours = codecs.rgbe_decode(plain + file.read())
    if axis == b"X":
        colours, outer, inner = colours.swapaxes(0, 1), inner, outer
    colours = colours[:: 1 if outer == b"-" else -1, :: 1 if inner == b"+" else -1]
    return deep_image(np.ascontiguousarray(colours), 32)
