"""Writing a file so that a failure leaves what was there before."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator
from typing import IO, Any

from ..errors import ArgumentError
from .errors import PictureError, PictureNotFoundError


def as_path(path: Any) -> str:
    if not isinstance(path, str | os.PathLike):
        hint = "what is saved comes first, and then the path"
        if hasattr(path, "write"):
            hint = "to write to an open file, use picture.to_image().save(file, format)"
        raise ArgumentError(f"`path` is a file name, not {type(path).__name__}.\nHint: {hint}.")
    return os.fsdecode(path)


@contextlib.contextmanager
def writing(path: str) -> Iterator[None]:
    """Report a failure of the disk or of an encoder under the name that the user gave."""
    try:
        yield
    except FileNotFoundError:
        raise PictureNotFoundError(f"cannot write {path!r}: its folder does not exist") from None
    except (OSError, ValueError, TypeError) as error:
        raise PictureError(f"cannot write {path!r}: {getattr(error, 'strerror', None) or error}") from error


@contextlib.contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """A new file, which takes the place of `path` only if the block ends well."""
    with writing(path):
        target = os.path.realpath(path)  # write through a link, as `open` does
        exists = os.path.exists(target)
        if exists and not os.path.isfile(target):
            raise OSError("it is a folder" if os.path.isdir(target) else "it is not an ordinary file")
        if exists and not os.access(target, os.W_OK):
            raise OSError(os.strerror(errno.EACCES))
        draft = os.path.join(os.path.dirname(target), f".gpukern-{os.urandom(6).hex()}.part")
        file = open(draft, "x+b")  # noqa: SIM115 (closed below, where its errors are told from the block's)
    try:
        yield file
        with writing(path):
            file.close()
            if exists:
                shutil.copymode(target, draft)
            os.replace(draft, target)
    except BaseException:
        with contextlib.suppress(OSError):
            file.close()
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise
