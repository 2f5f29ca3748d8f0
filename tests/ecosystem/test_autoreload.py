"""Under IPython's `%autoreload 2`, names imported from a module follow its file, as plain functions do."""

import os
import subprocess
import sys

import pytest

from tests.extras import need

MODULE = '''
import functools
from gpukern import combine, kernel, thread

def helper(x):
    """Two
    lines."""
    y = x
    if y > 100:
        pass
    return (y
            + 1)

@kernel(bounds="clamp")
def k(a):
    return 2 * helper(a[thread.x + 1])

def plain(a):
    return 3 * a[thread.x]

made = kernel(plain)
text = kernel("lambda a: 4 * a[thread.x]")
fixed = kernel(functools.partial(lambda n, a: n * a[thread.x], 5))

@combine
def both(a):
    return made(made(a))

class Model:
    def offset(self):
        """Two
        lines."""
        return 10

    @kernel(bounds="zero")
    def step(self, a):
        return a[thread.x + 1] + self.offset()

    @classmethod
    @kernel
    def shared(cls, a):
        return 6 * a[thread.x]
'''

# An edit, a call after it, and what that gives for `a` = [1, 2].
EDITS = [
    ("2 * helper", "20 * helper", "k(a)", [60, 60]),
    ("+ 1)\n\n@k", "+ 2)\n\n@k", "k(a)", [80, 80]),
    ('"clamp"', '"wrap"', "k(a)", [80, 60]),
    ("3 * a", "7 * a", "made(a)", [7, 14]),
    ("plain(a):\n    return 7", "plain(a, n=8):\n    return n", "made(a)", [8, 16]),
    ("4 * a", "9 * a", "text(a)", [9, 18]),
    ("], 5))", "], 50))", "fixed(a)", [50, 100]),
    ("made(made(a))", "made(text(a))", "both(a)", [72, 144]),
    ("return 10", "return 30", "model.step(a)", [32, 30]),
    ("+ self.offset", "- self.offset", "model.step(a)", [-28, -30]),
    ('"zero"', '"wrap"', "model.step(a)", [-28, -29]),
    ("6 * a", "60 * a", "Model.shared(a)", [60, 120]),
    ("def k(a):\n    return 20", "def k(a, n):\n    return n", "k(a, 3)", [12, 9]),
]

SESSION = """
import os, pathlib, sys
from IPython.core.interactiveshell import InteractiveShell

shell, path = InteractiveShell.instance(), pathlib.Path("edited.py")
run = lambda cell: shell.run_cell(cell).raise_error()
sys.path.insert(0, "")
run("%load_ext autoreload\\n%autoreload 2")
run("from edited import *; a, model = [1.0, 2.0], Model()")
for number, (old, new, call, expected) in enumerate({edits!r}, 1):
    run("before = " + call.replace(", 3", ""))
    assert path.read_text().count(old) == 1, old
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, (path.stat().st_mtime + 10 * number,) * 2)
    run("after = " + call)
    assert shell.user_ns["after"].tolist() == expected, (new, shell.user_ns["after"])
"""


@pytest.mark.slow
def test_imported_names_follow_edits(gpu, tmp_path):
    need("IPython")
    (tmp_path / "edited.py").write_text(MODULE)
    done = subprocess.run(
        [sys.executable, "-c", SESSION.format(edits=EDITS)],
        cwd=tmp_path,
        env={
            **os.environ,
            "GPUKERN_MODE": gpu.mode,
            "IPYTHONDIR": str(tmp_path),
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        },
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
