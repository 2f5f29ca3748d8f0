from contextvars import ContextVar
from typing import Any

open_combination: ContextVar[Any] = ContextVar("gpukern combination", default=None)
