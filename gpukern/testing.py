"""Help for the tests of programs that use gpukern."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from .engine import ENGINES
from .fusion.chains import promised_claims
from .gpu import GPU
from .pool import Claim
from .sites import describe

__all__ = ["assert_no_leaks"]


def _live(gpu: GPU | None) -> set[Claim]:
    claims: set[Claim] = set()
    for engine in list(ENGINES) if gpu is None else [gpu._engine]:
        with engine.lock:
            engine.catch_up()
            claims.update(engine.pool.claims(), promised_claims(engine))
    return claims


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
        f"{claim.storage.footprint.form} texture, made at {describe(claim.site)}"
        for claim in _live(gpu) - before
        if claim.storage is not None and claim.site is not None
    )
    if leaks:
        lines = "".join(f"\n  {count} x {what}" for what, count in leaks.most_common())
        raise AssertionError(f"{leaks.total()} texture(s) outlived the block:{lines}")
