"""The pool: it lends storage, takes it back when its last reference ends, and keeps to the limits."""

from __future__ import annotations

import gc
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from ..core.form import in_bytes
from ..core.sites import describe, file_and_line
from ..errors import OutOfMemoryError
from .storage import Footprint, Reference, Storage


class Allocator(Protocol):
    def allocate(self, footprint: Footprint) -> Any:
        """A new buffer. Raises MemoryError if there is no room."""

    def free(self, buffer: Any) -> None: ...

    def sweep(self, wanted: Iterable[Any]) -> None:
        """Free every buffer but these."""


@dataclass(frozen=True, slots=True)
class Memory:
    """What a GPU holds, from `memory()`. Bytes are those of storage, padding included."""

    textures: int
    """Live handles."""
    bytes_in_use: int
    bytes_pooled: int
    """Idle, and kept for reuse."""
    peak_bytes: int
    """The highest that `bytes_in_use` has been, counting what calls needed only while they ran."""
    allocations: int
    reuses: int
    clones: int
    programs: int


class Pool:
    """The caller holds the GPU's lock."""

    def __init__(self, allocator: Allocator, memory_limit: int | None, pool_limit: int) -> None:
        self.allocator = allocator
        self.memory_limit = memory_limit
        self.pool_limit = pool_limit
        self.dropped: deque[Reference] = deque()
        self.on_drop = self.dropped.append  # the callback of every reference
        self.storages: set[Storage] = set()
        self.lent: list[Storage] = []  # acquired by the running call
        # A loop's step usually wants just what the step before has dropped. Keeping that at hand, still
        # counted as in use, saves putting it on the idle lists and taking it off. No call ends with one.
        self.spare: Storage | None = None
        self.bytes_in_use = self.bytes_pooled = self.peak_bytes = 0
        self.allocations = self.reuses = self.clones = 0
        self._idle: dict[Storage, None] = {}  # least recently used first
        self._idle_by_key: defaultdict[Hashable, list[Storage]] = defaultdict(list)

    def acquire(self, footprint: Footprint) -> Storage:
        """Storage with arbitrary contents. The caller refers to it or gives it back."""
        if (storage := self.spare) is not None:
            if storage.footprint.key == footprint.key:
                self.lent.append(storage)
                storage.footprint = footprint
                self.spare = storage.verdict = storage.writer = None
                self.reuses += 1
                return storage
            self.put_away_spare()
        stack, nbytes = self._idle_by_key.get(footprint.key), footprint.nbytes
        if stack:
            storage = stack.pop()
            del self._idle[storage]
            self.bytes_pooled -= nbytes
            self.reuses += 1
            storage.footprint = footprint
            storage.verdict = storage.writer = None
        else:
            storage = self._allocate(footprint)
        self.lent.append(storage)
        self.bytes_in_use = total = self.bytes_in_use + nbytes
        if total > self.peak_bytes:
            self.peak_bytes = total
        return storage

    def give_back(self, storage: Storage) -> None:
        footprint = storage.footprint
        nbytes = footprint.nbytes
        self.bytes_in_use -= nbytes
        if nbytes > self.pool_limit:
            self._free(storage)
            return
        self._idle[storage] = None
        self._idle_by_key[footprint.key].append(storage)
        self.bytes_pooled = pooled = self.bytes_pooled + nbytes
        if pooled > self.pool_limit:
            self.shrink(self.pool_limit)

    def put_away_spare(self) -> None:
        storage, self.spare = self.spare, None
        if storage is not None:
            self.give_back(storage)

    def release(self, reference: Reference) -> None:
        """End a reference. Ending it again does nothing."""
        storage, reference.storage = reference.storage, None
        if reference.scope is not None:
            reference.scope.discard(reference)
        if storage is not None:
            storage.references.discard(reference)
            if not storage.references:
                if storage.buffer is None:
                    storage.abandon()
                    return
                if self.spare is not None:
                    self.put_away_spare()
                if storage.footprint.nbytes <= self.pool_limit:
                    self.spare = storage
                else:
                    self.give_back(storage)

    def collect(self) -> None:
        """Release the references of the handles that were dropped or deleted."""
        dropped = self.dropped
        while dropped:
            try:
                self.release(dropped[0])
            except AttributeError:
                if hasattr(dropped[0], "scope"):  # or else Ctrl-C came while the reference was being made
                    raise
            dropped.popleft()  # only now, so that Ctrl-C cannot lose it

    def shrink(self, limit: int) -> None:
        """Free idle storage until it is no more than `limit` bytes."""
        self.put_away_spare()
        while self._idle and (self.bytes_pooled > limit or not limit):
            storage = next(iter(self._idle))
            del self._idle[storage]
            key = storage.footprint.key
            self._idle_by_key[key].remove(storage)
            if not self._idle_by_key[key]:
                del self._idle_by_key[key]
            self.bytes_pooled -= storage.footprint.nbytes
            self._free(storage)

    def take_back(self) -> None:
        """Give back what a call had acquired and not handed out, when it stopped with the books in order."""
        self.put_away_spare()
        for storage in self.lent:
            if storage.buffer is not None and not storage.references and storage not in self._idle:
                storage.writer = None
                self.give_back(storage)

    def repair(self) -> None:
        """Rebuild the lists and totals from the references, after an exception that may have come anywhere.

        Whatever the interrupted call had acquired has no reference, and so goes back to the pool.
        """
        unreferenced, self.spare = [], None
        for storage in list(self.storages):
            for reference in list(storage.references):
                if reference.storage is storage and not reference.is_live:
                    reference.storage = None  # it may be queued too, and must not give the storage back again
                if reference.storage is not storage:
                    storage.references.discard(reference)
            if storage.buffer is None:
                self.storages.discard(storage)
            elif not storage.references and storage not in self._idle:
                storage.writer = None
                unreferenced.append(storage)
        self._idle = dict.fromkeys([*(s for s in self._idle if s in self.storages), *unreferenced])
        self._idle_by_key.clear()
        for storage in self._idle:
            self._idle_by_key[storage.footprint.key].append(storage)
        self.bytes_pooled = sum(storage.footprint.nbytes for storage in self._idle)
        self.bytes_in_use = sum(storage.footprint.nbytes for storage in self.storages) - self.bytes_pooled
        self.allocator.sweep(storage.buffer for storage in self.storages)
        self.shrink(self.pool_limit)

    def close(self) -> None:
        """Forget all storage; the back end is about to free its buffers."""
        for storage in self.storages:
            storage.buffer = storage.writer = None
            for reference in storage.references:
                reference.storage = None
        for collection in (self.storages, self.lent, self.dropped, self._idle, self._idle_by_key):
            collection.clear()
        self.bytes_in_use = self.bytes_pooled = 0
        self.spare = None

    def references(self) -> list[Reference]:
        """Those of the user's live handles. The sets are copied: a finaliser may delete a texture now."""
        references = (reference for storage in list(self.storages) for reference in list(storage.references))
        return [reference for reference in references if reference.is_users]

    def _free(self, storage: Storage) -> None:
        buffer, storage.buffer, storage.writer = storage.buffer, None, None
        self.allocator.free(buffer)
        self.storages.discard(storage)

    def _allocate(self, footprint: Footprint) -> Storage:
        buffer = self._try_to_allocate(footprint)
        if buffer is None:
            gc.collect()
            # Not handles that were deleted meanwhile, nor recorded calls: the running call may need either.
            for reference in list(self.dropped):
                if reference() is None and getattr(reference, "storage", None) in self.storages:
                    self.release(reference)
            self.shrink(0)
            buffer = self._try_to_allocate(footprint)
        if buffer is None:
            raise OutOfMemoryError(self._shortage(footprint))
        storage = Storage(buffer, footprint)
        self.storages.add(storage)
        self.allocations += 1
        return storage

    def _room(self, footprint: Footprint) -> float:
        limit = float("inf") if self.memory_limit is None else self.memory_limit
        return limit - self.bytes_in_use - footprint.nbytes

    def _try_to_allocate(self, footprint: Footprint) -> Any:
        room = self._room(footprint)
        if room < 0:
            return None
        if self.bytes_pooled > room:
            self.shrink(int(room))
        try:
            return self.allocator.allocate(footprint)
        except MemoryError:
            return None

    def _shortage(self, footprint: Footprint) -> str:
        if self.memory_limit is not None and self._room(footprint) < 0:
            cause = f"memory_limit is {in_bytes(self.memory_limit)}"
        else:
            cause = "the driver or the system refused it"
        lines = [
            f"cannot allocate {in_bytes(footprint.nbytes)} for a {footprint.form} array: {cause}, "
            f"and {in_bytes(self.bytes_in_use)} is in use (the pool was emptied and garbage collected)."
        ]
        holders: defaultdict[str, list[int]] = defaultdict(list)
        for storage in self.storages:
            sites = [reference.site for reference in storage.references if reference.site is not None]
            origin = f"made at {describe(min(sites, key=file_and_line))}" if sites else "needed by this call"
            holders[f"{storage.footprint.form}, {origin}"].append(storage.footprint.nbytes)
        if holders:
            lines.append("The largest holders:")
        for what, sizes in sorted(holders.items(), key=lambda holder: -sum(holder[1]))[:5]:
            lines.append(f"  {in_bytes(sum(sizes))}: {len(sizes)} x {what}")
        lines.append("Hint: work in smaller batches, or delete textures sooner (see gpukern.scope).")
        return "\n".join(lines)
