"""The optional libraries that read and write files, and the extras that install them."""

from __future__ import annotations

import importlib
import re
from typing import Any

from .errors import PictureError

_EXTRAS = {"av": "video", "imagecodecs": "tiff", "OpenEXR": "exr", "tifffile": "tiff"}

_OLDEST = {"av": (17, 0), "OpenEXR": (3, 5)}  # other programs often install older ones, which work otherwise


class MissingLibraryError(PictureError):
    """An extra is not installed."""


def library(name: str, purpose: str) -> Any:
    try:
        module = importlib.import_module(name)
        version = getattr(module, "__version__", "0")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST.get(name, ()):
            raise ImportError(f"version {version} is too old")
        return module
    except ImportError as error:
        extra = _EXTRAS[name]
        raise MissingLibraryError(
            f"{purpose} needs the package {name}, which cannot be imported ({error}).\n"
            f'Hint: install the extra `{extra}` (in a clone, pip install ".[{extra}]").'
        ) from None
