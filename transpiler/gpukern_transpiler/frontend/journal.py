"""The journal that lets a branch or a loop see which variables it changed, and which of them hold a list."""

from __future__ import annotations

from .values import UNSET, Cell, Choice, Items, Method, Partial, Record, StoredList, Value

_HOLDING = (Items, Record, StoredList, Partial, Method, Choice)  # what may be or hold a list


class Journal:
    """Writes to cells go through here, so that the cost of a branch follows what it changes."""

    def __init__(self) -> None:
        self._layers: list[dict[Cell, Value]] = []
        self.depth = 0

    def cell(self, name: str, value: Value = UNSET) -> Cell:
        return Cell(name, self.depth, value)

    def set(self, cell: Cell, value: Value) -> None:
        if cell.depth < self.depth:
            self._layers[-1].setdefault(cell, cell.value)
        cell.value = value
        variable = cell.saves or cell
        if variable.scope is not None and isinstance(value, _HOLDING):
            for part in with_parts(value):
                if isinstance(part, Items | StoredList) and part.identity is not None:
                    is_name = part is value and not part.is_row and not variable.is_hidden
                    part.identity.holders[variable] = is_name and part.identity.holders.get(variable, True)

    def open(self) -> None:
        self._layers.append({})
        self.depth += 1

    def close(self) -> dict[Cell, Value]:
        """Undo the writes since `open`, and give the values that they left."""
        self.depth -= 1
        changes = {}
        for cell, before in self._layers.pop().items():
            changes[cell], cell.value = cell.value, before
        return changes


def with_parts(value: Value) -> list[Value]:
    """A value, and all that it holds through tuples, lists, dicts and functions with arguments given."""
    found = [value]
    for part in found:
        if isinstance(part, Items | Record):
            found += part.items if isinstance(part, Items) else part.entries.values()
        elif isinstance(part, Partial):
            found += part.function, *part.args, *part.keywords.values()
        elif isinstance(part, Method | Choice):
            found += part.options if isinstance(part, Choice) else [part.receiver]
    return found


def other_names(value: Items | StoredList, variable: Cell | None) -> list[Cell]:
    """The variables besides `variable` through which a list may still be reached."""
    holders = value.identity.holders if value.identity else {}
    # Names in one function take a written list from each other, so none has it while `variable` does.
    is_its_name = variable is not None and isinstance(value, StoredList) and holders.get(variable, True)
    home = variable.scope if variable and is_its_name else None
    return [
        cell
        for cell, is_name in holders.items()
        if cell is not variable and cell.scope and (cell.scope.live or cell.scope.escapes)
        if not (is_name and cell.scope is home)
    ]
