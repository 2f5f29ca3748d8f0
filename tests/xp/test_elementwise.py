"""The element-wise functions, against NumPy. Up to 1,024 elements are interpreted, and more are compiled."""

import inspect
import itertools
import math
import operator
import pickle

import numpy as np
import pytest

import gpukern
from gpukern import xp
from tests.ufunc_cases import DTYPES, UFUNCS, check_ufuncs, differences, samples

SPECIAL = [0.0, -0.0, 1.5, -1.5, math.inf, -math.inf, math.nan]


@pytest.fixture(scope="module")
def host():
    with gpukern.GPU("cpu") as gpu:
        yield gpu


@pytest.fixture
def put(host):
    return lambda values, dtype=None: xp.asarray(np.asarray(values, dtype), device=host)


def same(got, want):
    np.testing.assert_array_equal(np.asarray(got), want, strict=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_ufunc(host, dtype):
    check_ufuncs(host, UFUNCS, dtype)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "c8"])
def test_every_ufunc_as_machine_code(host, dtype):
    check_ufuncs(host, UFUNCS, np.dtype(dtype), copies=5)


def test_every_pair_of_types(host):
    for first, second in itertools.product(DTYPES, repeat=2):
        check_ufuncs(host, ["add", "less", "hypot"], first, second)


@pytest.mark.parametrize("copies", [1, pytest.param(80, marks=pytest.mark.slow)])
def test_casts(put, copies):
    for source in DTYPES:
        values = np.tile(samples(source), copies)
        fitting = np.abs(values.real[np.isfinite(values)]).astype(source)  # other floats give any integer
        pending = []
        for to in DTYPES:
            given = fitting if source.kind in "fc" and to.kind in "iu" else values
            if source.kind != "c" or to.kind in "bc":
                with np.errstate(over="ignore"):
                    pending.append((xp.astype(put(given), to), given.astype(to)))
        for got, want in pending:
            same(got, want)
    with pytest.warns(np.exceptions.ComplexWarning):
        same(xp.astype(put([1 + 2j]), xp.float32), np.float32([1]))


@pytest.mark.parametrize(
    ("dtype", "number", "result"),
    [
        ("i1", 3, "i1"),
        ("?", 3, "i8"),
        ("?", True, "?"),
        ("i4", 0.5, "f8"),
        ("f2", 0.5, "f2"),
        ("f4", 1e-3, "f4"),
        ("f2", 1j, "c8"),
        ("f4", 1j, "c8"),
        ("f8", 1j, "c16"),
        ("u1", 1j, "c16"),
        ("c8", 0.1, "c8"),
    ],
)
def test_python_numbers_are_weak(put, dtype, number, result):
    values = np.ones(3, dtype)
    assert xp.result_type(dtype, number) == xp.result_type(put(values), number) == result
    same(xp.multiply(put(values), number), np.full(3, number, result))
    same(xp.multiply(number, put(values)), np.full(3, number, result))


@pytest.mark.parametrize("copies", [1, 70])
def test_comparisons_are_exact(put, copies):
    signed, unsigned, small = [np.tile(samples(np.dtype(code)), copies) for code in ("i8", "u8", "i1")]
    numbers = [300, -129, 2**70, -1, 2.5, -2.0, math.nan, math.inf]
    arrays = [put(each) for each in (signed, unsigned, small)]
    pending = []
    for name in ("lt", "ge", "eq", "ne")[: 4 if copies == 1 else 1]:
        compare = getattr(operator, name)
        pending.append((compare(arrays[0], arrays[1]), map(compare, signed.tolist(), unsigned.tolist())))
        for number in numbers:
            pending.append((compare(arrays[2], number), [compare(x, number) for x in small.tolist()]))
        pending.append((compare(arrays[1], -1), [compare(x, -1) for x in unsigned.tolist()]))
    pending += [(xp.less_equal(n, arrays[2]), [n <= x for x in small.tolist()]) for n in numbers]
    for got, want in pending:
        assert np.asarray(got).tolist() == list(want)
    with pytest.raises(OverflowError, match="300 out of bounds for int8"):
        xp.add(arrays[2], 300)


@pytest.mark.parametrize("copies", [1, 70])
def test_powers_by_numbers(put, copies):
    values = np.tile(samples(np.dtype("f4")), copies)
    array, exponents = put(values), [0, 1, 2, 3, 12, -1, -2, -13, 0.5, -0.5, 1.5, -1.5, 1 / 3, 40]
    for got, exponent in [(array**exponent, exponent) for exponent in exponents]:
        with np.errstate(all="ignore"):
            want = np.power(values, np.full(values.shape, exponent, "f4"))
        assert not differences(f"** {exponent}", got, want)
    same(put([3, -7], "i1") ** 5, np.array([3**5, (-7) ** 5]).astype("i1"))
    same(put([1j, 2 + 1j]) ** 2, np.array([-1, 3 + 4j]))
    assert not differences("** 3", put([1.1, 3], "f2") ** 3, np.float16([1.1, 3]) ** 3)


def test_a_changing_exponent_needs_one_program(put, host):
    array = put(np.linspace(1, 2, 2000), "f4")
    np.asarray(array**0.013)
    planners = host._engine.notes[gpukern.lazy.graph.Graph].planners
    before = set(planners)
    for exponent in np.linspace(1.01, 1.49, 20).tolist():
        assert float((np.asarray(array**exponent))[-1]) == pytest.approx(2**exponent, 1e-5)
    assert set(planners) == before


@pytest.mark.parametrize("length", [3, 2000])
def test_a_negative_integer_power_is_a_fault(put, length):
    bases = put(np.full(length, 2, "i4"))
    with pytest.raises(ValueError, match="negative integer powers"):
        bases**-1
    result = xp.pow(bases, -bases)
    with pytest.raises(ValueError, match=r"(?s)negative integer powers.*xp\.pow\(bases, -bases\)"):
        np.asarray(result)


@pytest.mark.parametrize("name", ["exp", "sqrt", "log", "sinh", "cosh", "arcsinh", "arccos", "arctanh"])
def test_complex_special_values_as_machine_code(put, name):
    values = np.tile([complex(*pair) for pair in itertools.product(SPECIAL, repeat=2)], 21).astype("c8")
    got = np.asarray(getattr(xp, name)(put(values)))
    with np.errstate(all="ignore"):
        want = getattr(np, name)(values)
    has_nan = np.isnan(want)  # the sign of the other part is then left open
    for part in (np.real, np.imag):
        np.testing.assert_allclose(*[np.where(has_nan, abs(part(z)), part(z)) for z in (got, want)], 1e-5)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_nextafter_and_frexp_over_the_whole_range(put, dtype):
    info = np.finfo(dtype)
    powers = np.ldexp(1.0, np.arange(info.minexp - info.nmant, info.maxexp)).astype(dtype)
    values = np.concatenate([powers, np.nextafter(powers, powers[:1] * 0), [info.max]]).astype(dtype)
    values = np.resize(np.concatenate([values, -values]), max(2 * len(values), 1100))
    array = put(values)
    results = [xp.nextafter(array, math.inf), xp.nextafter(array, -math.inf), *xp.frexp(array)]
    with np.errstate(over="ignore"):
        wanted = [np.nextafter(values, np.array(end, dtype)) for end in (math.inf, -math.inf)]
    for got, want in zip(results, [*wanted, *np.frexp(values)], strict=True):
        same(got, want)


@pytest.mark.parametrize("dtype", ["i4", "u1", "f4", "f8"])
def test_functions_that_are_not_ufuncs(put, dtype):
    a = samples(np.dtype(dtype))
    b = a[::-1].copy()
    cases = {
        "where": lambda m, a, b: m.where(a > b, a, 2),
        "select": lambda m, a, b: m.select([a > 2, b > 2], [a, b], a.dtype.type(1)),
        "clip": lambda m, a, b: m.clip(a, 1, b),
        "clip above": lambda m, a, b: m.clip(a, None, 3),
        "nan_to_num": lambda m, a, b: m.nan_to_num(a, nan=4, neginf=-9),
        "isclose": lambda m, a, b: m.isclose(a, b, 0.5, 1, equal_nan=True),
        "isposinf": lambda m, a, b: m.isposinf(a) ^ m.isneginf(b),
        "angle": lambda m, a, b: m.angle(a.astype("f4"), deg=True),
        "iscomplex": lambda m, a, b: m.iscomplex(a) | ~m.isreal(b),
        "diff": lambda m, a, b: m.diff(a.reshape(4, 4), 2, axis=0, append=b[None, :4]),
        "diff of bools": lambda m, a, b: m.diff(a > 2, prepend=True),
    }
    for name, case in cases.items():
        with np.errstate(all="ignore"):
            assert not differences(name, case(xp, put(a), put(b)), case(np, a, b))
    assert xp.array_equal(put(a), a, equal_nan=True) and xp.allclose(put(a), a, equal_nan=True)
    assert not (xp.array_equal(put(a), b) or xp.array_equal(put(a), a[1:]) or xp.allclose(put(a), b))


def test_round_clip_and_sinc(put):
    same(xp.round(put([0.5, 1.5, -2.5, 1e30], "f4")), np.float32([0, 2, -2, 1e30]))
    same(xp.round(put([0.125, 1.2349, 1e308]), 2), np.array([0.12, 1.23, 1e308]))
    same(xp.round(put([1234.5 + 55j]), -1), np.array([1230 + 60j]))
    whole = [15, 25, -15, -26, 2**62 + 1]
    same(xp.round(put(whole, "i8"), -1), np.int64([round(each, -1) for each in whole]))
    same(xp.clip(put([0, 200], "u1"), -5, 1000), np.uint8([0, 200]))
    same(xp.clip(put([0, 1], "f4"), min=math.nan), np.float32([math.nan] * 2))
    np.testing.assert_allclose(xp.sinc(put([0, 0.5, -1.5])), np.sinc([0, 0.5, -1.5]), 1e-15)
    same(xp.where(put([1, 0]), 1.0, 0), np.float32([1, 0]))


def test_numbers_alone_give_a_python_number():
    results = xp.sqrt(2), xp.maximum(1, 2**40), xp.clip(7, 0, 5), xp.round(2.567, 1), xp.divmod(7, 2)
    assert results == (math.sqrt(2), 2**40, 5, 2.6, (3, 1))
    assert list(map(type, results)) == [real := type(xp.floor(0.5)), int, int, real, tuple]
    assert issubclass(real, float)
    assert not ~xp.isnan(math.nan)


def test_a_rounded_python_number_has_astype_and_stays_weak(put):
    results = xp.ceil(7 / 2), xp.floor(4.5), xp.round(3.5), xp.rint(4.4), xp.fix(4.9)
    assert [each.astype(int) for each in results] == [4] * 5 and results[0].astype("u1").dtype == "u1"
    same(put([1], "f2") * results[0], np.float16([4]))
    assert type(pickle.loads(pickle.dumps(results[0]))) is float


def test_lists_are_compared_with_all_their_digits():
    a, b = [1.0, 2.0], [1.0 + 1e-9, 2.0]
    assert not xp.allclose(a, b, 1e-12, 0) and not xp.array_equal(a, b)
    assert xp.isclose(a, b, 1e-12, 0).tolist() == [False, True]


@pytest.mark.parametrize(
    "case",
    [
        lambda m, a: m.abs(a, dtype="i4"),
        lambda m, a: m.abs(a.astype("c8") * 1j, dtype="f8"),
        lambda m, a: m.ldexp(a.astype("f4"), 200, dtype="f8"),
        lambda m, a: m.add(a, a, order="K", subok=True),
        lambda m, a: m.power(a, a, out=a.copy(), where=a >= 0),
        lambda m, a: m.add.reduce(a, where=[1, 0, 1, 1], dtype="i4"),
        lambda m, a: m.clip(a, 0, 2, dtype="f4"),
        lambda m, a: m.clip(a * 1.5, -2, 4, out=a, casting="unsafe"),
        lambda m, a: m.nan_to_num(m.where(a > 0, a.astype("f4"), np.nan), nan=a.astype("f4") * 2),
    ],
)
def test_rarer_keywords(put, case):
    values = np.int8([-128, -1, 2, 3])
    same(case(xp, put(values)), case(np, values.copy()))


def test_keywords_and_methods(put):
    values = np.arange(1, 7, dtype="i4").reshape(2, 3)
    array, out = put(values), put(np.zeros((2, 3), "f4"))
    assert xp.add(array, 1, out=out, where=array > 3) is out
    same(out, np.float32([[0, 0, 0], [5, 6, 7]]))
    assert xp.negative(array, out) is out
    same(out, -values.astype("f4"))
    same(xp.divide(array, 2, dtype=xp.float32), values.astype("f4") / 2)
    same(xp.subtract.outer(array, array[0]), np.subtract.outer(values, values[0]))
    for name in ("add", "multiply", "maximum", "bitwise_xor", "logical_and", "gcd"):
        for method, axis in itertools.product(("reduce", "accumulate"), (0, 1)):
            want = getattr(getattr(np, name), method)(values.astype("i8"), axis)
            same(getattr(getattr(xp, name), method)(put(values, "i8"), axis), want)
    with pytest.warns(gpukern.FallbackWarning):
        same(xp.floor_divide.reduce(array[::-1], dtype="i4"), values[1] // values[0])
    xp.add.at(array, ([0, 0], [1, 1]), 10)
    assert array[0, 1] == 22
    assert list(inspect.signature(xp.add).parameters)[:3] == ["x1", "x2", "out"]
    assert pickle.loads(pickle.dumps(xp.sin)) is xp.sin


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "logical_xor", lambda a: xp.subtract(a > 0, a > 0)),
        (TypeError, "not supported for float32 and int", lambda a: xp.bitwise_and(a, 1)),
        (ValueError, r"shapes \(3,\) \(2,\)", lambda a: xp.add(a, a[1:])),
        (TypeError, "takes 2 operands", lambda a: xp.add(a)),
        (TypeError, "cannot cast", lambda a: xp.add(a, a, dtype=xp.int32)),
        (TypeError, "add takes no keyword 'axis'", lambda a: xp.add(a, a, axis=0)),
        (ValueError, "one axis", lambda a: xp.add.accumulate(a[None], None)),
        (ValueError, "two operands", lambda a: xp.sin.reduce(a)),
        (ValueError, "both of its choices", lambda a: xp.where(a, a)),
        (ValueError, "not a kind", lambda a: xp.isdtype(a.dtype, "real")),
        (TypeError, "cannot hold", lambda a: xp.astype(a, str)),
    ],
)
def test_refusals(put, error, message, call):
    with pytest.raises(error, match=message):
        call(put([1, 2, 3], "f4"))


def test_questions_about_dtypes(put):
    info = xp.finfo(put([1j], "c8"))
    assert (info.dtype, info.bits, info.eps, info.tiny, info.nmant) == ("f4", 32, 2**-23, 2**-126, 23)
    assert type(info.max) is float and xp.iinfo(put([1], "i1")).min == -128
    assert xp.can_cast(put([1], "i2"), xp.float32) and not xp.can_cast(xp.int32, xp.float32)
    assert xp.isdtype(xp.uint8, ("bool", "integral")) and not xp.isdtype(xp.bool, ("numeric", xp.int8))
