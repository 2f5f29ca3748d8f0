"""A window, its pointer and its keys, through pygame."""

from __future__ import annotations

import os
import sys
import threading
from typing import Any

from ...core.form import Array
from ...errors import BackendError, KernelValueError
from ..stills import over
from .controls import Control, Toggle
from .panel import Panel
from .switches import Switches

_INSTEAD = "gpukern.save_animation(frames, path) writes a GIF or WebP file, and needs no window"
_UNSEEN_DRIVERS = ("dummy", "evdev", "offscreen")
_BUTTONS = {1: "left", 2: "middle", 3: "right", 6: "back", 7: "forward"}  # 4 and 5 repeat the wheel


def _load_pygame() -> Any:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        import pygame
    except ImportError as error:
        raise BackendError(
            f"show needs pygame-ce, which cannot be imported ({error}).\nHint: install the `window` extra"
            f". Or {_INSTEAD}."
        ) from None
    return pygame


class Screen:
    """The window opens with the first picture. Pictures are fitted into it, keeping their proportions."""

    def __init__(self, title: str, scale: int, controls: dict[str, Control]) -> None:
        if sys.platform == "darwin" and threading.current_thread() is not threading.main_thread():
            raise BackendError("on macOS only the main thread can open a window")
        self._pygame = pygame = _load_pygame()
        if pygame.display.get_surface() is not None:
            raise BackendError("a pygame window is already open, and a process can have only one")
        try:
            pygame.display.init()
            driver = pygame.display.get_driver()
            # With no display SDL picks one of these by itself, and the loop would run unseen for ever.
            if driver in _UNSEEN_DRIVERS and driver != os.environ.get("SDL_VIDEODRIVER"):
                raise pygame.error("no window system answered")
        except pygame.error as error:
            self.close()
            raise BackendError(f"there is no display for a window: {error}.\nHint: {_INSTEAD}.") from None
        self._title, self._scale = title, scale
        self._picture: Any = None
        self._mouse = self._pointer = (0, 0)  # in the picture, and in the window
        self._keys, self._buttons, self._wheel = Switches(), Switches(), (0.0, 0.0)
        self.closed = False
        try:
            self._check_keys(controls)
            self._panel = Panel(pygame, controls)
        except BaseException:
            self.close()
            raise

    def _check_keys(self, controls: dict[str, Control]) -> None:
        pygame = self._pygame
        names = {pygame.key.name(code) for name, code in vars(pygame).items() if name.startswith("K_")}
        for name, control in controls.items():
            key = control.key if isinstance(control, Toggle) else None
            if key is not None and len(key.strip()) != 1 and key not in names - {"escape", ""}:
                raise KernelValueError(
                    f"the toggle {name!r} cannot have the key {key!r}; keys have names like "
                    '"p", "space", "return" and "f1", and "escape" closes the window'
                )

    def present(self, pixels: Array) -> None:
        pygame = self._pygame
        height, width = pixels.shape[:2]
        if self._picture is None:
            self._open(width * self._scale, height * self._scale)
        if (pixels[..., 3] == 255).all():
            self._picture = pygame.image.frombuffer(pixels.tobytes(), (width, height), "RGBX").convert()
        else:
            self._picture = pygame.image.frombuffer(
                over(pixels, 0).tobytes(), (width, height), "RGB"
            ).convert()
        self._paint()

    def _open(self, width: int, height: int) -> None:
        pygame = self._pygame
        desktop_width, desktop_height = pygame.display.get_desktop_sizes()[0]
        panel = self._panel
        widest = min(max(width, panel.least_width), desktop_width)
        while panel.height(widest) > desktop_height / 2 and widest + panel.least_width <= desktop_width:
            widest += panel.least_width  # for another column
        if (below := panel.height(widest)) > 0.8 * desktop_height:
            raise KernelValueError("there are too many controls to fit on the screen beside a picture")
        shrink = min(1, desktop_width / width, (desktop_height - below) / height)
        if not below:
            widest = int(width * shrink)
        try:
            pygame.display.set_caption(self._title)
            size = max(widest, 1), max(int(height * shrink), 1) + below
            pygame.display.set_mode(size, pygame.RESIZABLE)
        except pygame.error as error:
            raise BackendError(f"the window could not be opened: {error}.\nHint: {_INSTEAD}.") from None

    def _place(self) -> Any:
        """The rectangle of the window that the picture fills."""
        window = self._pygame.display.get_surface().get_rect()
        window.height = max(window.height - self._panel.area().height, 1)
        width, height = self._picture.get_size()
        zoom = min(window.width / width, window.height / height)
        size = max(round(width * zoom), 1), max(round(height * zoom), 1)
        return self._pygame.Rect(((window.width - size[0]) // 2, (window.height - size[1]) // 2), size)

    def _paint(self) -> None:
        pygame, picture, place = self._pygame, self._picture, self._place()
        if place.size != picture.get_size():
            smooth = place.width < picture.get_width() and picture.get_bitsize() >= 24
            picture = (pygame.transform.smoothscale if smooth else pygame.transform.scale)(
                picture, place.size
            )
        window = pygame.display.get_surface()
        window.fill("black")
        window.blit(picture, place)
        self._panel.paint(window)
        pygame.display.flip()

    def poll(self) -> bool:
        """Handle what has happened, and say whether the window is still open."""
        pygame, panel, changed = self._pygame, self._panel, False
        for event in pygame.event.get():
            changed |= panel.dragged is not None
            if event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE):
                self.closed = True
            elif event.type in (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED):
                changed = True
            elif event.type == pygame.MOUSEMOTION:
                self._move(event.pos)
            elif event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP) and event.button in _BUTTONS:
                changed |= self._click(
                    _BUTTONS[event.button], event.type == pygame.MOUSEBUTTONDOWN, event.pos
                )
            elif event.type == pygame.MOUSEWHEEL and self._on_panel():
                panel.scroll(self._pointer, event.y)
                changed = True
            elif event.type == pygame.MOUSEWHEEL:
                self._wheel = self._wheel[0] + event.precise_y, self._wheel[1] + event.precise_x
            elif event.type in (pygame.KEYDOWN, pygame.KEYUP):
                name = pygame.key.name(event.key) or pygame.key.name(event.key, use_compat=False).lower()
                if event.type == pygame.KEYDOWN and name not in self._keys.down:
                    panel.strike(name)
                    changed = True
                self._keys.change(name, event.type == pygame.KEYDOWN)
        if changed:
            self._paint()
        return not self.closed

    def _on_panel(self) -> bool:
        """A drag belongs to where it began."""
        is_over = self._panel.area().collidepoint(self._pointer)
        return self._panel.dragged is not None or (is_over and not self._buttons.down)

    def _move(self, point: tuple[int, int]) -> None:
        self._pointer = point
        if self._on_panel():
            self._panel.drag(point)
        else:
            self._point_at(*point)

    def _click(self, button: str, down: bool, point: tuple[int, int]) -> bool:
        """Says whether that was meant for the controls."""
        self._move(point)
        if not self._on_panel():
            self._buttons.change(button, down)
            return False
        if button == "left" and down:
            self._panel.press(point)
        elif button == "left":
            self._panel.dragged = None
        return True

    def _point_at(self, x: int, y: int) -> None:
        place, (width, height) = self._place(), self._picture.get_size()
        column, row = (x - place.left) * width // place.width, (y - place.top) * height // place.height
        self._mouse = min(max(column, 0), width - 1), min(max(row, 0), height - 1)

    def take_input(self) -> dict[str, Any]:
        """The fields of a `Frame` that the user's hands decide. A press counts even if it is already over."""
        (keys, struck), (buttons, clicked) = self._keys.take(), self._buttons.take()
        (wheel, wheel_x), self._wheel = self._wheel, (0.0, 0.0)
        hands = {"keys": keys, "struck": struck, "buttons": buttons, "clicked": clicked}
        return {
            "mouse": self._mouse,
            "pressed": "left" in buttons,
            "wheel": wheel,
            "wheel_x": wheel_x,
            **hands,
        }

    def close(self) -> None:
        self._pygame.display.quit()
