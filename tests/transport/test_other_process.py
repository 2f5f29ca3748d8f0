"""Kernels sent to a process that has none of their source."""

import json
import subprocess
import sys

import pytest

SENDER = """
from __future__ import annotations

import dataclasses, pickle, sys
import cloudpickle
import numpy as np
import gpukern
from gpukern import constants, kernel, thread

Real = float
TABLE = np.float32([10, 20, 30])

def inner(x):
    return x + TABLE[thread.x]

def outer(x, then=lambda x: 2 * x):
    return then(inner(x))

@dataclasses.dataclass
class Spring:
    k: float

    def force(self, x):
        return -self.k * x

    def pull(self, a):
        return self.force(a[thread.x])

    @kernel
    def step(self, a):
        return self.force(a[thread.x]) + 1

def annotated(a):
    x: Real = a[thread.x]
    return x

def beyond(a):
    return a[thread.x + constants.by]

spring = Spring(3)
triple = gpukern.native("int triple(int x) { return 3 * x; }", python=lambda x: 3 * x)
kernels = {
    "helpers": kernel(lambda a: outer(a[thread.x])),
    "object": kernel(lambda a: spring.force(a[thread.x]), shape=lambda a: len(a) - 1),
    "method": kernel(spring.pull),
    "native": kernel(lambda a: triple(a[thread.x])),
    "text": kernel("def own(x): return x * x\\ndef k(a): return inner(own(a[thread.x]))").add_function(inner),
    "annotated": kernel(annotated),
    "fault": kernel(beyond, constants={"by": 1}),
}
pickles = [pickle.dumps(kernels), cloudpickle.dumps({**kernels, "owner": Spring(4).step})]
assert "moderngl" not in sys.modules  # so this process may still fork
sys.stdout.buffer.write(pickles[int(sys.argv[1])])
"""

WORKER = """
import json, pickle, sys

def run(kernel):
    try:
        return str(kernel([1, 2, 3]).tolist())
    except IndexError as error:
        return str(error)

print(json.dumps({name: run(kernel) for name, kernel in pickle.load(sys.stdin.buffer).items()}))
"""


def python(folder, *arguments, input=None):
    result = subprocess.run([sys.executable, *arguments], cwd=folder, input=input, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout


@pytest.mark.parametrize(("origin", "library"), [("command", "pickle"), ("script", "cloudpickle")])
def test_kernels_from_main_need_no_file(tmp_path, origin, library):
    script = tmp_path / "sender.py"
    script.write_text(SENDER)
    start = ["-c", SENDER] if origin == "command" else [script]
    pickled = python(tmp_path, *start, str(int(library == "cloudpickle")))
    script.unlink()
    results = json.loads(python(tmp_path, "-c", WORKER, input=pickled))
    line = SENDER.split("\n").index("    return a[thread.x + constants.by]") + 1
    assert f"line {line}, in beyond\n    return a[thread.x + constants.by]" in results.pop("fault")
    assert results == {
        "helpers": "[22.0, 44.0, 66.0]",
        "object": "[-3, -6]",
        "method": "[-3, -6, -9]",
        "native": "[3, 6, 9]",
        "text": "[11.0, 24.0, 39.0]",
        "annotated": "[1.0, 2.0, 3.0]",
        **({"owner": "[-3, -7, -11]"} if library == "cloudpickle" else {}),
    }


def test_a_class_that_cloudpickle_sends_by_itself_keeps_the_source_of_its_methods(tmp_path):
    sender = (
        SENDER.partition("spring = ")[0]
        + "cloudpickle.dump({'k': lambda a: Spring(2).step(a)}, sys.stdout.buffer)"
    )
    pickled = python(tmp_path, "-c", sender)
    assert json.loads(python(tmp_path, "-c", WORKER, input=pickled)) == {"k": "[-1, -3, -5]"}


def test_a_module_s_kernel_takes_its_helpers_along_and_imports_the_others(tmp_path):
    (tmp_path / "library.py").write_text("def square(x):\n    return x * x\n")
    (tmp_path / "physics.py").write_text(
        "from gpukern import kernel, thread\nfrom library import square\n"
        "def plus_one(x):\n    return x + 1\n"
        "@kernel\ndef k(a):\n    return plus_one(square(a[thread.x]))\n"
    )
    sender = "import pickle, sys, physics; pickle.dump({'k': physics.k}, sys.stdout.buffer)"
    pickled = python(tmp_path, "-B", "-c", sender)
    (tmp_path / "physics.py").unlink()
    assert json.loads(python(tmp_path, "-c", WORKER, input=pickled)) == {"k": "[2, 5, 10]"}


ALIASES = """
class Mode(enum.Enum):
    FAST = 1
    SLOW = 2
    DEFAULT = 1

class Side(enum.Flag):
    NONE = 0
    TOP = 1
    LEFT = 2
    BOTH = 3

k = kernel(lambda a: a[thread.x] * Mode.SLOW.value * (Mode.DEFAULT is Mode.FAST) * (Side.TOP in Side.BOTH))
"""

NUMBA = """
import numba

@numba.njit
def double(v):
    return v * 2

double(1)
k = kernel(lambda a: double(a[thread.x]))
"""


@pytest.mark.parametrize("program", [ALIASES, NUMBA], ids=["aliases", "numba"])
def test_enums_with_aliases_and_helpers_that_numba_compiles(program, tmp_path):
    if program is NUMBA:
        pytest.importorskip("numba")
    script = tmp_path / "sender.py"
    imports = "import enum, pickle, sys\nfrom gpukern import kernel, thread\n"
    script.write_text(f"{imports}{program}sys.stdout.buffer.write(pickle.dumps(k))")
    pickled = subprocess.check_output([sys.executable, script])
    script.unlink()
    worker = "import pickle, sys; print(pickle.load(sys.stdin.buffer)([1, 2]).tolist())"
    assert json.loads(subprocess.check_output([sys.executable, "-c", worker], input=pickled)) == [2, 4]
