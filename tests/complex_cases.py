"""For each function of complex numbers: operands from the whole range of a type, and mpmath's answer."""

import cmath
import math
import operator
from dataclasses import dataclass
from functools import cache

import mpmath
import numpy as np
from mpmath import mp

from tests.double_cases import Draws, elementwise
from tests.maths_cases import every_pair, signed

_INVERSES = ("asin", "acos", "atan", "asinh", "acosh", "atanh")
_PERIODIC = ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh")

# `rect` takes its two floats as one complex number.
COMPLEX_CASES = {
    **{name: getattr(mp, name) for name in ("sqrt", "log", "log10", *_PERIODIC, *_INVERSES)},
    "abs": abs,
    "phase": mp.arg,
    "rect": lambda z: z.real * mp.expj(z.imag),
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": mp.power,
}
BINARY = ("mul", "div", "pow")

# As docs/accuracy.md states it: the distance from the right number, over that number's modulus.
BOUNDS = {np.complex64: 1e-5, np.complex128: 2e-15}


def apply_complex(gpu, name, operands):
    spellings = {
        "mul": "x * y",
        "div": "x / y",
        "pow": "x**y",
        "abs": "abs(x)",
        "rect": "cmath.rect(x.real, x.imag)",
    }
    precision = "double" if operands[0].dtype == np.complex128 else "single"
    return elementwise(gpu, spellings.get(name, f"cmath.{name}(x)"), operands, precision=precision)


def paired(real, imaginary, dtype):
    z = np.empty(len(real), dtype)
    with np.errstate(over="ignore"):
        z.real, z.imag = real, imaginary
    return z


def specials(dtype):
    """Zeros, infinities, NaN, and points on each side of each branch cut."""
    edges = signed([0.0, 0.5, 1.0, 2.0, 2.0**66, np.inf, np.nan])
    return paired(*every_pair(edges, edges), dtype)


def check_specials(name, got):
    """A function's results at `specials` against cmath's, signs too, wherever C's standard fixes them."""
    function = abs if name == "abs" else getattr(cmath, name)
    for z, result in zip(specials(np.complex128).tolist(), got.tolist(), strict=True):
        try:
            want = complex(function(z))
        except (ValueError, OverflowError):
            continue
        if cmath.isnan(z) and 0 in (z.real, z.imag):  # Python's releases differ here
            continue
        signs = cmath.isfinite(z) or (name not in _PERIODIC and not cmath.isnan(z))
        for part, wanted in zip((result.real, result.imag), (want.real, want.imag), strict=True):
            if 0 < abs(wanted) < np.finfo(got.dtype).tiny:  # a driver may flush it
                continue
            if not signs and (wanted == 0 or math.isinf(wanted)):
                part, wanted = abs(part), abs(wanted)
            same = math.isclose(part, wanted, rel_tol=1e-5) and np.signbit(part) == np.signbit(wanted)
            assert same or (math.isnan(part) and math.isnan(wanted)), (name, z, result, want)


def _numbers(draw, dtype):
    info = np.finfo(dtype)
    tiny, huge, eps = float(info.tiny), float(info.max), float(info.eps)
    angle, radius = draw.between(-np.pi, np.pi), abs(draw.beside([1], eps, 0.9))
    overflowing = np.log(huge) * draw.beside([-1, 1], 1e-5, 0.002)
    parts = [
        (draw.sizes(tiny, huge), draw.sizes(tiny, huge)),
        (draw.sizes(huge / 8, huge), draw.sizes(huge / 8, huge)),
        (draw.sizes(tiny * eps, tiny / eps), draw.sizes(tiny * eps, tiny / eps)),
        (draw.sizes(eps / 100, 100 / eps), draw.sizes(eps / 100, 100 / eps)),
        (draw.between(-3, 3), draw.between(-3, 3)),
        (radius * np.cos(angle), radius * np.sin(angle)),
    ]
    for lopsided in [
        (draw.beside([-1, 1], eps / 8), draw.sizes(eps**3, 1)),
        (draw.rng.choice([-1, 1], draw.count), draw.sizes(tiny, 1)),
        (overflowing, draw.between(-4, 4)),
        (draw.between(-30, 30), draw.between(-4, 4)),
    ]:
        parts += [lopsided, lopsided[::-1]]
    return np.concatenate([paired(*pair, dtype) for pair in parts])


def _operands(name, draw, dtype):
    z = _numbers(draw, dtype)
    if name not in BINARY:
        return [z]
    if name != "pow":
        return [np.tile(z, 2), np.concatenate([_numbers(draw, dtype), draw.rng.permutation(z)])]
    real = draw.rng.uniform(-3, 3, len(z))
    exponents = real, real.round(), (real * 40).round(), real + 1j * draw.rng.uniform(-1, 1, len(z))
    return [np.tile(z, 4), np.concatenate(exponents).astype(dtype)]


@dataclass(frozen=True)
class ComplexTrial:
    name: str
    operands: list
    nearest: np.ndarray  # in complex128
    condition: np.ndarray  # what the bound is multiplied by

    def errors(self, got, flushes=False):
        """Relative to the modulus. With `flushes`, denormal parts may count as zero."""
        info = np.finfo(self.operands[0].dtype)
        tiny = float(info.tiny)
        with np.errstate(all="ignore"):
            distance = np.abs(got.astype(np.complex128) - self.nearest)
            distance = np.maximum(distance - (4 * tiny if flushes else 4 * tiny * float(info.eps)), 0)
            errors = np.where(distance == 0, 0, distance / 2 / np.abs(self.nearest / 2)) / self.condition
        errors[np.isnan(errors)] = np.inf
        for z in self.operands if flushes else ():
            errors[(np.abs(z.real) < tiny) & (z.real != 0) | (np.abs(z.imag) < tiny) & (z.imag != 0)] = 0
        return errors

    def check(self, got, flushes=False):
        bad = np.flatnonzero(self.errors(got, flushes) > BOUNDS[self.operands[0].dtype.type])
        wrong = [([z[i].item() for z in self.operands], got[i].item(), self.nearest[i].item()) for i in bad]
        assert not wrong, f"{len(wrong)} wrong; (operands, got, wanted): {wrong[:: len(wrong) // 5 + 1]}"


def _exact(name, operands):
    """None where the result overflows, or would take mpmath long."""
    z = operands[0]
    growing = abs(z.imag if name in ("sin", "cos", "tan") else z.real)
    if name in _PERIODIC and growing > 2000:
        return getattr(cmath, name)(z) if "tan" in name else None
    # Its inverse functions cancel as many bits as the parts' exponents have.
    spread = max(abs(mp.mag(part)) for part in (z.real, z.imag))
    with mpmath.workprec(200 + 2 * spread * (name in _INVERSES or "tan" in name)):
        return complex(COMPLEX_CASES[name](*map(mp.mpc, operands)))


@cache
def complex_trial(name, dtype, count=12, seed=0):
    """Operands that are finite and off the axes, and whose result the type can hold."""
    rows = []
    for operands in zip(*[z.tolist() for z in _operands(name, Draws(count, seed), dtype)], strict=True):
        z, w = operands[0], operands[-1]
        if not (all(map(cmath.isfinite, operands)) and z.real and z.imag):
            continue
        exact = _exact(name, operands)
        # A product is Python's, whose terms may overflow when their sum would not.
        limit = float(np.finfo(dtype).max) * (0.5 if name in ("mul", "pow") else 0.9999)
        if exact is not None and max(abs(exact.real), abs(exact.imag)) < limit:
            turning = abs(w) + abs(w * cmath.log(z)) * (w.imag != 0) if name == "pow" else 0
            rows.append((*operands, exact, max(1, turning)))
    *operands, nearest, condition = np.array(rows).T
    return ComplexTrial(name, [z.astype(dtype) for z in operands], nearest, condition.real)
