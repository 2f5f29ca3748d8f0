"""Finds where a native function depends on the fragment or invocation that runs it, and not on its arguments.

Only what the function can reach counts, so its source may be a library of which other parts do.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from .. import ir
from ..errors import CompileError
from .declarations import Declaration, readings
from .preprocessor import Token
from .signature import span_in


class _Kind(NamedTuple):
    words: str  # a pattern
    cause: str
    hint: str
    stand_in: str = ""  # for code that never runs, since only a fragment shader knows the word


_DERIVATIVE = _Kind(
    r"(dFdx|dFdy|fwidth)(Fine|Coarse)?",
    "compares neighbouring fragments, which are not neighbouring elements here",
    "work out the value at thread.x + 1 or thread.y + 1 as well, and subtract",
    "abs",
)
_POSITION = _Kind(
    "gl_FragCoord",
    "is the position of a fragment, which is not that of an element here",
    "pass thread.x and thread.y as arguments",
    "vec4(0)",
)
_FUNCTIONS = (
    _DERIVATIVE,
    _Kind(
        r"barrier|interpolateAt\w+|subgroup[A-Z]\w*|(any|all|read|readFirst|begin|end|helper)Invocation\w*"
        r"|(ballot|shuffle|quadSwizzle|activeThreads|anyThread|allThreads)\w*(ARB|NV)",
        "depends on how the driver groups its work, which a kernel does not choose",
        "let one kernel store the values, and another read those of its neighbours",
    ),
)
_WORDS = (
    _POSITION,
    _Kind(
        r"gl_(?!Max|Min)\w+",
        "belongs to a fragment or an invocation, which is not an element",
        "pass thread.x and thread.y as arguments, and return the result",
    ),
    _Kind(
        "discard",
        "would leave elements with whatever their memory held before",
        "return a value that stands for nothing, such as 0 or a transparent colour",
        "0",
    ),
)
_GLOBALS = _Kind(
    r"in|out|varying|buffer|shared|atomic_uint|[iu]?(sampler|image)([123]D|Cube|Buffer)\w*",
    "declares a variable that nothing is connected to",
    "index arrays in the kernel, pass numbers or vectors as arguments, and return the result",
)


def pure_source(native: ir.Native) -> str:
    """Its source, in a form that every stage compiles. Raises CompileError if the function is not pure."""
    spare: dict[Token, str] = {}
    for reached, others in readings(native.source, native.name):
        declared = {name for declaration in reached + others for name in declaration.names}
        for kind, token in _impurities(reached, declared):
            span = span_in(native.source, native.origin, token.start, token.end)
            cause = f"`{token.text}` in the native function `{native.name}` {kind.cause}"
            raise CompileError(span, cause, kind.hint)
        spare.update((token, kind.stand_in) for kind, token in _impurities(others, declared) if kind.stand_in)
        spare.update((head[0], "") for _, head, _, _ in others if head[0].text in ("in", "out", "varying"))
    source = native.source
    for token in sorted(spare, key=lambda token: -token.start):
        if source[token.start : token.end] == token.text:
            source = source[: token.start] + spare[token] + source[token.end :]
    return source


def _impurities(declarations: list[Declaration], declared: set[str]) -> Iterator[tuple[_Kind, Token]]:
    for tokens, head, names, values in declarations:
        for token in head:
            if re.fullmatch(_GLOBALS.words, token.text) or (token.text == "uniform" and values < len(names)):
                yield _GLOBALS, token
        for token, following in pairwise(tokens):
            kinds = _FUNCTIONS + _WORDS if following.text == "(" and token.text not in declared else _WORDS
            if kind := next((kind for kind in kinds if re.fullmatch(kind.words, token.text)), None):
                yield kind, token
