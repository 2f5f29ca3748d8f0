"""A texture's reductions."""

from __future__ import annotations

from typing import Any, TypeAlias

from .errors import ArgumentError

Axes: TypeAlias = int | tuple[int, ...] | None

_NUMPY_ONLY = ("dtype", "out", "initial", "where")


class Reducible:
    """Each method gives what the array method of its name does, and reads back only that.

    With `pipeline` the result stays a texture. NumPy's functions call these methods; if they pass a `dtype`,
    `out`, `initial` or `where`, the whole texture is read back and NumPy does the work.
    """

    __slots__ = ()

    def sum(self, axis: Axes = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any) -> Any:
        """The total, of everything or along `axis`. That of integers is exact, as int64 or uint64."""
        return _reduce("sum", self, axis, keepdims, pipeline, numpy)

    def mean(self, axis: Axes = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any) -> Any:
        """The average, of everything or along `axis`."""
        return _reduce("mean", self, axis, keepdims, pipeline, numpy)

    def min(self, axis: Axes = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any) -> Any:
        """The smallest element, or NaN if there is one."""
        return _reduce("min", self, axis, keepdims, pipeline, numpy)

    def max(self, axis: Axes = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any) -> Any:
        """The largest element, or NaN if there is one."""
        return _reduce("max", self, axis, keepdims, pipeline, numpy)

    def argmin(
        self, axis: int | None = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any
    ) -> Any:
        """The index of the first NaN, else of the first smallest element."""
        return _reduce("argmin", self, axis, keepdims, pipeline, numpy)

    def argmax(
        self, axis: int | None = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any
    ) -> Any:
        """The index of the first NaN, else of the first largest element."""
        return _reduce("argmax", self, axis, keepdims, pipeline, numpy)

    def any(self, axis: Axes = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any) -> Any:
        """Whether some element is not zero."""
        return _reduce("any", self, axis, keepdims, pipeline, numpy)

    def all(self, axis: Axes = None, *, keepdims: bool = False, pipeline: bool = False, **numpy: Any) -> Any:
        """Whether no element is zero."""
        return _reduce("all", self, axis, keepdims, pipeline, numpy)


def _reduce(
    name: str, texture: Any, axis: Axes, keepdims: bool, pipeline: bool, numpy: dict[str, Any]
) -> Any:
    from .algorithms.reduce import reduce  # here, because the algorithms are built on textures

    for option in numpy:
        if option not in _NUMPY_ONLY:
            raise ArgumentError(f"{name} takes `axis`, `keepdims` and `pipeline`, not `{option}`")
    texture._reduced(name)
    given = {option: value for option, value in numpy.items() if value is not None}
    if not given:
        return reduce(name, texture, axis, keepdims, pipeline)
    if pipeline:
        raise ArgumentError(f"`{next(iter(given))}` is left to NumPy, so it cannot go with pipeline=True")
    return getattr(texture.to_array(), name)(axis=axis, keepdims=keepdims, **given)
