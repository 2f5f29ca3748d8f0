"""From a function to the syntax tree that it was compiled from, and from source text to a function."""

from .function import FunctionNode, FunctionSource
from .reader import SourceRecord, adopt, export, read
from .text import define

__all__ = ["FunctionNode", "FunctionSource", "SourceRecord", "adopt", "define", "export", "read"]
