"""Derives the numbers in `formulas/constants.py`. `python -m tests.fit_constants` writes that file again."""

import textwrap
from pathlib import Path

import mpmath
from mpmath import mp, mpf

FILE = Path(__file__).parent.parent / "transpiler/gpukern_transpiler/formulas/constants.py"
HEADER = '''"""Constants and polynomials for doubles. `python -m tests.fit_constants` writes this file.

A polynomial P starts with its constant term.
"""

# fmt: off
'''
DIGIT_BITS, TANH_END, STIRLING_START = 26, 0.625, 2.5
ERFC_START, ERFC_CENTRE, ERFC_END = 0.4375, 3.5, 27.5


def fit(function, low, high, terms):
    """Interpolates at Chebyshev's nodes, which is nearly minimax."""
    angles = [mp.pi * (k + 0.5) / terms for k in range(terms)]
    nodes = [(mpf(high) + low + (mpf(high) - low) * mp.cos(angle)) / 2 for angle in angles]
    c = [function(node) for node in nodes]
    for order in range(1, terms):  # Newton's divided differences, which are then multiplied out
        for k in reversed(range(order, terms)):
            c[k] = (c[k] - c[k - 1]) / (nodes[k] - nodes[k - order])
    for order in reversed(range(terms - 1)):
        for k in range(order, terms - 1):
            c[k] -= nodes[order] * c[k + 1]
    return tuple(map(float, c))


def of_square(function, reach, terms):
    """An even function, as a polynomial in the square of its operand."""
    return fit(lambda z: function(mp.sqrt(z)), 0, mpf(reach) ** 2, terms)


def odd(function, reach, terms):
    return of_square(lambda x: (function(x) - x) / x**3, reach, terms)


def pieces(number, *places, whole=mp.nint):
    """Doubles that add up to the number: a multiple of 2**-place for each place, and then the rest."""
    found = []
    for place in places:
        found.append(float(mp.ldexp(whole(mp.ldexp(number, place)), -place)))
        number -= found[-1]
    return (*found, float(number))


def turn_digits():
    """From the second place before the point, to as far as the largest double needs."""
    with mp.workprec(1400):
        rest, digits = mp.ldexp(1 / (2 * mp.pi), -2 * DIGIT_BITS), []
        for _ in range(1024 // DIGIT_BITS + 8):
            rest = mp.ldexp(rest, DIGIT_BITS)
            digits.append(int(mp.nint(rest)))
            rest -= digits[-1]
    return tuple(digits)


def mapped(x):
    return (mpf(x) - ERFC_CENTRE) / (x + ERFC_CENTRE)


def erfc_excess(t):
    x = ERFC_CENTRE * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x) - 1


def stirling_correction(inverse):
    x = 1 / inverse
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def definitions():
    """Names with their values, and the comments that go between them."""
    ln2, quarter_turn, eighth_turn, largest_s = mp.log(2), mp.pi / 2, 0.7854, 0.1716
    yield "LN2, LOG2_E, LOG10_E", (float(ln2), float(1 / ln2), float(1 / mp.log(10)))
    yield "The first part times an exponent is exact."
    yield "LN2_HIGH, LN2_LOW", pieces(ln2, 40)
    yield "LOG10_2_HIGH, LOG10_2_LOW", pieces(mp.log10(2), 40)
    yield "pi / 2: what `math.pi / 2` lacks; 26 bits and the rest; and three times 30 bits and the rest."
    yield "QUARTER_TURN_LOW", pieces(quarter_turn, 52)[1]
    yield "SHORT_QUARTER_TURN", pieces(quarter_turn, 25)
    yield "QUARTER_TURN_PIECES", pieces(quarter_turn, 29, 53, 83, whole=mp.floor)
    yield "1 / (2 * pi) in signed digits, of which two are before the point."
    yield "DIGIT_BITS", DIGIT_BITS
    yield "TURN_DIGITS", turn_digits()

    yield "exp(x) = 1 + x + x**2 * P(x)"
    yield "EXP", fit(lambda x: (mp.expm1(x) - x) / x**2, -0.347, 0.347, 10)
    yield "sinh(x) = x + x**3 * P(x**2), and so for the other odd functions."
    yield "SINH", odd(mp.sinh, 1, 7)
    yield "TANH_END", TANH_END
    yield "TANH", odd(mp.tanh, TANH_END, 11)
    yield "SIN", odd(mp.sin, eighth_turn, 6)
    yield "ASIN", odd(mp.asin, 0.5, 13)
    yield "ATAN", odd(mp.atan, 0.5, 13)
    yield "cos(x) = 1 - x**2 / 2 + x**4 * P(x**2)"
    yield "COS", of_square(lambda x: (mp.cos(x) - 1 + x * x / 2) / x**4, eighth_turn, 6)
    yield "2 * atanh(s) = 2 * s + s**3 * P(s**2)"
    yield "LOG", of_square(lambda s: 2 * (mp.atanh(s) - s) / s**3, largest_s, 7)
    yield "2 * atanh(s) = 2 * s + 2 / 3 * s**3 + s**5 * P(s**2)"
    yield "LOG_TAIL", of_square(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5, largest_s, 8)
    yield "Roughly cbrt(x), within half an octave of 1."
    yield "CBRT", fit(mp.cbrt, 0.707, 1.415, 5)

    yield "erf(x) = x * (1 + P(x**2))"
    yield "ERF", of_square(lambda x: mp.erf(x) / x - 1, 1, 12)
    yield "erfc(x) * exp(x**2) * (1 + 2 * x) = 1 + P((x - centre) / (x + centre))"
    yield "ERFC_START, ERFC_CENTRE, ERFC_END", (ERFC_START, ERFC_CENTRE, ERFC_END)
    yield "ERFC", fit(erfc_excess, mapped(ERFC_START), mapped(ERFC_END), 22)
    yield "lgamma(2 + x) = x * P(x)"
    yield "LOG_GAMMA", fit(lambda x: mp.loggamma(2 + x) / x, -0.75, 0.5, 22)
    yield "log(sin(pi * x) / (pi * x)) = x**2 * P(x**2)"
    yield "LOG_SINC", of_square(lambda x: mp.log(mp.sincpi(x)) / x**2, 0.5, 15)
    yield "lgamma(x) = (x - 1 / 2) * (log(x) - 1) + high + low + P(1 / x**2) / x"
    yield "STIRLING_START", STIRLING_START
    yield "STIRLING_HIGH, STIRLING_LOW", pieces((mp.log(2 * mp.pi) - 1) / 2, 54)
    yield "STIRLING", of_square(stirling_correction, 1 / STIRLING_START, 16)


def text():
    lines = []
    with mpmath.workprec(300):
        for entry in definitions():
            if isinstance(entry, str):
                lines += ["", f"# {entry}"]
                continue
            names, value = entry
            if len(line := f"{names} = {value}") <= 110:
                lines.append(line)
            else:
                rows = textwrap.wrap(f"{str(value)[1:-1]},", 106, break_on_hyphens=False)
                lines += [f"{names} = (", *[f"    {row}" for row in rows], ")"]
    return HEADER + "\n".join(lines) + "\n"


if __name__ == "__main__":
    FILE.write_text(text(), "utf-8")
