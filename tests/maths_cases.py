"""For each built-in: operands across its stated range, and the answer by float64 or Python's integers.

These are the 32-bit ones. `double_cases.py` and `complex_cases.py` have those that need mpmath.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpukern_transpiler.types import BOOL, F32, I32, U32

N = 2048
TINY, HUGE = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)
ORDINARY = np.array([0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 1e-30, 0.1, 6.0, 9.0, np.inf, np.nan])
EXTREME = np.array([TINY, 1e-20, 64.0, 65.0, 100.0, 200.0, 2.0**24 - 1, 2.0**24, 1e20, 1e38, HUGE])
INT_EDGES = [
    0,
    1,
    2,
    3,
    7,
    30,
    31,
    32,
    33,
    1290,
    1291,
    46340,
    46341,
    65535,
    65536,
    2**24 + 1,
    2**31 - 1,
    2**31,
]


def between(rng, low, high):
    return rng.uniform(low, high, N)


def sizes(rng, low=TINY, high=HUGE):
    """Of either sign, and spread evenly over the exponents."""
    return np.exp(between(rng, math.log(low), math.log(high))) * rng.choice([-1, 1], N)


def signed(*values):
    values = np.concatenate(values)
    return np.concatenate([values, -values])


def every_pair(first, second):
    return [grid.ravel() for grid in np.meshgrid(first, second)]


def joined(*groups):
    return [np.concatenate(operand) for operand in zip(*groups, strict=True)]


def any_float(rng):
    near_one = 1 + sizes(rng, 1e-7, 0.5)
    spreads = (
        sizes(rng),
        sizes(rng, 1e-4, 130),
        between(rng, -2, 2),
        between(rng, -12, 12),
        between(rng, -90, 90),
    )
    return [np.concatenate([*spreads, signed(near_one, ORDINARY, EXTREME, np.arange(0, 40, 0.5))])]


def nearest_to_quarter_turns():
    """For each exponent, the floats nearest to multiples of pi / 2, from a continued fraction."""
    # Machin's formula, to 400 bits.
    terms = (((-1) ** k << 400) // (2 * k + 1) for k in range(100))
    pi = sum(16 * term // 5 ** (2 * k + 1) - 4 * term // 239 ** (2 * k + 1) for k, term in enumerate(terms))
    for exponent in range(-23, 105):
        above, below, before, mantissa = pi, (1 << 401 + exponent) % pi, 0, 1
        while mantissa < 2**24:
            yield from (math.ldexp(n, exponent) for n in (mantissa, 3 * mantissa) if n < 2**24)
            before, mantissa, above, below = (
                mantissa,
                above // below * mantissa + before,
                below,
                above % below,
            )


def angles(rng):
    quarters = np.concatenate([np.arange(N), rng.integers(0, 70_000, N)]) * (np.pi / 2)
    powers_of_two = np.outer(2.0 ** np.arange(128), [1, 1 - 2**-24]).ravel()
    hard = signed(quarters, list(nearest_to_quarter_turns()), powers_of_two, ORDINARY, EXTREME, [1e9])
    return [np.concatenate([sizes(rng), sizes(rng, 1), between(rng, -7, 7), between(rng, -2e5, 2e5), hard])]


def float_pairs(rng):
    edges, near = signed(ORDINARY, EXTREME), sizes(rng, 1e-30, 1e30)
    return joined(
        (sizes(rng), sizes(rng)),
        (near, near * sizes(rng, 1e-3, 1e3)),
        (between(rng, -1000, 1000), between(rng, -10, 10)),
        (rng.integers(-50, 50, N) / 2, rng.integers(-9, 9, N)),
        every_pair(edges, edges),
    )


def dividends(rng):
    """With pairs whose remainder is a denormal, though `%` and `//` give normal numbers."""
    return joined(float_pairs(rng), (sizes(rng, TINY, 1e-30), sizes(rng, TINY, 1e-35)))


def powers(rng):
    bases = np.abs(np.concatenate([sizes(rng), between(rng, 0.6, 1.5), 1 + sizes(rng, 1e-6, 0.1)]))
    reach = rng.uniform(-87, 88, bases.size) / np.log(bases)  # results over the whole range of float32
    return joined(float_pairs(rng), (bases, reach), (between(rng, -3, 3), rng.integers(-70, 70, N)))


def whole_powers(rng):
    exponents = rng.integers(-(10**6), 10**6, N)
    x, n = joined(
        (between(rng, -3, 3), rng.integers(-70, 70, N)),
        (np.exp(between(rng, -80, 80) / exponents) * rng.choice([-1, 1], N), exponents),
        every_pair(signed(ORDINARY), [0, 1, 2, 3, -1, -2, -3, 63, 64, 65, -65, 2**31 - 1, -(2**31)]),
    )
    size = np.abs(x**n)
    keep = ~((size > 1e37) & (size < 1e39))
    return x[keep], n[keep]


def scalings(rng):
    exponents = [0, 1, -1, 127, 253, 254, -126, -253, 2**31 - 1, -(2**31)]
    return joined((sizes(rng), rng.integers(-280, 280, N)), every_pair(signed(ORDINARY, EXTREME), exponents))


def gamma_operands(rng):
    beside_poles = np.add.outer(-np.arange(1, 45), signed(2.0 ** np.arange(-18, 0))).ravel()
    return [np.concatenate([*any_float(rng), between(rng, -45, 35.03), beside_poles])]


def any_int(rng):
    roots = rng.integers(0, 2**16, N)
    spread = rng.integers(0, 2**32, N) >> rng.integers(0, 32, N)
    return [signed(spread, roots**2, roots**2 - 1, INT_EDGES)]


def int_pairs(rng):
    first, second = (rng.permutation(any_int(rng)[0])[:N] for _ in range(2))
    factors = rng.integers(1, 2**16, N)
    return joined(
        (first, second),
        (first, rng.integers(-3, 36, N)),
        (rng.integers(-9, 9, N), rng.integers(-3, 36, N)),
        (factors * rng.integers(1, 2**15, N), factors * rng.integers(1, 2**15, N)),
        (factors, (2**31 // factors + rng.integers(-1, 2, N)) * rng.choice([-1, 1], N)),
        every_pair(signed(INT_EDGES), signed(INT_EDGES)),
    )


def each(function, on_error=None):
    """A function of Python numbers, over arrays. Where it raises, C's answer is `on_error(*operands)`."""

    def one(*operands):
        try:
            return function(*operands)
        except (ValueError, OverflowError):
            return on_error(*operands)

    return lambda *operands: np.array(list(map(one, *[operand.tolist() for operand in operands])))


def in_float32(function):
    return lambda *operands: function(*[operand.astype(np.float32) for operand in operands])


def fits(n):
    return -(2**31) <= n < 2**31


@dataclass(frozen=True)
class Case:
    name: str  # of the intrinsic
    parameters: tuple
    answer: Callable
    sample: Callable
    accuracy: str  # as docs/accuracy.md puts it
    result: object = F32
    defined: Callable | None = None  # for which operands; others may give any value

    def __str__(self):
        return f"{self.name}-{self.parameters[0]}"

    def operands(self):
        with np.errstate(all="ignore"):
            columns = self.sample(np.random.default_rng(0))
            columns = [column.astype(t.dtype) for column, t in zip(columns, self.parameters, strict=True)]
        keep = self.defined(*columns) if self.defined else slice(None)
        return [column[keep] for column in columns]

    def check(self, operands, got):
        with np.errstate(all="ignore"):
            exact = self.answer(*[x.astype(np.float64) if x.dtype.kind == "f" else x for x in operands])
            want = exact.astype(self.result.dtype)
            good = self._floats_agree(operands[0], exact, want, got) if self.result is F32 else got == want
        assert got.dtype == want.dtype
        wrong = [
            ([x[i].item() for x in operands], got[i].item(), want[i].item()) for i in np.flatnonzero(~good)
        ]
        assert not wrong, f"{len(wrong)} wrong; (operands, got, wanted): {wrong[:: len(wrong) // 5 + 1]}"

    def _floats_agree(self, x, exact, want, got):
        tolerance = {
            "exact": 0,
            "rounded": np.spacing(np.abs(want)).astype(np.float64) * 0.5001,
            "relative": 1e-5 * np.abs(exact),
            "mixed": np.maximum(1e-5 * np.abs(exact), 1e-6 * (np.abs(x) > 0.5)),
        }[self.accuracy]
        close = (got == want) | (np.isfinite(want) & (np.abs(got - exact) <= tolerance))
        # Drivers flush denormals, and may round the very last floats at either end out of range.
        close |= (np.abs(exact) < TINY * 1.00001) & (np.abs(got) <= TINY)
        close |= (np.abs(exact / HUGE * np.sign(got) - 1) < 1e-6) & (np.abs(got) >= HUGE * (1 - 1e-6))
        same_sign = np.signbit(got) == np.signbit(want)
        if self.name in ("minimum", "maximum", "fmin", "fmax"):  # NumPy picks between zeros by platform
            same_sign = True
        return (close & ((exact != 0) | same_sign)) | (np.isnan(got) & np.isnan(want))


def _floats():
    one, two = (F32,), (F32, F32)
    relative = {
        "asin": np.arcsin,
        "acos": np.arccos,
        "atan": np.arctan,
        "sinh": np.sinh,
        "cosh": np.cosh,
        "tanh": np.tanh,
        "asinh": np.arcsinh,
        "acosh": np.arccosh,
        "atanh": np.arctanh,
        "exp": np.exp,
        "exp2": np.exp2,
        "expm1": np.expm1,
        "log10": np.log10,
        "log1p": np.log1p,
        "cbrt": np.cbrt,
        "degrees": np.degrees,
        "radians": np.radians,
        "erf": each(math.erf),
        "erfc": each(math.erfc),
        "rsqrt": lambda x: 1 / np.sqrt(x),
    }
    for name, answer in relative.items():
        yield Case(name, one, answer, any_float, "relative")
    yield Case("sin", one, np.sin, angles, "mixed")
    yield Case("cos", one, np.cos, angles, "mixed")
    yield Case("tan", one, np.tan, angles, "relative")
    yield Case("log", one, np.log, any_float, "mixed")
    yield Case("log2", one, lambda x: np.log2(x + 0.0), any_float, "mixed")  # Wine's makes -0.0 into +inf
    yield Case("lgamma", one, each(math.lgamma, lambda x: math.inf), any_float, "mixed")
    gamma = each(math.gamma, lambda x: math.nan if x < 0 else math.copysign(math.inf, x))
    yield Case("gamma", one, gamma, gamma_operands, "relative")
    yield Case("sqrt", one, np.sqrt, any_float, "rounded")
    yield Case("div", two, np.divide, float_pairs, "rounded")
    yield Case("atan2", two, np.arctan2, float_pairs, "relative")
    yield Case("hypot", two, np.hypot, float_pairs, "relative")
    yield Case("pow", two, np.power, powers, "relative")
    yield Case("powi", (F32, I32), np.power, whole_powers, "relative")
    yield Case("ldexp", (F32, I32), np.ldexp, scalings, "exact")
    for name in ("floor", "ceil", "trunc", "rint", "fabs"):
        yield Case(name, one, getattr(np, name), any_float, "exact")
    for name in ("isnan", "isinf", "isfinite", "signbit"):
        yield Case(name, one, getattr(np, name), any_float, "exact", BOOL)
    for name in ("copysign", "minimum", "maximum", "fmin", "fmax"):
        yield Case(name, two, getattr(np, name), float_pairs, "exact")
    yield Case("fmod", two, np.fmod, dividends, "exact")
    yield Case("remainder", two, each(math.remainder, lambda x, y: math.nan), dividends, "exact")
    yield Case("mod", two, in_float32(np.remainder), dividends, "exact")
    yield Case("floordiv", two, in_float32(np.floor_divide), dividends, "exact")


def _integers():
    def nonzero(a, b):
        return b != 0

    def natural(*operands):
        return operands[-1] >= 0

    for t in (I32, U32):
        for name, answer, defined in [
            ("floordiv", operator.floordiv, nonzero),
            ("mod", operator.mod, nonzero),
            ("shl", lambda a, n: (a << min(n, 32)) % 2**32, natural),
            ("shr", operator.rshift, natural),
            ("ipow", lambda a, n: pow(a, n, 2**32), natural),
            ("gcd", math.gcd, None),
        ]:
            yield Case(name, (t, t), each(answer), int_pairs, "exact", t, defined)
        yield Case("isqrt", (t,), each(math.isqrt), any_int, "exact", t, natural)
    for name, answer, defined in [
        ("add_fits", lambda a, b: fits(a + b), None),
        ("sub_fits", lambda a, b: fits(a - b), None),
        ("mul_fits", lambda a, b: fits(a * b), None),
        ("shl_fits", lambda a, n: fits(a << min(n, 40)), natural),
        ("ipow_fits", lambda a, n: fits(a ** min(n, 40)), natural),
    ]:
        yield Case(name, (I32, I32), each(answer), int_pairs, "exact", BOOL, defined)


CASES = [*_floats(), *_integers()]

_COUNTS = np.arange(1.0, 4097)
_FACTORS = every_pair(_COUNTS[::37], _COUNTS[::41])

# (name, operands, result): results that a float32 can hold, and that people compare with `==`.
WHOLE_RESULTS = [
    ("div", (_FACTORS[0] * _FACTORS[1], _FACTORS[1]), _FACTORS[0]),
    ("div", (_COUNTS[:7] * 1.75 * 2.0**124, [1.75 * 2.0**126] * 7), _COUNTS[:7] / 4),
    ("sqrt", (_COUNTS**2,), _COUNTS),
    ("cbrt", (_COUNTS[:256] ** 3,), _COUNTS[:256]),
    ("hypot", (_COUNTS[:800] * 3, _COUNTS[:800] * 4), _COUNTS[:800] * 5),
    ("exp2", (_COUNTS[:254] - 127,), 2 ** (_COUNTS[:254] - 127)),
    ("log2", (2 ** (_COUNTS[:254] - 127),), _COUNTS[:254] - 127),
    ("log10", (10 ** _COUNTS[:10],), _COUNTS[:10]),
    ("pow", ([10.0] * 10, _COUNTS[:10]), 10 ** _COUNTS[:10]),
    ("pow", ([-2.0] * 200, _COUNTS[:200] - 100), (-2) ** (_COUNTS[:200] - 100)),
    ("gamma", (_COUNTS[:14],), [math.factorial(n) for n in range(14)]),
    ("exp", ([0.0],), [1.0]),
    ("cos", ([0.0],), [1.0]),
    ("cosh", ([0.0],), [1.0]),
    ("log", ([1.0],), [0.0]),
]
