"""The objects in the stored pickles. `make.py` runs this as `__main__`, in the release that writes them."""

import functools
import gzip
import inspect
import math
import pickle
import sys
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import numpy as np
from stored_library import Gain, shifted

import gpukern
from gpukern import color, constants, dot, kernel, mat2, mat3, mat4, random, thread, vec2, vec3, vec4

Real = float
TABLE, SCALE, LIMITS = np.float32([10, 20, 30, 40]), 3, SimpleNamespace(high=3)
HALF = "float half_of(float x) { return 0.5 * x; }"


def square(x: float) -> float:
    return x * x


def captures(a, factor=2, *, extra=1):
    """Reads globals."""
    total: Real = SCALE
    return factor * square(a[thread.x]) + TABLE[thread.x] + total + extra + math.floor(LIMITS.high)


@kernel
def outside(a):
    return a[thread.x + 1]


@kernel(shape=4)
def looping(a):
    steps, n = 0, int(a[thread.x])
    while n != 1:
        n, steps = (3 * n + 1 if n % 2 else n // 2), steps + 1
    return steps


increment = kernel(lambda a: a[thread.x] + 1)


@gpukern.combine
def repeated(a, times):
    return repeated(increment(a), times - 1) if times else a


@gpukern.combine(pipeline=True)
@gpukern.tidy
def tidied(a):
    return gpukern.cumsum(increment(gpukern.upload(a)), pipeline=True)


class Model:
    def __init__(self, rate):
        self.rate = rate

    def scaled(self, x):
        return self.rate * x

    @kernel
    def step(self, a):
        return self.scaled(a[thread.x])


def paint(**settings):
    return kernel(lambda: color(thread.x, 0.2, thread.y), output=[2, 2], graphical=True, **settings)


def raised(text, *args):
    try:
        kernel(text)(*args)
    except gpukern.GpuKernError as error:
        return error


def public_names():
    """All that is pickled by its module and name."""
    names = {name: getattr(gpukern, name) for name in gpukern.__all__ if name != "__version__"}
    for owner in ("GPU", "Kernel", "Texture", "Canvas"):
        for name, method in inspect.getmembers(names[owner], inspect.isfunction):
            if not name.startswith("_"):
                names[f"{owner}.{name}"] = method
    return names


def values():
    """What any version of Python can load."""
    with gpukern.profile() as profile:
        increment([1.0])
    numbers = np.arange(30).reshape(2, 3, 5)
    return {
        **{name: gpukern.upload(numbers.astype(name)) for name in ("float32", "int32", "uint32", "bool")},
        "empty": gpukern.upload(np.zeros((0, 4), np.float32)),
        "number": gpukern.upload([1.0, 2.0]).sum(pipeline=True),
        "picture": paint(pipeline=True)(),
        "canvas": paint()(),
        "vectors": [vec2(1, 2), vec3(1, 2, 3), vec4(1, 2, 3, 4)],
        "matrices": [mat2(1, 2, 3, 4), mat3(*range(9)), mat4(*range(16))],
        "native": gpukern.native("float magnitude(float x) { return abs(x); }", python=abs),
        "fault": raised("lambda a: a[thread.x + 1]", [1.0]),
        "refusal": raised("lambda a: a[0.5]", [1.0]),
        "stats": increment.stats,
        "memory": gpukern.GPU("cpu").memory(),
        "info": gpukern.default_gpu().info,
        "profile": profile,
        "frame": gpukern.Frame(3, 0.5),
    }


def kernels():
    gpu, gain, texture = gpukern.GPU("cpu"), Gain(4.0), gpukern.upload(TABLE)
    half = gpukern.native(HALF, python=lambda x: 0.5 * x)
    turn, along = mat2(0, 1, 1, 0), vec2(1, 10)
    model, held = Model(2.0), [public_names(), values()]
    model.step([1.0])
    return {
        "captures": kernel(captures),
        "outside": outside,
        "looping": looping,
        "imported": kernel(lambda a: gain.apply(shifted(a[thread.x]))),
        "by_name": kernel(Gain(5.0).apply, shape=1),
        "native": kernel(lambda a: half(a[thread.x])),
        "geometry": kernel(lambda a: dot(turn @ vec2(a[thread.x], 1), along)),
        "texture": kernel(lambda: texture[thread.x] + constants.bias[thread.x], shape=4, pipeline=True)
        .set_constants(bias=texture)
        .set_immutable(),
        "settings": kernel(
            lambda a: int(a[thread.x + 1]) * constants.k,
            shape=lambda a: 2 * len(a),
            bounds="wrap",
            overflow="wrap",
            dtype=np.int64,
            constants={"k": 2**30},
        ),
        "limited": kernel(looping._function, loop_max_iterations=3),
        "seeded": kernel(lambda: random(), shape=8, seed=1),
        "graphical": paint(),
        "text": gpu.add_function("def cube(x): return x * x * x").kernel("lambda a: cube(a[thread.x])"),
        "map": gpu.create_kernel_map({"inner": square}, lambda a: -square(a[thread.x])),
        "method": Model(3.0).step,
        "owner": model,
        "repeated": repeated,
        "tidied": tidied,
        "partial": gpukern.combine(functools.partial(increment)),
        "gpu": gpukern.combine(lambda a: gpu.upload(a)),
        "held": gpukern.combine(lambda: held, pipeline=True),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    (folder / "values.pickle.gz").write_bytes(gzip.compress(pickle.dumps([public_names(), values()], 4)))
    # The outer pickle of the owner of a kernel holds its class, which plain pickle cannot send from here.
    (folder / f"kernels-{python}.pickle.gz").write_bytes(gzip.compress(cloudpickle.dumps(kernels())))
