"""Between numbers as they lie in memory and their carriers."""

from __future__ import annotations

from collections.abc import Callable

from ..types import Type
from .library import Library
from .writer import Register, Writer, element_of, stored_element_of


class Conversions:
    def __init__(self, out: Writer, library: Library) -> None:
        self.out, self.library = out, library

    def widen(self, raw: Register, type: Type) -> Register:
        """The carrier of numbers that were stored as `type`."""
        if type.bits >= 32 or type.is_bool:
            return self.out.from_stored(raw, type)
        return self._converted(self.library.widen, raw, type, element_of(type.carrier))

    def narrow(self, value: Register, type: Type) -> Register:
        if type.bits >= 32 or type.is_bool:
            return self.out.to_stored(value)
        return self._converted(self.library.narrow, value, type, stored_element_of(type))

    def _converted(self, spell: Callable[..., list[str]], value: Register, type: Type, to: str) -> Register:
        out, key = self.out, (value, type, to)
        result = out.recall(key)
        if result is None:
            result = out.remember(key, Register(to, value.width, out.name()))
            out.write(*spell(type, value.text, value.width, result.text))
        return result
