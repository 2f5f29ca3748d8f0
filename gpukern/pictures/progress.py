"""A progress bar on stderr, if that is a terminal."""

from __future__ import annotations

import math
import shutil
import sys
import time

_CELLS = 24
_PAUSE = 0.1  # seconds between redraws


class Progress:
    """Counts frames. `total` is 0 if it is not known."""

    def __init__(self, label: str, total: int, wanted: bool) -> None:
        self._label, self._total = label, total
        self._stream = sys.stderr if wanted and sys.stderr is not None and sys.stderr.isatty() else None
        self._done = 0
        self._drawn_at = -math.inf

    def advance(self) -> None:
        self._done += 1
        if time.monotonic() - self._drawn_at >= _PAUSE:
            self._draw("")

    def close(self) -> None:
        if self._done:
            self._draw("\n")

    def _draw(self, end: str) -> None:
        if self._stream is None:
            return
        self._drawn_at = time.monotonic()
        if self._done <= self._total:
            bar = "#" * (_CELLS * self._done // self._total)
            line = f"[{bar:<{_CELLS}}] {self._done}/{self._total} frames  {self._label}"
        else:
            line = f"frame {self._done}  {self._label}"
        columns = shutil.get_terminal_size().columns - 1  # a line that wraps cannot be drawn over
        self._stream.write(f"\r{line[:columns]}{end}")
        self._stream.flush()
