"""Whatever Python it is given, the front end makes well-formed IR or raises CompileError.

GPUKERN_FUZZ_EXAMPLES sets the length of a run.
"""

import os

import numpy as np
import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from gpukern_transpiler import source
from gpukern_transpiler.errors import CompileError
from gpukern_transpiler.frontend.library import BUILT_INS
from gpukern_transpiler.types import STORED_TYPES

pytestmark = pytest.mark.lengthy

EXAMPLES = int(os.environ.get("GPUKERN_FUZZ_EXAMPLES", "300"))
ARGUMENTS = np.zeros(9, np.float32), np.zeros((5, 3), np.int32), 3, np.uint32(7)
OTHER_TYPES = [
    (np.zeros(9, np.complex128), np.zeros((5, 3), np.uint8), 3, np.uint64(7)),
    (np.zeros(9, np.float16), np.zeros((5, 3), np.complex64), 3, 2j),
    (np.zeros(9, np.uint64), np.zeros((5, 3), np.int64), np.int8(3), np.uint32(7)),
]
START = "x = a[thread.x]; i = thread.x; t = (1, 2.5); xs = [0, 0, 0]; v = vec3(x); g = lambda p, q=1: p + q"

VARIABLES = ["x", "i", "t", "xs", "v", "g", "y", "n"]
NUMBERS = ["x", "i", "n", "0", "1", "2", "-1", "0.5", "a[i]", "xs[i]", "v.x", "m[i][0]", "True"]
ATOMS = [
    *(NUMBERS + VARIABLES),
    *("a m u m[i] None ... 'x' b'x' 1j 1e999 1e300 3000000000 10**400".split()),
    *("thread thread.y thread.index thread.shape constants math np math.nan range(n) range(3)".split()),
    *("mat2(1,2,3,4) missing abs print {'k':x} () [] {} [[0]*2]*2 [[1,2],[3,4]]".split()),
]
FUNCTIONS = ["g", "print", "open", "xs.copy", "xs.append", "np.array"]
for entry in BUILT_INS.values():
    module = {"math": "math.", "cmath": "cmath.", "builtins": "", "gpukern": ""}.get(
        getattr(entry.function, "__module__", ""), "np."
    )
    FUNCTIONS.append(module + entry.function.__name__)
COMMON = "len sum min max any all sorted zip enumerate reversed range list tuple vec2 mat2 round g".split()
OPERATORS = "+ - * / // % ** << >> & | ^ @ < == != >= and or in is".split() + ["not in", "is not"]
EXPRESSIONS = [
    *("(E O E)", "(E O E O E)", "F()", "F(E)", "F(E)", "F(E, E)", "F(E, E, E)", "F(*E)", "F(**E)", "E(E)"),
    *("F(E, key=E)", "F(E, default=E)", "F(E, reverse=E)", "(-E)", "(~E)", "(not E)", "(E if E else E)"),
    *("(E)[E]", "(E)[E, E]", "(E)[E:E]", "(E)[::E]", "(E)[:, E]", "(E).x", "(E).zy", "(E).shape", "(E).T"),
    *("(E, E)", "[E, E]", "[*E, E]", "{E}", "{E: E}", "{'k': E, **E}", "(V := E)", "(lambda V: E)", "f'{V}'"),
    *(
        "[E for T in E]",
        "F(E for T in E)",
        "F(E for T in E if E for T in E)",
        "{V: E for V in E}",
        "(yield E)",
    ),
]
TAME_EXPRESSIONS = ["(E + E)", "(E < E)", "(E and E)", "(E if E else E)", "g(E)", "sum(E for y in range(n))"]
TARGETS = ["V", "V", "V", "(V, V)", "(V, *V)", "xs[E]", "V[E][E]", "V.x", "V[E:E]"]
TAME_STATEMENTS = [
    *(
        "x = E",
        "y = E",
        "y = v",
        "xs = [E, 1, 2]",
        "xs[i] = E",
        "v = v * E",
        "t = (E, E)",
        "x += y",
        "i += 1",
    ),
    *("def g(p, q=E):\nB\n    return p", "g = lambda p: p + x", "return E", "J", "J"),
    *("if E:\nB", "if E:\nB", "if E:\nB\nelse:\nB", "while E:\nL", "while True:\nL\nelse:\nB"),
    *("for i in range(n):\nL", "for y in t:\nL\nelse:\nB", "for x in xs:\nL", "for y in (E for _ in a):\nL"),
]
STATEMENTS = [
    *TAME_STATEMENTS,
    *("T = E", "T = E", "T = T = E", "V += E", "V[E] *= E", "V: E = E", "V: vec3 = E", "V: int", "E", "pass"),
    *("assert E, E", "del T", "raise E", "return", "global z", "import os", "for T in E:\nL", "class V:\nB"),
    *("try:\nB\nfinally:\nB", "with E as V:\nB", "async def V():\nB", "@E\ndef V():\nB"),
    *("def V(p: E, /, *r, s=E, **k) -> int:\nB", "match E:\n    case P if E:\n     C\n    case P:\n     C"),
]
PATTERNS = [
    "0",
    "-1.5",
    "'k'",
    "None",
    "True",
    "1 | 2",
    "(0, y)",
    "[*y]",
    "{'k': y}",
    "vec2()",
    "math.pi",
    "1 as y",
]


class Writer:
    """Expands templates, whose capitals stand for parts. A tame kernel is one that is likely to compile."""

    def __init__(self, random, tame):
        self.choose, self.random, self.tame = random.choice, random.random, tame

    def expand(self, template, depth, in_loop=False):
        template = template.replace("True", "\1").replace("None", "\2").replace(".T", "\3")
        text = "".join(self.part(letter, depth, in_loop) for letter in template)
        return text.replace("\1", "True").replace("\2", "None").replace("\3", ".T")

    def part(self, letter, depth, in_loop):
        choose = self.choose
        if letter == "E":
            if depth <= 0 or self.random() < 0.65:
                return choose(NUMBERS if self.tame or self.random() < 0.4 else ATOMS)
            return self.expand(choose(TAME_EXPRESSIONS if self.tame else EXPRESSIONS), depth - 1)
        if letter in "BL":
            lines = [self.statement(depth - 1, in_loop or letter == "L") for _ in range(choose([1, 2, 3]))]
            return "\n".join("    " + line for text in lines for line in text.split("\n"))
        if letter == "T":
            return self.expand(choose(TARGETS), 0)
        if letter == "C":
            return self.expand(choose(["y = E", "return E"]), 0)
        if letter == "J":
            return choose(["break", "continue"]) if in_loop else "pass"
        options = {"V": VARIABLES, "O": OPERATORS, "P": PATTERNS, "F": choose([FUNCTIONS, COMMON])}
        return choose(options.get(letter, [letter]))

    def statement(self, depth, in_loop):
        templates = TAME_STATEMENTS if self.tame else STATEMENTS
        template = self.choose([t for t in templates if depth > 0 or "\n" not in t])
        return self.expand(template, depth, in_loop and "def " not in template and "class " not in template)

    def kernel(self):
        body = self.choose(
            ["B\n    return E"] if self.tame else ["B\n    return E", "    y = W\n    return x"]
        )
        body = body.replace("W", self.choose(EXPRESSIONS))
        return f"def kernel(a, m, n, u):\n    {START}\n{self.expand(body, 4 if self.tame else 2)}\n"


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@seed(1)
@settings(max_examples=EXAMPLES, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=True), st.sampled_from(["raise", "clamp", "wrap", "zero"]), st.booleans())
def test_only_compile_errors_come_out(lowered, random, bounds, graphical):
    for tame in (True, *[False] * 5):
        text = Writer(random, tame).kernel()
        arguments = random.choice([ARGUMENTS, random.choice(OTHER_TYPES)])
        options = {"bounds": bounds, "precision": random.choice([None, "double"])}
        if graphical and not tame:
            options["graphical"] = True
        elif random.random() < 0.5:
            options["dtype"] = random.choice([*STORED_TYPES.values()])
        try:
            compile(text, "<generated>", "exec")
        except SyntaxError:
            continue
        try:
            lowered(source.define(text), *arguments, **options)
        except CompileError as error:
            assert error.lineno, text
        except Exception as error:
            raise AssertionError(f"{text}{options}") from error
