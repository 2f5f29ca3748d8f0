"""Stockham's Fourier transform, for lengths with small factors, as passes that only gather.

After some passes a line holds transforms of length `done`, of the subsequences that take every `apart`-th
element: frequency k of subsequence m is at `k * apart + m`. A pass merges `radix` of them. Neighbours in a
line then share their twiddles and their texels, as long as four divides `apart`.

Fetches cost most, so between passes a line lies in several arrays, its *banks*, and an element of a pass
makes a whole butterfly, with a result for each bank. A part of the line does not keep to one bank: it moves
on to the next wherever the following pass moves on to its next term. So that pass reads each bank just once.

Twiddles are computed where they are used, which is cheaper than a fetch and leaves no table on the device.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from gpukern_transpiler.formulas.expressions import Value
from gpukern_transpiler.types import C64, C128, INDEX

from ..core.form import Form, Shape, form_of
from ..lazy.nodes import REMEMBERED, Lowerer, Node, Parts, Position, number
from ..lazy.reductions import loop
from .roots import minus, plus, root, times
from .stages import Line, Pass, Reader, chosen, either, line_of

_LARGEST_RADIX = 61
_SHORTEST_BANKED = 64  # the power of two in a length


def with_length(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])


def complex_form(form: Form, axis: int, length: int) -> Form:
    return form_of(with_length(form.shape, axis, length), C128 if form.element.carrier.is_wide else C64)


def block_width(form: Form, axis: int, length: int) -> int:
    """4 if indexes are best written as a texel and a lane, so that the lanes are seen to share fetches."""
    return 4 if axis == len(form.shape) - 1 and length % 4 == 0 else 1


def split(index: Value, width: int) -> tuple[Value, Value]:
    return (index >> 2, index & 3) if width == 4 else (index, index.like(0))


def joined(block: Value, lane: Value | int, width: int = 4) -> Value:
    return block.apply("quad") + lane if width == 4 else block


@lru_cache(REMEMBERED)
def radices_of(length: int) -> tuple[int, ...] | None:
    """None if a factor is too large. Odd ones come first, so that four divides `apart` while it can."""
    radices = []
    for odd in range(3, _LARGEST_RADIX + 1, 2):
        while length % odd == 0:
            radices.append(odd)
            length //= odd
    if length & (length - 1):
        return None
    if (bits := length.bit_length() - 1) == 1:
        return (*radices, 2)
    eights = bits % 2
    return (*radices, *[8] * eights, *[4] * ((bits - 3 * eights) // 2))


def merged(node: Node, axis: int, direction: Node) -> Node:
    """The transform, if its length has `radices_of`."""
    banks = [node]
    for operations, sizes in _passes(node.form, axis):
        operands = direction, *sizes, *banks
        banks = [Node(operation, operands) for operation in operations]
    return banks[0]


@lru_cache(REMEMBERED)
def _passes(form: Form, axis: int) -> list[tuple[list[Pass], list[Node]]]:
    """One for each radix. Sizes are operands, so that others need no other program."""
    length, passes, given, done = form.shape[axis], [], 1, 1
    radices = radices_of(length) or ()
    most = 1 if length % _SHORTEST_BANKED else 2 if form.element.carrier.is_wide else 4  # in eight targets
    for radix, following in zip(radices, [*radices[1:], 0], strict=True):
        apart = length // (done * radix)
        width, count = block_width(form, axis, apart), most if following else 1
        if radix % 2:
            operations, sizes = [_odd(complex_form(form, axis, length), axis, width)], [radix, apart // width]
        else:
            result = complex_form(form, axis, length // count)
            operations = _even(result, axis, radix, width, given, count, not following)
            blocks = apart // width, max(apart // (width * (following or 1)), 1)
            sizes = [each.bit_length() - 1 for each in blocks]
        passes.append((operations, [number(size, INDEX) for size in (done, *sizes)]))
        given, done = len(operations), done * radix
    return passes


def _divided(index: Value, by: Value) -> tuple[Value, Value]:
    quotient = index.apply("natural_div", by)
    return quotient, index - quotient * by


def _twiddle(k: Value, length: Value, sign: Value, term: Value) -> Parts:
    cos, sin = root(k, term, length, sign.type)
    return cos, sin * sign


def _rotated(items: Sequence[Parts], by: Value) -> list[Parts]:
    """Item k is the one that was at `k + by`. There are 1, 2 or 4."""
    items = list(items)
    for step in range(1, len(items) // 2 + 1):
        moved = items[step:] + items[:step]
        items = [either((by & step) != 0, a, b) for a, b in zip(moved, items, strict=True)]
    return items


def _terms(lines: Sequence[Line], part: Value, count: int, index: Callable[[Value], Value]) -> list[Parts]:
    """So many terms from that part of a line. Term n is at `index(n)`, in the bank `part + n`."""
    terms, last = [], len(lines) - 1
    for first in range(0, count, len(lines)):
        terms += _rotated([line(index(((k - part) & last) + first)) for k, line in enumerate(lines)], part)
    return terms


def _butterfly(terms: Sequence[Parts], sign: Value) -> list[Parts]:
    """The transform of 1, 2 or 4 terms."""
    if len(terms) < 4:
        return [plus(*terms), minus(*terms)] if len(terms) == 2 else list(terms)
    (a, b), (c, (real, imag)) = _butterfly(terms[::2], sign), _butterfly(terms[1::2], sign)
    turned = -imag * sign, real * sign
    return [plus(a, c), plus(b, turned), minus(a, c), minus(b, turned)]


@lru_cache(REMEMBERED)
def _even(form: Form, axis: int, radix: int, width: int, given: int, count: int, is_last: bool) -> list[Pass]:
    """A pass from `given` banks to `count` of them."""
    by_texels = is_last and given > 1 and axis == len(form.shape) - 1

    def merge(to: Lowerer, position: Position, *operands: Reader) -> list[Parts]:
        (sign,), (done,), (shift,), (next_shift,) = (read(()) for read in operands[:4])
        lines, in_part = [line_of(read, position, axis) for read in operands[4:]], done >> (given // 2)
        if by_texels:
            # Each lane merges one texel, and the banks take turns with those.
            k, (block, lane) = position[axis], split(position[axis], 4)
            part, row = _divided(block, in_part >> 2)

            def term(r: int) -> Parts:
                return chosen(lane, _terms(lines, part, 4, lambda n: joined(row * 4 + n, r)))

            terms = list(map(term, range(radix)))
        else:
            block, lane = split(position[axis], width)
            k = block if is_last else block >> shift
            part, row = _divided(k, in_part)

            def index(n: Value) -> Value:
                if is_last:
                    return (joined(row * (radix // 4), 0) if radix > 2 else row * 2) + n
                return joined(((row * radix + n - k) << shift) + block, lane, width)

            terms = _terms(lines, part, radix, index)
        terms, twiddle = (
            [(*each, sign.like(0))[:2] for each in terms],
            partial(_twiddle, k, done * radix, sign),
        )
        while (half := len(terms) // 2) >= count:
            factor = twiddle(to.constant(half))
            terms = [plus(a, times(b, factor)) for a, b in zip(terms[:half], terms[half:], strict=True)]
        terms[1:] = [times(term, twiddle(to.constant(n))) for n, term in enumerate(terms[1:], 1)]
        return _rotated(_butterfly(terms, sign), -(block >> next_shift))

    # Fused into a shift or a reduction, the lanes of a texel would no longer share their fetches.
    return [Pass("fft", form, merge, bank, is_kept=count > 1 or by_texels) for bank in range(count)]


@lru_cache(REMEMBERED)
def _odd(form: Form, axis: int, width: int) -> Pass:
    def merge(to: Lowerer, position: Position, *operands: Reader) -> list[Parts]:
        (sign,), (done,), (radix,), (step,) = (read(()) for read in operands[:4])
        line, (block, lane) = line_of(operands[4], position, axis), split(position[axis], width)
        k, m = _divided(block, step)
        first = _divided(k, done)[1] * radix

        def term(n: Value) -> Parts:
            return line(joined((first + n) * step + m, lane, width))

        def added(n: Value, total: Parts) -> Parts:
            return plus(total, times(term(n + 1), _twiddle(k, done * radix, sign, n + 1)))

        start = (*term(to.constant(0)), sign.like(0))[:2]
        return [loop(to, radix.apply("min", _LARGEST_RADIX) - 1, start, added)]

    return Pass("fft", form, merge, passes=_LARGEST_RADIX, is_kept=False)
