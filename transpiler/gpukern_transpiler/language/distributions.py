"""The draws of `np.random` and `random`, made from a kernel's own stream.

Each is written once, for any kind of number. The compiler runs it on symbols, and dev mode on floats.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any, Protocol

_DIGIT = 12  # bits; a draw has two such digits, and the product of two fits an int32


class Stream(Protocol):
    double: bool
    math: Any  # has the functions of the module of that name

    def random(self) -> Any: ...
    def integer(self, n: Any) -> Any: ...
    def require(self, holds: Any, cause: str) -> None: ...


def _random(s: Stream) -> Any:
    return s.random()


def _uniform(s: Stream, low: Any = 0.0, high: Any = 1.0) -> Any:
    return low + (1.0 * high - low) * s.random()


def _standard_exponential(s: Stream) -> Any:
    return -s.math.log1p(-s.random())


def standard_normal(s: Stream) -> Any:
    """Box and Muller's method, which takes the same two draws in every element."""
    return s.math.sqrt(2.0 * _standard_exponential(s)) * s.math.cos(math.tau * s.random())


def _spread(s: Stream, scale: Any, name: str = "scale") -> Any:
    s.require((scale >= 0) | (scale != scale), f"the `{name}` of this draw is negative")
    return scale


def _normal(s: Stream, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    return _gauss(s, loc, _spread(s, scale))


def _lognormal(s: Stream, mean: Any = 0.0, sigma: Any = 1.0) -> Any:
    return _lognormvariate(s, mean, _spread(s, sigma, "sigma"))


def _exponential(s: Stream, scale: Any = 1.0) -> Any:
    return _spread(s, scale) * _standard_exponential(s)


def _rayleigh(s: Stream, scale: Any = 1.0) -> Any:
    return _spread(s, scale) * s.math.sqrt(2.0 * _standard_exponential(s))


def _below(s: Stream, count: Any) -> Any:
    """`floor(count * u)` by long multiplication, since `u` has more bits than a float does."""
    s.require(count > 0, "the range of this draw is empty")
    mask, result = 2**_DIGIT - 1, 0
    upper, lower = count >> _DIGIT, count & mask
    for _ in range(4 if s.double else 2):
        bits = s.math.floor(s.random() * 2.0 ** (2 * _DIGIT))
        for digit in (bits & mask, bits >> _DIGIT):
            result = upper * digit + (result >> _DIGIT) + ((lower * digit + (result & mask)) >> _DIGIT)
    return result


def _numpy_randint(s: Stream, low: Any, high: Any = None) -> Any:
    return _randrange(s, low, high)


def _randrange(s: Stream, start: Any, stop: Any = None, step: Any = None) -> Any:
    start, stop = (0, s.integer(start)) if stop is None else (s.integer(start), s.integer(stop))
    if step is None:
        return start + _below(s, stop - start)
    s.require(s.integer(step) != 0, "the step of this draw is zero")
    return start + step * _below(s, -((start - stop) // step))


def _randint(s: Stream, a: Any, b: Any) -> Any:
    return s.integer(a) + _below(s, s.integer(b) - a + 1)


def _between(s: Stream, a: Any, b: Any) -> Any:
    return _uniform(s, a, b)


def _gauss(s: Stream, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
    return mu + sigma * standard_normal(s)


def _lognormvariate(s: Stream, mu: Any, sigma: Any) -> Any:
    return s.math.exp(_gauss(s, mu, sigma))


def _expovariate(s: Stream, lambd: Any = 1.0) -> Any:
    s.require(lambd != 0, "the rate of this draw is zero")
    return _standard_exponential(s) / lambd


# By module and name. NumPy's also take a `size`, which for `SHAPED` is all of the arguments.
DRAWS: dict[str, dict[str, Callable[..., Any]]] = {
    "numpy.random": {
        **dict.fromkeys(("rand", "random", "random_sample"), _random),
        **dict.fromkeys(("randn", "standard_normal"), standard_normal),
        "uniform": _uniform,
        "normal": _normal,
        "lognormal": _lognormal,
        "exponential": _exponential,
        "standard_exponential": _standard_exponential,
        "rayleigh": _rayleigh,
        "randint": _numpy_randint,
    },
    "random": {
        "random": _random,
        "uniform": _between,
        **dict.fromkeys(("gauss", "normalvariate"), _gauss),
        "lognormvariate": _lognormvariate,
        "expovariate": _expovariate,
        "randint": _randint,
        "randrange": _randrange,
    },
}
SHAPED = ("rand", "randn")


def global_draw(value: object) -> tuple[str, str] | None:
    """The module and the name of one of these functions. A module that is not loaded has none."""
    for module, formulas in DRAWS.items():
        names = getattr(sys.modules.get(module), "__dict__", {})
        for name in formulas:
            if name in names and names[name] is value:
                return module, name
    return None


def is_global_draw(value: object) -> bool:
    return global_draw(value) is not None


def split_size(
    module: str, name: str, args: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any], tuple[Any, ...]]:
    """A call's arguments without its size, and that: one length or shape, several lengths, or nothing."""
    if module == "random":
        return args, keywords, ()
    if name in SHAPED:
        return (), keywords, args
    count = DRAWS[module][name].__code__.co_argcount - 1
    if len(args) == count + 1:
        return args[:count], keywords, args[count:]
    rest = {key: value for key, value in keywords.items() if key != "size"}
    return args, rest, (keywords["size"],) if "size" in keywords else ()
