"""The `gk_` functions that generated shaders call, served from the .glsl files beside this one.

In those files a definition is a paragraph: one function or `#define`, with no blank line inside. Its name
is the first `gk_` word in it, after any result type, and there are no overloads. `#if FLAG`, `#else` and
`#endif`, where FLAG is a boolean attribute of `Dialect` in capitals, are resolved here, so that the driver
reads only what it needs.

Two rules hold throughout. There are no loops, since they draw on the budget of drivers that cut loops
short. And NaN is detected by its bits, since optimisers assume that a comparison never meets one.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from ..dialect import Dialect

_NAME = re.compile(r"gk_(?<!\wgk_)\w+")  # a pattern that starts with plain text is far faster to search for
_ALWAYS = ("gk_zero", "gk_precise", "gk_keep")


class _Definition(NamedTuple):
    text: str
    uses: tuple[str, ...]


def prelude(body: str, dialect: Dialect) -> str:
    """The GLSL to put between the `#version` line and `body`. Unknown `gk_` names are left to `body`."""
    return _assemble(frozenset(_definitions(dialect).keys() & _NAME.findall(body)), dialect)


@lru_cache(maxsize=256)
def _assemble(names: frozenset[str], dialect: Dialect) -> str:
    definitions = _definitions(dialect)
    texts: dict[str, str] = {}

    def include(name: str) -> None:
        if name not in texts:
            for used in definitions[name].uses:
                include(used)
            texts[name] = definitions[name].text

    for name in (*_ALWAYS, *sorted(names)):
        include(name)
    return (
        "\n".join(sorted(texts.values(), key=lambda text: "#extension" not in text)) + "\n"
    )  # it goes first


@cache
def _definitions(dialect: Dialect) -> dict[str, _Definition]:
    definitions = {}
    for entry in os.scandir(__path__[0]):  # importlib.resources takes longer to import than this to run
        if entry.name.endswith(".glsl"):
            with open(entry, encoding="utf-8") as file:
                source = "\n".join(_lines_for(file.read(), dialect))
            for paragraph in filter(str.strip, source.split("\n\n")):
                name = _NAME.findall(paragraph.strip().removeprefix("gk_double "))[0]
                uses = [used for used in dict.fromkeys(_NAME.findall(paragraph)) if used != name]
                definitions[name] = _Definition(paragraph.strip(), tuple(uses))
    return definitions


def _lines_for(source: str, dialect: Dialect) -> Iterator[str]:
    """The lines that apply to `dialect`, without comments. A conditional ends a paragraph."""
    wanted = True
    for line in source.splitlines():
        if line.startswith(("#if ", "#else", "#endif")):
            if line.startswith("#if "):
                wanted = getattr(dialect, line.split()[1].lower())
            else:
                wanted = line.startswith("#endif") or not wanted
            yield ""
        elif wanted and not line.lstrip().startswith("//"):
            yield line.partition("//")[0].rstrip()
