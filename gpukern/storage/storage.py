"""A buffer on a device, and the references that keep it in use."""

from __future__ import annotations

import weakref
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from ..core.form import Form
from ..core.sites import Site
from ..core.verdicts import Verdict


@dataclass(frozen=True, slots=True)
class Footprint:
    """What an array needs of a back end. Buffers made for equal `key`s are interchangeable."""

    form: Form
    key: Hashable
    nbytes: int
    layout: Any = None


class Storage:
    """A buffer and what it now holds. It is in use for as long as it has references.

    A subclass may have no buffer, and stand for values that are still to be computed.
    """

    __slots__ = ("buffer", "footprint", "references", "verdict", "writer")

    def __init__(self, buffer: Any, footprint: Footprint) -> None:
        self.buffer = buffer
        self.footprint = footprint
        self.references: set[Reference] = set()
        self.verdict: Verdict | None = None
        self.writer: object = None  # the kernel output that drew it, until it is used for something else

    def compute(self) -> None:
        """If it has no buffer, compute its values, and move its references to the storage that holds them."""

    def abandon(self) -> None:
        """Called if it loses its last reference while it has no buffer."""


class Reference(weakref.ref[Any]):
    """A counted reference to storage. It is also a weak reference to its holder, which is usually a handle.

    When Python drops the holder, the weak reference's callback puts this on the pool's `dropped` queue.
    That is a call into C: it touches no driver, takes no lock, and Ctrl-C cannot interrupt it.
    """

    __slots__ = ("end_reason", "pinned", "scope", "site", "storage")
    storage: Storage | None
    site: Site | None  # where the user made it; None for gpukern's own references
    scope: set[Reference] | None
    pinned: bool  # kept or cleared, so no kernel may draw over it
    end_reason: object  # why `storage` is None, or is about to be

    __hash__ = object.__hash__  # a weak reference's own would need the holder to be alive

    @property
    def is_live(self) -> bool:
        return self.end_reason is None and self() is not None

    @property
    def is_users(self) -> bool:
        """Whether it is that of a user's live handle."""
        return self.site is not None and self.is_live
