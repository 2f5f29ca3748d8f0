"""The optional libraries that read and write files, and the extras that install them."""

from __future__ import annotations

import importlib
from typing import Any

from .errors import PictureError

_EXTRAS = {"av": "video", "imagecodecs": "tiff", "OpenEXR": "exr", "tifffile": "tiff"}


class MissingLibraryError(PictureError):
    """An extra is not installed."""


def library(name: str, purpose: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        extra = _EXTRAS[name]
        raise MissingLibraryError(
            f"{purpose} needs the package {name}, which cannot be imported ({error}).\n"
            f'Hint: install the extra `{extra}` (in a clone, pip install ".[{extra}]").'
        ) from None
