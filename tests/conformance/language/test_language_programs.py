"""Kernels of one argument, each compared with the same function run by Python itself.

The kernel is called as `function(a[thread.x])`, so the operand is data and differs between lanes.
"""

import math
from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpukern import thread, vec2, vec3

OPERANDS = np.arange(-9, 14, dtype=np.int32)
PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


# Scope


@program
def a_name_set_in_both_branches(n):
    if n > 2:
        v = n * 2
    elif n < -3:
        v = 0.5
    else:
        v = -n
    return v


@program
def a_loop_variable_outlives_its_loop(n):
    for i in range(abs(n) + 1):
        if i * i > 20:
            break
    for j in range(3):
        last = j * n
    return i, j, last


@program
def each_assignment_has_its_own_type(n):
    n = n + 16777217
    r = n % 7 + 16777217
    n = n / 2
    return r


@program
def awkward_names(n):
    input, main, sample, gl_x, _a__b, θ = n, n + 1, n + 2, n + 3, n + 4, n + 5
    for min in range(n):
        input, main, sample, gl_x, _a__b, θ = main, sample, gl_x, _a__b, θ + min, input
    return input + 2 * main + 3 * sample + 4 * gl_x + 5 * _a__b + 6 * θ


@program
def types_widen_around_a_loop(n):
    s, t, u = 0, 0, 0
    for _ in range(n):
        u = t
        t = s
        s += 0.25
    return s, t, u


@program
def assignment_forms(n):
    a = b = n
    a += 3
    b: int = b * 2
    (c, d), *rest = (a, b), 1, n
    a, b = b, a
    if n > 0 and (w := n * n) > 9:
        c += w
    return a, b, c + d, rest[1]


# Operators


@program
def and_or_give_an_operand(n):
    return n and 7, n or 5, (n > 3 and n) or -1, not n


@program
def short_circuits_protect(n):
    return n != 0 and 100 // n > 9, n == 0 or 100 % n == 0, 7 // n if n else 0, 0 < n < 50 // n


@program
def membership_and_tuple_comparisons(n):
    return n in (1, 4, -2), n not in range(2, 6), (n % 3, n) < (1, 4), (n, 1) == (3, 1)


@program
def bools_are_numbers(n):
    return (n > 0) + (n > 5), -(n < 0), ((n > 0) & (n < 4)) * 3, (n > 0) ^ (n % 2 == 0)


@program
def literals_fold_in_pythons_precision(n):
    return n + 10**20 // 10**18 + (2**40 >> 38) + int((1 + 1e-12 - 1) * 1e12) + (n < 2**40) + (n > -(2**40))


# Jumps


@program
def break_continue_and_else(n):
    total = 0
    for i in range(10):
        if i == n:
            break
        if i % 3 == 0:
            continue
        total += i
    else:
        total = -total
    return total


@program
def while_with_else(n):
    steps = 0
    while n < 8:
        steps += 1
        n += 3
        if n == 4:
            break
        if n % 2:
            continue
        steps += 10
    else:
        steps += 100
    return steps, n


@program
def a_variable_set_before_every_way_out(n):
    while True:
        half = n // 2
        if half > 5:
            break
        n += 4
    for i in range(n - 12):
        if i == 2:
            found = i
            break
    else:
        found = -1
    return half, found


@program
def return_from_nested_loops(n):
    for i in range(5):
        j = 0
        while j < 4:
            if i * j == n:
                return i * 10 + j
            j += 1
        if i == -n:
            return -1
    return 0.5


@program
def a_jump_in_a_loops_else_belongs_to_the_outer_loop(n):
    total = 0
    for i in range(6):
        for j in range(i):
            if j * i > n:
                break
        else:
            total += 100
            continue
        total += 1
        if total % 100 == 3:
            break
    return total


@program
def jumps_that_only_some_paths_take(n):
    total = 0
    for i in range(6):
        if i > 1:
            if n % 4 == i % 4:
                continue
            total += 1
            if n == 2 * i:
                break
        fresh = total * 2
        if n < 0:
            if fresh > 8:
                return -fresh
        total = fresh + 1
    return total


@program
def jumps_in_an_unrolled_loop(n):
    total = 0
    for step in (1, 2.5, 4, -3):
        if n == step:
            continue
        if n + total > 12:
            break
        total += step
    else:
        total += 100
    return total, step


@program
def a_body_that_always_jumps(n):
    first = -1
    for i in range(n):
        first = i + 7
        break
    for i in range(2):
        return first + i


@program
def match_on_literals(n):
    match n:
        case 0:
            r = 10
        case 1 | 2 | -3:
            r = 20
        case k if k > 10:
            return k * 2
        case _:
            r = -1
    match n % 2, n > 4:
        case 0, True:
            r += 100
        case 1, flag:
            r += flag
    return r


# Iteration


@program
def ranges_of_every_direction(n):
    a = b = c = d = 0
    for i in range(n, 5):
        a = a * 2 + i
    for i in range(n, -4, -3):
        b = b * 2 + i
    for i in range(-5, 9, n or 1):
        c = c * 2 + i
    for i in reversed(range(1, n, 2)):
        d = d * 2 + i + len(range(n, 0, -2))
    return a, b, c, d


@program
def changing_the_loop_variable_does_not_change_the_loop(n):
    total = 0
    for i in range(n):
        i += 5
        n -= 1
        total += i
    return total


SQUARES = tuple(k * k for k in range(20))
LONG = tuple(k * 3 % 17 for k in range(100))


@program
def a_loop_variable_forgets_its_old_type(n):
    i = 0.5
    for i in range(3):
        n += i
    return i + n


@program
def enumerate_zip_and_reversed(n):
    total = 0
    for k, (a, b) in enumerate(zip((n, 2, 3), reversed([4, n, 6, 7])), start=1):  # noqa: B905
        total += k * a * b
    for square, i in zip(SQUARES, range(n), strict=False):
        total += square * i
    for k, square in enumerate(SQUARES):
        total += square * (k == n)
    return total + LONG[n] + SQUARES[n] + sum(LONG)


@program
def reductions_over_generators(n):
    return (
        sum(i * j for i in range(n) if i % 2 for j in range(i) if j != 2),
        max((i * 7 % 5 for i in range(n)), default=-1),
        min(abs(i - n) + 0.5 for i in range(4)),
        math.prod(i for i in range(1, 6) if i != n),
    )


@program
def any_and_all_stop_early(n):
    return (
        any(12 // (3 - i) > 5 for i in range(n)),
        all(12 // (3 - i) < 12 for i in range(n)),
        any(i * j == n for i in range(4) for j in range(4)),
        all([n, n - 1, n + 1]),
    )


@program
def extremes_with_keys(n):
    nearest = min(range(8), key=lambda i: abs(i * i - 3 * n))
    _, where = max((i * n % 7, i) for i in range(5))
    return nearest, where, max(n, -n, 3), min([n, 2], key=abs)


@program
def a_loop_over_a_generator(n):
    total = 0
    for square in (i * i for i in range(n) if i != 2):
        if square > 50:
            break
        total += square
    return total


@program
def sorting(n):
    ordered = sorted(n * k * k % 11 for k in range(9))
    by_key = sorted([n, 3, -3, -n, 2], key=abs, reverse=True)
    digits = 0
    for item in ordered:
        digits = digits * 7 + item
    return digits, ordered[n % 9], by_key[0] * 100 + by_key[1], by_key[2] * 100 + by_key[3]


# Helpers


def affine(x, scale=2, *, shift=SQUARES[3]):
    return x * scale + shift


def ordered_pair(a, b):
    if a > b:
        return b, a
    return a, b


def make_adder(amount):
    return lambda x: x + amount


def compose(f, g):
    return lambda x: f(g(x))


ADD_NINE = compose(make_adder(2), compose(make_adder(3), make_adder(4)))


@program
def helpers_are_typed_per_call(n):
    low, high = ordered_pair(n, 3)
    return affine(n) // 2, affine(0.5, scale=n), affine(shift=low, x=high), ADD_NINE(n)


@program
def nested_functions_see_present_values(n):
    def scaled(x, by=n):
        return x * by + offset

    def total(*parts, **named):
        return sum(parts) + named["extra"]

    offset = 1
    first = scaled(2)
    n, offset = 0, 5
    adders = [make_adder(k * first) for k in (1, 2)]
    return first, scaled(2), total(1, *(first, 3), extra=4), adders[0](1) * adders[1](1)


Point = namedtuple("Point", "x y")


class Spring:
    stiffness = 3

    def __init__(self):
        self.rest, self.mode, self.anchor, self.damping = 2, "linear", Point(1, 2.5), None

    def force(self, x):
        if self.mode != "linear" or self.damping is not None:
            return "not compiled"
        return -self.stiffness * (x - self.rest) + self.anchor.y


SPRING = Spring()


@program
def methods_and_attributes(n):
    return SPRING.force(n) + SPRING.anchor[0]


# Local lists


def bump(counts, i):
    counts[i] += 1


def powers(base):
    result = [1] * 4
    for k in range(1, 4):
        result[k] = result[k - 1] * base
    return result


@program
def lists_are_written_at_any_index(n):
    counts = [0] * 5
    for i in range(abs(n)):
        bump(counts, i * i % 5)
    counts[-1] += 0.5
    return counts[n % 5], counts[-(n % 5) - 1], sum(counts), len(counts)


@program
def nested_lists(n):
    m = [[i * 3 + j for j in range(3)] for i in range(2)]
    m[n % 2][n % 3] = n
    row = m[1]
    row[0] += 100
    kernel = [[1, 2], [3, 4]]
    table = [powers(k) for k in (2, n)]
    return m[1][0], sum(sum(r) for r in m), kernel[n % 2][n // 2 % 2], table[n % 2][n % 4]


@program
def lists_made_in_branches_and_loops(n):
    if n > 0:
        xs = powers(n)
    else:
        xs = [n, 1, 2, 3]
    xs[n % 4] = 7
    for i in range(n % 3):
        new = [0] * 4
        for k in range(4):
            new[k] = xs[k - 1] + i
        xs = list(new)
    return xs


@program
def a_list_made_after_a_jump(n):
    if n < 0:
        if n % 2:
            return 0
    xs = [1, 2, 3]
    xs[n % 3] = n
    if n > 5:
        if n % 2:
            return xs[0]
    xs[1] += 10
    return xs[0] + xs[1] * xs[2]


@program
def copies_are_independent(n):
    xs = [n, 1, 2]
    a, b, c = xs.copy(), xs[::-1], xs + [5]
    xs[0], a[1], b[n % 3] = 50, 60, 70
    return sum(xs), sum(a), sum(b), sum(c)


@program
def a_list_is_read_as_the_loop_goes(n):
    xs = [1, 1, 1, 1]
    total = 0
    for k, x in enumerate(xs):
        xs[(k + 1) % 4] += x * n
        total += x
    return total


@program
def lists_of_vectors_and_tuples(n):
    points = [vec2(0.0)] * 3
    pairs = [(0, 0.0)] * 2
    points[n % 3] = vec2(n, 1)
    pairs[n % 2] = (n, 0.5)
    return vec3(points[1] + points[2], pairs[1][0] + pairs[0][1])


@program
def a_total_that_starts_at_zero_may_be_a_vector(n):
    total = 0
    for i in range(abs(n) + 2):
        if i != 1:
            total += vec2(i, n)
    return total + sum(vec2(k, 1) for k in range(abs(n) + 1) if k != 3)


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_agrees_with_python(gpu, function):
    expected = np.array([function(int(n)) for n in OPERANDS])
    result = gpu.kernel(lambda a: function(a[thread.x]))(OPERANDS)
    assert result.dtype.kind == expected.dtype.kind
    if expected.dtype.kind == "f":
        assert_allclose(result, expected, rtol=1e-6)
    else:
        assert_array_equal(result, expected)


def test_a_long_list_is_made_afresh_in_every_pass(compiled_gpu):
    def tally(n):
        total = 0
        for k in range(n):
            counts = [n] + [1] * 99
            counts[k % 100] += k
            total += counts[k % 100] + counts[(k + 99) % 100]
        return total

    kernel = compiled_gpu.kernel(tally, shape=2)
    assert kernel(3).tolist() == [tally(3)] * 2
    assert "int[](" not in kernel.glsl(3), "writing out every item is slow to compile"
    assert kernel(700).tolist() == [tally(700)] * 2


def test_a_counter_does_not_come_back_to_where_it_started(gpu):
    def passes(n):
        count = 0
        for _ in range(n):
            count += 1
            if count == 0:
                break
        for k in range(1, n):
            if k < 1:
                break
            count += 100
        level = -3.0
        for _ in range(n):
            level += 0.25
            if level == -3:
                break
            count += 1000
        return count

    assert gpu.kernel(passes, shape=2)(6).tolist() == [passes(6)] * 2
