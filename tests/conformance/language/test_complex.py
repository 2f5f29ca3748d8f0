"""Complex numbers at both widths, against plain Python and NumPy."""

import cmath
import math
import os
from collections import namedtuple
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpukern import CompileError, thread, vec2

Z = [1 + 2j, -0.5 + 0.25j, 3 - 0.125j, -2 - 1.5j, 0.75j, -4 + 0j]
W = [2 - 1j, 0.5 + 0.5j, -1.25 + 0j, 0.25 - 3j, 1.5j, -4 + 0j]

judged_by_numpy = pytest.mark.skipif(
    os.environ.get("GPUKERN_TEST_VARIANT") == "wine",
    reason="Wine 8 lacks the complex functions that NumPy calls",
)


class Width:
    def __init__(self, gpu, precision):
        self.kernel = partial(gpu.kernel, precision=precision)
        self.complex = np.complex128 if precision == "double" else np.complex64
        self.real = np.finfo(self.complex).dtype
        self.tolerance = 16 * np.finfo(self.complex).eps

    def check(self, function, *columns):
        """`function` of each row is what Python makes of it. It may give a dict."""
        kernels = {
            1: lambda a: function(a[thread.x]),
            2: lambda a, b: function(a[thread.x], b[thread.x]),
        }
        results = self.kernel(kernels[len(columns)])(*map(np.array, columns))
        wanted = [function(*row) for row in zip(*columns, strict=True)]
        if not isinstance(results, dict):
            results, wanted = {"": results}, [{"": one} for one in wanted]
        for key, result in results.items():
            expected = np.array([one[key] for one in wanted])
            assert result.dtype.kind == expected.dtype.kind, key
            assert result.dtype in (self.complex, self.real) or result.dtype.kind in "bi"
            assert_allclose(result, expected, rtol=self.tolerance, err_msg=key)


@pytest.fixture(params=["single", "double"])
def width(request, gpu):
    if request.param == "double":
        request.getfixturevalue("doubles")
    return Width(gpu, request.param)


def test_operators(width):
    def operators(z, w):
        return {
            "sums": (z + w, z - 2 * w, -z, +w),
            "products": (z * w, z / w, z * z, z.conjugate() * 1j),
            "with reals": (z + 1, 2.5 - z, z * w.real, True * z),
            "quotients": (z / 4, z / w.real if w.real else 0, 3 / z, (1 + 2j) / (3 - 1j)),
            "parts": (z.real, z.imag, abs(z), w.real.imag + w.imag.real.conjugate()),
            "tests": (z == w, z != w, z == -4, z in (0.75j, 1)),
            "truth": (bool(z - w), not z.real * 1j, (z - w or 1) == 1, z is None),
        }

    width.check(operators, Z, W)


def test_powers(width):
    def powers(z, n):
        return {"whole": (z**2, z**3, z**-2, z**0), "other": (z**n, z**0.5, pow(2, 1j * n))}

    width.check(powers, Z, [0, 1, 2, 5, -1, 3])


def test_whole_powers_of_whole_numbers_are_exact(gpu):
    turned = gpu.kernel(lambda: (1j**thread.x, (1 + 1j) ** thread.x), shape=9)()
    assert turned.tolist() == [[1j**k, (1 + 1j) ** k] for k in range(9)]


def test_cmath(width):
    def functions(z):
        size, angle = cmath.polar(z)
        return {
            "roots": (cmath.sqrt(z), cmath.sqrt(z.real), cmath.exp(z), cmath.exp(-1j * z.real / 3)),
            "logarithms": (cmath.log(z), cmath.log10(z), cmath.log(z, 3), cmath.log(z, 2j)),
            "polar": (size, angle, cmath.phase(z.imag - 1), cmath.pi * cmath.e * cmath.tau),
            "rect": cmath.rect(z.real, z.imag),
        }

    width.check(functions, Z)


@judged_by_numpy
@pytest.mark.parametrize("name", ["sin", "cos", "tan", "sinh", "cosh", "tanh"])
def test_trigonometry_under_both_its_names(gpu, name):
    functions = getattr(cmath, name), getattr(np, name), getattr(cmath, f"a{name}"), getattr(np, f"arc{name}")
    Width(gpu, "single").check(lambda z: [function(z) for function in functions], Z)


def test_tests_of_special_values(width):
    def tests(z):
        return {
            "cmath": (cmath.isnan(z), cmath.isinf(z), cmath.isfinite(z), cmath.isinf(cmath.infj)),
            "numpy": (np.isnan(z), np.isinf(z), np.isfinite(z), cmath.isnan(cmath.nanj)),
            "close": (cmath.isclose(z, 1j, rel_tol=0.01), cmath.isclose(z, z), np.isclose(z, 1j, atol=0.5)),
        }

    width.check(tests, [1j, 1.005j, 0.1 + 1j, complex(math.inf, 0), complex(0, math.nan), cmath.infj])


@judged_by_numpy
def test_numpy(width):
    def functions(z, w):
        return {
            "parts": (np.real(z), np.imag(z), np.abs(z), np.real(z.real) + np.imag(z.real)),
            "angles": (np.angle(z), np.angle(z, deg=True), np.angle(z.real)),
            "simple": (np.conj(z), np.square(z), np.negative(z), np.where(z.real > 0, z, w.real)),
            "operators": (np.add(z, 1), np.multiply(z, w), np.divide(z, w), np.power(z, 2)),
            "functions": (np.exp(z), np.sqrt(z), np.log2(z), np.exp2(z)),
            "rounded": (np.rint(z), np.round(z, 1), np.complex128(z.real)),
            "logic": (np.equal(z, w), np.not_equal(z, w), np.logical_and(z - w, z), np.logical_not(z - w)),
        }

    width.check(functions, Z, W)


@judged_by_numpy
def test_small_arguments_keep_their_digits(compiled_gpu):
    z = np.array([3e-10 + 4e-10j, -1e-11j, 0.25 - 0.125j, *Z])
    result = compiled_gpu.kernel(lambda z: (np.log1p(z[thread.x]), np.expm1(z[thread.x])))(z)
    assert_allclose(result[:, 0], np.where(abs(z) < 1e-9, z - z * z / 2, np.log(1 + z)), rtol=2e-6)
    assert_allclose(result[:, 1], np.where(abs(z) < 1e-9, z + z * z / 2, np.exp(z) - 1), rtol=2e-6)


def test_a_real_operand_keeps_the_side_of_a_branch_cut(width):
    def roots(z, k):
        return np.sqrt(k[0] * z[0]), np.sqrt(1 - z[0]), np.sqrt(z[0] / k[0]), np.sqrt(-z[0])

    z, k = np.array([4 + 0j]), np.array([-1.0])
    assert_allclose(width.kernel(roots, shape=1)(z, k)[0], roots(z, k), rtol=width.tolerance)


def test_making_one(width):
    def made(z):
        return {"of reals": (np.complex128(), complex(z.real), complex(2, z.imag), complex(imag=3)),
                "of others": (complex(z), complex("1-2j"))}  # fmt: skip

    width.check(made, Z)


def test_a_real_variable_becomes_complex_where_paths_meet(width):
    def escape(c):
        z, steps = 0, 0
        while abs(z) <= 2 and steps < 20:
            z = z * z + c
            steps += 1
        return steps

    def root(z):
        if z.real > 0:
            return math.sqrt(z.real), 1
        return 1j * math.sqrt(-z.real), 2

    width.check(escape, [0j, 0.25 + 0.75j, -1 + 0j, 1j, 0.5 + 0j, -0.75 + 0.25j])
    width.check(root, Z)


def test_lists_and_tuples(width):
    roots = (1, 1j, -1, -1j)

    def spectrum(z, k):
        bins = [0.0] * 4
        for i in range(4):
            bins[(i + k) % 4] += z * roots[i] + i
        pairs = [(b, abs(b)) for b in bins]
        return bins[k], sum(bins), math.prod(roots[:3]) * roots[k], max(pairs, key=lambda p: p[1])[0]

    width.check(spectrum, Z, [0, 1, 2, 3, 0, 1])


def test_a_fourier_transform(width):
    def transform(a):
        return sum(a[k] * cmath.exp(-2j * math.pi * k * thread.x / len(a)) for k in range(len(a)))

    result = width.kernel(transform, shape=6)(np.array(Z))
    assert_allclose(result, np.fft.fft(Z), atol=20 * width.tolerance)


def test_rows(width):
    def of_rows(a, b):
        row = a[thread.x]
        return {"row": row, "products": (row @ b, np.dot(row, b), row[1]), "norm": np.linalg.norm(row)}

    a, b = np.array(Z).reshape(2, 3), np.array(W[:3])
    result = width.kernel(of_rows)(a, b)
    assert_array_equal(result["row"], a)
    assert_allclose(result["products"], np.stack([a @ b, a @ b, a[:, 1]], 1), rtol=width.tolerance)
    assert_allclose(result["norm"], np.linalg.norm(a, axis=1), rtol=width.tolerance)


def test_arguments_and_captures(width):
    Wave = namedtuple("Wave", "amplitude order")
    offset, table = 0.1j, tuple(complex(k, 0.1) for k in range(40))

    def value(a, b, c, wave, scale=2j):
        return (a + offset) * scale, b * c, table[thread.x], wave.amplitude * (1, 2)[wave.order]

    run = width.kernel(value, shape=1)
    for a, offset in ((1 + 0.1j, 0.1j), (3j, -1 + 0j)):
        wanted = (a + offset) * 2j, (1 + 1j) * 0.3j, 0.1j, 1j
        result = run(a, np.complex64(1 + 1j), np.array(0.3j), Wave(0.5j, 1))
        assert_allclose(result[0], wanted, rtol=width.tolerance)


def test_real_fields_beside_complex_ones_stay_real(gpu):
    Body = namedtuple("Body", "place mass kind")

    def moved(bodies, kick):
        body = bodies[thread.x]
        return Body(body.place + kick.place / math.sqrt(body.mass), body.mass * kick.mass, body.kind + 1)

    def summary(bodies):
        body = bodies[thread.x]
        return body.place.imag, body.mass, (5, 6, 7)[body.kind]

    after = gpu.kernel(moved, shape=2, pipeline=True)(
        [Body(1j, 4.0, 0), Body(2 + 0j, 0.25, 1)], Body(1j, 2.0, 0)
    )
    result = gpu.kernel(summary)(after)
    assert result.dtype == np.float32 and result.tolist() == [[1.5, 8, 6], [2, 0.5, 7]]


def test_annotations(width):
    def root(z: complex) -> np.complex64:
        return np.sqrt(z)

    def ordered(a: np.complex128, z: np.complex64):
        return a[thread.x] < z

    roots = width.kernel(lambda a: root(a[thread.x]))
    assert roots([4 + 0j, -4 + 0j]).tolist() == [2, 2j]
    assert roots([4.0]).dtype.kind == "f"
    assert width.kernel(ordered)([1, 3], 2).tolist() == [True, False]


def test_complex64_rounds_in_double(gpu, doubles):
    def rounded(a):
        declared: np.complex64 = a[0]
        return np.complex64(a[0]), declared, a[0]

    result = gpu.kernel(rounded, shape=1, precision="double")([0.1 + 0.2j])
    assert result.tolist() == [[complex(np.complex64(0.1 + 0.2j))] * 2 + [0.1 + 0.2j]]


def test_outside_an_array_is_zero(gpu):
    assert gpu.kernel(lambda a: a[thread.x + 1], shape=2, bounds="zero")([1j, 2 + 3j]).tolist() == [2 + 3j, 0]


def test_a_complex_dtype_takes_real_results(gpu):
    result = gpu.kernel(lambda a: (a[thread.x], 1), dtype=np.complex64)([0.5])
    assert result.dtype == np.complex64 and result.tolist() == [[0.5, 1]]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda z: z < 1, r"(?s)no order.*abs\(z\)"),
        (lambda z: max(z, 2 * z), "no order"),
        (lambda z: math.sqrt(z), r"(?s)`sqrt` needs a real number.*cmath"),
        (lambda z: float(z), r"(?s)`float` needs a real number.*z\.real"),
        (lambda z: np.float32(z), "needs a real number"),
        (lambda z: round(z), "needs a real number"),
        (lambda z: np.maximum(z, 0), "needs a real number"),
        (lambda z: z // 2, "`//` is not defined for complex"),
        (lambda z: 2 % z, "`%` is not defined for complex"),
        (lambda z: ~z, "conjugate"),
        (lambda z: z.x, r"it has `\.real`"),
        (lambda z: (1, 2)[z], "an index needs a real number"),
        (lambda z: vec2(z, 1), "needs a real number"),
        (lambda z: vec2(1, 2) * z, "vectors and matrices are real"),
    ],
)
def test_what_has_no_meaning_is_refused_at_its_line(gpu, function, message):
    with pytest.raises(CompileError, match=message) as caught:
        gpu.kernel(lambda a: function(a[thread.x]))([1j])
    assert caught.value.span.line == function.__code__.co_firstlineno


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, np.uint8, np.int64, bool])
def test_an_imaginary_part_is_never_dropped(gpu, dtype):
    with pytest.raises(CompileError, match="has no imaginary part"):
        gpu.kernel(lambda a: (1, a[thread.x]), dtype=dtype, pipeline=True)([1j])


def test_a_real_annotation_refuses_one(gpu):
    def real(a) -> float:
        return a[thread.x]

    with pytest.raises(CompileError, match="declare it `complex`"):
        gpu.kernel(real)([1j])
