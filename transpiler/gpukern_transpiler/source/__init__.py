"""From a function to the syntax tree that it was compiled from, and from source text to a function."""

from .annotations import annotations_of, signature_of
from .checkers import has_checks, is_checker, without_checkers
from .function import FunctionNode, FunctionSource
from .reader import SourceRecord, adopt, export, read
from .text import define

__all__ = [
    "FunctionNode",
    "FunctionSource",
    "SourceRecord",
    "adopt",
    "annotations_of",
    "define",
    "export",
    "has_checks",
    "is_checker",
    "read",
    "signature_of",
    "without_checkers",
]
