import math
import operator
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpukern_transpiler.language import mat2, mat3, vec2, vec3, vec4
from gpukern_transpiler.language.vectors import vector_of

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]


def test_constructors_take_a_splat_components_or_a_mix_and_give_floats():
    assert repr(vec3(2)) == "vec3(2.0, 2.0, 2.0)"
    assert repr(vec4(1, vector_of([2, 3]), True)) == "vec4(1.0, 2.0, 3.0, 1.0)"
    assert vec2(np.int8([1, 2])) == vec2([1, 2]) == (1, 2)


@pytest.mark.parametrize("parts", [(), (1, 2), (vec2(1), vec2(1)), (vec4(1),), ("1",)])
def test_the_wrong_components_are_refused(parts):
    with pytest.raises(TypeError):
        vec3(*parts)


def test_components_and_swizzles():
    v = vec4(1, 2, 3, 4)
    assert (len(v), v[-1], v.y, v.b, [*v]) == (4, 4, 2, 3, [1, 2, 3, 4])
    assert (v.wx, v.bgr, vec2(1, 2).yyxx) == (vec2(4, 1), vec3(3, 2, 1), vec4(2, 2, 1, 1))
    assert not any(hasattr(vec3(0), name) for name in ("w", "xg", "xxxxx", ""))
    with pytest.raises(IndexError, match="4 components"):
        v[4]


@pytest.mark.parametrize("kind", [vec2, vec3, vec4])
def test_the_swizzles_declared_for_editors_exist(kind):
    for name, declared in kind.__annotations__.items():
        assert type(getattr(kind(0), name)).__name__ == declared


@pytest.mark.parametrize("name", ARITHMETIC)
@pytest.mark.parametrize("other", [2, np.float32(1.5), vec3(3, 0.5, 2), (4, 5, 6)], ids=repr)
def test_arithmetic_is_numpys(name, other):
    operation, v = getattr(operator, name), vec3(1.5, 7, 0.25)
    for a, b in ((v, other), (other, v)):
        assert type(operation(a, b)) is vec3
        assert_allclose(operation(a, b), operation(np.array(a), np.array(b)), rtol=1e-6)


@pytest.mark.parametrize("name", ["add", "floordiv", "mod", "and_", "or_", "xor", "lshift", "rshift"])
def test_integers_stay_integers(name):
    operation = getattr(operator, name)
    assert_array_equal(operation(vector_of([-7, 12]), 3), operation(np.array([-7, 12]), 3), strict=True)


def test_functions_of_one_vector():
    v = vec2(-1.5, 2.5)
    assert [-v, abs(v), round(v), math.floor(v), math.ceil(v)] == [
        (1.5, -2.5),
        (1.5, 2.5),
        (-2, 2),
        (-2, 2),
        (-1, 3),
    ]
    assert divmod(v, 2) == ((-1, 1), (0.5, 0.5))
    assert np.sqrt(vec2(4, 9)).yx == (3, 2)
    assert v @ v == 8.5


def test_widths_must_agree():
    with pytest.raises(ValueError, match="2 and 3 components"):
        vec2(1) + vec3(1)


def test_with_an_array_a_vector_is_an_array():
    assert_array_equal(np.ones((2, 2)) + vec2(1, 2), [[2, 3], [2, 3]])
    assert np.sum(vec3(1, 2, 3)) == 6


def test_vectors_and_matrices_are_immutable_and_pickle():
    for value in (vec2(1, 2), vector_of([1, 2]), mat2(1, 2, 3, 4)):
        with pytest.raises(AttributeError, match="cannot be changed"):
            value.x = 0
        assert repr(pickle.loads(pickle.dumps(value))) == repr(value)


def test_matrices_are_numpys():
    a, b, v = np.arange(9.0).reshape(3, 3) + 1, np.arange(9.0).reshape(3, 3) ** 2, np.array([1.0, -2.0, 4.0])
    m, n = mat3(*a.flat), mat3(*map(vec3, b))
    assert m == mat3(a) == mat3(a.tolist())
    assert (m[1], m[1][2], m[1, 2], len(m)) == (vec3(a[1]), a[1, 2], a[1, 2], 3)
    assert_array_equal(m @ n.T, a @ b.T)
    assert_array_equal(m @ vec3(v), a @ v)
    assert_array_equal(vec3(v) @ m, v @ a)
    assert_array_equal(abs(-m) ** 2 % 7 // 2, a**2 % 7 // 2)
    assert_array_equal(1 - np.float32(2) * m * n / 4 + -m + 2 / m, 1 - 2 * a * b / 4 + -a + 2 / a)


@pytest.mark.parametrize("parts", [(1,), (1, 2, 3), (vec2(1), 1, 2), (vec3(1), vec3(1))])
def test_a_matrix_needs_every_entry(parts):
    with pytest.raises(ValueError, match="2 rows of 2 numbers"):
        mat2(*parts)
