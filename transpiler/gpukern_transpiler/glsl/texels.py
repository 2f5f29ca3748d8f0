"""What the IR gains once it is about texels: the fetch of one, and identities on indexes into them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from .. import ir
from ..building.algebra import Operations, is_op, simplify, split_offset
from ..building.builder import Builder
from ..intrinsics import Intrinsic
from ..types import I32, INDEX, Type
from .layout import Format

_LARGEST_QUAD_OFFSET = 2**28
_DEEPEST_SUM = 4  # operations
_TWO = ir.const(I32, 2)


@dataclass(eq=False, repr=False, slots=True)
class Fetch(ir.TargetOp):
    """The numbers in a texel of one plane of `Program.arrays[array]`. `args` are its column and its row."""

    array: int
    plane: int
    weight: ClassVar[int] = 16


def fetch_texel(
    build: Builder, element: Type, array: int, column: ir.Value, row: ir.Value
) -> list[ir.Variable]:
    """The parts of its four elements, in turn. `prune` drops the fetch of a plane that is not used."""
    planes = Format.of(element).planes

    def make(plane: int) -> Fetch:
        results = tuple(ir.Variable(element.carrier) for _ in range(4 * element.parts // planes))
        return Fetch((column, row), results, build.span, array, plane)

    fetched = (build.add_once((array, plane, column, row), partial(make, plane)) for plane in range(planes))
    return [number for numbers in fetched for number in numbers]


def texel_builder() -> Builder:
    """A builder that also knows in which texel, and in which word of it, `quad(t) + constant` lies."""
    return Builder(_simplify)


def _simplify(build: Operations, intrinsic: Intrinsic, args: tuple[ir.Value, ...]) -> ir.Value | None:
    simpler, name, last = simplify(build, intrinsic, args), intrinsic.name, args[-1]
    if simpler is not None or type(last) is not ir.Const or not last.type.is_integer:
        return simpler
    if ((name == "lt" and last.value == 0) or (name == "eq" and last.value < 0)) and _is_natural(args[0]):
        return ir.FALSE
    return _texel_or_word(build, name, args[0]) if (name, last.value) in (("shr", 2), ("and", 3)) else None


def _is_natural(index: ir.Value) -> bool:
    """Whether it is in a texel's own four places, which a clamp at the low edge cannot move."""
    base, offset = split_offset(index)
    return bool(is_op(base, "quad")) and 0 <= offset < 4


def _texel_or_word(build: Operations, name: str, index: ir.Value) -> ir.Value | None:
    """`index >> 2` or `index & 3`, for a multiple of four plus a constant. This is what lets lanes share.

    Only for one or two quads does the shift undo the multiplication, since any other multiple could wrap.
    """
    base, offset = split_offset(index)
    if type(base) is not ir.Op or abs(offset) > _LARGEST_QUAD_OFFSET:
        return None
    if base.type is not INDEX or not _is_multiple_of_four(base):
        return None
    if name == "and":
        return ir.const(I32, offset & 3)
    terms = base.args if base.name in ("add", "sub") else (base,)
    quarters = [quarter for term in terms for quarter in is_op(term, "quad")]
    if len(quarters) < len(terms):
        # Within one texel, the constant cannot make the sum wrap.
        return (
            build.op("shr", build.op("add", base, ir.const(I32, offset & -4)), _TWO) if offset & 3 else None
        )
    texel = build.op(base.name, *quarters) if len(quarters) == 2 else quarters[0]
    return build.op("add", texel, ir.const(I32, offset >> 2))


def _is_multiple_of_four(value: ir.Value, depth: int = 0) -> bool:
    if type(value) is ir.Const:
        return bool(value.value % 4 == 0)
    if type(value) is not ir.Op or depth > _DEEPEST_SUM:
        return False
    if value.name in ("add", "sub", "mul", "and"):
        enough = all if value.name in ("add", "sub") else any
        return enough(_is_multiple_of_four(arg, depth + 1) for arg in value.args)
    return value.name == "quad"
