"""A shader without the long way for large angles, for drivers that run both arms of a branch."""

from __future__ import annotations

import re

from .shader import BUDGET_PROBE, HAS_FAULTED

FAR_BINDING = 2  # of the storage buffer

_BRANCH = "\n#define gk_if_far(is_far) if (is_far)\n"  # in library/periodic.glsl
_MAIN = "\nvoid main() {\n"
_CALL = re.compile(r"\bgk_(?:sin|cos|tan)4?\(")
_LOOP_START = re.compile(r"^ *for \(int [^;]*; ", re.MULTILINE)
_NOTE = f"""
layout(std430, binding = {FAR_BINDING}) buffer gk_Far {{ uint gk_met_far; }};
bool gk_far = false;
#define gk_if_far(is_far) {{ bool gk_this = is_far; gk_far = gk_far || gk_this; }} if (false)
"""


def count_angles(text: str) -> int:
    """The calls of `sin`, `cos` and `tan` that stand in the shader's `main`."""
    return len(_CALL.findall(text, text.rfind(_MAIN)))


def for_near_angles(text: str) -> str | None:
    """It gives the same bits, unless it meets a large angle. Then it sets a word, and reports no fault.

    None if the shader has no such branch.
    """
    if _BRANCH not in text:
        return None
    start, _, main = text.replace(_BRANCH, _NOTE, 1).rpartition(_MAIN)
    main = main.replace(f"    if ({HAS_FAULTED})", f"    if (!gk_far && {HAS_FAULTED})").removesuffix("}\n")
    if BUDGET_PROBE[-1] in main:  # a loop on a wrong sine could spend the passes that its neighbours share
        main = _LOOP_START.sub(r"\g<0>!gk_far && ", main)
    return f"{start}{_MAIN}{main}    if (gk_far) gk_met_far = 1u;\n}}\n"
