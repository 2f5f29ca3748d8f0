"""The state of a set of keys or buttons."""

from __future__ import annotations


class Switches:
    def __init__(self) -> None:
        self.down: set[str] = set()
        self._struck: set[str] = set()

    def change(self, name: str, down: bool) -> None:
        if not down:
            self.down.discard(name)
        elif name not in self.down:  # a held key may repeat
            self.down.add(name)
            self._struck.add(name)

    def take(self) -> tuple[frozenset[str], frozenset[str]]:
        """Those that are or have been down since the last call, and those that have gone down."""
        struck, self._struck = frozenset(self._struck), set()
        return struck | self.down, struck
