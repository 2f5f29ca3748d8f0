"""The rules of arithmetic, comparisons, bits and choices."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gpukern_transpiler.formulas.complex_numbers import FORMULAS as OF_COMPLEX
from gpukern_transpiler.formulas.complex_numbers import Complex
from gpukern_transpiler.formulas.expressions import Value, intrinsic, isinf, isnan, where
from gpukern_transpiler.types import BOOL, F64, I64, U64, Type

from ._promotion import Sort, level_of, promote, real_type
from ._rules import Formula, Loop, Rule, common_loop, unsupported

COMPARISONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}


def same(x: Any) -> Any:
    return x


def to_bool(type: Type) -> Type:
    return BOOL


def by_parts(formula: Formula) -> Formula:
    return lambda *operands: tuple(formula(*parts) for parts in zip(*operands, strict=True))


def of_complex(name: str) -> Formula:
    def formula(*operands: Complex) -> Any:
        parts = OF_COMPLEX[name](*[part for operand in operands for part in operand])
        return tuple(parts) if len(parts) > 1 else parts[0]

    return formula


def choose(condition: Value, yes: Any, no: Any) -> Any:
    """`where`, for complex numbers too."""
    if isinstance(yes, tuple):
        return where(condition, yes[0], no[0]), where(condition, yes[1], no[1])
    return where(condition, yes, no)


def has_nan(x: Any) -> Value:
    return isnan(x[0]) | isnan(x[1]) if isinstance(x, tuple) else isnan(x)


def _not_of_bools(hint: str) -> Callable[[Rule, Sequence[Sort]], Loop]:
    def loop(rule: Rule, sorts: Sequence[Sort]) -> Loop:
        if promote(sorts).is_bool:
            raise unsupported(rule, sorts, hint)
        return common_loop(rule, sorts)

    return loop


def _division_loop(rule: Rule, sorts: Sequence[Sort]) -> Loop:
    return (F64, F64) if max(map(level_of, sorts)) < level_of(F64) else common_loop(rule, sorts)


def _or_zero(formula: Formula) -> Formula:
    return lambda a, b: where(b == 0, 0, formula(a, b))


def _truncated_remainder(a: Value, b: Value) -> Value:
    rest = a.apply("mod", b)
    return where((rest != 0) & ((a ^ b) < 0), rest - b, rest)


def _magnitude(x: Value) -> Value:
    return x if x.type.is_unsigned else abs(x)


def _least_multiple(a: Value, b: Value) -> Value:
    share: Value = _or_zero(intrinsic("floordiv"))(_magnitude(a), a.apply("gcd", b))
    return share * _magnitude(b)


def _sign(x: Value) -> Value:
    sign = where(x > 0, 1, where(x < 0, -1, x.like(0)))
    return where(isnan(x), x, sign) if x.type.is_float else sign


def _direction(z: Complex) -> Complex:
    """Dividing by the larger part first keeps the modulus in range."""
    larger = abs(z[0]).apply("maximum", abs(z[1]))
    x, y = [where(isinf(part) & ~isnan(larger), _sign(part), part / larger) for part in z]
    size = where(isinf(z[0]) & isinf(z[1]), math.nan, x.apply("hypot", y))
    return where(larger == 0, 0, x / size), where(larger == 0, 0, y / size)


def _numpy_sign(z: Any) -> Any:
    if z.dtype.kind != "c":
        return np.sign(z)
    larger, result = np.maximum(abs(z.real), abs(z.imag)), np.empty_like(z)
    x, y = [np.where(np.isinf(p) & ~np.isnan(larger), np.sign(p), p / larger) for p in (z.real, z.imag)]
    size = np.where(np.isinf(z.real) & np.isinf(z.imag), np.nan, np.hypot(x, y))
    result.real, result.imag = np.where(larger == 0, 0, x / size), np.where(larger == 0, 0, y / size)
    return result


def _numpy_reciprocal(x: Any) -> Any:
    return np.where(abs(x) == 1, x, np.zeros_like(x)) if x.dtype.kind in "iu" else np.ones((), x.dtype) / x


def _arithmetic() -> Iterator[Rule]:
    add, sub, mul, neg = operator.add, operator.sub, operator.mul, operator.neg
    times, over = of_complex("mul"), of_complex("div")
    yield Rule("add", np.add, {"b": operator.or_, "iuf": add, "c": by_parts(add)})
    loop = _not_of_bools(": use ^ or logical_xor")
    yield Rule("subtract", np.subtract, {"iuf": sub, "c": by_parts(sub)}, loop=loop)
    yield Rule("multiply", np.multiply, {"b": operator.and_, "iuf": mul, "c": times})
    yield Rule("divide", np.divide, {"f": operator.truediv, "c": over}, loop=_division_loop)
    loop = _not_of_bools(": use ~ or logical_not")
    yield Rule("negative", np.negative, {"iuf": neg, "c": by_parts(neg)}, loop=loop)
    yield Rule("positive", np.copy, {"biufc": same}, exact=True)  # NumPy takes bools too, from 2.6
    yield Rule("square", np.square, {"iuf": lambda x: x * x, "c": lambda z: times(z, z)})
    inverses: dict[str, Formula] = {
        "iu": lambda x: where(_magnitude(x) == 1, x, 0),
        "f": lambda x: 1 / x,
        "c": lambda z: over((z[0].like(1), z[0].like(0)), z),
    }
    yield Rule("reciprocal", _numpy_reciprocal, inverses)
    quotient, rest = intrinsic("floordiv"), intrinsic("mod")
    yield Rule("floor_divide", np.floor_divide, {"iu": _or_zero(quotient), "f": quotient})
    yield Rule("remainder", np.remainder, {"iu": _or_zero(rest), "f": rest})
    truncated = {"i": _or_zero(_truncated_remainder), "u": _or_zero(rest), "f": intrinsic("fmod")}
    yield Rule("fmod", np.fmod, truncated, exact=True)
    yield Rule("gcd", np.gcd, {"iu": intrinsic("gcd")}, loop=_not_of_bools(""))
    yield Rule("lcm", np.lcm, {"iu": _least_multiple}, loop=_not_of_bools(""))
    yield Rule("abs", np.abs, {"bu": same, "if": abs, "c": of_complex("abs")}, real_type)
    signs: dict[str, Formula] = {"u": lambda x: x.apply("min", 1), "if": _sign, "c": _direction}
    yield Rule("sign", _numpy_sign, signs, exact=True, loop=_not_of_bools(""))
    yield Rule("conj", np.conj, {"iuf": same, "c": lambda z: (z[0], -z[1])}, exact=True)
    yield Rule("real", np.real, {"biuf": same, "c": lambda z: z[0]}, real_type, exact=True)
    yield Rule("imag", np.imag, {"biuf": lambda x: x.like(0), "c": lambda z: z[1]}, real_type, exact=True)


def _comparison_loop(rule: Rule, sorts: Sequence[Sort]) -> Loop:
    """No type holds both int64 and uint64, so each keeps its own."""
    types = [sort for sort in sorts if isinstance(sort, Type)]
    if any(type.is_unsigned and type.is_wide for type in types) and any(type.is_signed for type in types):
        return tuple(I64 if type.is_signed else type for type in types)
    return common_loop(rule, sorts)


def compared(compare: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """Complex numbers are ordered by their real parts first, as in NumPy."""
    if isinstance(a, tuple):
        result = where(a[0] == b[0], compare(a[1], b[1]), compare(a[0], b[0]))
        return result if compare in (operator.eq, operator.ne) else result & ~(isnan(a[1]) | isnan(b[1]))
    if a.type.is_bool:
        if_true, if_false = [where(b, compare(x, 1), compare(x, 0), BOOL) for x in (1, 0)]
        return where(a, if_true, if_false)
    if a.type is b.type:
        return compare(a, b)
    negative, then = (a < 0, compare(-1, 0)) if a.type.is_signed else (b < 0, compare(0, -1))
    return where(negative, then, compare(a.to(U64), b.to(U64)))


def _logic() -> Iterator[Rule]:
    for name, compare in COMPARISONS.items():
        formulas: dict[str, Formula] = {"biufc": lambda a, b, compare=compare: compared(compare, a, b)}
        yield Rule(name, getattr(np, name), formulas, to_bool, loop=_comparison_loop)
    bits: dict[str, Formula] = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
    bits["not"] = operator.invert
    for name, formula in bits.items():
        logical, bitwise = f"logical_{name}", "bitwise_invert" if name == "not" else f"bitwise_{name}"
        yield Rule(logical, getattr(np, logical), {"b": formula}, loop=lambda _, sorts: (BOOL,) * len(sorts))
        yield Rule(bitwise, getattr(np, f"bitwise_{name}"), {"biu": formula}, exact=name != "not")

    def count(n: Value) -> Value:
        """A negative one shifts every bit out, as in NumPy."""
        return where(n < 0, n.type.bits, n) if n.type.is_signed else n

    yield Rule("bitwise_left_shift", np.left_shift, {"iu": lambda x, n: x << count(n)})
    yield Rule("bitwise_right_shift", np.right_shift, {"iu": lambda x, n: x >> count(n)}, exact=True)


def _extremes(name: str, largest: bool, keeps_nan: bool) -> dict[str, Formula]:
    def of_pairs(a: Complex, b: Complex) -> Any:
        wins = compared(operator.ge if largest else operator.le, a, b)
        return choose(wins | has_nan(a if keeps_nan else b), a, b)

    return {
        "b": operator.or_ if largest else operator.and_,
        "iu": intrinsic("max" if largest else "min"),
        "f": intrinsic(name),
        "c": of_pairs,
    }


def _choices() -> Iterator[Rule]:
    least, most = _extremes("minimum", False, True), _extremes("maximum", True, True)
    yield Rule("minimum", np.minimum, least, exact=True)
    yield Rule("maximum", np.maximum, most, exact=True)
    yield Rule("fmin", np.fmin, _extremes("fmin", False, False), exact=True)
    yield Rule("fmax", np.fmax, _extremes("fmax", True, False), exact=True)

    def loop(rule: Rule, sorts: Sequence[Sort]) -> Loop:
        return BOOL, *[promote(sorts[1:])] * 2

    yield Rule("where", np.where, {"biufc": choose}, exact=True, loop=loop)


RULES = (*_arithmetic(), *_logic(), *_choices())
