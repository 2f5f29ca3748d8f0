"""The functions beyond the standard, against NumPy's."""

import numpy as np
import pytest

from gpukern import GPU, xp
from tests.everyday_cases import CASES, check_case

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "error::gpukern.FallbackWarning")
stride_tricks = xp.lib.stride_tricks


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_each_gives_numpys_answer_on_the_device(gpu, name):
    check_case(gpu, name)


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"r_ and c_", "sliding windows"}))
def test_numpys_own_functions_reach_them(name):
    """Those left out have names that NumPy does not dispatch."""
    with GPU("cpu") as gpu:
        check_case(gpu, name, np)


def test_what_has_no_array_to_go_by_has_the_default_types():
    for name, args in [("hanning", [9]), ("hamming", [8]), ("blackman", [1]), ("kaiser", [7, 5.0])]:
        np.testing.assert_array_equal(getattr(xp, name)(*args), getattr(np, name)(*args).astype("f4"))
    assert xp.r_[1, 2:5].dtype == xp.triu_indices(3)[0].dtype == np.int32
    assert xp.r_[1, 2.5].dtype == np.float32
    assert np.array_equal(np.array(xp.mask_indices(3, xp.triu, 1)), np.mask_indices(3, np.triu, 1))


@pytest.mark.slow
def test_integers_give_doubles_as_they_do_in_numpy(gpu, doubles):
    values = np.array([2**24 + 1, 3, 2**25 + 7, 0], "i4")
    x = xp.asarray(values, device=gpu)
    for call in (
        lambda m, a: m.gradient(a),
        lambda m, a: m.cov(a),
        lambda m, a: m.interp(a % 4, [0, 4], a[:2]),
    ):
        result = call(xp, x)
        assert result.dtype == np.float64
        np.testing.assert_allclose(np.asarray(result), call(np, values), rtol=1e-14)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: xp.gradient(a[:1]), ValueError, "at least 2 elements"),
        (lambda a: xp.gradient(a, a[:3]), ValueError, "do not fit 6 samples"),
        (lambda a: xp.interp(a, a, a[:2]), ValueError, "the same length"),
        (lambda a: xp.convolve(a, a[:0]), ValueError, "not empty"),
        (lambda a: xp.convolve(a, a, "wrap"), ValueError, "`mode` is"),
        (lambda a: xp.cov(a, aweights=-a), ValueError, "cannot be negative"),
        (lambda a: xp.unravel_index(a.astype("i4"), (2, 2))[0].tolist(), ValueError, "outside that shape"),
        (lambda a: xp.choose(a.astype("i4"), [a, a]).tolist(), ValueError, "outside"),
        (lambda a: xp.insert(a, 7, 0), IndexError, "length 6"),
        (lambda a: xp.delete(a, 6), IndexError, "out of"),
        (lambda a: xp.block([[a], a]), ValueError, "equally deep"),
        (lambda a: stride_tricks.sliding_window_view(a, 7), ValueError, "does not fit"),
        (lambda a: stride_tricks.sliding_window_view(a, 2).fill(0), ValueError, "read-only"),
        (lambda a: stride_tricks.as_strided(a[1:], (3, 2), (8, 4)), ValueError, "outside the array"),
        (lambda a: stride_tricks.as_strided(a[::2], (2,), (4,)), ValueError, "contiguous"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call(xp.arange(6.0))


def test_pythons_numbers_keep_their_digits_beside_doubles(gpu, doubles):
    assert xp.r_[xp.zeros(1, "f8", device=gpu), 0.1, 0:0.3:0.2, [0.7]].tolist() == [0, 0.1, 0, 0.2, 0.7]


def test_a_function_of_pythons_numbers_has_the_methods_that_programs_call():
    assert xp.ceil(5 / 2).astype(int) == xp.round(2.6).astype(int) == 3 and xp.sqrt(2).round(1).item() == 1.4
    a, root = xp.ones(2, "f2"), xp.sqrt(4)
    a[0] = root
    for result in a * root, root * a, xp.maximum(a, root) * a, xp.where(a > 1, 2 * a, root):
        assert result.dtype == np.float16 and result.tolist() == [4, 2]
    assert f"{xp.asarray([0.1])[0]}" == "0.1"


def test_windows_see_later_writes():
    a = xp.arange(4)
    windows = np.lib.stride_tricks.sliding_window_view(a, 3)
    a[2] = 9
    assert type(windows) is xp.Array and windows.tolist() == [[0, 1, 9], [1, 9, 3]]


def test_flags():
    a = xp.zeros((2, 3))
    assert a.flags.c_contiguous and a.T.flags["F_CONTIGUOUS"] and not a.T.flags["C"] and a.strides == (12, 4)
    a.setflags(write=False)
    with pytest.raises(ValueError, match="read-only"):
        a[0] += 1
    assert not a[0].flags.writeable and a.copy().flags.writeable
