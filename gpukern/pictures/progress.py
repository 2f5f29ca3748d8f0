"""A progress bar on stderr, if that is a terminal."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(label: str, total: int, wanted: bool) -> Iterator[Callable[[], object]]:
    """Gives the function that counts a frame. `total` is 0 if it is not known."""
    if not (wanted and sys.stderr is not None and sys.stderr.isatty()):
        yield lambda: None
        return
    from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

    # By default tqdm leaves a thread running, and makes a lock that fixes multiprocessing's start method.
    local = type("Bar", (tqdm,), {"monitor_interval": 0, "_lock": threading.RLock()})
    layout = "[{bar:24}] {n}/{total_fmt} frames  {desc}" if total else "frame {n}  {desc}"
    with local(desc=label, total=total or None, bar_format=layout, ascii=" #", miniters=1) as bar:
        yield bar.update
