"""A handle on values that live on the device."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from . import profiling
from .aliases import TextureAliases
from .engine import Engine
from .errors import ArgumentError, DeletedTextureError, StaleTextureError
from .form import Array, Form, Shape
from .ownership import hand_over, open_scope
from .pictures.canvas import Picture, to_bytes
from .pictures.units import BYTES, COLOURS, Units, computing_with
from .pool import Claim, Storage
from .reducible import Reducible
from .sites import Site, caller, describe
from .waiting import off_the_loop


class DrawnOver(NamedTuple):
    """The fate of a mutable kernel's previous result."""

    kernel: str
    site: Site


class Texture(Picture, Reducible, TextureAliases):
    """An array on the device: a pipelined kernel's result, or what `upload` made.

    Its storage goes back to the pool when the last handle on it is deleted or dropped.
    """

    __slots__ = ("__weakref__", "_claim", "_engine", "_form", "_units")
    _claim: Claim
    _engine: Engine
    _form: Form
    _units: Units  # unset until a picture is first computed with

    def __init__(self) -> None:
        raise TypeError("textures come from gpukern.upload(array) and from kernels with pipeline=True")

    @property
    def shape(self) -> Shape:
        return self._form.shape

    @property
    def ndim(self) -> int:
        return len(self._form.shape)

    @property
    def size(self) -> int:
        return self._form.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._form.element.dtype

    @property
    def nbytes(self) -> int:
        """Of its values, as in NumPy. `memory()` counts the padding too."""
        return self.size * self.dtype.itemsize

    @property
    def deleted(self) -> bool:
        """Whether this handle holds nothing: it was deleted, or drawn over."""
        return self._claim.fate is not None or self._claim.storage is None

    @property
    def ref_count(self) -> int:
        """How many live handles share this one's storage; 0 if it holds nothing."""
        with self._engine.lock:
            self._engine.catch_up()
            storage = self._claim.storage
            if storage is None or self.deleted:
                return 0
            return sum(claim.site is not None for claim in list(storage.claims))

    def _storage(self) -> Storage:
        """Its storage, which inside `combine` may not have been drawn yet."""
        claim = self._claim
        if claim.fate is None and claim.storage is not None:
            return claim.storage
        what = f"this {self._form} texture" + (f", made at {describe(claim.site)}," if claim.site else "")
        if isinstance(claim.fate, DrawnOver):
            raise StaleTextureError(
                f"{what} was drawn over by a later call of kernel {claim.fate.kernel}, at "
                f"{describe(claim.fate.site)}.\nHint: give the kernel immutable=True, or clone() the texture "
                "before calling the kernel again."
            )
        if claim.fate is None and self._engine.ended is not None:
            raise self._engine.ended[0](self._engine.ended[1])
        raise DeletedTextureError(f"{what} {claim.fate or 'was released by the garbage collector'}")

    def _drawn(self) -> Storage:
        if (recipe := self._storage().recipe) is not None:
            recipe.draw()
        return self._storage()

    def _read(self) -> Array:
        storage = self._drawn()
        return read_back(self._engine, storage, getattr(storage.writer, "kernel", profiling.TRANSFERS))

    def to_array(self) -> Array:
        """Its values, in a new array. A picture gives float32 colours, unclamped."""
        engine = self._engine
        values: Array = engine.perform(engine.backend.batch, self._read)
        return values

    async def to_array_async(self) -> Array:
        """`to_array`, leaving the event loop free while the device works."""
        return await off_the_loop(self._engine, self.to_array)

    def _pixels(self) -> Array:
        if not self._form.picture or self.ndim != 3:
            raise ArgumentError(
                f"this {self._form} texture is not a picture.\n"
                "Hint: read it with to_array(), or draw it with a kernel that has graphical=True."
            )
        return to_bytes(self.to_array())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a texture's values are on the device, so they cannot be had without a copy")
        if self._form.picture and (function := computing_with()):
            self._used(BYTES, function)
        values = to_bytes(self.to_array()) if self._form.picture else self.to_array()
        return values if dtype is None else values.astype(dtype, copy=False)

    @property
    def __array_wrap__(self) -> NoReturn:
        """Only by asking for this does a ufunc differ from `np.asarray`. Its result stays NumPy's own."""
        if self._form.picture and (function := computing_with("a NumPy function")):
            self._used(BYTES, function)
        raise AttributeError("a texture has no __array_wrap__")

    def _used(self, unit: str, use: str) -> None:
        if self._form.picture:
            self._seen().add(unit, use)

    def _seen(self) -> Units:
        if not hasattr(self, "_units"):
            self._units = Units()
        return self._units

    def _reduced(self, name: str) -> None:
        if name in ("sum", "mean", "min", "max"):  # the others' results have no unit
            self._used(COLOURS, f"`{name}`")

    def _compared(self, other: object) -> None:
        if self._form.picture:
            self._seen().compare(other)

    def __getitem__(self, index: Any) -> Any:
        """Index `np.asarray(self)`. Each use reads the whole texture back."""
        self._used(BYTES, "indexing")
        return self.__array__()[index]

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a texture of one number has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(self.__array__())

    def __float__(self) -> float:
        return float(self.__array__())

    def __int__(self) -> int:
        return int(self.__array__())

    def __format__(self, spec: str) -> str:
        return format(self.__array__(), spec) if spec else repr(self)

    def reshape(self, *shape: int | Sequence[int]) -> Texture:
        """A new texture with the same values in another shape, copied on the device. One length may be -1."""
        from .algorithms.reshape import reshape  # here, because the algorithms are built on textures

        return reshape(self, shape[0] if len(shape) == 1 else shape)

    def ravel(self) -> Texture:
        """`reshape(-1)`."""
        return self.reshape(-1)

    def clone(self) -> Texture:
        """Another handle on the same storage. Nothing is copied, and no kernel will draw over it."""
        site = caller()

        def share() -> Texture:
            twin = make_texture(self._engine, self._storage(), site)
            twin._claim.pinned = True
            return twin

        return self._engine.perform(share)

    def clear(self) -> None:
        """Make this handle all zeros. Its clones keep their values."""
        self._engine.perform(self._clear)

    def _clear(self) -> None:
        storage, claim, engine = self._drawn(), self._claim, self._engine
        own = storage if len(storage.claims) == 1 else engine.pool.acquire(storage.footprint)
        engine.backend.zero(own.buffer)
        own.verdict, claim.pinned = None, True
        if own is not storage:
            own.claims.add(claim)
            claim.storage = own
            storage.claims.discard(claim)

    def delete(self) -> None:
        """Give up this handle's reference. Deleting it again does nothing."""
        self._end("was deleted")

    def _end(self, fate: str) -> None:
        claim = self._claim
        claim.fate = claim.fate or fate
        if claim.storage is not None:
            self._engine.release(claim)

    def __enter__(self) -> Texture:
        self._storage()
        return self

    def __exit__(self, *exception: object) -> None:
        self.delete()

    def __reduce__(self) -> Any:
        from .transport import reduce_texture  # here, because unpickling needs the default GPU

        return reduce_texture(self)

    def __copy__(self) -> Texture:
        return self.clone()

    def __deepcopy__(self, memo: object) -> Texture:
        return self.clone()

    def _repr_png_(self) -> bytes | None:
        return super()._repr_png_() if self._form.picture and self.ndim == 3 and not self.deleted else None

    def __repr__(self) -> str:
        stale = isinstance(self._claim.fate, DrawnOver)
        state = "stale" if stale else "deleted" if self.deleted else f"on {self._engine.backend.mode}"
        return f"<Texture {self._form}, {state}>"


_new = object.__new__


def make_claim(holder: object, engine: Engine, storage: Storage, site: Site | None) -> Claim:
    """It ends when `holder` is dropped. With no `site` it is gpukern's own, and no count shows it."""
    claim = Claim(holder, engine.pool.dropped.append)
    claim.storage = storage
    claim.site = site
    claim.scope = claim.fate = None
    claim.pinned = False
    storage.claims.add(claim)
    return claim


def make_texture(engine: Engine, storage: Storage, site: Site | None) -> Texture:
    texture = _new(Texture)
    texture._engine = engine
    texture._form = storage.footprint.form
    texture._claim = make_claim(texture, engine, storage, site)
    owner = open_scope.get()
    if owner is not None and site is not None:
        hand_over(texture._claim, owner)
    return texture


def read_back(engine: Engine, storage: Storage, kernel: str) -> Array:
    """`engine.read`, with its cost charged to a kernel if anyone is profiling."""
    if not profiling.active:
        return engine.read(storage)
    time, values = profiling.seconds(engine.backend.finish, engine.read, storage)
    profiling.charge(kernel, read=time, bytes_read=values.nbytes)
    return values
