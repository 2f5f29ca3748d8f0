"""The arguments that a kernel writes to: which values may be such, and which may share memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from operator import setitem
from typing import Any

import numpy as np

from gpukern_transpiler.types import MAX_RANK, STORED_TYPES

from ..core.form import Array
from ..core.named_rows import NamedRows
from ..errors import ArgumentError
from ..pictures.decode import is_picture
from ..runtime.handle import Handle, Holder, handle_of
from .held import Held, held
from .host_arrays import HostArray
from .plans import Plan

_MOST_WORK = 10**5  # in deciding whether two views overlap, which in general is NP-complete


class Target(HostArray):
    """A NumPy array that a kernel writes to. Its `values` are the caller's own, however they are laid out."""

    __slots__ = ()

    @property
    def is_plain(self) -> bool:
        """Whether it can serve a routine as a buffer."""
        return self.values.flags.carray and self.values.dtype.isnative


def as_target(value: Any) -> Target | Held | None:
    """None if a kernel cannot write to it."""
    if unwritable(value):
        return None
    if not isinstance(value, np.ndarray):
        return held(value, is_written=True)
    schema = value.schema() if type(value) is NamedRows else None
    element = STORED_TYPES.get(value.dtype) or STORED_TYPES[value.dtype.newbyteorder("=")]
    return Target(np.asarray(value), element, schema=schema)


def unwritable(value: Any) -> str | None:
    """Why a kernel cannot write to it: the rest of a sentence about it, and a line with a hint."""
    if not isinstance(value, np.ndarray):
        return held(value).refusal() if isinstance(value, Holder) else _not_an_array(value)
    if not value.flags.writeable:
        return "is a read-only array\npass a writable one, such as its `.copy()`"
    if type(value) is not np.ndarray and hasattr(value, "mask"):
        return "is a masked array\npass its `.data`, if the mask does not matter"
    dtype = value.dtype
    if dtype not in STORED_TYPES and (
        dtype.kind not in "iufc" or dtype.newbyteorder("=") not in STORED_TYPES
    ):
        return f"holds {dtype} data\nthe widest types that can be written are float64 and complex128"
    if value.ndim > MAX_RANK + 1:
        return f"has {value.ndim} axes\nthe limit is {MAX_RANK}, and one for vectors"
    if not value.flags.forc and _overlaps_itself(value):
        return "is a view whose elements may share memory\npass its `.copy()`"
    return None


def _not_an_array(value: Any) -> str:
    if handle_of(value) is not None:
        return "is a texture, whose values never change\npass its `.to_array()`, or return the new values"
    if is_picture(value):
        return "is a picture\npass `np.array(picture)`"
    if isinstance(value, list | tuple | range | HostArray):
        return "is a sequence, of which a kernel gets only a copy\nmake it an array first, with `np.array`"
    return (
        f"is a {type(value).__name__}, of which a kernel may get only a copy\n"
        "pass a NumPy array, or a view that shares its memory, such as a tensor's `.numpy()`"
    )


def _overlaps_itself(array: Array) -> bool:
    """No view that slicing and transposing can make does."""
    reach = array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride < reach:
            return True
        reach += stride * (length - 1)
    return False


def also_read(plan: Plan, operands: Sequence[Handle | HostArray | Held]) -> list[int]:
    """The written arrays that another parameter reads. Two that are both written must not overlap."""
    found = []
    for number in plan.written:
        for other, operand in enumerate(operands):
            if other == number or plan.inputs[other] is None or not _overlap(operands[number], operand):
                continue
            if other in plan.written:
                first, second = (plan.program.arrays[n].name for n in (number, other))
                raise ArgumentError(
                    f"kernel {plan.program.name} writes to both `{first}` and `{second}`, which share memory "
                    "in this call, so the writes could race.\n"
                    "Hint: pass the array once, and write to it through that one parameter."
                )
            if number not in found:
                found.append(number)
    return found


def _overlap(a: Handle | HostArray | Held, b: Handle | HostArray | Held) -> bool:
    if isinstance(a, Held) or isinstance(b, Held):
        return isinstance(a, Held) and isinstance(b, Held) and a.overlaps(b)
    if isinstance(a, Handle) or isinstance(b, Handle):
        return isinstance(a, Handle) and isinstance(b, Handle) and a.reference.storage is b.reference.storage
    return share_memory(a.given, b.given)


def share_memory(a: Array, b: Array) -> bool:
    if not np.may_share_memory(a, b):
        return False
    try:
        return np.shares_memory(a, b, _MOST_WORK)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def assignments(arrays: Sequence[Array], values: Sequence[Array]) -> Iterator[None]:
    """`deque(this, 0)` makes them all in one call into C, so Ctrl-C cannot come between two."""
    return map(setitem, arrays, repeat(...), values)  # type: ignore[arg-type]


@contextmanager
def restored_on_error(operands: Sequence[Handle | HostArray | Held]) -> Iterator[None]:
    """For several calls whose writes stand or fall together."""
    arrays = [operand.values for operand in operands if type(operand) is Target]
    undo = assignments(arrays, [array.copy() for array in arrays])
    try:
        yield
    except BaseException:
        deque(undo, 0)
        raise
