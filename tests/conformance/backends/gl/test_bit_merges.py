"""A choice between a number and a merge of its bits with another's, which LLVM gets wrong with AVX-512."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern import thread

MERGES = {
    "or": lambda p, q: (p & 1) | (q & ~1),
    "xor": lambda p, q: (p & ~15) ^ (q & 15),
    "arithmetic": lambda p, q: q // 256 * 256 + p % 256,
    "difference": lambda p, q: q ^ ((p ^ q) & 255),
    "copysign": lambda p, q: math.copysign(p, q),
    "remainders": lambda p, q: p % 3.0 % 3.0,
}


@pytest.mark.parametrize("keeps_first", [True, False])
@pytest.mark.parametrize("name", MERGES)
def test_a_merge_of_bits_that_a_branch_chooses(gpu, name, keeps_first):
    merge, scale = MERGES[name], 0.125 if name in ("copysign", "remainders") else 1

    def first(p, q, t):
        return merge(p, q) if t > 0 else p, q

    def second(p, q, t):
        return q if t > 0 else merge(p, q), p

    random = np.random.default_rng(0)
    a, b, c = (random.integers(-limit, limit, 32) * scale for limit in (4000, 4000, 2))
    choose = first if keeps_first else second
    kernel = gpu.kernel(lambda a, b, c: choose(a[thread.x], b[thread.x], c[thread.x]))
    assert_array_equal(kernel(a, b, c), list(map(choose, a.tolist(), b.tolist(), c.tolist())))
