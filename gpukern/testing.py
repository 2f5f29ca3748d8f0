"""Help for the tests of programs that use gpukern."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from .api.gpu import GPU, device_of
from .core.sites import describe
from .lazy.accounts import live_arrays
from .lazy.recording import promised_references
from .runtime.engine import ENGINES
from .runtime.handle import Handle

__all__ = ["assert_no_leaks"]


def _live(gpu: GPU | None) -> dict[object, str]:
    """What each live texture and array is."""
    found: dict[object, str] = {}
    for engine in list(ENGINES) if gpu is None else [device_of(gpu).engine]:
        with engine.lock:
            found |= live_arrays(engine)
            engine.catch_up()
            for reference in (*engine.pool.references(), *promised_references(engine)):
                if type(reference()) is Handle and reference.storage and reference.site:
                    form = reference.storage.footprint.form
                    found[reference] = f"{form} texture, made at {describe(reference.site)}"
    return found


@contextmanager
def assert_no_leaks(gpu: GPU | None = None) -> Iterator[None]:
    """Fail if a texture or array made inside the block, on `gpu` or by default on any, outlives it.

    The message says where each texture was made.
    """
    before = _live(gpu)
    yield
    if _live(gpu).keys() <= before.keys():
        return
    gc.collect()  # one that only a reference cycle holds is not a leak
    if leaks := Counter(what for key, what in _live(gpu).items() if key not in before):
        lines = "".join(f"\n  {count} x {what}" for what, count in leaks.most_common())
        raise AssertionError(f"{leaks.total()} texture(s) outlived the block:{lines}")
