"""A graphical kernel's latest picture, which it remembers without keeping a texture alive."""

from __future__ import annotations

from typing import Literal, TypeAlias

from ..calls.previous import PreviousResult
from ..core.form import Array
from ..core.origin import Origin
from ..errors import ArgumentError, DeletedTextureError
from ..pictures.canvas import Canvas, drawn
from ..runtime.engine import Engine

# What a plain call returned, where a pipelined one drew, or that the call was inside `combine`.
Latest: TypeAlias = Canvas | tuple[Engine, PreviousResult, Origin] | Literal["combined"] | None


def canvas_of(latest: Latest, kernel: str) -> Canvas:
    if isinstance(latest, Canvas):
        return latest
    if latest is None:
        raise _no_picture(kernel)
    if isinstance(latest, str):
        raise ArgumentError(
            f"kernel {kernel} last ran inside a combined function, where it keeps no picture.\n"
            "Hint: return the picture from that function."
        )
    engine, previous, origin = latest

    def read() -> Array:
        if previous.storage is None or previous.storage.writer is not previous:
            raise DeletedTextureError(
                f"the latest picture of kernel {kernel} is gone: its texture was released, and "
                "the storage has been used again.\nHint: keep the texture that the call returns."
            )
        if not previous.storage.footprint.form.picture:
            raise _no_picture(kernel)
        return engine.read(previous.storage)

    return drawn(engine.perform(read), origin)


def _no_picture(kernel: str) -> ArgumentError:
    return ArgumentError(f"kernel {kernel} has no picture: it is not graphical, or has not run yet")
