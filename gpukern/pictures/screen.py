"""A window, its pointer and its keys, through pygame."""

from __future__ import annotations

import os
import sys
import threading
from typing import Any

from ..core.form import Array
from ..errors import BackendError
from .stills import over

_INSTEAD = "gpukern.save_animation(frames, path) writes a GIF or WebP file, and needs no window"
_UNSEEN_DRIVERS = ("dummy", "evdev", "offscreen")
_LEFT_BUTTON = "left button"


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

    def __init__(self, title: str, scale: int) -> None:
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
        self._mouse = (0, 0)
        self._down: set[str] = set()
        self._struck: set[str] = set()
        self.closed = False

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
        shrink = min(1, desktop_width / width, desktop_height / height)
        try:
            pygame.display.set_caption(self._title)
            size = max(int(width * shrink), 1), max(int(height * shrink), 1)
            pygame.display.set_mode(size, pygame.RESIZABLE)
        except pygame.error as error:
            raise BackendError(f"the window could not be opened: {error}.\nHint: {_INSTEAD}.") from None

    def _place(self) -> Any:
        """The rectangle of the window that the picture fills."""
        window = self._pygame.display.get_surface().get_rect()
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
        pygame.display.flip()

    def poll(self) -> bool:
        """Handle what has happened, and say whether the window is still open."""
        pygame = self._pygame
        for event in pygame.event.get():
            if event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE):
                self.closed = True
            elif event.type in (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED):
                self._paint()
            elif event.type == pygame.MOUSEMOTION:
                self._point_at(*event.pos)
            elif event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP) and event.button == 1:
                self._point_at(*event.pos)
                self._switch(_LEFT_BUTTON, event.type == pygame.MOUSEBUTTONDOWN)
            elif event.type in (pygame.KEYDOWN, pygame.KEYUP):
                self._switch(pygame.key.name(event.key), event.type == pygame.KEYDOWN)
        return not self.closed

    def _point_at(self, x: int, y: int) -> None:
        place, (width, height) = self._place(), self._picture.get_size()
        column, row = (x - place.left) * width // place.width, (y - place.top) * height // place.height
        self._mouse = min(max(column, 0), width - 1), min(max(row, 0), height - 1)

    def _switch(self, name: str, down: bool) -> None:
        if down:
            self._down.add(name)
            self._struck.add(name)
        else:
            self._down.discard(name)

    def take_input(self) -> tuple[tuple[int, int], bool, frozenset[str]]:
        """The pointer, its button and the keys. A press counts once even if it is already over."""
        active, self._struck = self._down | self._struck, set()
        return self._mouse, _LEFT_BUTTON in active, frozenset(active - {_LEFT_BUTTON})

    def close(self) -> None:
        self._pygame.display.quit()
