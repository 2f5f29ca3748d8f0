"""The strip under a window's picture, in which its controls are drawn and worked."""

from __future__ import annotations

from typing import Any

from .controls import Control, Slider, Toggle, knob_position, move_knob

_ROW, _MARGIN, _KNOB, _NUMBER, _TRACK = 26, 10, 7, 66, 140  # pixels; the last is the shortest
_LONGEST_LABEL = 220
_BACK, _GROOVE, _ACCENT, _TEXT = (32, 34, 40), (78, 82, 94), (96, 168, 255), (228, 230, 236)
_NOTCH = 0.02  # of a slider's length


class Panel:
    """As many columns as fit, filled row by row."""

    def __init__(self, pygame: Any, controls: dict[str, Control]) -> None:
        self._pygame, self._controls = pygame, list(controls.values())
        self._labels: list[Any] = []
        if controls:
            pygame.font.init()
            self._font = pygame.font.Font(None, 20)
            self._labels = [self._text(_label(name, control)) for name, control in controls.items()]
        self._label_width = min(max((label.get_width() for label in self._labels), default=0), _LONGEST_LABEL)
        self.least_width = self._label_width + _TRACK + _NUMBER + 4 * _MARGIN if controls else 1
        self.dragged: Slider | None = None

    def _text(self, text: str) -> Any:
        return self._font.render(text, True, _TEXT, _BACK)

    def _columns(self, width: int) -> int:
        return max(min(width // self.least_width, len(self._controls)), 1)

    def height(self, width: int) -> int:
        """In a window so wide."""
        return -(-len(self._controls) // self._columns(width)) * _ROW + _MARGIN * bool(self._controls)

    def area(self) -> Any:
        width, height = self._pygame.display.get_surface().get_size()
        return self._pygame.Rect(0, height - self.height(width), width, self.height(width))

    def _cell(self, control: Control) -> Any:
        area = self.area()
        columns = self._columns(area.width)
        (row, column), width = divmod(self._controls.index(control), columns), area.width // columns
        return self._pygame.Rect(column * width, area.top + _MARGIN // 2 + row * _ROW, width, _ROW)

    def _track(self, control: Control) -> Any:
        cell, left = self._cell(control), self._label_width + 2 * _MARGIN + _KNOB
        length = max(cell.width - left - _KNOB - _NUMBER - 2 * _MARGIN, 1)
        return self._pygame.Rect(cell.left + left, cell.centery - 2, length, 4)

    def _under(self, point: tuple[int, int]) -> Control | None:
        return next((control for control in self._controls if self._cell(control).collidepoint(point)), None)

    def paint(self, window: Any) -> None:
        draw = self._pygame.draw
        window.fill(_BACK, self.area())
        for label, control in zip(self._labels, self._controls, strict=True):
            cell, track = self._cell(control), self._track(control)
            top = cell.centery - label.get_height() // 2
            window.blit(label, (cell.left + _MARGIN, top), (0, 0, self._label_width, _ROW))
            if isinstance(control, Slider):
                knob = track.left + round(knob_position(control) * track.width)
                window.fill(_GROOVE, track)
                window.fill(_ACCENT, (track.left, track.top, knob - track.left, track.height))
                text = f"{control.value:.4g}" if isinstance(control.value, float) else str(control.value)
            else:
                switch = self._pygame.Rect(track.left - _KNOB, cell.centery - 9, 34, 18)
                draw.rect(window, _ACCENT if control.value else _GROOVE, switch, border_radius=9)
                knob, text = switch.right - 9 if control.value else switch.left + 9, ""
            draw.circle(window, _TEXT, (knob, cell.centery), _KNOB)
            if text:
                window.blit(self._text(text), (track.right + _KNOB + _MARGIN, top))

    def press(self, point: tuple[int, int]) -> None:
        control = self._under(point)
        if isinstance(control, Toggle):
            control.value = not control.value
        elif control is not None and self._track(control).inflate(2 * _MARGIN, _ROW).collidepoint(point):
            self.dragged = control
            self.drag(point)

    def drag(self, point: tuple[int, int]) -> None:
        if self.dragged is not None:
            track = self._track(self.dragged)
            move_knob(self.dragged, (point[0] - track.left) / track.width)

    def scroll(self, point: tuple[int, int], notches: int) -> None:
        slider = self._under(point)
        if isinstance(slider, Slider) and slider.step is not None:
            slider.value = min(max(slider.value + notches * slider.step, slider.low), slider.high)
        elif isinstance(slider, Slider):
            move_knob(slider, knob_position(slider) + notches * _NOTCH)

    def strike(self, key: str) -> None:
        for control in self._controls:
            if isinstance(control, Toggle) and control.key == key:
                control.value = not control.value


def _label(name: str, control: Control) -> str:
    key = f" ({control.key})" if isinstance(control, Toggle) and control.key else ""
    return "".join(letter if letter.isprintable() else " " for letter in name + key) or " "
