"""GLSL's preprocessor, to read users' code as the driver will. Mistakes in it are left to the driver."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

_IGNORED = re.compile(r"//[^\r\n]*|/\*.*?\*/|(?P<splice>\\\r?\n)", re.DOTALL)
_TOKEN = re.compile(r"\w+|##|&&|\|\||<<|>>|[<>=!]=|\S")
_NUMBER = re.compile(r"(?P<hex>0[xX][\da-fA-F]+)|(?P<octal>0[0-7]*)|\d+")

_UNARY: dict[str, Callable[[int], int]] = {
    "+": operator.pos,
    "-": operator.neg,
    "~": operator.invert,
    "!": operator.not_,
}
_BINARY: tuple[dict[str, Callable[[int, int], int]], ...] = (  # the loosest first
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda a, b: a << b % 64, ">>": lambda a, b: a >> b % 64},
    {"+": operator.add, "-": operator.sub},
    {
        "*": operator.mul,
        "/": lambda a, b: int(a / b) if b else 0,
        "%": lambda a, b: a - b * int(a / b) if b else 0,
    },
)


class Token(NamedTuple):
    text: str
    start: int  # where it, or the macro that it came from, stands in the source
    end: int
    macros: frozenset[str] = frozenset()  # those that it came from, which do not expand again


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: list[str]


def plain_text(source: str) -> tuple[str, list[int]]:
    """The source without comments and line continuations, and where each of its characters stood."""
    pieces, done = [], 0
    places: list[int] = []
    for found in _IGNORED.finditer(source):
        gap = "" if found["splice"] else " "
        pieces.append(source[done : found.start()] + gap)
        places += range(done, found.start() + len(gap))
        done = found.end()
    return "".join([*pieces, source[done:]]), [*places, *range(done, len(source))]


def preprocess(source: str, predefined: Mapping[str, int]) -> list[Token]:
    """The tokens that the compiler gets."""
    code, places = plain_text(source)
    macros = {name: _Macro(None, [str(value)]) for name, value in predefined.items()}
    output: list[Token] = []
    pending: list[Token] = []
    conditions: list[list[bool]] = []  # for each open `#if`, those of its arms so far
    for line in re.finditer(r"[^\r\n]+", code):
        found = _TOKEN.finditer(code, *line.span())
        tokens = [Token(word[0], places[word.start()], places[word.end() - 1] + 1) for word in found]
        live = all(arms[-1] and not any(arms[:-1]) for arms in conditions)
        if not tokens or tokens[0].text != "#":
            pending += tokens if live else []
            continue
        directive, name = [*_texts(tokens), "", ""][1:3]
        if directive in ("ifdef", "ifndef"):
            conditions.append([(name in macros) == (directive == "ifdef")])
        elif directive == "if":
            conditions.append([_holds(tokens[2:], macros)])
        elif directive in ("elif", "else") and conditions:
            conditions[-1].append(directive == "else" or _holds(tokens[2:], macros))
        elif directive == "endif" and conditions:
            conditions.pop()
        elif directive in ("define", "undef") and live:
            output += _expand(pending, macros)
            pending = []
            macros.pop(name, None)
            if directive == "define":
                macros[name] = _macro(_texts(tokens[3:]), bool(re.match(r"\s*#\s*define\s+\w+\(", line[0])))
    return output + _expand(pending, macros)


def _texts(tokens: Iterable[Token]) -> list[str]:
    return [token.text for token in tokens]


def _macro(words: list[str], has_parameters: bool) -> _Macro:
    if not has_parameters or ")" not in words:
        return _Macro(None, words)
    end = words.index(")")
    return _Macro(words[1:end:2], words[end + 1 :])


def _expand(tokens: list[Token], macros: dict[str, _Macro]) -> list[Token]:
    output, stack = [], tokens[::-1]
    while stack:
        token = stack.pop()
        macro = None if token.text in token.macros else macros.get(token.text)
        if macro is None or (macro.parameters is not None and _texts(stack[-1:]) != ["("]):
            output.append(token)
            continue
        given = (
            {} if macro.parameters is None else dict(zip(macro.parameters, _arguments(stack), strict=False))
        )
        stack += reversed(_substitute(token, macro.body, given, macros))
    return output


def _arguments(stack: list[Token]) -> list[list[Token]]:
    """Takes a list in parentheses off the stack."""
    arguments: list[list[Token]] = [[]]
    stack.pop()
    depth = 1
    while stack:
        token = stack.pop()
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0:
            break
        if depth == 1 and token.text == ",":
            arguments.append([])
        else:
            arguments[-1].append(token)
    return arguments


def _substitute(
    use: Token, body: list[str], given: dict[str, list[Token]], macros: dict[str, _Macro]
) -> list[Token]:
    result: list[Token] = []
    for before, word, after in zip(["", *body], body, [*body[1:], ""], strict=False):
        if word == "##":
            continue
        tokens = given.get(word, [use._replace(text=word)]) or [use._replace(text="")]
        if before == "##" and result:
            tokens = [use._replace(text=result.pop().text + tokens[0].text), *tokens[1:]]
        elif word in given and after != "##":
            tokens = _expand(tokens, macros)
        result += tokens
    return [token._replace(macros=token.macros | {use.text}) for token in result if token.text]


def _holds(condition: list[Token], macros: dict[str, _Macro]) -> bool:
    pattern = r"\bdefined (?:\( (\w+) \)|(\w+))"
    text = re.sub(pattern, lambda test: str(int((test[1] or test[2]) in macros)), " ".join(_texts(condition)))
    words = _texts(_expand([Token(word, 0, 0) for word in text.split()], macros))
    return bool(_evaluate(words[::-1]))


def _evaluate(stack: list[str], level: int = 0) -> int:
    """Takes an expression off the stack, as far as its operators bind at least as tightly as `level`."""
    if level < len(_BINARY):
        value = _evaluate(stack, level + 1)
        while stack and stack[-1] in _BINARY[level]:
            value = _BINARY[level][stack.pop()](value, _evaluate(stack, level + 1))
        return value
    word = stack.pop() if stack else ""
    if word in _UNARY:
        return _UNARY[word](_evaluate(stack, level))
    if word == "(":
        value = _evaluate(stack)
        del stack[-1:]
        return value
    number = _NUMBER.match(word)
    return int(number[0], 16 if number["hex"] else 8 if number["octal"] else 10) if number else 0
