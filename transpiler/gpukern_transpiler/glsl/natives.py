"""Places users' own GLSL in a shader, with its names kept apart from everything else there."""

from __future__ import annotations

import re

from .. import ir
from ..native.declarations import KEYWORD, readings
from ..native.preprocessor import plain_text
from ..native.purity import pure_source

_DIRECTIVE = re.compile(r"^[ \t]*#.*$", re.MULTILINE)
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_DECLARED = re.compile(r"\w[\s\]]+([A-Za-z_]\w*)\s*[(=;,{\[]|[,}]\s*([A-Za-z_]\w*)\s*[=;,]")
# A name of the library's that the code takes for a macro, a local variable, a parameter or a member.
_TAKEN = re.compile(r"\b(?!return\b|else\b)\w+[ \t\]]+(gk_\w+)")


def _global_names(code: str) -> list[str]:
    depth, outside = 0, []
    for character in _DIRECTIVE.sub("", code):
        depth -= character in ")}"
        if depth == 0:
            outside.append(character)
        depth += character in "({"
    names = (first or second for first, second in _DECLARED.findall("".join(outside)))
    return [name for name in names if not KEYWORD.fullmatch(name)]  # as in `precision highp float;`


def embed(native: ir.Native, number: int) -> tuple[str, str]:
    """The text to put in the shader, and the name by which to call the function."""
    code, _ = plain_text(pure_source(native))
    for i, name in enumerate(dict.fromkeys(_TAKEN.findall(code))):
        code = re.sub(rf"\b{name}\b", f"native{number}_{i}", code) if name != native.name else code
    reached = [found for reading in readings(native.source, native.name) for found in reading.reached]
    variables = sorted(name for found in reached if found.is_variable for name in found.names)
    own = dict.fromkeys([*_global_names(code), *variables])  # a macro may have declared a variable
    names = {name: f"native{number}v{i}" for i, name in enumerate(own)}
    source = re.sub(r"(?<![.\w])[A-Za-z_]\w*", lambda found: names.get(found[0], found[0]), code)
    return "\n".join([source, *(f"#undef {name}" for name in _MACRO.findall(code))]), names[native.name]
