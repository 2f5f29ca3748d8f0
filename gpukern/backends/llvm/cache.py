"""Object code on disk, shared between processes. Whatever goes wrong with it is only a miss."""

from __future__ import annotations

import hashlib
import os
import re
from contextlib import suppress

MOST_BYTES = 128 * 2**20
_SHELVES = 16  # folders, by a key's first digit, so that making room need not look at every entry
_DIGEST_BYTES = 32
_OURS = re.compile(r"[0-9a-f]{64}\.o(\.[0-9a-f]{16})?")  # an entry, or one that was never finished


def folder() -> str | None:
    """None if the cache is switched off."""
    if (given := os.environ.get("GPUKERN_CACHE_DIR")) is not None:
        return None if given.lower() in ("", "off") else os.path.abspath(os.path.expanduser(given))
    import platformdirs  # here, to keep it out of start-up

    with suppress(RuntimeError, KeyError):  # the user has no home
        usual = platformdirs.user_cache_dir("gpukern", appauthor=False)
        return usual if os.path.isabs(usual) else None
    return None


class Entry:
    """The file for the code that is made from `ingredients`. It holds a checksum, and then the code."""

    def __init__(self, *ingredients: object) -> None:
        self._key, root = _digest(repr(ingredients).encode()), folder()
        name = self._key.hex()
        self._path = root and os.path.join(root, name[0], f"{name}.o")

    def read(self) -> bytes | None:
        if self._path is None:
            return None
        try:
            with open(self._path, "rb") as file:
                checksum, code = file.read(_DIGEST_BYTES), file.read(_room_on_a_shelf())
        except OSError:
            return None
        if checksum != _digest(self._key + code):
            return None
        with suppress(OSError):
            os.utime(self._path)  # the least recently used go first
        return code

    def write(self, code: bytes) -> None:
        if self._path is None:
            return
        shelf, unfinished = os.path.dirname(self._path), f"{self._path}.{os.urandom(8).hex()}"
        with suppress(OSError):
            for level in (os.path.dirname(shelf), shelf):
                os.makedirs(level, 0o700, exist_ok=True)
            try:
                with open(unfinished, "xb") as file:
                    file.write(_digest(self._key + code) + code)
                os.replace(unfinished, self._path)
            except OSError:
                os.remove(unfinished)
            _make_room(shelf)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _room_on_a_shelf() -> int:
    return MOST_BYTES // _SHELVES


def _make_room(shelf: str) -> None:
    files = []
    for name in filter(_OURS.fullmatch, os.listdir(shelf)):
        with suppress(OSError):  # another process has removed it
            status = os.stat(path := os.path.join(shelf, name))
            files.append((status.st_mtime, status.st_size, path))
    total = 0
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > _room_on_a_shelf():
            with suppress(OSError):
                os.remove(path)
