"""Where the time goes."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from .form import in_bytes

T = TypeVar("T")

TRANSFERS = "(textures)"  # the row for uploads and reads that are no kernel's

active: list[Profile] = []
_lock = threading.Lock()


@dataclass
class Costs:
    """What one kernel cost. Times are in seconds."""

    calls: int = 0
    compile: float = 0.0
    upload: float = 0.0
    run: float = 0.0
    read: float = 0.0
    bytes_uploaded: int = 0
    bytes_read: int = 0
    clones: int = 0


def charge(kernel: str, **amounts: float) -> None:
    with _lock:
        for profile in active:
            costs = profile.kernels.setdefault(kernel, Costs())
            for name, amount in amounts.items():
                setattr(costs, name, getattr(costs, name) + amount)


def seconds(finish: Callable[[], None], work: Callable[..., T], *args: Any) -> tuple[float, T]:
    """How long the device takes over `work(*args)` alone, and the result."""
    finish()
    start = time.perf_counter()
    result = work(*args)
    finish()
    return time.perf_counter() - start, result


class Profile:
    """The costs of every kernel called, on any thread, inside a `with` block. Print it for a table."""

    def __init__(self) -> None:
        self.kernels: dict[str, Costs] = {}
        """By name. A fused draw has a row of its own, named after its kernels."""

    def __enter__(self) -> Profile:
        active.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        active.remove(self)

    @property
    def total(self) -> Costs:
        return Costs(*(sum(getattr(c, field.name) for c in self.kernels.values()) for field in fields(Costs)))

    def __str__(self) -> str:
        if not self.kernels:
            return "no kernel was called"
        rows = [
            ("kernel", "calls", "compile ms", "upload ms", "run ms", "read ms", "uploaded", "read", "clones")
        ]
        for name, c in (*self.kernels.items(), ("total", self.total)):
            times = (f"{1e3 * time:.2f}" for time in (c.compile, c.upload, c.run, c.read))
            sizes = in_bytes(c.bytes_uploaded), in_bytes(c.bytes_read)
            rows.append((name, str(c.calls), *times, *sizes, str(c.clones)))  # type: ignore[arg-type]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
        return "\n".join([*lines, *self._advice()])

    __repr__ = __str__

    def _advice(self) -> list[str]:
        total, advice = self.total, []
        if total.compile > total.upload + total.run + total.read:
            advice.append("Most of the time is compiling, which happens once; build() does it in advance.")
        if total.upload + total.read > total.run:
            advice.append(
                "Moving data takes longer than computing. Keep it on the device, with upload(), "
                "pipeline=True or combine."
            )
        return advice


def profile() -> Profile:
    """`with profile() as p:`, then `print(p)`. Each call waits for the device, so its time is its own."""
    return Profile()


def _after_fork() -> None:
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
