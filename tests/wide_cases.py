"""Operands for every intrinsic that a target spells at 64 bits, and Python's answers for the hard ones."""

import math

import numpy as np

from gpukern_transpiler.types import BOOL, F32, F64, I64, U64
from tests.maths_cases import float_pairs, int_pairs

PYTHONS = {
    "floordiv": lambda a, b: b and a // b,
    "mod": lambda a, b: b and a % b,
    "gcd": math.gcd,
    "isqrt": lambda a: math.isqrt(max(a, 0)),
    "ipow": lambda a, b: pow(a, b % 2**64, 2**64),
    "mul_fits": lambda a, b: I64.holds(a * b),
    "ipow_fits": lambda a, b: I64.holds(a ** min(max(b, 0), 64)),
}


def wide_pairs(t):
    """Numbers of every size, and every pair of those near where a word, a double or the type runs out."""
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2**64, (2, 4000), np.uint64) >> rng.integers(0, 64, (2, 4000), np.uint64)
    roots = bits[0] >> np.uint64(32)
    near = [2**n + step for n in (0, 6, 31, 32, 50, 51, 53, 63) for step in (-1, 0, 1)]
    edges = np.array(
        [U64.wrap(sign * n) for n in (*near, 3037000499, 3037000500) for sign in (1, -1)], np.uint64
    )
    small = rng.integers(-3, 68, 4000).astype(np.uint64)
    halves = np.uint64(2**63) // np.maximum(roots, np.uint64(1)) + rng.integers(0, 2, 4000, np.uint64)
    first = np.concatenate(
        [bits[0], -bits[0], roots**2, roots**2 - np.uint64(1), small, halves, np.sort(roots)]
    )
    second = np.concatenate([bits[1], bits[1], -bits[1], small, small[::-1] >> np.uint64(1), roots, small])
    pairs = np.append(first, edges.repeat(len(edges))), np.append(second, np.tile(edges, len(edges)))
    if t is not F64:
        return [column.view(t.dtype) for column in pairs]
    scales = 2.0 ** rng.integers(-3, 2, len(pairs[0]))
    return [
        np.concatenate([column.view(np.int64) * scales, column.view(np.float64), single.astype(np.float64)])
        for column, single in zip(pairs, float_pairs(rng), strict=True)
    ]


def sample(types):
    rng = np.random.default_rng(0)
    columns = []
    for k, t in enumerate(types):
        with np.errstate(all="ignore"):
            narrow = float_pairs if t is F32 else int_pairs
            column = (wide_pairs(t) if t.bits == 64 else narrow(np.random.default_rng(0)))[k % 2]
            columns.append(rng.random(len(column)) < 0.5 if t is BOOL else column.astype(t.dtype))
    count = max(map(len, columns))
    return [
        np.resize(column if k < 2 else rng.permutation(column), count) for k, column in enumerate(columns)
    ]
