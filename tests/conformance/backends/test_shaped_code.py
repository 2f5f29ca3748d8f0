"""The passes that make short lists and mirrored stencils cheap, and the order of float operations."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpukern import thread


def test_a_list_with_constant_indexes_is_carried_through_branches_and_loops(gpu):
    def steps(n):
        state = [0] * 4
        for k in range(4):
            state[k] = n + k
        for i in range(n):
            pair = [state[0], i]
            if i % 3 == 0:
                state[1] += state[2]
                pair[1] = 7
            elif state[1] > 40:
                state[3] = -i
                break
            state[0], state[2] = state[2] + pair[1], pair[0] % 5
        return state[0], state[1], state[2], state[3]

    result = gpu.kernel(lambda: steps(thread.x), shape=30)()
    assert result.tolist() == [list(steps(n)) for n in range(30)]


@pytest.mark.parametrize("rule", ["reflect", "symmetric"])
def test_a_mirrored_window_of_any_radius(gpu, rule):
    def window(a, r):
        total = 0
        for d in range(-r, r + 1):
            total += a[thread.y, thread.x + d] * (d + 9)
        return total + a[thread.y, thread.x - 2] - 3 * a[thread.y, thread.x + 3]

    run = gpu.kernel(window, bounds=rule)
    for width, r in [(41, 5), (42, 3), (43, 6), (44, 1), (5, 3), (3, 6)]:
        a = np.random.default_rng(width).integers(0, 1000, (4, width), np.int32)
        padded = np.pad(a, [(0, 0), (6, 6)], rule)
        at = {d: padded[:, 6 + d : 6 + d + width] for d in range(-6, 7)}
        assert_array_equal(run(a, r), sum(at[d] * (d + 9) for d in range(-r, r + 1)) + at[-2] - 3 * at[3])


def test_a_function_is_not_merged_with_the_operation_after_it(gpu):
    if gpu.mode == "dev":
        pytest.skip("dev mode's floats have 64 bits")

    def overflowing(a):
        return math.exp(a[0]) * math.exp(a[1]), math.log2(np.exp2(a[2])), a[3] / a[4] * a[4]

    result = gpu.kernel(overflowing, shape=1)(np.float32([100, -50, 200, 1e30, 1e-30]))
    assert_array_equal(result, [[np.inf] * 3])
