"""What is measured: each workload as a plain kernel, in NumPy, and as GLSL written by hand.

In the GLSL, `x` and `y` are the fragment's position, `A` and `B` fetch a texel of the inputs, and `o` is the
output. A `packed` shader has four numbers to a texel, a `scalar` one has one.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpukern import dot, thread, vec3, vec4


@dataclass(frozen=True)
class Workload:
    kernel: Callable[..., Any]
    numpy: Callable[..., np.ndarray]
    shapes: tuple[tuple[int, ...], ...]  # of the inputs; a hand-written shader's output is like the first
    width: int = 0  # in numbers, of the hand-written shaders' textures
    scalar: str | None = None
    packed: str | None = None
    steps: int = 1  # launches, each reading the one before as its first input
    settings: dict[str, Any] = field(default_factory=dict)
    data: Callable[[np.random.Generator], list[np.ndarray]] | None = None  # else uniform floats
    share_right: float = 1.0  # of the elements

    def inputs(self) -> list[np.ndarray]:
        rng = np.random.default_rng(0)
        return self.data(rng) if self.data else [rng.random(shape, np.float32) for shape in self.shapes]

    def with_numpy(self, first: np.ndarray, *rest: np.ndarray) -> np.ndarray:
        for _ in range(self.steps):
            first = self.numpy(first, *rest)
        return first

    def agrees(self, result: np.ndarray, expected: np.ndarray) -> bool:
        if expected.dtype.kind == "i":
            return np.array_equal(result, expected)
        rtol = 1e-12 if expected.dtype == np.float64 else 1e-4
        close = np.isclose(result, expected, rtol=rtol, atol=rtol / 10 * float(np.abs(expected).max()))
        return bool(close.mean() >= self.share_right)


def add_one(v):
    return v[thread.x] + 1


def add_one_2d(a):
    return a[thread.y][thread.x] + 1


def axpb(a):
    return a[thread.y][thread.x] * 0.5 + 1


def wave(a):
    v = a[thread.y][thread.x]
    return math.exp(-v * v) * math.sin(3 * v) + math.log(1 + v) * math.cos(v)


def heat(u):
    y, x = thread.y, thread.x
    return 0.2 * (u[y][x] + u[y][x + 1] + u[y][x - 1] + u[y + 1][x] + u[y - 1][x])


def matmul(a, b):
    total = 0.0
    for k in range(len(b)):
        total += a[thread.y][k] * b[k][thread.x]
    return total


def mandelbrot(like):
    cx, cy = thread.x * 3 / 1024 - 2, thread.y * 3 / 1024 - 1.5
    u = v = 0.0
    n = 0
    while n < 256 and u * u + v * v < 4:
        u, v = u * u - v * v + cx, 2 * u * v + cy
        n += 1
    return float(n)


def nbody(bodies):
    me = bodies[thread.x].xyz
    pull = vec3(0)
    for k in range(len(bodies)):
        d = bodies[k].xyz - me
        pull += d * (dot(d, d) + 0.01) ** -1.5
    return vec4(pull, 0)


def guarded(u):
    y, x = thread.y, thread.x
    height, width = u.shape
    if x == 0 or y == 0 or x == width - 1 or y == height - 1:
        return u[y][x]
    return 0.25 * (u[y][x + 1] + u[y][x - 1] + u[y + 1][x] + u[y - 1][x])


def convolve(image, weights):
    total = 0.0
    for i in range(3):
        for j in range(3):
            total += image[thread.y + i - 1][thread.x + j - 1] * weights[i][j]
    return total


TAPS = (1 / 64, 6 / 64, 15 / 64, 20 / 64, 15 / 64, 6 / 64, 1 / 64)


def blur(image):
    """Blurs along one axis and transposes, so that two steps are the whole separable blur."""
    total = vec4(0)
    for offset, weight in enumerate(TAPS):
        total += image[thread.x][thread.y + offset - 3] * weight
    return total


def life(cells):
    y, x = thread.y, thread.x
    around = sum(cells[y + i][x + j] for i in (-1, 0, 1) for j in (-1, 0, 1)) - cells[y][x]
    return 1 if around == 3 or (around == 2 and cells[y][x] == 1) else 0


def heat3d(u):
    z, y, x = thread.index
    sides = (
        u[z, y, x + 1] + u[z, y, x - 1] + u[z, y + 1, x] + u[z, y - 1, x] + u[z + 1, y, x] + u[z - 1, y, x]
    )
    return 0.25 * u[z, y, x] + 0.125 * sides


def transpose(a):
    return a[thread.x][thread.y]


def gather(values, places):
    return values[places[thread.x]]


WORD = 16


def edit_distance(words, others):
    """A table of dynamic programming for each element, a row at a time."""
    row = list(range(WORD + 1))
    for i in range(WORD):
        corner, row[0] = row[0], i + 1
        for j in range(WORD):
            change = corner + (words[thread.x][i] != others[thread.x][j])
            corner = row[j + 1]
            row[j + 1] = min(change, corner + 1, row[j] + 1)
    return row[WORD]


def recurrence(series):
    """The peak of each row's exponential moving average."""
    level = peak = 0.0
    for value in series[thread.x]:
        level = 0.9 * level + 0.1 * value
        peak = max(peak, level)
    return peak


def nearest(queries, points):
    here = queries[thread.x]
    best, least = 0, math.inf
    for k in range(len(points)):
        d = points[k] - here
        if dot(d, d) < least:
            best, least = k, dot(d, d)
    return best


def shifted(u: np.ndarray, mode: str, *offsets: tuple[int, ...]) -> list[np.ndarray]:
    """`u` as seen at each offset, with its border extended in one of `np.pad`'s modes."""
    margin = max(abs(step) for offset in offsets for step in offset)
    axes = len(offsets[0])
    padded = np.pad(u, [(margin, margin)] * axes + [(0, 0)] * (u.ndim - axes), mode)
    return [
        padded[
            tuple(slice(margin + step, margin + step + n) for step, n in zip(offset, u.shape, strict=False))
        ]
        for offset in offsets
    ]


def heat_numpy(u):
    east, west, south, north = shifted(u, "edge", (0, 1), (0, -1), (1, 0), (-1, 0))
    return 0.2 * (u + east + west + south + north)


def mandelbrot_numpy(like):
    rows, columns = np.indices(like.shape, like.dtype).reshape(2, -1)
    cx, cy = columns * 3 / 1024 - 2, rows * 3 / 1024 - 1.5
    u, v, counts, going = np.zeros_like(cx), np.zeros_like(cx), np.zeros_like(cx), np.arange(like.size)
    for _ in range(256):
        near = u * u + v * v < 4
        u, v, cx, cy, going = (array[near] for array in (u, v, cx, cy, going))
        u, v = u * u - v * v + cx, 2 * u * v + cy
        counts[going] += 1
    return counts.reshape(like.shape)


def nbody_numpy(bodies):
    pulls = np.zeros_like(bodies)
    for pull, body in zip(pulls, bodies, strict=True):
        d = bodies[:, :3] - body[:3]
        pull[:3] = ((d * d).sum(1) + 0.01) ** -1.5 @ d
    return pulls


def guarded_numpy(u):
    result = u.copy()
    result[1:-1, 1:-1] = 0.25 * (u[1:-1, 2:] + u[1:-1, :-2] + u[2:, 1:-1] + u[:-2, 1:-1])
    return result


BLOCK = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1)]


def convolve_numpy(image, weights):
    return sum(
        part * weight for part, weight in zip(shifted(image, "edge", *BLOCK), weights.flat, strict=True)
    )


def blur_numpy(image):
    parts = shifted(image, "edge", *((0, offset) for offset in range(-3, 4)))
    return sum(part * weight for part, weight in zip(parts, TAPS, strict=True)).transpose(1, 0, 2)


def life_numpy(cells):
    around = sum(shifted(cells, "wrap", *BLOCK)) - cells
    return ((around == 3) | ((around == 2) & (cells == 1))).astype(np.int32)


def heat3d_numpy(u):
    offsets = (0, 0, 1), (0, 0, -1), (0, 1, 0), (0, -1, 0), (1, 0, 0), (-1, 0, 0)
    return 0.25 * u + 0.125 * sum(shifted(u, "edge", *offsets))


def edit_distance_numpy(words, others):
    row = np.arange(WORD + 1, dtype=np.int32)[:, None].repeat(len(words), 1)
    others = others.T.copy()
    for i, letters in enumerate(words.T.copy()):
        row[1:] = np.minimum(row[:-1] + (letters != others), row[1:] + 1)
        row[0] = i + 1
        for j in range(WORD):
            np.minimum(row[j + 1], row[j] + 1, out=row[j + 1])
    return row[WORD]


def recurrence_numpy(series):
    level = peak = np.zeros(len(series), np.float32)
    for values in series.T:
        level = 0.9 * level + 0.1 * values
        peak = np.maximum(peak, level)
    return peak


def nearest_numpy(queries, points):
    x, y, z = points.T.copy()
    return np.int32([((x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2).argmin() for a, b, c in queries])


def heat_scalar(last: int) -> str:
    return f"""o = .2 * (A(x, y).r + A(min(x + 1, {last}), y).r + A(max(x - 1, 0), y).r
                      + A(x, min(y + 1, {last})).r + A(x, max(y - 1, 0)).r);"""


def escape(column: str, result: str) -> str:
    return f"""{{
        float cx = float({column}) * 3. / 1024. - 2., cy = float(y) * 3. / 1024. - 1.5, u = 0., v = 0.;
        int n = 0;
        for (; n < 256 && u * u + v * v < 4.; n++) {{
            float next = u * u - v * v + cx;
            v = 2. * u * v + cy;
            u = next;
        }}
        {result} = float(n);
    }}"""


_WAVE = "o = exp(-v * v) * sin(3. * v) + log(1. + v) * cos(v);"
_PLUS_ONE = {"scalar": "o = A(x, y).r + 1.;", "packed": "o = A(x, y) + 1.;", "steps": 10_000}
_TAPS = f"const float taps[7] = float[]({', '.join(map(str, TAPS))});"
_CLAMP = {"bounds": "clamp"}

# These are held to the packed shader.
STANDARD = {
    "chain": Workload(add_one, lambda v: v + 1, ((4096,),), 128, **_PLUS_ONE),
    "pingpong": Workload(add_one_2d, lambda v: v + 1, ((100, 100),), 100, **_PLUS_ONE),
    "axpb": Workload(
        axpb,
        lambda v: v * 0.5 + 1,
        ((2048, 2048),),
        2048,
        scalar="o = A(x, y).r * .5 + 1.;",
        packed="o = A(x, y) * .5 + 1.;",
        steps=10,
    ),
    "wave": Workload(
        wave,
        lambda v: np.exp(-v * v) * np.sin(3 * v) + np.log(1 + v) * np.cos(v),
        ((2048, 2048),),
        2048,
        scalar="float v = A(x, y).r;" + _WAVE,
        packed="vec4 v = A(x, y);" + _WAVE,
    ),
    "heat": Workload(
        heat,
        heat_numpy,
        ((1024, 1024),),
        1024,
        scalar=heat_scalar(1023),
        packed="""vec4 here = A(x, y);
            vec4 east = vec4(here.yzw, x == 255 ? here.w : A(x + 1, y).x);
            vec4 west = vec4(x == 0 ? here.x : A(x - 1, y).w, here.xyz);
            o = .2 * (here + east + west + A(x, min(y + 1, 1023)) + A(x, max(y - 1, 0)));""",
        steps=50,
        settings=_CLAMP,
    ),
    "matmul": Workload(
        matmul,
        np.matmul,
        ((512, 512), (512, 512)),
        512,
        scalar="float s = 0.; for (int k = 0; k < 512; k++) s += A(k, y).r * B(x, k).r; o = s;",
        packed="""vec4 s = vec4(0);
            for (int k = 0; k < 128; k++) {
                vec4 row = A(k, y);
                s += row.x * B(x, 4 * k);
                s += row.y * B(x, 4 * k + 1);
                s += row.z * B(x, 4 * k + 2);
                s += row.w * B(x, 4 * k + 3);
            }
            o = s;""",
    ),
    "mandelbrot": Workload(
        mandelbrot,
        mandelbrot_numpy,
        ((1024, 1024),),
        1024,
        scalar=escape("x", "o"),
        packed="".join(escape(f"4 * x + {lane}", f"o[{lane}]") for lane in range(4)),
        share_right=0.995,  # the set's edge is chaotic, and the hand-written shaders may reorder arithmetic
    ),
    "nbody": Workload(
        nbody,
        nbody_numpy,
        ((4096, 4),),
        256,
        packed="""vec3 me = A(x, y).xyz, pull = vec3(0);
            for (int k = 0; k < 4096; k++) {
                vec3 d = A(k & 63, k >> 6).xyz - me;
                float r = inversesqrt(dot(d, d) + .01);
                pull += d * (r * r * r);
            }
            o = vec4(pull, 0);""",
    ),
}

# These are held to the shader with one number per fragment. `blur` has one with a pixel per fragment too.
FURTHER = {
    "guarded": Workload(
        guarded,
        guarded_numpy,
        ((1024, 1024),),
        1024,
        scalar="""if (x == 0 || y == 0 || x == 1023 || y == 1023) o = A(x, y).r;
            else o = .25 * (A(x + 1, y).r + A(x - 1, y).r + A(x, y + 1).r + A(x, y - 1).r);""",
        steps=20,
    ),
    "convolve": Workload(
        convolve,
        convolve_numpy,
        ((1024, 1024), (3, 3)),
        1024,
        scalar="""float s = 0.;
            for (int i = 0; i < 3; i++) for (int j = 0; j < 3; j++)
                s += A(clamp(x + j - 1, 0, 1023), clamp(y + i - 1, 0, 1023)).r * B(3 * i + j, 0).r;
            o = s;""",
        steps=10,
        settings=_CLAMP,
    ),
    "blur": Workload(
        blur,
        blur_numpy,
        ((768, 768, 4),),
        768 * 4,
        scalar=f"""{_TAPS} float s = 0.;
            for (int k = 0; k < 7; k++) s += A(4 * clamp(y + k - 3, 0, 767) + (x & 3), x >> 2).r * taps[k];
            o = s;""",
        packed=f"""{_TAPS} vec4 s = vec4(0);
            for (int k = 0; k < 7; k++) s += A(clamp(y + k - 3, 0, 767), x) * taps[k];
            o = s;""",
        steps=4,
        settings=_CLAMP,
    ),
    "life": Workload(
        life,
        life_numpy,
        ((1024, 1024),),
        1024,
        scalar="""int here = A(x, y).r, around = -here;
            for (int i = -1; i < 2; i++) for (int j = -1; j < 2; j++)
                around += A((x + j) & 1023, (y + i) & 1023).r;
            o = int(around == 3 || (around == 2 && here == 1));""",
        steps=20,
        settings={"bounds": "wrap"},
        data=lambda rng: [rng.integers(0, 2, (1024, 1024), np.int32)],
    ),
    "heat3d": Workload(
        heat3d,
        heat3d_numpy,
        ((128, 128, 128),),
        128,
        scalar="""int j = y & 127, k = y >> 7;
            o = .25 * A(x, y).r + .125 * (A(min(x + 1, 127), y).r + A(max(x - 1, 0), y).r
                + A(x, y + int(j < 127)).r + A(x, y - int(j > 0)).r
                + A(x, k < 127 ? y + 128 : y).r + A(x, k > 0 ? y - 128 : y).r);""",
        steps=10,
        settings=_CLAMP,
    ),
    "transpose": Workload(
        transpose, lambda a: a.T.copy(), ((2048, 2048),), 2048, scalar="o = A(y, x).r;", steps=3
    ),
    "gather": Workload(
        gather,
        lambda values, places: values[places],
        ((2**20,), (2**20,)),
        1024,
        scalar="int place = B(x, y).r; o = A(place & 1023, place >> 10).r;",
        steps=10,
        data=lambda rng: [rng.random(2**20, np.float32), rng.permutation(2**20).astype(np.int32)],
    ),
    "odd-heat": Workload(
        heat, heat_numpy, ((1021, 1021),), 1021, scalar=heat_scalar(1020), steps=20, settings=_CLAMP
    ),
    "odd-matmul": Workload(
        matmul,
        np.matmul,
        ((509, 509), (509, 509)),
        509,
        scalar="float s = 0.; for (int k = 0; k < 509; k++) s += A(k, y).r * B(x, k).r; o = s;",
    ),
}

WORKLOADS = STANDARD | FURTHER

# Neither stencils nor maps: one result for each row of the first input. They have no hand-written shaders.
_EACH_ROW = {"shape": lambda first: len(first)}
UNLIKE = {
    "edit-distance": Workload(
        edit_distance,
        edit_distance_numpy,
        ((65536, WORD),) * 2,
        settings=_EACH_ROW,
        data=lambda rng: list(rng.integers(0, 4, (2, 65536, WORD), np.int32)),
    ),
    "recurrence": Workload(recurrence, recurrence_numpy, ((4000, 1000),), settings=_EACH_ROW),
    "nearest": Workload(nearest, nearest_numpy, ((8192, 3), (4096, 3)), settings=_EACH_ROW),
}
