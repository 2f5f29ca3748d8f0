"""The language reference says what the code does."""

import importlib
import operator
import re
from pathlib import Path

from gpukern_transpiler.frontend import context
from gpukern_transpiler.frontend.advice import PLACES
from gpukern_transpiler.frontend.library import BUILT_INS
from gpukern_transpiler.frontend.library.registry import FOREIGN

REFERENCE = (Path(__file__).parents[3] / "docs" / "reference.md").read_text(encoding="utf-8")
MODULES = {"Python": "builtins", "gpukern": "gpukern_transpiler.language"}
SINCE_PYTHON_3_11 = {"cbrt", "exp2"}


def rows(heading):
    section = REFERENCE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"^\| (.+) \| (.+) \|$", section, re.MULTILINE)[1:]


def test_the_table_lists_exactly_the_built_in_functions():
    listed, foreign = {}, {}
    for origin, names in rows("Built-in functions"):
        origin = origin.split()[0].strip("`")
        if origin in FOREIGN:
            foreign[origin] = set(re.findall("`(.+?)`", names))
            continue
        module = importlib.import_module(MODULES.get(origin, origin))
        for name in re.findall("`(.+?)`", names):
            if hasattr(module, name) or name not in SINCE_PYTHON_3_11:
                listed[id(operator.attrgetter(name)(module))] = name
    assert [name for key, name in listed.items() if key not in BUILT_INS] == []
    assert [entry.function for key, entry in BUILT_INS.items() if key not in listed] == []
    assert foreign == {module: set(names) for module, names in FOREIGN.items() if module not in PLACES}


def test_the_limits_are_the_stated_ones():
    stated = [int(limit.replace(",", "")) for _, limit in rows("Limits")]
    assert stated == [context.MAX_SIZE, context.MAX_NESTING, context.MAX_ITEMS]
