"""Fourier transforms of any length along one axis, as passes that only gather. None of them scales.

This is Stockham's algorithm. After some passes a line holds transforms of length `done`, of the subsequences
that take every `apart`-th element: frequency k of subsequence m is at `k * apart + m`. A pass merges `radix`
of them. Neighbours in a line then share their twiddles and their texels, as long as four divides `apart`.
A length with a large prime factor becomes a convolution, by Bluestein's algorithm.

Twiddles are computed where they are used, which is cheaper than a fetch and leaves no table on the device.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from gpukern_transpiler.formulas.expressions import Value, where
from gpukern_transpiler.types import C64, C128, Type

from ..core.form import Form, Shape, form_of
from ..lazy.elementwise import Function, apply
from ..lazy.moves import filled, update, view
from ..lazy.nodes import REMEMBERED, Lowerer, Node, Parts, Position, number
from ..lazy.reductions import loop
from ..lazy.windows import Window, strides_of
from .host_fourier import Transform
from .roots import conjugate, minus, plus, root, square_modulo, times
from .stages import Formula, Pass, Reader, either, line_of

_LARGEST_RADIX = 61


def with_length(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])


def shortened(node: Node, axis: int, length: int) -> Node:
    return view(node, Window(with_length(node.form.shape, axis, length), strides_of(node.form.shape)))


def transformed(node: Node, transforms: Sequence[Transform], scale: float) -> Node:
    """The transforms in turn, and then the scale. The node is real or complex, and not empty."""
    for name, axis, length in transforms:
        node = _fitted(node, axis, length // 2 + 1 if name == "irfft" else length)
        if name == "rfft":
            node = from_real(node, axis)
        elif name == "irfft":
            node = to_real(node, axis, length)
        else:
            node = transform(node, axis, -1 if name == "fft" else 1)
    element = node.form.element
    return node if scale == 1 else apply(_scaling(element), node, number(scale, element.carrier))


def _fitted(node: Node, axis: int, length: int) -> Node:
    """Cut, or padded with zeros."""
    if length <= node.form.shape[axis]:
        return shortened(node, axis, length)
    shape = with_length(node.form.shape, axis, length)
    zeros = filled(shape, number(0, node.form.element))
    return update(zeros, Window(node.form.shape, strides_of(shape)), node)


@cache
def _scaling(element: Type) -> Function:
    def scaled(x: Any, factor: Value) -> Parts:
        return times(x if element.is_complex else (x,), (factor,))

    return Function("fft", element, np.multiply, scaled)


def transform(node: Node, axis: int, sign: int) -> Node:
    """The sums of x[j] * exp(sign * 2 pi i * j * k / n). The node is real or complex."""
    radices, direction = _radices(node.form.shape[axis]), number(sign, node.form.element.carrier)
    if radices is None:
        return _by_convolution(node, axis, direction)
    if not radices and not node.form.element.is_complex:
        return Node(_widening(node.form), (node,))
    done = 1
    for radix in radices:
        node = Node(_merging(node.form, axis, done, radix), (node, direction))
        done *= radix
    return node


@lru_cache(REMEMBERED)
def _widening(form: Form) -> Pass:
    def widened(to: Lowerer, position: Position, read: Reader) -> list[Parts]:
        (real,) = read(position)
        return [(real, real.like(0))]

    return _pass(form, 0, form.shape[0], widened)


def from_real(node: Node, axis: int) -> Node:
    """The first half of the forward transform. Pairs of real numbers go through it as complex ones."""
    length = node.form.shape[axis]
    if length % 2 or length == 2:
        return shortened(transform(node, axis, -1), axis, length // 2 + 1)
    half = transform(Node(_pairing(node.form, axis), (node,)), axis, -1)
    return Node(_untangling(half.form, axis, length // 2, -1), (half,))


def to_real(node: Node, axis: int, length: int) -> Node:
    """The backward transform of a Hermitian line of that length, whose first half is given."""
    node = node if node.form.element.is_complex else Node(_widening(node.form), (node,))
    if length % 2 or length == 2:
        whole = transform(Node(_mirroring(node.form, axis, length), (node,)), axis, 1)
        return Node(_unpairing(whole.form, axis, 0), (whole,))
    half = transform(Node(_untangling(node.form, axis, length // 2, 1), (node,)), axis, 1)
    return Node(_unpairing(half.form, axis, 1), (half,))


@lru_cache(REMEMBERED)
def _radices(length: int) -> tuple[int, ...] | None:
    """The odd ones come first, so that four divides `apart` for as long as it can."""
    radices = []
    for odd in range(3, _LARGEST_RADIX + 1, 2):
        while length % odd == 0:
            radices.append(odd)
            length //= odd
    if length & (length - 1):
        return None
    if (bits := length.bit_length() - 1) == 1:
        return (*radices, 2)
    fours = -bits % 3
    return (*radices, *[8] * ((bits - 2 * fours) // 3), *[4] * fours)


def _complex(element: Type) -> Type:
    return C128 if element.carrier.is_wide else C64


def _pass(form: Form, axis: int, length: int, formula: Formula, passes: int = 0) -> Pass:
    result = form_of(with_length(form.shape, axis, length), _complex(form.element))
    return Pass("fft", result, formula, passes=passes, is_kept=False)


def _block_width(form: Form, axis: int, length: int) -> int:
    """4 if indexes are best written as a texel and a lane, so that the lanes are seen to share fetches."""
    return 4 if axis == len(form.shape) - 1 and length % 4 == 0 else 1


def _split(index: Value, width: int) -> tuple[Value, Value]:
    return (index >> 2, index & 3) if width == 4 else (index, index.like(0))


def _divided(to: Lowerer, index: Value, by: int, shifts: bool) -> tuple[Value, Value]:
    quotient = index >> to.size(by.bit_length() - 1) if shifts else index.apply("floordiv", to.size(by))
    return quotient, index - quotient * to.size(by)


@lru_cache(REMEMBERED)
def _merging(form: Form, axis: int, done: int, radix: int) -> Pass:
    length, real = form.shape[axis], form.element.carrier
    apart, shifts = length // (done * radix), length & (length - 1) == 0
    width = _block_width(form, axis, apart)

    def merged(to: Lowerer, position: Position, read: Reader, direction: Reader) -> list[Parts]:
        line, (sign,), (block, lane) = (
            line_of(read, position, axis),
            direction(()),
            _split(position[axis], width),
        )
        if apart == 1:
            k, m, step = block, to.constant(0), to.constant(1)
        else:
            (k, m), step = _divided(to, block, apart // width, shifts), to.size(apart // width)
        first = _divided(to, k, done, shifts)[1] * (to.size(radix) if radix % 2 else radix)

        def term(r: Value) -> Parts:
            return line(((first + r) * step + m) * width + lane)

        def twiddle(r: Value) -> Parts:
            cos, sin = root(k, r, to.size(done * radix), real)
            return cos, sin * sign

        def added(r: Value, total: Parts) -> Parts:
            return plus(total, times(term(r + 1), twiddle(r + 1)))

        if radix % 2:
            return [loop(to, to.size(radix) - 1, (*term(to.constant(0)), sign.like(0))[:2], added)]
        terms = [term(to.constant(r)) for r in range(radix)]
        while half := len(terms) // 2:
            factor = twiddle(to.constant(half))
            terms = [plus(a, times(b, factor)) for a, b in zip(terms[:half], terms[half:], strict=True)]
        return terms

    return _pass(form, axis, length, merged, radix * (radix % 2))


@lru_cache(REMEMBERED)
def _pairing(form: Form, axis: int) -> Pass:
    def paired(to: Lowerer, position: Position, read: Reader) -> list[Parts]:
        line = line_of(read, position, axis)
        return [(*line(position[axis] * 2), *line(position[axis] * 2 + 1))]

    return _pass(form, axis, form.shape[axis] // 2, paired)


@lru_cache(REMEMBERED)
def _unpairing(form: Form, axis: int, shift: int) -> Pass:
    """Both parts of each element in turn if `shift` is 1, and only the real ones if it is 0."""

    def unpaired(to: Lowerer, position: Position, read: Reader) -> list[Parts]:
        real, imag = line_of(read, position, axis)(position[axis] >> shift)
        return [(where((position[axis] & shift) == 0, real, imag),)]

    shape = with_length(form.shape, axis, form.shape[axis] << shift)
    return Pass("fft", form_of(shape, form.element.carrier), unpaired, is_kept=False)


@lru_cache(REMEMBERED)
def _untangling(form: Form, axis: int, half: int, sign: int) -> Pass:
    """From the transform of the pairs to that of the real line if `sign` is -1, and back if it is 1."""
    width = _block_width(form, axis, half)

    def untangled(to: Lowerer, position: Position, read: Reader) -> list[Parts]:
        line, k, blocks = line_of(read, position, axis), position[axis], to.size(half // width)
        block, lane = _split(k, width)
        places = [(block, lane), (blocks - block - lane.apply("min", 1), (4 - lane) & 3)]
        if sign < 0:
            places = [(where(own == blocks, 0, own), within) for own, within in places]
        a, b = (line(own * width + within) for own, within in places)
        if sign > 0:
            a, b = ((real, where(k == 0, 0, imag)) for real, imag in (a, b))
        cos, sin = root(k, to.constant(1), blocks * (2 * width), form.element.carrier)
        total = plus(plus(a, conjugate(b)), times(minus(a, conjugate(b)), (-sin, cos * sign)))
        return [total if sign > 0 else times(total, (cos.like(0.5),))]

    return _pass(form, axis, half + (sign < 0), untangled)


@lru_cache(REMEMBERED)
def _mirroring(form: Form, axis: int, length: int) -> Pass:
    def mirrored(to: Lowerer, position: Position, read: Reader) -> list[Parts]:
        k, other = position[axis], to.size(length) - position[axis]
        real, imag = line_of(read, position, axis)(k.apply("min", other))
        return [(real, where((k == 0) | (k == other), 0, where(k > other, -imag, imag)))]

    return _pass(form, axis, length, mirrored)


def _by_convolution(node: Node, axis: int, direction: Node) -> Node:
    """As 2jk = j**2 + k**2 - (k - j)**2, a transform is a convolution between two products with a chirp."""
    form, length = node.form, node.form.shape[axis]
    padded = 1 << (2 * length - 2).bit_length()
    chirp = Node(_chirp(_complex(form.element), length, padded), (direction,))
    spectrum = transform(Node(_weighting(form, axis, length, padded, True), (node, chirp)), axis, -1)
    product = Node(
        _weighting(spectrum.form, axis, padded, padded, False), (spectrum, transform(chirp, 0, -1))
    )
    convolved = transform(product, axis, 1)
    return Node(_weighting(convolved.form, axis, length, length, True), (convolved, chirp))


@lru_cache(REMEMBERED)
def _chirp(element: Type, length: int, padded: int) -> Pass:
    """exp(-sign * pi i * j**2 / length), for j on both sides of zero."""

    def chirp(to: Lowerer, position: Position, direction: Reader) -> list[Parts]:
        j, period = position[0].apply("min", to.size(padded) - position[0]), to.size(length) * 2
        cos, sin = root(square_modulo(j, period, element.carrier), j.like(1), period, element.carrier)
        return [either(j < to.size(length), (cos, -sin * direction(())[0]), (cos.like(0),) * 2)]

    return Pass("fft", form_of((padded,), element), chirp)


@lru_cache(REMEMBERED)
def _weighting(form: Form, axis: int, given: int, length: int, by_chirp: bool) -> Pass:
    """So many elements, and then zeros, times the chirp's conjugate or else its normalised spectrum."""

    def weighted(to: Lowerer, position: Position, read: Reader, weights: Reader) -> list[Parts]:
        k, count = position[axis], to.size(given)
        weight = weights((k,))
        weight = conjugate(weight) if by_chirp else times(weight, (1 / count.to(weight[0].type),))
        if given == length:
            return [times(read(position), weight)]
        product = times(line_of(read, position, axis)(k.apply("min", count - 1)), weight)
        return [either(k < count, product, (weight[0].like(0),) * 2)]

    return _pass(form, axis, length, weighted)
