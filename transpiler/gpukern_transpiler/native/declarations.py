"""The functions, types and variables at the top level of users' GLSL, and which a function reaches."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

from .. import ir
from .preprocessor import Token, preprocess

_VERSIONS = (330, 400, 430)
_EXTENSION = re.compile(r"\bGL_(?!ES\b|OES_)\w+")  # a desktop driver may or may not define these
KEYWORD = re.compile(r"layout|float|double|u?int|bool|[biud]?vec[234]|d?mat[234](x[234])?|[iu]?sampler\d\w+")
_QUALIFIERS = ("const", "in", "out", "inout", "precise", "lowp", "mediump", "highp")


class Declaration(NamedTuple):
    tokens: list[Token]
    head: list[Token]  # those outside brackets, and not in an initial value
    names: set[str]
    values: int  # how many of the names are given an initial value

    @property
    def is_function(self) -> bool:
        words = [token.text for token in self.head]
        return "(" in words and words[0] != "layout"

    @property
    def is_variable(self) -> bool:
        """Whether it makes something that code can assign to."""
        words = [token.text for token in self.head]
        only_type = words[0] == "struct" and len(self.names) == 1
        return not (self.is_function or only_type or {"const", "uniform"} & set(words))

    def free_names(self) -> Iterator[str]:
        """The words that it uses, apart from members, and parameters and variables of its own."""
        scopes: list[set[str]] = [set()]
        for before, token in pairwise([";", *(token.text for token in self.tokens)]):
            if token == "{":
                scopes.append(set())
            elif token == "}" and len(scopes) > 1:
                scopes.pop()
            elif (
                self.is_function and before.isidentifier() and before not in ("return", "else", "case", "do")
            ):
                if token.isidentifier() and token not in self.names and before not in _QUALIFIERS:
                    scopes[-1].add(token)
                elif token.isidentifier():
                    yield token
            elif before != "." and not any(token in scope for scope in scopes):
                yield token


class Reading(NamedTuple):
    """The source as one kind of driver reads it."""

    reached: list[Declaration]
    others: list[Declaration]


@lru_cache(maxsize=64)
def readings(source: str, entry: str) -> list[Reading]:
    """One for each setting of the macros that drivers define."""
    versions = _VERSIONS if "__VERSION__" in source else _VERSIONS[:1]
    found = []
    for version, defined in product(versions, {(), tuple(_EXTENSION.findall(source))}):
        macros = {"__VERSION__": version, "GL_core_profile": 1, **dict.fromkeys(defined, 1)}
        declarations = list(_declarations(preprocess(source, macros)))
        uses: dict[object, list[str]] = {}
        for declaration in declarations:
            for name in declaration.names:
                uses.setdefault(name, []).extend(declaration.free_names())
        names, reading = ir.reachable([entry], uses), Reading([], [])
        for declaration in declarations:
            (reading.others if declaration.names.isdisjoint(names) else reading.reached).append(declaration)
        found.append(reading)
    return found


def has_state(source: str, entry: str) -> bool:
    """Whether the function reaches a global variable, where a call could leave something for the next."""
    return any(found.is_variable for reading in readings(source, entry) for found in reading.reached)


def _declarations(tokens: list[Token]) -> Iterator[Declaration]:
    start = depth = values = 0
    head: list[Token] = []
    in_value = False
    for end, token in enumerate(tokens, 1):
        depth -= token.text in (")", "]", "}")
        if depth == 0:
            in_value = token.text == "=" or (in_value and token.text not in (",", ";"))
            values += token.text == "="
            head += [] if in_value else [token]
        depth += token.text in ("(", "[", "{")
        ends_function = [word.text for word in head[-3:]] == [")", "{", "}"]
        if depth == 0 and (ends_function or token.text == ";"):
            yield Declaration(tokens[start:end], head, _names(tokens[start:end], head), values)
            start, head, values = end, [], 0


def _names(tokens: list[Token], head: list[Token]) -> set[str]:
    """The names that a declaration makes."""
    words = [token.text for token in head]
    if words[-3:] == ["{", "}", ";"] and "struct" not in words:  # a block, whose members are global
        words = [token.text for token in tokens]
    if "(" in words and words[0] != "layout":  # a function, whose result may be an array
        return {words[words.index("(") - 1]}
    return {
        word
        for word, following in pairwise(words)
        if word.isidentifier() and not KEYWORD.fullmatch(word) and following in ("(", "{", "[", ",", ";")
    }
