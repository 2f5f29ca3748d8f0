"""Fourier transforms of any length, and of real numbers, in terms of those that `butterflies.py` makes.

A length with a large prime factor becomes a convolution, by Bluestein's algorithm.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from gpukern_transpiler.formulas.expressions import Value, where
from gpukern_transpiler.types import Type

from ..core.form import Form, form_of
from ..lazy.elementwise import Function, apply
from ..lazy.moves import filled, update, view
from ..lazy.nodes import REMEMBERED, Lowerer, Node, Parts, Position, number
from ..lazy.windows import Window, strides_of
from .butterflies import block_width, complex_form, joined, merged, radices_of, split, with_length
from .host_fourier import Transform
from .roots import conjugate, minus, plus, root, square_modulo, times
from .stages import Formula, Pass, Reader, either, line_of

_CONVOLUTION_FETCHES = 40  # the cost of a convolution, for each of its elements
_LARGE = 2**16  # elements, for which the cheaper way is worth more programs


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
    form, length = node.form, node.form.shape[axis]
    radices, direction = radices_of(length), number(sign, form.element.carrier)
    if radices is None:
        return _by_convolution(node, axis, direction)
    lanes = 4 if axis == len(form.shape) - 1 and length % 4 else 1  # that fetch for themselves
    fetches = lanes * sum(radix for radix in radices if radix % 2)
    if form.size >= _LARGE and fetches * length > _CONVOLUTION_FETCHES * _padded(length):
        return _by_convolution(node, axis, direction)
    return merged(node, axis, direction) if radices else _as_complex(node)


def _padded(length: int) -> int:
    return 1 << (2 * length - 2).bit_length()


def _as_complex(node: Node) -> Node:
    return node if node.form.element.is_complex else Node(_widening(node.form), (node,))


@lru_cache(REMEMBERED)
def _widening(form: Form) -> Pass:
    def widened(to: Lowerer, position: Position, read: Reader) -> list[Parts]:
        (real,) = read(position)
        return [(real, real.like(0))]

    return _only_moving(_pass(form, 0, form.shape[0], widened))


def from_real(node: Node, axis: int) -> Node:
    """The first half of the forward transform. Pairs of real numbers go through it as complex ones."""
    length = node.form.shape[axis]
    if length % 2 or length == 2:
        return shortened(transform(node, axis, -1), axis, length // 2 + 1)
    half = transform(Node(_pairing(node.form, axis), (node,)), axis, -1)
    return Node(_untangling(half.form, axis, length // 2, -1), (half,))


def to_real(node: Node, axis: int, length: int) -> Node:
    """The backward transform of a Hermitian line of that length, whose first half is given."""
    node = _as_complex(node)
    if length % 2 or length == 2:
        whole = transform(Node(_mirroring(node.form, axis, length), (node,)), axis, 1)
        return Node(_unpairing(whole.form, axis, 0), (whole,))
    half = transform(Node(_untangling(node.form, axis, length // 2, 1), (node,)), axis, 1)
    return Node(_unpairing(half.form, axis, 1), (half,))


def _pass(form: Form, axis: int, length: int, formula: Formula) -> Pass:
    return Pass("fft", complex_form(form, axis, length), formula, is_kept=False)


def _only_moving(operation: Pass) -> Pass:
    """As a view is, it is then part of whatever reads it."""
    operation.cost = 0
    return operation


@lru_cache(REMEMBERED)
def _pairing(form: Form, axis: int) -> Pass:
    def paired(to: Lowerer, position: Position, read: Reader) -> list[Parts]:
        line, (block, lane) = line_of(read, position, axis), split(position[axis], width)
        first = joined(block * 2 + (lane >> 1), (lane & 1) * 2) if width == 4 else block * 2
        return [(*line(first), *line(first + 1))]

    width = block_width(form, axis, form.shape[axis] // 2)
    return _only_moving(_pass(form, axis, form.shape[axis] // 2, paired))


@lru_cache(REMEMBERED)
def _unpairing(form: Form, axis: int, shift: int) -> Pass:
    """Both parts of each element in turn if `shift` is 1, and only the real ones if it is 0."""

    def unpaired(to: Lowerer, position: Position, read: Reader) -> list[Parts]:
        line = line_of(read, position, axis)
        if shift and block_width(form, axis, form.shape[axis]) == 4:
            block, lane = split(position[axis], 4)
            first = joined(block >> 1, lane >> 1)
            real, imag = either((block & 1) == 0, line(first), line(first + 2))
        else:
            real, imag = line(position[axis] >> shift)
        return [(where((position[axis] & shift) == 0, real, imag),)]

    shape = with_length(form.shape, axis, form.shape[axis] << shift)
    return Pass("fft", form_of(shape, form.element.carrier), unpaired, is_kept=False)


@lru_cache(REMEMBERED)
def _untangling(form: Form, axis: int, half: int, sign: int) -> Pass:
    """From the transform of the pairs to that of the real line if `sign` is -1, and back if it is 1."""
    width = block_width(form, axis, half)

    def untangled(to: Lowerer, position: Position, read: Reader) -> list[Parts]:
        line, k, blocks = line_of(read, position, axis), position[axis], to.size(half // width)
        block, lane = split(k, width)
        places = [(block, lane), (blocks - block - lane.apply("min", 1), (4 - lane) & 3)]
        if sign < 0:
            places = [(where(own == blocks, 0, own), within) for own, within in places]
        a, b = (line(joined(own, within, width)) for own, within in places)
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
    padded = _padded(length)
    chirp = Node(_chirp(complex_form(form, axis, length).element, length, padded), (direction,))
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
