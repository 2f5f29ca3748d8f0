"""The records of the types, against NumPy, and the promotion table."""

import ast
import itertools
import math
from pathlib import Path

import numpy as np
import pytest

import gpukern
from gpukern_transpiler import ir, types
from gpukern_transpiler.types import (
    BOOL,
    F32,
    I32,
    STORED_TYPES,
    TYPES,
    U32,
    Type,
    computed,
    promoted,
    type_of,
)


@pytest.mark.parametrize("scalar", [np.int8, np.uint16, np.int32, np.uint32, np.int64, np.uint64])
def test_a_record_for_any_integer_holds_and_wraps_as_numpy_does(scalar):
    type, limits = Type.of(scalar), np.iinfo(scalar)
    assert (type.bits, type.is_signed, type.is_unsigned) == (limits.bits, limits.min < 0, limits.min == 0)
    assert type.is_integer and not type.is_float and not type.is_bool
    edges = [limits.min - 1, limits.min, limits.max, limits.max + 1]
    assert [type.holds(n) for n in edges] == [False, True, True, False]
    for whole in (-(2**63), -129, -1, 0, 2**31, 2**32 + 5, 2**63 - 1):
        assert ir.const(type, whole).value == int(np.int64(whole).astype(scalar))


@pytest.mark.parametrize("scalar", [np.float16, np.float32])
def test_a_record_for_a_float_knows_where_numpy_overflows_and_underflows(scalar):
    type, tiny = Type.of(scalar), np.finfo(scalar).tiny
    largest = math.nextafter(type.overflow, 0)
    with np.errstate(all="ignore"):
        assert np.isinf(scalar(type.overflow)) and np.isfinite(scalar(largest))
        assert scalar(type.underflow) == tiny > scalar(math.nextafter(type.underflow, 0))
    assert all(map(type.holds, [largest, -math.inf, math.nan]))
    assert not any(map(type.holds, [type.overflow, -type.overflow, 10**400]))
    assert [int(scalar(type.exact_to + k)) - type.exact_to for k in (-1, 0, 1)] == [-1, 0, 0]
    assert ir.const(type, 0.1).value == float(scalar(0.1))


def test_a_record_for_float64_holds_pythons_floats():
    type = Type.of(np.float64)
    assert type.holds(1.7e308) and type.exact_to == 2**53
    assert ir.const(type, 0.1).value == 0.1


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_promotion_in_any_order(count):
    for given in itertools.product(TYPES, repeat=count):
        expected = STORED_TYPES[np.result_type(*[type.dtype for type in given])]
        if expected.is_wide and not any(type.is_wide for type in given):
            expected = F32 if F32 in given else None  # 32 bits never become 64 by themselves
        elif expected.is_float and not any(type.is_float for type in given):
            expected = None
        assert promoted(given) is expected, given


def test_every_real_dtype_computes_in_some_type():
    expected = {"?": BOOL, "i1": I32, "u2": I32, ">u4": U32, "u8": I32, "f2": F32, "f8": F32, "c8": None}
    assert {code: type_of(np.dtype(code)) for code in expected} == expected


def test_every_stored_type_computes_in_some_type_at_each_precision():
    single = "? i4 i4 i4 i4 i4 i4 u4 i4 f4 f4 f4 c8 c8"
    double = "? i8 i8 i8 i8 i8 i8 u4 u8 f8 f8 f8 c16 c16"
    stored = [STORED_TYPES[np.dtype(code)] for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()]
    assert [computed(type, False).dtype for type in stored] == single.split()
    assert [computed(type, True).dtype for type in stored] == double.split()


def test_no_code_asks_which_type_it_has():
    """Such a test would take the wrong branch in silence when a type is added."""
    names = {name for name, value in vars(types).items() if isinstance(value, Type)} - {"INDEX"}

    def comparisons(source):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Compare):
                sides = [
                    item for side in (node.left, *node.comparators) for item in getattr(side, "elts", [side])
                ]
                if any(isinstance(side, ast.Name) and side.id in names for side in sides):
                    yield ast.unparse(node)

    assert len(list(comparisons("a is F32, b not in (I32, U32), BOOL in c, F32.holds(d) > 0"))) == 3
    files = [*Path(gpukern.__file__).parent.rglob("*.py"), *Path(types.__file__).parent.rglob("*.py")]
    assert [(file.name, text) for file in files for text in comparisons(file.read_text("utf-8"))] == []
