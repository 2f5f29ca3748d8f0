"""The definitions of the 64-bit operations, against Python's own numbers."""

import math
import operator
from itertools import product

import numpy as np
import pytest

from gpukern_transpiler.intrinsics import INTRINSICS
from gpukern_transpiler.intrinsics.scalar import on_scalars
from gpukern_transpiler.types import F32, F64, I64, U64

EDGES = [0, 1, 2, 3, 39, 40, 62, 63, 64, 65, 2**31, 2**32 - 1, 2**32, 3037000499, 3037000500, 2**53 + 1]
EDGES += [2**62, 2**63 - 1, 2**63, 2**64 - 1, (2**32 - 1) ** 2, (2**32 - 1) ** 2 - 1, 3037000499**2 - 1]


def shifted(a, n):
    return a << min(n, 200)


def raised(a, n):
    return a ** (n if n < 100 else 100 + n % 2)


# Each gives None where the operation may give any value.
PYTHON = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "lt", "le", "eq")},
    "min": min,
    "floordiv": lambda a, b: a // b if b else None,
    "mod": lambda a, b: a % b if b else None,
    "shl": lambda a, n: shifted(a, n) if n >= 0 else None,
    "shr": lambda a, n: a >> n if n >= 0 else None,
    "ipow": lambda a, n: pow(a, n, 2**64) if n >= 0 else None,
    "gcd": math.gcd,
    "add_fits": lambda a, b: I64.holds(a + b),
    "sub_fits": lambda a, b: I64.holds(a - b),
    "mul_fits": lambda a, b: I64.holds(a * b),
    "shl_fits": lambda a, n: I64.holds(shifted(a, n)) if n >= 0 else None,
    "ipow_fits": lambda a, n: I64.holds(raised(a, n)) if n >= 0 else None,
    "isqrt": lambda a: math.isqrt(a) if a >= 0 else None,
    "clamp_to_index": lambda a: min(max(a, -(2**31)), 2**31 - 1),
}
RECORDS = [r for r in INTRINSICS.values() if r.name in PYTHON and r.parameters[0] in (I64, U64)]


@pytest.mark.parametrize("record", RECORDS, ids=lambda r: f"{r.name}-{r.parameters[0]}")
def test_integers_are_pythons_on_arrays_scalars_and_the_host(record):
    type = record.parameters[0]
    numbers = [n for n in {*EDGES, *map(operator.neg, EDGES)} if type.holds(n)]
    cases = list(product(numbers, repeat=len(record.parameters)))
    with np.errstate(all="ignore"):
        together = record.numpy(*np.array(cases, type.dtype).T).tolist()
        for operands, got in zip(cases, together, strict=True):
            if (exact := PYTHON[record.name](*operands)) is not None:
                alone = record.numpy(*map(type.dtype.type, operands)).item()
                assert got == alone == on_scalars(record)(*operands) == record.result.wrap(exact), operands


def test_remainder_is_exact_from_the_least_float_to_the_greatest():
    sizes = [5e-324, 1.5e-323, 0.1, 0.3, 1.0, 1.5, 2.0, 3.0, 2.0**53 + 2, 1e308, 1.7e308]
    x, y = np.array(list(product([0.0, *sizes, *map(operator.neg, sizes)], [*sizes, -0.2, math.inf]))).T
    with np.errstate(all="ignore"):
        got = INTRINSICS["remainder", (F64, F64)].numpy(x, y)
    assert got.tobytes() == np.array(list(map(math.remainder, x, y))).tobytes()


def test_the_host_rounds_a_double_that_becomes_a_float32():
    assert on_scalars(INTRINSICS["to_float32", (F64,)])(0.1) == float(np.float32(0.1))
    assert on_scalars(INTRINSICS["to_float32", (F32,)])(0.1) == 0.1
