"""What textures and canvases can do as the arrays that they read back as."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from numbers import Number
from typing import Any

import numpy as np

from .form import Array


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: Readable, other: Any) -> Any:
        if isinstance(other, Readable):
            other._compared(self)
            other = other.__array__()
        elif not isinstance(other, Number | np.generic | np.ndarray | list | tuple):
            return NotImplemented
        self._compared(other)
        return compare(self.__array__(), other)

    return method


class Readable:
    """Each of these reads all the values, as `np.asarray(self)` does."""

    __slots__ = ()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        raise NotImplementedError

    def _compared(self, other: object) -> None:
        """Called before its values are compared with `other`."""

    @property
    def __array_interface__(self) -> dict[str, Any]:
        """For `Image.fromarray`, which knows no other protocol. Given strides, it then calls `tobytes`."""
        values = self.__array__()
        return {**values.__array_interface__, "strides": values.strides, "data": values}

    def __dlpack__(self, **options: Any) -> Any:
        if options.pop("copy", None) is False:
            raise BufferError(f"the values of a {type(self).__name__} cannot be had without a copy")
        return self.__array__().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        """The host, where its values are read back to."""
        return 1, 0

    def tobytes(self) -> bytes:
        """The bytes of `np.asarray(self)`."""
        return self.__array__().tobytes()

    def tolist(self) -> Any:
        """`np.asarray(self)`, as nested lists."""
        return self.__array__().tolist()

    def __iter__(self) -> Iterator[Any]:
        return iter(self.__array__())

    def __reversed__(self) -> Iterator[Any]:
        return reversed(self.__array__())

    def __contains__(self, value: object) -> bool:
        return value in self.__array__()

    # Python's own `==` would say, with no error, that a texture of zeros is not equal to 0.
    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    __hash__ = object.__hash__
