"""Places users' own GLSL in a shader, with its names kept apart from everything else there."""

from __future__ import annotations

import re

from .. import ir

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#.*$", re.MULTILINE)
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_DECLARED = re.compile(r"\w[\s\]]+([A-Za-z_]\w*)\s*[(=;,{\[]|,\s*([A-Za-z_]\w*)\s*[=;,]")


def _global_names(code: str) -> list[str]:
    depth, outside = 0, []
    for character in _DIRECTIVE.sub("", code):
        depth -= character in ")}"
        if depth == 0:
            outside.append(character)
        depth += character in "({"
    return list(dict.fromkeys(first or second for first, second in _DECLARED.findall("".join(outside))))


def embed(native: ir.Native, number: int) -> tuple[str, str]:
    """The text to put in the shader, and the name by which to call the function."""
    code = _COMMENT.sub(" ", native.source)
    names = {name: f"native{number}v{i}" for i, name in enumerate(_global_names(code))}
    source = re.sub(r"(?<![.\w])[A-Za-z_]\w*", lambda found: names.get(found[0], found[0]), code)
    return "\n".join([source, *(f"#undef {name}" for name in _MACRO.findall(code))]), names[native.name]
