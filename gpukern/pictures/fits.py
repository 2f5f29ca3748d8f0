"""Refuses the FITS files whose samples Pillow misreads."""

from __future__ import annotations

import re
from typing import IO, Any

import numpy as np

from .errors import PictureError


def check_fits(image: Any, file: IO[bytes], name: str) -> None:
    decoder, _, offset, (unpacker, *_) = image.tile[0]
    file.seek(0)
    cards = re.findall(rb"(BZERO |BSCALE)  = *([-+.\dED]+)", file.read(offset))
    if any(float(value.replace(b"D", b"E")) != (key == b"BSCALE") for key, value in cards):
        cause = "whose BZERO and BSCALE Pillow ignores"
    elif decoder == "raw" and unpacker == image.mode != "L":
        cause = "whose byte order this Pillow mistakes"
    elif image.mode == "I;16" and np.asarray(image).max() >= 2**15:
        cause = "whose negative samples Pillow takes for large ones"
    else:
        return
    raise PictureError(f"{name} is a FITS file, {cause}.\nHint: read it with astropy, and pass the array.")
