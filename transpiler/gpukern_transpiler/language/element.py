"""The names that belong to the element being computed: `thread`, `constants`, `color` and the draws."""

from __future__ import annotations

import math
import operator
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import GpuKernError
from .distributions import DRAWS, split_size, standard_normal
from .vectors import Vector, flatten, ivec2, ivec3, vec4


class OutsideKernelError(GpuKernError, RuntimeError):
    """A name that only has a meaning inside a kernel was used outside one."""


@dataclass(slots=True)
class Element:
    """Where a kernel's own function has got to, in dev mode."""

    shape: tuple[int, ...]
    constants: Mapping[str, Any]
    draw: Callable[[int, int], float]  # the random number for a flat index and a count of earlier draws
    index: tuple[int, ...] = ()
    flat_index: int = 0
    draws: int = 0
    color: vec4 | None = None


class _Running(threading.local):
    element: Element | None = None


_running = _Running()


@contextmanager
def running(element: Element) -> Iterator[None]:
    """Let this thread see `element`. Calls nest, since a debugger's prompt may run another kernel."""
    outer, _running.element = _running.element, element
    try:
        yield
    finally:
        _running.element = outer


def _element(name: str) -> Element:
    element = _running.element
    if element is None:
        raise OutsideKernelError(
            f"{name} only has a meaning inside a running kernel. Call the function through "
            'gpukern.kernel(...); to step through it as plain Python, use GPU(mode="dev")'
        )
    return element


def _coordinate(name: str, axis: int) -> int:
    index = _element(name).index
    return index[-1 - axis] if axis < len(index) else 0


class Thread:
    """The position of the element that this run of the kernel computes."""

    __slots__ = ()

    @property
    def x(self) -> int:
        """The position along the output's last axis: the column."""
        return _coordinate("thread.x", 0)

    @property
    def y(self) -> int:
        """The position along the axis before the last: the row, 0 at the top."""
        return _coordinate("thread.y", 1)

    @property
    def z(self) -> int:
        """The position along the third axis from the end."""
        return _coordinate("thread.z", 2)

    @property
    def xy(self) -> ivec2:
        """`ivec2(thread.x, thread.y)`, as in a shader. Index with its components: `a[p.y, p.x]`."""
        return ivec2(self.x, self.y)

    @property
    def xyz(self) -> ivec3:
        """`ivec3(thread.x, thread.y, thread.z)`."""
        return ivec3(self.x, self.y, self.z)

    @property
    def index(self) -> tuple[int, ...]:
        """The whole position, in NumPy's order: `a[thread.index]` is this element of `a`."""
        return _element("thread.index").index

    @property
    def shape(self) -> tuple[int, ...]:
        """The output's shape, in NumPy's order."""
        return _element("thread.shape").shape

    def __repr__(self) -> str:
        element = _running.element
        return "thread" if element is None else f"thread(index={element.index}, shape={element.shape})"

    def __reduce__(self) -> str:
        return "thread"


class Constants:
    """The kernel's `constants` setting, by name: `constants.size`."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and _running.element is None:  # a tool is probing for a protocol
            raise AttributeError(name)
        try:
            return _element(f"constants.{name}").constants[name]
        except KeyError:
            raise AttributeError(f"the kernel has no constant named {name!r}") from None

    def __repr__(self) -> str:
        element = _running.element
        return "constants" if element is None else f"constants({', '.join(element.constants)})"

    def __reduce__(self) -> str:
        return "constants"


thread = Thread()
constants = Constants()


def color(
    r: float | Vector | Sequence[float],
    g: float | None = None,
    b: float | None = None,
    a: float | None = None,
) -> None:
    """Set this pixel of a graphical kernel: `color(r, g, b, a=1.0)` or `color(vector)`, from 0 to 1.

    One number is a grey. The last call wins.
    """
    _element("color()").color = opaque([part for part in (r, g, b, a) if part is not None])


def opaque(parts: Sequence[Any]) -> vec4:
    """A colour from one, three or four channels; a missing alpha is 1."""
    channels = flatten(parts)
    if len(channels) == 1:
        channels *= 3
    if len(channels) not in (3, 4):
        raise TypeError(f"a colour has 1, 3 or 4 channels, not {len(channels)}")
    return vec4(*channels) if len(channels) == 4 else vec4(*channels, 1.0)


def random() -> float:
    """A number from 0 up to but not including 1, new for each draw, element and call.

    The kernel's `seed` setting makes the sequence repeatable, and it is the same in every mode.
    """
    element = _element("random()")
    element.draws += 1
    return element.draw(element.flat_index, element.draws - 1)


def normal() -> float:
    """A number from the standard normal distribution. It takes two draws of `random()`."""
    _element("normal()")
    return float(standard_normal(_Stream(double=False)))


@dataclass(slots=True)
class _Stream:
    double: bool
    math: Any = math

    def random(self) -> float:
        return random()

    def integer(self, n: Any) -> int:
        return operator.index(n)

    def require(self, holds: Any, cause: str) -> None:
        if not holds:
            raise ValueError(cause)


def plain_draw(module: str, name: str, double: bool, /, *args: Any, **keywords: Any) -> Any:
    """What a function that `global_draw` knows does in a kernel: a number, or else a NumPy array."""
    args, keywords, lengths = split_size(module, name, args, keywords)
    size = lengths[0] if len(lengths) == 1 else lengths or None
    given = [np.asarray(value) for value in (*args, *keywords.values())]
    shape = np.broadcast_shapes(*[value.shape for value in given]) if size is None else size
    columns = [np.broadcast_to(value, shape).ravel().tolist() for value in given]
    items = []
    for k in range(int(np.prod(shape))):
        numbers = [column[k] for column in columns]
        named = dict(zip(keywords, numbers[len(args) :], strict=True))
        items.append(DRAWS[module][name](_Stream(double), *numbers[: len(args)], **named))
    return items[0] if shape == () else np.reshape(items, shape)
