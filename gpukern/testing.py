"""Help for the tests of programs that use gpukern."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from .api.gpu import GPU, device_of
from .core.sites import describe
from .lazy.recording import promised_references
from .runtime.engine import ENGINES
from .storage.storage import Reference

__all__ = ["assert_no_leaks"]


def _live(gpu: GPU | None) -> set[Reference]:
    references: set[Reference] = set()
    for engine in list(ENGINES) if gpu is None else [device_of(gpu).engine]:
        with engine.lock:
            engine.catch_up()
            references.update(engine.pool.references(), promised_references(engine))
    return references


@contextmanager
def assert_no_leaks(gpu: GPU | None = None) -> Iterator[None]:
    """Fail if a texture made inside the block, on `gpu` or by default on any, is still alive at its end.

    The message says where each one was made.
    """
    before = _live(gpu)
    yield
    if _live(gpu) - before:
        gc.collect()  # one that only a reference cycle holds is not a leak
    leaks = Counter(
        f"{reference.storage.footprint.form} texture, made at {describe(reference.site)}"
        for reference in _live(gpu) - before
        if reference.storage is not None and reference.site is not None
    )
    if leaks:
        lines = "".join(f"\n  {count} x {what}" for what, count in leaks.most_common())
        raise AssertionError(f"{leaks.total()} texture(s) outlived the block:{lines}")
