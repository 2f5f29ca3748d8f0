"""A picture on the host, and what every picture can do."""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.alias import Alias
from ..core.form import Array
from ..core.levels import to_bytes, to_words
from ..core.origin import ORDINARY, Origin
from ..core.readable import Readable
from ..errors import ArgumentError
from .destination import as_path
from .profiles import as_rgb

if TYPE_CHECKING:
    from PIL import Image

    from .rasters import Raster


class Picture(Readable):
    __slots__ = ()
    getPixels = Alias("get_pixels")

    def _pixels(self) -> Array:
        raise NotImplementedError

    def _origin(self) -> Origin:
        raise NotImplementedError

    def _content(self) -> Raster | Array:
        """All that it holds, for saving and showing. A texture that is no picture gives its numbers."""
        raise NotImplementedError

    @property
    def icc_profile(self) -> bytes | None:
        """The colour profile of the photo that it was drawn from, if there is one."""
        return self._origin().profile

    @property
    def bit_depth(self) -> int:
        """The bits of a sample in the deepest picture that it was drawn from: 8, 16, or 32 for floats."""
        return self._origin().depth

    def get_pixels(self, flip: bool = False) -> Array:
        """A new `(height, width, 4)` uint8 array. Row 0 is the top, or with `flip` the bottom."""
        pixels = self._pixels()
        return pixels[::-1].copy() if flip else pixels

    def to_image(self) -> Image.Image:
        """An RGBA Pillow image."""
        from PIL import Image  # here, to keep it out of start-up

        image = Image.fromarray(self._pixels())
        if self.icc_profile is not None:
            image.info["icc_profile"] = as_rgb(self.icc_profile)
        return image

    def save(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Write the picture in the format that the extension names. `options` are those of `save_image`.

        A format with no alpha, such as JPEG, gets the picture laid over white. If saving fails, a file that
        was at `path` stays as it was.
        """
        from .stills import save_still  # here, to keep it out of start-up

        save_still(self._content(), as_path(path), options)

    def _repr_png_(self) -> bytes | None:
        image, file = self.to_image(), io.BytesIO()
        if 0 in image.size:
            return None
        image.save(file, "PNG", compress_level=3)
        return file.getvalue()


class Canvas(Picture):
    """What a graphical kernel drew: a snapshot in ordinary memory."""

    __slots__ = ("_drawn", "_values")
    # What it was drawn from, and its colours if that was deep. Unset for most, and in older pickles.
    _drawn: tuple[Origin, Array | None]

    def __init__(self, pixels: Array) -> None:
        """Wrap a `(height, width, 4)` uint8 array, without copying it."""
        if not isinstance(pixels, np.ndarray) or pixels.dtype != np.uint8 or pixels.shape[2:] != (4,):
            raise ArgumentError("a Canvas holds a uint8 array of shape (height, width, 4)")
        self._values = pixels

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._values.shape)

    def _pixels(self) -> Array:
        return self._values.copy()

    def _origin(self) -> Origin:
        return self._drawn[0] if hasattr(self, "_drawn") else ORDINARY

    def _content(self) -> Raster:
        from .rasters import Raster

        origin, exact = getattr(self, "_drawn", (ORDINARY, None))
        return Raster(self._values, origin, "canvas") if exact is None else Raster(exact, origin)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a Canvas never changes, so its pixels cannot be had without a copy")
        return self._values.astype(np.uint8 if dtype is None else dtype)

    def __getitem__(self, index: Any) -> Any:
        """Index `np.asarray(self)`: `canvas[y, x]` is a pixel's four bytes."""
        return self._values[index].copy()

    def __repr__(self) -> str:
        return f"<Canvas {self.shape[1]}x{self.shape[0]}>"


def drawn(colours: Array, origin: Origin) -> Canvas:
    """A Canvas of what a kernel drew, which it may overwrite or keep."""
    canvas = Canvas(to_bytes(colours, overwrite=origin.depth == 8))
    if origin != ORDINARY:
        exact = None if origin.depth == 8 else to_words(colours) if origin.depth == 16 else colours
        canvas._drawn = origin, exact
    return canvas


def content_in(picture: Picture) -> Raster | Array:
    return picture._content()
