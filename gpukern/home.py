"""What a kernel needs of the GPU that it runs on."""

from __future__ import annotations

from typing import Any, Protocol

from .engine import Engine


class Home(Protocol):
    _engine: Engine
    _functions: dict[str, Any]
