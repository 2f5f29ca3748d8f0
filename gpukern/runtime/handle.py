"""An array on a device, as the layers below the API pass it around."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

from ..core import containers, profiling
from ..core.form import Array, Form
from ..core.levels import read_as_colours
from ..core.origin import ORDINARY, Origin
from ..core.sites import Site, describe
from ..errors import DeletedTextureError, StaleTextureError
from ..storage.storage import Reference, Storage
from .engine import Engine
from .ownership import hand_over, open_scope

_new = object.__new__


class DrawnOver(NamedTuple):
    """Why a mutable kernel's previous result ended."""

    kernel: str
    site: Site


class Handle:
    """A form, and a reference to the storage that holds the values and the verdict on them.

    Made by `new_handle`. The reference ends when the handle is ended or dropped. `storage`, `computed`,
    `share` and `clear` are for work that `Engine.perform` runs.
    """

    __slots__ = ("__weakref__", "engine", "form", "origin", "reference")
    engine: Engine
    form: Form
    origin: Origin  # set only on pictures, and not on all
    reference: Reference

    @property
    def ended(self) -> bool:
        """Whether it holds nothing: it was deleted, drawn over, or lost with its engine."""
        return self.reference.end_reason is not None or self.reference.storage is None

    def storage(self) -> Storage:
        """Its storage, whose values may be still to compute. If it has none, the error says why."""
        reference, engine = self.reference, self.engine
        reason = reference.end_reason
        if reason is None and reference.storage is not None:
            return reference.storage
        site = reference.site
        what = f"this {self.form} texture" + (f", made at {describe(site)}," if site else "")
        if isinstance(reason, DrawnOver):
            raise StaleTextureError(
                f"{what} was drawn over by a later call of kernel {reason.kernel}, at "
                f"{describe(reason.site)}.\nHint: give the kernel immutable=True, or clone() the texture "
                "before calling the kernel again."
            )
        if reason is None and engine.ended is not None:
            raise engine.ended[0](engine.ended[1])
        raise DeletedTextureError(f"{what} {reason or 'was released by the garbage collector'}")

    def computed(self) -> Storage:
        """Its storage, with a buffer."""
        self.storage().compute()
        return self.storage()

    def to_array(self, out: Array | None = None) -> Array:
        """Its values, in a new array or in `out`, which is C-contiguous and of its dtype and shape."""
        form = self.form
        if form.picture and form.element.is_integer:
            return read_as_colours(self.stored_values, form, out)
        return self.stored_values(out)

    def stored_values(self, out: Array | None = None) -> Array:
        """As `to_array`, but a picture that is stored as integers gives those."""
        values: Array = self.engine.perform(self.engine.backend.batch, self._read, out)
        return values

    def _read(self, out: Array | None) -> Array:
        storage = self.computed()
        return self.engine.read(storage, getattr(storage.writer, "kernel", profiling.TRANSFERS), out)

    def count_sharers(self) -> int:
        """How many live handles, with this one, refer to its storage."""
        with self.engine.lock:
            self.engine.catch_up()
            storage = self.reference.storage
            if storage is None or self.ended:
                return 0
            return sum(reference.site is not None for reference in list(storage.references))

    def share(self, site: Site) -> Handle:
        """Another handle on the same storage, which no kernel will draw over."""
        twin = new_handle(self.engine, self.storage(), site)
        twin.reference.pinned = True
        if self.form.picture:
            twin.origin = getattr(self, "origin", ORDINARY)
        return twin

    def clear(self) -> None:
        """Make its values zeros, in storage of its own if others share the present one."""
        storage, reference, engine = self.computed(), self.reference, self.engine
        own = storage if len(storage.references) == 1 else engine.pool.acquire(storage.footprint)
        engine.backend.zero(own.buffer)
        own.verdict, reference.pinned = None, True
        if own is not storage:
            own.references.add(reference)
            reference.storage = own
            storage.references.discard(reference)

    def end(self, reason: str) -> None:
        """`reason` completes the sentence "this texture ...", in the error for any later use."""
        reference = self.reference
        reference.end_reason = reference.end_reason or reason
        if reference.storage is not None:
            self.engine.release(reference)


class Face:
    """The base of the public classes that each wrap one handle, such as `Texture`."""

    __slots__ = ("_handle",)
    _handle: Handle


F = TypeVar("F", bound=Face)


def face_for(kind: type[F], handle: Handle) -> F:
    """Users cannot make a face themselves, so its `__init__` is not called."""
    face = _new(kind)
    face._handle = handle
    return face


def handle_of(value: object) -> Handle | None:
    """The handle that `value` is or wraps."""
    return value._handle if isinstance(value, Face) else value if type(value) is Handle else None


class Holder:
    """The base of `Array`. Its cell has a handle's `end`, and its `reference` if a scope owns it."""

    __slots__ = ("_cell",)
    _cell: Any

    def _as_operand(self, is_written: bool) -> Any:
        """See calls/held.py."""
        raise NotImplementedError


def owned_in(value: object) -> Iterator[Any]:
    """The handles, and the cells of arrays, in containers of any depth: all that a scope can end."""
    for item in containers.walk(value):
        if (owned := item._cell if isinstance(item, Holder) else handle_of(item)) is not None:
            yield owned


def refer(holder: object, engine: Engine, storage: Storage, site: Site | None) -> Reference:
    """It ends when `holder` is dropped. With no `site` it is gpukern's own, and no count shows it."""
    reference = Reference(holder, engine.pool.on_drop)
    reference.storage = storage
    reference.site = site
    reference.scope = reference.end_reason = None
    reference.pinned = False
    storage.references.add(reference)
    return reference


def new_handle(engine: Engine, storage: Storage, site: Site) -> Handle:
    """It belongs to the scope that is open, if there is one."""
    handle = _new(Handle)
    handle.engine = engine
    handle.form = storage.footprint.form
    handle.reference = refer(handle, engine, storage, site)
    if (owner := open_scope.get()) is not None:
        hand_over(handle.reference, owner)
    return handle
