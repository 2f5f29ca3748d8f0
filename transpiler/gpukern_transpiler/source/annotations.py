"""A function's annotations and signature, even if an annotation names what only a type checker imports."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any

if sys.version_info >= (3, 14):  # it evaluates annotations when they are first read
    from annotationlib import Format, get_annotations

    def annotations_of(function: Callable[..., Any]) -> dict[str, Any]:
        """If one cannot be evaluated, all but the classes are given as their text."""
        try:
            return dict(function.__annotations__)
        except (NameError, AttributeError):  # the second for a submodule that has not been imported
            values = get_annotations(function, format=Format.FORWARDREF)
            texts = get_annotations(function, format=Format.STRING)
            return {name: value if isinstance(value, type) else texts[name] for name, value in values.items()}

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        return inspect.signature(function, annotation_format=Format.FORWARDREF)

else:

    def annotations_of(function: Callable[..., Any]) -> dict[str, Any]:
        return dict(function.__annotations__)

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        return inspect.signature(function)
