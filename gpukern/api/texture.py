"""The public face of an array that lives on the device."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ..core.form import Array, Form, Shape
from ..core.levels import to_bytes
from ..core.named_rows import position_of, row_of, with_names
from ..core.origin import Origin
from ..core.sites import caller
from ..errors import ArgumentError, KernelValueError
from ..pictures.canvas import Picture
from ..pictures.origins import origin_on
from ..pictures.units import BYTES, COLOURS, Units, computing_with
from ..runtime.handle import DrawnOver, Handle, face_for
from ..runtime.waiting import off_the_loop
from .aliases import TextureAliases
from .arithmetic import Arithmetic
from .reducible import Reducible

if TYPE_CHECKING:
    from ..pictures.rasters import Raster

_new = object.__new__


class Texture(Picture, Reducible, Arithmetic, TextureAliases):
    """An array on the device: a pipelined kernel's result, or what `upload` made.

    Its storage goes back to the pool when the last handle on it is deleted or dropped.
    """

    __slots__ = ("__weakref__", "_units")
    _units: Units  # unset until a picture is first computed with

    def __init__(self) -> None:
        raise TypeError("textures come from gpukern.upload(array) and from kernels with pipeline=True")

    @property
    def shape(self) -> Shape:
        return self._handle.form.shape

    @property
    def ndim(self) -> int:
        return len(self._handle.form.shape)

    @property
    def size(self) -> int:
        return self._handle.form.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._handle.form.dtype

    @property
    def nbytes(self) -> int:
        """Of its values, as in NumPy. `memory()` counts the padding too."""
        return self.size * self.dtype.itemsize

    @property
    def deleted(self) -> bool:
        """Whether this handle holds nothing: it was deleted, or drawn over."""
        return self._handle.ended

    @property
    def ref_count(self) -> int:
        """How many live handles share this one's storage; 0 if it holds nothing."""
        return self._handle.count_sharers()

    def to_array(self, out: Array | None = None) -> Array:
        """Its values, in a new array. A picture gives float32 colours, unclamped.

        Given `out`, a C-contiguous array of its shape and dtype, it fills that and allocates nothing.
        """
        if out is None:
            return with_names(self._handle.to_array(), self._handle.form)
        self._handle.to_array(_fit_to_fill(out, self._handle.form))
        return out

    async def to_array_async(self, out: Array | None = None) -> Array:
        """`to_array`, leaving the event loop free while the device works."""
        return await off_the_loop(self._handle.engine, partial(self.to_array, out))

    def _pixels(self) -> Array:
        if not self._handle.form.picture or self.ndim != 3:
            raise ArgumentError(
                f"this {self._handle.form} texture is not a picture.\n"
                "Hint: read it with to_array(), or draw it with a kernel that has graphical=True."
            )
        return to_bytes(self._handle.stored_values())

    def _origin(self) -> Origin:
        return origin_on(self._handle)

    def _content(self) -> Raster | Array:
        from ..pictures.rasters import Raster  # here, to keep it out of start-up

        if not self._handle.form.picture:
            return self._handle.to_array()
        if self.ndim != 3:
            raise ArgumentError(f"this {self._handle.form} texture is not one picture, but several")
        return Raster(self._handle.stored_values(), self._origin())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a texture's values are on the device, so they cannot be had without a copy")
        if self._handle.form.picture and (function := computing_with()):
            self._used(BYTES, function)
        values = (
            to_bytes(self._handle.stored_values()) if self._handle.form.picture else self._handle.to_array()
        )
        return values if dtype is None else values.astype(dtype, copy=False)

    @property
    def __array_wrap__(self) -> NoReturn:
        """Only by asking for this does a ufunc differ from `np.asarray`. Its result stays NumPy's own."""
        if self._handle.form.picture and (function := computing_with("a NumPy function")):
            self._used(BYTES, function)
        raise AttributeError("a texture has no __array_wrap__")

    def _used(self, unit: str, use: str) -> None:
        if self._handle.form.picture:
            self._seen().add(unit, use)

    def _seen(self) -> Units:
        if not hasattr(self, "_units"):
            self._units = Units()
        return self._units

    def _reduced(self, name: str) -> None:
        if name in ("sum", "mean", "min", "max"):  # the others' results have no unit
            self._used(COLOURS, f"`{name}`")

    def _computed_with(self) -> None:
        self._used(COLOURS, "arithmetic on the device")

    def _compared(self, other: object) -> None:
        if self._handle.form.picture:
            self._seen().compare(other)

    def __getitem__(self, index: Any) -> Any:
        """Index `np.asarray(self)`. Each use reads the whole texture back."""
        self._used(BYTES, "indexing")
        return self.__array__()[index]

    if not TYPE_CHECKING:  # or any misspelt attribute would pass

        def __getattr__(self, name: str) -> Array:
            """A field of the named tuples that its rows are. Like indexing, it reads the texture back."""
            row = None if name.startswith("_") else row_of(self._handle.form)
            if row is None or position_of(row, name) is None:
                return object.__getattribute__(self, name)
            return getattr(self.to_array(), name)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a texture of one number has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(self.__array__())

    def __float__(self) -> float:
        return float(self.__array__())

    def __complex__(self) -> complex:
        return complex(self.__array__())

    def __int__(self) -> int:
        return int(self.__array__())

    def __format__(self, spec: str) -> str:
        return format(self.__array__(), spec) if spec else repr(self)

    def reshape(self, *shape: int | Sequence[int]) -> Texture:
        """A new texture with the same values in another shape, copied on the device. One length may be -1."""
        from ..algorithms.reshape import reshape  # here, to keep it out of start-up

        return face_for(Texture, reshape(self._handle, shape[0] if len(shape) == 1 else shape))

    def ravel(self) -> Texture:
        """`reshape(-1)`."""
        return self.reshape(-1)

    def clone(self) -> Texture:
        """Another handle on the same storage. Nothing is copied, and no kernel will draw over it."""
        handle = self._handle
        return face_for(Texture, handle.engine.perform(handle.share, caller()))

    def clear(self) -> None:
        """Make this handle all zeros. Its clones keep their values."""
        self._handle.engine.perform(self._handle.clear)

    def delete(self) -> None:
        """Give up this handle's reference. Deleting it again does nothing."""
        self._handle.end("was deleted")

    def __enter__(self) -> Texture:
        self._handle.storage()
        return self

    def __exit__(self, *exception: object) -> None:
        self.delete()

    def __copy__(self) -> Texture:
        return self.clone()

    def __deepcopy__(self, memo: object) -> Texture:
        return self.clone()

    def _repr_png_(self) -> bytes | None:
        return (
            super()._repr_png_()
            if self._handle.form.picture and self.ndim == 3 and not self.deleted
            else None
        )

    def __repr__(self) -> str:
        stale = isinstance(self._handle.reference.end_reason, DrawnOver)
        state = "stale" if stale else "deleted" if self.deleted else f"on {self._handle.engine.backend.mode}"
        return f"<Texture {self._handle.form}, {state}>"


def _fit_to_fill(out: object, form: Form) -> Array:
    """The plain array in `out`, if the values can go straight into its memory."""
    hint = f"\nHint: make it once, with np.empty({form.shape}, np.{form.dtype.type.__name__})."
    if not isinstance(out, np.ndarray) or hasattr(out, "mask"):
        raise ArgumentError(f"`out` is a NumPy array, not {type(out).__name__}.{hint}")
    if out.dtype != form.dtype:
        raise ArgumentError(f"`out` has dtype {out.dtype}, but the texture has {form.dtype}.{hint}")
    if out.shape != form.shape:
        raise KernelValueError(f"`out` has shape {out.shape}, but the texture has {form.shape}.{hint}")
    if not out.flags.writeable:
        raise KernelValueError(f"`out` is read-only.{hint}")
    if not out.flags.c_contiguous:
        raise KernelValueError(f"`out` is not C-contiguous, so it cannot be filled without a copy.{hint}")
    return np.asarray(out)


def as_result(value: Any) -> Any:
    """What users get for a lower layer's result: a texture for a handle, and anything else as it is."""
    if type(value) is not Handle:
        return value
    texture = _new(Texture)  # `face_for`, without the cost of a call
    texture._handle = value
    return texture
