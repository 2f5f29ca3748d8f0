"""An `Array` as one of a call's operands. Arrays belong to higher layers, which supply the methods."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..core.form import Form
from ..core.sites import Site
from ..errors import ArgumentError
from ..runtime.engine import Engine
from ..runtime.handle import Handle, Holder

_MOST_SEARCHED = 16  # items of a list that starts with something else


class Held:
    """The values that an array had when the call was made, or the array itself if the call writes to it."""

    __slots__ = ("engine", "form")
    engine: Engine
    form: Form

    def refusal(self) -> str | None:
        """As `targets.unwritable`."""
        raise NotImplementedError

    def overlaps(self, other: Held) -> bool:
        raise NotImplementedError

    def stacked(self, items: Sequence[Any]) -> Held:
        """The array of a nested list that holds this one. Raises ValueError if it is ragged."""
        raise NotImplementedError

    def handle(self) -> Handle:
        """A new one, on the same storage as the values."""
        raise NotImplementedError

    def array_of(self, handle: Handle) -> Any:
        """An `Array` on the same storage as a handle of its engine."""
        raise NotImplementedError

    def to_arrays(
        self, engine: Engine, plan: Any, scalars: Any, operands: Any, site: Site, dtype: Any
    ) -> list[Any]:
        """Make or record a call that this is an operand of. Each result is an `Array`."""
        raise NotImplementedError

    def to_handles(self, engine: Engine, plan: Any, scalars: Any, operands: Any, site: Site) -> list[Handle]:
        """Make a call that writes."""
        raise NotImplementedError

    def lend(self, engine: Engine, plan: Any, operands: Any) -> Any:
        """The operands, with a handle for each that is held. Those last as long as the operands do."""
        raise NotImplementedError

    def run_recorded(self) -> None:
        """Run the work that is pending on its engine."""
        raise NotImplementedError

    def require_engine(self, engine: Engine, name: str) -> None:
        if self.engine is engine:
            return
        if self.engine.ended is not None:
            raise self.engine.ended[0](self.engine.ended[1])
        raise ArgumentError(f"`{name}` is an array of another GPU.\nHint: move it over, with to_device(gpu).")


def held(array: Holder, is_written: bool = False) -> Held:
    operand: Held = array._as_operand(is_written)
    return operand


def stacked_arrays(items: Sequence[Any], first: Any, name: str) -> Held | None:
    """One array for a list of them, such as of frames or of totals. `first` is its first leaf."""
    if not isinstance(first, Holder):
        if len(items) > _MOST_SEARCHED or not Holder.__subclasses__():  # no array exists until xp is imported
            return None
        if (first := next((item for item in items if isinstance(item, Holder)), None)) is None:
            return None
    try:
        return held(first).stacked(items)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"`{name}` is ragged, or holds more than numbers: {error}") from None
