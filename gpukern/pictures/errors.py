"""The errors of picture files."""

from ..errors import GpuKernError

INSTALL_TIFF = 'Hint: install the extra `tiff` (in a clone, pip install ".[tiff]"), or export it as PNG.'


class PictureError(GpuKernError, OSError):
    """A picture could not be read or written."""


class PictureNotFoundError(PictureError, FileNotFoundError):
    """The file to read, or the folder to write in, does not exist."""
