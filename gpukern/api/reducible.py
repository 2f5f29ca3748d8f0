"""A texture's reductions."""

from __future__ import annotations

from typing import Any, TypeAlias

from ..errors import ArgumentError
from ..runtime.handle import Face, face_for

Axes: TypeAlias = int | tuple[int, ...] | None

_NUMPY_ONLY = ("dtype", "out", "initial", "where")


class Reducible(Face):
    """Each method gives what the array method of its name does, and reads back only that.

    With `pipeline` the result stays a texture. NumPy's functions call these methods; if they pass a `dtype`,
    `out`, `initial` or `where`, the whole texture is read back and NumPy does the work.
    """

    __slots__ = ()

    def sum(self, axis: Axes = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any) -> Any:
        """The total, of everything or along `axis`. That of integers is exact, as int64 or uint64."""
        return self._reduce("sum", axis, keepdims, pipeline, numpy)

    def mean(self, axis: Axes = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any) -> Any:
        """The average, of everything or along `axis`."""
        return self._reduce("mean", axis, keepdims, pipeline, numpy)

    def min(self, axis: Axes = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any) -> Any:
        """The smallest element, or NaN if there is one."""
        return self._reduce("min", axis, keepdims, pipeline, numpy)

    def max(self, axis: Axes = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any) -> Any:
        """The largest element, or NaN if there is one."""
        return self._reduce("max", axis, keepdims, pipeline, numpy)

    def argmin(
        self, axis: int | None = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any
    ) -> Any:
        """The index of the first NaN, else of the first smallest element."""
        return self._reduce("argmin", axis, keepdims, pipeline, numpy)

    def argmax(
        self, axis: int | None = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any
    ) -> Any:
        """The index of the first NaN, else of the first largest element."""
        return self._reduce("argmax", axis, keepdims, pipeline, numpy)

    def any(self, axis: Axes = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any) -> Any:
        """Whether some element is not zero."""
        return self._reduce("any", axis, keepdims, pipeline, numpy)

    def all(self, axis: Axes = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any) -> Any:
        """Whether no element is zero."""
        return self._reduce("all", axis, keepdims, pipeline, numpy)

    def _reduce(self, name: str, axis: Axes, keepdims: bool, pipeline: bool, numpy: dict[str, Any]) -> Any:
        from ..algorithms.reduce import reduce  # here, to keep it out of start-up

        for option in numpy:
            if option not in _NUMPY_ONLY:
                raise ArgumentError(f"{name} takes `axis`, `keepdims` and `pipeline`, not `{option}`")
        self._reduced(name)
        given = {option: value for option, value in numpy.items() if value is not None}
        if not given:
            result = reduce(name, self._handle, axis, keepdims, pipeline)
            return face_for(type(self), result) if pipeline else result
        if pipeline:
            raise ArgumentError(f"`{next(iter(given))}` is left to NumPy, so it cannot go with pipeline=True")
        return getattr(self._handle.to_array(), name)(axis=axis, keepdims=keepdims, **given)

    def _reduced(self, name: str) -> None:
        """Called before the reduction of that name."""
