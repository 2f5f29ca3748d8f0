"""For each function of doubles that has a formula: operands from its whole range, and mpmath's answer."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

import mpmath
import numpy as np
from mpmath import mp

from gpukern_transpiler.intrinsics import INTRINSICS
from gpukern_transpiler.types import F64, I32
from tests.maths_cases import each, every_pair, joined, signed

LEAST, TINY, HUGE = 5e-324, float(np.finfo(np.float64).tiny), float(np.finfo(np.float64).max)
ORDINARY = np.array([0.0, 0.1, 0.5, 1.0, 1.5, 2.0, 3.0, 6.0, np.inf, np.nan])
EXTREME = np.array([LEAST, 3e-310, TINY, 1e-300, 1e-20, 2.0**53 - 1, 2.0**53, 1e20, 1e300, 1e308, HUGE])
EDGES = signed(ORDINARY, EXTREME)
# Where a formula changes its method, or a result leaves the range.
SEAMS = [2.0**-54, 0.25, 0.4375, 0.5, 0.625, 0.5**0.5, 0.75, 1, 1.25, 2**0.5, 2, 2.5, 20, 27.2, 40, 2.0**28]
SEAMS += [
    171.6243769563027,
    708.3964185322641,
    709.782712893384,
    710.4758600739439,
    745.1332191019411,
    1024,
    1074,
]


class Draws:
    """Seeded numbers, `count` at a time."""

    def __init__(self, count, seed):
        self.count, self.rng = count, np.random.default_rng(seed)

    def between(self, low, high):
        return low + (high - low) * self.rng.random(self.count) * self.sizes(1 - 1e-9, 1, False)

    def integers(self, low, high):
        return self.rng.integers(low, high, self.count)

    def sizes(self, low=LEAST, high=HUGE, signs=True):
        """Spread evenly over the exponents."""
        sizes = np.exp2(self.rng.uniform(math.log2(low), math.log2(high), self.count))
        sizes *= 1 - 1e-12 * self.rng.random(self.count)  # so that the last bits vary
        return sizes * self.rng.choice([-1, 1], self.count) if signs else sizes

    def beside(self, centres, low=1e-16, high=0.1):
        return self.rng.choice(centres, self.count) * (1 + self.sizes(low, high))


def with_neighbours(numbers):
    return np.concatenate([np.nextafter(numbers, 0), numbers, np.nextafter(numbers, np.inf)])


def any_double(draw):
    spreads = [draw.sizes(), draw.sizes(1e-18, 1e18), draw.beside([-1, 1]), draw.beside(signed(SEAMS))]
    spreads += [draw.between(-reach, reach) for reach in (1, 3, 30, 760)]
    return [np.concatenate([*spreads, EDGES, signed(with_neighbours(SEAMS))])]


def nearest_to_quarter_turns(exponents):
    """For each exponent, the double nearest to a multiple of pi / 2, from a continued fraction."""
    with mpmath.workprec(1400):
        pi = int(mp.ldexp(mp.pi, 1300))
    for exponent in exponents:
        above, below, before, mantissa = pi, (1 << 1301 + exponent) % pi, 0, 1
        while (following := above // below * mantissa + before) < 2**53:
            before, mantissa, above, below = mantissa, following, below, above % below
        yield math.ldexp(mantissa, exponent)


def around_every_half(dtype):
    """Each float16 and each tie, with their neighbours; and NumPy's rounding of them, as float32."""
    halves = np.arange(0x7C01, dtype=np.uint16).view(np.float16).astype(dtype)
    halves[-1] = 65536
    with np.errstate(all="ignore"):
        x = np.concatenate([halves, (halves[1:] + halves[:-1]) / 2, EDGES.astype(dtype)])
        x = np.concatenate([np.nextafter(x, dtype(0)), x, np.nextafter(x, dtype(np.inf))])
        x = np.concatenate([x, -x])
        return x, x.astype(np.float16).astype(np.float32)


def angles(draw):
    quarters = draw.sizes(1, 1e8).round() * (np.pi / 2)
    exponents = {*range(-52, -25), 797, *draw.integers(-25, 972).tolist()}
    hard = [*nearest_to_quarter_turns(sorted(exponents)), *with_neighbours(2.0 ** np.arange(23, 1024, 26))]
    hard += [*with_neighbours(2.0 ** np.arange(26, 1024, 26))]
    spreads = draw.sizes(), draw.sizes(1), draw.sizes(1e5, 1e18), draw.between(-7, 7), draw.between(-1e7, 1e7)
    return [np.concatenate([*spreads, quarters, hard, EDGES])]


def pairs(draw):
    size = np.concatenate([draw.sizes(), draw.sizes(1e306), draw.sizes(LEAST, 1e-290)])
    return joined(
        (draw.sizes(), draw.sizes()),
        (size, size * np.resize(draw.sizes(0.1, 10), len(size))),
        (draw.between(-3, 3), draw.between(-3, 3)),
        every_pair(EDGES, EDGES),
    )


def dividends(draw):
    divisor, whole = draw.sizes(1e-305, 1e290), draw.sizes(1, 1e18).round()
    full = draw.beside([2.0**53], 1e-16, 1e-12)  # mantissas that are nearly all ones, or all zeros
    return joined(
        pairs(draw),
        (divisor * draw.sizes(1, 1e18), divisor),
        (with_neighbours(divisor * whole), np.tile(divisor, 3)),
        (draw.sizes(1), full),
        (draw.sizes(2.0**-902, 2.0**-890), draw.sizes(2.0**-902, 2.0**-898)),  # where operands are lifted
        (draw.sizes(2.0**985), draw.sizes(2.0**935)),
        (draw.sizes(TINY, 1e-290), draw.sizes(TINY, 1e-300)),
        (draw.integers(-50, 50) / 2, draw.integers(-9, 9)),
    )


def powers(draw):
    bases = np.abs(np.concatenate([draw.sizes(), draw.between(0.6, 1.5), draw.beside([1, 2**0.5, 0.5**0.5])]))
    reach = draw.rng.uniform(-750, 712, len(bases)) / np.log(bases)
    return joined(
        every_pair(EDGES, EDGES),
        (bases, reach),
        (-bases, reach.round()),
        (draw.between(-30, 30), draw.between(-3, 3)),
    )


def whole_powers(draw):
    exponents = draw.sizes(2, 2e9).round()
    return joined(
        (draw.between(-3, 3), draw.integers(-70, 70)),
        (np.exp(draw.between(-740, 709) / exponents) * draw.rng.choice([-1, 1], draw.count), exponents),
        every_pair(EDGES, [*range(-4, 6), 2**31 - 1, -(2**31)]),
    )


def scalings(draw):
    exponents = [0, 1, -1, -2, 1023, 1024, 2045, 2097, 2098, -1074, -1075, -2098, 2**31 - 1, -(2**31)]
    into_denormals = draw.between(1, 2), draw.integers(-1080, -1020)
    return joined((draw.sizes(), draw.integers(-2200, 2200)), into_denormals, every_pair(EDGES, exponents))


def gamma_operands(draw):
    poles = draw.beside(-np.arange(1, 185))
    zeros = draw.beside([1, 2, -2.4570247382208006, -2.7476826467274127, 2.5563481638716902e305])
    return [np.concatenate([*any_double(draw), draw.between(-185, 172), draw.between(-6, 6), poles, zeros])]


@dataclass(frozen=True)
class Case:
    name: str  # of the intrinsic
    rough: Callable  # NumPy's or Python's own, which decides at zeros, infinities and NaN
    precise: Callable | None  # mpmath's; None if the rough one is exact
    sample: Callable = any_double
    parameters: tuple = (F64,)

    def __str__(self):
        return self.name

    def sampled(self, sample):
        return replace(self, sample=sample)

    @property
    def ulps(self):
        """As docs/accuracy.md states it."""
        return 4 if self.precise else 0


@dataclass(frozen=True)
class Trial:
    """Operands, and their answers as the nearest doubles and what those lack, in ulps."""

    case: Case
    operands: list
    nearest: np.ndarray
    lacking: np.ndarray
    ulp: np.ndarray

    def only(self, keep):
        columns = [column[keep] for column in (self.nearest, self.lacking, self.ulp)]
        return Trial(self.case, [x[keep] for x in self.operands], *columns)

    def errors(self, got, flushes=False):
        """In ulps. With `flushes`, denormal operands are left out, and denormal results may be zero."""
        want = self.nearest
        assert got.dtype == np.float64
        with np.errstate(all="ignore"):
            errors = np.abs((np.clip(got, -HUGE, HUGE) - want) / self.ulp - self.lacking) + np.isinf(got)
        errors[np.isnan(errors) | (np.signbit(got) != np.signbit(want)) & (want == 0)] = np.inf
        errors[np.isinf(want) & (got == want) | np.isnan(want) & np.isnan(got)] = 0
        if flushes:
            errors[(np.abs(want) <= TINY * (1 + 1e-15)) & (np.abs(got) <= TINY)] = 0
            for x in self.operands:
                errors[(x != 0) & (np.abs(x.astype(np.float64)) < TINY)] = 0
        return errors

    def check(self, got, flushes=False, ulps=None):
        errors = self.errors(got, flushes)
        wrong = [
            ([x[i].item() for x in self.operands], got[i].item(), self.nearest[i].item())
            for i in np.flatnonzero(errors > (self.case.ulps if ulps is None else ulps))
        ]
        assert not wrong, f"{len(wrong)} wrong; (operands, got, wanted): {wrong[:: len(wrong) // 5 + 1]}"


@cache
def trial(case, count=100, seed=0):
    with np.errstate(all="ignore"), mpmath.workprec(120):
        columns = case.sample(Draws(count, seed))
        operands = [column.astype(t.dtype) for column, t in zip(columns, case.parameters, strict=True)]
        nearest = np.array(case.rough(*operands), np.float64)
        lacking, ulp = np.zeros_like(nearest), np.ones_like(nearest)
        for i, row in enumerate(zip(*[x.tolist() for x in operands], strict=True)):
            if not math.isfinite(nearest[i]):
                continue
            exact = mp.mpf(nearest[i])
            vanishes = nearest[i] == 0 and case.name != "lgamma"  # Python's is zero beside 1 and 2 as well
            if case.precise and not vanishes and all(math.isfinite(x) and x != 0 for x in row):
                exact = case.precise(*map(mp.mpf, row))
                nearest[i] = float(exact)
            ulp[i] = math.ulp(nearest[i])
            if case.name == "lgamma" and row[0] < -2:  # it has a zero beside each pole
                ulp[i] = max(ulp[i], math.ulp(1))
            lacking[i] = (exact - nearest[i]) / ulp[i]
    return Trial(case, operands, nearest, lacking, ulp)


SPELLINGS = {
    "floordiv": "x // y",
    "mod": "x % y",
    "powi": "x**y",
    "pow": "np.power(x, y)",
    "rsqrt": "1 / math.sqrt(x)",
    "ldexp": "np.ldexp(x, y)",
}


def spelling_of(name):
    if name in SPELLINGS:
        return SPELLINGS[name]
    parameters = DOUBLE_CASES[name].parameters
    function = INTRINSICS[name, parameters].python[-1]
    module = "np" if isinstance(function, np.ufunc) else "math"
    return f"{module}.{function.__name__}({', '.join('xy'[: len(parameters)])})"


def elementwise(gpu, expression, operands, **settings):
    """An expression of `x` and `y`, as a kernel that reads them from arrays."""
    names = "xy"[: len(operands)]
    reads = "".join(f"    {name} = {name}s[thread.x]\n" for name in names)
    source = f"def f({', '.join(f'{name}s' for name in names)}):\n{reads}    return {expression}\n"
    return gpu.kernel(source, **settings)(*operands)


def apply_double(gpu, name, operands):
    return elementwise(gpu, spelling_of(name), operands, precision="double")


def has_own_maths(gpu):
    """Whether it computes with gpukern's formulas. The NumPy back end and dev mode use the C library."""
    return gpu.mode == "gpu" or gpu.info.stage == "llvm"


def _lgamma(x):
    return mp.loggamma(x) if x > 0 else mp.log(mp.pi / abs(mp.sinpi(x))) - mp.loggamma(1 - x)


def _cases():
    for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh"):
        yield Case(name, getattr(np, f"arc{name[1:]}"), getattr(mp, name))
    for name in ("sinh", "cosh", "tanh", "exp", "expm1", "log", "log10", "log1p", "degrees", "radians"):
        yield Case(name, getattr(np, name), getattr(mp, name))
    for name in ("sin", "cos", "tan"):
        yield Case(name, getattr(np, name), getattr(mp, name), angles)
    yield Case("exp2", lambda x: np.power(2.0, x), lambda x: 2**x)  # Wine's exp2 overflows early
    yield Case("log2", lambda x: np.log2(x + 0.0), lambda x: mp.log(x, 2))
    yield Case("cbrt", np.cbrt, lambda x: mp.sign(x) * mp.cbrt(abs(x)))
    yield Case("rsqrt", lambda x: 1 / np.sqrt(x), lambda x: 1 / mp.sqrt(x))
    yield Case("erf", each(math.erf), lambda x: mp.erf(max(-9, min(x, 9))))
    yield Case("erfc", each(math.erfc), lambda x: mp.erfc(max(-9, x)))
    gamma = each(math.gamma, lambda x: math.nan if x <= -1 else math.copysign(math.inf, x))
    yield Case("gamma", gamma, mp.gamma, gamma_operands)
    yield Case("lgamma", each(math.lgamma, lambda x: math.inf), _lgamma, gamma_operands)
    two, with_int = (F64, F64), (F64, I32)
    yield Case("atan2", np.arctan2, mp.atan2, pairs, two)
    yield Case("hypot", np.hypot, mp.hypot, pairs, two)
    yield Case("pow", np.power, mp.power, powers, two)
    yield Case("powi", np.power, mp.power, whole_powers, with_int)
    yield Case("ldexp", each(math.ldexp, lambda x, n: x * math.inf), None, scalings, with_int)
    yield Case("fmod", np.fmod, None, dividends, two)
    yield Case("remainder", each(math.remainder, lambda x, y: math.nan), None, dividends, two)
    yield Case("mod", np.remainder, None, dividends, two)
    yield Case("floordiv", np.floor_divide, None, dividends, two)


DOUBLE_CASES = {case.name: case for case in _cases()}


def _whole_powers():
    """Every power that a double holds, of some small bases."""
    bases = [*range(2, 40), -3, -7, 0.5, 1.5, -2.5, 0.375, 1001, 94906265, 3 * 2.0**100]
    powers = [(x, n, Fraction(x) ** n) for x in bases for n in range(-63, 64)]
    x, n, result = np.array(
        [row for row in powers if 1e-300 < abs(row[2]) < HUGE and float(row[2]) == row[2]]
    ).T
    return (x.astype(float), n.astype(float)), result.astype(float)


_COUNTS = np.arange(1.0, 3000)
_ROOTS = np.concatenate([_COUNTS, -69 * _COUNTS])
_OCTAVES, _DECADES = np.arange(-1022.0, 1024), np.arange(-307.0, 309)

# (name, operands, result): results that people compare with `==`.
WHOLE_DOUBLES = [
    ("cbrt", (_ROOTS * _ROOTS * _ROOTS,), _ROOTS),
    ("hypot", (_COUNTS * 3, _COUNTS * 4), _COUNTS * 5),
    ("exp2", (_OCTAVES,), np.ldexp(1.0, _OCTAVES.astype(np.int32))),
    ("log2", (np.ldexp(1.0, _OCTAVES.astype(np.int32)),), _OCTAVES),
    ("log10", ([float(f"1e{n:.0f}") for n in _DECADES],), _DECADES),
    ("pow", *_whole_powers()),
    ("pow", (_COUNTS**2, np.full_like(_COUNTS, 1.5)), _COUNTS * _COUNTS**2),
    ("gamma", (_COUNTS[:23],), [float(math.factorial(n)) for n in range(23)]),
    ("lgamma", ([1.0, 2.0],), [0.0, 0.0]),
    ("exp", ([0.0],), [1.0]),
    ("cos", ([0.0, math.pi],), [1.0, -1.0]),
    ("sin", ([math.pi / 2],), [1.0]),
    ("cosh", ([0.0],), [1.0]),
    ("erfc", ([0.0],), [1.0]),
    ("log", ([1.0, math.e],), [0.0, 1.0]),
    ("acos", ([-1.0, 0.0, 1.0],), [math.pi, math.pi / 2, 0.0]),
    ("asin", ([1.0],), [math.pi / 2]),
    ("atan", ([1.0, math.inf],), [math.pi / 4, math.pi / 2]),
    ("atan2", ([0.0, 1.0, 1.0], [-1.0, 0.0, -1.0]), [math.pi, math.pi / 2, 0.75 * math.pi]),
    ("degrees", ([math.pi],), [180.0]),
]
