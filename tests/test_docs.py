"""The README and the manual: every Python block runs, and every relative link leads somewhere."""

import ast
import re
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pytest

from tests.extras import missing, need_program

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ALWAYS_INSTALLED = {*sys.stdlib_module_names, "gpukern", "gpukern_transpiler", "moderngl", "numpy", "PIL"}
DISPLAY = "<!-- needs a display -->"
FENCE = re.compile(r"^(?P<margin> *)```(?P<language>[^\n]*)\n(?P<code>.*?)^(?P=margin)```$", re.M | re.S)


class Block(NamedTuple):
    line: int  # how many lines of the page come before its code
    code: str
    needs_display: bool


def blocks_of(text):
    return [
        Block(
            text.count("\n", 0, fence.start("code")),
            textwrap.dedent(fence["code"]),
            text[: fence.start()].rstrip().endswith(DISPLAY),
        )
        for fence in FENCE.finditer(text)
        if fence["language"].strip() == "python"
    ]


def script_of(blocks):
    """One program, whose line numbers are the page's."""
    script = ""
    for block in blocks:
        script += "\n" * (block.line - script.count("\n")) + block.code
    return script


def extras_of(blocks):
    try:
        nodes = list(ast.walk(ast.parse(script_of(blocks))))
    except SyntaxError:  # running it will say where
        return []
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return sorted({name.partition(".")[0] for name in names} - ALWAYS_INSTALLED)


def runs():
    for page in PAGES:
        blocks = blocks_of(page.read_text(encoding="utf-8"))
        headless = [block for block in blocks if not block.needs_display]
        if headless:
            yield pytest.param(
                headless, id=page.name, marks=[pytest.mark.slow] if extras_of(headless) else []
            )
        if headless != blocks:
            yield pytest.param(blocks, id=f"{page.name}-display", marks=pytest.mark.slow)


def run(blocks, folder):
    script, empty = folder / "page.py", folder / "empty"
    script.write_text(script_of(blocks), encoding="utf-8")
    empty.mkdir()
    command = [sys.executable, script]
    if any(block.needs_display for block in blocks):
        command = [need_program("xvfb-run"), "--auto-servernum", *command]
    return subprocess.run(
        command, cwd=empty, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=180
    )


@pytest.mark.parametrize("blocks", list(runs()))
def test_the_python_blocks_run(blocks, tmp_path):
    for name in extras_of(blocks):
        if find_spec(name) is None:
            missing(name)
    result = run(blocks, tmp_path)
    assert result.returncode == 0, result.stderr


def test_a_broken_block_fails_at_its_line_in_the_page(tmp_path):
    page = "# Title\n```python\nx = 0\n```\n```sh\nls\n```\n1. Then\n   ```python\n   1 / x\n   ```\n"
    result = run(blocks_of(page), tmp_path)
    assert result.returncode == 1
    assert "line 10" in result.stderr and "ZeroDivisionError" in result.stderr


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ +(.+)$", FENCE.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    broken = []
    for link in re.findall(r'(?:\]\(|(?:src|href)="|^\[[^\]]+\]: +)([^\s)"]+)', prose, re.M):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = unquote(link).partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (
                anchor and target.suffix == ".md" and anchor not in anchors_of(target)
            ):
                broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    assert broken_links(page) == []


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# The `top`\n[a](a.md#the-top) [b](#low) ![c](c.png) `f[0](x)` [d](https://example.com)")
    assert broken_links(page) == ["#low", "c.png"]


def test_the_readme_lists_every_page():
    manual = PAGES[0].read_text(encoding="utf-8").partition("## Manual")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in manual] == []
