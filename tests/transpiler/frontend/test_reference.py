"""The language reference says what the code does."""

import builtins
import cmath
import functools
import math
import operator
import re
from pathlib import Path

import numpy as np

from gpukern_transpiler import language
from gpukern_transpiler.frontend import context
from gpukern_transpiler.frontend.library import BUILT_INS

REFERENCE = (Path(__file__).parents[3] / "docs" / "language.md").read_text(encoding="utf-8")
MODULES = {
    "Python": builtins,
    "math": math,
    "cmath": cmath,
    "numpy": np,
    "gpukern": language,
    "operator": operator,
    "functools": functools,
}
SINCE_PYTHON_3_11 = {"cbrt", "exp2"}


def rows(heading):
    section = REFERENCE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"^\| (.+) \| (.+) \|$", section, re.MULTILINE)[1:]


def test_the_table_lists_exactly_the_built_in_functions():
    listed = {}
    for origin, names in rows("Built-in functions"):
        module = MODULES[origin.split()[0].strip("`")]
        for name in re.findall("`(.+?)`", names):
            if hasattr(module, name) or name not in SINCE_PYTHON_3_11:
                listed[id(operator.attrgetter(name)(module))] = name
    assert [name for key, name in listed.items() if key not in BUILT_INS] == []
    assert [entry.function for key, entry in BUILT_INS.items() if key not in listed] == []


def test_the_limits_are_the_stated_ones():
    stated = [int(limit.replace(",", "")) for _, limit in rows("Limits")]
    assert stated == [context.MAX_SIZE, context.MAX_NESTING, context.MAX_ITEMS]
