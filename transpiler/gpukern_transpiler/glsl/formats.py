"""How a shader takes the elements of each stored type out of texels, and puts them in."""

from __future__ import annotations

from collections.abc import Sequence

from ..types import Type
from .layout import Format
from .spellings import from_bits, from_texel, to_bits, type_name, word_count


def kind(format: Format) -> str:
    """What goes before `vec4`, `sampler2D` or `image2D`."""
    return "" if format.normalised else "u"


def image_format(format: Format) -> str:
    return f"rgba{8 * format.channel_bytes}{'' if format.normalised else 'ui'}"


def stored(format: Format, texel: str) -> str:
    """A `uvec4` as an output of this format takes it."""
    return f"gk_to_fractions({texel})" if format.normalised else texel


def texel_numbers(element: Type, format: Format, texel: str) -> tuple[str, list[str]]:
    """The declaration of a variable for a fetched texel, and its numbers. Each has a field for its name."""
    carrier = element.carrier
    if word_count(carrier) == 2:
        return f"uvec4 {{}} = {texel};", [from_bits(carrier, f"{{}}.{pair}") for pair in ("xy", "zw")]
    spare = 32 - 8 * format.channel_bytes
    texel = f"gk_from_fractions({texel})" if format.normalised else texel
    if spare and element.is_float:
        numbers = f"gk_from_halves({texel})"
    elif spare and element.is_signed:
        numbers = f"ivec4({texel} << {spare}) >> {spare}"
    else:
        numbers = from_texel(carrier, texel)
    return f"{type_name(carrier, 4)} {{}} = {numbers};", [f"{{}}.{component}" for component in "xyzw"]


def plane_texels(element: Type, numbers: Sequence[str | None]) -> list[str]:
    """The texel of each plane, for the parts of four elements. None stands for padding."""
    carrier, (channel_bytes, planes, *_) = element.carrier, Format.of(element)
    padding = "0u" if word_count(carrier) == 1 else "0u, 0u"
    words = [padding if number is None else to_bits(carrier, number) for number in numbers]
    each = len(words) // planes
    texels = [f"uvec4({', '.join(words[start : start + each])})" for start in range(0, len(words), each)]
    if channel_bytes < 4 and element.is_float:
        return [f"gk_to_halves({texels[0]})"]
    if channel_bytes < 4 and element.is_signed:  # a target would saturate the sign's bits, not drop them
        return [f"{texels[0]} & {256**channel_bytes - 1}u"]
    return texels


def word_texel(format: Format, word: str) -> str:
    """A texel whose first four bytes are those of a word."""
    bits = 8 * format.channel_bytes
    if bits == 32:
        return f"uvec4({word})"
    shifts = ", ".join(str(k * bits % 32) for k in range(4))
    return stored(format, f"(uvec4({word}) >> uvec4({shifts})) & {2**bits - 1}u")
