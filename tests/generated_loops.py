"""Random loops over a few arrays, as simulations are. Their integers wrap, so NumPy's answers are exact."""

import random

import numpy as np

from gpukern import xp

SHAPES = [(19, 45), (150,), (7, 9, 35), (70, 3)]
INNER = ["1:-1", ":-2", "2:"]


def _term(rng, names, rank):
    a, axis = rng.choice(names), rng.randrange(rank)
    return rng.choice(
        [
            *[a] * 4,
            f"np.roll({a}, {rng.choice([1, -1])}, {axis})",
            f"{a}[::-1]",
            f"{a}.max({axis}, keepdims=True)",
            f"np.where({a} & 1, {a}, step)",
            f"{a}[{rng.randrange(3)}]",
        ]
    )


def _line(rng, names, rank):
    a, b = rng.choice(names), rng.choice(names)
    term = _term(rng, names, rank)
    return rng.choice(
        [
            f"{a} += {term}",
            f"{a} ^= {term} * 3",
            f"{a} = {b} * 5 - {term}",
            f"{a} = {a} + {b} * {term}",
            f"{a}[1:-1] += {b}[{rng.choice(INNER)}] - {a}[{rng.choice(INNER)}]",
            f"{a}[step % 3] = {b}[{rng.randrange(3)}] + 1",
            f"{a}[{b} % 3 == 0] *= 7",
            f"{a}, {b} = {b}, {a}",
            f"kept.append({a}.copy()); del kept[:-2]",
            f"kept.append({a} - {term}); del kept[:-2]",
            f"if step % 4 == 2: seen.append(int({a}.max()))",
        ]
    )


def check(gpu, seed):
    rng = random.Random(seed)
    shape, names = rng.choice(SHAPES), ["a", "b", "c"]
    body = [_line(rng, names, len(shape)) for _ in range(rng.randint(2, 6))]
    program = "\n    ".join([f"for step in range({rng.randint(3, 9)}):  # seed {seed}, {shape}", *body])
    start = np.random.default_rng(seed).integers(-99, 99, (3, *shape), np.int32)
    results = []
    for module, put in (np, np.array), (xp, lambda values: xp.asarray(values, device=gpu)):
        state = {"np": module, "kept": [], "seen": [], **dict(zip(names, map(put, start), strict=True))}
        exec(program, state)
        arrays = [*[state[name] for name in names], *state["kept"]]
        results.append([*map(np.asarray, arrays), state["seen"]])
    for expected, found in zip(*results, strict=True):
        np.testing.assert_array_equal(found, expected, program, strict=True)
