"""Kernels beside run-time type checkers, and annotations that only a static one can read."""

import inspect
import os
import pickle
import subprocess
import sys

import pytest

import gpukern
from tests.extras import need

CHECKED = """
import numpy as np
from gpukern import combine, kernel, thread

def helper(x: float) -> float:
    y: float = 2 * x
    def inner(z: float) -> float:
        return z + 1
    return inner(y)

def tail(a: np.ndarray) -> float:
    return a[len(a) - 1]

@kernel
def k(a: np.ndarray) -> float:
    total: float = helper(a[thread.x])
    return total + tail(a)

@combine
def twice(a: np.ndarray):
    return k(k(a))

def make(gain: float):
    Real = float
    @kernel
    def scale(a: np.ndarray) -> Real:
        return gain * a[thread.x]
    return scale

class Model:
    def half(self, x: float) -> float:
        return x / 2

    @kernel
    def step(self, a: np.ndarray) -> float:
        return self.half(a[thread.x])
"""

USE = """
import pickle, numpy as np, gpukern
{hook}
from checked import *
a = np.float32([1, 2])
assert k(a).tolist() == [5, 7] and k.stats.calls == 1
assert twice(a).tolist() == [18, 22]
assert make(3.0)(a).tolist() == [3, 6]
assert Model().step(a).tolist() == [0.5, 1]
assert pickle.loads(pickle.dumps(k))(a).tolist() == [5, 7]
assert pickle.loads(pickle.dumps(twice))(a).tolist() == [18, 22]
mapped = gpukern.default_gpu().create_kernel_map([helper], "lambda a: -helper(a[thread.x])")
assert mapped(a)["helper"].tolist() == [3, 5]
"""

HOOKS = {
    "jaxtyping": "import jaxtyping; jaxtyping.install_import_hook('checked', 'beartype.beartype')",
    "beartype": "from beartype.claw import beartype_package; beartype_package('checked')",
    "typeguard": "import typeguard; typeguard.install_import_hook('checked')",
}


@pytest.mark.slow
@pytest.mark.parametrize("package", HOOKS)
def test_a_module_loaded_through_an_import_hook(gpu, tmp_path, package):
    need(package)
    (tmp_path / "checked.py").write_text(CHECKED)
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    for _ in ("compiled", "from cached bytecode"):
        done = subprocess.run(
            [sys.executable, "-c", USE.format(hook=HOOKS[package])],
            cwd=tmp_path,
            env={**os.environ, "GPUKERN_MODE": gpu.mode, "PYTHONPATH": paths},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["beartype.beartype", "typeguard.typechecked"])
def test_a_checkers_decorator(gpu, name):
    package, _, attribute = name.partition(".")
    check = getattr(need(package), attribute)
    helper = check(double)
    assert gpu.kernel(check(double), shape=1)(2.0)[0] == 4
    assert gpu.kernel(lambda a: helper(a[gpukern.thread.x]))([1.0, 2.0]).tolist() == [2, 4]


def double(x: float) -> float:
    return 2 * x


UNDEFINED = """
from gpukern import combine, kernel

def helper(row: NDArray[np.float32], n: float) -> Missing:
    def inner(v: Missing, w: float):
        return v + w
    return inner(row[thread.x], n)

def size(a: Missing):
    return len(a)

@combine
def twice(a: Missing):
    return k(k(a, 1), 1)

k = kernel(helper, shape=size)

def outer(a: Missing, n: float) -> float:
    return helper(a, n)
"""


@pytest.mark.skipif(sys.version_info < (3, 14), reason="earlier versions evaluate annotations at once")
def test_an_annotation_that_names_nothing(worker):
    k = gpukern.kernel(UNDEFINED)
    assert list(inspect.signature(k).parameters) == ["a", "n"]
    with pytest.raises(gpukern.ArgumentError, match="missing"):
        k([1])
    twice = k._function.__globals__["twice"]
    for kernel, combined in ((k, twice), pickle.loads(pickle.dumps((k, twice)))):
        result = kernel([1, 2], 3)
        assert result.tolist() == [4, 5] and result.dtype == "float32"
        assert combined([1, 2]).tolist() == [3, 4]
