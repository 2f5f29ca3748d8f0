"""One life of a GPU: a back end, its pool and its verdicts, behind one lock. `reset()` starts another."""

from __future__ import annotations

import os
import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakSet, finalize, proxy

from ..backends.base import Backend
from ..backends.forks import FORKED
from ..core import profiling
from ..core.form import Array
from ..core.verdicts import Verdicts
from ..errors import BackendError, ContextLostError, GpuKernError
from ..storage.pool import Memory, Pool
from ..storage.storage import Reference, Storage
from .replays import Replays

T = TypeVar("T")

# The pool's books are right; the lock's owner is changing them; it was stopped before it could mend them.
IDLE, WORKING, DAMAGED = range(3)

ENGINES: WeakSet[Engine] = WeakSet()
_forgotten: list[Backend] = []


class Engine:
    def __init__(self, backend: Backend, memory_limit: int | None, pool_limit: int) -> None:
        self.backend = backend
        self.pool = Pool(backend, memory_limit, pool_limit)
        backend.pool = proxy(self.pool)  # no cycle, so that dropping the engine frees its arrays
        self.refusal = backend.refusal
        self.verdicts = Verdicts()
        self.replays = Replays()
        self.lock = threading.RLock()
        self.state = IDLE
        self._maker = threading.get_ident()
        self.ended: tuple[type[BackendError], str] | None = None  # the error for any further use
        self.families: OrderedDict[Any, Any] = OrderedDict()  # compiled kernels, by code and settings
        self.notes: dict[Any, Any] = {}  # what the layers above keep about it; none of it refers back to it
        ENGINES.add(self)
        # A finaliser must not touch GL, so a forgotten engine's back end waits for the next one to start.
        self._unclosed = finalize(self, _forget, backend)
        while _forgotten:
            with suppress(IndexError):  # another thread was quicker
                _forgotten.pop().close()

    def perform(self, work: Callable[..., T], *args: Any) -> T:
        """`work(*args)` alone on this engine. However it ends, the pool's books are right afterwards."""
        with self.lock:
            if self.ended is not None:
                raise self.ended[0](self.ended[1])
            if self.refusal is not None and (refusal := self.refusal()) is not None:
                raise BackendError(refusal)
            if self.state:
                if self.state == WORKING:
                    return self._reenter(work, args)
                self._repair()
            try:
                self.replays.latest = None
                self.state = WORKING
                pool = self.pool
                if self.replays.streak:
                    self.replays.forget(pool)
                if pool.dropped:
                    pool.collect()
                pool.lent.clear()
                result = work(*args)
                if pool.spare is not None:
                    pool.put_away_spare()
                self.state = IDLE  # not in a `finally`, whose first line Ctrl-C could skip
            except BaseException as error:
                self.state = DAMAGED
                self.recover(error, _is_orderly(error))
                raise
            return result

    def recover(self, error: BaseException, orderly: bool) -> None:
        """Mend the books after work has raised."""
        if not self._ended_by(error):
            self._repair(orderly)

    def _repair(self, orderly: bool = False) -> None:
        try:
            self.state = WORKING
            self.replays.forget(self.pool)
            if orderly:
                self.pool.take_back()
            else:
                self.pool.repair()
            self.state = IDLE
        except BaseException as error:
            self.state = DAMAGED
            self._ended_by(error)
            raise

    def _ended_by(self, error: BaseException) -> bool:
        if isinstance(error, ContextLostError) and error._just_happened:
            self.ended = ContextLostError, str(error)
        return self.ended is not None

    def _reenter(self, work: Callable[..., T], args: tuple[Any, ...]) -> T:
        if not self.backend.runs_function:  # there it is someone at a breakpoint, looking at a texture
            raise BackendError("a finaliser or signal handler used the GPU in the middle of another call")
        return work(*args)

    def release(self, reference: Reference) -> None:
        """End a reference now, or if a call is under way, before the next one.

        This may be a finaliser inside that very call, or inside a call on another GPU, so it must not wait.
        """
        self.pool.dropped.append(reference)
        if self.state != WORKING:
            self.catch_up()

    def catch_up(self) -> None:
        """Bring the counts up to date with the handles that were dropped."""
        with self.lock:
            if self.state == WORKING or self.ended is not None or self._refused():
                return
            if self.pool.dropped or self.replays.streak or self.state == DAMAGED:
                self.perform(self.pool.collect)

    def _refused(self) -> str | None:
        return None if self.refusal is None else self.refusal()

    def settle(self) -> None:
        self.backend.collect()
        self.verdicts.settle()

    def read(self, storage: Storage, kernel: str = profiling.TRANSFERS, out: Array | None = None) -> Array:
        """The storage's values, or the fault that spoiled them. A profile charges the kernel for it."""
        if not profiling.active:
            return self._read(storage, out)
        time, values = profiling.seconds(self.backend.finish, self._read, storage, out)
        profiling.charge(kernel, read=time, bytes_read=values.nbytes)
        return values

    def _read(self, storage: Storage, out: Array | None) -> Array:
        if out is not None:
            self.raise_fault(storage)  # first, so that a fault leaves the caller's array as it was
            return self.backend.read(storage.buffer, storage.footprint, out)
        values = self.backend.read(storage.buffer, storage.footprint)
        self.raise_fault(storage)
        return values

    def raise_fault(self, storage: Storage) -> None:
        """Raise the fault that spoiled the storage's values, if there is one."""
        verdict = storage.verdict
        if verdict is not None:
            if not verdict.settled:
                self.settle()
            if verdict.failure is not None:
                raise verdict.failure.report()

    def finish(self) -> None:
        self.backend.finish()
        self.settle()
        self.verdicts.raise_unreported()

    def trim(self) -> None:
        self.pool.shrink(0)
        self.backend.batch(self.backend.programs.shrink)
        self.backend.trim()

    def memory(self) -> Memory:
        with self.lock:
            self.catch_up()
            pool = self.pool
            return Memory(
                textures=len(pool.references()),
                bytes_in_use=pool.bytes_in_use,
                bytes_pooled=pool.bytes_pooled,
                peak_bytes=pool.peak_bytes,
                allocations=pool.allocations,
                reuses=pool.reuses,
                clones=pool.clones,
                programs=len(self.backend.programs),
            )

    def end(self, error: type[BackendError], message: str) -> None:
        """Free everything. From now on, using the engine or its textures raises that error."""
        with self.lock:
            if self.state == WORKING:
                raise BackendError("a GPU cannot be reset or destroyed from inside one of its own calls")
            # On the host's own thread, a context that is not current has most likely gone with its window.
            if self.ended is None and threading.get_ident() != self._maker and (refusal := self._refused()):
                raise BackendError(refusal)
            self.ended = error, message
            self.replays.forget(self.pool)
            self.families.clear()
            self.notes.clear()
            self.pool.close()
            if self._unclosed.detach():
                self.backend.close()


def _forget(backend: Backend) -> None:
    _forgotten.append(backend)
    backend.abandon()


def _is_orderly(error: BaseException) -> bool:
    """A fault or a refusal comes between changes to the books. Anything else may have come inside one."""
    return isinstance(error, GpuKernError) and not isinstance(error, BackendError | MemoryError)


def _after_fork() -> None:
    """The thread that held a lock does not exist in the child, and a GL driver's threads do not either."""
    _forgotten.clear()
    for engine in ENGINES:
        engine.lock = threading.RLock()
        engine.replays.latest = None
        if not engine.backend.survives_fork:
            engine.ended = BackendError, FORKED
            engine._unclosed.detach()
        if engine.state:
            engine.state = DAMAGED


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
