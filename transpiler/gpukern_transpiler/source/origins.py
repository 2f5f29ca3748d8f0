"""The places where a function's text may be found. Whatever they give is only a candidate."""

from __future__ import annotations

import ast
import linecache
import re
import sys
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

from .quiet import parse

LISTING = "__listing__"  # the global in which a function made from text keeps that text
_HISTORY_REACH = 30  # unindented lines in one statement at the prompt, such as those of a docstring


def candidate_texts(function: FunctionType) -> Iterator[str]:
    """Texts that may hold the function's definition, the likeliest first."""
    code, namespace = function.__code__, function.__globals__
    file = code.co_filename
    if listing := namespace.get(LISTING):
        yield listing.text
    # IPython and doctest serve their text through linecache too.
    if lines := linecache.getlines(file, namespace):
        yield "".join(lines)
    if not file.startswith("<"):
        # linecache may be older than a reloaded module, and cached bytecode may have been moved.
        yield from _files(file, namespace.get("__file__"))
        return
    if interactive := getattr(linecache, "_getlines_from_code", None):  # where later 3.13s keep the REPL's
        yield from filter(None, ["".join(interactive(code))])
    if file == "<string>":
        yield from _command_line()
    elif file.startswith(("<stdin", "<console", "<python-input")):
        yield from _history(code)
    elif file.startswith("<timed"):
        yield from _magic_arguments(namespace)


def _files(*paths: object) -> Iterator[str]:
    for path in paths:
        if isinstance(path, str):
            try:
                with tokenize.open(path) as file:
                    text = file.read()
            except (OSError, SyntaxError, ValueError):
                continue
            yield text


def _command_line() -> Iterator[str]:
    """The program given to `python -c`, which comes just before the program's own arguments."""
    for previous, argument in zip(sys.orig_argv, sys.orig_argv[1:], strict=False):
        if re.fullmatch(r"-[A-Za-z]*c", previous):
            yield argument
        elif joined := re.fullmatch(r"-[A-Za-z]*?c(.+)", argument, re.DOTALL):
            yield joined[1]


def _history(code: CodeType) -> Iterator[str]:
    """Statements typed at the prompt that define a function of this name, the latest first."""
    readline = sys.modules.get("readline")  # if it is not loaded, it has recorded nothing
    if readline is None:
        return
    items = [readline.get_history_item(n + 1) or "" for n in range(readline.get_current_history_length())]
    lines = "\n".join(items).split("\n")
    opening = re.compile(r"\blambda\b" if code.co_name == "<lambda>" else rf"\bdef\s+{code.co_name}\b")
    # The history has no blank lines, so only the indentation shows where a statement may start.
    starts = [n for n, line in enumerate(lines) if line[:1].strip() and line[0] != "#"] + [len(lines)]
    for at in reversed(range(len(starts) - 1)):
        if opening.search("\n".join(lines[starts[at] : starts[at + 1]])):
            yield from _statement_around(lines, starts, at)


def _statement_around(lines: list[str], starts: list[int], at: int) -> Iterator[str]:
    for start in reversed(starts[max(at - _HISTORY_REACH, 0) : at + 1]):
        while start and lines[start - 1].startswith("@"):
            start -= 1
        for end in starts[at + 1 : at + 1 + _HISTORY_REACH]:
            text = "\n".join(lines[start:end]) + "\n"
            with suppress(SyntaxError, ValueError):
                parse(text)
                yield text
                return


def _magic_arguments(namespace: dict[str, Any]) -> Iterator[str]:
    """The bodies of IPython's `%%time` cells, which its history holds as strings in a call."""
    for cell in reversed(namespace.get("_ih", ())):
        if "get_ipython().run_" in cell:
            with suppress(SyntaxError, ValueError):
                for node in ast.walk(parse(cell)):
                    if isinstance(node, ast.Constant) and isinstance(node.value, str):
                        yield node.value
