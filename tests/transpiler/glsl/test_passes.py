"""What the passes save, counted in the shader. That they keep results is the generated kernels' test."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

import gpukern
from gpukern import thread

GRID, INTS = np.zeros((16, 32), np.float32), np.zeros((16, 32), np.int32)


@pytest.fixture(autouse=True)
def _every_optimisation(monkeypatch):
    monkeypatch.delenv("GPUKERN_DISABLE", raising=False)


def shader(function, *args, **settings):
    return gpukern.GPU("cpu").kernel(function, **settings).glsl(*args)


def cross(u):
    y, x = thread.y, thread.x
    return u[y][x] + u[y][x + 1] + u[y][x - 1] + u[y + 1][x] + u[y - 1][x]


def guarded(u):
    y, x = thread.y, thread.x
    if x == 0 or y == 0 or x == u.shape[1] - 1 or y >= len(u) - 1:
        return u[y][x]
    return cross(u)


def clamped_by_hand(u):
    y, x = thread.y, thread.x
    return u[y][x] + u[y][min(x + 1, u.shape[1] - 1)] + u[y][max(0, x - 1)]


def box(u):
    total = 0.0
    for i in range(-1, 2):
        for j in range(-2, 3):
            total += u[thread.y + i][thread.x + j]
    return total


def product(a, b):
    return sum(a[thread.y][k] * b[k][thread.x] for k in range(len(b)))


@pytest.mark.parametrize(
    ("function", "args", "bounds", "fetches"),
    [
        (lambda a: a[thread.y][thread.x] * a[thread.index], [GRID], "raise", 1),
        (cross, [GRID], "clamp", 5),
        (cross, [GRID], "zero", 5),
        (cross, [GRID], "wrap", 5),
        (box, [GRID], "wrap", 18),
        (guarded, [GRID], "raise", 5),
        (clamped_by_hand, [GRID], "raise", 3),
        (box, [GRID], "clamp", 9),
        (lambda a, n: a[thread.y][thread.x + n], [GRID, 20], "clamp", 2),
        (lambda a: sum(a[thread.y][4 * (thread.x // 4) + k] for k in range(4)), [GRID], "raise", 1),
        (lambda a: a[0][thread.y * 32 + thread.x], [np.zeros((1, 32), np.float32)], "raise", 1),
        (product, [GRID.T, GRID], "raise", 5 + 2),  # four at a time, and the remainder
        (lambda a: a[thread.y][thread.x] * 2, [np.zeros((8, 8, 4))], "raise", 1),
    ],
)
def test_neighbours_share_texels_and_provable_checks_are_gone(function, args, bounds, fetches):
    text = shader(function, *args, bounds=bounds)
    assert text.count("texelFetch(") == fetches
    assert "fault" not in text


def test_a_check_that_can_fail_stays():
    assert "// index" in shader(cross, GRID)
    assert "// overflow" in shader(cross, INTS, bounds="clamp")


def test_a_counter_needs_no_overflow_check():
    def count(a):
        found = 0
        for value in a[thread.y]:
            if value > thread.x:
                found += 1
        return found

    assert "fault" not in shader(count, GRID)


def test_what_a_loop_does_not_change_is_fetched_ahead_of_it():
    def rank(a):
        smaller = 0
        for row in a:
            for value in row:
                if value < a[thread.y][thread.x]:
                    smaller += 1
        return smaller

    ahead, _, loops = shader(rank, GRID).partition("for (")
    assert "texelFetch(" in ahead
    assert loops.count("texelFetch(") == 2  # four at a time, and the remainder


def masked_in_a_loop(a):
    bits = 0
    for k in range(len(a)):
        bits = (bits + a[k][thread.x]) & ~255
    return bits


@pytest.mark.parametrize(
    ("function", "hidden"),
    [
        (lambda a: a[thread.y][0] // 256 * 256 + thread.y, True),
        (lambda a: [a[thread.y][0] & ~1, 2][thread.y] ^ thread.y, True),
        (masked_in_a_loop, True),
        (lambda a: (a[thread.y][0] >> 8) ^ thread.y, False),
        (cross, False),
    ],
)
def test_only_what_may_merge_bits_is_hidden_from_the_driver(function, hidden):
    assert ("| int(gk_zero)" in shader(function, INTS, bounds="clamp")) == hidden


def test_explain_names_the_line_that_was_declined(gl_gpu):
    def scattered(values, places):
        place = places[thread.x]
        return values[place]

    text = gl_gpu.kernel(scattered).explain(GRID[0], INTS[0])
    line = f"line {scattered.__code__.co_firstlineno + 2} of scattered (`return values[place]`)"
    assert f"{line}: the last index is not `thread.x` plus an offset" in text
    assert text.count(line) == 2  # its bounds check, too
    assert "places: (32,) int32" in text


def test_an_unknown_optimisation_is_refused(monkeypatch):
    monkeypatch.setenv("GPUKERN_DISABLE", "lanes,typo")
    with pytest.raises(ValueError, match="typo"):
        gpukern.GPU("cpu")


def test_the_glsl_is_the_same_in_every_run():
    program = (
        "import gpukern, random; from tests.generated_kernels import generate\n"
        "for seed in range(8):\n"
        "    case = generate(random.Random(seed))\n"
        "    print(gpukern.GPU('cpu').kernel(case.source, shape=lambda a: a.shape).glsl(*case.calls[0]))"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    first, second = (
        subprocess.check_output([sys.executable, "-c", program], env={**environment, "PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first.count(b"void main()") == 8
    assert first == second


def test_a_loop_carries_no_more_than_it_must_and_updates_each_variable_after_its_last_read():
    def orbit(a):
        u, v = a[thread.y][thread.x], 0.0
        while u < 4:
            u, v = u + 1, 3 * u
        return v

    text = shader(orbit, GRID)
    assert "bool ended" not in text
    body = text[text.index("for (int pass") :]
    updates = re.findall(r"^ +(u_\d+) = (t_\d+);", body, re.MULTILINE)
    assert len(updates) == 4
    for variable, following in updates:
        assert body.index(f"3.0 * {variable}") < body.index(f"float {following} =")
