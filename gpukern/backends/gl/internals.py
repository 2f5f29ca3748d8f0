"""Every use of what moderngl does not publish. pyproject.toml admits only releases that have all of it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import moderngl


def unwrapped(wrapper: Any) -> Any:
    """The object in C behind one of moderngl's.

    Its methods take every argument, by position. They are quicker than the wrapper's by a tenth of a small
    draw, and Ctrl-C cannot come between the call and its effect.
    """
    return wrapper.mglo


def is_released(wrapper: Any) -> bool:
    return isinstance(unwrapped(wrapper), moderngl.InvalidObject)


def _loader(gl: moderngl.Context) -> Any:
    """glcontext's context, or whatever a host program gave moderngl in its place."""
    return unwrapped(gl)._context


def made_through_egl(gl: moderngl.Context) -> bool:
    return type(_loader(gl)).__module__ == "egl"


def address_of(gl: moderngl.Context, name: str) -> int:
    """That of a GL function, or 0."""
    source = _loader(gl)
    return (getattr(source, "load_opengl_function", None) or source.load)(name) or 0


def save_default_context() -> Callable[[], None]:
    """Gives a function that puts back what `moderngl.get_context()` now returns."""
    store = vars(moderngl)["_store"]
    return partial(setattr, store, "default_context", store.default_context)


def save_framebuffer(gl: moderngl.Context) -> list[Callable[[], None]]:
    """Gives functions that put back which framebuffer moderngl believes to be bound."""
    return [partial(setattr, holder, "fbo", holder.fbo) for holder in (gl, unwrapped(gl))]
