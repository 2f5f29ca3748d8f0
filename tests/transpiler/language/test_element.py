import copy
import inspect
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gpukern_transpiler.errors import GpuKernError
from gpukern_transpiler.language import NAMES, color, constants, random, thread
from gpukern_transpiler.language.element import Element, running


@pytest.mark.parametrize(
    "use", [lambda: thread.x, lambda: thread.shape, lambda: constants.a, random, lambda: color(0, 0, 0)]
)
def test_outside_a_kernel(use):
    with pytest.raises(GpuKernError, match="inside a running kernel"):
        use()


def test_tools_may_probe_the_names():
    assert inspect.unwrap(constants) is copy.deepcopy(constants) is constants
    assert (repr(thread), repr(constants)) == ("thread", "constants")


def test_each_thread_has_its_own_element():
    with (
        running(Element((4, 5), {"a": 7}, lambda index, draw: 0.0, index=(2, 3))),
        ThreadPoolExecutor() as pool,
    ):
        assert (thread.x, thread.y, thread.shape, constants.a) == (3, 2, (4, 5), 7)
        assert isinstance(pool.submit(lambda: thread.x).exception(), GpuKernError)


@pytest.mark.parametrize("name", NAMES)
def test_names_pickle_by_reference_and_are_documented(name):
    assert pickle.loads(pickle.dumps(NAMES[name])) is NAMES[name]
    assert NAMES[name].__doc__


TYPED_KERNEL = """
import math
from gpukern import (clamp, color, constants, cross, distance, dot, fract, length, mat2, mat3, mix,
                     native, normalize, random, reflect, sign, smoothstep, step, thread, vec2, vec3, vec4)

twice = native("float twice(float x) { return 2.0 * x; }", python=lambda x: 2 * x)

def shade(p: vec3, t: float) -> vec3:
    n = normalize(cross(p, vec3(0, 1, 0)))
    x, y, z = reflect(-p, n) * 2 - 1 / abs(n) ** 2
    turned = mat2(math.cos(t), 1, 0, x) @ p.xz + p.xy @ mat2((1, 2), (3, 4)).T
    m = mat3(p, n, p) @ mat3(p, n, n) * 2
    return mix(vec3(turned, y), fract(m[0]), smoothstep(0, 1, dot(p, n) + m[1, 2])) * step(0.5, z)

def paint() -> None:
    row: int = clamp(thread.y - 1, 0, thread.shape[0]) * sign(-3)
    uv = vec2(thread.x, row) / constants.size
    c = vec4(clamp(shade(vec3(uv, random()), length(uv) + distance(uv, uv.yx)), 0, 1), 1)
    color(c.rgb)
    color(c.r, c[1], twice(c.b), a=clamp(c.a, 0, 1))

def mistaken(p: vec3) -> vec2:
    return p * 2
"""


@pytest.mark.slow
def test_a_kernel_passes_strict_mypy_and_a_mistake_does_not(pytestconfig, tmp_path):
    pytest.importorskip("mypy")
    root = pytestconfig.rootpath
    environment = {**os.environ, "MYPYPATH": os.pathsep.join([str(root), str(root / "transpiler")])}
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "-c", TYPED_KERNEL]
    output = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    errors = [line for line in output.splitlines() if ": error:" in line]
    assert len(errors) == 1 and 'got "vec3", expected "vec2"' in errors[0], output
